//! Chosen rows of a matrix, and their two products.

use crate::kernels::{DenseRows, LINE, SparseRows, transpose};
use crate::{Element, Isa, Matrix};

/// The width at which the kernels store `outputs` columns: 1, or whole cache lines.
///
/// ```
/// assert_eq!([1, 10, 128].map(vr_matrix::padded_width::<f32>), [1, 16, 128]);
/// ```
pub fn padded_width<F: Element>(outputs: usize) -> usize {
    if outputs == 1 { 1 } else { outputs.next_multiple_of(LINE / size_of::<F>()) }
}

impl Isa {
    /// `out` = `matrix`ᵀ, for a row-major matrix both of whose sizes come from [`padded_width`].
    ///
    /// # Panics
    /// If they do not, or `out` has another length.
    #[inline(always)]
    pub fn transpose<F: Element>(self, matrix: &[F], columns: usize, out: &mut [F]) {
        transpose(self, matrix, columns, out);
    }
}

/// X: some rows of a matrix, in any order and with any repeats.
///
/// The other operands are row-major, and their width comes from [`padded_width`]. They are
/// fastest if they start on a cache line. Nothing here allocates.
///
/// # Panics
/// If a row is out of range, or an operand has the wrong length.
#[derive(Clone, Copy)]
pub struct Batch<'a, F: Element> {
    rows: Rows<'a, F>,
    isa: Isa,
}

#[derive(Clone, Copy)]
enum Rows<'a, F: Element> {
    Dense(DenseRows<'a, F>),
    Sparse(SparseRows<'a, F>),
}

impl<F: Element> Matrix<'_, F> {
    /// The given rows.
    #[inline(always)]
    pub fn batch<'a>(&'a self, rows: &'a [u32]) -> Batch<'a, F> {
        match self {
            Self::Dense(dense) => Batch::of_dense(&dense.values, dense.columns, rows),
            Self::Csr(matrix) => Batch {
                rows: Rows::Sparse(SparseRows { matrix, rows, next: &[] }),
                isa: Isa::best(),
            },
        }
    }
}

impl<'a, F: Element> Batch<'a, F> {
    /// Rows of any row-major slice, such as a layer's activations.
    #[inline(always)]
    pub fn of_dense(values: &'a [F], columns: usize, rows: &'a [u32]) -> Self {
        Self { rows: Rows::Dense(DenseRows::new(values, columns, rows)), isa: Isa::best() }
    }

    /// Names the rows that are likely to come next, so that the products fetch them from memory
    /// meanwhile. It changes no result.
    #[must_use]
    #[inline(always)]
    pub fn followed_by(mut self, next: &'a [u32]) -> Self {
        match &mut self.rows {
            Rows::Dense(rows) => rows.next = next,
            Rows::Sparse(rows) => rows.next = next,
        }
        self
    }

    /// Uses `isa` in place of [`Isa::best`].
    #[must_use]
    pub fn with_isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }

    /// `out` = X·W, where W has a row of `width` values for each column of X.
    #[inline(always)]
    pub fn multiply(&self, weights: &[F], width: usize, out: &mut [F]) {
        match self.rows {
            Rows::Dense(rows) => rows.multiply(self.isa, weights, width, out),
            Rows::Sparse(rows) => rows.multiply(self.isa, weights, width, out),
        }
    }

    /// [`multiply`](Self::multiply) at two values of W, which may share one read of X.
    #[inline(always)]
    pub fn multiply_pair(&self, weights: [&[F]; 2], width: usize, out: [&mut [F]; 2]) {
        match self.rows {
            Rows::Dense(rows) => {
                let [first, second] = out;
                rows.multiply(self.isa, weights[0], width, first);
                rows.multiply(self.isa, weights[1], width, second);
            }
            Rows::Sparse(rows) => rows.multiply_pair(self.isa, weights, width, out),
        }
    }

    /// `out` += XᵀS, where S has a row of `width` values for each row of X.
    #[inline(always)]
    pub fn add_transposed(&self, slopes: &[F], width: usize, out: &mut [F]) {
        match self.rows {
            Rows::Dense(rows) => rows.add_transposed(self.isa, slopes, width, out),
            Rows::Sparse(rows) => rows.add_transposed(self.isa, slopes, width, out),
        }
    }
}
