//! What other objectives of a linear model's scores are built from.

use vr_models::Float;

use super::LinearProblem;

impl<F: Float> LinearProblem<'_, F> {
    /// A padded row of scores for each sample, in one pass. `memory` is empty, or an earlier result.
    pub fn scores(&self, x: &[f64], memory: Vec<f64>) -> Vec<f64> {
        self.evaluate(x, false, memory).scores
    }

    /// The same problem with each share multiplied by `factor(row, target)`. The factors are at
    /// least 0, and keep the sum of the shares at 1.
    #[must_use]
    pub fn reweighted(mut self, factor: impl Fn(usize, f64) -> f64) -> Self {
        for (row, (share, &target)) in self.shares.iter_mut().zip(&*self.targets).enumerate() {
            *share *= factor(row, target);
        }
        self.has_even_shares = false;
        self.slack.take();
        // The leverages may stay, since they only guide which rows a Hessian samples.
        self
    }
}
