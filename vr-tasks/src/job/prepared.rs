//! A job's data as its solver reads it.

use std::any::type_name;

use bytemuck::cast_slice;
use serde_json::Value;
use vr_datasets::{Class, Scaler, Schema};
use vr_matrix::Matrix;
use vr_models::{Float, Layer, Loss, Samples};
use xxhash_rust::xxh3::Xxh3;

use super::{LossKind, Settings, Training};
use crate::checkpoint::Identity;
use crate::{Control, Model, TaskError};

/// Scaled features in the faster storage, with their targets as a loss reads them.
pub(crate) struct Rows<'a, F: Float> {
    pub(crate) matrix: Matrix<'a, F>,
    pub(crate) targets: Vec<F>,
    pub(crate) weights: Option<Vec<F>>,
}

impl<'a, F: Float> Rows<'a, F> {
    /// `outputs` is the width of the first product with the rows, which decides their storage.
    pub(crate) fn new(
        matrix: Matrix<'a, F>,
        targets: Vec<F>,
        weights: Option<&[f64]>,
        outputs: usize,
    ) -> Self {
        let matrix = match (matrix.is_faster_sparse(outputs), matrix) {
            (true, Matrix::Dense(dense)) => dense.into_csr().into(),
            (_, matrix) => matrix,
        };
        Self {
            matrix,
            targets,
            weights: weights.map(|all| all.iter().map(|&s| F::of(s)).collect()),
        }
    }

    pub(crate) fn samples(&self) -> Result<Samples<'_, F>, TaskError> {
        Ok(Samples::new(&self.matrix, &self.targets, self.weights.as_deref())?)
    }

    /// A hash of every number, whatever its storage.
    pub(crate) fn fingerprint(&self) -> u64 {
        let (matrix, mut hash, mut words) = (&self.matrix, Xxh3::new(), Vec::new());
        for (row, target) in self.targets.iter().enumerate() {
            words.clear();
            matrix.row(row).for_each(|column, value| {
                if !value.is_zero() {
                    words.extend([column as u64, value.wide().to_bits()]);
                }
            });
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[row].wide());
            words.extend([
                u64::MAX,
                matrix.columns() as u64,
                target.wide().to_bits(),
                weight.to_bits(),
            ]);
            hash.update(cast_slice(&words));
        }
        hash.digest()
    }
}

/// The training rows, and what a model must remember of how they were made.
pub(crate) struct Prepared<'a, F: Float> {
    pub(crate) rows: Rows<'a, F>,
    pub(crate) loss: LossKind,
    pub(crate) outputs: usize,
    /// Empty for a regression.
    pub(crate) classes: Vec<Class>,
    pub(crate) scaler: Scaler,
    pub(crate) schema: &'a Schema,
}

impl<'a, F: Float> Prepared<'a, F> {
    /// Chooses and announces the loss, unless `settings` name it, and scales the features.
    pub(crate) fn new(
        data: Training<'a, F>,
        settings: &Settings,
        control: &mut Control,
    ) -> Result<Self, TaskError> {
        let loss = data.loss(settings.loss, control);
        let encoded = data.encode(loss)?;
        let scaler = Scaler::fit(settings.scale, &data.features, data.schema);
        let width = settings.hidden.first().copied().unwrap_or(encoded.outputs);
        let rows = Rows::new(scaler.apply(data.features)?, encoded.targets, data.weights, width);
        let (outputs, classes) = (encoded.outputs, encoded.classes);
        Ok(Self { rows, loss, outputs, classes, scaler, schema: data.schema })
    }

    /// What a checkpoint must share with the run that goes on from it. A job adds its own
    /// settings to these.
    pub(crate) fn identity(&self, settings: &Settings) -> Identity {
        let mut given = Settings { passes: None, ..settings.clone() }.given();
        given.insert("precision".into(), type_name::<F>().into());
        // The solvers keep another state for sparse rows.
        given.insert("sparse".into(), matches!(self.rows.matrix, Matrix::Csr(_)).into());
        Identity { data: self.rows.fingerprint(), settings: given }
    }

    /// The model with these `layers`, and this record of its `training`. Softmax intercepts are
    /// made to sum to zero, which changes no prediction.
    pub(crate) fn model(&self, loss: Loss, mut layers: Vec<Layer>, training: Value) -> Model {
        if let (Loss::Softmax, Some(Layer { intercept, .. })) = (loss, layers.last_mut()) {
            let mean = intercept.iter().sum::<f64>() / intercept.len() as f64;
            intercept.iter_mut().for_each(|b| *b -= mean);
        }
        let (classes, schema, scaler) =
            (self.classes.clone(), self.schema.clone(), self.scaler.clone());
        let (penalties, row_weights) = (Vec::new(), Vec::new());
        Model { loss, layers, classes, schema, scaler, training, penalties, row_weights }
    }
}
