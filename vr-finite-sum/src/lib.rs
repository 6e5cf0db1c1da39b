//! Solvers for finite sums, and the default solver for linear models.
//!
//! ```
//! use vr_core::{Budget, Limits, Status};
//! use vr_finite_sum::{AutoSettings, LinearProblem, Penalties};
//! use vr_matrix::{Dense, Matrix};
//! use vr_models::{Loss, Samples};
//!
//! // y = 3·x₁ + 1, beside a huge column that says nothing.
//! let matrix = Matrix::from(Dense::new(4, 2, vec![0.0, 1e8, 0.0, -1e8, 1.0, 1e8, 1.0, -1e8])?);
//! let samples = Samples::new(&matrix, &[1.0, 1.0, 4.0, 4.0], None)?;
//! let mut lasso = LinearProblem::new(samples, Loss::Squared, 1, true, Penalties::l1(0.25))?;
//!
//! let outcome = lasso.solve(&AutoSettings::default(), &Limits::new(Budget::Passes(100.0)))?;
//! assert_eq!(outcome.status, Status::Converged);
//! let weights = &lasso.unpack(outcome.x.as_slice()).weights[0];
//! assert!((weights[0] - 2.0).abs() < 1e-5 && weights[1] == 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | state a linear model's objective, and certify a point | [`LinearProblem`], [`Penalties`] |
//! | fit it | [`LinearProblem::solve`], or [`Auto`] in a run of your own |
//! | walk a regularisation path, or cross-validate | [`Path`] |
//! | fit it by SVRG, SAGA or SAG | [`rowwise`] |
//! | minimise any other finite sum | [`general`] |

mod auto;
pub mod general;
mod linear;
mod path;
pub mod rowwise;

pub use auto::newton::{factor::Factor, inverse::InverseHessian};
pub use auto::{Algorithm, Auto, AutoSettings};
pub use linear::{LinearProblem, Penalties};
pub use path::{CrossValidation, Path};
