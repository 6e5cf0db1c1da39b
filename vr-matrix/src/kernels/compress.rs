//! Dropping the zeros of a dense row.

use super::{Kernel, Lanes, prefetch_at};
use crate::{Element, Isa};

/// Appends the non-zero values of `row` to `values`, and their columns to `indices`.
pub(crate) fn compress_row<F: Element>(
    isa: Isa,
    row: &[F],
    indices: &mut Vec<u32>,
    values: &mut Vec<F>,
) {
    F::dispatch(isa, Compress { row, indices, values });
}

struct Compress<'a, F> {
    row: &'a [F],
    indices: &'a mut Vec<u32>,
    values: &'a mut Vec<F>,
}

impl<F: Element> Kernel<F> for Compress<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(self, lanes: L) {
        let Self { row, indices, values } = self;
        indices.reserve(row.len() + L::N);
        values.reserve(row.len() + L::N);
        let next_index = indices.spare_capacity_mut().as_mut_ptr().cast::<u32>();
        let next_value = values.spare_capacity_mut().as_mut_ptr().cast::<F>();
        let mut kept = 0;
        for (first, chunk) in (0..).step_by(L::N).zip(row.chunks(L::N)) {
            // The processor's own prefetching stops at each page's end.
            prefetch_at(row, first + 8192 / size_of::<F>());
            // SAFETY: `kept` never exceeds the row's length, and `N` more entries are reserved.
            kept += unsafe {
                let vector = lanes.load(chunk.as_ptr(), chunk.len());
                lanes.compress(vector, first as u32, next_index.add(kept), next_value.add(kept))
            };
        }
        // SAFETY: the first `kept` spare entries of both vectors were written above.
        unsafe {
            indices.set_len(indices.len() + kept);
            values.set_len(values.len() + kept);
        }
    }
}
