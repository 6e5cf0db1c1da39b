//! Dense to sparse.

use std::borrow::Cow;

use crate::kernels::{compress_row, mapped_vec};
use crate::{Csr, Dense, Element, Isa, Matrix};

/// The rows that [`Matrix::estimated_density`] reads, at most.
const SAMPLED_ROWS: usize = 512;

impl<F: Element> Matrix<'_, F> {
    /// The share of entries that are not zero, in a few hundred evenly spread rows.
    pub fn estimated_density(&self) -> f64 {
        let rows = (0..self.rows()).step_by(self.rows().div_ceil(SAMPLED_ROWS).max(1));
        let entries = rows.len() * self.columns();
        let nonzeros = |row| self.row(row).values().iter().filter(|v| !v.is_zero()).count();
        rows.map(nonzeros).sum::<usize>() as f64 / entries.max(1) as f64
    }

    /// Whether this is a dense matrix whose products with `outputs` columns would be enough
    /// faster without its zeros to repay dropping them.
    pub fn is_faster_sparse(&self, outputs: usize) -> bool {
        // With one output a dense row costs only its reading, which dropping zeros also costs.
        let below = if outputs == 1 { size_of::<F>() as f64 / 32.0 } else { 0.3 };
        matches!(self, Self::Dense(_)) && self.columns() > 32 && self.estimated_density() < below
    }
}

impl<F: Element> Dense<'_, F> {
    /// The same matrix without its zeros.
    ///
    /// ```
    /// let sparse = vr_matrix::Dense::new(1, 3, vec![0.0, 7.0, 0.0])?.to_csr();
    /// assert_eq!(sparse.row(0), (&[1][..], &[7.0][..]));
    /// # Ok::<(), vr_matrix::MatrixError>(())
    /// ```
    pub fn to_csr(&self) -> Csr<'static, F> {
        let mut parts = Parts::for_matrix(self);
        let mut values = mapped_vec(parts.indices.capacity());
        (0..self.rows).for_each(|row| parts.push(self.row(row), &mut values));
        parts.finish(self.columns, values)
    }

    /// Like [`to_csr`](Self::to_csr), but an owned matrix keeps its values in their own memory.
    pub fn into_csr(self) -> Csr<'static, F> {
        if matches!(self.values, Cow::Borrowed(_)) {
            return self.to_csr();
        }
        let (mut parts, rows, columns) = (Parts::for_matrix(&self), self.rows, self.columns);
        let (mut values, mut kept) = (self.into_values(), Vec::new());
        for row in 0..rows {
            let end = parts.indices.len();
            kept.clear();
            parts.push(&values[row * columns..][..columns], &mut kept);
            values[end..][..kept.len()].copy_from_slice(&kept);
        }
        values.truncate(parts.indices.len());
        parts.finish(columns, values)
    }
}

/// The offsets and indices of a sparse matrix in the making.
struct Parts {
    offsets: Vec<u64>,
    indices: Vec<u32>,
}

impl Parts {
    fn for_matrix<F: Element>(dense: &Dense<F>) -> Self {
        let view = Matrix::Dense(Dense { values: dense.values().into(), ..*dense });
        let expected = (1.03 * view.estimated_density() * dense.values.len() as f64) as usize;
        let mut offsets = Vec::with_capacity(dense.rows + 1);
        offsets.push(0);
        Self { offsets, indices: mapped_vec(expected + dense.columns) }
    }

    fn push<F: Element>(&mut self, row: &[F], values: &mut Vec<F>) {
        compress_row(Isa::best(), row, &mut self.indices, values);
        self.offsets.push(self.indices.len() as u64);
    }

    fn finish<F: Element>(self, columns: usize, values: Vec<F>) -> Csr<'static, F> {
        Csr {
            columns,
            offsets: self.offsets.into(),
            indices: self.indices.into(),
            values: values.into(),
        }
    }
}
