//! A game paired with each player's step.

use vr_core::nested::{REHEARSAL_BATCH, cycles};
use vr_core::{
    BatchSize, Descent, Error, Estimator, Generator, Iterate, Real, Round, Step, generator,
};

use crate::{Game, Pair, Player};

/// min over x of max over y of G(x, y) + r(x) − s(y): a [`Game`] for G, and for each player a
/// [`Step`] that knows its regulariser, its set and its geometry.
///
/// ```
/// use vr_core::{Budget, Limits, Method};
/// use vr_minimax::{Closures, Saddle, Source, solve};
/// use vr_mirror::{Bounds, Euclidean, NoPenalty, pair};
///
/// // G = x²/2 − xy − (y − 5)²/2 with y in [−1, 1], where the bound binds.
/// let game = Closures::new(
///     Source::indices(1),
///     |x, y, _, mut in_x| in_x[0] = x[0] - y[0],
///     |x, y, _, mut in_y| in_y[0] = 5.0 - x[0] - y[0],
/// );
/// let interval = pair(Euclidean, NoPenalty, Bounds { lower: -1.0, upper: 1.0 })?;
/// let mut saddle = Saddle::new(game).with_y_step(interval);
/// let limits = Limits::new(Budget::Steps(1000)).tolerance(1e-9);
/// let found = solve(&mut saddle, (&[0.0_f64], &[0.0]), &Method::spider(), &limits)?;
/// assert!((found.outcome.x[0] - 1.0).abs() < 1e-8 && found.y[0] == 1.0);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct Saddle<G: Game<F>, X = Descent, Y = Descent, F: Real = f64> {
    /// Gives G.
    pub game: G,
    /// Moves x.
    pub x_step: X,
    /// Moves y. Like every step it descends, and is given −hʸ.
    pub y_step: Y,
    batch: G::Batch,
    exact: Vec<f64>,
    negated: Vec<F>,
}

impl<G: Game<F>, F: Real> Saddle<G, Descent, Descent, F> {
    /// A game in which both players take plain gradient steps.
    pub fn new(game: G) -> Self {
        Self::with_steps(game, Descent, Descent)
    }
}

impl<G: Game<F>, X: Step<F>, Y: Step<F>, F: Real> Saddle<G, X, Y, F> {
    fn with_steps(game: G, x_step: X, y_step: Y) -> Self {
        let (batch, exact, negated) = Default::default();
        Self { game, x_step, y_step, batch, exact, negated }
    }

    /// The same game, where x takes `step`.
    pub fn with_x_step<S: Step<F>>(self, step: S) -> Saddle<G, S, Y, F> {
        Saddle::with_steps(self.game, step, self.y_step)
    }

    /// The same game, where y takes `step`.
    pub fn with_y_step<S: Step<F>>(self, step: S) -> Saddle<G, X, S, F> {
        Saddle::with_steps(self.game, self.x_step, step)
    }

    /// Checks that a start suits the game and the steps, and makes it feasible.
    pub(crate) fn start_at(&mut self, (x, y): Pair<F>) -> Result<[Iterate<F>; 2], Error> {
        Error::unless_positive("the number of terms", self.game.terms().unwrap_or(1) as f64)?;
        let lengths = self.game.dimensions().unwrap_or((x.len(), y.len()));
        Error::unless_length("the start of x", lengths.0, x.len())?;
        Error::unless_length("the start of y", lengths.1, y.len())?;
        self.exact.reserve(x.len().max(y.len()));
        self.negated.reserve(y.len());
        Ok([Iterate::new(x, &mut self.x_step)?, Iterate::new(y, &mut self.y_step)?])
    }

    /// Equation (2.4) for one player's gradient, at a point and the one before it.
    #[inline(always)]
    pub(crate) fn estimate(
        &mut self,
        player: Player,
        h: &mut Estimator<F>,
        points: [Pair<F>; 2],
        (round, generator): (Round, &mut Generator),
    ) {
        let (Self { game, batch, exact, .. }, carry) = (self, F::of(round.carry));
        if let BatchSize::Sampled(size) = round.size {
            game.draw(player, generator, size, batch);
            h.update(
                carry,
                #[inline(always)]
                |h| game.add_difference(player, batch, points, carry, h),
            );
        } else {
            exact.resize(h.value().len(), 0.0);
            let is_given = game.exact_gradient(player, points[0], exact);
            assert!(is_given, "a game that gives its terms must give its exact gradients");
            h.set(exact);
        }
    }

    /// Moves y along `h`.
    #[inline(always)]
    pub(crate) fn ascend(&mut self, y: &mut Iterate<F>, h: &[F], beta: f64) {
        self.negated.clear();
        self.negated.extend(h.iter().map(|&h| -h));
        y.advance(&mut self.y_step, &self.negated, F::of(beta));
    }

    /// Whether the players would cycle from here with these steps, even without noise.
    pub(crate) fn cycles(
        &mut self,
        [mut x, mut y]: [Iterate<F>; 2],
        (alpha, beta): (f64, f64),
        steps: u64,
    ) -> bool {
        let size = match self.game.terms() {
            Some(..=REHEARSAL_BATCH) => BatchSize::Exact,
            _ => BatchSize::Sampled(REHEARSAL_BATCH),
        };
        let round = Round { size, carry: 0.0, step: alpha };
        let [mut h_x, mut h_y] = [&x, &y].map(|z| Estimator::new(z.now.len()));
        cycles(steps, || {
            let same_batch = || generator(0, 0);
            let at = [(&*x.now, &*y.now); 2];
            self.estimate(Player::Max, &mut h_y, at, (round, &mut same_batch()));
            self.ascend(&mut y, h_y.value(), beta);
            let at = [(&*x.now, &*y.now); 2];
            self.estimate(Player::Min, &mut h_x, at, (round, &mut same_batch()));
            x.advance(&mut self.x_step, h_x.value(), F::of(alpha));
            [&*x.now, &*y.now].concat()
        })
    }
}
