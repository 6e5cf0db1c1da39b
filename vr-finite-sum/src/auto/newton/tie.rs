//! Newton steps that keep a level tied to its weights.

use serde::{Deserialize, Serialize};
use vr_matrix::{add_scaled, dot};

/// Each round removes 16 digits of the last one's rounding error. A flat H makes that large: an
/// unpenalised constant column's move can be 60 digits too long before it is held.
const ROUNDS: usize = 6;

/// The constraint aᵀΔ = 0 on the minimiser Δ of a quadratic with Hessian H.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Tie {
    /// a.
    normal: Vec<f64>,
    /// H⁻¹a / aᵀH⁻¹a, or its limit where H is flat.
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

    /// A tie that is met by moving along `image`, whose product with the `normal` is 1.
    pub(super) fn along(normal: Vec<f64>, image: Vec<f64>) -> Self {
        Self { normal, image }
    }

    /// The transpose of [`hold`](Self::hold): leaves a gradient no slope along the image.
    pub(super) fn release(&self, gradient: &mut [f64]) {
        add_scaled(-dot(&self.image, gradient), &self.normal, gradient);
    }

    /// Turns the free minimiser into the tied one.
    pub(super) fn hold(&self, change: &mut [f64]) {
        for _ in 0..ROUNDS {
            add_scaled(-dot(&self.normal, change), &self.image, change);
        }
    }
}
