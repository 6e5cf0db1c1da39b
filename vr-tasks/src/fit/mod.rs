//! Training a linear, softmax or network model.

mod entropy;
mod linear;
mod loss_scale;
mod memory;
mod range;
mod recursive;
pub(crate) mod step;
mod validation;
mod warm;

use std::any::type_name;
use std::time::Instant;

pub(crate) use range::too_large;
use serde_json::{Value, json};
use vr_core::{Budget, Limits, Outcome, Status};
use vr_models::{Architecture, Float, Layer, Loss, Penalty, Samples};

pub(crate) use self::loss_scale::choose_loss_scale;
use crate::checkpoint::Identity;
use crate::control::Course;
use crate::job::{
    Constraint, Geometry, LossKind, MethodKind, Prepared, Report, Settings, SolverKind, Training,
};
use crate::{Control, Model, TaskError};

/// The result of [`fit`].
#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    /// The model, unless the run diverged or was interrupted.
    pub model: Option<Model>,
    /// How the run went.
    pub report: Report,
}

/// Minimises the objective of [`Settings`] on `data`. The [crate] page has an example.
#[inline(never)]
pub fn fit<F: Float>(
    data: Training<F>,
    settings: &Settings,
    control: &mut Control,
) -> Result<Fitted, TaskError> {
    let started = Instant::now();
    settings.check()?;
    let data = Prepared::new(data, settings, control)?;
    let (samples, identity) = (data.rows.samples()?, || data.identity(settings));
    let mut job = Job::new(samples, data.loss, data.outputs, settings, &identity, control)?;
    range::check_small_columns(&job)?;
    // A loss scale whose search was cut short must not reach a checkpoint.
    if control.is_cancelled() || validation::choose_penalty(&mut job, control)?.is_break() {
        let seconds = started.elapsed().as_secs_f64();
        let report = Report::interrupted(settings.method.name(), job.setup_gradients, seconds);
        return Ok(Fitted { model: None, report });
    }

    let Solved { mut outcome, layers, method, chosen, off_the_clock } =
        linear::solve(&job, control)?;
    outcome.status = job.status(&outcome, control)?;
    outcome.work.extra_gradients += job.setup_gradients;
    let seconds = started.elapsed().as_secs_f64() - off_the_clock;
    let report = Report::of(&outcome, method, samples.targets().len(), seconds);
    let model =
        report.has_answer().then(|| data.model(job.loss, layers, job.record(&report, chosen)));
    Ok(Fitted { model, report })
}

impl Settings {
    /// Refuses what is wrong for a fit whatever the data, so that a caller can find out before
    /// loading it.
    pub fn check(&self) -> Result<(), TaskError> {
        if self.solver != SolverKind::Auto {
            let setting = format!("the solver {}", self.solver);
            return Err(TaskError::Inapplicable { setting, context: "a fit".into() });
        }
        linear::check(self)?;
        validation::check(self)?;
        self.check_ranges()
    }
}

/// A fit with nothing left open but the method's own settings.
struct Job<'a, F: Float> {
    samples: Samples<'a, F>,
    architecture: Architecture<F>,
    loss: Loss,
    penalty: Penalty,
    l1: f64,
    tolerance: f64,
    passes: f64,
    settings: &'a Settings,
    identity: &'a dyn Fn() -> Identity,
    /// What choosing the defaults cost.
    setup_gradients: u64,
    /// What cross-validation found, for the model's record.
    validation: Value,
}

/// What a method returns.
struct Solved<F: Float> {
    /// Its point is in the architecture's layout, for the raw rows.
    outcome: Outcome<F>,
    /// The same point, at the precision in which it was found.
    layers: Vec<Layer>,
    method: String,
    /// The method's own choices, for the model's record.
    chosen: Value,
    /// Seconds that do not count as solving.
    off_the_clock: f64,
}

impl<'a, F: Float> Job<'a, F> {
    /// Chooses and announces what `settings` leave out.
    fn new(
        samples: Samples<'a, F>,
        kind: LossKind,
        outputs: usize,
        settings: &'a Settings,
        identity: &'a dyn Fn() -> Identity,
        control: &mut Control,
    ) -> Result<Self, TaskError> {
        let (matrix, intercept) = (samples.matrix(), !settings.no_intercept);
        let architecture =
            Architecture::new(matrix.columns(), &settings.hidden, outputs, intercept)?;
        memory::check(&architecture, matrix.rows(), settings)?;
        let (loss, setup_gradients) = choose_loss_scale(samples, kind, settings, control)?;
        let has_other_penalty =
            settings.l1.or(settings.nonconvex).is_some() || settings.cv.is_some();
        let l2 = match has_other_penalty {
            true => settings.l2.unwrap_or(0.0),
            false => settings.ridge(samples, control),
        };
        // Few rows make few steps a pass, so they are given more passes.
        let mut generous = (4e6 / matrix.rows() as f64).ceil().max(1000.0);
        if settings.method == MethodKind::Auto && settings.l1 > Some(0.0) {
            // A lasso's sweeps read the columns once for each output.
            generous *= outputs as f64;
        }
        let (tolerance, passes) = match (architecture.is_linear(), size_of::<F>()) {
            (false, _) => (0.0, 10.0),
            (true, 4) => (1e-4, generous),
            (true, _) => (1e-6, generous),
        };
        Ok(Self {
            samples,
            architecture,
            loss,
            penalty: Penalty { l2, nonconvex: settings.nonconvex.unwrap_or(0.0) },
            l1: settings.l1.unwrap_or(0.0),
            tolerance: settings.tolerance.unwrap_or(tolerance),
            passes: settings.passes.unwrap_or(passes),
            settings,
            identity,
            setup_gradients,
            validation: Value::Null,
        })
    }

    fn course(&self) -> Course<'a> {
        let limits = Limits::new(Budget::Passes(self.passes)).tolerance(self.tolerance);
        let rows = self.samples.targets().len();
        Course { limits, rows, budget: self.passes, identity: self.identity }
    }

    /// The run's status, corrected by what only the job knows.
    fn status(&self, outcome: &Outcome<F>, control: &mut Control) -> Result<Status, TaskError> {
        if outcome.work.steps == 0
            && matches!(outcome.status, Status::Budget | Status::NotConverged)
        {
            control
                .notice("the budget does not cover the method's first step, so nothing was learnt");
        }
        Ok(match outcome.status {
            Status::Diverged if outcome.work.steps == 0 => {
                return Err(TaskError::Overflow(type_name::<F>()));
            }
            Status::Interrupted => Status::Interrupted,
            _ if !outcome.x.iter().all(|x| x.is_finite()) => Status::Diverged,
            Status::NotConverged if !self.architecture.is_linear() => Status::Budget,
            Status::Converged | Status::NotConverged if self.has_no_minimiser(outcome) => {
                control
                    .notice("the classes are separable, and nothing bounds the weights, so no minimiser exists");
                Status::NotConverged
            }
            Status::NotConverged if self.penalty == Penalty::NONE && self.may_run_away() => {
                control
                    .notice("without a penalty, even partly separable classes have no minimiser");
                Status::NotConverged
            }
            status => status,
        })
    }

    /// Whether the loss can fall for ever, and nothing keeps the weights from following it.
    fn may_run_away(&self) -> bool {
        let is_cone = match self.settings.constraint {
            None | Some(Constraint::NonNegative) => true,
            Some(Constraint::Box(lower, upper)) => {
                [lower, upper].iter().all(|bound| *bound == 0.0 || bound.is_infinite())
            }
            Some(_) => false,
        };
        is_cone && self.penalty.l2 + self.l1 == 0.0 && self.loss.falls_for_ever()
    }

    /// Whether the model separates the classes, and would be better still at twice its size.
    /// Its gradient then vanishes only because the weights are on their way to infinity.
    fn has_no_minimiser(&self, outcome: &Outcome<F>) -> bool {
        if !self.may_run_away() {
            return false;
        }
        let count = self.architecture.weight_count();
        let doubled: Vec<F> = outcome.x.iter().map(|&x| x + x).collect();
        let scores = self.architecture.scores(&doubled, self.samples.matrix());
        let rows = scores.chunks_exact(self.architecture.outputs()).zip(self.samples.targets());
        let (mut objective, mut separates) = (self.penalty.value(&doubled[..count]), true);
        for (row, (scores, &y)) in
            rows.enumerate().filter(|&(row, _)| self.samples.share(row) > 0.0)
        {
            let loss = self.loss.row_value(scores, y).wide();
            objective += self.samples.share(row) * loss;
            separates &= self.loss.separates(scores, y);
        }
        separates && Some(objective) <= outcome.assessment.objective
    }

    /// What the model file says about its training.
    fn record(&self, report: &Report, chosen: Value) -> Value {
        let own = json!({
            "l2": self.penalty.l2,
            "l1": self.l1,
            "nonconvex": self.penalty.nonconvex,
            "tolerance": self.tolerance,
            "budget": self.passes,
            "precision": type_name::<F>(),
            "chosen": chosen,
            "cross_validation": self.validation,
        });
        report.record(self.settings, own)
    }
}
