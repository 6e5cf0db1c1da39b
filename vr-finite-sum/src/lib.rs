//! Solvers for finite sums.

pub mod general;
pub mod rowwise;
