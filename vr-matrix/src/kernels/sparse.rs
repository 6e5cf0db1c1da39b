//! Products with chosen rows of a sparse matrix.

use super::{Kernel, Lanes, check_shape, prefetch};
use crate::{Csr, Element, Isa};

/// How many rows ahead of its use a row is fetched from memory.
const LOOK_AHEAD: usize = 4;

/// X: the rows `rows` of `matrix`.
#[derive(Clone, Copy)]
pub(crate) struct SparseRows<'a, F: Element> {
    pub(crate) matrix: &'a Csr<'a, F>,
    pub(crate) rows: &'a [u32],
}

impl<F: Element> SparseRows<'_, F> {
    /// out = X·W.
    #[inline(always)]
    pub(crate) fn multiply(self, isa: Isa, weights: &[F], width: usize, out: &mut [F]) {
        check_shape(weights, self.matrix.columns, width);
        check_shape(out, self.rows.len(), width);
        F::dispatch(isa, Forward { x: self, weights, width, out });
    }

    /// out += XᵀS.
    #[inline(always)]
    pub(crate) fn add_transposed(self, isa: Isa, slopes: &[F], width: usize, out: &mut [F]) {
        check_shape(slopes, self.rows.len(), width);
        check_shape(out, self.matrix.columns, width);
        F::dispatch(isa, Backward { x: self, slopes, width, out });
    }

    #[inline(always)]
    fn prefetch(&self, position: usize) {
        if let Some(&row) = self.rows.get(position) {
            let (indices, values) = self.matrix.row(row as usize);
            prefetch(indices);
            prefetch(values);
        }
    }
}

/// Covers `$width` columns with panels of 8, 4, 2 and 1 vectors, widest first. In `$body`,
/// `$left` is the panel's first column, and `$chains` × `$vectors` sums fill 8 registers.
macro_rules! for_each_panel {
    ($width:expr, $lanes:expr, |$left:ident, $vectors:ident, $chains:ident| $body:expr) => {
        let mut $left = 0;
        for_each_panel!(@sizes [8, 4, 2, 1], $width, $lanes, $left, $vectors, $chains, $body);
    };
    (@sizes [$($size:literal),*], $width:expr, $lanes:expr, $left:ident, $vectors:ident,
        $chains:ident, $body:expr) => {$(
        while $width - $left >= $size * $lanes {
            const $vectors: usize = $size;
            const $chains: usize = 8 / $size;
            $body;
            $left += $size * $lanes;
        }
    )*};
}

struct Forward<'a, F: Element> {
    x: SparseRows<'a, F>,
    weights: &'a [F],
    width: usize,
    out: &'a mut [F],
}

impl<F: Element> Kernel<F> for Forward<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(self, lanes: L) {
        let Self { x, weights, width, out } = self;
        for &row in x.rows {
            prefetch(&x.matrix.offsets[row as usize..][..1]);
        }
        for position in 0..LOOK_AHEAD {
            x.prefetch(position);
        }
        for (position, (&row, out)) in x.rows.iter().zip(out.chunks_exact_mut(width)).enumerate() {
            x.prefetch(position + LOOK_AHEAD);
            let row = x.matrix.row(row as usize);
            if width == 1 {
                // SAFETY: a `Csr`'s indices are below its column count, the length of w.
                out[0] = unsafe { dot(row, weights) };
                continue;
            }
            for_each_panel!(width, L::N, |left, VECTORS, CHAINS| {
                // SAFETY: W has a row for each column of X, and the panel is within the width.
                unsafe {
                    let (weights, out) = (weights.as_ptr().add(left), out.as_mut_ptr().add(left));
                    gather::<F, L, VECTORS, CHAINS>(lanes, row, weights, width, out);
                }
            });
        }
    }
}

/// # Safety
/// Every index is within `weights`.
#[inline(always)]
unsafe fn dot<F: Element>((indices, values): (&[u32], &[F]), weights: &[F]) -> F {
    // SAFETY: the caller vouches for the indices.
    let term = |index: u32, value: F| value * unsafe { *weights.get_unchecked(index as usize) };
    let ((index_quads, indices), (value_quads, values)) =
        (indices.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [F::zero(); 4];
    for (indices, values) in index_quads.iter().zip(value_quads) {
        (0..4).for_each(|k| sums[k] += term(indices[k], values[k]));
    }
    indices.iter().zip(values).for_each(|(&index, &value)| sums[0] += term(index, value));
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// One panel of out = Σ value · W[index]. Separate chains of sums hide the adder's latency.
///
/// # Safety
/// `VECTORS` vectors are readable at `weights` + index · `width`, and writable at `out`.
#[inline(always)]
unsafe fn gather<F: Element, L: Lanes<F>, const VECTORS: usize, const CHAINS: usize>(
    lanes: L,
    (indices, values): (&[u32], &[F]),
    weights: *const F,
    width: usize,
    out: *mut F,
) {
    let ((index_groups, indices), (value_groups, values)) =
        (indices.as_chunks::<CHAINS>(), values.as_chunks::<CHAINS>());
    let mut chains = [[lanes.splat(F::zero()); VECTORS]; CHAINS];
    // SAFETY: the caller vouches for every address.
    unsafe {
        for (indices, values) in index_groups.iter().zip(value_groups) {
            for (k, sums) in chains.iter_mut().enumerate() {
                accumulate(lanes, sums, values[k], weights.add(indices[k] as usize * width));
            }
        }
        for (&index, &value) in indices.iter().zip(values) {
            accumulate(lanes, &mut chains[0], value, weights.add(index as usize * width));
        }
        for v in 0..VECTORS {
            let mut sum = chains[CHAINS - 1][v];
            for sums in chains[..CHAINS - 1].iter().rev() {
                sum = lanes.add(sum, sums[v]);
            }
            lanes.store(out.add(v * L::N), L::N, sum);
        }
    }
}

/// # Safety
/// `VECTORS` vectors are readable at `from`.
#[inline(always)]
unsafe fn accumulate<F: Element, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    sums: &mut [L::Vector; VECTORS],
    factor: F,
    from: *const F,
) {
    let factor = lanes.splat(factor);
    for (v, sum) in sums.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the address.
        *sum = lanes.mul_add(factor, unsafe { lanes.load(from.add(v * L::N), L::N) }, *sum);
    }
}

struct Backward<'a, F: Element> {
    x: SparseRows<'a, F>,
    slopes: &'a [F],
    width: usize,
    out: &'a mut [F],
}

impl<F: Element> Kernel<F> for Backward<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(self, lanes: L) {
        let Self { x, slopes, width, out } = self;
        for (&row, slopes) in x.rows.iter().zip(slopes.chunks_exact(width)) {
            let row = x.matrix.row(row as usize);
            if let [slope] = *slopes {
                for (&index, &value) in row.0.iter().zip(row.1) {
                    // SAFETY: a `Csr`'s indices are below its column count, the length of `out`.
                    *unsafe { out.get_unchecked_mut(index as usize) } += slope * value;
                }
                continue;
            }
            for_each_panel!(width, L::N, |left, VECTORS, CHAINS| {
                // SAFETY: `out` has a row for each column of X, and the panel is within the width.
                unsafe {
                    let (slopes, out) = (slopes.as_ptr().add(left), out.as_mut_ptr().add(left));
                    scatter::<F, L, VECTORS, CHAINS>(lanes, row, slopes, width, out);
                }
            });
        }
    }
}

/// One panel of out[index] += value · slopes, `UNROLL` entries at a time.
///
/// # Safety
/// `VECTORS` vectors are readable at `slopes`, and writable at `out` + index · `width`.
#[inline(always)]
unsafe fn scatter<F: Element, L: Lanes<F>, const VECTORS: usize, const UNROLL: usize>(
    lanes: L,
    (indices, values): (&[u32], &[F]),
    slopes: *const F,
    width: usize,
    out: *mut F,
) {
    let ((index_groups, indices), (value_groups, values)) =
        (indices.as_chunks::<UNROLL>(), values.as_chunks::<UNROLL>());
    let mut held = [lanes.splat(F::zero()); VECTORS];
    // SAFETY: the caller vouches for every address.
    unsafe {
        for (v, held) in held.iter_mut().enumerate() {
            *held = lanes.load(slopes.add(v * L::N), L::N);
        }
        for (indices, values) in index_groups.iter().zip(value_groups) {
            for (&index, &value) in indices.iter().zip(values) {
                add_scaled(lanes, &held, value, out.add(index as usize * width));
            }
        }
        for (&index, &value) in indices.iter().zip(values) {
            add_scaled(lanes, &held, value, out.add(index as usize * width));
        }
    }
}

/// # Safety
/// `VECTORS` vectors are readable and writable at `to`.
#[inline(always)]
unsafe fn add_scaled<F: Element, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    vectors: &[L::Vector; VECTORS],
    factor: F,
    to: *mut F,
) {
    let factor = lanes.splat(factor);
    for (v, &vector) in vectors.iter().enumerate() {
        // SAFETY: the caller vouches for the address.
        unsafe {
            let to = to.add(v * L::N);
            lanes.store(to, L::N, lanes.mul_add(factor, vector, lanes.load(to, L::N)));
        }
    }
}
