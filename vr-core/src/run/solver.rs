//! What the run loop asks of an algorithm.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{Assessment, Depth};
use crate::Real;

/// The state of an algorithm for problems of type `P`. [`Run`](super::Run) drives any of them.
pub trait Solver<P>: Clone {
    /// The float type of the point.
    type Real: Real;

    /// One iteration.
    fn step(&mut self, problem: &mut P);

    /// What the next iteration will cost. A run stops before one that its budget cannot pay for.
    fn next_cost(&self, problem: &P) -> Work;

    /// What all iterations and assessments have cost so far.
    fn work(&self) -> Work;

    /// The current point.
    fn point(&self) -> &[Self::Real];

    /// Evaluates the current point at least as deeply as asked, if the problem allows. It must
    /// not change the path.
    fn assess(&mut self, problem: &mut P, depth: Depth) -> Assessment;

    /// The number of samples in one pass, for a finite sum.
    fn terms(&self, _problem: &P) -> Option<usize> {
        None
    }

    /// Reacts to a review, for instance with a shorter step. It may go back to an earlier
    /// point, and returns the assessment of the point where it now stands.
    fn adapt(&mut self, found: Assessment) -> Assessment {
        found
    }

    /// Whether to review the run now, given the work at the last review.
    #[inline(always)]
    fn review_is_due(&self, problem: &P, last: &Work) -> bool {
        self.work().is_well_past(last, self.terms(problem), 1)
    }

    /// Moves to the point to report, if that is not the current one, and says whether it did.
    /// It is called on a copy that takes no further step.
    fn move_to_output(&mut self) -> bool {
        false
    }

    /// Runs one block of steps, usually inside [`Oracle::block`](crate::Oracle::block).
    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        steps()
    }
}

/// The cost of a run, or of one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Work {
    /// Iterations.
    pub steps: u64,
    /// Samples drawn, or rows visited. A recursive step counts S.
    pub samples: u64,
    /// The algorithm's own sample gradients. A recursive step counts 2S.
    pub gradients: u64,
    /// Sample evaluations spent on probes and reviews.
    pub extra_gradients: u64,
}

impl Work {
    /// A cost that no budget covers on top of this work. A solver that is stuck ends its run by
    /// asking for it.
    pub fn unaffordable(&self) -> Self {
        let beyond = u64::MAX - self.steps.max(self.samples).max(self.gradients);
        Self { steps: beyond, samples: beyond, gradients: beyond, extra_gradients: 0 }
    }

    /// Whether `intervals` review intervals have gone by since `last`. An interval is one pass
    /// (8192 samples of a stream), 32 steps or an eighth of the run so far, whichever is
    /// longest, so that reviews take an ever smaller share of a long run.
    #[inline(always)]
    pub fn is_well_past(&self, last: &Self, terms: Option<usize>, intervals: u64) -> bool {
        let interval = (last.samples / 8).max(terms.map_or(8192, |n| n as u64));
        self.samples - last.samples >= intervals * interval
            && self.steps - last.steps >= intervals * 32
    }
}

impl AddAssign for Work {
    #[inline(always)]
    fn add_assign(&mut self, more: Self) {
        self.steps += more.steps;
        self.samples += more.samples;
        self.gradients += more.gradients;
        self.extra_gradients += more.extra_gradients;
    }
}
