//! Compressed sparse row storage.

use std::borrow::Cow;

use crate::error::{check_size, first_not_finite};
use crate::{Element, MatrixError};

/// A sparse matrix of finite values, owned or borrowed. Row `i` holds the entries from
/// `offsets[i]` to `offsets[i + 1]`; offsets are 64-bit, so there may be over 2³² entries.
///
/// ```
/// let matrix = vr_matrix::Csr::new(3, vec![0, 1, 1], vec![2], vec![5.0])?;
/// assert_eq!(matrix.row(0), (&[2][..], &[5.0][..]));
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Csr<'a, F: Element = f64> {
    // The kernels' soundness rests on what `new` checks: nothing may change these afterwards.
    pub(crate) columns: usize,
    pub(crate) offsets: Cow<'a, [u64]>,
    pub(crate) indices: Cow<'a, [u32]>,
    pub(crate) values: Cow<'a, [F]>,
}

impl<'a, F: Element> Csr<'a, F> {
    /// Checks the offsets, that each row's indices rise strictly and lie below `columns`, and
    /// that every value is finite.
    pub fn new(
        columns: usize,
        offsets: impl Into<Cow<'a, [u64]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [F]>>,
    ) -> Result<Self, MatrixError> {
        let (offsets, indices, values) = (offsets.into(), indices.into(), values.into());
        let stored = values.len();
        if indices.len() != stored {
            return Err(MatrixError::Lengths { indices: indices.len(), values: stored });
        }
        let spans_all = offsets.first() == Some(&0) && offsets.last() == Some(&(stored as u64));
        if !spans_all || !offsets.is_sorted() {
            return Err(MatrixError::Offsets { stored });
        }
        let matrix = Self { columns, offsets, indices, values };
        check_size(matrix.rows(), columns)?;
        (0..matrix.rows()).try_for_each(|row| matrix.check_row(row))?;
        Ok(matrix)
    }

    fn check_row(&self, row: usize) -> Result<(), MatrixError> {
        let (indices, values) = self.row(row);
        if !indices.windows(2).fold(true, |rising, pair| rising & (pair[0] < pair[1])) {
            return Err(MatrixError::Order { row });
        }
        if let Some(&index) = indices.last().filter(|&&last| last as usize >= self.columns) {
            return Err(MatrixError::Index { row, index, columns: self.columns });
        }
        first_not_finite(values).map_or(Ok(()), |at| {
            let column = indices[at] as usize;
            Err(MatrixError::NotFinite { row, column, value: values[at].as_() })
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The column indices and the values of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[u32], &[F]) {
        let span = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        (&self.indices[span.clone()], &self.values[span])
    }

    /// Gives the offsets, indices and values back, copying them only if they are borrowed.
    pub fn into_parts(self) -> (Vec<u64>, Vec<u32>, Vec<F>) {
        (self.offsets.into_owned(), self.indices.into_owned(), self.values.into_owned())
    }
}
