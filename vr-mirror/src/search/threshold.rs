//! The threshold θ at which the mass Σ rateᵢ·max(levelᵢ − θ, 0) equals a given total. It gives
//! the projections on the simplex and the L1 ball, weighted or not.
//!
//! The mass is convex and piecewise linear in θ, so Newton's method climbs to the root from
//! below and ends on the right piece. Levels that it has passed are dropped, so the passes
//! shrink geometrically. No sum has a negative term, so rates of any spread lose no digits.

use crate::scalar::{at_least, at_most};

/// Independent partial sums, which fill a vector register and fix the order of addition.
const LANES: usize = 8;
/// Shortens Newton's step by more than its rounding error, so that it cannot pass the root.
const CAUTION: f64 = 1.0 - 1e-9;

/// θ = `anchor` − `depth`. The two are kept apart because a large rate would magnify the
/// rounding error of their difference.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Threshold {
    anchor: f64,
    depth: f64,
    /// No level at or below this one is above θ.
    passed: f64,
}

impl Threshold {
    pub fn at(value: f64) -> Self {
        Self { anchor: value, depth: 0.0, passed: value }
    }

    pub fn value(self) -> f64 {
        self.anchor - self.depth
    }

    /// max(level − θ, 0).
    #[inline(always)]
    pub fn excess(self, level: f64) -> f64 {
        if level <= self.passed { 0.0 } else { at_least(level - self.anchor + self.depth, 0.0) }
    }
}

/// What lies above one trial threshold.
struct Survey {
    trial: f64,
    mass: f64,
    rate: f64,
    count: usize,
    lowest: f64,
}

/// The levels and rates still in play, padded to whole registers.
#[derive(Debug, Clone, Default)]
pub(crate) struct ThresholdSearch {
    levels: Vec<f64>,
    rates: Vec<f64>,
}

impl ThresholdSearch {
    /// Makes room for `length` levels.
    pub fn reserve(&mut self, length: usize) {
        for values in [&mut self.levels, &mut self.rates] {
            values.clear();
            values.reserve(length.next_multiple_of(LANES));
        }
    }

    /// The least θ ≥ `floor` whose mass is at most `total`. A level that is NaN is left out.
    #[inline(always)]
    pub fn find(&mut self, levels: &[f64], rates: &[f64], total: f64, floor: f64) -> Threshold {
        self.reserve(levels.len());
        self.levels.extend_from_slice(levels);
        self.rates.extend_from_slice(rates);
        self.cut_and_pad(levels.len());
        let mut below = self.survey(self.lower_bound(total).max(floor));
        if below.count == 0 || (below.trial == floor && below.mass <= total) {
            return Threshold::at(below.trial);
        }
        // Each round passes at least one level, so the loop ends.
        loop {
            if below.count < self.levels.len() / 4 {
                self.keep_above(below.trial);
            }
            let newton = below.trial + CAUTION * (below.mass - total) / below.rate;
            let next = self.survey(newton.next_down().max(below.lowest));
            if next.mass <= total || next.count == 0 {
                // Rounding in the mass must not take θ back below a level that was passed.
                let depth = ((total - next.mass) / below.rate).min(next.trial - below.trial);
                return Threshold { anchor: next.trial, depth, passed: below.trial };
            }
            below = next;
        }
    }

    /// Below this, one level alone would have more than the total mass.
    #[inline(always)]
    fn lower_bound(&self, total: f64) -> f64 {
        let mut bound = [f64::NEG_INFINITY; LANES];
        for (levels, rates) in self.registers() {
            for lane in 0..LANES {
                bound[lane] = at_least(bound[lane], levels[lane] - total / rates[lane]);
            }
        }
        bound.into_iter().fold(f64::NEG_INFINITY, at_least).next_down()
    }

    #[inline(always)]
    fn survey(&self, trial: f64) -> Survey {
        let [mut mass, mut rate, mut count] = [[0.0; LANES]; 3];
        let mut lowest = [f64::INFINITY; LANES];
        for (levels, rates) in self.registers() {
            for lane in 0..LANES {
                let if_above =
                    |then, otherwise| if levels[lane] > trial { then } else { otherwise };
                mass[lane] += if_above(rates[lane] * (levels[lane] - trial), 0.0);
                rate[lane] += if_above(rates[lane], 0.0);
                count[lane] += if_above(1.0, 0.0);
                lowest[lane] = at_most(lowest[lane], if_above(levels[lane], f64::INFINITY));
            }
        }
        Survey {
            trial,
            mass: mass.iter().sum(),
            rate: rate.iter().sum(),
            count: count.iter().sum::<f64>() as usize,
            lowest: lowest.into_iter().fold(f64::INFINITY, at_most),
        }
    }

    #[inline(always)]
    fn registers(&self) -> impl Iterator<Item = (&[f64; LANES], &[f64; LANES])> {
        self.levels.as_chunks().0.iter().zip(self.rates.as_chunks().0)
    }

    fn keep_above(&mut self, trial: f64) {
        let (levels, rates, mut kept) = (&mut self.levels[..], &mut self.rates[..], 0);
        for index in 0..levels.len() {
            // Always copying avoids a branch that cannot be predicted.
            let level = levels[index];
            (levels[kept], rates[kept]) = (level, rates[index]);
            kept += usize::from(level > trial);
        }
        self.cut_and_pad(kept);
    }

    fn cut_and_pad(&mut self, length: usize) {
        for (values, padding) in [(&mut self.levels, f64::NEG_INFINITY), (&mut self.rates, 1.0)] {
            values.truncate(length);
            values.resize(length.next_multiple_of(LANES), padding);
        }
    }
}
