//! Sample matrices, one row per sample, and the vectorised kernels on them.

mod csr;
mod dense;
mod element;
mod error;
mod matrix;

pub use csr::Csr;
pub use dense::Dense;
pub use element::Element;
pub use error::MatrixError;
pub use matrix::{Matrix, Row};
