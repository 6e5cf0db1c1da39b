//! What the convex nested jobs share: AUC, robust training and portfolios.

use std::any::type_name;
use std::time::Instant;

use serde_json::{Value, json};
use vr_core::{Budget, Limits, Outcome, Status, Work};
use vr_datasets::limits::has_room_for;
use vr_matrix::Matrix;
use vr_models::{Architecture, Float};

use super::{MethodKind, Report, Settings, SolverKind};
use crate::checkpoint::Identity;
use crate::control::{Course, Driven};
use crate::fit::too_large;
use crate::{Control, TaskError};

/// What a job's solver returns. Its point is laid out as the job's problem has it.
pub(crate) struct Solved {
    pub(crate) outcome: Outcome,
    pub(crate) method: String,
    /// The solver's own choices, for the saved record.
    pub(crate) chosen: Value,
    /// Seconds that do not count as solving.
    pub(crate) off_the_clock: f64,
}

impl Solved {
    /// The run of a `method` that makes no choices worth recording.
    pub(crate) fn by(method: impl Into<String>, (outcome, off_the_clock): Driven<f64>) -> Self {
        Self { outcome, method: method.into(), chosen: Value::Null, off_the_clock }
    }

    /// Names the value that kept the run from converging, if one is too large to square.
    pub(crate) fn check_range<F: Float>(&self, matrix: &Matrix<F>) -> Result<(), TaskError> {
        let overflows = || matrix.values().iter().any(|value| value.wide().abs() > 1e150);
        match self.outcome.status {
            Status::NotConverged if overflows() => Err(too_large(matrix)),
            _ => Ok(()),
        }
    }
}

/// When a job stops: at a gap that is small beside the decrease from the start, or at a budget.
pub(crate) struct Goal {
    pub(crate) tolerance: f64,
    passes: f64,
    rows: usize,
    precision: &'static str,
}

impl Goal {
    pub(crate) fn new<F: Float>(settings: &Settings, rows: usize) -> Self {
        let tolerance = if size_of::<F>() == 4 { 1e-4 } else { 1e-6 };
        // Few rows make few steps a pass, so they are given more passes.
        let generous = (4e6 / rows as f64).ceil().max(10_000.0);
        Self {
            tolerance: settings.tolerance.unwrap_or(tolerance),
            passes: settings.passes.unwrap_or(generous),
            rows,
            precision: type_name::<F>(),
        }
    }

    pub(crate) fn course<'a>(&self, identity: &'a dyn Fn() -> Identity) -> Course<'a> {
        let limits = Limits::new(Budget::Passes(self.passes)).tolerance(self.tolerance);
        let limits = limits.relative_to_decrease();
        Course { limits, rows: self.rows, budget: self.passes, identity }
    }

    /// The report of a job that began at `started`, and has just been solved.
    pub(crate) fn report(
        &self,
        solved: &Solved,
        started: Instant,
        control: &mut Control,
    ) -> Result<Report, TaskError> {
        let seconds = started.elapsed().as_secs_f64() - solved.off_the_clock;
        match (solved.outcome.work.steps, solved.outcome.status) {
            (0, Status::Diverged) => return Err(TaskError::Overflow(self.precision)),
            (0, Status::Budget | Status::NotConverged) => {
                control.notice("the budget does not cover the first step, so nothing was learnt");
            }
            _ => {}
        }
        Ok(Report::of(&solved.outcome, solved.method.clone(), self.rows, seconds))
    }

    /// The job's `own` fields of its record, with these and the solver's.
    pub(crate) fn record(&self, solved: &Solved, mut own: Value) -> Value {
        own["tolerance"] = json!(self.tolerance);
        own["budget"] = json!(self.passes);
        own["precision"] = json!(self.precision);
        own["chosen"] = solved.chosen.clone();
        own
    }
}

impl Settings {
    /// Refuses the estimator's settings under the default solver, which has no estimator.
    pub(crate) fn check_full_batch(&self) -> Result<(), TaskError> {
        let is_tuned = self.method != MethodKind::Auto || self.tunes_the_recursion();
        if self.solver == SolverKind::Auto && is_tuned {
            let setting = "a setting of the stochastic methods".into();
            return Err(TaskError::Inapplicable { setting, context: "the default solver".into() });
        }
        Ok(())
    }
}

/// Refuses a job that would run out of memory, which would abort the process. It keeps so many
/// `vectors` of the model's length, and a few numbers for each score.
pub(crate) fn check_memory(
    architecture: &Architecture,
    rows: usize,
    vectors: u64,
) -> Result<(), TaskError> {
    let scores = rows as u64 * architecture.output_width() as u64;
    let bytes = 8 * (vectors * architecture.dimension() as u64 + 8 * scores);
    if has_room_for(bytes) { Ok(()) } else { Err(TaskError::Memory(bytes)) }
}

/// The cost of one step that reads all `rows` so many times.
pub(crate) fn full_passes(passes: u64, rows: usize) -> Work {
    let samples = passes * rows as u64;
    Work { steps: 1, samples, gradients: samples, extra_gradients: 0 }
}
