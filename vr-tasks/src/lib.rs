//! Whole jobs on data. Whatever a caller leaves out is chosen from the data, announced and saved.
//!
//! ```
//! use vr_datasets::generate::Generator;
//! use vr_tasks::{Control, Settings, Status, fit};
//!
//! let data = Generator::default().classification::<f64>(2)?.data;
//! let fitted = fit((&data).try_into()?, &Settings::default(), &mut Control::default())?;
//! assert_eq!(fitted.report.status, Status::Converged);
//!
//! let predictions = fitted.model.expect("the run converged").predict(data.features)?;
//! let metrics = predictions.metrics(data.targets.as_ref().unwrap(), None)?;
//! assert!(metrics.accuracy > Some(0.8));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auc;
mod bilevel;
mod checkpoint;
mod clean;
#[cfg(feature = "compare")]
pub mod compare;
mod compiled;
mod control;
mod error;
mod fit;
mod job;
mod metrics;
mod model;
mod output;
mod portfolio;
mod predict;
#[cfg(feature = "reproduce")]
pub mod reproduce;
mod robust;
mod statistics;
mod tune;

pub use auc::{Ranker, auc};
pub use clean::{Cleaned, Suspect, clean};
#[doc(hidden)]
pub use compiled::compile_jobs;
pub use control::{Control, Event};
pub use error::TaskError;
pub use fit::{Fitted, fit};
pub use job::{Constraint, Geometry, LossKind, MethodKind, Report, Settings, SolverKind, Training};
pub use metrics::Metrics;
pub use model::Model;
pub use output::{check_output, is_same_file, write_atomically};
pub use portfolio::{Allocated, Holdings, Portfolio, PortfolioSettings, portfolio};
pub use predict::Predictions;
pub use robust::{Divergence, Hardened, RobustSettings, WorstCase, robust};
pub use tune::{PenaltyRange, tune};
pub use vr_core::Status;
