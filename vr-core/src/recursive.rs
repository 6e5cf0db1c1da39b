//! Algorithm 1, and with a mirror step Algorithm 5.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::guard::Guard;
use crate::method::needs_finite_sum;
use crate::{
    Assessment, BatchSize, Buffer, Clock, Depth, Error, Estimator, Iterate, Limits, Method, Oracle,
    Outcome, Parameters, Problem, RandomIterate, Real, Run, Schedule, Solver, Step, Trail, Work,
    generator,
};

/// Runs `method` on `oracle` from `start` until `limits` stop it. See the [crate] page for an
/// example, and [`Run`] for more control.
pub fn minimize<F: Real>(
    oracle: impl Oracle<F>,
    start: &[F],
    method: &Method,
    limits: &Limits,
) -> Result<Outcome<F>, Error> {
    let mut problem = Problem::new(oracle);
    Run::new(Recursive::new(&mut problem, start, method)?).advance(&mut problem, limits)
}

/// The state of Algorithm 1: plain data, which can be saved and resumed bit for bit.
///
/// Each iteration draws a batch, updates the [`Estimator`] h at (x_t, x_{t−1}), and takes the
/// problem's [`Step`] against h. It costs one or two batch gradients and a few passes over x,
/// and allocates nothing.
///
/// ```
/// use vr_core::{FiniteSum, Method, Problem, Recursive, Solver};
///
/// let mut problem = Problem::new(FiniteSum::new(1, |x, _, mut gradient| gradient[0] = x[0]));
/// let mut solver = Recursive::new(&mut problem, &[8.0], &Method::sgd().step(0.5))?;
/// solver.step(&mut problem);
/// assert_eq!((solver.x(), solver.estimate()), (&[4.0][..], &[8.0][..]));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub struct Recursive<F: Real = f64, C = Parameters> {
    x: Iterate<F>,
    h: Estimator<F>,
    clock: Clock<C>,
    work: Work,
    /// Whether ∇F(x) is in `h` already, for the coming exact checkpoint.
    h_is_exact: bool,
    trail: Trail<F>,
    /// The gradient mapping keeps this step, so that its norms can be compared.
    first_step: f64,
    guard: Option<Guard<Progress<F>>>,
    random_iterate: Option<RandomIterate<F>>,
}

/// What going back to an earlier point restores.
type Progress<F> = (Buffer<F>, Option<RandomIterate<F>>);

impl<F: Real> Recursive<F> {
    /// `method` at `start`. If the method has no step, this probes for one.
    pub fn new(
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        start: &[F],
        method: &Method,
    ) -> Result<Self, Error> {
        let parameters = method.parameters(problem.oracle.terms())?;
        let mut solver = Self::with_schedule(problem, start, parameters, method.seed)?;
        if !method.has_step() {
            let generator = generator(method.seed, 1);
            let (step, gradients) = problem.probe_step(solver.x(), parameters.batch(), generator);
            solver.clock.step_factor = step;
            solver.first_step *= step;
            solver.work.extra_gradients += gradients;
            solver.guard = Some(Guard::new(step, F::epsilon().wide()));
        }
        Ok(if method.random_iterate { solver.with_random_iterate(method.seed) } else { solver })
    }
}

impl<F: Real, C: Schedule> Recursive<F, C> {
    /// Follows `schedule` exactly, from `start`.
    pub fn with_schedule(
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        start: &[F],
        schedule: C,
        seed: u64,
    ) -> Result<Self, Error> {
        let x = problem.start_at(start)?;
        let clock = Clock::new(schedule, generator(seed, 0));
        let (mut h, mut work) = (Estimator::new(start.len()), Work::default());
        let h_is_exact = clock.has_exact_checkpoints();
        if h_is_exact {
            let request = "an exact checkpoint";
            work.extra_gradients = problem.oracle.terms().ok_or(needs_finite_sum(request))? as u64;
            if !problem.load_exact_gradient(&x.now) {
                return Err(Error::Unsupported { request, missing: "an exact gradient" });
            }
            h.set(&problem.gradient);
        }
        Ok(Self {
            h,
            work,
            h_is_exact,
            trail: Trail::new(&x.now),
            first_step: clock.upcoming().step,
            guard: None,
            random_iterate: None,
            x,
            clock,
        })
    }

    /// Makes a run return x_τ, with τ uniform on {0, …, T − 1}, unless it converges.
    #[must_use]
    pub fn with_random_iterate(mut self, seed: u64) -> Self {
        self.random_iterate = Some(RandomIterate::new(self.x(), generator(seed, 2)));
        self
    }

    /// The current point.
    pub fn x(&self) -> &[F] {
        &self.x.now
    }

    /// The estimate h that the last step used.
    pub fn estimate(&self) -> &[F] {
        self.h.value()
    }

    /// The schedule, and the coming round.
    pub fn clock(&self) -> &Clock<C> {
        &self.clock
    }

    fn checkpoint_is_next(&self) -> bool {
        self.clock.upcoming().size == BatchSize::Exact
    }

    #[cold]
    fn exact_checkpoint(&mut self, problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>) {
        if std::mem::take(&mut self.h_is_exact) {
            // That extra gradient turns out to be the algorithm's own.
            self.work.extra_gradients -= problem.oracle.terms().unwrap_or(0) as u64;
        } else {
            problem.load_exact_gradient(&self.x.now);
            self.h.set(&problem.gradient);
        }
    }
}

impl<F: Real, C: Schedule, O: Oracle<F>, S: Step<F>> Solver<Problem<O, S, F>> for Recursive<F, C> {
    type Real = F;

    #[inline(always)]
    fn step(&mut self, problem: &mut Problem<O, S, F>) {
        let round = self.clock.tick();
        let (carry, alpha) = (F::of(round.carry), F::of(round.step));
        if let BatchSize::Sampled(size) = round.size {
            let (Problem { oracle, batch, .. }, x) = (&mut *problem, &self.x);
            oracle.draw(&mut self.clock.generator, size, batch);
            oracle.update(batch, &x.now, &x.old, carry, &mut self.h);
        } else {
            self.exact_checkpoint(problem);
        }
        if let Some(random_iterate) = &mut self.random_iterate {
            random_iterate.offer(&self.x.now);
        }
        if self.clock.upcoming().carry == 0.0 {
            // Nothing will read the old point, and leaving it alone spares the cache.
            problem.step.apply(&mut self.x.now, self.h.value(), alpha);
        } else {
            self.x.advance(&mut problem.step, self.h.value(), alpha);
        }
        self.work += round.cost(problem.oracle.terms());
    }

    #[inline(always)]
    fn next_cost(&self, problem: &Problem<O, S, F>) -> Work {
        self.clock.upcoming().cost(problem.oracle.terms())
    }

    #[inline(always)]
    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    #[inline(always)]
    fn terms(&self, problem: &Problem<O, S, F>) -> Option<usize> {
        problem.oracle.terms()
    }

    fn assess(&mut self, problem: &mut Problem<O, S, F>, depth: Depth) -> Assessment {
        let depth = match self.guard {
            Some(_) if self.checkpoint_is_next() => Depth::Gradient,
            Some(_) => depth.max(Depth::Objective),
            None => depth,
        };
        let (found, samples) = problem.assess(&self.x.now, self.first_step, depth, &self.trail);
        self.work.extra_gradients += samples;
        if found.gradient_norm.is_some() && self.checkpoint_is_next() {
            self.h.set(&problem.gradient);
            self.h_is_exact = true;
        }
        found
    }

    fn adapt(&mut self, mut found: Assessment) -> Assessment {
        if let Some(guard) = &mut self.guard {
            let state = || (self.x.now.clone(), self.random_iterate.clone());
            if let Some(((x, random_iterate), best)) = guard.judge(found, state) {
                self.x.now.copy_from_slice(x);
                self.random_iterate.clone_from(random_iterate);
                self.h_is_exact = false;
                self.clock.force_checkpoint();
                found = *best;
            }
            self.clock.step_factor = guard.step();
        }
        self.trail.follow(&self.x.now, &found);
        found
    }

    #[inline(always)]
    fn review_is_due(&self, problem: &Problem<O, S, F>, last: &Work) -> bool {
        let pass = problem.oracle.terms();
        // A review at an exact checkpoint costs nothing, so others are put off in its favour.
        let patience = if self.clock.has_exact_checkpoints() { 4 } else { 1 };
        let is_free = self.checkpoint_is_next() && self.work.steps > last.steps;
        is_free || self.work.is_well_past(last, pass, patience)
    }

    fn move_to_output(&mut self) -> bool {
        let Some(random_iterate) = &self.random_iterate else { return false };
        self.x.now.copy_from_slice(random_iterate.chosen());
        true
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        O::block(steps)
    }
}
