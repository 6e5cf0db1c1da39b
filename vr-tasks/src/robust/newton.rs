//! The default solver: L-BFGS from an estimate of the Hessian, with the adversary eliminated.
//!
//! Under a small ρ the objective is nearly the largest loss, whose corners defeat any model of its
//! curvature. So the solver starts at a ρ that is large beside the losses, and lowers it in stages.
//! The minimiser is nearly linear in a small ρ, so the last two stages predict the next.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use vr_core::full_batch::QuasiNewton;
use vr_core::{Assessment, Depth, Generator, Solver, Work, generator};
use vr_finite_sum::{InverseHessian, Penalties};
use vr_matrix::dot;
use vr_models::Float;

use super::divergence::Risk;
use super::problem::RobustProblem;
use crate::control::Course;
use crate::job::{Solved, full_passes};
use crate::{Control, TaskError};

/// The first stage's ρ, as a share of the largest loss at the start.
const FIRST_RHO: f64 = 0.1;
/// The least and the most that one stage divides ρ by.
const STRIDES: (f64, f64) = (2.0, 1000.0);
/// A stage ends when a Newton step would gain less than this share of the adversary's penalty.
const STAGE_TOLERANCE: f64 = 1e-3;
/// Under a ρ below this share of the objective, rounding blurs the adversary's weights. The last
/// stage above it has to prove the bound for all that follow.
const SHARP_RHO: f64 = 1e-7;
/// The Hessian is stale once this share of its rows' weights has moved.
const STALE_DRIFT: f64 = 0.3;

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
    inverse: Option<InverseHessian>,
    /// The rows' weights in that Hessian, and the trials since it was measured.
    bends: Vec<Vec<f64>>,
    age: u32,
    /// The point with the least objective under the job's own ρ, and that objective.
    best: (Vec<f64>, f64),
    first_objective: f64,
    /// The best proven lower bound on the minimum.
    floor: f64,
    tolerance: f64,
    wants_review: bool,
    generator: Generator,
    work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stage {
    rho: f64,
    trials: u32,
    /// The ρ and the minimiser of the stage before.
    previous: Option<(f64, Vec<f64>)>,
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
            stage: Stage { rho, trials: 0, previous: None },
            inverse: None,
            bends: Vec::new(),
            age: 0,
            best: (start, objective),
            first_objective: objective,
            floor: 0.0,
            tolerance,
            wants_review: false,
            generator: generator(seed, 0),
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
            |vector| self.inverse.iter().for_each(|all| all.apply(&shared.borrow().linear, vector)),
        );
        (self.age, self.stage.trials) = (self.age + 1, self.stage.trials + 1);
        match risk.filter(|_| has_moved) {
            Some(risk) => self.arrive(problem, risk),
            None if self.descent.is_stuck() && rho > problem.rho => self.phase = Phase::NextStage,
            None => {}
        }
    }

    /// Takes stock at the point that `problem` has just visited, and plans the next step.
    fn arrive<F: Float>(&mut self, problem: &mut RobustProblem<F>, risk: Risk) {
        let rho = self.stage.rho;
        self.plan_measuring(problem);
        let objective =
            if rho > problem.rho { problem.answer(problem.rho).value } else { risk.value };
        let has_gap = problem.linear.has_gap();
        // A gradient's norm speaks only for its own point.
        if objective <= self.best.1 || (!has_gap && rho == problem.rho) {
            self.best.0.copy_from_slice(self.descent.point());
            self.best.1 = objective;
        }

        let decrease = self.first_objective - self.best.1;
        let wanted = (self.tolerance * decrease).max(32.0 * f64::EPSILON * objective);
        let (promise, own_gap) = self.errors(problem);
        let bound = risk.value + (rho - problem.rho) * risk.distance - own_gap;
        self.wants_review = match has_gap {
            true => self.best.1 - bound.max(self.floor) <= wanted,
            false => rho == problem.rho && promise <= wanted,
        };
        if rho > problem.rho && self.stage.trials > 1 {
            let is_last_sharp = self.floor == 0.0 && self.next_rho(problem) < SHARP_RHO * objective;
            let must_prove = has_gap && is_last_sharp && self.tolerance > 0.0;
            let is_done = promise <= STAGE_TOLERANCE * rho * (risk.distance + 0.1)
                && !(must_prove && own_gap > 0.5 * wanted);
            if is_done || self.descent.is_stuck() {
                self.phase = Phase::NextStage;
                self.wants_review |= must_prove;
            }
        }
    }

    /// About how far this stage is from its minimum, and about the gap that proves it.
    fn errors<F: Float>(&self, problem: &RobustProblem<F>) -> (f64, f64) {
        let (linear, gradient) = (&problem.linear, self.descent.gradient());
        let Some(inverse) = &self.inverse else { return (f64::MAX, f64::MAX) };
        let mut step = gradient.to_vec();
        inverse.apply(linear, &mut step);
        let (promise, slopes) = (0.5 * dot(gradient, &step), linear.split(gradient).0);
        let Penalties { l2, .. } = linear.penalties();
        (promise, promise.max(dot(slopes, slopes) / (2.0 * l2)))
    }

    /// Measures the curvature again if it has moved, and the trials since have cost as much.
    fn plan_measuring<F: Float>(&mut self, problem: &mut RobustProblem<F>) {
        let is_due = f64::from(self.age) >= InverseHessian::least_cost(&problem.linear);
        if !is_due && !self.bends.is_empty() {
            return;
        }
        let bends = problem.bends(self.stage.rho);
        let pairs = bends.iter().flatten().zip(self.bends.iter().flatten());
        let (moved, total) = pairs.fold((0.0, 0.0), |(moved, total), (new, old)| {
            (moved + (new - old).abs(), total + new)
        });
        let is_rough =
            self.age >= 30 && self.inverse.as_ref().is_some_and(InverseHessian::is_sampled);
        if self.bends.is_empty() || moved > STALE_DRIFT * total || is_rough {
            (self.bends, self.phase) = (bends, Phase::Measure);
        }
    }

    fn measure<F: Float>(&mut self, problem: &RobustProblem<F>) {
        let passes = 0.5 * f64::from(self.age.max(self.stage.trials / 2));
        let inverse =
            InverseHessian::new(&problem.linear, &self.bends, passes, &mut self.generator);
        // The moves know more about the curvature than a diagonal does.
        if !inverse.is_diagonal() {
            self.descent.forget();
        }
        (self.inverse, self.age) = (Some(inverse), 0);
    }

    /// A quick stage lets the next one go further, and a slow one holds it back.
    fn next_rho<F: Float>(&self, problem: &RobustProblem<F>) -> f64 {
        let Stage { rho, trials, ref previous } = self.stage;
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
        self.stage = Stage { rho: next, trials: 0, previous: Some((rho, x)) };
        self.descent = Self::descent(problem, &start);
        self.bends.clear();
        self.try_move(problem);
    }
}

impl<F: Float> Solver<RobustProblem<'_, F>> for Newton {
    type Real = f64;

    fn step(&mut self, problem: &mut RobustProblem<F>) {
        self.work += full_passes(1, problem.linear.rows());
        self.wants_review = false;
        match std::mem::replace(&mut self.phase, Phase::Try) {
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
        let own_gap = problem.certify(x).gap.unwrap_or(f64::INFINITY);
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
