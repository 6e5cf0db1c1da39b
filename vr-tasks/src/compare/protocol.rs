//! The rules that are the same for every method.

use serde::Serialize;
use vr_core::{Budget, Error, Limits};

/// The seeds on which each setting is tried. The final runs have the ones after them.
pub(super) const TUNING_SEEDS: u64 = 2;

/// The budget of a run, the effort of tuning, and the number of runs.
///
/// ```
/// use vr_tasks::compare::Protocol;
///
/// let quick = Protocol { seeds: 5, trials: 8, ..Protocol::new(100_000) };
/// assert!(quick.check().is_ok() && Protocol { seeds: 1, ..quick }.check().is_err());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Protocol {
    /// The samples that one run may draw.
    pub budget: u64,
    /// Counts the budget in gradients, of which a recursive step takes two for each sample.
    pub in_gradients: bool,
    /// The settings that each method may try, at most 1000; 16 by default. With 0, each method
    /// chooses its own.
    pub trials: usize,
    /// The final runs of each method, from 2 to 1000; 10 by default.
    pub seeds: usize,
    /// The first seed.
    pub seed: u64,
    /// How often a final run is measured, from 1 to 1000; 30 by default.
    pub marks: usize,
}

impl Protocol {
    /// The defaults, for runs of this many samples.
    pub fn new(budget: u64) -> Self {
        Self { budget, in_gradients: false, trials: 16, seeds: 10, seed: 0, marks: 30 }
    }

    /// Checks that each value is in its range.
    pub fn check(&self) -> Result<(), Error> {
        let Self { budget, trials, seeds, marks, .. } = *self;
        Error::unless(budget > 0, "the budget", "at least one sample", budget as f64)?;
        Error::unless(trials <= 1000, "the number of trials", "at most 1000", trials as f64)?;
        let holds = (2..=1000).contains(&seeds);
        Error::unless(holds, "the number of seeds", "from 2 to 1000", seeds as f64)?;
        let holds = (1..=1000).contains(&marks);
        Error::unless(holds, "the number of marks", "from 1 to 1000", marks as f64).map(drop)
    }

    pub(super) fn limits(&self) -> Limits {
        let limits = Limits::new(Budget::Samples(self.budget));
        if self.in_gradients { limits.and(Budget::Gradients(self.budget)) } else { limits }
    }

    /// Where a final run is measured: evenly on a log axis, from a hundredth of the budget.
    pub(super) fn final_marks(&self) -> Vec<u64> {
        let share = |back: usize| 0.01_f64.powf(back as f64 / (self.marks - 1).max(1) as f64);
        let mark = |back| (self.budget as f64 * share(back)).ceil() as u64;
        (0..self.marks).rev().map(mark).collect()
    }

    /// Where a tuning run is measured. The earlier marks part settings that all end at the optimum.
    pub(super) fn tuning_marks(&self) -> [u64; 3] {
        [4, 2, 1].map(|part| self.budget / part)
    }

    pub(super) fn tuning_seeds(&self) -> impl Iterator<Item = u64> + use<> {
        self.seeds_from(0, TUNING_SEEDS)
    }

    pub(crate) fn final_seeds(&self) -> impl Iterator<Item = u64> + use<> {
        self.seeds_from(TUNING_SEEDS, self.seeds as u64)
    }

    fn seeds_from(&self, offset: u64, count: u64) -> impl Iterator<Item = u64> + use<> {
        let first = self.seed.wrapping_add(offset);
        (0..count).map(move |index| first.wrapping_add(index))
    }
}
