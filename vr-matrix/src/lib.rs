//! Sample matrices, one row per sample, and the vectorised kernels on them.
//!
//! A [`Matrix`] is [`Dense`] or [`Csr`], owned or borrowed, and checked once when it is made.
//! A [`Batch`] of its rows, X, offers the two products that training needs: X·W and XᵀS. They
//! use the widest vector instructions that the processor has, chosen at run time.
//!
//! ```
//! use vr_matrix::{Dense, Matrix};
//!
//! let matrix = Matrix::from(Dense::new(3, 2, vec![1.0, 0.0, 0.0, 2.0, 3.0, 4.0])?);
//! let mut scores = [0.0; 2];
//! matrix.batch(&[2, 0]).multiply(&[10.0, 1.0], 1, &mut scores);
//! assert_eq!(scores, [34.0, 10.0]);
//! # Ok::<(), vr_matrix::MatrixError>(())
//! ```

mod batch;
mod columns;
mod compress;
mod csr;
mod dense;
mod element;
mod elementary;
mod error;
mod isa;
#[allow(unsafe_code, reason = "the workspace's one home of unsafe code")]
mod kernels;
mod matrix;
mod stretch;

pub use batch::{Batch, padded_width};
pub use columns::ColumnMoments;
pub use csr::Csr;
pub use dense::Dense;
pub use element::{Element, widened};
pub use elementary::{exp, ln_1p};
pub use error::MatrixError;
pub use isa::Isa;
pub use kernels::{add_scaled, dot, map_pages, mapped_vec, prefetch_value};
pub use matrix::{Matrix, Row};
pub use stretch::Stretch;
