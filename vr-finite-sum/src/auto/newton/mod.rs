//! Full-batch steps that use the loss's curvature, and so do not mind the columns' scales.
//!
//! Each iteration finds a direction from a model of the objective, and tries it in one pass.
//! Measuring the curvature is dear, so the model learns from secants in between, and is measured
//! again once the passes since have cost about as much.

mod curvature;
pub(crate) mod factor;
mod hessian;
pub(crate) mod inverse;
mod kernel;
mod lasso;
mod smooth;

use std::borrow::Cow;
use std::mem::{replace, take};

use curvature::Curvature;
use hessian::Bends;
use lasso::Lasso;
use serde::{Deserialize, Serialize};
use smooth::Smooth;
use vr_core::{Assessment, Depth, Generator};
use vr_matrix::{add_scaled, dot};
use vr_models::{Float, Loss};

use super::cost::Costs;
use crate::linear::{Evaluation, LinearProblem};

/// A step must gain this share of what its slope promises.
const SUFFICIENT_DECREASE: f64 = 0.01;
/// Objectives that differ by less than this share may differ by rounding alone.
const ROUNDING: f64 = 1e-7;
/// After this many trials without progress, rounding has the upper hand.
const PATIENCE: u32 = 40;
/// A step is slow if it promises more than this share of the one before.
const SLOW: f64 = 0.3;
/// A model is stale once this share of the curvature has moved.
const STALE_DRIFT: f64 = 0.1;
/// The caution of [`Loss::bend`], in units of the last step's promise.
const CAUTION: f64 = 4.0;
/// The share of the tolerance that a lasso spends on margins.
const MARGIN: f64 = 0.4;
/// Near a minimum no step changes a score by this much; on the way to infinity each one does.
const STRIDE: f64 = 0.05;

/// A move, and the change of the gradient along it, in the design's coordinates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Secant {
    s: Vec<f64>,
    y: Vec<f64>,
}

/// What the next step does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    Begin,
    Measure { output: usize },
    Sweep(Box<Lasso>),
    Try(Trial),
}

/// A move to try, in the design's coordinates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Trial {
    s: Vec<f64>,
    /// Its share of the model's full move.
    length: f64,
    /// What a lasso's margins take off the objective.
    discount: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Model {
    Smooth(Smooth),
    /// For a lasso on tall data, each output's Hessian.
    Grams(Vec<Vec<f64>>),
    /// For any other lasso, the bends alone.
    Columns,
}

impl Model {
    fn curvature<'a>(&'a self, bends: &'a [Vec<f64>]) -> Curvature<'a> {
        match self {
            Self::Grams(grams) => Curvature::Grams(grams),
            _ => Curvature::Bends(bends),
        }
    }
}

/// The state of the quasi-Newton and proximal Newton methods.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Newton {
    x: Vec<f64>,
    at: Option<Evaluation>,
    objective: f64,
    phase: Phase,
    model: Model,
    /// The bends that the model was measured at, and the trials since.
    bends: Bends,
    age: u32,
    /// Whether one of those trials failed, or gained not much less than the one before.
    is_slow: bool,
    /// What the last step's slope promised.
    gain: f64,
    /// Whether the weights may be running off to infinity, where the gradient also vanishes.
    is_striding: bool,
    gram_rows: usize,
    /// About the duality gap, or the gradient norm if there is none.
    error: f64,
    /// The objective and the error when one of them last fell, and the trials since.
    record: (f64, f64),
    idle: u32,
    tolerance: f64,
    generator: Generator,
    #[serde(skip)]
    spare_scores: Vec<f64>,
}

impl Newton {
    pub(super) fn new<F: Float>(
        problem: &LinearProblem<F>,
        x: Vec<f64>,
        tolerance: f64,
        generator: Generator,
    ) -> Self {
        let model = if problem.penalties().l1 == 0.0 {
            Model::Smooth(Smooth::default())
        } else if Costs::of(problem).has_gram && problem.loss() != Loss::Softmax {
            Model::Grams(Vec::new())
        } else {
            Model::Columns
        };
        Self {
            x,
            at: None,
            objective: f64::MAX,
            phase: Phase::Begin,
            model,
            bends: Vec::new(),
            age: 0,
            is_slow: false,
            gain: f64::MAX,
            is_striding: false,
            gram_rows: Costs::of(problem).gram_rows,
            error: f64::MAX,
            record: (f64::MAX, f64::MAX),
            idle: 0,
            tolerance,
            generator,
            spare_scores: Vec::new(),
        }
    }

    pub(super) fn point(&self) -> &[f64] {
        &self.x
    }

    /// The rows that the next step visits, or its equal in entries.
    pub(super) fn next_rows(&self, rows: usize) -> u64 {
        match &self.phase {
            Phase::Sweep(lasso) => (lasso.sweep_share * rows as f64).ceil() as u64,
            _ => rows as u64,
        }
    }

    /// Whether more steps are of no use.
    pub(super) fn is_stuck(&self) -> bool {
        self.idle >= PATIENCE
    }

    /// Takes one step, and says whether it reached a point that may meet the tolerance.
    pub(super) fn step<F: Float>(&mut self, problem: &LinearProblem<F>) -> bool {
        match replace(&mut self.phase, Phase::Begin) {
            Phase::Begin => {
                let at = problem.evaluate(&self.x, true, Vec::new());
                return self.arrive(problem, at);
            }
            Phase::Measure { output } => self.measure(problem, output),
            Phase::Sweep(mut lasso) => {
                let curvature = self.model.curvature(&self.bends);
                self.phase = if lasso.sweep(problem, curvature, &mut self.generator) {
                    let discount = lasso.discount(problem.penalties().l1);
                    Phase::Try(Trial { s: lasso.direction(problem), length: 1.0, discount })
                } else {
                    Phase::Sweep(lasso)
                };
            }
            Phase::Try(trial) => return self.try_move(problem, trial),
        }
        false
    }

    pub(super) fn assess<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        depth: Depth,
    ) -> Option<Assessment> {
        let found = problem.assess_evaluated(&self.x, self.at.as_ref()?, depth);
        let gradient_norm = found.gradient_norm.filter(|_| !self.is_striding);
        Some(Assessment { gradient_norm, ..found })
    }

    fn measure<F: Float>(&mut self, problem: &LinearProblem<F>, output: usize) {
        let bends = &self.bends[output];
        let mut gram = || hessian::gram(problem, bends, self.gram_rows, &mut self.generator);
        match &mut self.model {
            Model::Smooth(smooth) => {
                let gram = Costs::of(problem).has_gram.then(gram);
                smooth.measure(problem, &self.x, (output, &self.bends), gram);
            }
            Model::Grams(grams) => {
                grams.truncate(output);
                grams.push(gram());
            }
            Model::Columns => return self.aim(problem),
        }
        if output + 1 < problem.outputs() {
            self.phase = Phase::Measure { output: output + 1 };
        } else {
            self.aim(problem);
        }
    }

    /// Sets out for the model's minimum.
    fn aim<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let Some(at) = &self.at else { return };
        let gradient = self.model_gradient(problem, &self.x, at);
        self.phase = if let Model::Smooth(smooth) = &self.model {
            let mut gradient = gradient.into_owned();
            smooth.direction(problem, &mut gradient);
            // No shortening would make an infinite entry finite.
            gradient.iter_mut().filter(|entry| !entry.is_finite()).for_each(|entry| *entry = 0.0);
            Phase::Try(Trial { s: gradient, length: 1.0, discount: 0.0 })
        } else {
            let here = (&self.x[..], &at.scores[..], &gradient[..]);

            let mut lasso = Lasso::new(problem, self.model.curvature(&self.bends), here);
            if problem.has_gap() {
                lasso.leave_margins(self.objective, MARGIN * self.tolerance.min(1e-3));
            }
            Phase::Sweep(lasso.into())
        };
    }

    /// The centred gradient of what the model's curvature covers: the loss, and for a smooth
    /// objective its penalty too.
    fn model_gradient<'e, F: Float>(
        &self,
        problem: &LinearProblem<F>,
        x: &[f64],
        at: &'e Evaluation,
    ) -> Cow<'e, [f64]> {
        let mut gradient = problem.centred_gradient(&at.gradient);
        if let Model::Smooth(_) = self.model {
            let (penalty, gradient) = (problem.penalties().smooth(), gradient.to_mut());
            let pairs = gradient.iter_mut().zip(problem.split(x).0);
            pairs.for_each(|(g, &w)| *g += penalty.bend(w) * w);
            problem.drop_common_shift(gradient);
        }
        gradient
    }

    /// Makes the move if that lowers the objective enough, or else shortens it.
    fn try_move<F: Float>(&mut self, problem: &LinearProblem<F>, trial: Trial) -> bool {
        let (Trial { mut s, length, discount }, Some(old)) = (trial, &self.at) else {
            return false;
        };
        let mut x = s.clone();
        problem.uncentre_move(&mut x);
        add_scaled(1.0, &self.x, &mut x);
        problem.drop_common_shift(&mut x);
        let new = problem.evaluate(&x, true, take(&mut self.spare_scores));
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
            self.x = x;
            return self.arrive(problem, new);
        }
        (self.spare_scores, self.is_slow) = (new.scores, true);
        // The minimum of the parabola through what is known.
        let shrink = 0.5 * promise / (promise - rise);
        let is_wild = -promise > 2.0 * self.objective || shrink < 0.1;
        if promise >= 0.0 {
            self.idle += PATIENCE / 4;
            self.plan_measuring(problem);
        } else if is_wild && self.widen_sample(problem) {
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

    /// Takes more rows into the next Hessians, and says whether there were any left to take.
    fn widen_sample<F: Float>(&mut self, problem: &LinearProblem<F>) -> bool {
        let wider = (4 * self.gram_rows).min(Costs::of(problem).most_gram_rows);
        self.model != Model::Columns && replace(&mut self.gram_rows, wider) < wider
    }

    fn plan_measuring<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let Some(at) = &self.at else { return };
        let caution = CAUTION * self.gain.min(self.objective);
        hessian::update(problem, &at.scores, caution, &mut self.bends);
        (self.phase, self.age, self.is_slow) = (Phase::Measure { output: 0 }, 0, false);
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

    /// Takes stock at a new point, and plans the next step.
    fn arrive<F: Float>(&mut self, problem: &LinearProblem<F>, at: Evaluation) -> bool {
        self.objective = at.loss + problem.penalties().value(problem.split(&self.x).0);
        self.error = problem.estimated_error(&self.x, &at).min(f64::MAX);
        let (objective, error) = self.record;
        if self.objective < objective * (1.0 - 1e-11) || self.error < 0.7 * error {
            (self.record, self.idle) = ((objective.min(self.objective), error.min(self.error)), 0);
        }
        let is_endless = self.objective <= self.tolerance && problem.has_no_minimiser(&at.scores);
        let strides_for_nothing = self.is_striding && self.gain < 1e-10 * self.objective;
        if is_endless || strides_for_nothing || self.objective < 1e-200 {
            self.idle = PATIENCE;
        }

        self.spare_scores = self.at.replace(at).map(|old| old.scores).unwrap_or_default();
        self.plan(problem);
        !problem.has_gap() || self.error <= self.tolerance * self.objective
    }

    /// Measures the curvature again if that is worth its cost, and otherwise aims.
    fn plan<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let (costs, Some(at)) = (Costs::of(problem), &self.at) else { return };
        let spent = f64::from(self.age) * (costs.pass + costs.kernel_solves);
        let is_due = spent >= 0.5 * costs.measure(self.gram_rows);
        let has_drifted = || hessian::drift(problem, &at.scores, &self.bends) > STALE_DRIFT;
        // A diagonal or a shared kernel is too rough to gain from small changes, and secants
        // would be lost.
        let may_gain = costs.has_gram || costs.kernels == problem.outputs() || self.age >= 50;
        if self.bends.is_empty() || self.model == Model::Columns || is_due && has_drifted() {
            self.plan_measuring(problem);
        } else if is_due && self.is_slow && may_gain {
            self.widen_sample(problem);
            self.plan_measuring(problem);
        } else {
            self.aim(problem);
        }
    }
}

/// One output's entries of a vector with rows of `width`.
fn output_of(vector: &[f64], output: usize, width: usize) -> Vec<f64> {
    vector.iter().skip(output).step_by(width).copied().collect()
}
