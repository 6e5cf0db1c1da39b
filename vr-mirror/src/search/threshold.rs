//! The threshold θ at which the mass Σ rateᵢ·max(levelᵢ − θ, 0) equals a given total. It gives
//! the projections on the simplex and the L1 ball, weighted or not.
//!
//! The mass is convex and piecewise linear in θ, so Newton's method climbs to the root from
//! below and ends on the right piece. Levels that it has passed are dropped, so the passes
//! shrink geometrically. No sum has a negative term, so rates of any spread lose no digits.

use pulp::Simd;

use crate::scalar::at_least;

/// The length of the widest vector register.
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
    pub fn find(
        &mut self,
        simd: impl Simd,
        levels: &[f64],
        rates: &[f64],
        total: f64,
        floor: f64,
    ) -> Threshold {
        self.reserve(levels.len());
        self.levels.extend_from_slice(levels);
        self.rates.extend_from_slice(rates);
        self.cut_and_pad(levels.len());
        let mut below = self.survey(simd, self.lower_bound(simd, total).max(floor));
        if below.count == 0 || (below.trial == floor && below.mass <= total) {
            return Threshold::at(below.trial);
        }
        // Each round passes at least one level, so the loop ends.
        loop {
            if below.count < self.levels.len() / 4 {
                self.keep_above(below.trial);
            }
            let newton = below.trial + CAUTION * (below.mass - total) / below.rate;
            let next = self.survey(simd, newton.next_down().max(below.lowest));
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
    fn lower_bound<S: Simd>(&self, simd: S, total: f64) -> f64 {
        let (total, mut bound) = (simd.splat_f64s(total), simd.splat_f64s(f64::NEG_INFINITY));
        for (&level, &rate) in self.registers::<S>() {
            let alone = simd.sub_f64s(level, simd.div_f64s(total, rate));
            bound = simd.select_f64s(simd.greater_than_f64s(alone, bound), alone, bound);
        }
        simd.reduce_max_f64s(bound).next_down()
    }

    #[inline(always)]
    fn survey<S: Simd>(&self, simd: S, trial: f64) -> Survey {
        let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
        let (trials, infinity) = (simd.splat_f64s(trial), simd.splat_f64s(f64::INFINITY));
        let (mut mass, mut rates, mut count, mut lowest) = (zero, zero, zero, infinity);
        for (&level, &rate) in self.registers::<S>() {
            let above = simd.greater_than_f64s(level, trials);
            let share = simd.mul_f64s(rate, simd.sub_f64s(level, trials));
            mass = simd.add_f64s(mass, simd.select_f64s(above, share, zero));
            rates = simd.add_f64s(rates, simd.select_f64s(above, rate, zero));
            count = simd.add_f64s(count, simd.select_f64s(above, one, zero));
            lowest = simd.min_f64s(lowest, simd.select_f64s(above, level, infinity));
        }
        Survey {
            trial,
            mass: simd.reduce_sum_f64s(mass),
            rate: simd.reduce_sum_f64s(rates),
            count: simd.reduce_sum_f64s(count) as usize,
            lowest: simd.reduce_min_f64s(lowest),
        }
    }

    #[inline(always)]
    fn registers<S: Simd>(&self) -> impl Iterator<Item = (&S::f64s, &S::f64s)> {
        S::as_simd_f64s(&self.levels).0.iter().zip(S::as_simd_f64s(&self.rates).0)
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
