//! The search for a step's length under the weak Wolfe conditions, one trial at a time.

use serde::{Deserialize, Serialize};

/// A move must gain this share of what its slope promises.
const SUFFICIENT_DECREASE: f64 = 1e-3;
/// A move that leaves more than this share of its first slope is too short.
const STILL_STEEP: f64 = 0.9;
/// After this many trials, any move that gains will do.
const FUSSY_TRIALS: u32 = 12;

/// What a trial found, relative to the start of the line.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Probe {
    pub(super) length: f64,
    pub(super) rise: f64,
    pub(super) slope: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct LineSearch {
    length: f64,
    /// The longest move that was too short, and the shortest that was too long.
    short: Option<Probe>,
    long: Option<Probe>,
    /// Where the slopes of the last two long moves would reach zero.
    root: Option<f64>,
    /// How many more trials may be refused for being short.
    patience: u32,
}

impl LineSearch {
    /// A search from length 1. Unless it `lengthens` moves, it only backtracks.
    pub(super) fn new(lengthens: bool) -> Self {
        let patience = if lengthens { FUSSY_TRIALS } else { 0 };
        Self { length: 1.0, short: None, long: None, root: None, patience }
    }

    /// The length to try next.
    pub(super) fn length(&self) -> f64 {
        self.length
    }

    /// Whether the `probe` ends the search. If not, it chooses the next length.
    pub(super) fn accepts(&mut self, first_slope: f64, probe: Probe) -> bool {
        let is_finite = probe.rise.is_finite() && probe.slope.is_finite();
        let gains =
            is_finite && probe.rise <= SUFFICIENT_DECREASE * probe.length * first_slope.min(0.0);
        let is_steep = first_slope < 0.0 && probe.slope < STILL_STEEP * first_slope;
        if gains && (!is_steep || self.patience == 0) {
            return true;
        }
        self.patience = self.patience.saturating_sub(1);
        if gains {
            self.short = Some(probe);
        } else {
            let root = |far: Probe| {
                probe.length - probe.slope * (far.length - probe.length) / (far.slope - probe.slope)
            };
            self.root = self.long.map(root).filter(|root| root.is_finite());
            self.long =
                Some(if is_finite { probe } else { Probe { rise: 0.0, slope: f64::MIN, ..probe } });
        }
        // Rounding can leave no room above a short move, so in the end that is forgotten.
        let short = self.short.filter(|_| self.patience > 0);
        let short = short.unwrap_or(Probe { length: 0.0, rise: 0.0, slope: first_slope });
        self.length = match self.long {
            Some(long) => {
                let share = share_between(short, long, gains);
                let length = (short.length + share * (long.length - short.length)).max(1e-300);
                // A wall that is too low for values to show still shows in the slopes beyond it.
                self.root
                    .take()
                    .filter(|root| (length..long.length).contains(root))
                    .unwrap_or(length)
            }
            None => {
                probe.length * (first_slope / (first_slope - probe.slope)).abs().clamp(4.0, 100.0)
            }
        };
        false
    }
}

/// Where the minimum seems to be, as a share of the way from `short` to `long`.
///
/// Both ends' values and slopes fit a function that is a parabola over one part of the way and
/// straight over the rest. If that has just fallen short, it is taken for two lines and a corner.
fn share_between(short: Probe, long: Probe, fell_short: bool) -> f64 {
    let width = long.length - short.length;
    let above_tangent = long.rise - short.rise - short.slope * width;
    let turn = long.slope - short.slope;
    let corner = 1.0 - above_tangent / (turn * width);
    let level = -short.slope / turn;
    let is_convex = turn > 0.0 && corner > 0.0 && corner < 1.0 && level > 0.0;
    let share = if !is_convex {
        0.25
    } else if fell_short {
        corner
    } else if corner > 0.5 {
        1.0 - 2.0 * (1.0 - corner) * (1.0 - level)
    } else {
        2.0 * corner * level
    };
    share.clamp(1e-6, 0.9)
}
