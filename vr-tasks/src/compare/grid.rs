//! The search for one method's step and momentum.

use serde::Serialize;

/// The ratio of two neighbours on the first grid, as a power of two.
const FIRST_SPACING: f64 = 2.0;
/// The first grid, in spacings from the given step. Noise favours the shorter ones.
const FIRST_GRID: [f64; 5] = [0.0, -1.0, -2.0, 1.0, -3.0];
/// Closer neighbours would be the same in three digits.
const LEAST_SPACING: f64 = 1.0 / 128.0;

/// What tuning may change. `None` is left to the method.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Setting {
    /// α.
    pub step: Option<f64>,
    /// η.
    pub momentum: Option<f64>,
}

/// One setting that tuning tried.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tried {
    /// The setting.
    pub setting: Setting,
    /// The mean objective at the end, at half and at a quarter of the budget; infinite if a run
    /// diverged. Settings are compared in that order.
    pub objectives: [f64; 3],
}

/// A logarithmic grid that grows around its best point: first outwards, until that point has a
/// worse neighbour on every side, and then inwards, by halving the spacing.
pub(super) struct Grid {
    centre: Setting,
    spacing: f64,
    pub(super) tried: Vec<Tried>,
}

impl Grid {
    /// The grid has an axis for each value that `centre` has.
    pub(super) fn new(centre: Setting) -> Self {
        Self { centre, spacing: FIRST_SPACING, tried: Vec::new() }
    }

    /// The next setting to try, unless there is nothing to tune or nothing left.
    pub(super) fn propose(&mut self) -> Option<Setting> {
        if self.centre == Setting::default() {
            return None;
        }
        let first = FIRST_GRID.map(|place| self.centre.scaled(place * FIRST_SPACING, 0.0));
        let mut found = first.into_iter().find(|setting| self.is_new(setting));
        while found.is_none() && self.spacing >= LEAST_SPACING {
            let (best, spacing) = (self.best(), self.spacing);
            let moves = [(-spacing, 0.0), (spacing, 0.0), (0.0, -spacing), (0.0, spacing)];
            let neighbours = moves.map(|(step, momentum)| best.scaled(step, momentum));
            found = neighbours.into_iter().find(|setting| self.is_new(setting));
            self.spacing /= if found.is_some() { 1.0 } else { 2.0 };
        }
        found
    }

    fn is_new(&self, setting: &Setting) -> bool {
        self.tried.iter().all(|tried| tried.setting != *setting)
    }

    /// The earliest of the best settings. If all diverged, it is the one with the shortest step.
    pub(super) fn best(&self) -> Setting {
        let key = |tried: &Tried| {
            let has_diverged = tried.objectives[0].is_infinite();
            (tried.objectives, tried.setting.step.filter(|_| has_diverged))
        };
        let best = self.tried.iter().reduce(|a, b| if key(b) < key(a) { b } else { a });
        best.map_or(self.centre, |best| best.setting)
    }

    /// Whether something beyond all that was tried might be better. A momentum ends at 1.
    pub(super) fn is_at_edge(&self) -> bool {
        let best = self.best();
        let is_outermost = |axis: fn(&Setting) -> Option<f64>, limit: f64| {
            let Some(value) = axis(&best) else { return false };
            let tried = || self.tried.iter().filter_map(|tried| axis(&tried.setting));
            tried().all(|other| other >= value)
                || value < limit && tried().all(|other| other <= value)
        };
        is_outermost(|setting| setting.step, f64::INFINITY)
            || is_outermost(|setting| setting.momentum, 1.0)
    }
}

impl Setting {
    /// Where the search for a momentum starts, if one `is_tuned`.
    pub(super) fn first_momentum(is_tuned: bool) -> Option<f64> {
        is_tuned.then_some(0.1)
    }

    /// Its step and momentum, or else these.
    pub(super) fn or(self, step: Option<f64>, momentum: Option<f64>) -> (Option<f64>, Option<f64>) {
        (self.step.or(step), self.momentum.or(momentum))
    }

    /// Multiplies the step and the momentum by these powers of two. Three digits are kept, so that
    /// a table gives exactly what was run.
    fn scaled(self, step: f64, momentum: f64) -> Self {
        let scale = |value: f64, power: f64| {
            let exact = value * power.exp2();
            format!("{exact:.2e}").parse().unwrap_or(exact)
        };
        Self {
            step: self.step.map(|value| scale(value, step)),
            momentum: self.momentum.map(|value| scale(value, momentum).min(1.0)),
        }
    }
}
