//! The centre and spread of each column.

use crate::{Element, Isa, Matrix, Row};

/// The weighted moments of each column, with the zeros of a sparse matrix counted.
///
/// ```
/// let matrix = vr_matrix::Matrix::from(vr_matrix::Dense::new(2, 1, vec![1e9, 1e9 + 2.0])?);
/// let moments = matrix.column_moments(None);
/// assert_eq!((moments.mean[0], moments.variance[0]), (1e9 + 1.0, 1.0));
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnMoments {
    /// E x.
    pub mean: Vec<f64>,
    /// E (x − mean)². It is exactly zero for a constant column.
    pub variance: Vec<f64>,
    /// E (x − mean)⁴.
    pub fourth: Vec<f64>,
}

impl<F: Element> Matrix<'_, F> {
    /// The moments under the given row weights, or equal ones. It reads the matrix twice, so
    /// that columns far from zero lose no precision.
    pub fn column_moments(&self, weights: Option<&[F]>) -> ColumnMoments {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row].as_());
        let total: f64 = (0..self.rows()).map(weight).sum();
        // Measuring from an actual row makes the mean of a constant column exact.
        let mut mean = vec![0.0; self.columns()];
        if let Some(row) = (0..self.rows()).find(|&row| weight(row) > 0.0) {
            self.row(row).for_each(|j, value| mean[j] = value.as_());
        }
        let [sums, stored] = self.sum_columns(weight, &mean, |x| [x, 1.0]);
        let zeros = |j: usize| (total - stored[j]).max(0.0);
        for (j, mean) in mean.iter_mut().enumerate() {
            *mean += (sums[j] - zeros(j) * *mean) / total;
        }
        let [mut variance, mut fourth] = self.sum_columns(weight, &mean, |x| [x * x, x.powi(4)]);
        for (j, mean) in mean.iter().enumerate() {
            variance[j] = (variance[j] + zeros(j) * mean.powi(2)) / total;
            fourth[j] = (fourth[j] + zeros(j) * mean.powi(4)) / total;
        }
        ColumnMoments { mean, variance, fourth }
    }

    /// Σ weight · terms(x − centre) over each column's stored entries.
    #[inline(always)]
    fn sum_columns(
        &self,
        weight: impl Fn(usize) -> f64,
        centres: &[f64],
        terms: impl Fn(f64) -> [f64; 2],
    ) -> [Vec<f64>; 2] {
        let [mut first, mut second] = [(); 2].map(|()| vec![0.0; self.columns()]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for row in 0..self.rows() {
                    let weight = weight(row);
                    let add = |value: F, centre: f64, first: &mut f64, second: &mut f64| {
                        let [a, b] = terms(value.as_() - centre);
                        (*first, *second) = (*first + weight * a, *second + weight * b);
                    };
                    match self.row(row) {
                        Row::Dense(values) => {
                            let sums = first.iter_mut().zip(&mut second);
                            for ((&value, &centre), (a, b)) in values.iter().zip(centres).zip(sums)
                            {
                                add(value, centre, a, b);
                            }
                        }
                        row => {
                            row.for_each(|j, x| add(x, centres[j], &mut first[j], &mut second[j]))
                        }
                    }
                }
            },
        );
        [first, second]
    }
}
