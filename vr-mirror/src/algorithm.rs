//! Algorithm 5, its measure of stationarity, and its guarantee.

use vr_core::nalgebra::DVector;
use vr_core::{
    Bias, Constants, Error, Limits, Method, Oracle, Outcome, Problem, Real, Recursive, Run, Step,
    Theorem,
};

/// Algorithm 5: runs `method` on `oracle` with `step`, from `start` until `limits` stop it. See
/// the [crate] page for an example, and [`Run`] for more control.
pub fn minimize<F: Real>(
    oracle: impl Oracle<F>,
    step: impl Step<F>,
    start: &[F],
    method: &Method,
    limits: &Limits,
) -> Result<Outcome<F>, Error> {
    let mut problem = Problem::with_step(oracle, step);
    Run::new(Recursive::new(&mut problem, start, method)?).advance(&mut problem, limits)
}

/// 𝒢_α(x, h) = (x − x⁺)/α, which is (4.3), and with h = ∇F(x) is (4.4) and (4.5).
///
/// The theory is about this vector. Stopping tests use [`Step::residual`] instead, because 𝒢 is
/// also small where the geometry or rounding keeps x from moving.
///
/// ```
/// use vr_mirror::{Euclidean, Everywhere, L1, gradient_mapping, pair};
///
/// let mut step = pair(Euclidean, L1(1.0), Everywhere)?;
/// let mapping = gradient_mapping(&mut step, &[0.0, 4.0], &[0.5, 0.5], 0.5);
/// assert_eq!(mapping.as_slice(), [0.0, 1.5]);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub fn gradient_mapping<F: Real>(
    step: &mut impl Step<F>,
    x: &[F],
    h: &[F],
    alpha: F,
) -> DVector<F> {
    let mut next = x.to_vec();
    step.apply(&mut next, h, alpha);
    DVector::from_iterator(x.len(), x.iter().zip(next).map(|(&x, next)| (x - next) / alpha))
}

/// Theorem 4.8, for a μ-strongly convex generator: with Theorem 2.7's parameters for
/// ρ_A = μ²/3, and α ≤ μ/(3L),
///
/// > E‖𝒢_α(x_τ)‖² ≤ (16Δ/μ + 10σ²/μ²)/(αT).
///
/// Here the initial gap Δ includes the regulariser, and the oracle must be unbiased.
///
/// ```
/// use vr_core::{Bias, Constants, Goal, Setup};
/// use vr_mirror::{Bregman, Entropy, theorem};
///
/// let constants = Constants {
///     smoothness: 1.0,
///     average_smoothness: 1.0,
///     variance: 1.0,
///     initial_gap: 2.0,
///     bias: Bias::None,
/// };
/// let theorem = theorem(&constants, Entropy.strong_convexity())?;
/// assert_eq!(theorem.plan(Setup::SPIDER, Goal::Accuracy(0.5))?.work.steps, 504);
/// # Ok::<(), vr_core::PlanError>(())
/// ```
pub fn theorem(constants: &Constants, strong_convexity: f64) -> Result<Theorem, Error> {
    let mu = Error::unless_positive("the strong convexity μ", strong_convexity)?;
    if constants.bias != Bias::None {
        return Err(Error::Unsupported { request: "Theorem 4.8", missing: "unbiased gradients" });
    }
    // Theorem 2.8 checks the constants, and has the step limit 1/(3L).
    let smooth = constants.theorem()?;
    let numerator = 16.0 * constants.initial_gap / mu + 10.0 * constants.variance / (mu * mu);
    Ok(Theorem::new(smooth.average_smoothness, mu * mu / 3.0, mu * smooth.step_limit, numerator))
}
