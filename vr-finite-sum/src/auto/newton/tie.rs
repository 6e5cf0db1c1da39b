//! Newton steps that keep a level tied to its weights.

use serde::{Deserialize, Serialize};
use vr_matrix::{add_scaled, dot};

/// The constraint aᵀΔ = 0 on the minimiser Δ of a quadratic with Hessian H.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Tie {
    /// a.
    normal: Vec<f64>,
    /// H⁻¹a / aᵀH⁻¹a.
    image: Vec<f64>,
}

impl Tie {
    /// `solve` multiplies by H⁻¹.
    pub(super) fn new(normal: Vec<f64>, solve: impl FnOnce(&mut [f64])) -> Self {
        let mut image = normal.clone();
        solve(&mut image);
        let length = dot(&normal, &image);
        image
            .iter_mut()
            .for_each(|entry| *entry = if length > 0.0 { *entry / length } else { 0.0 });
        Self { normal, image }
    }

    /// Turns the free minimiser into the tied one.
    pub(super) fn hold(&self, change: &mut [f64]) {
        // The second round removes the rounding error of the first, which a flat H makes large.
        for _ in 0..2 {
            add_scaled(-dot(&self.normal, change), &self.image, change);
        }
    }
}
