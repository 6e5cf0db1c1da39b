//! The term ½ Σ κⱼ (wⱼ − cⱼ)², and its move between passes.

use vr_mirror::soft_threshold;
use vr_models::Float;

use super::DualAscent;
use crate::LinearProblem;

/// Plain ascent is faster until the curvature is this many times the ridge.
const BEARABLE: f64 = 3.0;

impl DualAscent {
    /// Moves the centre past the point, and suits the stiffness to the curvature last seen.
    pub(super) fn extrapolate<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let (correlations, l2) = (self.correlations(problem), problem.penalties().l2);
        let mut uphill = 0.0;
        self.for_each_stiffness(problem, |at, stiffness, _| {
            uphill += stiffness * (self.centre[at] - self.x[at]) * (self.x[at] - self.previous[at]);
        });
        self.streak = if uphill > 0.0 { 0 } else { self.streak + 1 };
        // The duals lag behind, so a sudden fall would throw the point far out.
        self.stiffness = stiffness_for(problem, self.curvature).max(0.5 * self.stiffness);
        let root = if self.softness.is_empty() { (l2 / self.stiffness).sqrt() } else { 0.0 };
        let streak = f64::from(self.streak);
        let momentum = (streak / (streak + 2.0)).min((1.0 - root) / (1.0 + root));
        for ((centre, previous), &x) in self.centre.iter_mut().zip(&mut self.previous).zip(&*self.x)
        {
            (*centre, *previous) = (x + momentum * (x - *previous), x);
        }
        self.set_point(problem, &correlations);
    }

    /// Calls `visit` with each position of a point, its l2 + κ and its κ.
    #[inline(always)]
    fn for_each_stiffness<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        mut visit: impl FnMut(usize, f64, f64),
    ) {
        let (count, l2) = (problem.architecture().weight_count(), problem.penalties().l2);
        if self.softness.is_empty() {
            (0..count).for_each(|at| visit(at, self.stiffness, self.stiffness - l2));
        }
        for (column, softness) in self.softness.iter().enumerate() {
            let stiffness = self.stiffness / softness;
            let first = column * problem.width();
            (first..first + problem.width()).for_each(|at| visit(at, stiffness, stiffness - l2));
        }
        let stiffness = self.stiffness / self.lever;
        (count..self.x.len()).for_each(|at| visit(at, stiffness, stiffness));
    }

    /// v, read off the point.
    pub(super) fn correlations<F: Float>(&self, problem: &LinearProblem<F>) -> Vec<f64> {
        let mut correlations = vec![0.0; self.x.len()];
        self.for_each_stiffness(problem, |at, stiffness, kappa| {
            let pull = self.pulls.get(at).copied().unwrap_or(stiffness * self.x[at]);
            correlations[at] = kappa * self.centre.get(at).unwrap_or(&0.0) - pull;
        });
        correlations
    }

    /// The point that goes with v and the centre.
    pub(super) fn set_point<F: Float>(&mut self, problem: &LinearProblem<F>, correlations: &[f64]) {
        let (mut x, mut pulls) = (self.x.clone(), std::mem::take(&mut self.pulls));
        self.for_each_stiffness(problem, |at, stiffness, kappa| {
            let mut pull = kappa * self.centre.get(at).unwrap_or(&0.0) - correlations[at];
            if let Some(kept) = pulls.get_mut(at) {
                (*kept, pull) = (pull, soft_threshold(pull, problem.penalties().l1));
            }
            x[at] = pull / stiffness;
        });
        (self.x, self.pulls) = (x, pulls);
    }
}

/// The least l2 + κ at which one pass makes good progress on rows of this `curvature`.
pub(super) fn stiffness_for<F: Float>(problem: &LinearProblem<F>, curvature: f64) -> f64 {
    let l2 = problem.penalties().l2;
    (if curvature > BEARABLE * l2 { curvature } else { l2 }).max(1e-300)
}
