//! What dual and second-order methods need of a loss: conjugates, dual steps and curvatures.
//!
//! A dual variable u stands for a slope of the loss. Its domain is convex and holds zero.

use vr_matrix::{exp, ln_1p};

use crate::loss::positive_part;
use crate::{Loss, Penalty};

/// The share of its majoriser's curvature that a robust loss keeps where it is flat.
const FLAT_SHARE: f64 = 0.01;

/// A probability that counts as zero, and that can still be divided by.
const TINY: f64 = 1e-300;

/// What one step of dual coordinate ascent found.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct DualStep {
    /// About ℓ(z) + ℓ*(u) − uz before the step: the row's part of the duality gap.
    pub gap: f64,
    /// The loss's second derivative along the step, or a little more.
    pub curvature: f64,
}

impl Loss {
    /// Whether the loss is convex in the scores, and so has a dual.
    pub fn is_convex(self) -> bool {
        !matches!(self, Self::Cauchy { .. })
    }

    /// The target of output `k` of `outputs`, for a loss that treats each output alone.
    #[inline(always)]
    pub fn output_target(y: f64, k: usize, outputs: usize) -> f64 {
        match outputs {
            1 => y,
            _ if k == y as usize => 1.0,
            _ => -1.0,
        }
    }

    /// The constant score that is best for a class with the given `share` of the rows. It is
    /// finite even if the share is 0 or 1.
    ///
    /// ```
    /// assert_eq!(vr_models::Loss::Logistic.prior_score(0.5), 0.0);
    /// ```
    pub fn prior_score(self, share: f64) -> f64 {
        let share = share.clamp(1e-9, 1.0 - 1e-9);
        match self {
            Self::Logistic => (share / (1.0 - share)).ln(),
            Self::Softmax => share.ln(),
            _ => 2.0 * share - 1.0,
        }
    }

    /// uz − ℓ*(u): the tangent of slope u, at z. For a convex loss and any u in the domain of
    /// the conjugate ℓ*, it is at most ℓ(z), with equality at u = ℓ′(z).
    ///
    /// ```
    /// let loss = vr_models::Loss::Logistic;
    /// assert!((loss.tangent(loss.slope(0.3, 1.0), 0.3, 1.0) - loss.value(0.3, 1.0)).abs() < 1e-15);
    /// assert!(loss.tangent(-0.9, 0.3, 1.0) < loss.value(0.3, 1.0));
    /// ```
    #[inline(always)]
    pub fn tangent(self, u: f64, z: f64, y: f64) -> f64 {
        match self {
            Self::Logistic | Self::Softmax => {
                let (wrong, right) = (u.abs(), 1.0 - u.abs());
                u * z + entropy(wrong, right) + entropy(right, wrong)
            }
            Self::SquaredHinge => u * (z - y - 0.25 * u),
            Self::Squared | Self::Huber { .. } | Self::Cauchy { .. } => u * (z - y - 0.5 * u),
        }
    }

    /// [`tangent`](Self::tangent) for all the outputs of one row, at `shrink` times the duals.
    #[inline(always)]
    pub fn row_tangent(self, duals: &[f64], shrink: f64, scores: &[f64], y: f64) -> f64 {
        let mut sum = 0.0;
        for (k, (&u, &z)) in duals.iter().zip(scores).enumerate() {
            let u = shrink * u;
            sum += if self == Self::Softmax {
                let (share, rest) = if k == y as usize { (1.0 + u, -u) } else { (u, 1.0 - u) };
                u * (z - scores[y as usize]) + entropy(share, rest)
            } else {
                self.tangent(u, z, Self::output_target(y, k, duals.len()))
            };
        }
        sum
    }

    /// A second derivative for Newton steps, at a score whose slope is `slope`. It is ℓ″, except
    /// that Huber's and Cauchy's stay positive. For softmax it is the Hessian's diagonal.
    ///
    /// Where a classifier's loss is flat, it is at least `caution` over the squared distance to
    /// where it is not, as under a barrier. That keeps a step from undoing rows that it cannot see.
    ///
    /// ```
    /// assert_eq!(vr_models::Loss::Logistic.bend(-0.5, 0.0, 1.0, 0.0), 0.25);
    /// ```
    #[inline(always)]
    pub fn bend(self, slope: f64, z: f64, y: f64, caution: f64) -> f64 {
        let r = z - y;
        match self {
            Self::Logistic | Self::Softmax => {
                let bend = slope.abs() * (1.0 - slope.abs());
                // The distance is about |ln bend|.
                let barrier = caution / ln_1p((bend + TINY).recip()).powi(2);
                bend.max(barrier.min(self.curvature()))
            }
            Self::SquaredHinge if slope == 0.0 => caution / (r * r + 0.5 * caution + TINY),
            Self::Huber { scale } if r.abs() > scale => FLAT_SHARE * slope / r,
            Self::Cauchy { .. } if r != 0.0 => {
                let secant = slope / r;
                secant * (2.0 * secant - 1.0).max(FLAT_SHARE)
            }
            _ => self.curvature(),
        }
    }

    /// The change δ of one dual variable that solves u + δ = ℓ′(z − qδ), which maximises the
    /// dual of a row that moves its own score by −qδ. For the logistic loss it is a Newton step
    /// that never overshoots.
    ///
    /// ```
    /// let (change, _) = vr_models::Loss::Squared.dual_step(0.0, 0.0, 6.0, 2.0);
    /// assert_eq!(change, -2.0);
    /// ```
    #[inline(always)]
    pub fn dual_step(self, u: f64, z: f64, y: f64, q: f64) -> (f64, DualStep) {
        let (miss, most) = (self.lone_slope(z, y) - u, self.curvature());
        let (change, curvature) = match self {
            Self::Logistic | Self::Softmax => {
                let (from, to) = (u.abs(), (u + miss).abs());
                let steepest = from.max(to).min(from.min(to).max(0.5));
                let curvature = steepest * (1.0 - steepest);
                (miss / (1.0 + q * curvature), curvature)
            }
            Self::SquaredHinge => {
                let free = u + (2.0 * (z - y) - u) / (1.0 + 2.0 * q);
                (-y * positive_part(-y * free) - u, if y * free < 0.0 { most } else { 0.0 })
            }
            Self::Huber { scale } => {
                let free = u + (z - y - u) / (1.0 + q);
                (free.clamp(-scale, scale) - u, if free.abs() < scale { most } else { 0.0 })
            }
            Self::Squared | Self::Cauchy { .. } => (miss / (1.0 + q), most),
        };
        let gap = 0.5 * miss * miss / if curvature > 0.0 { curvature } else { most };
        (change, DualStep { gap, curvature })
    }

    /// [`dual_step`](Self::dual_step) for all the outputs of one row. It turns `scores` into the
    /// changes. Their padding beyond the `duals` must be zero, and stays so.
    #[inline(always)]
    pub fn row_dual_step(self, duals: &[f64], scores: &mut [f64], y: f64, q: f64) -> DualStep {
        if self == Self::Softmax {
            return softmax_dual_step(duals, scores, y as usize, q);
        }
        let mut total = DualStep::default();
        for (k, (&u, z)) in duals.iter().zip(scores).enumerate() {
            let (change, step) = self.dual_step(u, *z, Self::output_target(y, k, duals.len()), q);
            *z = change;
            total.gap += step.gap;
            total.curvature += step.curvature / duals.len() as f64;
        }
        total
    }
}

/// Moves the probabilities towards those of the scores, as far as is sure to raise the dual.
#[inline(always)]
fn softmax_dual_step(duals: &[f64], scores: &mut [f64], class: usize, q: f64) -> DualStep {
    let top = scores[..duals.len()].iter().fold(f64::MIN, |top, &z| if z > top { z } else { top });
    scores[duals.len()..].fill(f64::NEG_INFINITY);
    for panel in scores.as_chunks_mut::<8>().0 {
        for z in panel {
            *z = exp(*z - top);
        }
    }
    let scores = &mut scores[..duals.len()];
    let scale = scores.iter().sum::<f64>().recip();
    let (mut length, mut divergence) = (0.0, TINY);
    for (k, (z, u)) in scores.iter_mut().zip(duals).enumerate() {
        let (from, to) = (u + f64::from(k == class), *z * scale);
        *z = to - from;
        length += *z * *z;
        divergence += *z * *z / (from.max(to) + TINY);
    }
    let curvature = (length / divergence).min(Loss::Softmax.curvature());
    let share = (1.0 + q * curvature).recip();
    scores.iter_mut().for_each(|change| *change *= share);
    DualStep { gap: 0.5 * divergence, curvature }
}

/// −p ln p, given 1 − p too, so that it is accurate at both ends.
#[inline(always)]
fn entropy(p: f64, rest: f64) -> f64 {
    if p > TINY { p * ln_1p(positive_part(rest) / p) } else { 0.0 }
}

impl Penalty {
    /// A second derivative at `w` for Newton steps: that of the tightest even parabola above
    /// the penalty, so never negative. Its product with `w` is the penalty's slope.
    ///
    /// ```
    /// assert_eq!(vr_models::Penalty { l2: 1.0, nonconvex: 2.0 }.bend(1.0), 2.0);
    /// ```
    #[inline(always)]
    pub fn bend(self, w: f64) -> f64 {
        if self.nonconvex == 0.0 {
            return self.l2;
        }
        self.l2 + 2.0 * self.nonconvex / (1.0 + w * w).powi(2)
    }
}
