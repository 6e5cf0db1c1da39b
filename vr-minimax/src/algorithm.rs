//! Algorithm 3.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vr_core::nalgebra::DVector;
use vr_core::nested::Pilot;
use vr_core::{
    Assessment, Buffer, Clock, Depth, Error, Estimator, Iterate, Limits, Method, Outcome,
    Parameters, Real, Run, Schedule, Solver, Status, Step, Work,
};

use crate::{Game, Pair, Player, Saddle};

/// What [`solve`] found.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Solution<F: Real = f64> {
    /// The status, x, and what is known about F there.
    pub outcome: Outcome<F>,
    /// The best answer to x where the game has exact gradients, and otherwise the last y.
    pub y: DVector<F>,
}

/// Runs `method` on `saddle` from `start` until `limits` stop it, with a probed β. See the [crate]
/// page for an example, and [`DescentAscent`] for more control.
pub fn solve<F: Real>(
    saddle: &mut Saddle<impl Game<F>, impl Step<F>, impl Step<F>, F>,
    start: Pair<F>,
    method: &Method,
    limits: &Limits,
) -> Result<Solution<F>, Error> {
    let mut run = Run::new(DescentAscent::new(saddle, start, method, None)?);
    let outcome = run.advance(saddle, limits)?;
    let last = run.solver().y();
    let primal = match outcome.status {
        Status::Interrupted => None,
        _ => saddle.primal((outcome.x.as_slice(), last)).ok().flatten(),
    };
    let y = primal.map_or_else(|| DVector::from_column_slice(last), |primal| primal.y);
    Ok(Solution { outcome, y })
}

/// The state of Algorithm 3: plain data, which can be saved and resumed bit for bit.
///
/// An iteration draws two independent batches and allocates nothing. Under a decaying schedule,
/// β keeps its ratio to α.
///
/// | Status of a [`Run`] | When |
/// |---|---|
/// | `Converged` | ∇F, from an inner solve, meets the tolerance. |
/// | `Diverged` | x or y is not finite, or F ends far above its start. |
/// | `Cycling` | The budget is spent, and without noise the given steps would go round for ever. |
/// | `NotStronglyConvex` | G has no maximum in y. |
///
/// ```
/// use vr_core::{Budget, Limits, Method, Run, Status};
/// use vr_minimax::{Closures, DescentAscent, Saddle, Source};
///
/// // On G = xy, the players circle the origin.
/// let mut saddle = Saddle::new(Closures::new(
///     Source::indices(1),
///     |_, y, _, mut in_x| in_x[0] = y[0],
///     |x, _, _, mut in_y| in_y[0] = x[0],
/// ));
/// let method = Method::sgd().step(0.1);
/// let solver = DescentAscent::new(&mut saddle, (&[1.0], &[1.0]), &method, Some(0.1))?;
/// let outcome = Run::new(solver).advance(&mut saddle, &Limits::new(Budget::Steps(1000)))?;
/// assert_eq!(outcome.status, Status::Cycling);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub struct DescentAscent<F: Real = f64, C = Parameters> {
    x: Iterate<F>,
    y: Iterate<F>,
    h_x: Estimator<F>,
    h_y: Estimator<F>,
    first_beta: f64,
    /// The best answer to the x last reviewed.
    answer: Buffer<F>,
    pilot: Pilot<F, C>,
}

impl<F: Real> DescentAscent<F> {
    /// `method` at `start`, with `beta` as the first step of y. This probes for a step that is
    /// not given.
    ///
    /// A probed α is guarded: whenever a review finds that F has risen, the run goes back to its
    /// best x and the best answer to that, halves α and divides β by √2.
    pub fn new(
        saddle: &mut Saddle<impl Game<F>, impl Step<F>, impl Step<F>, F>,
        start: Pair<F>,
        method: &Method,
        beta: Option<f64>,
    ) -> Result<Self, Error> {
        let parameters = method.parameters(saddle.game.terms())?;
        let (size, seed) = (parameters.batch(), method.seed);
        let mut solver = Self::with_schedule(saddle, start, parameters, beta.unwrap_or(1.0), seed)?;
        let Self { x, y, first_beta, pilot, .. } = &mut solver;
        if beta.is_none() {
            (*first_beta, pilot.work.extra_gradients) =
                saddle.probe_beta((&x.now, &y.now), size, seed);
        }
        pilot.adopt(method, || saddle.probe_alpha((&x.now, &y.now), *first_beta, size, seed));
        Ok(solver)
    }
}

impl<F: Real, C: Schedule> DescentAscent<F, C> {
    /// Follows `schedule` exactly from `start`, with `beta` as the first step of y.
    pub fn with_schedule(
        saddle: &mut Saddle<impl Game<F>, impl Step<F>, impl Step<F>, F>,
        start: Pair<F>,
        schedule: C,
        beta: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        let [x, y] = saddle.start_at(start)?;
        Ok(Self {
            h_x: Estimator::new(x.now.len()),
            h_y: Estimator::new(y.now.len()),
            first_beta: Error::unless_positive("the step of y", beta)?,
            answer: y.now.clone(),
            pilot: Pilot::new(schedule, seed, &x.now, saddle.game.terms())?,
            x,
            y,
        })
    }

    /// The current x.
    pub fn x(&self) -> &[F] {
        &self.x.now
    }

    /// The current y.
    pub fn y(&self) -> &[F] {
        &self.y.now
    }

    /// The estimate hˣ or hʸ that the last step used.
    pub fn estimate(&self, player: Player) -> &[F] {
        player.of((&self.h_x, &self.h_y)).value()
    }

    /// The schedule, and the coming round.
    pub fn clock(&self) -> &Clock<C> {
        &self.pilot.clock
    }

    /// The coming step of y.
    #[inline(always)]
    pub fn beta(&self) -> f64 {
        self.first_beta * self.pilot.inner_factor(self.pilot.clock.upcoming())
    }
}

impl<F: Real, C: Schedule, G: Game<F>, X: Step<F>, Y: Step<F>> Solver<Saddle<G, X, Y, F>>
    for DescentAscent<F, C>
{
    type Real = F;

    #[inline(always)]
    fn step(&mut self, saddle: &mut Saddle<G, X, Y, F>) {
        let beta = self.beta();
        let Self { x, y, h_x, h_y, pilot, .. } = self;
        let round = pilot.tick(&x.now, saddle.game.terms());
        let generator = &mut pilot.clock.generator;

        // (x_t, y_t) and (x_{t−1}, y_{t−1})
        let points = [(&*x.now, &*y.now), (&*x.old, &*y.old)];
        saddle.estimate(Player::Max, h_y, points, (round, generator));
        saddle.ascend(y, h_y.value(), beta);

        // (x_t, y_{t+1}) and (x_{t−1}, y_t)
        let points = [(&*x.now, &*y.now), (&*x.old, &*y.old)];
        saddle.estimate(Player::Min, h_x, points, (round, generator));
        x.advance(&mut saddle.x_step, h_x.value(), F::of(round.step));
    }

    #[inline(always)]
    fn next_cost(&self, saddle: &Saddle<G, X, Y, F>) -> Work {
        self.pilot.next_cost(saddle.game.terms())
    }

    #[inline(always)]
    fn work(&self) -> Work {
        self.pilot.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    #[inline(always)]
    fn terms(&self, saddle: &Saddle<G, X, Y, F>) -> Option<usize> {
        saddle.game.terms()
    }

    fn assess(&mut self, saddle: &mut Saddle<G, X, Y, F>, depth: Depth) -> Assessment {
        let steps = (self.clock().upcoming().step, self.beta());
        let Self { x, y, first_beta, answer, pilot, .. } = self;
        let depth = pilot.depth(depth);
        let mut found = saddle.review(pilot, ((&x.now, &y.now), *first_beta), depth, answer);
        if pilot.take_closing() && saddle.cycles([x.clone(), y.clone()], steps, pilot.work.steps) {
            found.fault = Some(Status::Cycling);
        }
        found
    }

    fn adapt(&mut self, found: Assessment) -> Assessment {
        self.pilot.adapt(found, (&mut self.x.now, &mut self.y.now), &self.answer)
    }

    #[inline(always)]
    fn review_is_due(&self, saddle: &Saddle<G, X, Y, F>, last: &Work) -> bool {
        self.pilot.review_is_due(saddle.game.terms(), last)
    }

    fn move_to_output(&mut self) -> bool {
        self.pilot.move_to_output(&mut self.x.now)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        G::block(steps)
    }
}
