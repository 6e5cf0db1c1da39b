//! Theorem 3.23: what Algorithm 4 guarantees for given constants.

use vr_core::{Error, Goal, Plan, PlanError, Setup, Theorem};

/// What Assumption 3.21 asks about one of the two functions, for every sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Level {
    /// M ≥ 0: the function is M-Lipschitz.
    pub lipschitz: f64,
    /// L ≥ 0: its gradient or Jacobian is L-Lipschitz.
    pub smoothness: f64,
    /// The variance of that gradient or Jacobian: σ₁² or σ₂′².
    pub derivative_variance: f64,
}

/// The constants of Theorem 3.23. The random iterate has
///
/// > E‖∇F‖² ≤ (2Δ + 2σ² + 26·M₂²L₁²σ₂²)/(αT),  σ² = 2M₂²σ₁² + 2M₁²σ₂′².
///
/// The thesis prints σ₂ for σ₂′ in σ², which is false where the Jacobian is the noisier.
///
/// ```
/// use vr_compositional::{Constants, Level};
/// use vr_core::{Goal, Setup};
///
/// let level = Level { lipschitz: 1.0, smoothness: 1.0, derivative_variance: 0.25 };
/// let constants = Constants { outer: level, inner: level, inner_variance: 0.5, initial_gap: 1.5 };
/// let plan = constants.plan(Setup::SPIDER, Goal::Accuracy(0.5))?;
/// assert_eq!((plan.step, plan.work.steps), (1.0 / 6.0, 432));
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Constants {
    /// Those of f₁.
    pub outer: Level,
    /// Those of f₂.
    pub inner: Level,
    /// σ₂² ≥ 0, the variance of f₂ itself.
    pub inner_variance: f64,
    /// Δ ≥ F(x₀) − F*.
    pub initial_gap: f64,
}

impl Constants {
    /// L_F = M₂²L₁ + M₁L₂.
    pub fn smoothness(&self) -> f64 {
        let Self { outer, inner, .. } = self;
        inner.lipschitz.powi(2) * outer.smoothness + outer.lipschitz * inner.smoothness
    }

    /// σ², which bounds the variance of one sample of the product.
    pub fn product_variance(&self) -> f64 {
        let Self { outer, inner, .. } = self;
        2.0 * inner.lipschitz.powi(2) * outer.derivative_variance
            + 2.0 * outer.lipschitz.powi(2) * inner.derivative_variance
    }

    /// The parameters of `setup` that meet `goal`. Budgets and work count both estimators.
    pub fn plan(&self, setup: Setup, goal: Goal) -> Result<Plan, PlanError> {
        self.theorem()?.plan_for_two(setup, goal)
    }

    /// Theorem 3.23, with ρ_A = 1/12 and ℓ² = 4M₂⁴L₁² + 2M₁²L₂².
    pub fn theorem(&self) -> Result<Theorem, Error> {
        let Self { outer, inner, inner_variance, initial_gap } = *self;
        for level in [outer, inner] {
            Error::unless_nonnegative("the Lipschitz constant M", level.lipschitz)?;
            Error::unless_nonnegative("the smoothness L", level.smoothness)?;
            Error::unless_nonnegative("the variance of a derivative", level.derivative_variance)?;
        }
        Error::unless_nonnegative("the variance of the inner value", inner_variance)?;
        Error::unless_nonnegative("the initial gap", initial_gap)?;
        let smoothness = Error::unless_positive("the smoothness of F", self.smoothness())?;

        // How much an error in y moves the product.
        let leverage = inner.lipschitz * outer.smoothness;
        let average_smoothness = (2.0 * inner.lipschitz * leverage)
            .hypot(2f64.sqrt() * outer.lipschitz * inner.smoothness);
        let numerator = 2.0 * (initial_gap + self.product_variance())
            + 26.0 * leverage.powi(2) * inner_variance;
        let theorem =
            Theorem::new(average_smoothness, 1.0 / 12.0, 1.0 / (3.0 * smoothness), numerator);
        Ok(Theorem { least_horizon: 1.0, ..theorem })
    }
}
