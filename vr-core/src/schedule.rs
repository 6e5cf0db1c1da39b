//! What each iteration does: its batch size, momentum and step.

use std::fmt;

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::{Error, Generator, Work};

/// How much of the data one estimate reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BatchSize {
    /// This many independent samples.
    Sampled(usize),
    /// Every term of a finite sum, once. It makes the estimate exact, whatever the momentum.
    Exact,
}

/// The settings of one iteration.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// D at a checkpoint, otherwise S.
    pub size: BatchSize,
    /// c = 1 − η, and 0 at a checkpoint.
    pub carry: f64,
    /// α.
    pub step: f64,
}

impl Round {
    /// The work of one estimator in this round (Lemma 2.4), on a sum of `terms` functions.
    #[inline(always)]
    pub fn cost(&self, terms: Option<usize>) -> Work {
        let (samples, points) = match self.size {
            BatchSize::Sampled(size) => (size as u64, 1 + u64::from(self.carry != 0.0)),
            BatchSize::Exact => (terms.unwrap_or(0) as u64, 1),
        };
        Work { steps: 1, samples, gradients: points * samples, extra_gradients: 0 }
    }
}

/// A member of the family of estimators. [`Parameters`] covers all that the thesis names.
///
/// ```
/// use vr_core::{BatchSize, Generator, Round, Schedule};
///
/// /// Momentum 1/(t + 1), so that h averages all that it has seen.
/// #[derive(Clone)]
/// struct Averaging;
/// impl Schedule for Averaging {
///     fn round(&self, t: u64, _: &mut Generator) -> Round {
///         Round { size: BatchSize::Sampled(1), carry: t as f64 / (t + 1) as f64, step: 0.01 }
///     }
/// }
/// ```
pub trait Schedule: Clone {
    /// The settings of iteration `t`. Iteration 0 is a checkpoint: its carry is 0.
    fn round(&self, t: u64, generator: &mut Generator) -> Round;
}

/// When checkpoints fall, after the one at t = 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Epochs {
    /// Never: Q = T.
    Single,
    /// Every Q iterations.
    Every(u64),
    /// At each iteration with this probability, as in PAGE.
    Random(f64),
}

/// The step α and the momentum η.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rates {
    /// The same at every iteration.
    Constant {
        /// α > 0.
        step: f64,
        /// η in [0, 1].
        momentum: f64,
    },
    /// Section 2.4: α_t = k/(ω + t)^⅓. Iteration t has η = min(1, c·α_t²) and steps by α_{t+1}.
    Storm {
        /// k > 0.
        k: f64,
        /// ω > 0.
        omega: f64,
        /// c > 0.
        c: f64,
        /// Counts t modulo this period. The estimate is not restarted.
        reset: Option<u64>,
    },
}

impl Rates {
    /// (α, η) at iteration `t`.
    #[inline(always)]
    fn at(self, t: u64) -> (f64, f64) {
        match self {
            Self::Constant { step, momentum } => (step, momentum),
            Self::Storm { k, omega, c, reset } => {
                let step = |t: u64| k / (omega + reset.map_or(t, |every| t % every) as f64).cbrt();
                (step(t + 1), (c * step(t).powi(2)).min(1.0))
            }
        }
    }
}

/// Algorithm 1's (D, S, Q, α, η), checked. [`Method`](crate::Method) fills them in for you.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    checkpoint_batch: BatchSize,
    batch: usize,
    epochs: Epochs,
    rates: Rates,
}

impl Parameters {
    /// The largest batch that may be drawn.
    pub const MAX_BATCH: usize = 1 << 26;

    /// Checks that each value is in its range.
    pub fn new(
        checkpoint_batch: BatchSize,
        batch: usize,
        epochs: Epochs,
        rates: Rates,
    ) -> Result<Self, Error> {
        let check_size = |name, size: usize| {
            let holds = (1..=Self::MAX_BATCH).contains(&size);
            Error::unless(holds, name, "from 1 to 67108864", size as f64)
        };
        check_size("the batch size", batch)?;
        if let BatchSize::Sampled(size) = checkpoint_batch {
            check_size("the checkpoint batch size", size)?;
        }
        match epochs {
            Epochs::Single => {}
            Epochs::Every(length) => _ = Error::unless_positive("the epoch length", length as f64)?,
            Epochs::Random(p) => {
                Error::unless(p > 0.0 && p <= 1.0, "the checkpoint probability", "in (0, 1]", p)?;
            }
        }
        match rates {
            Rates::Constant { step, momentum } => {
                Error::unless_positive("the step", step)?;
                let holds = (0.0..=1.0).contains(&momentum);
                Error::unless(holds, "the momentum", "in [0, 1]", momentum)?;
            }
            Rates::Storm { k, omega, c, reset } => {
                Error::unless_positive("STORM's omega", omega)?;
                Error::unless_positive("STORM's k", k)?;
                Error::unless_positive("STORM's c", c)?;
                Error::unless_positive("STORM's reset period", reset.unwrap_or(1) as f64)?;
            }
        }
        Ok(Self { checkpoint_batch, batch, epochs, rates })
    }

    /// D.
    pub fn checkpoint_batch(&self) -> BatchSize {
        self.checkpoint_batch
    }

    /// S.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// Q, or PAGE's probability.
    pub fn epochs(&self) -> Epochs {
        self.epochs
    }

    /// α and η.
    pub fn rates(&self) -> Rates {
        self.rates
    }
}

/// Everything but the step, which a solver may scale.
impl fmt::Display for Parameters {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "batch {}, momentum {:.3}, ", self.batch, self.rates.at(0).1)?;
        match self.checkpoint_batch {
            BatchSize::Sampled(size) => write!(formatter, "a checkpoint of {size} samples "),
            BatchSize::Exact => write!(formatter, "an exact checkpoint "),
        }?;
        match self.epochs {
            Epochs::Single => write!(formatter, "once"),
            Epochs::Every(length) => write!(formatter, "every {length} steps"),
            Epochs::Random(probability) => write!(formatter, "with probability {probability:.2e}"),
        }
    }
}

impl Schedule for Parameters {
    #[inline(always)]
    fn round(&self, t: u64, generator: &mut Generator) -> Round {
        let checkpoint = t == 0
            || match self.epochs {
                Epochs::Single => false,
                Epochs::Every(length) => t.is_multiple_of(length),
                Epochs::Random(probability) => generator.random::<f64>() < probability,
            };
        let (step, momentum) = self.rates.at(t);
        if checkpoint {
            Round { size: self.checkpoint_batch, carry: 0.0, step }
        } else {
            Round { size: BatchSize::Sampled(self.batch), carry: 1.0 - momentum, step }
        }
    }
}

/// A schedule in progress. It knows the coming round, so a run can stop before it overspends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clock<C = Parameters> {
    schedule: C,
    t: u64,
    upcoming: Round,
    checkpoint_batch: BatchSize,
    /// Multiplies every step of the schedule.
    pub step_factor: f64,
    coins: Generator,
    /// Draws the solver's batches and nothing else, so an oracle can foresee the next one.
    pub generator: Generator,
}

impl<C: Schedule> Clock<C> {
    /// `schedule` at t = 0.
    pub fn new(schedule: C, mut generator: Generator) -> Self {
        let mut coins = Generator::from_rng(&mut generator);
        let upcoming = schedule.round(0, &mut coins);
        let checkpoint_batch = upcoming.size;
        Self { schedule, t: 0, upcoming, checkpoint_batch, step_factor: 1.0, coins, generator }
    }

    /// The round that [`tick`](Self::tick) will return.
    #[inline(always)]
    pub fn upcoming(&self) -> Round {
        Round { step: self.upcoming.step * self.step_factor, ..self.upcoming }
    }

    /// Returns this iteration's round, and moves on to the next.
    #[inline(always)]
    pub fn tick(&mut self) -> Round {
        let round = self.upcoming();
        self.t += 1;
        self.upcoming = self.schedule.round(self.t, &mut self.coins);
        round
    }

    /// Makes the coming round a checkpoint, for when the point has been moved by hand.
    pub fn force_checkpoint(&mut self) {
        self.upcoming = Round { size: self.checkpoint_batch, carry: 0.0, ..self.upcoming };
    }

    /// Whether checkpoints read every term of a finite sum.
    #[inline(always)]
    pub fn has_exact_checkpoints(&self) -> bool {
        self.checkpoint_batch == BatchSize::Exact
    }

    /// The schedule being followed.
    pub fn schedule(&self) -> &C {
        &self.schedule
    }
}
