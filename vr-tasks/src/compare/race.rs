//! Tuning every method with the same effort, and running each on fresh seeds.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use vr_core::{Depth, Limits, Real, Run, Solver};

use super::crew::Crew;
use super::grid::Grid;
use super::protocol::TUNING_SEEDS;
use super::trace::Measure;
use super::{Comparison, Point, Protocol, Setting, Standing, Trace, Tried};
use crate::{Control, TaskError};

/// One run that an [`Entrant`] is asked for.
#[derive(Debug, Clone)]
pub struct Trial {
    /// The step and momentum to use.
    pub setting: Setting,
    /// The seed to use.
    pub seed: u64,
    /// The budget, and the marks at which to measure.
    pub limits: Limits,
    /// Whether it is a final run. Tuning looks only at the objective.
    pub is_final: bool,
    /// The flag that cancels the race. The limits watch it already.
    pub cancel: Arc<AtomicBool>,
}

impl Trial {
    /// Runs any solver, and measures it.
    pub fn run<P>(&self, solver: impl Solver<P>, problem: &mut P) -> Result<Trace, TaskError> {
        let outcome = Run::new(solver).advance(problem, &self.limits)?;
        let points = outcome.trace.iter().map(Point::from).collect();
        Ok(Trace { seed: self.seed, status: outcome.status, points })
    }

    /// Like [`run`](Self::run), with `test(x)` as the error on held-out data.
    pub fn run_with_test<P>(
        &self,
        solver: impl Solver<P>,
        problem: &mut P,
        mut test: impl FnMut(&[f64]) -> f64,
    ) -> Result<Trace, TaskError> {
        let outcome = Run::new(solver).advance(problem, &self.limits.clone().trace_points())?;
        let points = outcome.trace.iter().map(|record| Point {
            test: self.is_final.then(|| test(&record.point)),
            ..record.into()
        });
        Ok(Trace { seed: self.seed, status: outcome.status, points: points.collect() })
    }
}

type Runner<'a> = dyn Fn(&Trial) -> Result<Trace, TaskError> + Sync + 'a;

/// A method in a [`Race`].
pub struct Entrant<'a> {
    name: String,
    centre: Setting,
    run: Box<Runner<'a>>,
}

impl<'a> Entrant<'a> {
    /// A method that `run` carries out. Tuning starts at `centre`, and changes only the values
    /// that it has.
    pub fn new(
        name: impl Into<String>,
        centre: Setting,
        run: impl Fn(&Trial) -> Result<Trace, TaskError> + Sync + 'a,
    ) -> Self {
        Self { name: name.into(), centre, run: Box::new(run) }
    }
}

/// The least objective, where it is known.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Optimum {
    /// Its value.
    pub value: f64,
    /// Its error. Runs that come this close have arrived, and tie.
    pub error: f64,
}

impl Optimum {
    /// The objective of a solution in `F`, and its duality gap if it has one.
    pub(crate) fn of<F: Real>(value: f64, gap: Option<f64>) -> Self {
        let epsilon = F::epsilon().wide();
        let rounding = ((4.0 * epsilon).max(1e-13) * value.abs()).max(epsilon * epsilon);
        Self { value, error: rounding.max(gap.unwrap_or(0.0)) }
    }
}

impl From<f64> for Optimum {
    /// A value that is right but for the rounding of a long sum.
    fn from(value: f64) -> Self {
        Self::of::<f64>(value, None)
    }
}

/// Any solvers on one problem. [`compare`](fn@super::compare) is the short way for the presets.
///
/// ```
/// use vr_core::{FiniteSum, Problem};
/// use vr_finite_sum::general::AverageGradient;
/// use vr_tasks::Control;
/// use vr_tasks::compare::{Entrant, Protocol, Race, Setting};
///
/// let centre = Setting { step: Some(0.1), momentum: None };
/// let saga = Entrant::new("SAGA", centre, |trial| {
///     let sum = FiniteSum::new(3, |x, i, mut g| g[0] = x[0] - i as f64)
///         .with_loss(|x, i| 0.5 * f64::powi(x[0] - i as f64, 2));
///     let (mut problem, step) = (Problem::new(sum), trial.setting.step.unwrap_or(0.3));
///     trial.run(AverageGradient::saga(&mut problem, &[9.0], step, trial.seed)?, &mut problem)
/// });
/// let race = Race { optimum: Some((1.0 / 3.0).into()), ..Race::new("A mean", vec![saga]) };
/// let comparison = race.run(&Protocol::new(300), &mut Control::default())?;
/// assert!(comparison.standings[0].objective.unwrap().high < 1e-10);
/// # Ok::<(), vr_tasks::TaskError>(())
/// ```
pub struct Race<'a> {
    /// Names the problem.
    pub title: String,
    /// Sentences about the problem, for the report.
    pub notes: Vec<String>,
    /// The methods.
    pub entrants: Vec<Entrant<'a>>,
    /// With it, objectives are given as their excess over it.
    pub optimum: Option<Optimum>,
    /// What [`Point::test`] holds.
    pub test_name: String,
    /// How deeply the final runs are measured; by default with the gradient.
    pub depth: Depth,
}

impl<'a> Race<'a> {
    /// A race with no known optimum.
    pub fn new(title: impl Into<String>, entrants: Vec<Entrant<'a>>) -> Self {
        let (title, test_name) = (title.into(), "test error".into());
        Self {
            title,
            notes: Vec::new(),
            entrants,
            optimum: None,
            test_name,
            depth: Depth::Gradient,
        }
    }

    /// Tunes, runs and ranks. `control` gets the progress, and may cancel.
    pub fn run(self, protocol: &Protocol, control: &mut Control) -> Result<Comparison, TaskError> {
        protocol.check()?;
        self.check_names()?;
        let limits = protocol.limits().cancel_on(control.cancel.clone());
        let mut crew = Crew::new(control, &self.title, 0);
        let grids = self.tune(protocol, &limits, &mut crew)?;

        let limits = limits.trace_at(protocol.final_marks(), self.depth);
        let best: Vec<_> = grids.iter().map(Grid::best).enumerate().collect();
        let seeds: Vec<_> = protocol.final_seeds().collect();
        crew.expect(best.len() * seeds.len());
        let runs = self.run_each(&best, &seeds, (&limits, true), &mut crew)?;

        let entries = self.entrants.iter().zip(grids).zip(runs).enumerate();
        let standings = entries.map(|(entry, ((entrant, grid), runs))| Standing {
            name: entrant.name.clone(),
            entry,
            setting: grid.best(),
            at_edge: grid.is_at_edge(),
            tuning: grid.tried,
            runs,
            ..Standing::default()
        });
        let standings = standings.collect();
        let Self { title, notes, optimum, test_name, .. } = self;
        Ok(Comparison { title, notes, protocol: *protocol, optimum, test_name, standings }.ranked())
    }

    fn check_names(&self) -> Result<(), TaskError> {
        let names: Vec<_> = self.entrants.iter().map(|entrant| &entrant.name).collect();
        vr_core::Error::unless_positive("the number of methods", names.len() as f64)?;
        match names.iter().enumerate().find(|&(at, name)| names[..at].contains(name)) {
            Some((_, name)) => Err(TaskError::Entrant {
                name: name.to_string(),
                cause: Box::new(TaskError::Contradiction("it is listed twice")),
            }),
            None => Ok(()),
        }
    }

    /// Every method tries one setting a round. While one's best is at the edge of its grid, all
    /// get more rounds, up to twice as many.
    fn tune(
        &self,
        protocol: &Protocol,
        limits: &Limits,
        crew: &mut Crew,
    ) -> Result<Vec<Grid>, TaskError> {
        let centre = |entrant: &Entrant| match protocol.trials {
            0 => Setting::default(),
            _ => entrant.centre,
        };
        let mut grids: Vec<_> = self.entrants.iter().map(centre).map(Grid::new).collect();
        let marks = protocol.tuning_marks();
        let limits = limits.clone().trace_at(marks.into(), self.depth.min(Depth::Objective));
        let seeds: Vec<_> = protocol.tuning_seeds().collect();
        for round in 0..2 * protocol.trials {
            if round >= protocol.trials && !grids.iter().any(Grid::is_at_edge) {
                break;
            }
            let proposals = grids.iter_mut().map(Grid::propose).enumerate();
            let settings: Vec<_> = proposals.filter_map(|(at, next)| Some((at, next?))).collect();
            let rounds = protocol.trials.saturating_sub(round).max(1);
            crew.expect(rounds * settings.len() * seeds.len() + grids.len() * protocol.seeds);
            let runs = self.run_each(&settings, &seeds, (&limits, false), crew)?;
            for ((entry, setting), runs) in settings.into_iter().zip(runs) {
                let objectives = [2, 1, 0].map(|mark| self.mean_objective(&runs, marks[mark]));
                grids[entry].tried.push(Tried { setting, objectives });
            }
        }
        Ok(grids)
    }

    fn mean_objective(&self, runs: &[Trace], samples: u64) -> f64 {
        let objective = |run: &Trace| {
            let found = run.at(samples).and_then(|point| Measure::Objective.of(point));
            let found = found.filter(|_| !run.diverged()).unwrap_or(f64::INFINITY);
            let reached = self.optimum.filter(|best| (found - best.value).abs() <= best.error);
            reached.map_or(found, |best| best.value)
        };
        runs.iter().map(objective).sum::<f64>() / TUNING_SEEDS as f64
    }

    /// For each entrant and setting, a run on each seed.
    fn run_each(
        &self,
        settings: &[(usize, Setting)],
        seeds: &[u64],
        (limits, is_final): (&Limits, bool),
        crew: &mut Crew,
    ) -> Result<Vec<Vec<Trace>>, TaskError> {
        let with_seeds = |&(entry, setting)| seeds.iter().map(move |&seed| (entry, setting, seed));
        let jobs: Vec<_> = settings.iter().flat_map(with_seeds).collect();
        let cancel = crew.cancel();
        let runs = crew.map(&jobs, |&(entry, setting, seed)| {
            let Entrant { name, run, .. } = &self.entrants[entry];
            let blame = |cause| TaskError::Entrant { name: name.clone(), cause: Box::new(cause) };
            let trace = run(&Trial {
                setting,
                seed,
                limits: limits.clone(),
                is_final,
                cancel: cancel.clone(),
            });
            match trace.map_err(blame)? {
                trace if trace.points.first().is_some_and(|at| at.objective.is_some()) => Ok(trace),
                _ => Err(blame(NO_OBJECTIVE.into())),
            }
        })?;
        Ok(runs.chunks(seeds.len()).map(Vec::from).collect())
    }
}

const NO_OBJECTIVE: vr_core::Error =
    vr_core::Error::Unsupported { request: "a comparison", missing: "a loss" };
