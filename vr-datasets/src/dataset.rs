//! Samples in memory.

use vr_matrix::{Element, Matrix};

use crate::{Schema, Targets};

/// A matrix of samples, with their targets and weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset<F: Element = f64> {
    /// One row for each sample.
    pub features: Matrix<'static, F>,
    /// One target for each row, if there are any.
    pub targets: Option<Targets>,
    /// One weight for each row: finite, not negative, and not all zero in the file.
    pub weights: Option<Vec<f64>>,
    /// How the file became these columns.
    pub schema: Schema,
    /// What the reader decided or changed, as sentences for the user.
    pub notices: Vec<String>,
}

impl<F: Element> Dataset<F> {
    pub(crate) fn new(features: Matrix<'static, F>, targets: Option<Targets>) -> Self {
        let schema = Schema::plain(features.columns(), matches!(features, Matrix::Csr(_)));
        Self { features, targets, weights: None, schema, notices: Vec::new() }
    }

    /// A copy of the given rows, such as one side of a [`Split`](crate::Split). It keeps every
    /// class of the whole, and no notices.
    ///
    /// # Panics
    /// If a row is out of range.
    pub fn select(&self, rows: &[u32]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row as usize]).collect();
        Self {
            features: self.features.select(rows),
            targets: self.targets.as_ref().map(|Targets { kind, values, classes }| Targets {
                kind: *kind,
                values: pick(values),
                classes: classes.clone(),
            }),
            weights: self.weights.as_deref().map(pick),
            schema: self.schema.clone(),
            notices: Vec::new(),
        }
    }
}
