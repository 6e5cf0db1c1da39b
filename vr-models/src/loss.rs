//! Every loss: its value and its slope.

use serde::{Deserialize, Serialize};
use vr_core::Error;
use vr_matrix::{exp, ln_1p};

use crate::samples::check_rows;
use crate::{Float, ModelError};

/// The loss ℓ(z, y) of scores z against a target y. Below, r = z − y.
///
/// A regression has one output. A classifier has either one output and targets ±1, or one
/// output for each class and targets 0, 1, 2, …; a two-class loss then sets each class against
/// the rest. Logistic and softmax stay finite for any finite scores.
///
/// ```
/// use vr_models::Loss;
///
/// assert_eq!(Loss::Huber { scale: 1.0 }.value(3.0, 0.0), 2.5);
/// assert_eq!(Loss::Logistic.slope(-1000.0, 1.0), -1.0);
/// assert_eq!(Loss::Softmax.row_value(&[1000.0, 0.0, -1000.0], 1.0), 1000.0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "name")]
pub enum Loss {
    /// ln(1 + e^(−yz)).
    Logistic,
    /// ln Σ e^(z_k) − z_y, over two or more outputs.
    Softmax,
    /// r²/2.
    Squared,
    /// r²/2 up to |r| = s, and s|r| − s²/2 beyond.
    Huber {
        /// s > 0.
        scale: f64,
    },
    /// max(0, 1 − yz)².
    SquaredHinge,
    /// s² ln(1 + r²/(2s²)), which is the thesis's (5.2) at s = 1. It is not convex.
    Cauchy {
        /// s > 0.
        scale: f64,
    },
}

impl Loss {
    /// The name as the command spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Logistic => "logistic",
            Self::Softmax => "softmax",
            Self::Squared => "squared",
            Self::Huber { .. } => "huber",
            Self::SquaredHinge => "squared-hinge",
            Self::Cauchy { .. } => "cauchy",
        }
    }

    /// Whether targets are classes.
    pub fn classifies(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax | Self::SquaredHinge)
    }

    /// An upper bound on the second derivative in z.
    pub fn curvature(self) -> f64 {
        match self {
            Self::Logistic => 0.25,
            Self::Softmax => 0.5,
            Self::Squared | Self::Huber { .. } | Self::Cauchy { .. } => 1.0,
            Self::SquaredHinge => 2.0,
        }
    }

    /// ℓ(z, y) for one output. Softmax counts as logistic here, its two-class form.
    #[inline(always)]
    pub fn value<F: Float>(self, z: F, y: F) -> F {
        let (r, half) = (z - y, F::of(0.5));
        match self {
            Self::Logistic | Self::Softmax => positive_part(-y * z) + ln_1p(exp(-z.abs())),
            Self::Squared => half * r * r,
            Self::Huber { .. } => {
                let clipped = self.slope(z, y);
                clipped * (r - half * clipped)
            }
            Self::SquaredHinge => positive_part(F::one() - y * z).powi(2),
            Self::Cauchy { scale } => {
                // Above this the square would overflow, and the 1 beside it is lost anyway.
                let (u, large) = (r.abs() * F::of(scale.recip()), F::of(1e18));
                let (base, power) =
                    if u > large { (u * half.sqrt(), 2.0) } else { (half * u * u, 1.0) };
                F::of(scale) * (F::of(scale * power) * ln_1p(base))
            }
        }
    }

    /// ∂ℓ/∂z for one output.
    #[inline(always)]
    pub fn slope<F: Float>(self, z: F, y: F) -> F {
        let (r, one) = (z - y, F::one());
        match self {
            Self::Logistic | Self::Softmax => {
                let decay = exp(-z.abs());
                -y * if y * z > F::zero() { decay } else { one } / (one + decay)
            }
            Self::Squared => r,
            Self::Huber { scale } => {
                if r.abs() > F::of(scale) {
                    F::of(scale).copysign(r)
                } else {
                    r
                }
            }
            Self::SquaredHinge => F::of(-2.0) * y * positive_part(one - y * z),
            Self::Cauchy { scale } => {
                let u = r * F::of(scale.recip());
                r / (one + F::of(0.5) * u * u)
            }
        }
    }

    /// [`slope`](Self::slope), for a step that must wait for it. One lone exponential is quicker
    /// from the library.
    #[inline(always)]
    pub fn lone_slope(self, z: f64, y: f64) -> f64 {
        if self == Self::Logistic { -y / (1.0 + (y * z).exp()) } else { self.slope(z, y) }
    }

    /// Whether the loss stays above zero and falls for ever as a right answer's scores grow.
    pub fn falls_for_ever(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax)
    }

    /// Whether a row's `scores` put it strictly in its class. If all rows' do, a loss that
    /// [falls for ever](Self::falls_for_ever) has no minimiser unless something bounds the weights.
    ///
    /// ```
    /// assert!(vr_models::Loss::Softmax.separates(&[3.0, 2.0, 1.0], 0.0));
    /// assert!(!vr_models::Loss::Logistic.separates(&[0.0], 1.0));
    /// ```
    pub fn separates<F: Float>(self, scores: &[F], y: F) -> bool {
        let class = y.wide() as usize;
        scores.iter().enumerate().all(|(k, &z)| match self {
            Self::Softmax => k == class || z < scores[class],
            _ => z.wide() * Self::output_target(y.wide(), k, scores.len()) > 0.0,
        })
    }

    /// ℓ(z, y) for all the outputs of one row.
    #[inline(always)]
    pub fn row_value<F: Float>(self, scores: &[F], y: F) -> F {
        if let [z] = *scores {
            return self.value(z, y);
        }
        let class = y.wide() as usize;
        if self != Self::Softmax {
            return scores.iter().enumerate().map(|(k, &z)| self.value(z, sign(k == class))).sum();
        }
        // Leaving the largest term out of the sum keeps a loss near zero accurate.
        let (top, mut rest, mut skipped) = (largest(scores), F::zero(), false);
        for &z in scores {
            let skip = z == top && !skipped;
            rest += if skip { F::zero() } else { exp(z - top) };
            skipped |= skip;
        }
        top - scores[class] + ln_1p(rest)
    }

    /// Turns rows of scores into `factor` times their slopes. Each row holds `width` values, of
    /// which the first `outputs` count; the others become zero.
    #[inline(always)]
    pub fn to_slopes<F: Float>(
        self,
        scores: &mut [F],
        (outputs, width): (usize, usize),
        targets: &[F],
        factor: F,
    ) {
        if width == 1 {
            return self.specialised(
                #[inline(always)]
                |loss| {
                    for (z, &y) in scores.iter_mut().zip(targets) {
                        *z = factor * loss.slope(*z, y);
                    }
                },
            );
        }
        if self == Self::Softmax {
            return softmax_slopes(scores, (outputs, width), targets, factor);
        }
        for (row, y) in scores.chunks_exact_mut(width).zip(targets) {
            for (k, z) in row[..outputs].iter_mut().enumerate() {
                *z = factor * self.slope(*z, sign(k == y.wide() as usize));
            }
            row[outputs..].fill(F::zero());
        }
    }

    /// Writes the loss of each row of `scores`, laid out as for [`to_slopes`](Self::to_slopes).
    #[inline(always)]
    pub fn values<F: Float>(
        self,
        scores: &[F],
        (outputs, width): (usize, usize),
        targets: &[F],
        out: &mut [F],
    ) {
        if width == 1 {
            return self.specialised(
                #[inline(always)]
                |loss| {
                    for ((out, &z), &y) in out.iter_mut().zip(scores).zip(targets) {
                        *out = loss.value(z, y);
                    }
                },
            );
        }
        for ((out, row), &y) in out.iter_mut().zip(scores.chunks_exact(width)).zip(targets) {
            *out = self.row_value(&row[..outputs], y);
        }
    }

    /// Calls `work` with this loss, in a separate inlined copy for each kind. Loops in `work`
    /// then hold no `match`, and vectorise.
    #[inline(always)]
    pub fn specialised<R>(self, mut work: impl FnMut(Self) -> R) -> R {
        match self {
            Self::Logistic => work(Self::Logistic),
            Self::Softmax => work(Self::Softmax),
            Self::Squared => work(Self::Squared),
            Self::Huber { scale } => work(Self::Huber { scale }),
            Self::SquaredHinge => work(Self::SquaredHinge),
            Self::Cauchy { scale } => work(Self::Cauchy { scale }),
        }
    }

    /// Checks the scale, and that this loss can train `outputs` outputs on `targets`.
    pub fn check<F: Float>(self, targets: &[F], outputs: usize) -> Result<(), ModelError> {
        if let Self::Huber { scale } | Self::Cauchy { scale } = self {
            let usable = scale > 0.0 && F::of(scale).is_normal();
            Error::unless(
                usable,
                "the loss scale",
                "positive and within the float's range",
                scale,
            )?;
        }
        match (self.classifies(), outputs) {
            (false, 1) => Ok(()),
            (true, 1) if self != Self::Softmax => {
                check_rows(targets, "target", "-1 or 1", |y| y.abs() == 1.0)
            }
            (true, 2..) => check_rows(targets, "target", "the index of an output", |y| {
                (y as usize) < outputs && y as usize as f64 == y
            }),
            _ => Err(ModelError::Outputs { loss: self.name(), outputs }),
        }
    }
}

#[inline(always)]
fn softmax_slopes<F: Float>(
    scores: &mut [F],
    (outputs, width): (usize, usize),
    targets: &[F],
    factor: F,
) {
    // Moderate scores cannot overflow, which spares the search for each row's largest.
    if !scores.iter().fold(true, |moderate, z| moderate & (z.abs() < F::of(30.0))) {
        for row in scores.chunks_exact_mut(width) {
            let (top, (row, padding)) = (largest(&row[..outputs]), row.split_at_mut(outputs));
            row.iter_mut().for_each(|z| *z -= top);
            padding.fill(F::zero());
        }
    }
    scores.iter_mut().for_each(|z| *z = exp(*z));
    for (row, y) in scores.chunks_exact_mut(width).zip(targets) {
        let scale = factor / row[..outputs].iter().copied().sum::<F>();
        // Every padded width is a multiple of 8.
        for (first, lanes) in (0_u32..).step_by(8).zip(row.as_chunks_mut::<8>().0) {
            for (k, power) in (first..).zip(lanes) {
                *power = if k < outputs as u32 { *power * scale } else { F::zero() };
            }
        }
        row[y.wide() as u32 as usize] -= factor;
    }
}

#[inline(always)]
fn largest<F: Float>(scores: &[F]) -> F {
    scores.iter().fold(F::neg_infinity(), |top, &z| if z > top { z } else { top })
}

/// max(0, x), except that NaN stays NaN, so that divergence shows.
#[inline(always)]
pub(crate) fn positive_part<F: Float>(x: F) -> F {
    if x < F::zero() { F::zero() } else { x }
}

#[inline(always)]
fn sign<F: Float>(positive: bool) -> F {
    if positive { F::one() } else { -F::one() }
}
