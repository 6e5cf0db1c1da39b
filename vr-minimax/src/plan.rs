//! Theorems 3.14 and 3.20: what Algorithm 3 guarantees for given constants.

use vr_core::{Error, Goal, Plan, PlanError, Setup, Theorem};

/// What is assumed of G in y, and so which theorem applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concavity {
    /// μ-strongly concave, with ∇ᵧG = 0 at every best answer: Theorem 3.14.
    Strong,
    /// −G meets the Polyak-Łojasiewicz condition with μ, and y is free: Theorem 3.20. It also
    /// covers a strongly concave G whose constraint binds.
    PolyakLojasiewicz,
}

/// What Assumptions 3.9, 3.11 and 3.16 ask about a game. With κ = L/μ, Δ and δ the two initial
/// gaps, and δ₁ = δ + σ²/(8L), the random iterate has E‖∇F‖² ≤ C/(αT) for
///
/// | | α/β = c | C |
/// |---|---|---|
/// | Theorem 3.14 | 1/(8√3·κ²L) | 2Δ + (16κ²L + 8κL/3)·c·δ₁ + (2 + 8κ²L + 16κ²L²)σ² |
/// | Theorem 3.20 | 1/(36κ²) | 2Δ + (1/9 + 1/27)·δ₁ + (37/18 + 2κ²)σ² |
///
/// The thesis states them by the gap after the first step of y, which is at most δ₁. The second
/// multiple of δ₁ is for that step's length, which the thesis leaves out. Theorem 3.14 is false
/// for L < 1, so it is given max(L, 1).
///
/// ```
/// use vr_core::{Goal, Setup};
/// use vr_minimax::{Concavity, Constants};
///
/// let constants = Constants {
///     smoothness: 1.0,
///     concavity: 1.0,
///     average_smoothness: 1.0,
///     variance: 0.1,
///     initial_gap: 1.0,
///     initial_inner_gap: 0.0,
/// };
/// let found = constants.plan(Concavity::PolyakLojasiewicz, Setup::SPIDER, Goal::Accuracy(0.5))?;
/// assert!(found.plan.bound <= 0.25 && (found.beta - 0.25).abs() < 1e-9);
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Constants {
    /// L > 0: G is L-smooth in (x, y).
    pub smoothness: f64,
    /// μ in (0, L].
    pub concavity: f64,
    /// ℓ > 0, the average smoothness of ∇g in (x, y).
    pub average_smoothness: f64,
    /// σ² ≥ 0, which bounds the variance of one sample's ∇g.
    pub variance: f64,
    /// Δ ≥ F(x₀) − F*.
    pub initial_gap: f64,
    /// δ ≥ F(x₀) − G(x₀, y₀).
    pub initial_inner_gap: f64,
}

/// Parameters for [`DescentAscent::new`](crate::DescentAscent::new), with their guarantee.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GamePlan {
    /// The method, the work of both estimators, and the bound.
    pub plan: Plan,
    /// β.
    pub beta: f64,
}

impl Constants {
    /// The parameters of `setup` that meet `goal`.
    pub fn plan(&self, case: Concavity, setup: Setup, goal: Goal) -> Result<GamePlan, PlanError> {
        let (theorem, ratio) = self.theorem(case)?;
        let plan = theorem.plan_for_two(setup, goal)?;
        Ok(GamePlan { plan, beta: plan.step / ratio })
    }

    /// The theorem for `case`, and its ratio α/β.
    pub fn theorem(&self, case: Concavity) -> Result<(Theorem, f64), Error> {
        let l = Error::unless_positive("the smoothness L", self.smoothness)?;
        let mu = self.concavity;
        Error::unless(mu > 0.0 && mu <= l, "the concavity μ", "positive and at most L", mu)?;
        let variance = Error::unless_nonnegative("the variance", self.variance)?;
        let gap = Error::unless_nonnegative("the initial gap", self.initial_gap)?;
        let inner_gap = Error::unless_nonnegative("the initial inner gap", self.initial_inner_gap)?;

        let l = if case == Concavity::Strong { l.max(1.0) } else { l };
        let (kappa, inner_gap) = (l / mu, inner_gap + variance / (8.0 * l));
        let k2 = kappa * kappa;
        let (c, rho_a, of_inner_gap, of_variance) = match case {
            Concavity::Strong => {
                let c = 1.0 / (8.0 * 3f64.sqrt() * k2 * l);
                // For L ≥ 1 and κ ≥ 1, this is the least of the theorem's six limits.
                let rho_a = c * c / (32.0 * kappa * l);
                let of_inner_gap = (16.0 * k2 * l + 8.0 * kappa * l / 3.0) * c;
                (c, rho_a, of_inner_gap, 2.0 + 8.0 * k2 * l + 16.0 * k2 * l * l)
            }
            Concavity::PolyakLojasiewicz => {
                let c = 1.0 / (36.0 * k2);
                (c, c * c / 4.0, 1.0 / 9.0 + 1.0 / 27.0, 37.0 / 18.0 + 2.0 * k2)
            }
        };
        // Both ask for β ≤ 1/(4L), which implies their other limits on α. One asks it strictly.
        let step_limit = c / (4.0 * l) * (1.0 - 1e-12);
        let numerator = 2.0 * gap + of_inner_gap * inner_gap + of_variance * variance;
        Ok((Theorem::new(self.average_smoothness, rho_a, step_limit, numerator), c))
    }
}
