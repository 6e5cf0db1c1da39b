//! Scaling that is fitted on training rows and applied to any.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vr_matrix::{Csr, Dense, Element, Matrix};

use crate::limits::allocate;
use crate::{Schema, SettingError};

/// A way to scale features. Sparse data is never shifted, so its zeros stay zeros.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    /// Leaves the values as they are.
    #[default]
    None,
    /// Gives each column variance 1 and, if dense, mean 0.
    Standard,
    /// Maps each dense column onto [0, 1]; divides a sparse one by its largest magnitude.
    MinMax,
    /// Gives each row Euclidean length 1.
    Rows,
}

impl FromStr for Scaling {
    type Err = SettingError;

    fn from_str(name: &str) -> Result<Self, SettingError> {
        match name {
            "none" => Ok(Self::None),
            "standard" => Ok(Self::Standard),
            "minmax" => Ok(Self::MinMax),
            "rows" => Ok(Self::Rows),
            _ => Err(SettingError::UnknownScaling(name.to_owned())),
        }
    }
}

/// A fitted [`Scaling`].
///
/// ```
/// use vr_datasets::{Scaler, Scaling, Schema};
/// use vr_matrix::Dense;
///
/// let train = Dense::new(2, 1, vec![10.0, 20.0])?.into();
/// let scaler = Scaler::fit(Scaling::MinMax, &train, &Schema::plain(1, false));
/// let test = scaler.apply(Dense::new(1, 1, vec![25.0])?.into())?;
/// assert_eq!(test.values(), [1.5]);
/// # Ok::<(), vr_datasets::SettingError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Scaler {
    /// Changes nothing.
    #[default]
    None,
    /// Turns `x` in column `j` into `(x - shift[j]) / scale[j]`.
    Columns {
        /// All zero if the scaler was fitted on sparse data.
        shift: Vec<f64>,
        /// One for a constant column.
        scale: Vec<f64>,
    },
    /// Divides each row that is not zero by its length.
    Rows,
}

impl Scaler {
    /// Measures the columns of `matrix`. Every row counts the same. The `schema` says whether the
    /// data is sparse: how the matrix is stored changes no bit of the result.
    pub fn fit<F: Element>(scaling: Scaling, matrix: &Matrix<'_, F>, schema: &Schema) -> Self {
        let is_sparse = schema.sparse;
        let (mut shift, mut scale): (Vec<f64>, Vec<f64>) = match scaling {
            Scaling::None => return Self::None,
            Scaling::Rows => return Self::Rows,
            Scaling::Standard => means_and_deviations(matrix).into_iter().unzip(),
            Scaling::MinMax if is_sparse => {
                extents(matrix).iter().map(|extent| (0.0, extent.magnitude())).unzip()
            }
            Scaling::MinMax => extents(matrix).iter().map(|e| (e.low, e.high - e.low)).unzip(),
        };
        shift.iter_mut().filter(|shift| is_sparse || !shift.is_finite()).for_each(|s| *s = 0.0);
        scale.iter_mut().for_each(|s| *s = if *s > 0.0 { s.min(f64::MAX) } else { 1.0 });
        Self::Columns { shift, scale }
    }

    /// Whether it scales `width` columns, each by a positive number.
    pub fn suits(&self, width: usize) -> bool {
        let Self::Columns { shift, scale } = self else { return true };
        shift.len() == width && scale.len() == width && scale.iter().all(|&scale| scale > 0.0)
    }

    /// Scales a matrix, in place if it owns its values.
    ///
    /// The numbers do not depend on the storage. So in the one case where a scaler that was
    /// fitted on dense data shifts a sparse matrix, the result is dense.
    ///
    /// # Errors
    /// If the matrix has another width than the scaler, or a value leaves the range of `F`.
    pub fn apply<'a, F: Element>(
        &self,
        matrix: Matrix<'a, F>,
    ) -> Result<Matrix<'a, F>, SettingError> {
        let (shift, scale) = match self {
            Self::None => return Ok(matrix),
            Self::Rows => return map_rows(matrix, |_, values| normalise(values)),
            Self::Columns { shift, scale } => (shift, scale),
        };
        let found = matrix.columns();
        if let Some(fitted) = [shift.len(), scale.len()].into_iter().find(|&len| len != found) {
            return Err(SettingError::ScalerWidth { fitted, found });
        }
        let matrix = if shift.iter().any(|&s| s != 0.0) { to_dense(matrix)? } else { matrix };
        let scaled = |j: usize, x: &mut F| *x = F::nearest((x.as_() - shift[j]) / scale[j]);
        map_rows(matrix, |indices, values| match indices {
            Some(indices) => indices.iter().zip(values).for_each(|(&j, x)| scaled(j as usize, x)),
            None => values.iter_mut().enumerate().for_each(|(j, x)| scaled(j, x)),
        })
    }
}

/// The range of a column, and how many of its values are not zero.
#[derive(Clone)]
struct Extent {
    low: f64,
    high: f64,
    nonzeros: usize,
}

impl Extent {
    fn include(&mut self, value: f64) {
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
    }

    fn magnitude(&self) -> f64 {
        self.high.max(-self.low)
    }
}

fn for_each_nonzero<F: Element>(matrix: &Matrix<'_, F>, mut visit: impl FnMut(usize, f64)) {
    for row in 0..matrix.rows() {
        matrix.row(row).for_each(|j, value| {
            if !value.is_zero() {
                visit(j, value.as_());
            }
        });
    }
}

fn extents<F: Element>(matrix: &Matrix<'_, F>) -> Vec<Extent> {
    let empty = Extent { low: f64::INFINITY, high: f64::NEG_INFINITY, nonzeros: 0 };
    let mut extents = vec![empty; matrix.columns()];
    for_each_nonzero(matrix, |j, value| {
        extents[j].include(value);
        extents[j].nonzeros += 1;
    });
    extents.iter_mut().filter(|e| e.nonzeros < matrix.rows()).for_each(|e| e.include(0.0));
    extents
}

fn means_and_deviations<F: Element>(matrix: &Matrix<'_, F>) -> Vec<(f64, f64)> {
    // In units of a column's largest magnitude no square overflows, and a constant column sums
    // exactly, so that rounding cannot pass for variance.
    let (extents, rows) = (extents(matrix), matrix.rows() as f64);
    let units: Vec<_> = extents.iter().map(|e| e.magnitude().max(f64::MIN_POSITIVE)).collect();
    let (mut means, mut squares) = (vec![0.0; units.len()], vec![0.0; units.len()]);
    for_each_nonzero(matrix, |j, value| means[j] += value / units[j]);
    means.iter_mut().for_each(|sum| *sum /= rows);
    for_each_nonzero(matrix, |j, value| squares[j] += (value / units[j] - means[j]).powi(2));
    let moments = |j: usize| {
        let of_zeros = (rows - extents[j].nonzeros as f64) * means[j].powi(2);
        (means[j] * units[j], ((squares[j] + of_zeros) / rows).sqrt() * units[j])
    };
    (0..units.len()).map(moments).collect()
}

fn normalise<F: Element>(values: &mut [F]) {
    let unit = values.iter().fold(0.0, |largest: f64, x| largest.max(x.as_().abs()));
    if unit > 0.0 {
        let length = values.iter().map(|x| (x.as_() / unit).powi(2)).sum::<f64>().sqrt();
        values.iter_mut().for_each(|x| *x = F::nearest(x.as_() / unit / length));
    }
}

/// Calls `change` on each row's indices, if it is sparse, and values.
fn map_rows<'a, F: Element>(
    matrix: Matrix<'a, F>,
    change: impl Fn(Option<&[u32]>, &mut [F]),
) -> Result<Matrix<'a, F>, SettingError> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    Ok(match matrix {
        Matrix::Dense(dense) => {
            let mut values = dense.into_values();
            values.chunks_exact_mut(columns.max(1)).for_each(|row| change(None, row));
            Dense::new(rows, columns, values)?.into()
        }
        Matrix::Csr(csr) => {
            let (offsets, indices, mut values) = csr.into_parts();
            for span in offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
                change(Some(&indices[span.clone()]), &mut values[span]);
            }
            Csr::new(columns, offsets, indices, values)?.into()
        }
    })
}

fn to_dense<F: Element>(matrix: Matrix<'_, F>) -> Result<Matrix<'_, F>, SettingError> {
    if let Matrix::Dense(_) = matrix {
        return Ok(matrix);
    }
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let length = rows.saturating_mul(columns);
    let mut values = allocate(length).map_err(|_| SettingError::Memory { rows, columns })?;
    values.resize(length, F::zero());
    (0..rows).for_each(|row| matrix.row(row).for_each(|j, x| values[row * columns + j] = x));
    Ok(Dense::new(rows, columns, values)?.into())
}
