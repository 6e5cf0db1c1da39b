//! The stretches in which a pass reads the rows, and the order within each.

use std::ops::Range;

use vr_matrix::{Matrix, Stretch};
use vr_models::Float;

use super::LinearProblem;

/// A stretch holds about this many values, so that it is still cached for its second product.
const STRETCH_VALUES: usize = 1 << 14;

impl<F: Float> LinearProblem<'_, F> {
    pub(crate) fn stretch_rows(&self) -> usize {
        let per_row = self.matrix().values().len() / self.rows() + 1;
        (STRETCH_VALUES / per_row).next_multiple_of(32).clamp(32, Stretch::<F>::MAX_ROWS)
    }

    pub(crate) fn has_short_rows(&self) -> bool {
        self.stretch_rows() == Stretch::<F>::MAX_ROWS
    }

    /// For each stretch of short sparse rows, their positions in it, shortest first.
    pub(super) fn order(&self) -> &[u32] {
        self.order.get_or_init(|| {
            let Matrix::Csr(matrix) = self.matrix() else { return Vec::new() };
            if !self.has_short_rows() {
                return Vec::new();
            }
            let (mut order, length) = (vec![0; self.rows()], |row| matrix.row(row).0.len().min(63));
            for rows in stretches(0..self.rows(), self.stretch_rows()) {
                let mut places = [0; 65];
                rows.clone().for_each(|row| places[length(row) + 1] += 1);
                (1..places.len()).for_each(|at| places[at] += places[at - 1]);
                for (position, row) in (0..).zip(rows.clone()) {
                    order[rows.start + places[length(row)]] = position;
                    places[length(row)] += 1;
                }
            }
            order
        })
    }

    /// The rows at some places of one stretch, in the order in which it is read fastest.
    #[inline(always)]
    pub(crate) fn in_order(&self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        let order = self.order();
        let first = rows.start - rows.start % Stretch::<F>::MAX_ROWS;
        rows.map(move |row| order.get(row).map_or(row, |&at| first + at as usize))
    }
}

/// `rows` in consecutive pieces of at most `length`.
pub(crate) fn stretches(rows: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(length).map(move |first| first..rows.end.min(first + length))
}
