//! Variance-reduced stochastic optimisation over your own oracle.
//!
//! To minimise F(x) = E f(x; ξ), every method here keeps one estimate of ∇F,
//!
//! > h ← (1 − η)·(h − g(x_old)) + g(x),
//!
//! where g is the mean gradient of one batch, and then steps x ← x − α·h. SGD, SPIDER, SARAH,
//! PAGE, STORM, New 1 and New 2 differ only in their [`Schedule`] of α, η and batch sizes.
//!
//! ```
//! use vr_core::{Budget, FiniteSum, Limits, Method, Status, minimize};
//!
//! // The mean of ½(x − cᵢ)² is least at the mean of the cᵢ.
//! let centres = [1.0, 2.0, 6.0];
//! let sum = FiniteSum::new(3, |x, i, mut gradient| gradient[0] = x[0] - centres[i]);
//! let limits = Limits::new(Budget::Passes(500.0)).tolerance(1e-9);
//! let outcome = minimize(sum, &[0.0_f64], &Method::sarah(), &limits)?;
//! assert_eq!(outcome.status, Status::Converged);
//! assert!((outcome.x[0] - 3.0).abs() < 1e-8);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | define a problem | [`FiniteSum`], [`Stream`], or your own [`Oracle`] |
//! | pick or tune a method | [`Method`] |
//! | check an oracle, and measure its constants | [`check_gradient`] and [`Survey`] |
//! | get parameters with a guarantee | [`Constants`] and [`Plan`] |
//! | observe, cancel, checkpoint | [`Run`] and [`Limits`] |
//! | take the steps yourself | [`Recursive`] and [`Solver::step`] |
//! | build a new algorithm | [`Estimator`], [`Iterate`], [`Clock`], [`Step`], [`Solver`], [`Guard`] |
//!
//! Equation and theorem numbers are those of Liang Zhang, *Variance Reduction for Non-Convex
//! Stochastic Optimization* (ETH Zürich, 2021).

mod closures;
mod diagnostics;
mod error;
mod estimator;
pub mod full_batch;
mod guard;
mod method;
pub mod nested;
mod oracle;
mod plan;
mod probe;
mod problem;
mod random;
mod real;
mod recursive;
mod run;
mod schedule;
mod step;
mod trail;

pub use closures::{FiniteSum, Stream};
pub use diagnostics::{Estimates, Mismatch, Survey, check_gradient};
pub use error::Error;
pub use estimator::{Estimator, two_points};
pub use guard::Guard;
pub use method::{Method, Preset};
pub use oracle::Oracle;
pub use plan::{Bias, Constants, Goal, Plan, PlanError, Setup, Theorem};
pub use problem::Problem;
pub use random::{Generator, RandomIterate, draw_indices, generator};
pub use real::{Buffer, Real};
pub use recursive::{Recursive, minimize};
pub use run::{Assessment, Budget, Depth, Limits, Outcome, Record, Run, Solver, Status, Work};
pub use schedule::{BatchSize, Clock, Epochs, Parameters, Rates, Round, Schedule};
pub use step::{Descent, Iterate, Step};
pub use trail::Trail;
pub use {nalgebra, rand};
