//! The square-loss AUC objective, and its certificate.
//!
//! With p the share of positives, and m± and v± the mean and variance of each class's scores,
//! the saddle problem's primal function is
//!
//! > Φ(w) = p(1 − p)·[v₊ + v₋ + (1 − m₊ + m₋)² − 1] + (l2/2)‖w‖².
//!
//! Let F be the ridge regression on targets ±1 in which both classes weigh the same. If w gives
//! s = 1 − (m₊ − m₋)/2 > 0, then ∇Φ(w) = 4p(1 − p)·s·∇F(w/s), and Φ curves at least 4p(1 − p)
//! times as much as F. So the minimisers differ by that factor s, and
//!
//! > Φ(w) − min Φ ≤ 4p(1 − p)·s²·[F(w/s) − min F].

use vr_core::{Assessment, Depth};
use vr_finite_sum::{LinearProblem, Penalties};
use vr_models::{Float, Loss, Samples};

use crate::TaskError;

/// Φ on some samples with targets ±1. A point is w alone, since Φ ignores a shift of all scores.
pub(crate) struct AucProblem<'a, F: Float> {
    pub(super) regression: LinearProblem<'a, F>,
    pub(super) l2: f64,
    /// The shares of the negatives and of the positives.
    class_shares: [f64; 2],
    scores: Vec<f64>,
}

/// The scores of each class, negatives first.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    means: [f64; 2],
    /// v₊ + v₋.
    variances: f64,
}

impl Moments {
    fn separation(&self) -> f64 {
        self.means[1] - self.means[0]
    }
}

impl<'a, F: Float> AucProblem<'a, F> {
    pub(crate) fn new(samples: Samples<'a, F>, l2: f64) -> Result<Self, TaskError> {
        let regression = LinearProblem::new(samples, Loss::Squared, 1, true, Penalties::default())?;
        let (mut negatives, mut positives) = (0.0, 0.0);
        for (&y, share) in regression.targets().iter().zip(regression.shares()) {
            negatives += 0.5 * (1.0 - y) * share;
            positives += 0.5 * (1.0 + y) * share;
        }
        if negatives * positives == 0.0 {
            return Err(TaskError::Contradiction("AUC needs two classes, but one has no weight"));
        }
        let factors = [0.5 / negatives, 0.5 / positives];
        let mut regression = regression.reweighted(|_, y| factors[usize::from(y > 0.0)]);
        regression.set_penalties(Penalties::l2(l2 / (4.0 * negatives * positives)))?;
        Ok(Self { regression, l2, class_shares: [negatives, positives], scores: Vec::new() })
    }

    pub(crate) fn samples(&self) -> Samples<'a, F> {
        self.regression.samples()
    }

    pub(crate) fn rows(&self) -> usize {
        self.regression.rows()
    }

    /// p(1 − p). Φ is never below its negative.
    pub(super) fn scale(&self) -> f64 {
        self.class_shares[0] * self.class_shares[1]
    }

    /// Each row's score.
    pub(crate) fn scores(&mut self, weights: &[f64]) -> &[f64] {
        let memory = std::mem::take(&mut self.scores);
        self.scores = self.regression.scores(&[weights, &[0.0]].concat(), memory);
        &self.scores
    }

    /// Φ(w) in one pass and, at [`Depth::Gradient`], a certificate in two more: the duality gap,
    /// or without a ridge the gradient's norm on standardised columns.
    pub(crate) fn assess(&mut self, weights: &[f64], depth: Depth) -> Assessment {
        self.assess_given(weights, depth, None)
    }

    /// Like [`assess`](Self::assess), but may take what is `known` of the regression at w/s.
    pub(super) fn assess_given(
        &mut self,
        weights: &[f64],
        depth: Depth,
        known: Option<Assessment>,
    ) -> Assessment {
        let is_zero = weights.iter().all(|&w| w == 0.0);
        let moments = if is_zero { Moments::default() } else { self.moments(weights) };
        let (separation, scale) = (moments.separation(), self.scale());
        let objective = scale * (moments.variances + separation * (separation - 2.0))
            + Penalties::l2(self.l2).value(weights);
        let found = Assessment { objective: Some(objective), ..Assessment::default() };
        let (shrink, plain_gap) = (1.0 - 0.5 * separation, objective + scale);
        if depth < Depth::Gradient {
            return found;
        }
        if shrink <= 0.0 || (is_zero && self.l2 > 0.0 && known.is_none()) {
            return Assessment { gap: Some(plain_gap), ..found };
        }
        let of_regression = known.unwrap_or_else(|| {
            let intercept = -0.5 * (moments.means[0] + moments.means[1]);
            let point: Vec<f64> = weights.iter().chain([&intercept]).map(|w| w / shrink).collect();
            self.regression.assess(&point, depth)
        });
        // Where the features say nothing, Φ does not fall at all, and this is all rounding.
        let beyond_rounding = |gap: f64| if gap > 16.0 * f64::EPSILON { gap } else { 0.0 };
        let gap = of_regression.gap.map(|gap| 4.0 * scale * shrink * shrink * beyond_rounding(gap));
        Assessment {
            gap: gap.map(|gap| gap.min(plain_gap)),
            gradient_norm: of_regression.gradient_norm.map(|norm| 4.0 * scale * shrink * norm),
            ..found
        }
    }

    fn moments(&mut self, weights: &[f64]) -> Moments {
        self.scores(weights);
        let shares = self.regression.shares();
        let rows = || self.scores.iter().zip(self.regression.targets()).zip(shares);
        // Each class has half of the regression's weight.
        let (mut total, mut separation) = (0.0, 0.0);
        let origin = self.scores[shares.iter().position(|&share| share > 0.0).unwrap_or(0)];
        for ((score, y), share) in rows() {
            total += 2.0 * share * (score - origin);
            separation += 2.0 * share * (score - origin) * y;
        }
        let deviation = |score: f64, y: f64| score - origin - 0.5 * (total + y * separation);
        Moments {
            means: [-1.0, 1.0].map(|y| origin + 0.5 * (total + y * separation)),
            variances: rows().map(|((&z, &y), share)| 2.0 * share * deviation(z, y).powi(2)).sum(),
        }
    }
}
