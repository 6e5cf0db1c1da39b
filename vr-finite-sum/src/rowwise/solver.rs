//! The state of a run, its snapshots and its reviews.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use vr_core::{Assessment, Buffer, Depth, Error, Generator, Solver, Work, generator};
use vr_matrix::{Isa, Matrix};
use vr_models::Float;

use super::eager::Eager;
use super::lazy::Lazy;
use super::memory::Memory;
use super::model::Model;
use super::penalty::Net;
use super::tuning::Tuning;
use super::{Algorithm, Settings};
use crate::LinearProblem;
use crate::general::{checked_mean_epoch, cost, draw_epoch_length};
use crate::linear::Evaluation;

/// SVRG, SAGA or SAG on a [`LinearProblem`]: plain data, which resumes bit for bit. The
/// [module](super) has the update and an example.
///
/// A [`step`](Solver::step) visits one row, or takes a snapshot of all of them. The state belongs
/// to the problem that it was made for; after a change of penalties, make another from
/// [`x`](Self::x).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rowwise {
    model: Storage,
    memory: Memory,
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

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Storage {
    Eager(Model<Eager>),
    Lazy(Model<Lazy>),
}

impl Rowwise {
    /// The method that `settings` name, at the point `start`.
    pub fn new<F: Float>(
        problem: &LinearProblem<F>,
        start: &[f64],
        settings: &Settings,
    ) -> Result<Self, Error> {
        problem.check_start(start)?;
        let (penalties, width) = (problem.penalties(), problem.width());
        if penalties.nonconvex != 0.0 {
            return Err(Error::Conflict("the non-convex penalty", "SVRG, SAGA or SAG"));
        }
        let mean_epoch = match (settings.algorithm, settings.mean_epoch) {
            (Algorithm::Svrg, m) => Some(checked_mean_epoch(m.unwrap_or(problem.rows() as f64))?),
            (_, Some(_)) => return Err(Error::Conflict("an epoch length", "SAGA or SAG")),
            (_, None) => None,
        };
        let Tuning { steps, intercept_step, centre, tickets } = match settings.step {
            Some(step) => Tuning::as_printed(problem, step)?,
            None => Tuning::from_data(problem)?,
        };
        // From zero, a pass of steps fills the memory as well as a snapshot would, and also moves.
        let is_cold = settings.step.is_none() && start.iter().all(|&x| x == 0.0);

        let (net, parts) = (Net { l1: penalties.l1, l2: penalties.l2 }, problem.split(start));
        let model = if width == 1 && matches!(problem.matrix(), Matrix::Dense(_)) {
            let weights = Eager::new(parts.0, &steps, net);
            Storage::Eager(Model::new(weights, parts, centre, intercept_step))
        } else {
            let weights = Lazy::new(parts.0, width, &steps, net, problem.rows());
            Storage::Lazy(Model::new(weights, parts, centre, intercept_step))
        };
        Ok(Self {
            model,
            memory: Memory::new(settings.algorithm, &tickets, width, settings.seed),
            scratch: Buffer::zeros(width),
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
            match &self.model {
                Storage::Eager(model) => model.read(&mut point),
                Storage::Lazy(model) => model.read(&mut point),
            }
            point
        })
    }

    /// The row that the next step visits, or `None` if it is a snapshot.
    pub fn upcoming_row(&self) -> Option<usize> {
        (self.steps_left > 0).then(|| self.memory.draws.upcoming())
    }

    /// Steps on one row. A scratch of known length gives one output a loop of its own.
    fn visit<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let Self { model, memory, scratch, .. } = self;
        match model {
            Storage::Lazy(model) if scratch.len() == 1 => memory.visit(problem, model, &mut [0.0]),
            Storage::Lazy(model) => Isa::best().vectorize(
                #[inline(always)]
                || memory.visit(problem, model, scratch),
            ),
            Storage::Eager(model) => Isa::best().vectorize(
                #[inline(always)]
                || memory.visit(problem, model, &mut [0.0]),
            ),
        }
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
    fn remember<F: Float>(&mut self, problem: &LinearProblem<F>, mut here: Evaluation) {
        self.memory.slopes.copy_from_slice(&here.scores);
        problem.to_slopes(&mut self.memory.slopes, 0..problem.rows());
        match &mut self.model {
            Storage::Eager(model) => model.set_average(&mut here.gradient),
            Storage::Lazy(model) => model.set_average(&mut here.gradient),
        }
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
            self.visit(problem);
            self.steps_left -= 1;
        }
        self.point.take();
    }

    #[inline]
    fn next_cost(&self, problem: &LinearProblem<F>) -> Work {
        let rows = if self.steps_left == 0 { problem.rows() } else { 1 };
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
        let patience = if self.is_certifying && self.mean_epoch.is_none() { 1 } else { 4 };
        is_free || self.work.is_well_past(last, Some(problem.rows()), patience)
    }
}
