//! Watching, stopping, saving and resuming a job.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use vr_core::{Assessment, Limits, Outcome, Record, Run, Solver, Status};
use vr_models::Layer;

use crate::TaskError;
use crate::checkpoint::{self, Identity};

/// Something that a running job has to say.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// A choice that was made for the user, or a warning, as a sentence.
    Notice(&'a str),
    /// How far the run has come. It is sent every few milliseconds.
    Progress {
        /// Passes made.
        passes: f64,
        /// Passes allowed.
        budget: f64,
        /// The latest review.
        latest: Option<&'a Assessment>,
    },
    /// How far an experiment of many runs has come.
    Runs {
        /// The experiment.
        title: &'a str,
        /// Runs finished.
        done: usize,
        /// Runs expected in all. It grows when a grid must be widened.
        planned: usize,
    },
}

/// A caller's hold on a job. The default is silent, and saves nothing.
pub struct Control<'a> {
    /// Receives each event.
    pub listener: Box<dyn FnMut(Event) + 'a>,
    /// Setting it stops the job with [`Status::Interrupted`].
    pub cancel: Arc<AtomicBool>,
    /// Where to save the run: periodically, when it is interrupted, and at its end.
    pub checkpoint: Option<PathBuf>,
    /// The time between two saves; 30 seconds by default.
    pub checkpoint_every: Duration,
    /// A checkpoint to go on from. Only the budget may differ from the run that saved it.
    pub resume: Option<PathBuf>,
    /// A warm start for the [`fit`](crate::fit) of a linear model, in the scaled features. The
    /// tolerance means what it does from a cold start, which the entropy geometry always takes.
    pub start: Option<Layer>,
    /// The passes from one record of [`trace`](Self::trace) to the next, if one is wanted.
    /// Limits that replace the job's own budget and tolerance, and may ask for a trace.
    pub limits: Option<Limits>,
    /// The trace that they asked for. A fit's points are in its architecture's layout, for the
    /// scaled rows; another job's are its solver's own.
    pub trace: Vec<Record>,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self {
            listener: Box::new(|_| {}),
            cancel: Arc::default(),
            checkpoint: None,
            checkpoint_every: Duration::from_secs(30),
            resume: None,
            start: None,
            limits: None,
            trace: Vec::new(),
        }
    }
}

/// An outcome, and the seconds that were spent off its clock.
pub(crate) type Driven<F> = (Outcome<F>, f64);

/// What [`Control::drive`] must know of the job.
pub(crate) struct Course<'a> {
    pub(crate) limits: Limits,
    pub(crate) rows: usize,
    pub(crate) budget: f64,
    /// Called only if there is a checkpoint to save or load, because it reads all the data.
    pub(crate) identity: &'a dyn Fn() -> Identity,
}

impl Control<'_> {
    pub(crate) fn notice(&mut self, text: impl AsRef<str>) {
        (self.listener)(Event::Notice(text.as_ref()));
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    /// The points of the trace, if it has any.
    pub(crate) fn traced_points(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.trace.iter_mut().map(|record| &mut record.point).filter(|point| !point.is_empty())
    }

    /// A job has fewer statuses than a solver, and gives the rest of the reason in a notice.
    fn in_a_jobs_terms(&mut self, status: Status) -> Status {
        let (status, reason) = match status {
            Status::Cycling => (Status::NotConverged, "the iterates circle and come no closer"),
            Status::NotStronglyConvex => {
                (Status::Diverged, "the inner problem is not strongly convex")
            }
            _ => return status,
        };
        self.notice(reason);
        status
    }

    /// Runs `solver`, or the checkpoint in its place. Also returns the seconds that were spent
    /// off the run's clock: on files, the listener and the closing evaluation.
    pub(crate) fn drive<P, S: Solver<P> + Serialize + DeserializeOwned>(
        &mut self,
        solver: S,
        problem: &mut P,
        course: &Course,
    ) -> Result<Driven<S::Real>, TaskError> {
        self.drive_keeping(solver, problem, course).map(|(driven, _)| driven)
    }

    /// Like [`drive`](Self::drive), but also returns the run as it ended.
    pub(crate) fn drive_keeping<P, S: Solver<P> + Serialize + DeserializeOwned>(
        &mut self,
        solver: S,
        problem: &mut P,
        course: &Course,
    ) -> Result<(Driven<S::Real>, Run<S>), TaskError> {
        let started = Instant::now();
        let identity =
            self.checkpoint.as_ref().or(self.resume.as_ref()).map(|_| (course.identity)());
        let mut run = match self.resume.as_ref().zip(identity.as_ref()) {
            Some((path, identity)) => checkpoint::load(path, identity)?,
            None => Run::new(solver),
        };
        let file = self.checkpoint.clone();
        let save = |run: &Run<S>| match file.as_ref().zip(identity.as_ref()) {
            Some((path, identity)) => checkpoint::save(path, identity, run),
            None => Ok(()),
        };
        let (earlier_seconds, mut saved_at) = (run.seconds(), Instant::now());
        let limits =
            self.limits.as_ref().unwrap_or(&course.limits).clone().cancel_on(self.cancel.clone());
        let mut outcome = run.observe(problem, &limits, |run| {
            let passes = run.solver().work().samples as f64 / course.rows as f64;
            (self.listener)(Event::Progress {
                passes,
                budget: course.budget,
                latest: run.latest(),
            });
            if saved_at.elapsed() >= self.checkpoint_every {
                // The work in memory is worth more than one missed save.
                if let Err(error) = save(run) {
                    (self.listener)(Event::Notice(&format!("no checkpoint saved: {error}")));
                }
                saved_at = Instant::now();
            }
            ControlFlow::Continue(())
        })?;
        self.trace = std::mem::take(&mut outcome.trace);
        outcome.status = self.in_a_jobs_terms(outcome.status);
        match outcome.status {
            Status::Diverged => {}
            Status::Interrupted => save(&run)?,
            _ => save(&run).unwrap_or_else(|error| {
                (self.listener)(Event::Notice(&format!("no checkpoint saved: {error}")));
            }),
        }
        let on_the_clock = outcome.seconds - earlier_seconds;
        Ok(((outcome, started.elapsed().as_secs_f64() - on_the_clock), run))
    }
}
