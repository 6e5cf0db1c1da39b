//! Plausible mistakes, as wrappers around the shipped solver's oracle and schedule.

use vr_core::{Generator, Oracle, Round, Schedule, generator};

/// The estimator as it should be, or with one mistake. [`start`](Self::start) runs it with any
/// step; a solver with several estimators takes [`oracle`](Self::oracle) and
/// [`schedule`](Self::schedule) apart.
///
/// The wrappers know a checkpoint by its carry of 0, so most of them need η < 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// No mistake.
    Correct,
    /// New samples are drawn for the old point.
    Fresh,
    /// The old point stays at the last checkpoint.
    Stale,
    /// Plain momentum, h ← (1 − η)·h + η·g(x), with no difference term.
    NoCorrection,
    /// η and 1 − η change places.
    Swap,
    /// There is no checkpoint after the first.
    NoRestart,
    /// Iteration 1 is a checkpoint too.
    ExtraCheckpoint,
    /// The old point is evaluated even where its weight is 0.
    UnusedOldGradient,
}

impl Variant {
    /// `oracle` with this mistake, if it is an oracle's. `seed` is for the fresh samples.
    pub fn oracle<O: Oracle>(self, oracle: O, seed: u64) -> VariantOracle<O> {
        VariantOracle {
            oracle,
            variant: self,
            checkpoint: Vec::new(),
            size: 0,
            fresh: O::Batch::default(),
            // Far from the few streams that solvers use.
            generator: generator(seed, 1 << 32),
        }
    }

    /// `schedule` with this mistake, if it is a schedule's.
    pub fn schedule<C: Schedule>(self, schedule: C) -> VariantSchedule<C> {
        VariantSchedule { schedule, variant: self }
    }
}

/// An oracle with the mistake of a [`Variant`].
pub struct VariantOracle<O: Oracle> {
    /// The correct oracle.
    pub oracle: O,
    variant: Variant,
    checkpoint: Vec<f64>,
    size: usize,
    fresh: O::Batch,
    generator: Generator,
}

impl<O: Oracle> Oracle for VariantOracle<O> {
    type Batch = O::Batch;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut O::Batch) {
        self.size = size;
        self.oracle.draw(generator, size, batch);
    }

    fn add_gradient(&mut self, batch: &O::Batch, x: &[f64], weight: f64, out: &mut [f64]) {
        self.oracle.add_gradient(batch, x, weight, out);
    }

    fn add_difference(
        &mut self,
        batch: &O::Batch,
        x: &[f64],
        old: &[f64],
        carry: f64,
        out: &mut [f64],
    ) {
        let oracle = &mut self.oracle;
        match self.variant {
            Variant::Fresh if carry != 0.0 => {
                oracle.draw(&mut self.generator, self.size, &mut self.fresh);
                oracle.add_gradient(batch, x, 1.0, out);
                oracle.add_gradient(&self.fresh, old, -carry, out);
            }
            Variant::Stale => {
                if carry == 0.0 {
                    x.clone_into(&mut self.checkpoint);
                }
                oracle.add_difference(batch, x, &self.checkpoint, carry, out);
            }
            Variant::NoCorrection => oracle.add_gradient(batch, x, 1.0 - carry, out),
            Variant::UnusedOldGradient => {
                oracle.add_gradient(batch, x, 1.0, out);
                oracle.add_gradient(batch, old, -carry, out);
            }
            _ => oracle.add_difference(batch, x, old, carry, out),
        }
    }

    forward_optional_methods!();
}

/// A schedule with the mistake of a [`Variant`].
#[derive(Debug, Clone)]
pub struct VariantSchedule<C> {
    schedule: C,
    variant: Variant,
}

impl<C: Schedule> Schedule for VariantSchedule<C> {
    fn round(&self, t: u64, generator: &mut Generator) -> Round {
        let round = self.schedule.round(t, generator);
        let mut like_iteration =
            |t| Round { step: round.step, ..self.schedule.round(t, generator) };
        match self.variant {
            Variant::Swap if round.carry != 0.0 => Round { carry: 1.0 - round.carry, ..round },
            Variant::NoRestart if t > 0 && round.carry == 0.0 => like_iteration(1),
            Variant::ExtraCheckpoint if t == 1 => like_iteration(0),
            _ => round,
        }
    }
}
