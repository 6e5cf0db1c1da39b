//! Rows with their targets and weights.

use vr_core::Error;
use vr_matrix::Matrix;

use crate::{Float, ModelError};

/// A matrix with a finite target, and perhaps a weight, for each row.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a, F: Float = f64> {
    matrix: &'a Matrix<'a, F>,
    targets: &'a [F],
    weights: Option<&'a [F]>,
    total_weight: f64,
}

impl<'a, F: Float> Samples<'a, F> {
    /// Checks the lengths and values. [`Loss`](crate::Loss) says what a target means.
    pub fn new(
        matrix: &'a Matrix<'a, F>,
        targets: &'a [F],
        weights: Option<&'a [F]>,
    ) -> Result<Self, ModelError> {
        let rows = matrix.rows();
        if rows == 0 {
            return Err(ModelError::Empty);
        }
        Error::unless_length("the list of targets", rows, targets.len())?;
        check_rows(targets, "target", "finite", f64::is_finite)?;
        let mut total_weight = rows as f64;
        if let Some(weights) = weights {
            Error::unless_length("the list of weights", rows, weights.len())?;
            check_rows(weights, "weight", "finite and at least 0", |s| s.is_finite() && s >= 0.0)?;
            total_weight = weights.iter().map(|weight| weight.wide()).sum();
            Error::unless_nonnegative("the sum of the weights", total_weight)?;
        }
        if total_weight == 0.0 {
            return Err(ModelError::NoWeight);
        }
        Ok(Self { matrix, targets, weights, total_weight })
    }

    /// The features.
    #[inline(always)]
    pub fn matrix(&self) -> &'a Matrix<'a, F> {
        self.matrix
    }

    /// The yᵢ.
    #[inline(always)]
    pub fn targets(&self) -> &'a [F] {
        self.targets
    }

    /// The sᵢ, unless all are 1.
    #[inline(always)]
    pub fn weights(&self) -> Option<&'a [F]> {
        self.weights
    }

    /// Σ sᵢ.
    #[inline(always)]
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// sᵢ / Σ s.
    #[inline(always)]
    pub fn share(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row].wide()) / self.total_weight
    }
}

/// Names the first row whose value is not `valid`.
pub(crate) fn check_rows<F: Float>(
    values: &[F],
    name: &'static str,
    range: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<(), ModelError> {
    match values.iter().position(|value| !valid(value.wide())) {
        Some(row) => Err(ModelError::Row { row, name, range, value: values[row].wide() }),
        None => Ok(()),
    }
}
