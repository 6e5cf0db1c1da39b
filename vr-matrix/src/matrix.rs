//! A sample matrix in either storage.

use std::borrow::Cow;

use crate::{Csr, Dense, Element};

/// A matrix with one row per sample, dense or sparse.
#[derive(Debug, Clone, PartialEq)]
pub enum Matrix<'a, F: Element = f64> {
    /// Every value is stored.
    Dense(Dense<'a, F>),
    /// Only listed values are stored; the rest are zero.
    Csr(Csr<'a, F>),
}

/// One row of a [`Matrix`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Row<'a, F> {
    /// A value for every column.
    Dense(&'a [F]),
    /// Rising column indices, and their values.
    Sparse(&'a [u32], &'a [F]),
}

impl<'a, F: Element> Row<'a, F> {
    /// The stored values.
    #[inline(always)]
    pub fn values(self) -> &'a [F] {
        match self {
            Self::Dense(values) | Self::Sparse(_, values) => values,
        }
    }

    /// Calls `visit(column, value)` on each stored value, in column order.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, F)) {
        match self {
            Self::Dense(values) => values.iter().enumerate().for_each(|(j, &v)| visit(j, v)),
            Self::Sparse(indices, values) => {
                indices.iter().zip(values).for_each(|(&j, &v)| visit(j as usize, v));
            }
        }
    }
}

impl<F: Element> Matrix<'_, F> {
    /// The number of samples.
    #[inline]
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.rows,
            Self::Csr(csr) => csr.rows(),
        }
    }

    /// The number of features.
    #[inline]
    pub fn columns(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.columns,
            Self::Csr(csr) => csr.columns,
        }
    }

    /// One sample.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_, F> {
        match self {
            Self::Dense(dense) => Row::Dense(dense.row(row)),
            Self::Csr(csr) => {
                let (indices, values) = csr.row(row);
                Row::Sparse(indices, values)
            }
        }
    }

    /// The stored values, row after row.
    pub fn values(&self) -> &[F] {
        match self {
            Self::Dense(dense) => &dense.values,
            Self::Csr(csr) => &csr.values,
        }
    }

    /// Counts the values that are not zero.
    pub fn nonzeros(&self) -> usize {
        self.values().iter().filter(|value| !value.is_zero()).count()
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Matrix<'_, F> {
        let values = Cow::Borrowed(self.values());
        match self {
            &Self::Dense(Dense { rows, columns, .. }) => Dense { rows, columns, values }.into(),
            Self::Csr(csr) => {
                let (offsets, indices) = (csr.offsets[..].into(), csr.indices[..].into());
                Csr { columns: csr.columns, offsets, indices, values }.into()
            }
        }
    }

    /// A copy of the given rows, in the given order and the same storage.
    pub fn select(&self, rows: &[u32]) -> Matrix<'static, F> {
        let picked = || rows.iter().map(|&row| self.row(row as usize));
        let stored = picked().map(|row| row.values().len()).sum();
        let mut values = Vec::with_capacity(stored);
        picked().for_each(|row| values.extend_from_slice(row.values()));
        let (columns, values) = (self.columns(), values.into());
        let Self::Csr(csr) = self else {
            return Dense { rows: rows.len(), columns, values }.into();
        };
        let (mut offsets, mut indices) = (vec![0], Vec::with_capacity(stored));
        for &row in rows {
            indices.extend_from_slice(csr.row(row as usize).0);
            offsets.push(indices.len() as u64);
        }
        Csr { columns, offsets: offsets.into(), indices: indices.into(), values }.into()
    }
}

impl<'a, F: Element> From<Dense<'a, F>> for Matrix<'a, F> {
    fn from(dense: Dense<'a, F>) -> Self {
        Self::Dense(dense)
    }
}

impl<'a, F: Element> From<Csr<'a, F>> for Matrix<'a, F> {
    fn from(csr: Csr<'a, F>) -> Self {
        Self::Csr(csr)
    }
}
