//! The penalties on a linear model's weights.

use serde::{Deserialize, Serialize};
use vr_core::Error;
use vr_matrix::{Isa, dot};
use vr_mirror::soft_threshold;
use vr_models::Penalty;

/// (l2/2)‖w‖² + l1‖w‖₁ + nonconvex · Σ w²/(1 + w²). Each strength is finite and at least 0.
///
/// ```
/// use vr_finite_sum::Penalties;
///
/// assert_eq!(Penalties { l1: 1.0, ..Penalties::l2(2.0) }.value(&[-3.0]), 12.0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Penalties {
    /// The strength of the ridge.
    pub l2: f64,
    /// The strength of the lasso.
    pub l1: f64,
    /// The strength of the bounded penalty.
    pub nonconvex: f64,
}

impl Penalties {
    /// A ridge alone.
    pub fn l2(l2: f64) -> Self {
        Self { l2, ..Self::default() }
    }

    /// A lasso alone.
    pub fn l1(l1: f64) -> Self {
        Self { l1, ..Self::default() }
    }

    /// All but the lasso.
    #[inline(always)]
    pub fn smooth(self) -> Penalty {
        Penalty { l2: self.l2, nonconvex: self.nonconvex }
    }

    /// The penalty of `weights`.
    pub fn value(self, weights: &[f64]) -> f64 {
        let mut value = Penalty { l2: 0.0, nonconvex: self.nonconvex }.value(weights);
        if self.l2 > 0.0 {
            value += 0.5 * self.l2 * Isa::best().vectorize(|| dot(weights, weights));
        }
        if self.l1 > 0.0 {
            value += self.l1 * sum_pairs(weights, weights, |w, _| w.abs());
        }
        value
    }

    /// The smallest subgradient of the objective in a weight `w`, given the loss's `slope`.
    #[inline(always)]
    pub(crate) fn residual(self, w: f64, slope: f64) -> f64 {
        let smooth = slope + self.smooth().bend(w) * w;
        if w == 0.0 { soft_threshold(smooth, self.l1) } else { smooth + self.l1.copysign(w) }
    }

    /// r(w) + r*(−v) + w·v for the elastic net r and v = `shrink` · `correlations`, as a sum of
    /// terms that are never negative. Without a ridge, |v| must be at most l1.
    pub(crate) fn gap(self, weights: &[f64], correlations: &[f64], shrink: f64) -> f64 {
        let Self { l1, l2, .. } = self;
        if l2 == 0.0 {
            return sum_pairs(weights, correlations, |w, v| l1 * w.abs() + w * (shrink * v));
        }
        let half_inverse = 0.5 / l2;
        sum_pairs(weights, correlations, |w, v| {
            let excess = soft_threshold(shrink * v, l1);
            half_inverse * (l2 * w + excess).powi(2) + (l1 * w.abs() + w * (shrink * v - excess))
        })
    }

    /// The change of the penalty from `old` to `new` weights, with its smooth part linearised.
    pub(crate) fn change(self, old: &[f64], new: &[f64]) -> f64 {
        sum_pairs(old, new, |old, new| {
            self.smooth().bend(old) * old * (new - old) + self.l1 * (new.abs() - old.abs())
        })
    }

    /// The c for which the elastic net of `weights` − c is least: their mean without a lasso, a
    /// median without a ridge, and in general Li and Osher's median of both kinds of candidate.
    pub(super) fn best_shift(self, weights: &[f64]) -> f64 {
        let count = weights.len() as f64;
        let mean = weights.iter().sum::<f64>() / count;
        if self.l1 == 0.0 || weights.iter().all(|&w| w == 0.0) {
            return mean;
        }
        let between = (0..=weights.len()).map(|below| match count - 2.0 * below as f64 {
            0.0 if self.l2 == 0.0 => 0.0,
            excess => mean + self.l1 * excess / (self.l2.abs() * count),
        });
        let mut candidates: Vec<f64> = between.chain(weights.iter().copied()).collect();
        *candidates.select_nth_unstable_by(weights.len(), f64::total_cmp).1
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        Error::unless_nonnegative("the L1 penalty", self.l1)?;
        self.smooth().check()
    }
}

/// Σ term(aⱼ, bⱼ), in eight sums at once.
#[inline(always)]
fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_panels, a_rest), (b_panels, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_panels.iter().zip(b_panels) {
        (0..8).for_each(|k| sums[k] += term(a[k], b[k]));
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum()
}
