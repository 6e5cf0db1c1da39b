//! Checks and measurements of a user's oracle.

mod curvature;
mod gradient_check;
mod survey;

pub use gradient_check::{Mismatch, check_gradient};
pub use survey::{Estimates, Survey};

use crate::Real;

/// The step at which a central difference's truncation and rounding errors balance, at a point
/// of this size.
fn difference_step<F: Real>(size: f64) -> f64 {
    F::epsilon().wide().cbrt() * size.max(1.0)
}
