//! A transposed copy of those columns of the design that coordinate descent has asked for.

use std::sync::Arc;

use vr_matrix::{Csr, Dense, Matrix, Row, mapped_vec};
use vr_models::Float;

use super::LinearProblem;
use super::centres::entry;

/// Each column is copied at most once. Centred values are rounded to `F`, so they serve for
/// curvature but not for gradients.
#[derive(Debug, Clone, Default)]
pub(super) struct Columns<F: Float> {
    parts: Vec<Arc<Matrix<'static, F>>>,
    /// For each term, its part, counted from 1, and its row there.
    places: Vec<[u32; 2]>,
    /// The entries in each column of a sparse matrix.
    lengths: Vec<u32>,
}

impl<F: Float> LinearProblem<'_, F> {
    fn has_column(&self, term: usize) -> bool {
        self.columns.places.get(term).is_some_and(|&[part, _]| part > 0)
    }

    /// A matrix, and the row of it that holds a [loaded](Self::load_columns) column.
    #[inline(always)]
    pub(crate) fn column(&self, term: usize) -> (&Matrix<'static, F>, usize) {
        let [part, row] = self.columns.places[term];
        (&self.columns.parts[part as usize - 1], row as usize)
    }

    /// Copies those of the `terms` that are missing, which takes a pass. Clones share the copy.
    pub(crate) fn load_columns(&mut self, terms: impl Iterator<Item = usize>) {
        let mut terms: Vec<usize> = terms.filter(|&term| !self.has_column(term)).collect();
        terms.sort_unstable();
        terms.dedup();
        let is_dense = matches!(self.matrix(), Matrix::Dense(_));
        let (full, sparse): (Vec<usize>, Vec<usize>) =
            terms.into_iter().partition(|&term| is_dense || self.tie_normal(term) != 0.0);
        if !full.is_empty() {
            let part = self.full_columns(&full);
            self.keep(&full, part);
        }
        if !sparse.is_empty() {
            let part = self.sparse_columns(&sparse);
            self.keep(&sparse, part);
        }
    }

    fn keep(&mut self, terms: &[usize], part: Matrix<'static, F>) {
        if self.columns.places.is_empty() {
            self.columns.places = vec![[0; 2]; self.terms()];
        }
        self.columns.parts.push(part.into());
        for (row, &term) in (0..).zip(terms) {
            self.columns.places[term] = [self.columns.parts.len() as u32, row];
        }
    }

    fn full_columns(&self, terms: &[usize]) -> Matrix<'static, F> {
        let (rows, inputs) = (self.rows(), self.architecture.inputs());
        let centres: Vec<f64> = terms.iter().map(|&j| self.centre(j).unwrap_or(0.0)).collect();
        let mut values = vec![F::one(); rows * terms.len()];
        for i in 0..rows {
            let row = self.matrix().row(i);
            for (k, (&j, centre)) in terms.iter().zip(&centres).enumerate() {
                if j < inputs {
                    let x = F::of(entry(row, j) - centre);
                    values[k * rows + i] = x.min(F::max_value()).max(F::min_value());
                }
            }
        }
        Dense::new(terms.len(), rows, values).expect("the values are finite").into()
    }

    fn sparse_columns(&mut self, terms: &[usize]) -> Matrix<'static, F> {
        let (matrix, lengths) = (self.samples.matrix(), &mut self.columns.lengths);
        if lengths.is_empty() {
            *lengths = vec![0; matrix.columns()];
            (0..matrix.rows()).for_each(|i| matrix.row(i).for_each(|j, _| lengths[j] += 1));
        }
        // Column k starts at `offsets[k + 1]`, so that filling it leaves its end there.
        let (mut offsets, mut stored) = (vec![0], 0);
        let mut slots = vec![0_u32; matrix.columns()];
        for (slot, &j) in (1..).zip(terms) {
            offsets.push(stored as u64);
            (slots[j], stored) = (slot, stored + lengths[j] as usize);
        }
        let (mut indices, mut values) = (mapped_vec(stored), mapped_vec(stored));
        indices.resize(stored, 0);
        values.resize(stored, F::zero());
        // A bit for each column stays in the fastest cache.
        let (mut bits, mut wanted) = (vec![0_u64; slots.len().div_ceil(64)], Vec::new());
        terms.iter().for_each(|j| bits[j / 64] |= 1 << (j % 64));
        for i in 0..matrix.rows() {
            let Row::Sparse(columns, entries) = matrix.row(i) else { continue };
            wanted.resize(wanted.len().max(columns.len()), 0);
            // A branch on each entry would be mispredicted.
            let mut count = 0;
            for (at, &j) in (0_u32..).zip(columns) {
                wanted[count] = at;
                count += (bits[j as usize / 64] >> (j % 64) & 1) as usize;
            }
            for &at in &wanted[..count] {
                let end = &mut offsets[slots[columns[at as usize] as usize] as usize];
                (indices[*end as usize], values[*end as usize]) = (i as u32, entries[at as usize]);
                *end += 1;
            }
        }
        let part = Csr::new(matrix.rows(), offsets, indices, values);
        part.expect("the transpose of a valid matrix is valid").into()
    }
}
