//! A trained model as a Python object.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyType;
use pythonize::pythonize;
use serde_json::json;
use vr_datasets::Format;
use vr_matrix::{Csr, Dense, Matrix};
use vr_models::Layer;
use vr_tasks::{Predictions, TaskError};

use crate::convert::{exception, refusal};
use crate::features::{Features, Float};

/// Rows are scored in blocks of about this many values, which bounds what scaling and widening
/// to `f64` must copy.
const BLOCK_VALUES: usize = 1 << 16;

#[pyclass(frozen, module = "vropt._core")]
pub struct Model(pub vr_tasks::Model);

type Vector<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

#[pymethods]
impl Model {
    #[new]
    fn new(json: &[u8]) -> PyResult<Self> {
        vr_tasks::Model::from_json(json).map(Self).map_err(refusal)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (self.0.to_json(),))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| vr_tasks::Model::load(&path)).map(Self).map_err(exception)
    }

    fn save(&self, py: Python, path: PathBuf, zero_based: Option<bool>) -> PyResult<()> {
        let mut model = self.0.clone();
        if let Some(zero_based) = zero_based {
            let schema = &mut model.schema;
            if schema.format == Format::Table {
                return Err(refusal("zero_based is for LIBSVM files, but the model reads tables"));
            }
            (schema.format, schema.index_base) = (Format::Libsvm, Some(u32::from(!zero_based)));
        }
        py.detach(|| model.save(&path)).map_err(exception)
    }

    fn training<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.training)?)
    }

    /// What a loaded estimator must know beside the numbers.
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let vr_tasks::Model { loss, classes, schema, training, .. } = &self.0;
        let all = json!({"loss": loss, "classes": classes, "schema": schema, "training": training});
        Ok(pythonize(py, &all)?)
    }

    fn has_probabilities(&self) -> bool {
        self.0.has_probabilities()
    }

    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray2<f64>>>> {
        Ok(self.only_layer().map(|layer| PyArray2::from_vec2(py, &layer.weights)).transpose()?)
    }

    fn intercept<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<f64>>> {
        self.only_layer().map(|layer| PyArray1::from_slice(py, &layer.intercept))
    }

    fn penalties<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.0.penalties)
    }

    fn row_weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.0.row_weights)
    }

    fn scores<'py>(&self, py: Python<'py>, features: Features) -> Vector<'py, f64> {
        self.predict(py, &features, |block, all| block.scores().for_each(|row| all.extend(row)))
    }

    fn probabilities<'py>(&self, py: Python<'py>, features: Features) -> Vector<'py, f64> {
        self.predict(py, &features, |block, all| {
            all.extend(block.probabilities().into_iter().flatten().flatten());
        })
    }
}

impl Model {
    /// The layer of a linear model.
    pub fn only_layer(&self) -> Option<&Layer> {
        self.0.layers.first().filter(|_| self.0.layers.len() == 1)
    }

    /// What `keep` takes from the predictions, row after row.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        features: &Features,
        keep: fn(&Predictions, &mut Vec<f64>),
    ) -> Vector<'py, f64> {
        let kept = match features.is_f32() {
            true => features.lend(|x| py.detach(|| self.in_blocks(&x.check("X")?, widened, keep))),
            false => features.lend(|x| py.detach(|| self.in_blocks(&x.check("X")?, Ok, keep))),
        };
        Ok(kept?.into_pyarray(py))
    }

    fn in_blocks<F: Float>(
        &self,
        features: &Matrix<F>,
        widen: fn(Matrix<'static, F>) -> PyResult<Matrix<'static>>,
        keep: fn(&Predictions, &mut Vec<f64>),
    ) -> PyResult<Vec<f64>> {
        // Each block lays the weights out anew, so it must be much larger than they are.
        let layers = self.0.layers.iter();
        let weights: usize = layers.flat_map(|layer| &layer.weights).map(Vec::len).sum();
        let blocks = features.values().len() / BLOCK_VALUES.max(8 * weights) + 1;
        let rows: Vec<u32> = (0..features.rows() as u32).collect();
        let mut kept = Vec::new();
        for block in rows.chunks(rows.len().div_ceil(blocks).max(1)) {
            let predictions = self.0.predict(widen(features.select(block))?);
            let predictions = predictions.map_err(|error| match error {
                TaskError::Scores(row) => TaskError::Scores(row + block[0] as usize),
                other => other,
            });
            keep(&predictions.map_err(exception)?, &mut kept);
        }
        Ok(kept)
    }
}

fn widened(matrix: Matrix<'static, f32>) -> PyResult<Matrix<'static>> {
    let values: Vec<f64> = matrix.values().iter().map(|&value| value.into()).collect();
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let wide = match matrix {
        Matrix::Dense(_) => Dense::new(rows, columns, values).map(Matrix::from),
        Matrix::Csr(csr) => {
            let (offsets, indices, _) = csr.into_parts();
            Csr::new(columns, offsets, indices, values).map(Matrix::from)
        }
    };
    wide.map_err(refusal)
}
