//! Theorem 1, Corollary 2 and Theorem 3: SVRG's parameters, and the rates that they earn.

use vr_core::Error;

use super::checked_mean_epoch;
use super::importance::corrections;

/// The constants that SVRG's rates depend on, for Lᵢ-smooth terms drawn with probabilities pᵢ
/// and a μ-strongly convex F.
///
/// ```
/// use vr_finite_sum::general::Conditioning;
///
/// // Drawing in proportion to Lᵢ puts the mean of the Lᵢ in place of the largest.
/// let smoothness = [1.0, 1.0, 1.0, 1.0, 16.0];
/// let uniform = Conditioning::new(&smoothness, &[1.0; 5], 1.0)?;
/// let weighted = Conditioning::new(&smoothness, &smoothness, 1.0)?;
/// assert_eq!((uniform.worst_smoothness(), weighted.worst_smoothness()), (16.0, 4.0));
/// assert_eq!(weighted.corollary_2().mean_epoch, 5.0 + 121.0 * 4.0);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Conditioning {
    terms: usize,
    worst_smoothness: f64,
    rms_smoothness: f64,
    strong_convexity: f64,
}

/// Parameters for [`Svrg`](super::Svrg), with the promise that after k epochs
///
/// > E F(xᵏ) − F* ≤ prefactor · rateᵏ · (F(x⁰) − F*).
///
/// ```
/// let sum = vr_finite_sum::general::Conditioning::new(&[4.0; 5000], &[1.0; 5000], 1.0)?;
/// let promise = sum.corollary_2();
/// assert!(promise.bound(7) <= 1e-6 && promise.bound(6) > 1e-6);
/// assert_eq!((promise.epochs(1e-6)?, promise.samples(1e-6)?.round()), (7, 7.0 * 10_484.0));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Guarantee {
    /// η.
    pub step: f64,
    /// m.
    pub mean_epoch: f64,
    /// The contraction per epoch, below 1.
    pub rate: f64,
    /// The constant in front of it.
    pub prefactor: f64,
    /// n.
    pub terms: usize,
}

impl Conditioning {
    /// From each Lᵢ, from positive `odds` to which the pᵢ are proportional, and from μ.
    pub fn new(smoothness: &[f64], odds: &[f64], strong_convexity: f64) -> Result<Self, Error> {
        let terms = smoothness.len();
        let (mut worst, mut mean_square) = (0.0_f64, 0.0);
        for (&smoothness, correction) in smoothness.iter().zip(corrections(odds, terms)?) {
            let weighted = correction * Error::unless_nonnegative("a smoothness", smoothness)?;
            worst = worst.max(weighted);
            mean_square += weighted * smoothness / terms as f64;
        }
        Ok(Self {
            terms,
            worst_smoothness: Error::unless_positive("the largest smoothness", worst)?,
            rms_smoothness: Error::unless_positive("the mean smoothness", mean_square.sqrt())?,
            strong_convexity: Error::unless_positive("the strong convexity μ", strong_convexity)?,
        })
    }

    /// L_Q = max Lᵢ/(n·pᵢ).
    pub fn worst_smoothness(&self) -> f64 {
        self.worst_smoothness
    }

    /// L̄ = √(Σ Lᵢ²/(n²·pᵢ)).
    pub fn rms_smoothness(&self) -> f64 {
        self.rms_smoothness
    }

    /// κ_Q = L_Q/μ.
    pub fn condition_number(&self) -> f64 {
        self.worst_smoothness / self.strong_convexity
    }

    /// Theorem 1, for convex terms and any η < 1/(4L_Q):
    ///
    /// > rate = (1/(μηm) + 4L_Q·η + 1/m) / (1 − 4L_Q·η).
    ///
    /// It is an error if that promises no progress.
    pub fn theorem_1(&self, step: f64, mean_epoch: f64) -> Result<Guarantee, Error> {
        let is_short = step > 0.0 && 4.0 * self.worst_smoothness * step < 1.0;
        Error::unless(is_short, "the step", "between 0 and 1/(4·L_Q)", step)?;
        let promise = self.convex_guarantee(step, checked_mean_epoch(mean_epoch)?);
        Error::unless(promise.rate < 1.0, "the rate of Theorem 1", "below 1", promise.rate)?;
        Ok(promise)
    }

    /// Corollary 2: Theorem 1 at m = n + 121κ_Q and η = √(κ_Q/m)/(2L_Q). The rate is at most
    /// 10√(κ_Q/m), so it improves without limit as n outgrows κ_Q.
    pub fn corollary_2(&self) -> Guarantee {
        let mean_epoch = self.terms as f64 + 121.0 * self.condition_number();
        let step = (self.condition_number() / mean_epoch).sqrt() / (2.0 * self.worst_smoothness);
        self.convex_guarantee(step, mean_epoch)
    }

    /// Theorem 3, for terms that need not be convex, whose mean f is convex and L-smooth with
    /// L = `smoothness`. It takes m = max(2, n) and η = ½·min(1/L, 1/(L̄√m)); with τ = mημ/2,
    ///
    /// > rate = 1/(1 + τ),  prefactor = 2 + 1/(2τ).
    pub fn theorem_3(&self, smoothness: f64) -> Result<Guarantee, Error> {
        let smoothness = Error::unless_positive("the smoothness L", smoothness)?;
        let mean_epoch = self.terms.max(2) as f64;
        let step = 0.5 / smoothness.max(self.rms_smoothness * mean_epoch.sqrt());
        let tau = mean_epoch * step * self.strong_convexity / 2.0;
        let (rate, prefactor) = (1.0 / (1.0 + tau), 2.0 + 1.0 / (2.0 * tau));
        Ok(Guarantee { step, mean_epoch, rate, prefactor, terms: self.terms })
    }

    fn convex_guarantee(&self, step: f64, mean_epoch: f64) -> Guarantee {
        let noise = 4.0 * self.worst_smoothness * step;
        let unfinished = 1.0 / (self.strong_convexity * step * mean_epoch) + 1.0 / mean_epoch;
        let rate = (unfinished + noise) / (1.0 - noise);
        Guarantee { step, mean_epoch, rate, prefactor: 1.0, terms: self.terms }
    }
}

impl Guarantee {
    /// The share of F(x⁰) − F* that may remain, in expectation, after this many epochs.
    pub fn bound(&self, epochs: u64) -> f64 {
        self.prefactor * self.rate.powf(epochs as f64)
    }

    /// The fewest epochs whose [`bound`](Self::bound) is at most `share`.
    pub fn epochs(&self, share: f64) -> Result<u64, Error> {
        let share = Error::unless_positive("the accuracy", share)?;
        Ok(((self.prefactor / share).ln() / self.rate.ln().abs()).ceil() as u64)
    }

    /// The terms that those epochs visit, in expectation: n + m each.
    pub fn samples(&self, share: f64) -> Result<f64, Error> {
        Ok(self.epochs(share)? as f64 * (self.terms as f64 + self.mean_epoch))
    }
}
