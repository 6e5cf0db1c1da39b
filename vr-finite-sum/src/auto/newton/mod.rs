//! Full-batch steps that use the loss's curvature, and so do not mind the columns' scales.
//!
//! Each iteration finds a direction from a model of the objective, and tries it in one pass.
//! Measuring the curvature is dear, so the model learns from secants in between, and is measured
//! again once the passes since have cost about as much.

mod factor;
mod hessian;
mod lasso;
mod smooth;

use std::mem::{replace, take};

use lasso::{Curvature, Lasso};
use serde::{Deserialize, Serialize};
use smooth::Smooth;
use vr_core::{Assessment, Depth, Generator};
use vr_matrix::add_scaled;
use vr_models::{Float, Loss};

use super::cost::Costs;
use crate::linear::{Evaluation, LinearProblem};

/// A step must gain this share of what its slope promises.
const SUFFICIENT_DECREASE: f64 = 0.01;
/// Objectives that differ by less than this share may differ by rounding alone.
const ROUNDING: f64 = 1e-7;
/// After this many trials without progress, rounding has the upper hand.
const PATIENCE: u32 = 40;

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
    Try { direction: Vec<f64>, length: f64 },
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
    bends: Vec<Vec<f64>>,
    age: u32,
    /// About the duality gap, or the gradient norm if there is none.
    error: f64,
    /// The objective and the error when one of them last fell, and the trials since.
    record: (f64, f64),
    idle: u32,
    generator: Generator,
    #[serde(skip)]
    spare_scores: Vec<f64>,
}

impl Newton {
    pub(super) fn new<F: Float>(
        problem: &LinearProblem<F>,
        x: Vec<f64>,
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
            error: f64::MAX,
            record: (f64::MAX, f64::MAX),
            idle: 0,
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

    /// Takes one step, and says whether it reached a point that may meet `tolerance`.
    pub(super) fn step<F: Float>(&mut self, problem: &LinearProblem<F>, tolerance: f64) -> bool {
        match replace(&mut self.phase, Phase::Begin) {
            Phase::Begin => {
                let at = problem.evaluate(&self.x, true, Vec::new());
                return self.arrive(problem, at, tolerance);
            }
            Phase::Measure { output } => self.measure(problem, output),
            Phase::Sweep(mut lasso) => {
                let curvature = self.model.curvature(&self.bends);
                self.phase = if lasso.sweep(problem, curvature, &mut self.generator) {
                    Phase::Try { direction: lasso.direction(problem), length: 1.0 }
                } else {
                    Phase::Sweep(lasso)
                };
            }
            Phase::Try { direction, length } => {
                return self.try_move(problem, direction, length, tolerance);
            }
        }
        false
    }

    pub(super) fn assess<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        depth: Depth,
    ) -> Option<Assessment> {
        self.at.as_ref().map(|at| problem.assess_evaluated(&self.x, at, depth))
    }

    fn measure<F: Float>(&mut self, problem: &LinearProblem<F>, output: usize) {
        let (bends, generator) = (&self.bends[output], &mut self.generator);
        match &mut self.model {
            Model::Smooth(smooth) => smooth.measure(problem, &self.x, (output, bends), generator),
            Model::Grams(grams) => {
                grams.truncate(output);
                grams.push(hessian::gram(problem, bends, generator));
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
        let mut gradient = self.model_gradient(problem, &self.x, at);
        self.phase = if let Model::Smooth(smooth) = &self.model {
            smooth.direction(problem, &mut gradient);
            // A checkpoint could not hold an infinite entry.
            gradient.iter_mut().filter(|entry| !entry.is_finite()).for_each(|entry| *entry = 0.0);
            Phase::Try { direction: gradient, length: 1.0 }
        } else {
            let here = (&self.x[..], &at.scores[..], &gradient[..]);
            Phase::Sweep(Box::new(Lasso::new(problem, self.model.curvature(&self.bends), here)))
        };
    }

    /// The centred gradient of what the model's curvature covers: the loss, and for a smooth
    /// objective its penalty too.
    fn model_gradient<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        x: &[f64],
        at: &Evaluation,
    ) -> Vec<f64> {
        let mut gradient = at.gradient.to_vec();
        problem.centre_gradient(&mut gradient);
        if let Model::Smooth(_) = self.model {
            let penalty = problem.penalties().smooth();
            gradient
                .iter_mut()
                .zip(problem.split(x).0)
                .for_each(|(g, &w)| *g += penalty.bend(w) * w);
            problem.drop_common_shift(&mut gradient);
        }
        gradient
    }

    /// Moves `length` along `direction` if that lowers the objective enough, or else shortens it.
    fn try_move<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        direction: Vec<f64>,
        length: f64,
        tolerance: f64,
    ) -> bool {
        let Some(old) = &self.at else { return false };
        let s: Vec<f64> = direction.iter().map(|entry| length * entry).collect();
        let mut x = s.clone();
        problem.uncentre_move(&mut x);
        add_scaled(1.0, &self.x, &mut x);
        problem.drop_common_shift(&mut x);
        let new = problem.evaluate(&x, true, take(&mut self.spare_scores));
        let rise = new.loss + problem.penalties().value(problem.split(&x).0) - self.objective;
        (self.age, self.idle) = (self.age + 1, self.idle + 1);

        let before = self.model_gradient(problem, &self.x, old);
        let mut y = self.model_gradient(problem, &x, &new);
        add_scaled(-1.0, &before, &mut y);
        let mut promise = vr_matrix::dot(&before, &s);
        if !matches!(self.model, Model::Smooth(_)) {
            promise += problem.penalties().change(problem.split(&self.x).0, problem.split(&x).0);
        }
        // Slopes resolve a change long after objectives have lost it to rounding.
        let is_faint = rise.abs().max(promise.abs()) <= ROUNDING * self.objective;
        let rise = if is_faint { promise + 0.5 * vr_matrix::dot(&s, &y) } else { rise };
        if rise <= SUFFICIENT_DECREASE * promise.min(0.0) && y.iter().all(|y| y.is_finite()) {
            self.learn(problem, Secant { s, y });
            self.x = x;
            return self.arrive(problem, new, tolerance);
        }
        self.spare_scores = new.scores;
        if promise < 0.0 {
            // The minimum of the parabola through what is known, within bounds.
            let shrink = (0.5 * promise / (promise - rise)).max(0.1_f64.min(length)).min(0.5);
            self.phase = Phase::Try { direction, length: length * shrink.max(1e-3) };
        } else {
            self.bends = hessian::bends(problem, &old.scores);
            (self.phase, self.age) = (Phase::Measure { output: 0 }, 0);
            self.idle += PATIENCE / 4;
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

    /// Takes stock at a new point, and plans the next step.
    fn arrive<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        at: Evaluation,
        tolerance: f64,
    ) -> bool {
        self.objective = at.loss + problem.penalties().value(problem.split(&self.x).0);
        self.error = problem.estimated_error(&self.x, &at).min(f64::MAX);
        let (objective, error) = self.record;
        if self.objective < objective * (1.0 - 1e-11) || self.error < 0.7 * error {
            (self.record, self.idle) = ((objective.min(self.objective), error.min(self.error)), 0);
        }
        let is_endless = self.objective <= tolerance && problem.has_no_minimiser(&at.scores);
        if is_endless || self.objective < 1e-200 {
            self.idle = PATIENCE;
        }

        let costs = Costs::of(problem);
        let is_free = self.model == Model::Columns;
        let is_due = f64::from(self.age) * costs.pass >= 0.5 * costs.measure;
        let mut is_stale = self.bends.is_empty() || is_free;
        if is_stale || is_due {
            let bends = hessian::bends(problem, &at.scores);
            // The bounded penalty's curvature moves too, and a long wait shows a poor sample.
            is_stale |= hessian::drift(&self.bends, &bends) > 0.1
                || self.age as f64 >= 20.0 + 2.0 * costs.measure / costs.pass;
            if is_stale {
                (self.bends, self.age) = (bends, 0);
            }
        }
        self.spare_scores = self.at.replace(at).map(|old| old.scores).unwrap_or_default();
        if is_stale {
            self.phase = Phase::Measure { output: 0 };
        } else {
            self.aim(problem);
        }
        !problem.has_gap() || self.error <= tolerance * self.objective
    }
}

/// One output's entries of a vector with rows of `width`.
fn output_of(vector: &[f64], output: usize, width: usize) -> Vec<f64> {
    vector.iter().skip(output).step_by(width).copied().collect()
}
