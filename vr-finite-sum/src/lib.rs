//! Solvers for finite sums.

mod auto;
pub mod general;
mod linear;
mod path;
pub mod rowwise;

pub use auto::{Algorithm, Auto, AutoSettings};
pub use linear::{LinearProblem, Penalties};
pub use path::{CrossValidation, Path};
