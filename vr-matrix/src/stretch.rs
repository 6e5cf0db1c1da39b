//! Consecutive rows, and their two products in `f64` whatever the storage.

use std::ops::Range;

use crate::{Batch, Element, Matrix};

static POSITIONS: [u32; Stretch::<f64>::MAX_ROWS] = {
    let (mut positions, mut at) = ([0; _], 0);
    while at < positions.len() {
        positions[at] = at as u32;
        at += 1;
    }
    positions
};

/// X: a few consecutive rows of a matrix. It is a [`Batch`] whose other operands are `f64`, at a
/// width from [`padded_width::<f64>`](crate::padded_width). Use it inside
/// [`Isa::vectorize`](crate::Isa::vectorize).
///
/// ```
/// let matrix = vr_matrix::Matrix::from(vr_matrix::Dense::new(3, 1, vec![1.0_f32, 2.0, 3.0])?);
/// let mut scores = [0.0; 2];
/// matrix.stretch(1..3, &mut Vec::new()).multiply(&[1e100], 1, &mut scores);
/// assert_eq!(scores, [2.0 * 1e100, 3.0 * 1e100]);
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
pub struct Stretch<'a, F: Element> {
    matrix: &'a Matrix<'a, F>,
    rows: Range<usize>,
    dense: Option<Batch<'a, f64>>,
    order: &'a [u32],
}

impl<F: Element> Matrix<'_, F> {
    /// The given rows. Dense `f32` values are widened into `scratch`.
    ///
    /// # Panics
    /// If a row is out of range, or there are more than [`Stretch::MAX_ROWS`].
    #[inline(always)]
    pub fn stretch<'a>(&'a self, rows: Range<usize>, scratch: &'a mut Vec<f64>) -> Stretch<'a, F> {
        let positions = &POSITIONS[..rows.len()];
        let Self::Dense(dense) = self else {
            return Stretch { matrix: self, rows, dense: None, order: positions };
        };
        let values = &dense.values[rows.start * dense.columns..rows.end * dense.columns];
        let values = if size_of::<F>() == size_of::<f64>() {
            bytemuck::cast_slice(values)
        } else {
            scratch.resize(values.len(), 0.0);
            scratch.iter_mut().zip(values).for_each(|(wide, value)| *wide = value.as_());
            &scratch[..]
        };
        let dense = Some(Batch::of_dense(values, dense.columns, positions));
        Stretch { matrix: self, rows, dense, order: positions }
    }
}

impl<'a, F: Element> Stretch<'a, F> {
    /// The most rows that a stretch holds.
    pub const MAX_ROWS: usize = 256;

    /// Visits sparse rows in this `order`, a permutation of their positions. Short rows are far
    /// quicker in order of length, because the ends of their loops are then predicted.
    #[must_use]
    #[inline(always)]
    pub fn in_order(self, order: &'a [u32]) -> Self {
        assert_eq!(order.len(), self.rows.len(), "an operand has the wrong length");
        Self { order, ..self }
    }

    /// `out` = X·W.
    #[inline(always)]
    pub fn multiply(&self, weights: &[f64], width: usize, out: &mut [f64]) {
        if let Some(batch) = &self.dense {
            return batch.multiply(weights, width, out);
        }
        assert_eq!(out.len(), self.rows.len() * width, "an operand has the wrong length");
        let rows = self.order.iter().map(|&at| (self.rows.start + at as usize, at as usize));
        if width == 1 {
            for (row, at) in rows {
                out[at] = self.matrix.row_dot(row, weights);
            }
            return;
        }
        for (row, at) in rows {
            self.matrix.row_scores(row, weights, &mut out[at * width..][..width]);
        }
    }

    /// `out` += XᵀS.
    #[inline(always)]
    pub fn add_transposed(&self, slopes: &[f64], width: usize, out: &mut [f64]) {
        if let Some(batch) = &self.dense {
            return batch.add_transposed(slopes, width, out);
        }
        assert_eq!(slopes.len(), self.rows.len() * width, "an operand has the wrong length");
        let rows = self.order.iter().map(|&at| (self.rows.start + at as usize, at as usize));
        if width == 1 {
            for (row, at) in rows {
                self.matrix.row_add(row, slopes[at], out);
            }
            return;
        }
        for (row, at) in rows {
            self.matrix.row_add_outer(row, &slopes[at * width..][..width], out);
        }
    }
}
