//! Every kernel against its plain twin, and every check of the constructors.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rstest::rstest;
use vr_matrix::{Csr, Dense, Element, Isa, Matrix, MatrixError, exp, ln_1p, padded_width};

/// Small integers, so that every order of summation gives the same exact result.
fn integers<F: Element>(generator: &mut Xoshiro256PlusPlus, count: usize, zeros: f64) -> Vec<F> {
    let mut draw = || if generator.random_bool(zeros) { 0 } else { generator.random_range(-9..=9) };
    (0..count).map(|_| F::nearest(draw().into())).collect()
}

fn products_match_plain_loops<F: Element>() {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    for round in 0..300 {
        let (height, columns) = (generator.random_range(1..40), generator.random_range(0..70));
        // Every tenth matrix is wide enough to be worked through in bands.
        let columns = if round % 10 == 0 { 1100 + columns } else { columns };
        let width =
            padded_width::<F>([1, 1, 2, 10, 17, 40, 128, 250][generator.random_range(0..8)]);
        let values: Vec<F> = integers(&mut generator, height * columns, 0.6);
        let count = generator.random_range(0..150);
        let rows: Vec<u32> = (0..count).map(|_| generator.random_range(0..height as u32)).collect();
        let weights: Vec<F> = integers(&mut generator, columns * width, 0.0);
        let slopes: Vec<F> = integers(&mut generator, count * width, 0.0);

        let (mut scores, mut gradient) = (vec![F::zero(); count * width], weights.clone());
        for (position, &row) in rows.iter().enumerate() {
            for (j, &x) in values[row as usize * columns..][..columns].iter().enumerate() {
                for k in 0..width {
                    scores[position * width + k] += x * weights[j * width + k];
                    gradient[j * width + k] += x * slopes[position * width + k];
                }
            }
        }

        let dense = Dense::new(height, columns, &values[..]).unwrap();
        assert_eq!(Dense::new(height, columns, values.clone()).unwrap().into_csr(), dense.to_csr());
        for matrix in [Matrix::from(dense.to_csr()), Matrix::from(dense)] {
            for isa in Isa::available() {
                let batch = matrix.batch(&rows).followed_by(&rows[count / 2..]).with_isa(isa);
                let (mut out, mut sum) = (vec![F::nan(); scores.len()], weights.clone());
                batch.multiply(&weights, width, &mut out);
                batch.add_transposed(&slopes, width, &mut sum);
                let mut pair = [(); 2].map(|()| vec![F::nan(); scores.len()]);
                let doubled: Vec<F> = weights.iter().map(|&w| w + w).collect();
                batch.multiply_pair(
                    [&weights, &doubled],
                    width,
                    pair.each_mut().map(|o| &mut o[..]),
                );
                assert_eq!(pair, [scores.clone(), scores.iter().map(|&z| z + z).collect()]);
                assert_eq!(out, scores, "{} {count}x{columns}x{width}", isa.name());
                assert_eq!(sum, gradient, "{} {count}x{columns}x{width}", isa.name());
            }
        }
    }
}

#[test]
fn products_match_plain_loops_on_every_instruction_set() {
    products_match_plain_loops::<f32>();
    products_match_plain_loops::<f64>();
}

#[rstest]
#[case::row_out_of_range(&[2], 2, 1)]
#[case::short_weights(&[0], 1, 1)]
#[case::unpadded_width(&[0], 6, 3)]
#[should_panic(expected = " ")]
fn kernels_refuse_wrong_shapes(#[case] rows: &[u32], #[case] weights: usize, #[case] width: usize) {
    let matrix = Matrix::from(Dense::new(2, 2, vec![1.0; 4]).unwrap());
    matrix.batch(rows).multiply(&vec![0.0; weights], width, &mut vec![0.0; width]);
}

fn elementary_functions_are_accurate<F: Element>(lowest: f64) {
    let close = |found: F, exact: f64| (found.as_() / exact - 1.0).abs() < 4.0 * F::epsilon().as_();
    for step in 0..20_000 {
        let x = F::nearest(lowest * (f64::from(step) / 20_000.0).powi(3));
        assert!(close(exp(x), x.as_().exp()), "exp({x})");
        let x = -x / F::nearest(2.0);
        assert!(close(exp(x), x.as_().exp()), "exp({x})");
        let x = F::nearest((f64::from(step - 10_000) / 130.0).exp());
        assert!(close(ln_1p(x), x.as_().ln_1p()), "ln_1p({x})");
    }
    assert_eq!(exp(F::neg_infinity()), F::zero());
    assert_eq!((ln_1p(F::zero()), ln_1p(F::infinity())), (F::zero(), F::infinity()));
    assert!(exp(F::nan()).is_nan() && ln_1p(F::nan()).is_nan());
}

#[test]
fn exp_and_ln_match_the_standard_library() {
    elementary_functions_are_accurate::<f32>(-60.0);
    elementary_functions_are_accurate::<f64>(-600.0);
}

#[test]
fn column_moments_count_weights_and_implicit_zeros() {
    let dense = Dense::new(3, 3, vec![0.0, 0.1, 1e9, 4.0, 0.1, 1e9 + 4.0, 7.0, 5.0, 0.0]).unwrap();
    for matrix in [Matrix::from(dense.to_csr()), Matrix::from(dense)] {
        let moments = matrix.column_moments(Some(&[3.0, 1.0, 0.0]));
        assert_eq!(moments.mean, [1.0, 0.1, 1e9 + 1.0]);
        assert_eq!(moments.variance, [3.0, 0.0, 3.0]);
        assert_eq!(moments.fourth, [21.0, 0.0, 21.0]);
    }
}

#[test]
fn selecting_rows_keeps_the_storage() {
    let dense = Dense::new(3, 2, vec![1.0, 0.0, 0.0, 0.0, 2.0, 3.0]).unwrap();
    let expected = Dense::new(2, 2, vec![2.0, 3.0, 1.0, 0.0]).unwrap();
    assert_eq!(Matrix::from(dense.to_csr()).select(&[2, 0]), expected.to_csr().into());
    assert_eq!(Matrix::from(dense).select(&[2, 0]), expected.into());
}

#[rstest]
#[case(vec![0, 1], vec![0, 1], MatrixError::Offsets { stored: 2 })]
#[case(vec![0, 3, 2], vec![0, 1], MatrixError::Offsets { stored: 2 })]
#[case(vec![], vec![0, 1], MatrixError::Offsets { stored: 2 })]
#[case(vec![0, 2], vec![0], MatrixError::Lengths { indices: 1, values: 2 })]
#[case(vec![0, 2], vec![1, 1], MatrixError::Order { row: 0 })]
#[case(vec![0, 1, 2], vec![0, 3], MatrixError::Index { row: 1, index: 3, columns: 3 })]
fn malformed_sparse_matrices_are_refused(
    #[case] offsets: Vec<u64>,
    #[case] indices: Vec<u32>,
    #[case] error: MatrixError,
) {
    assert_eq!(Csr::new(3, offsets, indices, vec![1.0, 2.0]), Err(error));
}

#[test]
fn wrong_shapes_and_infinite_values_are_refused() {
    let infinite = MatrixError::NotFinite { row: 1, column: 0, value: f64::INFINITY };
    assert_eq!(Dense::new(2, 1, vec![0.0, f32::INFINITY]), Err(infinite.clone()));
    assert_eq!(Csr::new(1, vec![0, 0, 1], vec![0], vec![f64::INFINITY]), Err(infinite));
    assert_eq!(
        Dense::new(2, 2, vec![0.0]),
        Err(MatrixError::Shape { rows: 2, columns: 2, values: 1 })
    );
}

fn transposes_match<F: Element>() {
    for (rows, columns) in [(1, 20), (20, 1), (10, 10), (40, 17), (17, 128)] {
        let (rows, columns) = (padded_width::<F>(rows), padded_width::<F>(columns));
        let matrix: Vec<F> = (0..rows * columns).map(|at| F::nearest(at as f64)).collect();
        let expected: Vec<F> =
            (0..matrix.len()).map(|at| matrix[at % rows * columns + at / rows]).collect();
        for isa in Isa::available() {
            let mut out = vec![F::nan(); matrix.len()];
            isa.transpose(&matrix, columns, &mut out);
            assert_eq!(out, expected, "{} {rows}x{columns}", isa.name());
        }
    }
}

#[test]
fn transposes_match_a_plain_loop_on_every_instruction_set() {
    transposes_match::<f32>();
    transposes_match::<f64>();
}
