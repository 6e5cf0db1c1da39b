//! The shape that all the convergence theorems share, and the search for T.

use super::setup::{Candidate, ROUNDING};
use super::{Plan, PlanError, Setup};
use crate::{Error, Work};

/// The largest T that a float holds exactly.
const MAX_STEPS: u64 = 1 << 53;

/// What a plan must achieve, or may spend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    /// The least T that guarantees E‖∇F(x_τ)‖² ≤ ε², for this ε.
    Accuracy(f64),
    /// This T.
    Steps(u64),
    /// A T that draws at most this many samples, where T + 1 would draw more.
    Samples(u64),
    /// A T that takes at most this many sample gradients, where T + 1 would take more.
    Gradients(u64),
}

/// A claim of the form: with Theorem 2.7's parameters for ℓ and ρ_A, and α within a limit, the
/// random iterate's squared gradient is at most C/(αT) in expectation.
///
/// [`Constants::theorem`](super::Constants::theorem) states Theorems 2.8 and 3.2. Those of the
/// later chapters differ only in the four numbers:
///
/// ```
/// use vr_core::{Goal, Setup, Theorem};
///
/// // Theorem 4.8, for a μ-strongly convex generator.
/// let (mu, l, l_f, variance, gap) = (1.0, 1.0, 1.5, 1.0, 2.0);
/// let numerator = 16.0 * gap / mu + 10.0 * variance / (mu * mu);
/// let theorem = Theorem::new(l_f, mu * mu / 3.0, mu / (3.0 * l), numerator);
/// assert!(theorem.plan(Setup::NEW2, Goal::Accuracy(0.5))?.bound <= 0.25);
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Theorem {
    /// ℓ > 0, the average smoothness of what the estimator samples.
    pub average_smoothness: f64,
    /// ρ_A > 0, the share of mean E‖h‖² that the estimation error may reach.
    pub rho_a: f64,
    /// The largest α, such as 1/(3L).
    pub step_limit: f64,
    /// C ≥ 0.
    pub numerator: f64,
    /// What αT must exceed in setup (ii), if more than the 1/4 that it always must.
    pub least_horizon: f64,
}

impl Theorem {
    /// The claim for ℓ, ρ_A, the largest α and C. Planning checks their ranges.
    pub fn new(average_smoothness: f64, rho_a: f64, step_limit: f64, numerator: f64) -> Self {
        Self { average_smoothness, rho_a, step_limit, numerator, least_horizon: 0.0 }
    }

    /// The parameters of `setup` that meet `goal`, or the condition that rules them out.
    pub fn plan(&self, setup: Setup, goal: Goal) -> Result<Plan, PlanError> {
        self.check()?;
        setup.check()?;
        let steps = match goal {
            Goal::Accuracy(accuracy) => self.steps_to_reach(setup, accuracy)?,
            Goal::Steps(steps) => steps,
            Goal::Samples(most) => self.steps_within(setup, |work| work.samples <= most),
            Goal::Gradients(most) => self.steps_within(setup, |work| work.gradients <= most),
        };
        let holds = (1..=MAX_STEPS).contains(&steps);
        Error::unless(holds, "the number of steps in the budget", "from 1 to 2^53", steps as f64)?;
        Candidate::new(self, setup, steps).into_plan()
    }

    fn check(&self) -> Result<(), Error> {
        Error::unless_positive("the average smoothness ℓ", self.average_smoothness)?;
        Error::unless_positive("ρ_A", self.rho_a)?;
        Error::unless_positive("the step limit", self.step_limit)?;
        Error::unless_nonnegative("the bound's numerator", self.numerator)?;
        Error::unless_nonnegative("the least αT", self.least_horizon).map(drop)
    }

    fn steps_to_reach(&self, setup: Setup, accuracy: f64) -> Result<u64, PlanError> {
        let target = Error::unless_positive("the accuracy", accuracy)?.powi(2) * (1.0 + ROUNDING);
        Candidate::new(self, setup, MAX_STEPS).check_conditions()?;
        let too_few = last_where(|steps| {
            let candidate = Candidate::new(self, setup, steps);
            candidate.bound() > target || candidate.check_conditions().is_err()
        });
        if too_few < MAX_STEPS { Ok(too_few + 1) } else { Err(PlanError::OutOfReach { accuracy }) }
    }

    fn steps_within(&self, setup: Setup, affordable: impl Fn(Work) -> bool) -> u64 {
        last_where(|steps| affordable(Candidate::new(self, setup, steps).work()))
    }
}

/// Bisects for a T at which `holds` is true and after which it is not; 0 if it finds none.
fn last_where(holds: impl Fn(u64) -> bool) -> u64 {
    let (mut yes, mut no) = (0, MAX_STEPS + 1);
    while no - yes > 1 {
        let middle = yes.midpoint(no);
        *(if holds(middle) { &mut yes } else { &mut no }) = middle;
    }
    yes
}
