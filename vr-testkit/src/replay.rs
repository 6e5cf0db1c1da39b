//! Given batches and coins in place of random ones.

use std::collections::VecDeque;

use vr_core::{Generator, Oracle, Round, Schedule};

/// An oracle that hands out given batches, in order.
///
/// A draw whose size is not that of the next given batch, such as a review's, is left to the
/// oracle. So check with [`is_spent`](Self::is_spent) that the solver took them all.
///
/// ```
/// use vr_core::{Descent, Method};
/// use vr_testkit::{Replay, Variant, Wave, noise};
///
/// let replay = Replay::new(Wave::default(), [vec![2]]);
/// let sgd = Method::sgd().step(0.1).batch(1).parameters(None)?;
/// let mut path = Variant::Correct.start(replay, Descent, sgd, &[0.0], 0);
/// assert!((path.advance().h[0] - noise(0.0, 2)).abs() < 1e-15 && path.oracle().is_spent());
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct Replay<O: Oracle> {
    oracle: O,
    batches: VecDeque<O::Batch>,
}

impl<O: Oracle> Replay<O> {
    /// `oracle`, with `batches` as its next draws.
    pub fn new(oracle: O, batches: impl IntoIterator<Item = O::Batch>) -> Self {
        Self { oracle, batches: batches.into_iter().collect() }
    }

    /// Gives more batches.
    pub fn extend(&mut self, batches: impl IntoIterator<Item = O::Batch>) {
        self.batches.extend(batches);
    }

    /// Whether every given batch has been drawn.
    pub fn is_spent(&self) -> bool {
        self.batches.is_empty()
    }
}

impl<Sample, O: Oracle<Batch = Vec<Sample>>> Oracle for Replay<O> {
    type Batch = Vec<Sample>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<Sample>) {
        match self.batches.pop_front_if(|next| next.len() == size) {
            Some(given) => *batch = given,
            None => self.oracle.draw(generator, size, batch),
        }
    }

    fn add_gradient(&mut self, batch: &Vec<Sample>, x: &[f64], weight: f64, out: &mut [f64]) {
        self.oracle.add_gradient(batch, x, weight, out);
    }

    fn add_difference(
        &mut self,
        batch: &Vec<Sample>,
        x: &[f64],
        old: &[f64],
        c: f64,
        out: &mut [f64],
    ) {
        self.oracle.add_difference(batch, x, old, c, out);
    }

    forward_optional_methods!();
}

/// A schedule whose checkpoint coins fall as given.
///
/// It asks the real schedule again until the coin falls right, so every round is the real
/// schedule's own. Past the given coins, they fall freely.
///
/// ```
/// use vr_core::{Method, Schedule, generator};
///
/// let coins = vr_testkit::Coins::new(Method::page().parameters(None)?, [true, true, false]);
/// assert_eq!([1, 2].map(|t| coins.round(t, &mut generator(0, 0)).carry), [0.0, 1.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Coins<C> {
    schedule: C,
    checkpoints: Vec<bool>,
}

impl<C> Coins<C> {
    /// `schedule`, where `checkpoints` says of each iteration whether its carry is 0.
    pub fn new(schedule: C, checkpoints: impl Into<Vec<bool>>) -> Self {
        Self { schedule, checkpoints: checkpoints.into() }
    }
}

impl<C: Schedule> Schedule for Coins<C> {
    fn round(&self, t: u64, generator: &mut Generator) -> Round {
        let coin = self.checkpoints.get(t as usize);
        (0..100_000)
            .map(|_| self.schedule.round(t, generator))
            .find(|round| coin.is_none_or(|&checkpoint| checkpoint == (round.carry == 0.0)))
            .expect("the schedule can make the given coin fall")
    }
}
