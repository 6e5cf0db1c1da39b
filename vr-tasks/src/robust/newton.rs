//! The default solver: L-BFGS from an estimate of the Hessian, with the adversary eliminated.
//!
//! Under a small ρ the objective is nearly the largest loss, whose corners defeat any model of its
//! curvature. So the solver starts at a ρ that is large beside the losses, and lowers it in stages.
//! The minimiser is nearly linear in a small ρ, so the last two stages predict the next.

use std::cell::RefCell;
use std::mem::replace;

use serde::{Deserialize, Serialize};
use vr_core::full_batch::QuasiNewton;
use vr_core::{Assessment, Depth, Solver, Work};
use vr_matrix::dot;
use vr_models::Float;

use super::curvature::Curvature;
use super::divergence::Risk;
use super::problem::RobustProblem;
use crate::control::Course;
use crate::job::{Solved, full_passes};
use crate::{Control, TaskError};

/// The first stage's ρ, as a share of the largest loss at the start.
const FIRST_RHO: f64 = 0.1;
/// The least and the most that one stage divides ρ by.
const STRIDES: (f64, f64) = (2.0, 30.0);
/// A stage ends when a Newton step would gain less than this share of the adversary's penalty.
const STAGE_TOLERANCE: f64 = 1e-3;
/// Under a ρ below this share of the objective, rounding blurs the adversary's weights. Stages
/// near it then have to prove the bound for all that follow.
const SHARP_RHO: f64 = 1e-7;
/// The height of the barrier before rows without weight, in units of a Newton step's promise.
const CAUTION: f64 = 10.0;
/// A line search of more trials than this shows that the Hessian has missed something.
const HARD_SEARCH: u32 = 2;

pub(super) fn solve<F: Float>(
    problem: &mut RobustProblem<F>,
    (tolerance, seed): (f64, u64),
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let solver = Newton::new(problem, tolerance, seed);
    Ok(Solved::by("newton", control.drive(solver, problem, course)?))
}

/// What the next step does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    Try,
    Measure,
    NextStage,
}

#[derive(Clone, Serialize, Deserialize)]
struct Newton {
    descent: QuasiNewton,
    phase: Phase,
    stage: Stage,
    curvature: Curvature,
    /// The point with the least objective under the job's own ρ, and that objective.
    best: (Vec<f64>, f64),
    first_objective: f64,
    /// The best proven lower bound on the minimum.
    floor: f64,
    tolerance: f64,
    wants_review: bool,
    work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stage {
    rho: f64,
    trials: u32,
    /// The trials before the current line search.
    settled_trials: u32,
    /// The estimate of the gap at which a review was last asked for.
    reviewed_gap: f64,
    /// The ρ and the minimiser of the stage before.
    previous: Option<(f64, Vec<f64>)>,
}

impl Stage {
    fn new(rho: f64, previous: Option<(f64, Vec<f64>)>) -> Self {
        Self { rho, trials: 0, settled_trials: 0, reviewed_gap: f64::MAX, previous }
    }
}

impl Newton {
    fn new<F: Float>(problem: &mut RobustProblem<F>, tolerance: f64, seed: u64) -> Self {
        let start = problem.start();
        let objective = problem.objective(&start);
        let gentle = FIRST_RHO * problem.largest_loss();
        let rho = if gentle > 2.0 * problem.rho { gentle } else { problem.rho };
        Self {
            descent: Self::descent(problem, &start),
            phase: Phase::Try,
            stage: Stage::new(rho, None),
            curvature: Curvature::new(seed),
            best: (start, objective),
            first_objective: objective,
            floor: 0.0,
            tolerance,
            wants_review: false,
            work: Work::default(),
        }
    }

    fn descent<F: Float>(problem: &RobustProblem<F>, start: &[f64]) -> QuasiNewton {
        // Remembered moves should cost less than a pass.
        let affordable = problem.linear.matrix().values().len() / (4 * start.len()).max(1);
        QuasiNewton::new(start).with_memory(affordable.clamp(10, 40))
    }

    fn try_move<F: Float>(&mut self, problem: &mut RobustProblem<F>) {
        let (rho, mut risk) = (self.stage.rho, None);
        let shared = RefCell::new(&mut *problem);
        let has_moved = self.descent.step_with(
            |x, gradient| {
                let mut problem = shared.borrow_mut();
                problem.visit(x);
                let value = risk.insert(problem.answer(rho)).value;
                problem.gradient(x, gradient);
                value
            },
            |vector| self.curvature.apply(&shared.borrow().linear, vector),
        );
        self.curvature.age += 1;
        self.stage.trials += 1;
        match risk.filter(|_| has_moved) {
            Some(risk) => self.arrive(problem, risk),
            None if self.descent.is_stuck() && rho > problem.rho => self.phase = Phase::NextStage,
            None => {}
        }
    }

    /// Takes stock at the point that `problem` has just visited, and plans the next step.
    fn arrive<F: Float>(&mut self, problem: &mut RobustProblem<F>, risk: Risk) {
        let (rho, has_gap) = (self.stage.rho, problem.linear.has_gap());
        let (promise, own_gap) = self.errors(problem, risk.value);
        let penalty = rho * (risk.distance + 0.1);
        let caution =
            if self.stage.previous.is_some() { CAUTION * promise.min(rho + penalty) } else { 0.0 };
        let search = self.stage.trials - replace(&mut self.stage.settled_trials, self.stage.trials);
        if self.curvature.prepare(problem, (rho, caution), search > HARD_SEARCH) {
            self.phase = Phase::Measure;
        }
        let is_last = rho == problem.rho;
        let objective = if is_last { risk.value } else { problem.answer(problem.rho).value };
        // A gradient's norm speaks only for its own point.
        if objective <= self.best.1 || (is_last && !has_gap) {
            self.best.0.copy_from_slice(self.descent.point());
            self.best.1 = objective;
        }

        let (wanted, bound) = (self.wanted_gap(), risk.value + (rho - problem.rho) * risk.distance);
        let is_at_rounding = search > 4 * HARD_SEARCH && promise <= 1e-3 * wanted;
        let likely_gap = self.best.1 - bound + if is_at_rounding { 0.0 } else { own_gap };
        let may_suffice = (has_gap || is_last) && likely_gap <= wanted;
        if may_suffice && own_gap <= 0.3 * self.stage.reviewed_gap {
            (self.wants_review, self.stage.reviewed_gap) = (true, own_gap);
        }
        self.wants_review |= self.best.1 - self.floor <= wanted;
        if !is_last && self.stage.trials > 1 {
            let sharp = SHARP_RHO * objective;
            let is_near_sharp = problem.rho < sharp && (0.1 * sharp..100.0 * sharp).contains(&rho);
            let must_prove = is_near_sharp && has_gap && self.tolerance > 0.0;
            let is_done =
                promise <= STAGE_TOLERANCE * penalty && !(must_prove && own_gap > 0.1 * wanted);
            if is_done || self.descent.is_stuck() {
                self.phase = Phase::NextStage;
                self.wants_review |= must_prove;
            }
        }
    }

    /// The gap that would end the run, which is never less than rounding allows.
    fn wanted_gap(&self) -> f64 {
        let objective = self.best.1;
        (self.tolerance * (self.first_objective - objective)).max(32.0 * f64::EPSILON * objective)
    }

    /// About how far this stage is above its minimum, and how far F_q is above its own. The
    /// latter lacks the adversary's share of the curvature, but has at least the ridge's.
    fn errors<F: Float>(&self, problem: &RobustProblem<F>, value: f64) -> (f64, f64) {
        let (linear, gradient) = (&problem.linear, self.descent.gradient());
        if !self.curvature.is_known() {
            return (value, value);
        }
        let mut step = gradient.to_vec();
        self.curvature.apply(linear, &mut step);
        let (promise, slopes) = (0.5 * dot(gradient, &step), linear.split(gradient).0);
        let by_ridge = promise.max(dot(slopes, slopes) / (2.0 * linear.penalties().l2));
        // A margin, because proving more than the ridge does takes a solve.
        let by_loss = 100.0 * promise * (1.0 + value / self.stage.rho);
        (promise, by_ridge.min(by_loss))
    }

    fn measure<F: Float>(&mut self, problem: &RobustProblem<F>) {
        let trials = self.curvature.age.max(self.stage.trials / 2);
        self.curvature.measure(&problem.linear, 0.5 * f64::from(trials));
        if !self.curvature.is_diagonal() {
            self.descent.forget();
        }
    }

    /// A quick stage lets the next one go further, and a slow one holds it back.
    fn next_rho<F: Float>(&self, problem: &RobustProblem<F>) -> f64 {
        let Stage { rho, trials, ref previous, .. } = self.stage;
        let stride = previous.as_ref().map_or(STRIDES.0, |(previous, _)| match trials {
            ..=12 => (previous / rho).powi(2),
            13..=40 => previous / rho,
            _ => (previous / rho).sqrt(),
        });
        let next = rho / stride.clamp(STRIDES.0, STRIDES.1);
        if next > 1.5 * problem.rho { next } else { problem.rho }
    }

    fn next_stage<F: Float>(&mut self, problem: &mut RobustProblem<F>) {
        let (rho, next, x) =
            (self.stage.rho, self.next_rho(problem), self.descent.point().to_vec());
        let mut start = x.clone();
        if let Some((earlier_rho, earlier)) = &self.stage.previous {
            let share = (rho - next) / (earlier_rho - rho);
            start.iter_mut().zip(earlier).for_each(|(x, earlier)| *x += share * (*x - earlier));
        }
        self.stage = Stage::new(next, Some((rho, x)));
        self.descent = Self::descent(problem, &start);
        self.curvature.expire();
        self.try_move(problem);
    }
}

impl<F: Float> Solver<RobustProblem<'_, F>> for Newton {
    type Real = f64;

    fn step(&mut self, problem: &mut RobustProblem<F>) {
        self.work += full_passes(1, problem.linear.rows());
        self.wants_review = false;
        match replace(&mut self.phase, Phase::Try) {
            Phase::Try => self.try_move(problem),
            Phase::Measure => self.measure(problem),
            Phase::NextStage => self.next_stage(problem),
        }
    }

    fn next_cost(&self, problem: &RobustProblem<F>) -> Work {
        if self.tolerance > 0.0 && self.stage.rho == problem.rho && self.descent.is_stuck() {
            return self.work.unaffordable();
        }
        full_passes(1, problem.linear.rows())
    }

    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[f64] {
        &self.best.0
    }

    fn assess(&mut self, problem: &mut RobustProblem<F>, depth: Depth) -> Assessment {
        let (objective, has_gap) = (self.best.1, problem.linear.has_gap());
        let found = Assessment { objective: Some(objective), ..Assessment::default() };
        if depth < Depth::Gradient {
            return found;
        }
        if has_gap && self.work.steps == 0 {
            return Assessment { gap: Some(objective), ..found };
        }
        self.work.extra_gradients += 3 * problem.linear.rows() as u64;
        if !has_gap {
            return problem.assess(&self.best.0, depth);
        }
        let (x, rho) = (self.descent.point(), self.stage.rho);
        problem.visit(x);
        let risk = problem.answer(rho);
        let reweighted = risk.value + (rho - problem.rho) * risk.distance;
        let is_hopeful = self.tolerance > 0.0 && (self.wants_review || self.descent.is_stuck());
        let wanted = if is_hopeful { 0.5 * self.wanted_gap() } else { f64::INFINITY };
        let (own_gap, samples) = problem.reweighted_gap(x, wanted);
        self.work.extra_gradients += samples;
        // Adding up the parts keeps a gap that is below the rounding of the objective.
        let gap = ((objective - reweighted) + own_gap).min(objective - self.floor).max(0.0);
        if self.wants_review {
            self.floor = self.floor.max(reweighted - own_gap);
        }
        Assessment { gap: Some(gap), ..found }
    }

    fn terms(&self, problem: &RobustProblem<F>) -> Option<usize> {
        Some(problem.linear.rows())
    }

    fn review_is_due(&self, problem: &RobustProblem<F>, last: &Work) -> bool {
        let interval = (last.samples / 4).max(24 * problem.linear.rows() as u64);
        (self.wants_review && self.tolerance > 0.0) || self.work.samples - last.samples >= interval
    }
}
