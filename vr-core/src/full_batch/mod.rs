//! Deterministic solves on exact gradients, for inner problems and certificates.

mod accelerated;
mod conjugate;
mod line_search;
mod quasi_newton;

pub use accelerated::Accelerated;
pub use conjugate::{Conjugate, ConjugateStop};
pub use quasi_newton::QuasiNewton;
