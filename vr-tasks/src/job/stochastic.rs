//! Runs Algorithm 3 or 4, or its baseline, on a job's sampled oracle.

use serde_json::json;
use vr_compositional::{Composed, Composition, Tracking};
use vr_core::{Clock, Depth, Epochs, Error, Method, Preset, Step};
use vr_matrix::Matrix;
use vr_minimax::{DescentAscent, Game, Pair, Saddle};
use vr_models::{Architecture, Float, Loss, Objective, Penalty, Samples, Standardisation};

use super::{Settings, Solved, SolverKind};
use crate::control::Course;
use crate::{Control, TaskError};

/// The default S, unless the rows are few or the columns many.
const BATCH: usize = 64;
/// The default Q is this share of n/S, and at least `LEAST_EPOCH`.
const EPOCH_SHARE: f64 = 0.25;
const LEAST_EPOCH: u64 = 16;

/// A stochastic solver, and its estimator.
pub(crate) struct Stochastic {
    solver: SolverKind,
    method: Method,
    batch: usize,
}

impl Stochastic {
    /// What `settings` ask for, completed for the rows of `matrix`.
    pub(crate) fn new<F: Float>(
        settings: &Settings,
        matrix: &Matrix<F>,
    ) -> Result<Self, TaskError> {
        let (solver, rows) = (settings.solver, matrix.rows());
        let is_baseline = matches!(solver, SolverKind::Sgda | SolverKind::Scgd);
        let preset = match settings.preset() {
            Some(preset) if is_baseline && preset != Preset::Sgd => {
                let (setting, context) =
                    (format!("the method {}", preset.name()), solver.to_string());
                return Err(TaskError::Inapplicable { setting, context });
            }
            Some(preset) => preset,
            None if is_baseline => Preset::Sgd,
            None => Preset::Spider,
        };
        if solver == SolverKind::Sgda && settings.momentum.is_some() {
            return Err(Error::Conflict("a momentum", "sgda").into());
        }
        let mut method = settings.recursive_method(preset);
        if settings.preset().is_none() {
            // A step also passes over x, which must not cost more than its rows do.
            let wide = 2 * rows * matrix.columns() / matrix.values().len().max(1);
            let usual = (rows / 16).clamp(1, BATCH.max(wide));
            let batch = *method.batch.get_or_insert(usual);
            let steps = (EPOCH_SHARE * rows as f64 / batch.max(1) as f64) as u64;
            let epochs = (!is_baseline).then_some(Epochs::Every(steps.max(LEAST_EPOCH)));
            method.epochs = method.epochs.or(epochs);
        }
        Ok(Self { solver, method, batch: method.parameters(Some(rows))?.batch() })
    }

    /// Whether no step was given, so that the job may choose the geometry too.
    pub(crate) fn preconditions(&self) -> bool {
        !self.method.has_step()
    }

    /// The centre of each column, and its curvature about that on a batch, relative to an
    /// intercept's. `ridge` is in the same units, and a rare row may count `heaviness` times.
    pub(crate) fn columns<F: Float>(
        &self,
        samples: Samples<F>,
        ridge: f64,
        heaviness: usize,
    ) -> Result<(Vec<f64>, Vec<f64>), TaskError> {
        let columns = samples.matrix().columns();
        let (line, penalty) =
            (Architecture::new(columns, &[], 1, true)?, Penalty { l2: ridge, ..Penalty::NONE });
        let standard = Standardisation::of(&Objective::new(samples, line, Loss::Squared, penalty)?);
        if standard.overflows::<f64>() {
            return Err(TaskError::Overflow("f64"));
        }
        let mut curvatures = standard.curvatures(Some(self.batch.div_ceil(heaviness)));
        curvatures.truncate(columns);
        Ok((standard.centres().to_vec(), curvatures))
    }

    /// Algorithm 3 or SGDA from `start`, where y steps by `beta` at first.
    pub(crate) fn descend_and_ascend(
        &self,
        (game, step): (impl Game, impl Step),
        (start, beta): (Pair, f64),
        course: &Course,
        control: &mut Control,
    ) -> Result<Solved, TaskError> {
        let mut saddle = Saddle::new(game).with_x_step(step);
        let solver = DescentAscent::new(&mut saddle, start, &self.method, Some(beta))?;
        let chosen = self.announce(solver.clock(), control);
        Ok(Solved {
            chosen,
            ..Solved::by(self.name(), control.drive(solver, &mut saddle, course)?)
        })
    }

    /// Algorithm 4 or SCGD from `start`.
    pub(crate) fn track(
        &self,
        (composition, step): (impl Composition, impl Step),
        start: &[f64],
        course: &Course,
        control: &mut Control,
    ) -> Result<Solved, TaskError> {
        let mut problem = Composed::with_step(composition, step);
        let solver = match self.solver {
            SolverKind::Scgd => Tracking::scgd(&mut problem, start, &self.method)?,
            _ => Tracking::new(&mut problem, start, &self.method)?,
        };
        let chosen = self.announce(solver.clock(), control);
        Ok(Solved {
            chosen,
            ..Solved::by(self.name(), control.drive(solver, &mut problem, course)?)
        })
    }

    fn name(&self) -> String {
        match self.solver {
            SolverKind::Sgda | SolverKind::Scgd => self.solver.to_string(),
            _ => format!("{}/{}", self.solver, self.method.preset.name()),
        }
    }

    /// Says what will run, and returns the same for the record.
    fn announce(&self, clock: &Clock, control: &mut Control) -> serde_json::Value {
        let (parameters, first_step) = (clock.schedule(), clock.upcoming().step);
        let origin = if self.preconditions() { " at first, from a probe" } else { "" };
        let sizes = match self.solver {
            SolverKind::Sgda | SolverKind::Scgd => format!("batch {}", self.batch),
            _ => parameters.to_string(),
        };
        control.notice(format!("solver {}: {sizes}, step {first_step:.3e}{origin}", self.name()));
        json!({ "parameters": parameters, "first_step": first_step })
    }
}

/// The rows that a review of a linear model reads: a certificate takes two more passes.
pub(crate) fn review_cost(depth: Depth, rows: usize) -> u64 {
    rows as u64 * if depth == Depth::Gradient { 3 } else { 1 }
}
