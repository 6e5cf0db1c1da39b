//! Row-major storage.

use std::borrow::Cow;

use crate::error::{check_size, first_not_finite};
use crate::{Element, MatrixError};

/// A row-major matrix of finite values, owned or borrowed.
///
/// ```
/// let matrix = vr_matrix::Dense::new(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(matrix.row(1), [3.0, 4.0]);
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Dense<'a, F: Element = f64> {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) values: Cow<'a, [F]>,
}

impl<'a, F: Element> Dense<'a, F> {
    /// Checks the shape, and that every value is finite.
    pub fn new(
        rows: usize,
        columns: usize,
        values: impl Into<Cow<'a, [F]>>,
    ) -> Result<Self, MatrixError> {
        let values = values.into();
        check_size(rows, columns)?;
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(MatrixError::Shape { rows, columns, values: values.len() });
        }
        if let Some(at) = first_not_finite(&values) {
            let (row, column) = (at / columns, at % columns);
            return Err(MatrixError::NotFinite { row, column, value: values[at].as_() });
        }
        Ok(Self { rows, columns, values })
    }

    /// The values of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[F] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// All values, row after row.
    pub fn values(&self) -> &[F] {
        &self.values
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Dense<'_, F> {
        Dense { values: self.values().into(), ..*self }
    }

    /// Gives the values back, copying them only if they are borrowed.
    pub fn into_values(self) -> Vec<F> {
        self.values.into_owned()
    }
}
