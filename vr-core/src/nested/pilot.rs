//! The schedule, the accounts and the step control of a solver with two estimators.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::method::needs_finite_sum;
use crate::{
    Assessment, BatchSize, Buffer, Clock, Depth, Error, Guard, Method, Oracle, Parameters, Problem,
    RandomIterate, Real, Round, Schedule, Step, Trail, Work, generator,
};

/// An objective that is integrated from inexact gradients means nothing once x has grown this many
/// times between two reviews.
const LONGEST_LEAP: f64 = 1e4;

/// What Algorithms 3 and 4 do besides their recursion: they follow a schedule, count their work,
/// review x, and guard a step that nobody chose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub struct Pilot<F: Real = f64, C = Parameters> {
    /// The schedule, and the generator of the batches.
    pub clock: Clock<C>,
    /// The cost so far.
    pub work: Work,
    first_step: f64,
    /// The guard's step, as a share of the probed one.
    annealing: f64,
    guard: Option<Guard<Progress<F>>>,
    trail: Trail<F>,
    random_iterate: Option<RandomIterate<F>>,
    /// The sample evaluations of the last review.
    review_cost: u64,
    is_closing: bool,
}

/// What going back to an earlier point restores: x, y and the random iterate.
type Progress<F> = (Buffer<F>, Buffer<F>, Option<RandomIterate<F>>);

impl<F: Real, C: Schedule> Pilot<F, C> {
    /// Follows `schedule` from `start`, on a sum of `terms` functions or a stream.
    pub fn new(schedule: C, seed: u64, start: &[F], terms: Option<usize>) -> Result<Self, Error> {
        Error::unless_positive("the number of terms", terms.unwrap_or(1) as f64)?;
        let clock = Clock::new(schedule, generator(seed, 0));
        if clock.has_exact_checkpoints() && terms.is_none() {
            return Err(needs_finite_sum("an exact checkpoint"));
        }
        Ok(Self {
            first_step: clock.upcoming().step,
            clock,
            work: Work::default(),
            annealing: 1.0,
            guard: None,
            trail: Trail::new(start),
            random_iterate: None,
            review_cost: 0,
            is_closing: false,
        })
    }

    /// Takes up the rest of `method`: its random iterate and, if it has no step, the one that
    /// `probe` returns with its cost.
    pub fn adopt(&mut self, method: &Method, probe: impl FnOnce() -> (f64, u64)) {
        if method.random_iterate {
            let generator = generator(method.seed, 2);
            self.random_iterate = Some(RandomIterate::new(self.trail.end(), generator));
        }
        if !method.has_step() {
            let (step, gradients) = probe();
            self.clock.step_factor = step;
            self.first_step *= step;
            self.work.extra_gradients += gradients;
            self.guard = Some(Guard::new(1.0, F::epsilon().wide()));
        }
    }

    /// Starts the iteration at `x`: pays for it, and returns its round.
    #[inline(always)]
    pub fn tick(&mut self, x: &[F], terms: Option<usize>) -> Round {
        if let Some(random_iterate) = &mut self.random_iterate {
            random_iterate.offer(x);
        }
        self.work += self.next_cost(terms);
        self.clock.tick()
    }

    /// The work of both estimators in the coming round.
    #[inline(always)]
    pub fn next_cost(&self, terms: Option<usize>) -> Work {
        twice(self.clock.upcoming().cost(terms))
    }

    /// The factor by which the faster variable's rate has fallen at `round`. It follows the
    /// schedule, but only the root of the guard's cuts: each cut then also parts the time scales.
    #[inline(always)]
    pub fn inner_factor(&self, round: Round) -> f64 {
        round.step / self.first_step / self.annealing.sqrt()
    }

    /// Whether the step was probed, and is guarded.
    pub fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    /// How deep a review must go when the run asks for `depth`.
    pub fn depth(&self, depth: Depth) -> Depth {
        if self.is_guarded() { depth.max(Depth::Objective) } else { depth }
    }

    /// Reviews `x` on a `problem` whose oracle gives the outer objective.
    pub fn assess(
        &self,
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        x: &[F],
        depth: Depth,
    ) -> Assessment {
        let (found, _) = problem.assess(x, self.first_step, depth, &self.trail);
        let size = |x: &[F]| x.iter().map(|x| x.wide().abs()).fold(1.0, f64::max);
        let has_leapt = self.is_guarded() && size(x) > LONGEST_LEAP * size(self.trail.end());
        Assessment {
            climb: found.climb.map(|climb| if has_leapt { f64::NAN } else { climb }),
            ..found
        }
    }

    /// Counts a review's sample evaluations. The next one waits until the steps have cost as much.
    pub fn count_review(&mut self, evaluations: u64) {
        // The first one also measures the noise, and says little about the others.
        self.review_cost = if self.work.steps == 0 { 0 } else { evaluations };
        self.work.extra_gradients += evaluations;
    }

    /// [`Solver::review_is_due`](crate::Solver::review_is_due). Reviews fall just before exact
    /// checkpoints where there are any, since an oracle can then share their pass.
    #[inline(always)]
    pub fn review_is_due(&self, terms: Option<usize>, last: &Work) -> bool {
        let patience = if self.clock.has_exact_checkpoints() { 8 } else { 2 };
        let fits = self.clock.upcoming().size == BatchSize::Exact && self.work.steps > last.steps;
        (fits || self.work.is_well_past(last, terms, patience))
            && self.work.gradients - last.gradients >= self.review_cost
    }

    /// [`Solver::adapt`](crate::Solver::adapt). `answer` is the y that goes with `x`. If the guard
    /// goes back, it puts the best point in `x` and its answer in `y`.
    pub fn adapt(
        &mut self,
        mut found: Assessment,
        (x, y): (&mut [F], &mut [F]),
        answer: &[F],
    ) -> Assessment {
        if let Some(guard) = self.guard.as_mut().filter(|_| found.fault.is_none()) {
            let state = || (Buffer::from(&*x), answer.into(), self.random_iterate.clone());
            if let Some(((best_x, best_y, random_iterate), best)) = guard.judge(found, state) {
                x.copy_from_slice(best_x);
                y.copy_from_slice(best_y);
                self.random_iterate.clone_from(random_iterate);
                self.clock.force_checkpoint();
                found = *best;
            }
            // A step of zero could never grow back.
            let annealing = guard.step().max(1e-100);
            self.clock.step_factor *= annealing / self.annealing;
            self.annealing = annealing;
        }
        self.trail.follow(x, &found);
        found
    }

    /// [`Solver::move_to_output`](crate::Solver::move_to_output). It also asks for one more review
    /// of a run whose step was given, which should test for cycling.
    pub fn move_to_output(&mut self, x: &mut [F]) -> bool {
        if let Some(random_iterate) = &self.random_iterate {
            x.copy_from_slice(random_iterate.chosen());
        }
        self.is_closing = !self.is_guarded();
        self.is_closing || self.random_iterate.is_some()
    }

    /// Whether the budget of a run with a given step is spent, so that a review should test for
    /// cycling.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Ends that review: the test is made only once.
    pub fn take_closing(&mut self) -> bool {
        std::mem::take(&mut self.is_closing)
    }
}

#[inline(always)]
pub(super) fn twice(each: Work) -> Work {
    let [samples, gradients] = [each.samples, each.gradients].map(|count| count.saturating_mul(2));
    Work { samples, gradients, ..each }
}
