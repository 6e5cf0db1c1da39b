//! NumPy's memory as a sample matrix.

use std::borrow::Cow;

use bytemuck::cast_slice;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use vr_datasets::limits::MAX_COLUMNS;
use vr_matrix::{Csr, Dense, Matrix, MatrixError};

use crate::convert::refusal;
use crate::read_only::ReadOnly;

/// `f32` or `f64`.
pub trait Float: vr_models::Float + numpy::Element {}
impl<F: vr_models::Float + numpy::Element> Float for F {}

/// The `Features` of `_input.py`.
#[derive(FromPyObject)]
pub struct Features<'py> {
    shape: (usize, usize),
    values: Bound<'py, PyAny>,
    /// The offsets of the rows, which are the package's own copy, and the column indices.
    sparse: Option<(PyReadonlyArray1<'py, u64>, PyReadonlyArray1<'py, i32>)>,
}

/// Features that another thread may read, and that are not checked yet.
#[derive(Clone, Copy)]
pub struct Unchecked<'a, F> {
    shape: (usize, usize),
    values: &'a [F],
    sparse: Option<(&'a [u64], &'a [u32])>,
}

impl Features<'_> {
    pub fn is_f32(&self) -> bool {
        self.values.is_instance_of::<PyArray1<f32>>()
    }

    /// Lends the arrays to `read`, without a copy.
    pub fn lend<F: Float, T>(&self, read: impl FnOnce(Unchecked<F>) -> PyResult<T>) -> PyResult<T> {
        let values = self.values.extract::<PyReadonlyArray1<F>>()?;
        let dense = Unchecked { shape: self.shape, values: values.as_slice()?, sparse: None };
        let Some((offsets, indices)) = &self.sparse else { return read(dense) };
        // The kernels trust indices once they are checked, so these must not change meanwhile.
        let guard = ReadOnly::guard(indices.as_any());
        let indices = match guard {
            Ok(_) => Cow::Borrowed(indices.as_slice()?),
            Err(_) => Cow::Owned(indices.to_vec()?),
        };
        read(Unchecked { sparse: Some((offsets.as_slice()?, cast_slice(&indices))), ..dense })
    }
}

impl<'a, F: Float> Unchecked<'a, F> {
    /// Reads every value and index once, so it belongs where the GIL is released.
    pub fn check(self, name: &str) -> PyResult<Matrix<'a, F>> {
        let Self { shape: (rows, columns), values, sparse } = self;
        if columns > MAX_COLUMNS {
            return Err(refusal(format!(
                "{name} has {columns} columns; the limit is {MAX_COLUMNS}"
            )));
        }
        let matrix = match sparse {
            None => Dense::new(rows, columns, values).map(Matrix::from),
            Some((offsets, indices)) => match Csr::new(columns, offsets, indices, values) {
                Err(MatrixError::Order { .. }) => canonical(columns, offsets, indices, values),
                checked => checked,
            }
            .map(Matrix::from),
        };
        matrix.map_err(|error| match error {
            MatrixError::NotFinite { .. } => refusal(format!("{name} must be finite, but {error}")),
            MatrixError::Index { row, index, .. } if index.cast_signed() < 0 => {
                refusal(format!("{name} is malformed: row {row} has a negative column index"))
            }
            _ => refusal(format!("{name} is malformed: {error}")),
        })
    }
}

/// SciPy allows a row's entries in any order, and adds those of one column. The offsets are valid.
fn canonical<F: Float>(
    columns: usize,
    offsets: &[u64],
    indices: &[u32],
    values: &[F],
) -> Result<Csr<'static, F>, MatrixError> {
    let (mut ends, mut row) = (vec![0], Vec::new());
    let mut sorted = (Vec::with_capacity(values.len()), Vec::with_capacity(values.len()));
    for span in offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
        row.clear();
        row.extend(indices[span.clone()].iter().copied().zip(values[span].iter().copied()));
        row.sort_unstable_by_key(|&(column, _)| column);
        let cells = row.chunk_by(|a, b| a.0 == b.0);
        sorted.extend(cells.map(|cell| (cell[0].0, cell.iter().fold(F::zero(), |x, e| x + e.1))));
        ends.push(sorted.0.len() as u64);
    }
    Csr::new(columns, ends, sorted.0, sorted.1)
}
