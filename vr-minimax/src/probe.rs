//! One player's view of the game, for the step probes and the derivative check.

use vr_core::{Error, Generator, Mismatch, Oracle, Problem, Real, Step, check_gradient, generator};

use crate::{Game, Pair, Player, Saddle};

/// The steps by which y answers each x that the probe tries. Their sum is about 1/μ when y is
/// well conditioned, so the probe sees the curvature of F rather than that of G.
const ANSWER_STEPS: u64 = 3;

/// What one player minimises while the other stands still: g for x, and −g for y.
struct Side<'a, G, F> {
    game: &'a mut G,
    player: Player,
    other: &'a [F],
}

impl<G: Game<F>, F: Real> Oracle<F> for Side<'_, G, F> {
    type Batch = G::Batch;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut G::Batch) {
        self.game.draw(self.player, generator, size, batch);
    }

    fn add_gradient(&mut self, batch: &G::Batch, own: &[F], weight: F, out: &mut [F]) {
        let (at, weight) =
            self.player.of((((own, self.other), weight), ((self.other, own), -weight)));
        self.game.add_gradient(self.player, batch, at, weight, out);
    }

    fn batch_loss(&mut self, batch: &G::Batch, own: &[F]) -> Option<f64> {
        let (at, sign) = self.player.of((((own, self.other), 1.0), ((self.other, own), -1.0)));
        Some(sign * self.game.batch_value(batch, at)?)
    }
}

/// ∇ₓg, once y has taken a few steps on the same batch.
struct Answered<'a, G, Y, F> {
    game: &'a mut G,
    y_step: &'a mut Y,
    y: &'a [F],
    beta: F,
}

impl<G: Game<F>, Y: Step<F>, F: Real> Oracle<F> for Answered<'_, G, Y, F> {
    type Batch = G::Batch;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut G::Batch) {
        self.game.draw(Player::Min, generator, size, batch);
    }

    fn add_gradient(&mut self, batch: &G::Batch, x: &[F], weight: F, out: &mut [F]) {
        let (mut y, mut h) = (self.y.to_vec(), self.y.to_vec());
        for _ in 0..ANSWER_STEPS {
            h.fill(F::zero());
            self.game.add_gradient(Player::Max, batch, (x, &y), -F::one(), &mut h);
            self.y_step.apply(&mut y, &h, self.beta);
        }
        self.game.add_gradient(Player::Min, batch, (x, &y), weight, out);
    }
}

impl<G: Game<F>, X: Step<F>, Y: Step<F>, F: Real> Saddle<G, X, Y, F> {
    /// Compares one batch's gradient in the variable of `player` with central differences of its
    /// value, as [`check_gradient`] does, and lists the coordinates that differ.
    ///
    /// ```
    /// use vr_minimax::{Closures, Player, Saddle, Source};
    ///
    /// // ∇ᵧg lacks its factor of two.
    /// let game = Closures::new(
    ///     Source::indices(1),
    ///     |_, y, _, mut in_x| in_x[0] = y[0],
    ///     |x, y, _, mut in_y| in_y[0] = x[0] - y[0],
    /// );
    /// let mut saddle = Saddle::new(game.with_value(|x, y, _| x[0] * y[0] - y[0] * y[0]));
    /// assert!(saddle.check_gradient(Player::Min, (&[0.3], &[0.7]))?.is_empty());
    /// assert_eq!(saddle.check_gradient(Player::Max, (&[0.3], &[0.7]))?.len(), 1);
    /// # Ok::<(), vr_core::Error>(())
    /// ```
    pub fn check_gradient(&mut self, player: Player, at: Pair<F>) -> Result<Vec<Mismatch>, Error> {
        let [x, y] = self.start_at(at)?.map(|z| z.now);
        let (own, other, sign) = player.of(((&x, &y, 1.0), (&y, &x, -1.0)));
        let side = Side { game: &mut self.game, player, other };
        let in_terms_of_g = |found: Mismatch| Mismatch {
            gradient: sign * found.gradient,
            finite_difference: sign * found.finite_difference,
            ..found
        };
        Ok(check_gradient(&mut Problem::new(side), own)?.into_iter().map(in_terms_of_g).collect())
    }

    /// A first β for batches of `size`, and the gradients that it took.
    pub(crate) fn probe_beta(&mut self, (x, y): Pair<F>, size: usize, seed: u64) -> (f64, u64) {
        let y = self.nudged(y);
        let side = Side { game: &mut self.game, player: Player::Max, other: x };
        Problem::with_step(side, &mut self.y_step).probe_step(&y, size, generator(seed, 3))
    }

    /// A first α to go with `beta`, and the gradients that it took. It must suit the curvature of
    /// G as well as that of F, since either may be the flatter.
    pub(crate) fn probe_alpha(
        &mut self,
        (x, y): Pair<F>,
        beta: f64,
        size: usize,
        seed: u64,
    ) -> (f64, u64) {
        let y = &self.nudged(y);
        let Self { game, x_step, y_step, .. } = self;
        let side = Side { game: &mut *game, player: Player::Min, other: y };
        let for_g = Problem::with_step(side, &mut *x_step).probe_step(x, size, generator(seed, 1));
        let answered = Answered { game, y_step, y, beta: F::of(beta) };
        let for_f = Problem::with_step(answered, x_step).probe_step(x, size, generator(seed, 1));
        (for_g.0.min(for_f.0), for_g.1 + for_f.1 * (ANSWER_STEPS + 1))
    }

    /// A feasible point near `y`. A start often has a gradient of zero, which shows no curvature.
    fn nudged(&mut self, y: &[F]) -> Vec<F> {
        let nudge =
            |(i, &y): (usize, &F)| y + (y.abs() + F::one()) * F::of(0.01 / (1 + i % 3) as f64);
        let mut nudged: Vec<F> = y.iter().enumerate().map(nudge).collect();
        if self.y_step.prepare(&mut nudged).is_ok() { nudged } else { y.to_vec() }
    }
}
