//! Products with chosen rows of a dense matrix. Rows are read where they lie, never gathered.

use std::array::from_fn;

use super::{Kernel, LINE, Lanes, check_shape, prefetch_at};
use crate::{Element, Isa};

/// X: the rows `rows` of a row-major matrix, each known to lie within `values`.
#[derive(Clone, Copy)]
pub(crate) struct DenseRows<'a, F> {
    values: &'a [F],
    columns: usize,
    rows: &'a [u32],
    /// The rows that are expected after these. They are only ever prefetched.
    pub(crate) next: &'a [u32],
}

impl<'a, F: Element> DenseRows<'a, F> {
    #[inline(always)]
    pub(crate) fn new(values: &'a [F], columns: usize, rows: &'a [u32]) -> Self {
        let last = rows.iter().fold(0, |last, &row| last.max(row));
        let needed = (last as usize + 1).saturating_mul(columns);
        assert!(rows.is_empty() || needed <= values.len(), "a row is out of range");
        Self { values, columns, rows, next: &[] }
    }

    /// out = X·W.
    #[inline(always)]
    pub(crate) fn multiply(self, isa: Isa, weights: &[F], width: usize, out: &mut [F]) {
        check_shape(weights, self.columns, width);
        check_shape(out, self.rows.len(), width);
        match width {
            1 => F::dispatch(isa, Dots { x: self, weights, out }),
            _ => F::dispatch(isa, Tiles::<F, false> { x: self, right: weights, width, out }),
        }
    }

    /// out += XᵀS.
    #[inline(always)]
    pub(crate) fn add_transposed(self, isa: Isa, slopes: &[F], width: usize, out: &mut [F]) {
        check_shape(slopes, self.rows.len(), width);
        check_shape(out, self.columns, width);
        match width {
            1 => F::dispatch(isa, RowSum { x: self, slopes, out }),
            _ => F::dispatch(isa, Tiles::<F, true> { x: self, right: slopes, width, out }),
        }
    }

    /// Fetches the next rows' cache line at `column`, if a new line starts about there.
    #[inline(always)]
    fn fetch_next(&self, column: usize) {
        if column.is_multiple_of(LINE / size_of::<F>()) {
            for &row in self.next.iter().take(self.rows.len()) {
                prefetch_at(self.values, (row as usize).wrapping_mul(self.columns) + column);
            }
        }
    }

    /// The address of X[`position`, `column`].
    ///
    /// # Safety
    /// `position` < `rows.len()` and `column` ≤ `columns`.
    #[inline(always)]
    unsafe fn at(&self, position: usize, column: usize) -> *const F {
        // SAFETY: `new` checked that every listed row lies within `values`.
        unsafe {
            let row = *self.rows.get_unchecked(position) as usize;
            self.values.as_ptr().add(column).add(row * self.columns)
        }
    }
}

/// out = X·w for a single w: `N` rows at a time, so that their sums fill one vector.
struct Dots<'a, F> {
    x: DenseRows<'a, F>,
    weights: &'a [F],
    out: &'a mut [F],
}

impl<F: Element> Kernel<F> for Dots<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(mut self, lanes: L) {
        let rows = self.x.rows.len();
        let whole = rows - rows % L::N;
        // SAFETY: each group lies within the rows.
        unsafe {
            for first in (0..whole).step_by(L::N) {
                self.group(lanes, first, L::N);
            }
            if whole < rows {
                self.group(lanes, whole, rows - whole);
            }
        }
    }
}

impl<F: Element> Dots<'_, F> {
    /// # Safety
    /// 1 ≤ `count` ≤ `N`, and `first` + `count` ≤ the number of rows.
    #[inline(always)]
    unsafe fn group<L: Lanes<F>>(&mut self, lanes: L, first: usize, count: usize) {
        let mut sums = [lanes.splat(F::zero()); 16];
        // SAFETY: the caller vouches for the group.
        let rows = unsafe { self.x.rows.get_unchecked(first..first + count) };
        let (x, mut column) = (DenseRows { rows, ..self.x }, 0);
        while column < x.columns {
            let length = L::N.min(x.columns - column);
            // SAFETY: the `length` columns from `column` exist in w and in every row, and the
            // position is clamped to the group.
            unsafe {
                let w = lanes.load(self.weights.as_ptr().add(column), length);
                for (lane, sum) in sums[..L::N].iter_mut().enumerate() {
                    let values = lanes.load(x.at(lane.min(count - 1), column), length);
                    *sum = lanes.mul_add(values, w, *sum);
                }
            }
            column += L::N;
        }
        for level in 1..=L::N.ilog2() {
            for pair in 0..L::N >> level {
                let [even, odd] = lanes.unzip(sums[2 * pair], sums[2 * pair + 1]);
                sums[pair] = lanes.add(even, odd);
            }
        }
        // SAFETY: `out` has one entry for each row.
        unsafe { lanes.store(self.out.as_mut_ptr().add(first), count, sums[0]) };
    }
}

/// out += Xᵀs for a single s.
struct RowSum<'a, F> {
    x: DenseRows<'a, F>,
    slopes: &'a [F],
    out: &'a mut [F],
}

impl<F: Element> Kernel<F> for RowSum<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(self, lanes: L) {
        let (x, zero) = (self.x, lanes.splat(F::zero()));
        // Few enough rows at a time that each stays in the cache from one column to the next.
        let mut first = 0;
        for slopes in self.slopes.chunks(32) {
            let (quads, rest) = slopes.as_chunks::<4>();
            for (column, out) in (0..).step_by(L::N).zip(self.out.chunks_mut(L::N)) {
                let (mut sums, mut position) = ([zero; 4], first);
                // SAFETY: there is one slope for each row, and `out` is as long as a row.
                unsafe {
                    for quad in quads {
                        for (sum, &slope) in sums.iter_mut().zip(quad) {
                            let values = lanes.load(x.at(position, column), out.len());
                            *sum = lanes.mul_add(values, lanes.splat(slope), *sum);
                            position += 1;
                        }
                    }
                    for (position, &slope) in (position..).zip(rest) {
                        let values = lanes.load(x.at(position, column), out.len());
                        sums[0] = lanes.mul_add(values, lanes.splat(slope), sums[0]);
                    }
                    let sum = lanes.add(lanes.add(sums[0], sums[1]), lanes.add(sums[2], sums[3]));
                    let sum = lanes.add(sum, lanes.load(out.as_ptr(), out.len()));
                    lanes.store(out.as_mut_ptr(), out.len(), sum);
                }
            }
            first += slopes.len();
        }
    }
}

/// out = X·`right`, or out += Xᵀ·`right` if `TRANSPOSED`, in tiles that stay in registers.
struct Tiles<'a, F, const TRANSPOSED: bool> {
    x: DenseRows<'a, F>,
    right: &'a [F],
    width: usize,
    out: &'a mut [F],
}

impl<F: Element, const TRANSPOSED: bool> Kernel<F> for Tiles<'_, F, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(mut self, lanes: L) {
        let height = if TRANSPOSED { self.x.columns } else { self.x.rows.len() };
        let pairs_end = self.width - self.width % (2 * L::N);
        for top in (0..height).step_by(if L::MANY_REGISTERS { 8 } else { 4 }) {
            if TRANSPOSED {
                self.x.fetch_next(top);
            }
            // SAFETY: `top` is a row of `out`, and the width is a whole number of vectors.
            unsafe {
                for left in (0..pairs_end).step_by(2 * L::N) {
                    if L::MANY_REGISTERS {
                        self.tile::<L, 8, 2>(lanes, top, height, left);
                    } else {
                        self.tile::<L, 4, 2>(lanes, top, height, left);
                    }
                }
                // Only the widest vectors fill a cache line alone, and so can be left over.
                if L::MANY_REGISTERS && pairs_end < self.width {
                    self.tile::<L, 8, 1>(lanes, top, height, pairs_end);
                }
            }
        }
    }
}

impl<F: Element, const TRANSPOSED: bool> Tiles<'_, F, TRANSPOSED> {
    /// Up to `ROWS` rows from `top`, and `VECTORS` vectors from column `left`.
    ///
    /// # Safety
    /// `top` < `height`, the number of rows of `out`, and the vectors lie within the width.
    #[inline(always)]
    unsafe fn tile<L: Lanes<F>, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        lanes: L,
        top: usize,
        height: usize,
        left: usize,
    ) {
        let (x, width) = (self.x, self.width);
        let depth = if TRANSPOSED { x.rows.len() } else { x.columns };
        // Rows past the end repeat the last one, and are not stored.
        let rows: [usize; ROWS] = from_fn(|row| (top + row).min(height - 1));
        let mut sums = [[lanes.splat(F::zero()); VECTORS]; ROWS];
        // SAFETY: `right` is `depth` × `width` and `out` is `height` × `width`, as asserted by
        // the caller of the kernel; `rows` and `k` stay below `height` and `depth`.
        unsafe {
            for k in 0..depth {
                let mut right = sums[0];
                for (v, right) in right.iter_mut().enumerate() {
                    *right = lanes.load(self.right.as_ptr().add(k * width + left + v * L::N), L::N);
                }
                for (sums, &row) in sums.iter_mut().zip(&rows) {
                    let value = lanes.splat(if TRANSPOSED { *x.at(k, row) } else { *x.at(row, k) });
                    for (sum, &right) in sums.iter_mut().zip(&right) {
                        *sum = lanes.mul_add(value, right, *sum);
                    }
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                if top + row < height {
                    for (v, &sum) in sums.iter().enumerate() {
                        let out = self.out.as_mut_ptr().add((top + row) * width + left + v * L::N);
                        let sum =
                            if TRANSPOSED { lanes.add(sum, lanes.load(out, L::N)) } else { sum };
                        lanes.store(out, L::N, sum);
                    }
                }
            }
        }
    }
}
