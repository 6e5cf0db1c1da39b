//! The choice of algorithm, estimator and steps.

use serde::{Deserialize, Serialize};
use vr_core::{Error, Method, Preset};

use crate::Neumann;

/// How v = −(∇²ᵧᵧg)⁻¹∇ᵧf is found.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub enum Algorithm {
    /// On finite sums, a few passes of SABA and then the implicit method, which ends reliably.
    /// With a step it is SABA alone. On streams, or with an estimator other than SGD, it is SOBA.
    #[default]
    Auto,
    /// Algorithm 2 of the thesis: a new Neumann series at each step, under any estimator.
    Neumann(Neumann),
    /// v is kept from step to step, and takes gradient steps as y does, under any estimator.
    Soba,
    /// SOBA with SAGA's memory in place of an estimator. It needs finite sums.
    Saba,
    /// Accurate hypergradients from all the data, with steps that never raise the objective.
    /// It needs finite sums.
    Implicit,
}

/// What to run. Whatever is left out is chosen as the run goes.
///
/// | Left out | Choice |
/// |---|---|
/// | α, the step on x | A speed, over the recent size of the direction. The speed halves when x turns back, and doubles when it keeps going straight. |
/// | β, the step on y and v | 1/(2L), for the curvature L of a batch, which is probed in every pass. It decays unless the estimator's noise vanishes. |
///
/// ```
/// use vr_bilevel::{Algorithm, Settings};
/// use vr_core::Method;
///
/// let settings = Settings::from(Algorithm::Soba).method(Method::storm().step(0.1)).lower_step(0.2);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The algorithm.
    pub algorithm: Algorithm,
    /// The estimator of both levels, with α, the batch sizes and the seed. SABA takes only α, S
    /// and the seed.
    pub method: Method,
    /// β > 0. Under STORM it is β₀, and decays as α does.
    pub lower_step: Option<f64>,
    /// The relative residual of accurate hypergradients. By default 1e-8, or 1e-4 in `f32`. Keep
    /// it well below the run's tolerance.
    pub accuracy: Option<f64>,
}

impl Settings {
    /// Sets [`method`](field@Self::method).
    #[must_use]
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets [`lower_step`](field@Self::lower_step).
    #[must_use]
    pub fn lower_step(self, step: f64) -> Self {
        Self { lower_step: Some(step), ..self }
    }

    /// Sets [`accuracy`](field@Self::accuracy).
    #[must_use]
    pub fn accuracy(self, accuracy: f64) -> Self {
        Self { accuracy: Some(accuracy), ..self }
    }

    /// Checks the settings, and says what `Auto` stands for unless it is SABA and then the
    /// implicit method.
    pub(crate) fn resolve(&self, is_finite_sum: bool) -> Result<Algorithm, Error> {
        Error::unless_positive("the lower step", self.lower_step.unwrap_or(1.0))?;
        Error::unless_positive("the accuracy", self.accuracy.unwrap_or(1.0))?;
        let Method { preset, momentum, checkpoint_batch, epochs, random_iterate, .. } = self.method;
        let has_estimator = preset != Preset::Sgd
            || momentum.is_some()
            || checkpoint_batch.is_some()
            || epochs.is_some();
        let name = match self.algorithm {
            Algorithm::Auto if has_estimator || !is_finite_sum => return Ok(Algorithm::Soba),
            Algorithm::Auto if self.method.has_step() || random_iterate => {
                return Ok(Algorithm::Saba);
            }
            Algorithm::Auto | Algorithm::Soba => return Ok(self.algorithm),
            Algorithm::Neumann(series) => return series.check().map(|()| self.algorithm),
            Algorithm::Saba => "SABA",
            Algorithm::Implicit if self.method.has_step() || self.lower_step.is_some() => {
                return Err(Error::Conflict("a step", "the implicit method"));
            }
            Algorithm::Implicit if random_iterate => {
                return Err(Error::Conflict("a random iterate", "the implicit method"));
            }
            Algorithm::Implicit => "the implicit method",
        };
        if has_estimator {
            return Err(Error::Conflict("an estimator", name));
        }
        if !is_finite_sum {
            return Err(Error::Unsupported { request: name, missing: "finite sums" });
        }
        Ok(self.algorithm)
    }
}

impl From<Algorithm> for Settings {
    fn from(algorithm: Algorithm) -> Self {
        Self { algorithm, ..Self::default() }
    }
}
