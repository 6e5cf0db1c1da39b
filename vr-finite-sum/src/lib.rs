//! Solvers for finite sums.

pub mod general;
mod linear;
pub mod rowwise;

pub use linear::{LinearProblem, Penalties};
