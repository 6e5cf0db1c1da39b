//! Methods on data, each run through its job as the command would run it.

use std::fmt;
use std::str::FromStr;

use vr_core::{Budget, Depth, Error, Limits, Record};

use super::presets::{has_momentum, title};
use super::{Entrant, Point, Protocol, Setting, Trace, Trial};
use crate::{Control, MethodKind, Report, Settings, SolverKind, TaskError};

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

    /// Measures the records of one run.
    fn points(&self, records: &[Record], is_final: bool) -> Result<Vec<Point>, TaskError>;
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

    /// The settings of the run that finds the optimum, by the job's default solver.
    pub(super) fn reference(&self, tolerance: f64) -> Settings {
        let (tolerance, passes) = (Some(tolerance), Some(1000_f64.max(self.passes())));
        Settings { tolerance, passes, ..Contender::default().within(&self.settings) }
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
        matches!(self.method, MethodKind::Recursive(preset) if has_momentum(preset))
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
    let Report { status, solve_seconds, .. } = job.solve(&settings, &mut control)?;
    if control.is_cancelled() {
        return Err(TaskError::Interrupted);
    }
    let mut points = job.points(&control.trace, trial.is_final)?;
    // What a method does before its first step, such as a probe or a factorisation, is on its clock.
    let setup = solve_seconds - points.last().map_or(0.0, |end| end.seconds);
    points.iter_mut().skip(1).for_each(|point| point.seconds += setup);
    Ok(Trace { seed: trial.seed, status, points })
}
