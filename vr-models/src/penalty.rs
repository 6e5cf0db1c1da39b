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

    /// `out += Σ factor · ∇penalty(weights)`, over one or two points in a single pass.
    #[inline(always)]
    pub(crate) fn add_gradients<F: Real>(self, points: &[(&[F], F)], out: &mut [F]) {
        let (l2, nonconvex) = (F::of(self.l2), F::of(2.0 * self.nonconvex));
        if self.nonconvex != 0.0 {
            add_slopes(points, out, |w| w * (l2 + nonconvex / (F::one() + w * w).powi(2)));
        } else if self.l2 != 0.0 {
            add_slopes(points, out, |w| w * l2);
        }
    }

    /// Checks that both strengths are finite and at least 0.
    pub fn check(self) -> Result<(), Error> {
        Error::unless_nonnegative("the L2 penalty", self.l2)?;
        Error::unless_nonnegative("the non-convex penalty", self.nonconvex).map(drop)
    }
}

#[inline(always)]
fn add_slopes<F: Real>(points: &[(&[F], F)], out: &mut [F], slope: impl Fn(F) -> F) {
    if let [(x, a), (old, b)] = *points {
        for ((out, &w), &v) in out.iter_mut().zip(x).zip(old) {
            *out += a * slope(w) + b * slope(v);
        }
    } else {
        let (x, a) = points[0];
        for (out, &w) in out.iter_mut().zip(x) {
            *out += a * slope(w);
        }
    }
}
