//! The adversary: the weights q that maximise Σ qᵢℓᵢ − ρ·D(q, p), in closed form.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vr_matrix::{Isa, dot, exp};
use vr_mirror::Waterline;

use crate::TaskError;

/// How far the adversary's weights q are from the rows' own shares p, in terms of u = q/p.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Divergence {
    /// `chi2`: ½ Σ pᵢ(uᵢ − 1)². A row's weight grows in proportion to its loss.
    #[default]
    Chi2,
    /// `kl`: Σ pᵢuᵢ ln uᵢ. A row's weight grows exponentially with its loss.
    Kl,
}

/// What the adversary achieves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Risk {
    /// Σ qᵢℓᵢ − ρ·D.
    pub(crate) value: f64,
    /// D.
    pub(crate) distance: f64,
}

/// The adversary's answer to some losses, and the memory to find it in.
#[derive(Debug, Clone, Default)]
pub(crate) struct Adversary {
    /// uᵢ = qᵢ/pᵢ.
    pub(crate) ratios: Vec<f64>,
    /// The loss below which a row has less than its own weight under KL, or none under χ².
    pub(crate) edge: f64,
    waterline: Waterline,
}

impl Adversary {
    /// Answers `losses` of at least 0. Those of rows without a share must be 0.
    pub(crate) fn answer(
        &mut self,
        (divergence, rho): (Divergence, f64),
        losses: &[f64],
        shares: &[f64],
    ) -> Risk {
        self.ratios.resize(losses.len(), 0.0);
        Isa::best().vectorize(
            #[inline(always)]
            || match divergence {
                Divergence::Chi2 => self.chi2(rho, losses, shares),
                Divergence::Kl => self.kl(rho, losses, shares),
            },
        )
    }

    /// uᵢ = max(0, 1 + (ℓᵢ − τ)/ρ), for the τ that makes the qᵢ sum to 1.
    #[inline(always)]
    fn chi2(&mut self, rho: f64, losses: &[f64], shares: &[f64]) -> Risk {
        let (mean, ratios) = (dot(losses, shares), &mut self.ratios[..]);
        if !mean.is_finite() {
            return Risk { value: f64::INFINITY, distance: 0.0 };
        }
        if mean <= rho {
            // No row can fall to zero, so τ is the mean.
            ratios.iter_mut().zip(losses).for_each(|(u, loss)| *u = 1.0 + (loss - mean) / rho);
        } else {
            ratios.copy_from_slice(losses);
            self.waterline.cut(ratios, shares, rho);
            let total = dot(ratios, shares);
            ratios.iter_mut().for_each(|u| *u /= total);
        }
        let distance = 0.5 * weighted_sum(ratios, losses, shares, |u, _| (u - 1.0) * (u - 1.0));
        // Measuring from the mean keeps the digits of a small excess.
        let excess = weighted_sum(ratios, losses, shares, |u, loss| (u - 1.0) * (loss - mean));
        let residue = weighted_sum(ratios, losses, shares, |_, loss| loss - mean);
        self.edge = mean + excess - rho * (1.0 + 2.0 * distance);
        Risk { value: mean + (residue + excess - rho * distance), distance }
    }

    /// uᵢ ∝ exp(ℓᵢ/ρ). Measured from the largest loss, no power overflows.
    #[inline(always)]
    fn kl(&mut self, rho: f64, losses: &[f64], shares: &[f64]) -> Risk {
        let (top, ratios, heat) = (largest(losses), &mut self.ratios[..], rho.recip());
        for (u, loss) in ratios.iter_mut().zip(losses) {
            *u = exp((loss - top) * heat);
        }
        let total = dot(ratios, shares);
        ratios.iter_mut().for_each(|u| *u /= total);
        // Under a large ρ every power is near 1, and what counts is how near.
        let logarithm = if top < 1e-3 * rho {
            weighted_sum(ratios, losses, shares, |_, loss| ((loss - top) * heat).exp_m1()).ln_1p()
        } else {
            total.ln()
        };
        let below_top = weighted_sum(ratios, losses, shares, |u, loss| u * (loss - top));
        self.edge = top + rho * logarithm;
        Risk { value: self.edge, distance: (below_top * heat - logarithm).max(0.0) }
    }
}

impl Divergence {
    /// ρ·∂u/∂ℓ for one row with this `ratio`, while the others' weights make no room for it.
    #[inline(always)]
    pub(crate) fn sensitivity(self, ratio: f64) -> f64 {
        match self {
            Self::Chi2 => f64::from(ratio > 0.0),
            Self::Kl => ratio,
        }
    }
}

#[inline(always)]
pub(super) fn largest(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut tops = [0.0; 8];
    for chunk in chunks {
        (0..8).for_each(|k| tops[k] = if chunk[k] > tops[k] { chunk[k] } else { tops[k] });
    }
    tops.iter().chain(rest).copied().fold(0.0, f64::max)
}

/// Σ pᵢ·term(uᵢ, ℓᵢ).
#[inline(always)]
fn weighted_sum(
    ratios: &[f64],
    losses: &[f64],
    shares: &[f64],
    term: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (mut terms, mut sum) = ([0.0; 512], 0.0);
    for ((ratios, losses), shares) in
        ratios.chunks(512).zip(losses.chunks(512)).zip(shares.chunks(512))
    {
        for ((out, &u), &loss) in terms.iter_mut().zip(ratios).zip(losses) {
            *out = term(u, loss);
        }
        sum += dot(&terms[..shares.len()], shares);
    }
    sum
}

impl fmt::Display for Divergence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Chi2 => "chi2",
            Self::Kl => "kl",
        })
    }
}

impl FromStr for Divergence {
    type Err = TaskError;

    fn from_str(text: &str) -> Result<Self, TaskError> {
        crate::job::one_of(text, [Self::Chi2, Self::Kl].into_iter())
    }
}
