//! What the one-row loop asks of the storage of W.

use serde::{Deserialize, Serialize};
use vr_matrix::Row;
use vr_models::Float;

/// The weights W, their step sizes α, and the average gradient G that moves them in every step.
pub(super) trait Weights {
    /// `scores` += `sign` · xᵀW.
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]);

    /// With u = x·`changes`ᵀ: W −= α·kick·u and G += keep·u.
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares);

    /// W = prox(W − αG), which ends a step.
    fn tick(&mut self, width: usize);

    /// Writes W, laid out as in a point.
    fn read(&self, out: &mut [f64]);

    /// Replaces G, which is laid out likewise.
    fn set_average(&mut self, average: &[f64]);
}

/// How much of a change in a row's gradient goes where.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Shares {
    /// Into this step alone.
    pub kick: f64,
    /// Into G, and so into this step and all later ones.
    pub keep: f64,
}

impl Shares {
    /// [`Weights::push`] for one weight, its entry of G, its step and its value of the row.
    #[inline(always)]
    pub fn apply(self, (w, g): (f64, f64), step: f64, x: f64, change: f64) -> (f64, f64) {
        (w - (step * x) * (self.kick * change), g + x * (self.keep * change))
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self { kick: -self.kick, keep: -self.keep }
    }
}
