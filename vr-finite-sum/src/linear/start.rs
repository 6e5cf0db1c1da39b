//! Where a solver starts without a warm start.

use vr_models::{Float, Loss};

use super::{LinearProblem, Penalties};

impl<F: Float> LinearProblem<'_, F> {
    /// The best constant model, or for a robust loss the median: zero weights, and an intercept.
    pub fn constant_model(&self) -> Vec<f64> {
        let mut x = vec![0.0; self.architecture.dimension()];
        let intercepts = &mut x[self.architecture.weight_count()..];
        let outputs = self.outputs();
        for (output, intercept) in intercepts.iter_mut().take(outputs).enumerate() {
            *intercept = if self.loss.classifies() {
                let is_class = |y| f64::from(Loss::output_target(y, output, outputs) > 0.0);
                self.loss.prior_score(self.mean(is_class))
            } else if self.loss == Loss::Squared {
                // Measuring from an actual target makes the mean of equal targets exact.
                let origin = self.weighty_targets().next().unwrap_or(0.0);
                origin + self.mean(|y| y - origin)
            } else {
                let mut targets: Vec<f64> = self.weighty_targets().collect();
                let middle = targets.len() / 2;
                *targets.select_nth_unstable_by(middle, f64::total_cmp).1
            };
        }
        self.drop_common_shift(&mut x);
        x
    }

    /// Softmax ignores a shift of all classes alike. This gives each column of a point the shift
    /// that a convex penalty prefers, and makes the intercepts sum to zero. Without an L1 penalty
    /// it is a projection, and so also suits directions. Any other shift would break ties.
    pub(crate) fn drop_common_shift(&self, x: &mut [f64]) {
        let is_linear = self.penalties.l1 + self.penalties.nonconvex == 0.0;
        if self.loss != Loss::Softmax || self.is_tied() && !is_linear {
            return;
        }
        let columns = self.architecture.inputs();
        let first = if self.penalties.nonconvex > 0.0 { columns } else { 0 };
        for (term, row) in x.chunks_exact_mut(self.width()).enumerate().skip(first) {
            let row = &mut row[..self.outputs()];
            let penalties = if term < columns { self.penalties } else { Penalties::default() };
            let shift = penalties.best_shift(row);
            row.iter_mut().for_each(|entry| *entry -= shift);
        }
    }

    fn mean(&self, of: impl Fn(f64) -> f64) -> f64 {
        self.targets.iter().zip(&self.shares).map(|(&y, share)| share * of(y)).sum()
    }

    fn weighty_targets(&self) -> impl Iterator<Item = f64> {
        self.targets.iter().zip(&self.shares).filter(|(_, share)| **share > 0.0).map(|(&y, _)| y)
    }
}
