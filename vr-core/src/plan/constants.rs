//! Theorems 2.8 and 3.2: what Algorithm 1 guarantees for given constants.

use super::{Goal, Plan, PlanError, Setup, Theorem};
use crate::Error;

/// What Assumptions 2.1, 2.2 and 3.1 ask about a problem. See [`Plan`] for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Constants {
    /// L > 0, with ‖∇F(x) − ∇F(y)‖ ≤ L‖x − y‖.
    pub smoothness: f64,
    /// ℓ > 0, with E‖∇f(x; ξ) − ∇f(y; ξ)‖² ≤ ℓ²‖x − y‖².
    pub average_smoothness: f64,
    /// σ² ≥ 0, which bounds the variance of one sample's gradient.
    pub variance: f64,
    /// Δ ≥ F(x₀) − F*.
    pub initial_gap: f64,
    /// How far the oracle's mean may be from ∇F.
    pub bias: Bias,
}

/// A bound on B(x) = E ∇f(x; ξ) − ∇F(x), averaged over the T iterates.
///
/// | | largest ρ_A | numerator C of the bound C/(αT) |
/// |---|---|---|
/// | `None` | 2/3 | 2Δ + σ² |
/// | `Gradient` | 1/3 | (2Δ + 2σ² + 2ρ₀)/(1 − 2ρ₁) |
/// | `Estimate` | 1/3 − ρ₂ | 2Δ + 2σ² + 2ρ₀ |
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Bias {
    /// The oracle is unbiased (Theorem 2.8).
    #[default]
    None,
    /// ‖B‖² ≤ ρ₀/(αT) + ρ₁‖∇F‖² (Theorem 3.2). Strong bias growth is the case ρ₀ = 0.
    Gradient {
        /// ρ₀ ≥ 0.
        rho_0: f64,
        /// ρ₁ in [0, 1/2).
        rho_1: f64,
    },
    /// ‖B‖² ≤ ρ₀/(αT) + ρ₂‖h‖², which is condition (3.5).
    Estimate {
        /// ρ₀ ≥ 0.
        rho_0: f64,
        /// ρ₂ in [0, 1/3): it shares that third with ρ_A.
        rho_2: f64,
    },
}

impl Constants {
    /// The parameters of `setup` that meet `goal`.
    pub fn plan(&self, setup: Setup, goal: Goal) -> Result<Plan, PlanError> {
        self.theorem()?.plan(setup, goal)
    }

    /// Theorem 2.8 or 3.2, at the largest ρ_A that it allows, which is also the cheapest.
    pub fn theorem(&self) -> Result<Theorem, Error> {
        let smoothness = Error::unless_positive("the smoothness L", self.smoothness)?;
        let variance = Error::unless_nonnegative("the variance", self.variance)?;
        let gap = Error::unless_nonnegative("the initial gap", self.initial_gap)?;
        let biased_numerator = |rho_0| -> Result<f64, Error> {
            Ok(2.0 * (gap + variance + Error::unless_nonnegative("the bias ρ₀", rho_0)?))
        };
        let (rho_a, numerator) = match self.bias {
            Bias::None => (2.0 / 3.0, 2.0 * gap + variance),
            Bias::Gradient { rho_0, rho_1 } => {
                let holds = (0.0..0.5).contains(&rho_1);
                Error::unless(holds, "the bias growth ρ₁", "in [0, 1/2)", rho_1)?;
                (1.0 / 3.0, biased_numerator(rho_0)? / (1.0 - 2.0 * rho_1))
            }
            Bias::Estimate { rho_0, rho_2 } => {
                let holds = (0.0..1.0 / 3.0).contains(&rho_2);
                Error::unless(holds, "the bias growth ρ₂", "in [0, 1/3)", rho_2)?;
                (1.0 / 3.0 - rho_2, biased_numerator(rho_0)?)
            }
        };
        Ok(Theorem::new(self.average_smoothness, rho_a, 1.0 / (3.0 * smoothness), numerator))
    }
}
