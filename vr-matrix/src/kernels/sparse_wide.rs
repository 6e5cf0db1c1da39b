//! Products of sparse rows with an operand that has whole vectors for each column.
//!
//! The operand is covered by panels of 8, 4, 2 or 1 vectors. A panel of 8 outgrows the fastest
//! cache, so there the order of work follows the columns that rows share.

use std::array::from_fn;
use std::ops::Range;

use super::panel::{load_panel, mul_add_panel, store_panel};
use super::sparse::{LOOK_AHEAD, SparseRows};
use super::{Kernel, Lanes, prefetch, prefetch_at};
use crate::Element;

/// How many rows go through the bands together.
const GROUP: usize = 32;
/// The bytes of the operand in one band. A group uses only part of them, and that part fits in
/// the fastest cache.
const BAND_BYTES: usize = 60 << 10;

/// Calls `$kernel.panel::<L, VECTORS, COUNT>(lanes, left)` for panels that cover its width,
/// widest first. `COUNT` entries of `VECTORS` vectors fill 8 registers.
macro_rules! for_each_panel {
    ($kernel:ident, $lanes:ident, [$(($vectors:literal, $count:literal)),*]) => {
        let mut left = 0;
        $(while $kernel.width - left >= $vectors * L::N {
            // SAFETY: the panel lies within the width.
            unsafe { $kernel.panel::<L, $vectors, $count>($lanes, left) };
            left += $vectors * L::N;
        })*
    };
    ($kernel:ident, $lanes:ident) => {
        for_each_panel!($kernel, $lanes, [(8, 1), (4, 2), (2, 4), (1, 8)])
    };
}

/// The matrix's entries, and the band now being worked on.
#[derive(Clone, Copy)]
struct Band<'a, F> {
    indices: &'a [u32],
    values: &'a [F],
    /// Its columns end here. Only panels that take one entry at a time have several bands.
    limit: u32,
}

impl<F: Element> Band<'_, F> {
    /// Takes `COUNT` entries from the front of `span`, if it has that many in this band.
    ///
    /// # Safety
    /// `span` lies within the matrix's entries.
    #[inline(always)]
    unsafe fn take<const COUNT: usize, const BANDED: bool>(
        &self,
        span: &mut Range<usize>,
    ) -> Option<([u32; COUNT], &[F; COUNT])> {
        let at = span.start;
        if at + COUNT > span.end {
            return None;
        }
        // SAFETY: the entries lie within `span`.
        let (indices, values): ([u32; COUNT], _) = unsafe {
            (*self.indices.as_ptr().add(at).cast(), &*self.values.as_ptr().add(at).cast())
        };
        if BANDED && indices[0] >= self.limit {
            return None;
        }
        span.start += COUNT;
        Some((indices, values))
    }
}

impl<F: Element> SparseRows<'_, F> {
    #[inline(always)]
    fn row_length(&self) -> usize {
        self.matrix.values.len() / self.matrix.rows().max(1)
    }

    /// Whether a group of rows has several entries in the average column.
    #[inline(always)]
    fn shares_columns(&self) -> bool {
        self.row_length() * self.rows.len().min(GROUP) > 3 * self.matrix.columns
    }

    /// The number of bands for an operand of this width. They pay if rows share columns, and
    /// have several entries in each band.
    #[inline(always)]
    fn bands(&self, width: usize) -> usize {
        let bands = (self.matrix.columns * width * size_of::<F>()).div_ceil(BAND_BYTES);
        if self.shares_columns() && bands > 2 && self.row_length() >= 8 * bands { bands } else { 1 }
    }

    #[inline(always)]
    fn band(&self, number: usize, bands: usize) -> Band<'_, F> {
        let limit = (self.matrix.columns * (number + 1) / bands) as u32;
        Band { indices: &self.matrix.indices, values: &self.matrix.values, limit }
    }
}

/// out = X·W at each of `POINTS` values of W. The caller has checked every shape.
pub(super) struct Forward<'a, F: Element, const POINTS: usize> {
    pub(super) x: SparseRows<'a, F>,
    pub(super) weights: [&'a [F]; POINTS],
    pub(super) width: usize,
    pub(super) out: [&'a mut [F]; POINTS],
}

impl<F: Element, const POINTS: usize> Kernel<F> for Forward<'_, F, POINTS> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(mut self, lanes: L) {
        for_each_panel!(self, lanes);
    }
}

impl<F: Element, const POINTS: usize> Forward<'_, F, POINTS> {
    /// # Safety
    /// `VECTORS` vectors from column `left` lie within the width.
    #[inline(always)]
    unsafe fn panel<L: Lanes<F>, const VECTORS: usize, const COUNT: usize>(
        &mut self,
        lanes: L,
        left: usize,
    ) {
        let (x, width) = (self.x, self.width);
        let weights = self.weights.map(|weights| weights.as_ptr().wrapping_add(left));
        let out = self.out.each_mut().map(|out| out.as_mut_ptr().wrapping_add(left));
        let bands = if COUNT == 1 { x.bands(width) } else { 1 };
        for first in (0..x.rows.len()).step_by(GROUP) {
            let mut spans = [const { 0..0 }; 2 * GROUP];
            for (offset, span) in spans.iter_mut().enumerate() {
                *span = x.span(first + offset);
            }
            // Translating an address is slow, but the processor can work on several at once.
            for span in &spans[GROUP..] {
                prefetch_at(&x.matrix.indices, span.start);
                prefetch_at(&x.matrix.values, span.start);
            }
            for number in 0..bands {
                let band = x.band(number, bands);
                let due = GROUP * number / bands..GROUP * (number + 1) / bands;
                for offset in 0..GROUP.min(x.rows.len() - first) {
                    if COUNT < 4 && due.contains(&offset) {
                        prefetch(&band.indices[spans[GROUP + offset].clone()]);
                        prefetch(&band.values[spans[GROUP + offset].clone()]);
                    }
                    let later = spans[offset + LOOK_AHEAD].clone();
                    let out = out.map(|out| out.wrapping_add((first + offset) * width));
                    let sums = Sums { weights, width, out, continues: number > 0 };
                    // SAFETY: W has a row for each column of X, and `out` one for each position.
                    unsafe {
                        sums.gather::<L, VECTORS, COUNT>(lanes, band, &mut spans[offset], later)
                    };
                }
            }
        }
    }
}

/// One row's panel of X·W.
struct Sums<F, const POINTS: usize> {
    weights: [*const F; POINTS],
    width: usize,
    out: [*mut F; POINTS],
    /// Whether `out` holds the sums of earlier bands.
    continues: bool,
}

impl<F: Element, const POINTS: usize> Sums<F, POINTS> {
    /// Adds the entries of `span` in this band, in separate chains that hide the adder's latency.
    ///
    /// # Safety
    /// `span` is part of a row. `VECTORS` vectors are readable at `weights` + index · `width`,
    /// and usable at `out`.
    #[inline(always)]
    unsafe fn gather<L: Lanes<F>, const VECTORS: usize, const COUNT: usize>(
        &self,
        lanes: L,
        band: Band<F>,
        span: &mut Range<usize>,
        mut later: Range<usize>,
    ) {
        let (chains, mut rest) = (COUNT.div_ceil(POINTS), span.clone());
        let mut sums = [[[lanes.splat(F::zero()); VECTORS]; COUNT]; POINTS];
        // SAFETY: the caller vouches for every address.
        unsafe {
            for (sums, out) in sums.iter_mut().zip(self.out).filter(|_| self.continues) {
                sums[0] = load_panel(lanes, out);
            }
            while COUNT > 1
                && let Some((indices, values)) = band.take::<COUNT, false>(&mut rest)
            {
                // Entries take only a cycle or two here, and asking for a whole row at once would
                // stall them. The later row is fetched at twice this one's pace.
                if COUNT >= 4 {
                    prefetch_at(band.indices, later.start);
                    prefetch_at(band.values, later.start);
                    later.start = later.end.min(later.start + COUNT * 8 / size_of::<F>());
                }
                for k in 0..COUNT {
                    for (sums, weights) in sums.iter_mut().zip(self.weights) {
                        let panel =
                            load_panel(lanes, weights.add(indices[k] as usize * self.width));
                        sums[k % chains] = mul_add_panel(lanes, values[k], panel, sums[k % chains]);
                    }
                }
            }
            while let Some(([index], &[value])) = band.take::<1, true>(&mut rest) {
                for (sums, weights) in sums.iter_mut().zip(self.weights) {
                    let panel = load_panel(lanes, weights.add(index as usize * self.width));
                    sums[0] = mul_add_panel(lanes, value, panel, sums[0]);
                }
            }
            for (sums, out) in sums.iter().zip(self.out) {
                let mut total = sums[chains - 1];
                for chain in sums[..chains - 1].iter().rev() {
                    for v in 0..VECTORS {
                        total[v] = lanes.add(total[v], chain[v]);
                    }
                }
                store_panel(lanes, out, total);
            }
        }
        *span = rest;
    }
}

/// out += XᵀS. The caller has checked every shape.
pub(super) struct Backward<'a, F: Element> {
    pub(super) x: SparseRows<'a, F>,
    pub(super) slopes: &'a [F],
    pub(super) width: usize,
    pub(super) out: &'a mut [F],
}

impl<F: Element> Kernel<F> for Backward<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(mut self, lanes: L) {
        for_each_panel!(self, lanes);
    }
}

impl<F: Element> Backward<'_, F> {
    /// # Safety
    /// `VECTORS` vectors from column `left` lie within the width.
    #[inline(always)]
    unsafe fn panel<L: Lanes<F>, const VECTORS: usize, const COUNT: usize>(
        &mut self,
        lanes: L,
        left: usize,
    ) {
        let (x, width, out) = (self.x, self.width, self.out.as_mut_ptr().wrapping_add(left));
        let (slopes, entries) = (self.slopes.as_ptr().wrapping_add(left), x.band(0, 1));
        if COUNT == 1 && x.shares_columns() {
            // SAFETY: as below.
            return unsafe { by_columns::<F, L, VECTORS>(lanes, x, slopes, width, out) };
        }
        for position in 0..x.rows.len() {
            let mut span = x.span(position);
            // SAFETY: S has a row for each position, and `out` one for each column of X.
            unsafe {
                let slopes = load_panel(lanes, slopes.add(position * width));
                while let Some(entries) = entries.take::<COUNT, false>(&mut span) {
                    scatter::<F, L, VECTORS, COUNT>(lanes, entries, slopes, width, out);
                }
                while let Some(entry) = entries.take::<1, false>(&mut span) {
                    scatter::<F, L, VECTORS, 1>(lanes, entry, slopes, width, out);
                }
            }
        }
    }
}

/// One panel of out += XᵀS, column by column. Stores are slower than loads, and this way a
/// column is stored once for up to 64 rows, not once for each.
///
/// # Safety
/// `VECTORS` vectors are readable at `slopes` + position · `width`, and usable at `out` +
/// column · `width`.
#[inline(always)]
unsafe fn by_columns<F: Element, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    x: SparseRows<F>,
    slopes: *const F,
    width: usize,
    out: *mut F,
) {
    const COLUMNS: usize = 1024;
    let (indices, values) = (&*x.matrix.indices, &*x.matrix.values);
    for first in (0..x.rows.len()).step_by(64) {
        let count = 64.min(x.rows.len() - first);
        let mut spans: [_; 64] =
            from_fn(|row| if row < count { x.span(first + row) } else { 0..0 });
        for left in (0..x.matrix.columns).step_by(COLUMNS) {
            // For each column, a bit for each row that has it.
            let mut holders = [0_u64; COLUMNS];
            for (row, span) in spans[..count].iter().enumerate() {
                for &index in &indices[span.clone()] {
                    let Some(holders) = holders.get_mut(index as usize - left) else { break };
                    *holders |= 1 << row;
                }
            }
            for (column, mut holders) in (left..).zip(holders).filter(|&(_, holders)| holders != 0)
            {
                // SAFETY: columns come in order, so a row's bit stands for the first entry left
                // in its span. The caller vouches for the other addresses.
                unsafe {
                    let mut sums = load_panel::<F, L, VECTORS>(lanes, out.add(column * width));
                    while holders != 0 {
                        let row = holders.trailing_zeros() as usize;
                        let value = *values.get_unchecked(spans[row].start);
                        let slopes = load_panel(lanes, slopes.add((first + row) * width));
                        sums = mul_add_panel(lanes, value, slopes, sums);
                        spans[row].start += 1;
                        holders &= holders - 1;
                    }
                    store_panel(lanes, out.add(column * width), sums);
                }
            }
        }
    }
}

/// out[index] += value · slopes. A row's indices differ, so all the loads may come before the
/// stores, which is faster.
///
/// # Safety
/// `VECTORS` vectors are usable at `out` + index · `width`.
#[inline(always)]
unsafe fn scatter<F: Element, L: Lanes<F>, const VECTORS: usize, const COUNT: usize>(
    lanes: L,
    (indices, values): ([u32; COUNT], &[F; COUNT]),
    slopes: [L::Vector; VECTORS],
    width: usize,
    out: *mut F,
) {
    let mut sums = [slopes; COUNT];
    // SAFETY: the caller vouches for every address.
    unsafe {
        for k in 0..COUNT {
            let earlier = load_panel(lanes, out.add(indices[k] as usize * width));
            sums[k] = mul_add_panel(lanes, values[k], slopes, earlier);
        }
        for k in 0..COUNT {
            store_panel(lanes, out.add(indices[k] as usize * width), sums[k]);
        }
    }
}
