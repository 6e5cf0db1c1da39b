//! Training data, described as the command describes a file of it.

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use vr_datasets::{Class, Column, Format, Role, Schema, TargetKind, Targets};
use vr_matrix::Matrix;
use vr_tasks::Training;

use crate::features::{Features, Float, Unchecked};

/// The `Data` of `_input.py`.
#[derive(FromPyObject)]
pub struct Data<'py> {
    pub features: Features<'py>,
    targets: PyReadonlyArray1<'py, f64>,
    /// The value and the spelling of each class.
    classes: Vec<(f64, String)>,
    is_text: bool,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    header: Option<Header>,
}

/// The names of a table's features, and of its target.
#[derive(Clone, FromPyObject)]
struct Header(Vec<String>, Option<String>);

/// [`Data`] that another thread may read.
pub struct Lent<'a, F> {
    features: Unchecked<'a, F>,
    targets: Targets,
    weights: Option<Vec<f64>>,
    header: Option<Header>,
}

impl Data<'_> {
    /// Lends the features to `read`, with a copy of the rest.
    pub fn lend<F: Float, T>(&self, read: impl FnOnce(Lent<F>) -> PyResult<T>) -> PyResult<T> {
        let kind = if self.is_text { TargetKind::Text } else { TargetKind::Numbers };
        let classes = self.classes.iter().cloned().map(|(value, label)| Class { value, label });
        let targets = Targets { kind, values: self.targets.to_vec()?, classes: classes.collect() };
        let weights = self.weights.as_ref().map(|weights| weights.to_vec()).transpose()?;
        let header = self.header.clone();
        self.features.lend(|features| read(Lent { features, targets, weights, header }))
    }
}

impl<F: Float> Lent<'_, F> {
    /// `name` stands for the features in an error.
    pub fn check(&self, name: &str) -> PyResult<Checked<'_, F>> {
        let features = self.features.check(name)?;
        Ok(Checked { schema: self.schema(&features), features, lent: self })
    }

    fn schema(&self, features: &Matrix<F>) -> Schema {
        let mut schema = Schema::plain(features.columns(), matches!(features, Matrix::Csr(_)));
        if self.targets.kind == TargetKind::Text {
            schema.text_labels = self.targets.classes.iter().map(|c| c.label.clone()).collect();
        }
        if let Some(Header(names, target)) = self.header.clone() {
            let means = features.column_moments(None).mean;
            let roles = means.into_iter().map(|fill| Role::Number { fill });
            let columns = names.into_iter().zip(roles).chain(target.zip(Some(Role::Target)));
            schema.columns =
                columns.map(|(name, role)| Column { name: Some(name), role }).collect();
            (schema.format, schema.index_base) = (Format::Table, None);
        }
        schema
    }
}

/// [`Data`] whose features are a valid matrix.
pub struct Checked<'a, F: Float> {
    features: Matrix<'a, F>,
    schema: Schema,
    lent: &'a Lent<'a, F>,
}

impl<F: Float> Checked<'_, F> {
    pub fn training(&self) -> Training<'_, F> {
        let Self { features, schema, lent: Lent { targets, weights, .. } } = self;
        Training { features: features.view(), targets, weights: weights.as_deref(), schema }
    }
}
