//! What [`tune`](crate::tune) and [`clean`](crate::clean) share: a linear model on the training
//! rows, steered to the least loss on the validation rows.

mod metric;
mod oracle;
mod shared;
mod side;
#[cfg(test)]
mod tests;
mod validation;

use std::any::type_name;
use std::time::Instant;

use metric::Metric;
pub(crate) use oracle::Knobs;
use oracle::Linear;
use serde_json::{Value, json};
pub(crate) use side::Part;
use side::Shape;
pub(crate) use validation::{holdout, validation_rows};
use vr_bilevel::{Algorithm, BilevelProblem, BilevelSolver, Neumann};
use vr_core::{Budget, Depth, Limits, Preset, Solver, Status};
use vr_datasets::limits::has_room_for;
use vr_mirror::{Bounds, Euclidean, NoPenalty, Separable, pair};
use vr_models::{Architecture, Float, Loss, Objective, Penalty, Standardisation};

use crate::checkpoint::Identity;
use crate::control::Course;
use crate::fit::{choose_loss_scale, too_large};
use crate::job::Prepared;
use crate::{Control, LossKind, Model, Report, Settings, SolverKind, TaskError};

/// The default bound on the hypergradient's norm, relative to its first.
const TOLERANCE: f64 = 0.01;
/// A hypergradient is also small enough once moving every entry of x by 1, or across its whole
/// range, would gain at most this share of the loss, times the tolerance.
const NEGLIGIBLE: f64 = 0.01;
/// Peak memory, in `f64` vectors of the model's length and in values for each row and output.
const MODEL_VECTORS: u64 = 48;
const ROW_VALUES: u64 = 12;

type Problem<'a, F> = BilevelProblem<Linear<'a, F>, Separable<F>, F>;

/// Refuses what neither job can do. `own` names the settings of the model that only `job` takes.
pub(crate) fn check(settings: &Settings, job: &str, own: &[&str]) -> Result<(), TaskError> {
    let model = [&["scale", "loss", "loss_scale", "no_intercept"], own].concat();
    settings.check_nested(job, &model, &[SolverKind::Alg2, SolverKind::Soba, SolverKind::Saba])?;
    if settings.loss == Some(LossKind::Cauchy) {
        let context = format!("{job}, which needs a convex loss; choose huber");
        return Err(TaskError::Inapplicable { setting: "the cauchy loss".into(), context });
    }
    Ok(())
}

/// A job with everything chosen but what x is.
pub(crate) struct Setup<'a, F: Float> {
    /// The training rows and the validation rows.
    pub(crate) parts: [Part<'a, F>; 2],
    pub(crate) architecture: Architecture<F>,
    shape: Shape,
    standard: Standardisation,
    settings: &'a Settings,
    started: Instant,
    /// What choosing the defaults cost.
    extra_gradients: u64,
}

/// Where a run ended. The two points mean something only if the report has an answer.
pub(crate) struct Solved<F> {
    pub(crate) x: Vec<F>,
    pub(crate) y: Vec<F>,
    pub(crate) report: Report,
    /// The run's own choices, for the model's record.
    pub(crate) record: Value,
}

impl<'a, F: Float> Setup<'a, F> {
    pub(crate) fn new(
        data: &Prepared<F>,
        parts: [Part<'a, F>; 2],
        settings: &'a Settings,
        started: Instant,
        control: &mut Control,
    ) -> Result<Self, TaskError> {
        let (samples, intercept) = (parts[0].samples, !settings.no_intercept);
        let architecture =
            Architecture::new(samples.matrix().columns(), &[], data.outputs, intercept)?;
        let (width, dimension) = (architecture.output_width(), architecture.dimension());
        let rows = (parts[0].len() + parts[1].len() + settings.batch.unwrap_or(0)) as u64;
        let bytes = 8 * (MODEL_VECTORS * dimension as u64 + ROW_VALUES * rows * width as u64);
        if !has_room_for(bytes) {
            return Err(TaskError::Memory(bytes));
        }
        let (loss, extra_gradients) = choose_loss_scale(samples, data.loss, settings, control)?;
        let standard = Standardisation::of(&Objective::new(
            samples,
            architecture.clone(),
            loss,
            Penalty::NONE,
        )?);
        if standard.overflows::<F>() {
            return Err(too_large(samples.matrix()));
        }
        let shape = Shape {
            loss,
            outputs: data.outputs,
            width,
            weights: architecture.weight_count(),
            dimension,
        };
        Ok(Self { parts, architecture, shape, standard, settings, started, extra_gradients })
    }

    pub(crate) fn loss(&self) -> Loss {
        self.shape.loss
    }

    /// The model that knows nothing, but for a regression's mean.
    fn start(&self) -> Vec<F> {
        let (mut y, samples) = (self.architecture.start(0), self.parts[0].samples);
        if !self.loss().classifies() {
            let terms = samples.targets().iter().enumerate();
            y[self.shape.weights..]
                .fill(F::of(terms.map(|(row, y)| samples.share(row) * y.wide()).sum()));
        }
        y
    }

    fn solver_settings(&self, knobs: &Knobs) -> vr_bilevel::Settings {
        let (algorithm, preset) = match (self.settings.solver, self.settings.preset()) {
            (SolverKind::Alg2, preset) => {
                (Algorithm::Neumann(Neumann::default()), preset.unwrap_or(Preset::Storm))
            }
            (SolverKind::Saba, preset) => (Algorithm::Saba, preset.unwrap_or_default()),
            (SolverKind::Auto, None) => (Algorithm::Auto, Preset::default()),
            (_, preset) => (Algorithm::Soba, preset.unwrap_or_default()),
        };
        // A batch must be worth a step's passes over the model, and over x where that is dense.
        let (matrix, rows) = (self.parts[0].samples.matrix(), self.parts[0].len());
        let is_dense = preset != Preset::Sgd && matches!(knobs, Knobs::RowWeights { .. });
        let overhead = 8 * matrix.columns() + if is_dense { rows / self.shape.width } else { 0 };
        let batch = (overhead / (matrix.values().len() / matrix.rows() + 1))
            .max(128)
            .min(rows.div_ceil(16));
        let method = self.settings.recursive_method(preset);
        let tolerance =
            self.settings.tolerance.filter(|&tolerance| tolerance > 0.0).unwrap_or(TOLERANCE);
        let settings =
            vr_bilevel::Settings::from(algorithm).accuracy(0.1 * tolerance.min(TOLERANCE));
        settings.method(method.batch(method.batch.unwrap_or(batch)))
    }

    fn problem(
        &self,
        parts: [Part<'a, F>; 2],
        knobs: Knobs,
        bounds: Option<Bounds>,
        control: &Control,
    ) -> Result<Problem<'a, F>, TaskError> {
        let batch = self.solver_settings(&knobs).method.batch.unwrap_or(1);
        let weight = if matches!(knobs, Knobs::RowWeights { .. }) { 0.5 } else { 1.0 };
        let metric = Metric::new(&self.standard, self.shape, batch, weight);
        let step = pair(Euclidean, NoPenalty, bounds.unwrap_or(vr_mirror::Everywhere.into()))?;
        let oracle = Linear::new(parts, self.shape, knobs, metric);
        Ok(BilevelProblem::with_step(oracle, step)
            .coordinatewise()
            .cancel_on(control.cancel.clone()))
    }

    /// Minimises the validation loss over the x within `bounds`, from `start`.
    pub(crate) fn solve(
        &self,
        knobs: Knobs,
        (start, bounds): (Vec<F>, Bounds),
        identity: &dyn Fn() -> Identity,
        control: &mut Control,
    ) -> Result<Solved<F>, TaskError> {
        let (settings, rows) = (self.solver_settings(&knobs), self.parts[0].len());
        let mut problem = self.problem(self.parts, knobs, Some(bounds), control)?;
        let mut solver = BilevelSolver::new(&mut problem, &start, &self.start(), &settings)?;
        let tolerance = self.settings.tolerance.unwrap_or(TOLERANCE);
        let budget = self.settings.passes.unwrap_or((4e7 / rows as f64).ceil().clamp(2e4, 5e5));
        let mut limits = Limits::new(Budget::Passes(budget)).tolerance(tolerance);
        if tolerance > 0.0 {
            // Solving for the start here, and not in the first review, lets Ctrl-C cut it short.
            let first = solver.assess(&mut problem, Depth::Gradient);
            if first.fault == Some(Status::Diverged) {
                return Err(TaskError::Overflow(type_name::<F>()));
            }
            // A start that is already good has a first gradient that is hard to improve on.
            let span =
                (start.len().max(1) as f64).sqrt() * (bounds.upper - bounds.lower).clamp(0.01, 1.0);
            let negligible = NEGLIGIBLE * first.objective.unwrap_or(0.0).abs() / span;
            limits = limits.absolute_tolerance(tolerance * negligible);
        }
        if control.is_cancelled() {
            return Ok(self.interrupted());
        }

        let (first_solution, first_name) = (problem.lower_solution().to_vec(), solver.name());
        let course = Course { limits, rows, budget, identity };
        let ((mut outcome, off_the_clock), run) =
            control.drive_keeping(solver, &mut problem, &course)?;
        let seconds = self.started.elapsed().as_secs_f64() - off_the_clock;
        if control.resume.is_some() && problem.lower_solution() == first_solution {
            // The run had ended before it was saved, so nothing here has looked at its point.
            run.solver().clone().assess(&mut problem, Depth::Objective);
        }
        if control.is_cancelled() && outcome.assessment.objective.is_none() {
            outcome.status = Status::Interrupted;
        }
        if outcome.status == Status::NotConverged && run.solver().is_stuck() {
            control.notice("no step lowers the validation loss further; more passes will not help");
        }
        outcome.work.extra_gradients += self.extra_gradients;
        let method = match (first_name, run.solver().name()) {
            (first, last) if first != last => format!("{first}+{last}"),
            ("saba", _) => "saba".into(),
            (name, _) => format!("{name}/{}", settings.method.preset.name()),
        };
        let record = json!({
            "tolerance": tolerance,
            "budget": budget,
            "precision": type_name::<F>(),
            "chosen": {
                "batch": settings.method.batch,
                "lower_step": run.solver().lower_step(),
                "series_terms": run.solver().series_terms(),
            },
        });
        let (x, y) = (outcome.x.as_slice().to_vec(), problem.lower_solution().to_vec());
        Ok(Solved { x, y, report: Report::of(&outcome, method, rows, seconds), record })
    }

    /// Replaces the model with the one that the same x gives on the `training` rows.
    pub(crate) fn refit(
        &self,
        training: Part<'a, F>,
        knobs: Knobs,
        solved: &mut Solved<F>,
        control: &Control,
    ) -> Result<(), TaskError> {
        let (started, report) = (Instant::now(), &mut solved.report);
        let mut problem = self.problem([training, self.parts[1]], knobs, None, control)?;
        match problem.hypergradient(&solved.x, &solved.y, 0.01)? {
            Ok(found) => {
                report.extra_gradients += found.samples;
                solved.y = found.y.to_vec();
            }
            Err(Status::Interrupted) => {
                (report.status, report.objective) = (Status::Interrupted, None)
            }
            Err(_) => (report.status, report.objective) = (Status::Diverged, None),
        }
        report.solve_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// The end of a job that was cancelled before its run began.
    pub(crate) fn interrupted(&self) -> Solved<F> {
        let seconds = self.started.elapsed().as_secs_f64();
        let report =
            Report::interrupted(self.settings.solver.name(), self.extra_gradients, seconds);
        Solved { x: Vec::new(), y: Vec::new(), report, record: Value::Null }
    }

    /// The model that the run ended with, if it has one.
    pub(crate) fn model(&self, data: &Prepared<F>, solved: &Solved<F>) -> Option<Model> {
        solved.report.has_answer().then(|| {
            let record = solved.report.record(self.settings, solved.record.clone());
            data.model(self.loss(), self.architecture.unpack(&solved.y), record)
        })
    }
}
