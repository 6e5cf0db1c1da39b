//! The step that a linear model would take on centred columns of one scale.

use vr_core::{Descent, Step};
use vr_matrix::dot;

/// x ← x − α·M⁻¹h, where M is the rows' second moment if their columns are uncorrelated: D + ccᵀ
/// for the centres c and the curvatures D about them. An intercept is a column with c = 1 and
/// D = 0. Sparse rows stay sparse, and a step costs two passes over x.
pub(super) struct Whitened {
    /// Empty for a plain gradient step.
    centres: Vec<f64>,
    /// D⁻¹, and D⁻¹c.
    inverses: Vec<f64>,
    pulls: Vec<f64>,
    /// cᵀD⁻¹c.
    leverage: f64,
    width: usize,
}

impl Whitened {
    /// For the centres and curvatures of the `columns`, each with `width` weights.
    pub(super) fn new(columns: Option<(Vec<f64>, Vec<f64>)>, width: usize) -> Self {
        let (centres, curvatures) = columns.unwrap_or_default();
        let inverses: Vec<f64> = curvatures.into_iter().map(f64::recip).collect();
        let pulls: Vec<f64> =
            centres.iter().zip(&inverses).map(|(c, inverse)| c * inverse).collect();
        Self { leverage: dot(&pulls, &centres), centres, inverses, pulls, width }
    }
}

impl Step for Whitened {
    fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
        let Self { centres, inverses, pulls, leverage, width } = &*self;
        if centres.is_empty() {
            return Descent.apply(x, h, alpha);
        }
        let count = centres.len() * width;
        let (weights, intercepts) = x.split_at_mut(count);
        for output in 0..*width {
            let slopes = || h[output..count].iter().step_by(*width);
            let along: f64 = slopes().zip(pulls).map(|(slope, pull)| slope * pull).sum();
            // The slope that the mean score has.
            let common = h.get(count + output).copied().unwrap_or(along / (1.0 + leverage));
            let own = weights[output..].iter_mut().step_by(*width).zip(slopes());
            for ((w, slope), (inverse, pull)) in own.zip(inverses.iter().zip(pulls)) {
                *w -= alpha * (inverse * slope - pull * common);
            }
            if let Some(intercept) = intercepts.get_mut(output) {
                *intercept -= alpha * (common * (1.0 + leverage) - along);
            }
        }
    }
}
