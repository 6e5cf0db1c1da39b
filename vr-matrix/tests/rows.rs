//! The one-row kernels and stretches, against plain loops.

use rstest::rstest;
use vr_matrix::{Dense, Element, Isa, Matrix};

const ROWS: usize = 5;

/// Small whole numbers, some of them zero, so that every sum is exact in any order.
fn numbers(count: usize, step: usize) -> Vec<f64> {
    (0..count).map(|at| (at * step % 7) as f64 - 2.0).collect()
}

fn check<F: Element>(columns: usize, width: usize) {
    let [x, weights, slopes] = [(ROWS * columns, 3), (columns * width, 5), (ROWS * width, 2)]
        .map(|(count, step)| numbers(count, step));
    let (mut scores, mut sums) = (vec![0.0; ROWS * width], weights.clone());
    for (at, x) in x.iter().enumerate() {
        let (row, column) = (at / columns * width, at % columns * width);
        for k in 0..width {
            scores[row + k] += x * weights[column + k];
            sums[column + k] += x * slopes[row + k];
        }
    }

    let stored: Vec<F> = x.iter().map(|&x| F::nearest(x)).collect();
    let dense = Dense::new(ROWS, columns, stored).unwrap();
    for matrix in [Matrix::from(dense.to_csr()), dense.into()] {
        for isa in Isa::available() {
            let mut found = (vec![f64::NAN; ROWS * width], weights.clone());
            isa.vectorize(
                #[inline(always)]
                || {
                    for (row, scores) in found.0.chunks_mut(width).enumerate() {
                        matrix.prefetch_bounds(row);
                        matrix.prefetch_row(row);
                        matrix.row_scores(row, &weights, scores);
                        matrix.row_add_outer(row, &slopes[row * width..][..width], &mut found.1);
                    }
                },
            );
            assert_eq!((&found.0, &found.1), (&scores, &sums));
        }
        let (mut found, mut scratch) =
            ((vec![f64::NAN; ROWS * width], weights.clone()), Vec::new());
        for rows in [0..2, 2..ROWS] {
            let span = rows.start * width..rows.end * width;
            let stretch = matrix.stretch(rows, &mut scratch);
            stretch.multiply(&weights, width, &mut found.0[span.clone()]);
            stretch.add_transposed(&slopes[span], width, &mut found.1);
        }
        assert_eq!((&found.0, &found.1), (&scores, &sums));
    }
}

#[rstest]
fn products_match_plain_loops(#[values(1, 8, 16, 24)] width: usize) {
    for columns in [0, 1, 7, 8, 16, 27, 45] {
        check::<f32>(columns, width);
        check::<f64>(columns, width);
    }
}

#[test]
#[should_panic = "wrong length"]
fn short_weights_are_refused() {
    Matrix::from(Dense::new(1, 2, vec![0.0, 1.0]).unwrap().to_csr()).row_dot(0, &[1.0]);
}
