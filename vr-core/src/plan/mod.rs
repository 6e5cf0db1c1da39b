//! Parameters with a guarantee: from a problem's constants to a run and its bound.

mod constants;
mod setup;
mod theorem;

pub use constants::{Bias, Constants};
pub use setup::Setup;
pub use theorem::{Goal, Theorem};

use crate::{Budget, Error, Limits, Method, Parameters, Work};

/// Theorem 2.7's parameters for one T, with what they cost and what they guarantee.
///
/// ```
/// use vr_core::rand::RngExt;
/// use vr_core::{Bias, Constants, Goal, Setup, Stream, minimize};
///
/// // f(x; ξ) = ½(x − ξ)² with ξ = ±1, from x₀ = 2.
/// let constants = Constants {
///     smoothness: 1.0,
///     average_smoothness: 1.0,
///     variance: 1.0,
///     initial_gap: 2.0,
///     bias: Bias::None,
/// };
/// let plan = constants.plan(Setup::SPIDER, Goal::Accuracy(0.1))?;
/// assert_eq!(plan.work.steps, 1500);
///
/// let stream = Stream::new(
///     |generator| if generator.random() { 1.0 } else { -1.0 },
///     |x, sample: &f64, mut gradient| gradient[0] = x[0] - sample,
/// );
/// let outcome = minimize(stream, &[2.0], &plan.method, &plan.limits())?;
/// assert_eq!(outcome.work.gradients, plan.work.gradients);
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// Everything that a solver needs, with the random iterate that the bound is about.
    pub method: Method,
    /// The same (D, S, Q, α, η), as a schedule.
    pub parameters: Parameters,
    /// α.
    pub step: f64,
    /// T, and the exact samples and gradients of one estimator (Lemma 2.4).
    pub work: Work,
    /// The guarantee: E‖∇F(x_τ)‖² is at most this.
    pub bound: f64,
}

impl Plan {
    /// A budget of exactly T steps.
    pub fn limits(&self) -> Limits {
        Limits::new(Budget::Steps(self.work.steps))
    }
}

/// The condition of a theorem that a request violates.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum PlanError {
    #[error(transparent)]
    Setting(#[from] Error),
    #[error("at T = {steps} the step is {step}, above the limit {limit} that smoothness sets")]
    StepAboveLimit { steps: u64, step: f64, limit: f64 },
    #[error("at T = {steps} setup (i) needs a step of at least {least} for S ≥ 1, but has {step}")]
    StepBelowLeast { steps: u64, step: f64, least: f64 },
    #[error("at T = {steps} setup (ii) has αT = {horizon}, but needs more than {least}")]
    ShortHorizon { steps: u64, horizon: f64, least: f64 },
    #[error("no run of at most 2^53 steps guarantees the accuracy {accuracy}")]
    OutOfReach { accuracy: f64 },
}
