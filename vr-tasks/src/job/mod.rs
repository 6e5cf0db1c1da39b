//! What every job shares: its settings, its data and its report.

mod convex;
mod names;
mod prepared;
mod report;
mod sampled_rows;
mod settings;
mod stochastic;
mod training;

pub(crate) use convex::{Goal, Solved, check_memory, full_passes};
pub(crate) use names::one_of;
pub use names::{Constraint, Geometry, LossKind, MethodKind, SolverKind};
pub(crate) use prepared::{Prepared, Rows};
pub use report::Report;
pub(crate) use sampled_rows::{Sampler, Terms, add_rows, multiply};
pub use settings::Settings;
pub(crate) use stochastic::{Stochastic, review_cost};
pub use training::Training;
