//! Tries a move, and learns from it.

use std::borrow::Cow;
use std::mem::take;

use vr_matrix::{add_scaled, dot};
use vr_models::Float;

use super::{Model, Newton, PATIENCE, Phase, Secant, Trial, hessian, output_of};
use crate::linear::{Evaluation, LinearProblem};

/// A step must gain this share of what its slope promises.
const SUFFICIENT_DECREASE: f64 = 0.01;
/// Objectives that differ by less than this share may differ by rounding alone.
const ROUNDING: f64 = 1e-7;
/// A step is slow if it promises more than this share of the one before.
const SLOW: f64 = 0.3;
/// Near a minimum no step changes a score by this much; on the way to infinity each one does.
const STRIDE: f64 = 0.05;
/// Next to nothing is this share of the tolerance, relative to the objective.
const SETTLED: f64 = 0.01;

impl Newton {
    /// The centred gradient of what the model's curvature covers: the loss, and for a smooth
    /// objective its penalty too.
    pub(super) fn model_gradient<'e, F: Float>(
        &self,
        problem: &LinearProblem<F>,
        x: &[f64],
        at: &'e Evaluation,
    ) -> Cow<'e, [f64]> {
        let mut gradient = problem.free_gradient(x, &at.gradient);
        if let Model::Smooth(_) = self.model {
            let (penalty, gradient) = (problem.penalties().smooth(), gradient.to_mut());
            let pairs = gradient.iter_mut().zip(problem.split(x).0);
            pairs.for_each(|(g, &w)| *g += penalty.bend(w) * w);
            problem.drop_common_shift(gradient);
        }
        gradient
    }

    /// Makes the move if that lowers the objective enough, or else shortens it.
    pub(super) fn try_move<F: Float>(
        &mut self,
        problem: &mut LinearProblem<F>,
        trial: Trial,
    ) -> bool {
        let (Trial { mut s, length, discount }, Some(old)) = (trial, &self.at) else {
            return false;
        };
        let mut x = s.clone();

        add_scaled(1.0, &self.x, &mut x);
        problem.drop_common_shift(&mut x);
        problem.retie(&mut x);
        let new = if self.model == Model::Columns {
            problem.evaluate_by_columns(&x, take(&mut self.spare_scores))
        } else {
            problem.evaluate_centred(&x, take(&mut self.spare_scores))
        };
        let rise =
            new.loss + problem.penalties().value(problem.split(&x).0) - self.objective - discount;
        (self.age, self.idle) = (self.age + 1, self.idle + 1);

        let before = self.model_gradient(problem, &self.x, old);
        let after = self.model_gradient(problem, &x, &new);
        let (first_slope, last_slope) = (dot(&before, &s), dot(&after, &s));
        let mut promise = first_slope - discount;
        if !matches!(self.model, Model::Smooth(_)) {
            promise += problem.penalties().change(problem.split(&self.x).0, problem.split(&x).0);
        }
        let is_small = promise.abs() <= SETTLED * self.tolerance * length * self.objective;
        let counts = is_small && !problem.has_gap();
        self.faint_trials = if counts { self.faint_trials.saturating_add(1) } else { 0 };
        // Slopes resolve a change long after objectives have lost it to rounding.
        let is_faint = rise.abs().max(promise.abs()) <= ROUNDING * self.objective;
        let rise = if is_faint { promise + 0.5 * (last_slope - first_slope) } else { rise };
        if rise <= SUFFICIENT_DECREASE * promise.min(0.0) && last_slope.is_finite() {
            self.is_slow |= -promise > SLOW * self.gain;
            self.gain = (-promise / length).max(0.0);
            self.is_striding = problem.may_lack_a_minimiser()
                && new
                    .scores
                    .iter()
                    .zip(&old.scores)
                    .any(|(new, old)| (new - old).abs() > STRIDE * length);
            if self.model != Model::Columns {
                let y = after.iter().zip(&*before).map(|(after, before)| after - before).collect();
                self.learn(problem, Secant { s, y });
            }
            (self.raw, self.x) = (problem.uncentred(&x), x);
            return self.arrive(problem, new);
        }
        (self.spare_scores, self.is_slow) = (new.scores, true);
        // The minimum of the parabola through what is known.
        let shrink = 0.5 * promise / (promise - rise);
        let is_wild = -promise > 2.0 * self.objective || shrink < 0.1;
        if promise >= 0.0 {
            self.idle += PATIENCE / 4;
            self.plan_measuring(problem);
        } else if self.is_in_doubt(problem) || is_wild && self.widen_sample(problem) {
            self.plan_measuring(problem);
        } else {
            // No objective falls below zero, so no step can keep a larger promise than that.
            let shrink = shrink.max(0.1_f64.min(length)).min(0.5).min(self.objective / -promise);
            let shrink = shrink.max(1e-6);
            s.iter_mut().for_each(|entry| *entry *= shrink);
            self.phase =
                Phase::Try(Trial { s, length: shrink * length, discount: shrink * discount });
        }
        false
    }

    fn learn<F: Float>(&mut self, problem: &LinearProblem<F>, secant: Secant) {
        match &mut self.model {
            Model::Smooth(smooth) => smooth.learn(secant),
            Model::Grams(grams) => {
                for (output, gram) in grams.iter_mut().enumerate() {
                    let part = |vector| output_of(vector, output, problem.width());
                    hessian::learn(gram, &part(&secant.s), &part(&secant.y));
                }
            }
            Model::Columns => {}
        }
    }
}
