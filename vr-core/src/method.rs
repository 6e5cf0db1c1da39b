//! The named methods, and the defaults that complete them.

use serde::{Deserialize, Serialize};

use crate::{BatchSize, Epochs, Error, Parameters, Rates};

/// The methods of Tables 2.1 and 5.1. Each is a set of defaults for Algorithm 1.
///
/// | | D | S | Q | η |
/// |---|---|---|---|---|
/// | SGD | S | 32 | T | 1 |
/// | SPIDER | exact, or 1024 | 256 | n/S, or 8D/S | 0 |
/// | New 1 | exact, or 1024 | 96 | n/S, or 8D/S | 0 |
/// | SARAH | exact, or 1024 | 32 | n/S, or 8D/S | 0 |
/// | PAGE | exact, or 1024 | 32 | random, p = S/(D + S) | 0 |
/// | New 2 | 8S | 32 | T | 0.1 |
/// | STORM | S | 32 | T | 0.1 at first, then like t^(−⅔) |
///
/// Checkpoints are exact on a finite sum, where the default S is also at most n/16.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Mini-batch stochastic gradient descent.
    #[default]
    Sgd,
    /// SpiderBoost: large batches, long steps.
    Spider,
    /// Small batches, short steps.
    Sarah,
    /// SARAH with checkpoints at random times.
    Page,
    /// Decaying steps and momentum, and no large batch.
    Storm,
    /// Between SPIDER and SARAH.
    New1,
    /// Constant momentum after a single checkpoint.
    New2,
}

impl Preset {
    /// Every preset.
    pub const ALL: [Self; 7] =
        [Self::Sgd, Self::Spider, Self::Sarah, Self::Page, Self::Storm, Self::New1, Self::New2];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sgd => "sgd",
            Self::Spider => "spider",
            Self::Sarah => "sarah",
            Self::Page => "page",
            Self::Storm => "storm",
            Self::New1 => "new1",
            Self::New2 => "new2",
        }
    }

    /// Whether the method has η = 0, and so relies on repeated checkpoints.
    pub fn restarts(self) -> bool {
        matches!(self, Self::Spider | Self::Sarah | Self::Page | Self::New1)
    }
}

/// A [`Preset`] and any settings that override it. What is left `None` gets the preset's default.
///
/// With a step, the method runs exactly as printed. Without one, a short probe picks it.
/// Whenever a review then finds that the objective has risen, the run goes back to its best point
/// and halves the step; four good reviews in a row double it again, up to the probed value.
///
/// ```
/// use vr_core::{BatchSize, Epochs, Method};
///
/// let method = Method::spider().step(0.1).batch(64).checkpoint_batch(BatchSize::Sampled(512));
/// assert_eq!(method.parameters(None)?.epochs(), Epochs::Every(64));
/// assert!(method.step(-1.0).parameters(None).is_err());
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Method {
    /// Where the defaults come from.
    pub preset: Preset,
    /// α > 0; for STORM, α₀.
    pub step: Option<f64>,
    /// η in [0, 1]; for STORM, η₀.
    pub momentum: Option<f64>,
    /// S ≥ 1.
    pub batch: Option<usize>,
    /// D.
    pub checkpoint_batch: Option<BatchSize>,
    /// Q, or PAGE's probability.
    pub epochs: Option<Epochs>,
    /// STORM's k, in place of a step.
    pub storm_k: Option<f64>,
    /// STORM's ω; 1000 by default.
    pub storm_omega: Option<f64>,
    /// STORM's c, in place of a momentum.
    pub storm_c: Option<f64>,
    /// Whether STORM's schedule starts again after each pass over a finite sum.
    pub storm_reset: bool,
    /// Whether to return the theorems' uniformly random iterate in place of the last one.
    pub random_iterate: bool,
    /// Seeds every random choice.
    pub seed: u64,
}

macro_rules! presets {
    ($($name:ident $preset:ident),*) => {$(
        #[doc = concat!("[`Preset::", stringify!($preset), "`] with no settings.")]
        pub fn $name() -> Self {
            Preset::$preset.into()
        }
    )*};
}

macro_rules! setters {
    ($($name:ident: $value:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($name), "`](field@Self::", stringify!($name), ").")]
        #[must_use]
        pub fn $name(self, $name: $value) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )*};
}

impl Method {
    presets!(sgd Sgd, spider Spider, sarah Sarah, page Page, storm Storm, new1 New1, new2 New2);
    setters!(step: f64, momentum: f64, batch: usize, checkpoint_batch: BatchSize, epochs: Epochs);
    setters!(storm_k: f64, storm_omega: f64, storm_c: f64, storm_reset: bool);
    setters!(random_iterate: bool, seed: u64);

    /// Whether the step was given, so that nothing is tuned.
    pub fn has_step(&self) -> bool {
        self.step.is_some() || self.storm_k.is_some()
    }

    /// Fills in the defaults for a sum of `terms` functions, or for a stream, and checks the
    /// result. A step that was not given is 1 here, for the solver to scale.
    pub fn parameters(&self, terms: Option<usize>) -> Result<Parameters, Error> {
        let usual = match self.preset {
            Preset::Spider => 256,
            Preset::New1 => 96,
            _ => 32,
        };
        let batch = self.batch.unwrap_or(terms.map_or(usual, |n| (n / 16).clamp(1, usual)));
        let checkpoint_batch = self.checkpoint_batch.unwrap_or(match self.preset {
            Preset::Sgd | Preset::Storm => BatchSize::Sampled(batch),
            Preset::New2 => BatchSize::Sampled(batch.saturating_mul(8)),
            _ if terms.is_some() => BatchSize::Exact,
            _ => BatchSize::Sampled(1024),
        });
        let (checkpoint_samples, epoch_samples) = match (checkpoint_batch, terms) {
            (BatchSize::Sampled(size), _) => (size, size.saturating_mul(8)),
            (BatchSize::Exact, Some(n)) => (n, n),
            (BatchSize::Exact, None) => return Err(needs_finite_sum("an exact checkpoint")),
        };
        let epochs = self.epochs.unwrap_or(match self.preset {
            Preset::Page => Epochs::Random(1.0 / (1.0 + checkpoint_samples as f64 / batch as f64)),
            preset if preset.restarts() => Epochs::Every(steps_in(epoch_samples, batch)),
            _ => Epochs::Single,
        });
        let rates = match self.preset {
            Preset::Storm => self.storm_rates(terms.map(|n| steps_in(n, batch)))?,
            _ => self.constant_rates()?,
        };
        Parameters::new(checkpoint_batch, batch, epochs, rates)
    }

    fn first_momentum(&self) -> f64 {
        self.momentum.unwrap_or(match self.preset {
            Preset::Sgd => 1.0,
            preset if preset.restarts() => 0.0,
            _ => 0.1,
        })
    }

    fn constant_rates(&self) -> Result<Rates, Error> {
        if self.storm_k.or(self.storm_omega).or(self.storm_c).is_some() || self.storm_reset {
            return Err(Error::Conflict("STORM's schedule", self.preset.name()));
        }
        Ok(Rates::Constant { step: self.step.unwrap_or(1.0), momentum: self.first_momentum() })
    }

    fn storm_rates(&self, steps_per_pass: Option<u64>) -> Result<Rates, Error> {
        if self.step.and(self.storm_k).is_some() {
            return Err(Error::Conflict("the step", "STORM's k"));
        }
        if self.momentum.and(self.storm_c).is_some() {
            return Err(Error::Conflict("the momentum", "STORM's c"));
        }
        if self.storm_reset && steps_per_pass.is_none() {
            return Err(needs_finite_sum("a reset after each pass"));
        }
        let step = Error::unless_positive("the step", self.step.unwrap_or(1.0))?;
        let momentum = self.first_momentum();
        Error::unless(momentum > 0.0 && momentum <= 1.0, "the momentum", "in (0, 1]", momentum)?;
        let omega = self.storm_omega.unwrap_or(1000.0);
        let k = self.storm_k.unwrap_or(step * omega.cbrt());
        let first_step = k / omega.cbrt();
        if self.storm_c.is_none() && first_step > 0.0 && first_step.is_finite() {
            let holds = (1e-150..1e150).contains(&first_step);
            Error::unless(holds, "the step", "from 1e-150 to 1e150", first_step)?;
        }
        let c = self.storm_c.unwrap_or(momentum / first_step.powi(2));
        Ok(Rates::Storm { k, omega, c, reset: steps_per_pass.filter(|_| self.storm_reset) })
    }
}

impl From<Preset> for Method {
    fn from(preset: Preset) -> Self {
        Self { preset, ..Self::default() }
    }
}

fn steps_in(samples: usize, batch: usize) -> u64 {
    (samples / batch.max(1)).max(1) as u64
}

pub(crate) fn needs_finite_sum(request: &'static str) -> Error {
    Error::Unsupported { request, missing: "a finite sum" }
}
