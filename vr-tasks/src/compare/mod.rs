//! A fair experiment: every method is tuned with the same effort, run on fresh seeds, and ranked
//! with confidence intervals. It needs the feature `compare`.
//!
//! ```
//! use vr_core::{FiniteSum, Method, Problem};
//! use vr_tasks::compare::{Protocol, compare};
//!
//! // The mean of ½(x − i)², for i below 100.
//! let problem = || {
//!     let sum = FiniteSum::new(100, |x, i, mut gradient| gradient[0] = x[0] - i as f64);
//!     Problem::new(sum.with_loss(|x, i| 0.5 * f64::powi(x[0] - i as f64, 2)))
//! };
//! let methods = [Method::sgd(), Method::sarah()];
//! let comparison = compare(problem, &[0.0], &methods, &Protocol::new(2000))?;
//! assert_eq!(comparison.standings[0].name, "SARAH");
//!
//! println!("{comparison}");
//! # let folder = tempfile::tempdir()?;
//! comparison.report().write(folder.path())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To compare | Use |
//! |---|---|
//! | the recursive methods, on your own oracle | [`compare`] |
//! | any solvers, with a known optimum or a test error | [`Race`] and [`Entrant`] |
//! | methods on data, as `vr compare` does | [`Study`] |

pub(crate) mod crew;
mod fit;
mod grid;
pub(crate) mod interval;
mod nested;
pub(crate) mod presets;
mod protocol;
mod race;
pub(crate) mod report;
mod standing;
mod study;
pub(crate) mod trace;

pub use grid::{Setting, Tried};
pub use interval::Interval;
pub use presets::compare;
pub use protocol::Protocol;
pub use race::{Entrant, Optimum, Race, Trial};
pub use report::Report;
pub use standing::{Comparison, Standing};
pub use study::{Contender, Study};
pub use trace::{Point, Trace};
