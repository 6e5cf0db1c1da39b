//! Deterministic solves on exact gradients, for inner problems and certificates.

mod quasi_newton;

pub use quasi_newton::QuasiNewton;
