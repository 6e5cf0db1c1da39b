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
pub(crate) mod slack;
mod smooth;
mod tie;
mod trial;

use std::mem::replace;

use curvature::Curvature;
use hessian::Bends;
use lasso::{Lasso, working_set};
use serde::{Deserialize, Serialize};
use smooth::Smooth;
use vr_core::{Assessment, Depth, Generator};

use vr_models::{Float, Loss};

use super::cost::Costs;
use crate::linear::{Evaluation, LinearProblem};

/// After this many trials without progress, rounding has the upper hand.
const PATIENCE: u32 = 40;
/// A model is stale once this share of the curvature has moved.
const STALE_DRIFT: f64 = 0.1;
/// The caution of [`Loss::bend`], in units of the last step's promise.
const CAUTION: f64 = 4.0;
/// The share of the tolerance that a lasso spends on margins.
const MARGIN: f64 = 0.4;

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
    /// The centred point, and the raw one if that is another.
    x: Vec<f64>,
    raw: Option<Vec<f64>>,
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
    /// Without a gap, the trials in a row that promised next to nothing.
    faint_trials: u32,
    /// An objective that counts as zero.
    negligible: f64,
    gram_rows: usize,
    /// The columns that a lasso has asked for.
    at_hand: Vec<usize>,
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
        } else if lasso_reads_columns(problem) {
            Model::Columns
        } else {
            Model::Grams(Vec::new())
        };
        Self {
            raw: (!problem.centres().is_empty()).then(|| x.clone()),
            x: problem.centred(x),
            at: None,
            objective: f64::MAX,
            phase: Phase::Begin,
            model,
            bends: Vec::new(),
            age: 0,
            is_slow: false,
            gain: f64::MAX,
            is_striding: false,
            faint_trials: 0,
            negligible: 0.0,
            gram_rows: Costs::of(problem).gram_rows,
            at_hand: Vec::new(),
            error: f64::MAX,
            record: (f64::MAX, f64::MAX),
            idle: 0,
            tolerance,
            generator,
            spare_scores: Vec::new(),
        }
    }

    pub(super) fn point(&self) -> &[f64] {
        self.raw.as_deref().unwrap_or(&self.x)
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
    pub(super) fn step<F: Float>(&mut self, problem: &mut LinearProblem<F>) -> bool {
        // A resumed run has no columns yet.
        problem.load_columns(self.at_hand.iter().copied());
        match replace(&mut self.phase, Phase::Begin) {
            Phase::Begin => {
                let at = problem.evaluate_centred(&self.x, Vec::new());
                if !problem.has_gap() {
                    let first = problem.objective(&problem.constant_model());
                    self.negligible = (self.tolerance.powi(2) * first).min(f64::MAX);
                }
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
        let (at, x) = (self.at.as_ref()?, self.point());
        // With far columns, rounding the raw point moves it. The centred one keeps the better duals.
        if problem.is_far() && problem.has_gap() && depth == Depth::Gradient {
            return Some(problem.assess_with_duals(x, &problem.slopes(&at.scores), None));
        }
        let mut found = problem.assess_evaluated(x, at, depth);
        if problem.is_far() {
            found.objective = Some(problem.objective(x));
        }
        let is_near = found.objective <= Some(self.objective * (1.0 + self.tolerance));
        let is_least =
            is_near && self.faint_trials > 0 && !self.is_in_doubt(problem) && !self.is_striding;
        let is_zero = found.objective <= Some(self.negligible) && !self.is_striding;
        let gradient_norm = found.gradient_norm.filter(|_| is_least || is_zero);
        Some(Assessment { gradient_norm, ..found })
    }

    /// Whether a faint trial must be confirmed by a model that is fresh and free of caution. A small
    /// gradient can hide a long, flat valley, and so can any other model.
    fn is_in_doubt<F: Float>(&self, problem: &LinearProblem<F>) -> bool {
        let confirmations = match problem.loss() {
            Loss::Squared => 0,
            // The first may only free a row that sat on its kink.
            Loss::SquaredHinge => 2,
            _ => 1,
        };
        (1..=confirmations).contains(&self.faint_trials)
    }

    fn measure<F: Float>(&mut self, problem: &mut LinearProblem<F>, output: usize) {
        let bends = &self.bends[output];
        let mut gram = || {
            let mut gram = hessian::gram(problem, bends, self.gram_rows, &mut self.generator);
            hessian::damp(problem, self.gain.min(self.objective), &mut gram);
            gram
        };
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
    fn aim<F: Float>(&mut self, problem: &mut LinearProblem<F>) {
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

            let at_hand = (self.model == Model::Columns).then_some(&mut self.at_hand);
            let set = working_set(problem, (&self.x, &gradient), at_hand);
            let mut lasso = Lasso::new(problem, self.model.curvature(&self.bends), here, set);
            if problem.has_gap() {
                lasso.leave_margins(self.objective, MARGIN * self.tolerance.min(1e-3));
            }
            Phase::Sweep(lasso.into())
        };
    }

    /// Takes more rows into the next Hessians, and says whether there were any left to take.
    fn widen_sample<F: Float>(&mut self, problem: &LinearProblem<F>) -> bool {
        let wider = (4 * self.gram_rows).min(Costs::of(problem).most_gram_rows);
        self.model != Model::Columns && replace(&mut self.gram_rows, wider) < wider
    }

    fn plan_measuring<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let Some(at) = &self.at else { return };
        if self.is_in_doubt(problem) {
            self.gain = 0.0;
        }
        let caution = CAUTION * self.gain.min(self.objective);
        hessian::update(problem, &at.scores, caution, &mut self.bends);
        (self.phase, self.age, self.is_slow) = (Phase::Measure { output: 0 }, 0, false);
    }

    /// Takes stock at a new point, and plans the next step.
    fn arrive<F: Float>(&mut self, problem: &mut LinearProblem<F>, at: Evaluation) -> bool {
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
    fn plan<F: Float>(&mut self, problem: &mut LinearProblem<F>) {
        let (costs, Some(at)) = (Costs::of(problem), &self.at) else { return };
        let spent = f64::from(self.age) * (costs.pass + costs.kernel_solves);
        let is_due = spent >= 0.5 * costs.measure(self.gram_rows);
        let has_drifted = || hessian::drift(problem, &at.scores, &self.bends) > STALE_DRIFT;
        // A diagonal or a shared kernel is too rough to gain from small changes, and secants
        // would be lost.
        let may_gain = costs.has_gram || costs.kernels == problem.outputs() || self.age >= 50;
        let is_needed = self.bends.is_empty() || self.is_in_doubt(problem);
        if is_needed || self.model == Model::Columns || is_due && has_drifted() {
            self.plan_measuring(problem);
        } else if is_due && self.is_slow && may_gain {
            self.widen_sample(problem);
            self.plan_measuring(problem);
        } else {
            self.aim(problem);
        }
    }
}

/// Whether a model under an L1 penalty is applied through the columns, for want of Hessians.
pub(crate) fn lasso_reads_columns<F: Float>(problem: &LinearProblem<F>) -> bool {
    !Costs::of(problem).has_gram || problem.loss() == Loss::Softmax
}

/// One output's entries of a vector with rows of `width`.
fn output_of(vector: &[f64], output: usize, width: usize) -> Vec<f64> {
    vector.iter().skip(output).step_by(width).copied().collect()
}
