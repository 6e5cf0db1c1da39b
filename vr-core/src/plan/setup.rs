//! Theorem 2.7: the parameters for a given T.

use super::{Plan, PlanError, Theorem};
use crate::{BatchSize, Epochs, Error, Method, Preset, Work};

/// Relative slack for rounding error, so that S = 1 + 10⁻¹⁶ is not rounded up to 2.
pub(super) const ROUNDING: f64 = 1e-14;

/// One of Theorem 2.7's ways to get
///
/// > mean E‖h − ∇F‖² ≤ σ²/(αT) + ρ_A · mean E‖h‖².
///
/// | | α | D | S | Q | η |
/// |---|---|---|---|---|---|
/// | (i) | α_least to α_limit | αT | (α/α_least)^(3/2) | D/(2S) | 0 |
/// | (ii) | α_least/2 | 8α²T | 1 | T | 1/(4αT) |
///
/// Here α_least = (ρ_A/(ℓ²T))^⅓. D and S are then rounded up, and Q down into [1, T].
///
/// ```
/// use vr_core::{Epochs, Goal, Setup, Theorem};
///
/// let theorem = Theorem::new(2f64.sqrt(), 2.0 / 3.0, 1.0 / 3.0, 1.0);
/// let parameters = theorem.plan(Setup::Step(0.1), Goal::Steps(1000))?.parameters;
/// assert_eq!((parameters.batch(), parameters.epochs()), (2, Epochs::Every(28)));
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Setup {
    /// Setup (i) with α ∝ T^(−1/k), for this k from 3 to ∞. The constant factor makes the
    /// family span the allowed steps: α = α_least^(3/k) · α_limit^(1 − 3/k).
    Power(f64),
    /// Setup (i) with this α.
    Step(f64),
    /// Setup (ii).
    Momentum,
}

impl Setup {
    /// The least step, with S = 1.
    pub const SARAH: Self = Self::Power(3.0);
    /// α ∝ T^(−1/5).
    pub const NEW1: Self = Self::Power(5.0);
    /// The largest step, whatever T is.
    pub const SPIDER: Self = Self::Power(f64::INFINITY);
    /// One checkpoint, then S = 1.
    pub const NEW2: Self = Self::Momentum;

    pub(super) fn check(self) -> Result<(), Error> {
        match self {
            Self::Power(k) => Error::unless(k >= 3.0, "the power k", "at least 3", k).map(drop),
            Self::Step(step) => Error::unless_positive("the step", step).map(drop),
            Self::Momentum => Ok(()),
        }
    }

    fn preset(self) -> Preset {
        match self {
            Self::SARAH => Preset::Sarah,
            Self::Power(k) if k.is_finite() => Preset::New1,
            Self::Power(_) | Self::Step(_) => Preset::Spider,
            Self::Momentum => Preset::New2,
        }
    }
}

/// The theorem's formulas at one T, whether or not its conditions hold there.
pub(super) struct Candidate<'a> {
    theorem: &'a Theorem,
    setup: Setup,
    steps: u64,
    least_step: f64,
    step: f64,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(theorem: &'a Theorem, setup: Setup, steps: u64) -> Self {
        let least_step = (theorem.rho_a / theorem.average_smoothness.powi(2) / steps as f64).cbrt();
        let step = match setup {
            Setup::Power(k) => least_step.powf(3.0 / k) * theorem.step_limit.powf(1.0 - 3.0 / k),
            Setup::Step(step) => step,
            Setup::Momentum => least_step / 2.0,
        };
        Self { theorem, setup, steps, least_step, step }
    }

    /// αT.
    fn horizon(&self) -> f64 {
        self.step * self.steps as f64
    }

    pub(super) fn bound(&self) -> f64 {
        self.theorem.numerator / self.horizon()
    }

    /// (D, S, Q).
    fn sizes(&self) -> (u64, u64, u64) {
        let round_up = |size: f64| ((size * (1.0 - ROUNDING)).ceil() as u64).max(1);
        if self.setup == Setup::Momentum {
            return (round_up(8.0 * self.step * self.horizon()), 1, self.steps);
        }
        let batch = (self.step / self.least_step).powf(1.5);
        let epoch_length = (self.horizon() / (2.0 * batch) * (1.0 + ROUNDING)) as u64;
        (round_up(self.horizon()), round_up(batch), epoch_length.clamp(1, self.steps))
    }

    /// Lemma 2.4, with ⌈T/Q⌉ checkpoints.
    pub(super) fn work(&self) -> Work {
        let (checkpoint_batch, batch, epoch_length) = self.sizes();
        let checkpoints = self.steps.div_ceil(epoch_length);
        let recursive = (self.steps - checkpoints).saturating_mul(batch);
        let samples = checkpoints.saturating_mul(checkpoint_batch).saturating_add(recursive);
        let gradients = samples.saturating_add(recursive);
        Work { steps: self.steps, samples, gradients, extra_gradients: 0 }
    }

    /// Each condition that holds at some T also holds at every larger one.
    pub(super) fn check_conditions(&self) -> Result<(), PlanError> {
        let Self { steps, step, least_step, .. } = *self;
        let limit = self.theorem.step_limit;
        if step > limit * (1.0 + ROUNDING) {
            return Err(PlanError::StepAboveLimit { steps, step, limit });
        }
        if self.setup == Setup::Momentum {
            // αT > 1/4 is η < 1.
            let (horizon, least) = (self.horizon(), self.theorem.least_horizon.max(0.25));
            if horizon <= least {
                return Err(PlanError::ShortHorizon { steps, horizon, least });
            }
        } else if step < least_step * (1.0 - ROUNDING) {
            return Err(PlanError::StepBelowLeast { steps, step, least: least_step });
        }
        Ok(())
    }

    pub(super) fn into_plan(self) -> Result<Plan, PlanError> {
        self.check_conditions()?;
        let (checkpoint_batch, batch, epoch_length) = self.sizes();
        let (epochs, momentum) = match self.setup {
            Setup::Momentum => (Epochs::Single, 0.25 / self.horizon()),
            Setup::Power(_) | Setup::Step(_) => (Epochs::Every(epoch_length), 0.0),
        };
        let size = |size| usize::try_from(size).unwrap_or(usize::MAX);
        let method = Method::from(self.setup.preset())
            .step(self.step)
            .momentum(momentum)
            .batch(size(batch))
            .checkpoint_batch(BatchSize::Sampled(size(checkpoint_batch)))
            .epochs(epochs)
            .random_iterate(true);
        let parameters = method.parameters(None)?;
        Ok(Plan { method, parameters, step: self.step, work: self.work(), bound: self.bound() })
    }
}
