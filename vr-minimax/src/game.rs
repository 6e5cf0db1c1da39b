//! What a minimax problem tells the solver.

use vr_core::{Assessment, Depth, Generator, Real, two_points};

/// A point (x, y).
pub type Pair<'a, F = f64> = (&'a [F], &'a [F]);

/// One of the two sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Player {
    /// x, which minimises.
    Min,
    /// y, which maximises.
    Max,
}

impl Player {
    /// This player's part of a pair (x, y).
    #[inline(always)]
    pub fn of<T>(self, (x, y): (T, T)) -> T {
        match self {
            Self::Min => x,
            Self::Max => y,
        }
    }
}

/// Stochastic partial gradients of G(x, y) = E g(x, y; ξ).
///
/// Only [`draw`](Self::draw) and [`add_gradient`](Self::add_gradient) are required. Each other
/// method unlocks something, or makes it faster. [`Closures`](crate::Closures) builds a game from
/// closures.
///
/// ```
/// use vr_core::rand::RngExt;
/// use vr_core::{Budget, Generator, Limits, Method};
/// use vr_minimax::{Game, Pair, Player, Saddle, solve};
///
/// /// g = y·(x − ξ) − y²/2, with ξ uniform on [0, 2]. A batch is its mean ξ.
/// struct Chase;
/// impl Game for Chase {
///     type Batch = f64;
///     fn draw(&mut self, _: Player, generator: &mut Generator, size: usize, batch: &mut f64) {
///         *batch = (0..size).map(|_| generator.random_range(0.0..2.0)).sum::<f64>() / size as f64;
///     }
///     fn add_gradient(&mut self, of: Player, xi: &f64, (x, y): Pair, weight: f64, out: &mut [f64]) {
///         out[0] += weight * of.of((y[0], x[0] - xi - y[0]));
///     }
/// }
///
/// let limits = Limits::new(Budget::Steps(5000));
/// let found = solve(&mut Saddle::new(Chase), (&[5.0], &[0.0]), &Method::storm(), &limits)?;
/// assert!((found.outcome.x[0] - 1.0).abs() < 0.1);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub trait Game<F: Real = f64> {
    /// Everything random about one batch.
    type Batch: Default;

    /// Overwrites `batch` with `size` fresh samples, for the estimator of `player`. A review uses
    /// one batch for both players.
    fn draw(
        &mut self,
        player: Player,
        generator: &mut Generator,
        size: usize,
        batch: &mut Self::Batch,
    );

    /// `out += weight ·` the batch's mean ∇ₓg or ∇ᵧg. It must draw nothing: the same batch is
    /// evaluated at two points.
    fn add_gradient(
        &mut self,
        player: Player,
        batch: &Self::Batch,
        at: Pair<F>,
        weight: F,
        out: &mut [F],
    );

    /// `out +=` that gradient at `now`, less `carry` times that at `old`. Override it to share
    /// work between the two points. At `carry` = 0, `old` is stale and must not be used.
    #[inline(always)]
    fn add_difference(
        &mut self,
        player: Player,
        batch: &Self::Batch,
        [now, old]: [Pair<F>; 2],
        carry: F,
        out: &mut [F],
    ) {
        two_points(now, old, carry, |at, weight| self.add_gradient(player, batch, at, weight, out));
    }

    /// The batch's mean g. Without it, reviews must integrate ∇F to see whether F falls.
    fn batch_value(&mut self, _batch: &Self::Batch, _at: Pair<F>) -> Option<f64> {
        None
    }

    /// The lengths of x and y, so that a wrong start is refused.
    fn dimensions(&self) -> Option<(usize, usize)> {
        None
    }

    /// The n of a finite sum. A game that gives it also gives
    /// [`exact_gradient`](Self::exact_gradient).
    fn terms(&self) -> Option<usize> {
        None
    }

    /// G(x, y).
    fn exact_value(&mut self, _at: Pair<F>) -> Option<f64> {
        None
    }

    /// Overwrites `out` with ∇ₓG or ∇ᵧG, and says whether it could. A tolerance needs it.
    fn exact_gradient(&mut self, _player: Player, _at: Pair<F>, _out: &mut [f64]) -> bool {
        false
    }

    /// Where the best answer to `x` has a closed form: writes it in `answer`, and assesses F and
    /// any regulariser at `x`. Reviews then need no inner solve. It also returns the sample
    /// evaluations that it took.
    fn review(&mut self, _x: &[F], _depth: Depth, _answer: &mut [F]) -> Option<(Assessment, u64)> {
        None
    }

    /// Runs one block of steps. Override it to enable vector instructions for the whole block.
    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        steps()
    }
}
