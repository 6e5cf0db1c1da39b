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
            value += self.l1 * weights.iter().map(|w| w.abs()).sum::<f64>();
        }
        value
    }

    /// The smallest subgradient of the objective in a weight `w`, given the loss's `slope`.
    #[inline(always)]
    pub(crate) fn residual(self, w: f64, slope: f64) -> f64 {
        let smooth = slope + self.smooth().bend(w) * w;
        if w == 0.0 { soft_threshold(smooth, self.l1) } else { smooth + self.l1.copysign(w) }
    }

    /// r(w) + r*(−v) + wv for the elastic net r of one weight, as a sum of terms that are never
    /// negative. Without a ridge, |v| must be at most l1.
    #[inline(always)]
    pub(crate) fn gap(self, w: f64, v: f64) -> f64 {
        let excess = if self.l2 > 0.0 { soft_threshold(v, self.l1) } else { 0.0 };
        let ridge = if self.l2 > 0.0 { (self.l2 * w + excess).powi(2) / self.l2 } else { 0.0 };
        0.5 * ridge + (self.l1 * w.abs() + w * (v - excess))
    }

    pub(super) fn check(self) -> Result<(), Error> {
        Error::unless_nonnegative("the L1 penalty", self.l1)?;
        self.smooth().check()
    }
}
