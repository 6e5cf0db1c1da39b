//! Methods on data, each run through its job as the command would run it.

use std::fmt;
use std::str::FromStr;

use vr_core::{Budget, Depth, Error, Limits, Record};
use vr_datasets::{Dataset, Scaling};
use vr_models::Loss;

use super::presets::{has_momentum, title};
use super::report::table::{digits, grouped};
use super::{Entrant, Point, Protocol, Setting, Trace, Trial};
use crate::{
    Control, LossKind, MethodKind, Metrics, Model, Report, Settings, SolverKind, TaskError,
};

/// A method of a fit, such as `sarah`, or a solver of a nested job with its estimator, such as
/// `alg3:storm`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Contender {
    /// The solver of a nested job.
    pub solver: SolverKind,
    /// The method or estimator.
    pub method: MethodKind,
}

impl FromStr for Contender {
    type Err = TaskError;

    fn from_str(text: &str) -> Result<Self, TaskError> {
        let text = text.trim();
        match (text.split_once(':'), text.parse()) {
            (Some((solver, method)), _) => {
                Ok(Self { solver: solver.parse()?, method: method.parse()? })
            }
            (None, Ok(solver)) => Ok(Self { solver, ..Self::default() }),
            (None, Err(_)) => Ok(Self { method: text.parse()?, ..Self::default() }),
        }
    }
}

/// The name as papers print it.
impl fmt::Display for Contender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let solver = self.solver.name().to_uppercase().replace("ALG", "Alg. ");
        let method = match self.method {
            MethodKind::Auto => "auto".into(),
            MethodKind::Recursive(preset) => title(preset),
            other => other.name().to_uppercase(),
        };
        match (self.solver, self.method) {
            (SolverKind::Auto, _) => write!(formatter, "{method}"),
            (_, MethodKind::Auto) => write!(formatter, "{solver}"),
            _ => write!(formatter, "{solver} with {method}"),
        }
    }
}

/// An experiment on data. Each job has a method that runs it.
///
/// ```
/// use vr_datasets::generate::Generator;
/// use vr_tasks::Control;
/// use vr_tasks::compare::Study;
///
/// let data = Generator::default().classification::<f64>(2)?.data;
/// let contenders = vec!["sgd".parse()?, "saga".parse()?];
/// let study = Study { contenders, seeds: 3, trials: 6, ..Study::default() };
/// let comparison = study.fit((&data).try_into()?, None, &mut Control::default())?;
/// assert_eq!(comparison.standings[0].name, "SAGA");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Study {
    /// Names the data.
    pub name: String,
    /// The methods. If there are none, they are the job's usual ones.
    pub contenders: Vec<Contender>,
    /// The objective, the first seed, and the budget: by default 20 passes, and 10 for a network.
    /// A step, a momentum or a batch is kept by every method that has one.
    pub settings: Settings,
    /// See [`Protocol::in_gradients`].
    pub in_gradients: bool,
    /// See [`Protocol::trials`].
    pub trials: usize,
    /// See [`Protocol::seeds`].
    pub seeds: usize,
}

impl Default for Study {
    fn default() -> Self {
        let Protocol { in_gradients, trials, seeds, .. } = Protocol::new(1);
        let (name, contenders, settings) = ("the data".into(), Vec::new(), Settings::default());
        Self { name, contenders, settings, in_gradients, trials, seeds }
    }
}

/// One job on its data, with nothing left open but the method.
pub(super) trait Job: Sync {
    fn solve(&self, settings: &Settings, control: &mut Control) -> Result<Report, TaskError>;

    /// Where the search for a step starts, for a run with these `settings` from this `start`.
    fn first_step(&self, settings: &Settings, start: &Record) -> Result<f64, TaskError>;

    /// Measures the trace that a `run` has left in `control`.
    fn points(
        &self,
        run: (&Settings, &Report),
        control: &Control,
        is_final: bool,
    ) -> Result<Vec<Point>, TaskError>;
}

impl Study {
    /// Refuses what is wrong whatever the job and the data.
    pub fn check(&self) -> Result<(), TaskError> {
        Error::unless_positive("the number of passes", self.passes())?;
        Ok(self.protocol(1).check()?)
    }

    fn passes(&self) -> f64 {
        self.settings.passes.unwrap_or(if self.settings.hidden.is_empty() { 20.0 } else { 10.0 })
    }

    pub(super) fn protocol(&self, rows: usize) -> Protocol {
        let Self { in_gradients, trials, seeds, .. } = *self;
        let budget = (self.passes() * rows as f64).ceil() as u64;
        Protocol { in_gradients, trials, seeds, seed: self.settings.seed, ..Protocol::new(budget) }
    }

    /// The settings of a run by the job's default solver, which makes every choice that is left
    /// open. Unless it `seeks` the optimum, it takes no step.
    pub(super) fn reference<F>(&self, seeks: bool) -> Settings {
        let tolerance = if size_of::<F>() == 4 { 1e-6 } else { 1e-11 };
        let (tolerance, passes) =
            if seeks { (tolerance, self.passes().max(1000.0)) } else { (0.0, 0.0) };
        Settings {
            tolerance: Some(tolerance),
            passes: Some(passes),
            ..Contender::default().within(&self.settings)
        }
    }

    /// An entrant for each contender, or else for each of the `usual` ones. Each takes a run of no
    /// length first, so that one that cannot do the job is refused before any other has run.
    pub(super) fn entrants<'a>(
        &self,
        job: &'a impl Job,
        settings: &Settings,
        usual: &str,
    ) -> Result<Vec<Entrant<'a>>, TaskError> {
        let contenders = match self.contenders.is_empty() {
            true => usual.split(' ').map(str::parse).collect::<Result<_, _>>()?,
            false => self.contenders.clone(),
        };
        let enter = |contender: Contender| {
            let settings = Settings { tolerance: Some(0.0), ..contender.within(settings) };
            let centre = match self.trials {
                0 => Ok(Setting::default()),
                _ => contender.centre(job, &settings),
            };
            let name = contender.to_string();
            let centre = centre
                .map_err(|cause| TaskError::Entrant { name: name.clone(), cause: cause.into() })?;
            Ok(Entrant::new(name, centre, move |trial| run(job, &settings, trial)))
        };
        contenders.into_iter().map(enter).collect()
    }
}

impl Contender {
    fn has_step(self) -> bool {
        self != Self::default() && self.method != MethodKind::Sdca
    }

    fn has_momentum(self) -> bool {
        self.solver == SolverKind::Scgd
            || matches!(self.method, MethodKind::Recursive(preset) if has_momentum(preset))
    }

    /// `settings` for this contender, without what it has no use for.
    fn within(self, settings: &Settings) -> Settings {
        let has_batch = self.has_step() && !matches!(self.method, MethodKind::Rowwise(_));
        Settings {
            solver: self.solver,
            method: self.method,
            step: settings.step.filter(|_| self.has_step()),
            momentum: settings.momentum.filter(|_| self.has_momentum()),
            batch: settings.batch.filter(|_| has_batch),
            ..settings.clone()
        }
    }

    fn centre(self, job: &impl Job, settings: &Settings) -> Result<Setting, TaskError> {
        let limits =
            Limits::new(Budget::Steps(0)).trace_at(Vec::new(), Depth::Batch).trace_points();
        let mut control = Control { limits: Some(limits), ..Control::default() };
        let is_open = self.has_step() && settings.step.is_none();
        job.solve(
            &Settings { step: settings.step.or(is_open.then_some(1.0)), ..settings.clone() },
            &mut control,
        )?;
        let start = control.trace.first().filter(|_| is_open);
        Ok(Setting {
            step: start.map(|start| job.first_step(settings, start)).transpose()?,
            momentum: Setting::first_momentum(self.has_momentum() && settings.momentum.is_none()),
        })
    }
}

fn run(job: &impl Job, settings: &Settings, trial: &Trial) -> Result<Trace, TaskError> {
    let (step, momentum) = trial.setting.or(settings.step, settings.momentum);
    let settings = Settings { step, momentum, seed: trial.seed, ..settings.clone() };
    let limits = Some(trial.limits.clone().trace_points());
    let mut control = Control { limits, cancel: trial.cancel.clone(), ..Control::default() };
    let report = job.solve(&settings, &mut control)?;
    control.unless_cancelled()?;
    let points = job.points((&settings, &report), &control, trial.is_final)?;
    Ok(Trace { seed: trial.seed, status: report.status, points })
}

/// `settings` with the choices that were made for `model`, so that no run makes them again.
pub(super) fn settled(settings: &Settings, model: &Model) -> Settings {
    let (loss, loss_scale) = match model.loss {
        Loss::Huber { scale } => (Some(LossKind::Huber), Some(scale)),
        Loss::Cauchy { scale } => (Some(LossKind::Cauchy), Some(scale)),
        _ => (settings.loss, None),
    };
    let [l2, l1] = ["l2", "l1"].map(|name| model.training[name].as_f64());
    Settings { loss, loss_scale, l2, l1, cv: None, ..settings.clone() }
}

/// A sentence about a problem of this `kind`, and one about what its methods may not choose.
pub(super) fn described(
    kind: &str,
    (rows, columns): (usize, usize),
    settings: &Settings,
) -> String {
    let Settings { loss, hidden, loss_scale, l2, l1, nonconvex, constraint, scale, .. } = settings;
    let mut parts = Vec::from_iter(loss.map(|loss| format!("loss {loss}")));
    let numbers =
        [("loss scale", loss_scale), ("l2", l2), ("l1", l1), ("non-convex penalty", nonconvex)];
    for (name, value) in numbers {
        let value = value.filter(|&value| value > 0.0);
        parts.extend(value.map(|value| format!("{name} {}", digits(value, 3))));
    }
    parts.extend((!hidden.is_empty()).then(|| format!("hidden layers {hidden:?}")));
    parts.extend(constraint.map(|set| format!("weights in {set}")));
    parts.extend(settings.no_intercept.then(|| "no intercept".into()));
    parts.extend((*scale != Scaling::None).then(|| format!("{scale:?} scaling").to_lowercase()));
    let [rows, columns] = [rows, columns].map(|count| grouped(count as u64));
    let colon = if parts.is_empty() { "" } else { ": " };
    format!(
        "The problem is {kind}, on {rows} rows of {columns} columns{colon}{}.{}",
        parts.join(", "),
        fixed(settings)
    )
}

fn fixed(Settings { step, momentum, batch, geometry, .. }: &Settings) -> String {
    let parts = [
        step.map(|step| format!("step {step:?}")),
        momentum.map(|momentum| format!("momentum {momentum:?}")),
        batch.map(|batch| format!("batch {batch}")),
        geometry.map(|geometry| format!("geometry {geometry}")),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    match parts.is_empty() {
        true => String::new(),
        false => format!(" Fixed for every method that has one: {}.", parts.join(", ")),
    }
}

pub(super) fn test_name(model: &Model) -> &'static str {
    if model.loss.classifies() { "test error rate" } else { "test RMSE" }
}

/// Scores that overflow give a NaN.
pub(super) fn test_error(
    model: &Model,
    test: &Dataset,
    error: impl Fn(&Metrics) -> Option<f64>,
) -> Option<f64> {
    let (targets, weights) = (test.targets.as_ref()?, test.weights.as_deref());
    let metrics =
        model.predict(test.features.view()).and_then(|found| found.metrics(targets, weights));
    metrics.map_or(Some(f64::NAN), |metrics| error(&metrics))
}

impl Metrics {
    /// What [`test_name`] names.
    pub(super) fn error(&self) -> Option<f64> {
        self.accuracy.map(|right| 1.0 - right).or(self.rmse)
    }
}

impl Control<'_> {
    /// For a run within an experiment: it shares only the cancel flag.
    pub(super) fn silent(&self) -> Control<'static> {
        Control { cancel: self.cancel.clone(), ..Control::default() }
    }

    pub(super) fn unless_cancelled(&self) -> Result<(), TaskError> {
        if self.is_cancelled() { Err(TaskError::Interrupted) } else { Ok(()) }
    }
}
