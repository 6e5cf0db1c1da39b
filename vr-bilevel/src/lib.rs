//! Stochastic bilevel optimisation:
//!
//! > min Φ(x) = E f(x, y*(x); ξ),  where y*(x) = argmin E g(x, y; ζ)
//!
//! and g is strongly convex in y. The gradient of Φ, the *hypergradient*, is
//!
//! > ∇Φ = ∇ₓf + ∇²ₓᵧg·v,  where ∇²ᵧᵧg·v = −∇ᵧf.
//!
//! The [algorithms](Algorithm) differ in how they get v. None of them forms a Hessian.
//!
//! ```
//! use vr_bilevel::{BilevelProblem, BilevelSum, Settings, minimize};
//! use vr_core::{Budget, Limits, Status};
//!
//! // y*(x) is x plus the mean shift, and the upper level wants y = 5.
//! let shifts = [1.0, 3.0];
//! let sum = BilevelSum::<f64>::new(
//!     (1, |_, y, _, _, mut dy| {
//!         dy[0] = y[0] - 5.0;
//!         0.5 * dy[0] * dy[0]
//!     }),
//!     (2, |x, y, i, mut dx, mut dy| {
//!         dy[0] = y[0] - x[0] - shifts[i];
//!         dx[0] = -dy[0];
//!         0.5 * dy[0] * dy[0]
//!     }),
//! );
//! let limits = Limits::new(Budget::Passes(1e4)).tolerance(1e-8);
//! let mut problem = BilevelProblem::new(sum);
//! let outcome = minimize(&mut problem, &[0.0], &[0.0], &Settings::default(), &limits)?;
//! assert_eq!(outcome.status, Status::Converged);
//! assert!((outcome.x[0] - 3.0).abs() < 1e-6 && (problem.lower_solution()[0] - 5.0).abs() < 1e-6);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | define a problem | [`BilevelSum`], or your own [`Bilevel`] |
//! | constrain or penalise x | [`BilevelProblem::with_step`], with any step of `vr-mirror` |
//! | check derivatives | [`check_derivatives`] |
//! | pick an algorithm and an estimator | [`Settings`] |
//! | evaluate Φ and ∇Φ accurately | [`BilevelProblem::hypergradient`] |
//! | get parameters with a guarantee | [`Constants`] |
//! | observe, cancel, checkpoint, or take the steps yourself | [`BilevelSolver`] and [`vr_core::Run`] |
//!
//! Equation and theorem numbers are those of Liang Zhang, *Variance Reduction for Non-Convex
//! Stochastic Optimization* (ETH Zürich, 2021).

mod accurate;
mod algorithms;
mod check;
mod constants;
mod levels;
mod neumann;
mod oracle;
mod pace;
mod probe;
mod problem;
mod settings;
mod solver;
mod stochastic;
mod sum;

pub use accurate::Hypergradient;
pub use check::{Derivative, check_derivatives};
pub use constants::{BilevelPlan, Constants};
pub use neumann::{Form, Neumann, Terms};
pub use oracle::{Bilevel, Directions, Level, Point};
pub use problem::BilevelProblem;
pub use settings::{Algorithm, Settings};
pub use solver::{BilevelSolver, minimize};
pub use sum::BilevelSum;

use vr_core::Real;

fn dot<A: Real, B: Real>(a: &[A], b: &[B]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.wide() * b.wide()).sum()
}

fn norm<F: Real>(values: &[F]) -> f64 {
    dot(values, values).sqrt()
}

/// `out` += `factor` · `values`.
#[inline(always)]
fn add_scaled<F: Real>(factor: F, values: &[F], out: &mut [F]) {
    out.iter_mut().zip(values).for_each(|(out, &value)| *out += factor * value);
}

/// Copies `values` into `out`, at its precision.
fn convert<A: Real, B: Real>(values: &[A], out: &mut [B]) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out = B::of(value.wide()));
}

fn is_finite<F: Real>(values: &[F]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}
