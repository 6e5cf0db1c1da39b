//! The preconditioner: an estimate of the inverse Hessian, and when to renew it.
//!
//! The Hessian is G − rrᵀ. G has the form of a linear model's, and r is the rise of all losses
//! together, which moves no weight because the weights sum to 1.

use serde::{Deserialize, Serialize};
use vr_core::{Generator, generator};
use vr_finite_sum::{InverseHessian, LinearProblem};
use vr_matrix::{add_scaled, dot};
use vr_models::Float;

use super::problem::RobustProblem;

/// G is stale once this share of its rows' weights has moved.
const STALE_DRIFT: f64 = 0.3;
/// Rare columns hardly count in that share, so G is also stale after this many trials.
const OLD_AGE: u32 = 30;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Curvature {
    inverse: Option<InverseHessian>,
    /// The rows' weights in G, and r where it matters.
    bends: Vec<Vec<f64>>,
    rise: Option<Vec<f64>>,
    /// The vector whose square turns the inverse of G into that of G − rrᵀ.
    relief: Option<Vec<f64>>,
    /// The trials since G was measured.
    pub(super) age: u32,
    generator: Generator,
}

impl Curvature {
    pub(super) fn new(seed: u64) -> Self {
        let generator = generator(seed, 0);
        Self { inverse: None, bends: Vec::new(), rise: None, relief: None, age: 0, generator }
    }

    pub(super) fn is_known(&self) -> bool {
        self.inverse.is_some()
    }

    /// Whether it is too rough to be worth the moves that L-BFGS remembers.
    pub(super) fn is_diagonal(&self) -> bool {
        self.inverse.as_ref().is_none_or(InverseHessian::is_diagonal)
    }

    /// Makes the next [`prepare`](Self::prepare) ask for a measurement.
    pub(super) fn expire(&mut self) {
        self.bends.clear();
    }

    /// Says whether to measure again at the point that `problem` has just answered at this `rho`,
    /// and then keeps what that needs. It is worth it if the curvature has moved or the last move
    /// `was_hard`, and the trials since have cost as much.
    pub(super) fn prepare<F: Float>(
        &mut self,
        problem: &mut RobustProblem<F>,
        (rho, caution): (f64, f64),
        was_hard: bool,
    ) -> bool {
        let is_due = f64::from(self.age) >= InverseHessian::least_cost(&problem.linear);
        if !is_due && !self.bends.is_empty() {
            return false;
        }
        let bends = problem.bends(rho, caution);
        let (mut moved, mut total) = (0.0, 0.0);
        for (new, old) in bends.iter().flatten().zip(self.bends.iter().flatten()) {
            (moved, total) = (moved + (new - old).abs(), total + new);
        }
        let is_rough = (was_hard || self.age >= OLD_AGE) && !self.is_diagonal();
        let is_stale = self.bends.is_empty() || moved > STALE_DRIFT * total || is_rough;
        if is_stale {
            // Under a mild ρ, L-BFGS learns r at less cost.
            let needs_rise = caution > 0.0 && bends.len() == 1;
            (self.bends, self.rise) = (bends, needs_rise.then(|| problem.common_rise(rho)));
        }
        is_stale
    }

    /// Measures what was prepared, in about the time of so many `passes`.
    pub(super) fn measure<F: Float>(&mut self, linear: &LinearProblem<F>, passes: f64) {
        let inverse = InverseHessian::new(linear, &self.bends, passes, &mut self.generator);
        // Sherman and Morrison's formula, with the curvature along G⁻¹r taken from all rows, so
        // that it stays positive under an inexact inverse.
        self.relief = self.rise.take().map(|rise| {
            let mut relief = rise.clone();
            inverse.apply(linear, &mut relief);
            let (along, scores) = (dot(&relief, &rise), linear.scores(&relief, Vec::new()));
            let rows = scores.iter().zip(&self.bends[0]).map(|(z, bend)| bend * z * z);
            let whole = rows.sum::<f64>() + 2.0 * linear.penalties().value(linear.split(&relief).0);
            let curvature = (whole - along * along).max(1e-12 * whole);
            let factor = (curvature.recip() - along.recip()).max(0.0).sqrt();
            relief.iter().map(|entry| factor * entry).collect()
        });
        (self.inverse, self.age) = (Some(inverse), 0);
    }

    /// Multiplies `vector` by the estimate.
    pub(super) fn apply<F: Float>(&self, linear: &LinearProblem<F>, vector: &mut [f64]) {
        let relief = self.relief.as_ref().map(|relief| (dot(vector, relief), relief));
        self.inverse.iter().for_each(|inverse| inverse.apply(linear, vector));
        relief.iter().for_each(|&(share, relief)| add_scaled(share, relief, vector));
    }
}
