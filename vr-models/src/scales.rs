//! The one rule that turns a column's moments into a centre and a scale.

use vr_matrix::ColumnMoments;

use crate::Float;

/// A column as a solver sees it: perhaps centred, and with a size.
///
/// ```
/// let matrix = vr_matrix::Matrix::from(vr_matrix::Dense::new(2, 2, vec![9.0, 0.0, 11.0, 2.0])?);
/// let columns = vr_models::ColumnScale::of::<f64>(&matrix.column_moments(None), Some(3.0));
/// assert_eq!((columns[0].centre, columns[0].spread), (10.0, 1.0));
/// assert_eq!((columns[1].centre, columns[1].spread), (0.0, 2.0));
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ColumnScale {
    /// The mean, or zero.
    pub centre: f64,
    /// E (x − centre)².
    pub spread: f64,
}

impl ColumnScale {
    /// Centres the columns whose mean is over `deviations` from zero, or none if that is `None`.
    /// The centres are exact in `F`.
    pub fn of<F: Float>(moments: &ColumnMoments, deviations: Option<f64>) -> Vec<Self> {
        let scale = |(&mean, &variance): (&f64, &f64)| {
            let matters = deviations.is_some_and(|least| mean.abs() > least * variance.sqrt());
            let centre = if matters { F::of(mean).wide() } else { 0.0 };
            Self { centre, spread: variance + (mean - centre).powi(2) }
        };
        moments.mean.iter().zip(&moments.variance).map(scale).collect()
    }

    /// What to divide the column's squared slope by. That is its spread, unless it is constant:
    /// its slope is then rounding error, which must not be magnified.
    pub fn divisor(self) -> f64 {
        if self.spread > 0.0 { self.spread } else { self.centre.powi(2).max(1.0) }
    }
}
