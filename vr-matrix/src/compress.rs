//! Dense to sparse.

use crate::kernels::compress_row;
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
        let view = Matrix::Dense(Dense { values: self.values().into(), ..*self });
        let expected = (1.05 * view.estimated_density() * self.values.len() as f64) as usize;
        let (mut indices, mut values) =
            (Vec::with_capacity(expected), Vec::with_capacity(expected));
        let mut offsets = Vec::with_capacity(self.rows + 1);
        offsets.push(0);
        for row in 0..self.rows {
            compress_row(Isa::best(), self.row(row), &mut indices, &mut values);
            offsets.push(values.len() as u64);
        }
        let (offsets, indices, values) = (offsets.into(), indices.into(), values.into());
        Csr { columns: self.columns, offsets, indices, values }
    }
}
