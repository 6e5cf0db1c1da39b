//! The smooth penalties. Those that need a proximal step are in `vr-mirror`.

use serde::{Deserialize, Serialize};
use vr_core::{Error, Real};

/// (l2/2)‖w‖² + nonconvex · Σ w²/(1 + w²).
///
/// ```
/// let penalty = vr_models::Penalty { l2: 2.0, nonconvex: 1.0 };
/// assert_eq!(penalty.value(&[1.0]), 1.5);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Penalty {
    /// At least 0.
    pub l2: f64,
    /// At least 0.
    pub nonconvex: f64,
}

impl Penalty {
    /// No penalty.
    pub const NONE: Self = Self { l2: 0.0, nonconvex: 0.0 };

    /// The penalty of `weights`.
    pub fn value<F: Real>(self, weights: &[F]) -> f64 {
        let sum = |factor: f64, term: fn(f64) -> f64| match factor {
            0.0 => 0.0,
            _ => factor * weights.iter().map(|w| term(w.wide().powi(2))).sum::<f64>(),
        };
        sum(0.5 * self.l2, |square| square)
            + sum(self.nonconvex, |square| 1.0 / (1.0 + 1.0 / square))
    }

    /// An upper bound on the second derivative in each weight.
    pub fn curvature(self) -> f64 {
        self.l2 + 2.0 * self.nonconvex
    }

    /// The derivative in one weight.
    #[inline(always)]
    pub(crate) fn slope<F: Real>(self, w: F) -> F {
        let (l2, nonconvex) = (F::of(self.l2), F::of(2.0 * self.nonconvex));
        w * if self.nonconvex == 0.0 { l2 } else { l2 + nonconvex / (F::one() + w * w).powi(2) }
    }

    /// `out += factor · ∇penalty(weights)`.
    #[inline(always)]
    pub(crate) fn add_gradient<F: Real, G: Real>(self, weights: &[F], factor: G, out: &mut [G]) {
        if self != Self::NONE {
            for (out, w) in out.iter_mut().zip(weights) {
                *out += factor * self.slope(G::of(w.wide()));
            }
        }
    }

    /// Checks that both strengths are finite and at least 0.
    pub fn check(self) -> Result<(), Error> {
        Error::unless_nonnegative("the L2 penalty", self.l2)?;
        Error::unless_nonnegative("the non-convex penalty", self.nonconvex).map(drop)
    }
}
