//! Why a matrix was refused.

/// A malformed matrix. Rows and columns count from zero.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum MatrixError {
    #[error("a {rows} x {columns} matrix cannot be made of {values} values")]
    Shape { rows: usize, columns: usize, values: usize },
    #[error("a {rows} x {columns} matrix is past the limit of {} rows or columns", u32::MAX)]
    TooLarge { rows: usize, columns: usize },
    #[error("{indices} column indices do not match {values} values")]
    Lengths { indices: usize, values: usize },
    #[error("row offsets must rise from 0 to {stored}, the number of stored values")]
    Offsets { stored: usize },
    #[error("row {row} has column index {index}, but there are {columns} columns")]
    Index { row: usize, index: u32, columns: usize },
    #[error("the column indices of row {row} are not strictly increasing")]
    Order { row: usize },
    #[error("the value in row {row}, column {column} is {value}")]
    NotFinite { row: usize, column: usize, value: f64 },
}

/// Kernels address rows and columns with `u32`.
pub(crate) fn check_size(rows: usize, columns: usize) -> Result<(), MatrixError> {
    match u32::try_from(rows.max(columns)) {
        Ok(_) => Ok(()),
        Err(_) => Err(MatrixError::TooLarge { rows, columns }),
    }
}

/// The position of the first NaN or infinity.
pub(crate) fn first_not_finite<F: crate::Element>(values: &[F]) -> Option<usize> {
    // A fold without an early exit vectorises; the search runs only on bad data.
    let finite = values.iter().fold(true, |all, value| all & value.is_finite());
    if finite { None } else { values.iter().position(|value| !value.is_finite()) }
}
