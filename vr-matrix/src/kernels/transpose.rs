//! The transpose of a padded matrix.

use super::{Kernel, Lanes, check_shape};
use crate::{Element, Isa};

/// out = `matrix`ᵀ, where both of its sizes are padded widths.
#[inline(always)]
pub(crate) fn transpose<F: Element>(isa: Isa, matrix: &[F], columns: usize, out: &mut [F]) {
    let rows = matrix.len() / columns;
    check_shape(matrix, rows, columns);
    check_shape(out, columns, rows);
    if rows == 1 || columns == 1 {
        return out.copy_from_slice(matrix);
    }
    F::dispatch(isa, Transpose { matrix, rows, columns, out });
}

struct Transpose<'a, F> {
    matrix: &'a [F],
    rows: usize,
    columns: usize,
    out: &'a mut [F],
}

impl<F: Element> Kernel<F> for Transpose<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<F>>(self, lanes: L) {
        let Self { matrix, rows, columns, out } = self;
        for top in (0..rows).step_by(L::N) {
            for left in (0..columns).step_by(L::N) {
                let mut tile = [lanes.splat(F::zero()); 16];
                for (row, vector) in (top..).zip(&mut tile[..L::N]) {
                    // SAFETY: both sizes are whole numbers of vectors, so the tile is inside.
                    *vector =
                        unsafe { lanes.load(matrix.as_ptr().add(row * columns + left), L::N) };
                }
                // Each round moves one bit of an entry's column number to its row number.
                for _ in 0..L::N.ilog2() {
                    let earlier = tile;
                    for pair in 0..L::N / 2 {
                        [tile[pair], tile[pair + L::N / 2]] =
                            lanes.unzip(earlier[2 * pair], earlier[2 * pair + 1]);
                    }
                }
                for (column, &vector) in (left..).zip(&tile[..L::N]) {
                    // SAFETY: as above, with the sizes swapped.
                    unsafe { lanes.store(out.as_mut_ptr().add(column * rows + top), L::N, vector) };
                }
            }
        }
    }
}
