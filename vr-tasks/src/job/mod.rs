//! What every job shares: its settings, its data and its report.

mod names;
mod prepared;
mod report;
mod settings;
mod training;

pub use names::{Constraint, Geometry, LossKind, MethodKind, SolverKind};
pub(crate) use prepared::{Prepared, Rows};
pub use report::Report;
pub use settings::Settings;
pub use training::Training;
