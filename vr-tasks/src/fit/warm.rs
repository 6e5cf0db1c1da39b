//! Starting from an earlier model.

use vr_core::Assessment;
use vr_models::{Architecture, Float};

use crate::{Control, TaskError};

/// The caller's warm start, if there is one, for rows from which `centres` are subtracted.
pub(super) fn point<F: Float>(
    architecture: &Architecture<F>,
    control: &Control,
    centres: &[f64],
) -> Result<Option<Vec<F>>, TaskError> {
    let Some(mut layer) = control.start.clone() else { return Ok(None) };
    for (intercept, weights) in layer.intercept.iter_mut().zip(&layer.weights) {
        *intercept += weights.iter().zip(centres).map(|(w, centre)| w * centre).sum::<f64>();
    }
    Ok(Some(architecture.pack(&[layer])?))
}

/// The gradient norm at which a run from the `cold` start would stop. A tolerance relative to a
/// good start's own gradient could never be met.
pub(super) fn goal(cold: &Assessment, tolerance: f64) -> f64 {
    let norm = cold.gradient_norm.filter(|norm| norm.is_finite()).unwrap_or(0.0);
    tolerance * cold.gradient_scale.map_or(norm, |scale| scale.min(norm))
}
