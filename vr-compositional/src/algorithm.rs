//! Algorithm 4, and SCGD.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vr_core::nested::Pilot;
use vr_core::{
    Assessment, Buffer, Clock, Depth, Error, Estimator, Iterate, Limits, Method, Outcome,
    Parameters, Preset, Real, Round, Run, Schedule, Solver, Status, Step, Work,
};

use crate::{Composed, Composition};

/// SCGD's first averaging weight, unless a momentum is given.
const SCGD_WEIGHT: f64 = 0.1;
/// The steps after which SCGD's rates begin to decay.
const SCGD_DELAY: f64 = 1000.0;

/// Runs Algorithm 4 with `method` on `problem` from `start` until `limits` stop it. See the [crate]
/// page for an example, and [`Tracking`] for more control.
pub fn minimize<F: Real>(
    problem: &mut Composed<impl Composition<F>, impl Step<F>, F>,
    start: &[F],
    method: &Method,
    limits: &Limits,
) -> Result<Outcome<F>, Error> {
    Run::new(Tracking::new(problem, start, method)?).advance(problem, limits)
}

/// The state of Algorithm 4: plain data, which can be saved and resumed bit for bit.
///
/// An iteration draws two independent batches and allocates nothing. With η = 1 nothing averages
/// the inner value, and the method keeps a bias of order 1/S; [`scgd`](Self::scgd) is the
/// baseline that converges.
///
/// | Status of a [`Run`] | When |
/// |---|---|
/// | `Converged` | The exact ∇F meets the tolerance. |
/// | `Diverged` | Something is not finite, or F ends far above its start. |
/// | `Cycling` | The budget is spent, and without noise the given step would oscillate for ever. |
///
/// ```
/// use vr_compositional::{Closures, Composed, Inner, Outer, Source, Tracking};
/// use vr_core::{Method, Solver};
///
/// // F = (2x)²/2.
/// let one = || Source::indices(1);
/// let inner = Inner::new(one(), 1, |x, _, mut y| y[0] = 2.0 * x[0], |_, v, _, mut h| h[0] = 2.0 * v[0]);
/// let outer = Outer::new(one(), |y, _, mut gradient| gradient[0] = y[0]);
/// let mut problem = Composed::new(Closures::new(inner, outer));
/// let mut solver = Tracking::new(&mut problem, &[1.0], &Method::new2().step(0.125))?;
/// solver.step(&mut problem);
/// assert_eq!((solver.y(), solver.estimate(), solver.x()), (&[2.0][..], &[4.0][..], &[0.5][..]));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub struct Tracking<F: Real = f64, C = Parameters> {
    x: Iterate<F>,
    /// The inner estimate, confined to the outer function's domain.
    y: Iterate<F>,
    inner: Estimator<F>,
    h: Estimator<F>,
    pilot: Pilot<F, C>,
    scgd: Option<Average>,
}

/// SCGD's moving average of the inner value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Average {
    first_weight: f64,
    /// Whether the average belongs to the present x.
    is_current: bool,
}

impl<F: Real> Tracking<F> {
    /// `method` at `start`. If the method has no step, this probes for one, and guards it as
    /// [`Method`] describes.
    pub fn new(
        problem: &mut Composed<impl Composition<F>, impl Step<F>, F>,
        start: &[F],
        method: &Method,
    ) -> Result<Self, Error> {
        let parameters = method.parameters(problem.composition.terms())?;
        let mut solver = Self::with_schedule(problem, start, parameters, method.seed)?;
        let probe = || problem.probe_step(&solver.x.now, parameters.batch(), method.seed);
        solver.pilot.adopt(method, probe);
        Ok(solver)
    }

    /// Stochastic compositional gradient descent, the baseline without variance reduction:
    ///
    /// > y ← (1 − β_t)·y + β_t·f₂(x),  x ← x − α_t·∇f₂(x)ᵀ∇f₁(y),
    ///
    /// with α_t = α·(1 + t/1000)^(−¾) and β_t = β·(1 + t/1000)^(−½). `method` is
    /// [`Method::sgd`] with any settings; its momentum is β, by default 0.1.
    pub fn scgd(
        problem: &mut Composed<impl Composition<F>, impl Step<F>, F>,
        start: &[F],
        method: &Method,
    ) -> Result<Self, Error> {
        if method.preset != Preset::Sgd {
            return Err(Error::Conflict("SCGD", method.preset.name()));
        }
        if method.epochs.is_some() || method.checkpoint_batch.is_some() {
            return Err(Error::Conflict("SCGD", "checkpoints"));
        }
        let first_weight = method.momentum.unwrap_or(SCGD_WEIGHT);
        let holds = first_weight > 0.0 && first_weight <= 1.0;
        Error::unless(holds, "the momentum of SCGD", "in (0, 1]", first_weight)?;
        let solver = Self::new(problem, start, &Method { momentum: None, ..*method })?;
        Ok(Self { scgd: Some(Average { first_weight, is_current: false }), ..solver })
    }
}

impl<F: Real, C: Schedule> Tracking<F, C> {
    /// Follows `schedule` exactly, from `start`.
    pub fn with_schedule(
        problem: &mut Composed<impl Composition<F>, impl Step<F>, F>,
        start: &[F],
        schedule: C,
        seed: u64,
    ) -> Result<Self, Error> {
        let (x, length) = (problem.start_at(start)?, problem.composition.inner_length());
        Ok(Self {
            y: Iterate { now: Buffer::zeros(length), old: Buffer::zeros(length) },
            inner: Estimator::new(length),
            h: Estimator::new(start.len()),
            pilot: Pilot::new(schedule, seed, &x.now, problem.composition.terms())?,
            scgd: None,
            x,
        })
    }

    /// The current point.
    pub fn x(&self) -> &[F] {
        &self.x.now
    }

    /// The inner value that the last step used.
    pub fn y(&self) -> &[F] {
        &self.y.now
    }

    /// The estimate h that the last step used.
    pub fn estimate(&self) -> &[F] {
        self.h.value()
    }

    /// The schedule, and the coming round.
    pub fn clock(&self) -> &Clock<C> {
        &self.pilot.clock
    }

    /// The factor by which SCGD's coming rates have decayed: α by its cube, and β by its square.
    #[inline(always)]
    fn decay(&self) -> f64 {
        self.scgd.map_or(1.0, |_| (1.0 + self.pilot.work.steps as f64 / SCGD_DELAY).powf(-0.25))
    }
}

impl<F: Real, C: Schedule, P: Composition<F>, S: Step<F>> Solver<Composed<P, S, F>>
    for Tracking<F, C>
{
    type Real = F;

    #[inline(always)]
    fn step(&mut self, problem: &mut Composed<P, S, F>) {
        let decay = self.decay();
        let Self { x, y, inner, h, pilot, scgd } = self;
        let round = pilot.tick(&x.now, problem.composition.terms());

        let (mut inner_round, mut points) = (round, [&*x.now, &*x.old]);
        if let Some(Average { first_weight, is_current }) = scgd
            && std::mem::replace(is_current, true)
        {
            // A moving average is the recursion with x as its old point too.
            let weight = *first_weight * decay * decay * pilot.inner_factor(round);
            (inner_round, points) = (Round { carry: 1.0 - weight, ..round }, [&*x.now; 2]);
        }
        let generator = &mut pilot.clock.generator;
        problem.track((inner, y), points, (inner_round, generator));
        problem.estimate(h, [(&x.now, &y.now), (&x.old, &y.old)], (round, generator));
        x.advance(&mut problem.step, h.value(), F::of(round.step * decay.powi(3)));
    }

    #[inline(always)]
    fn next_cost(&self, problem: &Composed<P, S, F>) -> Work {
        self.pilot.next_cost(problem.composition.terms())
    }

    #[inline(always)]
    fn work(&self) -> Work {
        self.pilot.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    #[inline(always)]
    fn terms(&self, problem: &Composed<P, S, F>) -> Option<usize> {
        problem.composition.terms()
    }

    fn assess(&mut self, problem: &mut Composed<P, S, F>, depth: Depth) -> Assessment {
        let alpha = self.clock().upcoming().step * self.decay().powi(3);
        let Self { x, y, pilot, .. } = self;
        let depth = pilot.depth(depth);
        let mut found = problem.review(pilot, &x.now, depth);
        if pilot.take_closing() && problem.cycles([x.clone(), y.clone()], alpha, pilot.work.steps) {
            found.fault = Some(Status::Cycling);
        }
        found
    }

    fn adapt(&mut self, found: Assessment) -> Assessment {
        let kept = self.pilot.adapt(found, (&mut self.x.now, &mut []), &[]);
        if let Some(average) = &mut self.scgd {
            average.is_current &= kept == found;
        }
        kept
    }

    #[inline(always)]
    fn review_is_due(&self, problem: &Composed<P, S, F>, last: &Work) -> bool {
        self.pilot.review_is_due(problem.composition.terms(), last)
    }

    fn move_to_output(&mut self) -> bool {
        self.pilot.move_to_output(&mut self.x.now)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        P::block(steps)
    }
}
