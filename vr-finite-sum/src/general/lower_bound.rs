//! Appendix B: how slow every oblivious linear iterative method can be made.

use vr_core::Error;

/// The bound behind Theorems 2 and 4. For any oblivious p-CLI method, which SVRG, SAGA, SAG,
/// SDCA and SARAH all are, some sum of n quadratics that are L-smooth and μ-strongly convex has
///
/// > E F(x^K) − F* ≥ (μ/4)·(nR/(κ − 1))²·q^(2K/n),  q = (s − 1)/(s + 1),  s = √(1 + (κ − 1)/n)
///
/// after K gradients, where κ = L/μ ≤ 3n and R is a constant that sets the instance's scale.
///
/// ```
/// let bound = vr_finite_sum::general::LowerBound::new(100, 11.0, 1.0, 1.0)?;
/// let gradients = bound.gradients(1e-9)?;
/// assert!((bound.suboptimality(gradients) / 1e-9 - 1.0).abs() < 1e-9);
/// assert!(bound.simplified_gradients(1e-9)? < gradients);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LowerBound {
    terms: f64,
    /// (κ − 1)/n.
    stiffness: f64,
    /// μR².
    scale: f64,
}

impl LowerBound {
    /// For n = `terms`, L, μ and R, with 1 < L/μ ≤ 3n.
    pub fn new(
        terms: usize,
        smoothness: f64,
        strong_convexity: f64,
        radius: f64,
    ) -> Result<Self, Error> {
        let mu = Error::unless_positive("the strong convexity μ", strong_convexity)?;
        let (terms, kappa) = (terms as f64, smoothness / mu);
        Error::unless(kappa > 1.0 && kappa <= 3.0 * terms, "L/μ", "above 1, at most 3n", kappa)?;
        let scale = mu * Error::unless_positive("the radius R", radius)?.powi(2);
        Ok(Self { terms, stiffness: (kappa - 1.0) / terms, scale })
    }

    /// The least E F(x^K) − F* after K = `gradients`.
    pub fn suboptimality(&self, gradients: f64) -> f64 {
        let q = self.stiffness / (1.0 + (1.0 + self.stiffness).sqrt()).powi(2);
        self.scale / (2.0 * self.stiffness).powi(2) * q.powf(2.0 * gradients / self.terms)
    }

    /// The least K at which the suboptimality can be ε = `accuracy`.
    pub fn gradients(&self, accuracy: f64) -> Result<f64, Error> {
        let (start, one_pass) = (self.suboptimality(0.0), self.suboptimality(self.terms));
        let needed = (start / Error::unless_positive("the accuracy", accuracy)?).ln();
        Ok((self.terms * needed / (start / one_pass).ln()).max(0.0))
    }

    /// The weaker form that leads to (B.3), and shows the order n·ln(1/ε)/ln(n/κ) + n:
    ///
    /// > K ≥ n·ln(μR²/(144ε)) / (2·ln(1 + 6n/(κ − 1))) + n·ln 2/ln 3.
    pub fn simplified_gradients(&self, accuracy: f64) -> Result<f64, Error> {
        let needed = (self.scale / 144.0 / Error::unless_positive("the accuracy", accuracy)?).ln();
        let passes = needed / (2.0 * (6.0 / self.stiffness).ln_1p()) + 2.0_f64.log(3.0);
        Ok((self.terms * passes).max(0.0))
    }
}
