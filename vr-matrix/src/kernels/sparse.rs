//! Products with chosen rows of a sparse matrix.

use std::ops::Range;

use super::sparse_wide::{Backward, Forward};
use super::{LINE, check_shape, prefetch};
use crate::{Csr, Element, Isa};

/// How many rows before its turn a row is fetched from memory.
pub(super) const LOOK_AHEAD: usize = 6;

/// X: the rows `rows` of `matrix`.
#[derive(Clone, Copy)]
pub(crate) struct SparseRows<'a, F: Element> {
    pub(crate) matrix: &'a Csr<'a, F>,
    pub(crate) rows: &'a [u32],
    /// The rows that are expected after these.
    pub(crate) next: &'a [u32],
}

impl<F: Element> SparseRows<'_, F> {
    /// out = X·W.
    #[inline(always)]
    pub(crate) fn multiply(self, isa: Isa, weights: &[F], width: usize, out: &mut [F]) {
        check_shape(weights, self.matrix.columns, width);
        check_shape(out, self.rows.len(), width);
        match width {
            1 => self.dots(weights, out),
            _ => F::dispatch(isa, Forward { x: self, weights: [weights], width, out: [out] }),
        }
    }

    /// Two products. If their sums fit in the registers, they share one read of X.
    #[inline(always)]
    pub(crate) fn multiply_pair(
        self,
        isa: Isa,
        weights: [&[F]; 2],
        width: usize,
        out: [&mut [F]; 2],
    ) {
        if width == 1 || width * size_of::<F>() > 2 * LINE {
            let [first, second] = out;
            self.multiply(isa, weights[0], width, first);
            return Self { next: &[], ..self }.multiply(isa, weights[1], width, second);
        }
        for (weights, out) in weights.iter().zip(&out) {
            check_shape(weights, self.matrix.columns, width);
            check_shape(out, self.rows.len(), width);
        }
        F::dispatch(isa, Forward { x: self, weights, width, out });
    }

    /// out += XᵀS.
    #[inline(always)]
    pub(crate) fn add_transposed(self, isa: Isa, slopes: &[F], width: usize, out: &mut [F]) {
        check_shape(slopes, self.rows.len(), width);
        check_shape(out, self.matrix.columns, width);
        match width {
            1 => self.add_rows(slopes, out),
            _ => F::dispatch(isa, Backward { x: self, slopes, width, out }),
        }
    }

    /// Where the entries of the row at `position` lie, counting on into the next batch. Past
    /// that there are none.
    #[inline(always)]
    pub(super) fn span(&self, position: usize) -> Range<usize> {
        let row = match self.rows.get(position) {
            Some(row) => Some(row),
            None => self.next.get(position - self.rows.len()),
        };
        let Some(&row) = row else { return 0..0 };
        self.matrix.offsets[row as usize] as usize..self.matrix.offsets[row as usize + 1] as usize
    }

    fn dots(&self, weights: &[F], out: &mut [F]) {
        assert_eq!(weights.len(), self.matrix.columns);
        for (position, (&row, out)) in self.rows.iter().zip(out).enumerate() {
            let later = self.span(position + 2 * LOOK_AHEAD);
            prefetch(&self.matrix.indices[later.clone()]);
            prefetch(&self.matrix.values[later]);
            let (indices, values) = self.matrix.row(row as usize);
            // SAFETY: a `Csr`'s indices are below its column count.
            *out = unsafe { sparse_dot(indices, values, weights) };
        }
    }

    fn add_rows(&self, slopes: &[F], out: &mut [F]) {
        assert_eq!(out.len(), self.matrix.columns);
        for (&row, &slope) in self.rows.iter().zip(slopes) {
            let (indices, values) = self.matrix.row(row as usize);
            // SAFETY: a `Csr`'s indices are below its column count.
            unsafe { sparse_add(slope, indices, values, out) };
        }
    }
}

/// Σ value · w[index], in the precision of w.
///
/// # Safety
/// Every index is within `weights`.
#[inline(always)]
pub(super) unsafe fn sparse_dot<F: Element, W: Element>(
    indices: &[u32],
    values: &[F],
    weights: &[W],
) -> W {
    // SAFETY: the caller vouches for the indices.
    let term = |j: u32, x: F| W::nearest(x.as_()) * unsafe { *weights.get_unchecked(j as usize) };
    let ((index_quads, indices), (value_quads, values)) =
        (indices.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [W::zero(); 4];
    for (indices, values) in index_quads.iter().zip(value_quads) {
        (0..4).for_each(|k| sums[k] += term(indices[k], values[k]));
    }
    let rest = indices.iter().zip(values).fold(W::zero(), |sum, (&j, &x)| sum + term(j, x));
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// w[index] += `factor` · value, in the precision of w.
///
/// # Safety
/// Every index is within `weights`.
#[inline(always)]
pub(super) unsafe fn sparse_add<F: Element, W: Element>(
    factor: W,
    indices: &[u32],
    values: &[F],
    weights: &mut [W],
) {
    for (&j, x) in indices.iter().zip(values) {
        // SAFETY: the caller vouches for the indices.
        *unsafe { weights.get_unchecked_mut(j as usize) } += factor * W::nearest(x.as_());
    }
}
