//! Deterministic solves on exact gradients, for inner problems and certificates.

mod accelerated;
mod quasi_newton;

pub use accelerated::Accelerated;
pub use quasi_newton::QuasiNewton;
