//! The state of a run, its snapshots and its reviews.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use vr_core::{Assessment, Buffer, Depth, Error, Generator, Solver, Work, generator};
use vr_models::Float;

use super::any_model::AnyModel;
use super::memory::Memory;
use super::tuning::Tuning;
use super::{Algorithm, Settings};
use crate::LinearProblem;
use crate::general::{checked_mean_epoch, cost, draw_epoch_length};
use crate::linear::Evaluation;

/// SVRG, SAGA or SAG on a [`LinearProblem`]: plain data, which resumes bit for bit. The
/// [module](super) has the update and an example.
///
/// A [`step`](Solver::step) visits one row (four short sparse ones, if the step was not given),
/// or takes a snapshot of all. The state belongs
/// to the problem that it was made for; after a change of penalties, make another from
/// [`x`](Self::x).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rowwise {
    model: AnyModel,
    memory: Memory,
    rows_per_step: usize,
    scratch: Buffer,
    /// SVRG's m. The others have one endless epoch.
    mean_epoch: Option<f64>,
    steps_left: u64,
    /// Whether a review has already taken the coming snapshot.
    has_snapshot: bool,
    /// Whether reviews look for a certificate, or only for divergence.
    is_certifying: bool,
    generator: Generator,
    work: Work,
    dimension: usize,
    /// Assembled on demand, because lazy weights lag behind.
    #[serde(skip)]
    point: OnceLock<Vec<f64>>,
}

impl Rowwise {
    /// The method that `settings` name, at the point `start`. The non-convex penalty is refused,
    /// because its missed steps have no closed form.
    pub fn new<F: Float>(
        problem: &LinearProblem<F>,
        start: &[f64],
        settings: &Settings,
    ) -> Result<Self, Error> {
        problem.check_start(start)?;
        if problem.penalties().nonconvex != 0.0 {
            return Err(Error::Conflict("the non-convex penalty", "SVRG, SAGA or SAG"));
        }
        let mean_epoch = match (settings.algorithm, settings.mean_epoch) {
            (Algorithm::Svrg, m) => Some(checked_mean_epoch(m.unwrap_or(problem.rows() as f64))?),
            (_, Some(_)) => return Err(Error::Conflict("an epoch length", "SAGA or SAG")),
            (_, None) => None,
        };
        let tuning = match settings.step {
            Some(step) => Tuning::as_printed(problem, step)?,
            None => Tuning::from_data(problem)?,
        };
        // From zero weights, a pass of steps fills the memory as a snapshot would, and also moves.
        let is_cold = settings.step.is_none() && problem.split(start).0.iter().all(|&w| w == 0.0);

        Ok(Self {
            memory: Memory::new(problem, &tuning.tickets, settings),
            rows_per_step: tuning.rows_per_step,
            model: AnyModel::new(problem, start, tuning, settings.step),
            scratch: Buffer::zeros(problem.width()),
            mean_epoch,
            steps_left: if is_cold && mean_epoch.is_none() { u64::MAX } else { 0 },
            has_snapshot: false,
            is_certifying: false,
            generator: generator(settings.seed, 1),
            work: Work::default(),
            dimension: start.len(),
            point: OnceLock::new(),
        })
    }

    /// The current point, as a model of the raw rows. After a step it costs O(d) to assemble.
    pub fn x(&self) -> &[f64] {
        self.point.get_or_init(|| {
            let mut point = vec![0.0; self.dimension];
            self.model.read(&mut point);
            point
        })
    }

    /// The row that the next step visits first, or `None` if it is a snapshot.
    pub fn upcoming_row(&self) -> Option<usize> {
        (self.steps_left > 0).then(|| self.memory.draws.upcoming())
    }

    #[cold]
    fn start_epoch<F: Float>(&mut self, problem: &LinearProblem<F>) {
        if std::mem::take(&mut self.has_snapshot) {
            self.work.extra_gradients -= problem.rows() as u64;
        } else {
            self.remember(problem, problem.evaluate(self.x(), true, Vec::new()));
        }
        let length = self.mean_epoch.map(|mean| draw_epoch_length(mean, &mut self.generator));
        self.steps_left = length.unwrap_or(u64::MAX);
    }

    /// Takes every slope, and their average gradient, from the current point.
    fn remember<F: Float>(&mut self, problem: &LinearProblem<F>, here: Evaluation) {
        self.memory.slopes.copy_from_slice(&here.scores);
        problem.to_slopes(&mut self.memory.slopes, 0..problem.rows());
        self.model.set_average(problem.raw_gradient(&here.gradient).to_mut());
    }
}

impl<F: Float> Solver<LinearProblem<'_, F>> for Rowwise {
    type Real = f64;

    #[inline]
    fn step(&mut self, problem: &mut LinearProblem<F>) {
        self.work += self.next_cost(problem);
        if self.steps_left == 0 {
            self.start_epoch(problem);
        } else {
            self.model.visit(problem, &mut self.memory, self.rows_per_step, &mut self.scratch);
            self.steps_left = self.steps_left.saturating_sub(self.rows_per_step as u64);
        }
        self.point.take();
    }

    #[inline]
    fn next_cost(&self, problem: &LinearProblem<F>) -> Work {
        let rows = if self.steps_left == 0 { problem.rows() } else { self.rows_per_step };
        cost(rows, rows)
    }

    #[inline]
    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[f64] {
        self.x()
    }

    fn assess(&mut self, problem: &mut LinearProblem<F>, depth: Depth) -> Assessment {
        self.work.extra_gradients += problem.rows() as u64;
        self.is_certifying = depth == Depth::Gradient;
        if self.steps_left > 0 {
            return problem.assess(self.x(), depth);
        }
        let here = problem.evaluate(self.x(), true, Vec::new());
        let found = problem.assess_evaluated(self.x(), &here, depth);
        self.remember(problem, here);
        self.has_snapshot = true;
        found
    }

    fn terms(&self, problem: &LinearProblem<F>) -> Option<usize> {
        Some(problem.rows())
    }

    #[inline]
    fn review_is_due(&self, problem: &LinearProblem<F>, last: &Work) -> bool {
        // A review at a snapshot costs nothing, so others are put off in its favour.
        let is_free = self.steps_left == 0 && self.work.steps > last.steps;
        // Without a tolerance, one can only find divergence, which is in no hurry.
        let patience = match (self.is_certifying, self.mean_epoch) {
            (true, None) => 1,
            (true, Some(_)) => 4,
            (false, _) => 16,
        };
        is_free || self.work.is_well_past(last, Some(problem.rows()), patience)
    }
}
