//! The one run loop, shared by every solver.

mod assessment;
mod limits;
mod outcome;
mod solver;

use std::ops::ControlFlow;
use std::time::Instant;

pub use assessment::{Assessment, Depth};
use limits::{Allowance, Marks};
pub use limits::{Budget, Limits};
use nalgebra::DVector;
pub use outcome::{Outcome, Record, Status};
use serde::{Deserialize, Serialize};
pub use solver::{Solver, Work};

use crate::{Error, Real};

/// Blocks of steps grow until they last this long. Their length never affects the path.
const BLOCK_SECONDS: f64 = 0.002;

/// A solver and the history of its run. Serialise it to make a checkpoint: a restored run
/// continues bit for bit.
///
/// ```
/// use std::ops::ControlFlow;
/// use vr_core::{Budget, FiniteSum, Limits, Method, Problem, Recursive, Run};
///
/// let mut problem = Problem::new(FiniteSum::new(9, |x, i, mut g| g[0] = x[0] - i as f64));
/// let mut run = Run::new(Recursive::new(&mut problem, &[0.0], &Method::new2())?);
/// let mut saved = String::new();
/// let _ = run.observe(&mut problem, &Limits::new(Budget::Steps(50)), |run| {
///     saved = serde_json::to_string(run).expect("a run is plain data");
///     ControlFlow::Continue(())
/// })?;
///
/// let longer = Limits::new(Budget::Steps(200));
/// let mut restored: Run<Recursive> = serde_json::from_str(&saved)?;
/// assert_eq!(restored.advance(&mut problem, &longer)?.x, run.advance(&mut problem, &longer)?.x);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run<S> {
    solver: S,
    reviews: Option<Reviews>,
    seconds: f64,
    trace: Vec<Record>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Reviews {
    depth: Depth,
    first: Assessment,
    latest: Assessment,
    work_at_latest: Work,
}

impl<S> Run<S> {
    /// A run that has not started.
    pub fn new(solver: S) -> Self {
        Self { solver, reviews: None, seconds: 0.0, trace: Vec::new() }
    }

    /// The solver's state.
    pub fn solver(&self) -> &S {
        &self.solver
    }

    /// What the latest review found.
    pub fn latest(&self) -> Option<&Assessment> {
        self.reviews.as_ref().map(|reviews| &reviews.latest)
    }

    /// Time spent in steps and reviews so far.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Runs until `limits` say stop. Call it again with a larger budget to go on.
    pub fn advance<P>(
        &mut self,
        problem: &mut P,
        limits: &Limits,
    ) -> Result<Outcome<S::Real>, Error>
    where
        S: Solver<P>,
    {
        self.observe(problem, limits, |_| ControlFlow::Continue(()))
    }

    /// Like [`advance`](Self::advance), but shows the run to `observer` after every block of
    /// steps: every few milliseconds, and at every review. The observer may stop it.
    pub fn observe<P>(
        &mut self,
        problem: &mut P,
        limits: &Limits,
        mut observer: impl FnMut(&Self) -> ControlFlow<()>,
    ) -> Result<Outcome<S::Real>, Error>
    where
        S: Solver<P>,
    {
        let allowance = limits.allowance(self.solver.terms(problem))?;
        let mut reviews = self.first_review(problem, limits)?;
        let mut block_steps = 1;
        loop {
            let next_record = self.record(problem, limits);
            if self.solver.work() == reviews.work_at_latest
                && let Some(status) = reviews.latest.verdict(&reviews.first, limits)
            {
                return Ok(self.outcome(&self.solver, (problem, limits), status, reviews.latest));
            }
            if observer(self).is_break() || limits.is_cancelled() {
                let (status, unknown) = (Status::Interrupted, Assessment::default());
                return Ok(self.outcome(&self.solver, (problem, limits), status, unknown));
            }
            let affordable = allowance.covers(self.solver.work(), self.solver.next_cost(problem));
            if !affordable || self.seconds >= allowance.seconds {
                return Ok(self.close(problem, limits, &reviews));
            }

            let started = Instant::now();
            let block = Block { steps: block_steps, next_record, allowance, limits };
            let took_all = block.run(&mut self.solver, problem, &reviews.work_at_latest);
            if took_all && started.elapsed().as_secs_f64() < BLOCK_SECONDS {
                block_steps *= 2;
            }
            if self.solver.review_is_due(problem, &reviews.work_at_latest) {
                let found = self.solver.assess(problem, limits.depth());
                reviews.latest = self.solver.adapt(found);
                reviews.work_at_latest = self.solver.work();
                self.reviews = Some(reviews);
            }
            self.seconds += started.elapsed().as_secs_f64();
        }
    }

    /// Takes the review that later ones are compared with, unless a comparable one exists.
    fn first_review<P>(&mut self, problem: &mut P, limits: &Limits) -> Result<Reviews, Error>
    where
        S: Solver<P>,
    {
        let depth = limits.depth();
        if let Some(reviews) = self.reviews.filter(|reviews| reviews.depth == depth) {
            return Ok(reviews);
        }
        let started = Instant::now();
        let found = self.solver.assess(problem, depth);
        let has_certificate = found.gradient_norm.or(found.gap).is_some();
        if limits.has_tolerance() && found.is_finite() && found.fault.is_none() && !has_certificate
        {
            return Err(Error::Unsupported {
                request: "a tolerance",
                missing: "an exact gradient",
            });
        }
        let first = self.solver.adapt(found);
        self.seconds += started.elapsed().as_secs_f64();
        let work_at_latest = self.solver.work();
        Ok(*self.reviews.insert(Reviews { depth, first, latest: first, work_at_latest }))
    }

    /// Adds to the trace if that is due, and returns the sample count at which it next is.
    fn record<P>(&mut self, problem: &mut P, limits: &Limits) -> u64
    where
        S: Solver<P>,
    {
        let Some((marks, depth)) = &limits.trace else { return u64::MAX };
        let samples = self.solver.work().samples;
        if self.trace.last().is_none_or(|last| marks.after(last.work.samples) <= samples) {
            self.trace.push(self.measure(&self.solver, problem, limits, *depth));
        }
        marks.after(samples)
    }

    /// It works on a copy, so that the path and the counts stay as they are.
    fn measure<P>(&self, solver: &S, problem: &mut P, limits: &Limits, depth: Depth) -> Record
    where
        S: Solver<P>,
    {
        let assessment = solver.clone().assess(problem, depth);
        let kept = if limits.trace_points { solver.point() } else { &[] };
        let point = kept.iter().map(|x| x.wide()).collect();
        Record { work: solver.work(), seconds: self.seconds, assessment, point }
    }

    /// Judges a run whose budget is spent. It works on a copy, so the run can still go on as
    /// if it had never stopped.
    fn close<P>(&self, problem: &mut P, limits: &Limits, reviews: &Reviews) -> Outcome<S::Real>
    where
        S: Solver<P>,
    {
        let (mut solver, mut found) = (self.solver.clone(), reviews.latest);
        if solver.work() != reviews.work_at_latest {
            found = solver.assess(problem, reviews.depth);
            found = solver.adapt(found);
        }
        let mut status = found.final_verdict(&reviews.first, limits);
        if matches!(status, Status::Budget | Status::NotConverged) && solver.move_to_output() {
            found = solver.assess(problem, reviews.depth);
            status = found.final_verdict(&reviews.first, limits);
        }
        if reviews.depth == Depth::Batch && status == Status::Budget {
            found = solver.assess(problem, Depth::Objective);
        }
        let status = if found.is_finite() { status } else { Status::Diverged };
        self.outcome(&solver, (problem, limits), found.fault.unwrap_or(status), found)
    }

    fn outcome<P>(
        &self,
        solver: &S,
        (problem, limits): (&mut P, &Limits),
        status: Status,
        assessment: Assessment,
    ) -> Outcome<S::Real>
    where
        S: Solver<P>,
    {
        let (x, work) = (DVector::from_column_slice(solver.point()), solver.work());
        let mut trace = self.trace.clone();
        if let Some((Marks::At(_), depth)) = limits.trace
            && status != Status::Interrupted
        {
            trace.pop_if(|last| last.work.steps == work.steps);
            trace.push(self.measure(solver, problem, limits, depth));
        }
        Outcome { status, x, assessment, work, seconds: self.seconds, trace }
    }
}

/// A stretch of steps that nothing interrupts.
struct Block<'a> {
    steps: u64,
    next_record: u64,
    allowance: Allowance,
    limits: &'a Limits,
}

impl Block<'_> {
    /// Steps until something needs the run loop's attention, and says whether nothing did.
    fn run<P, S: Solver<P>>(&self, solver: &mut S, problem: &mut P, last_review: &Work) -> bool {
        S::block(
            #[inline(always)]
            || {
                for _ in 0..self.steps {
                    solver.step(problem);
                    let go_on = self.allowance.covers(solver.work(), solver.next_cost(problem))
                        && solver.work().samples < self.next_record
                        && !solver.review_is_due(problem, last_review)
                        && !self.limits.is_cancelled();
                    if !go_on {
                        return false;
                    }
                }
                true
            },
        )
    }
}
