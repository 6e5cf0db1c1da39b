//! When a run stops.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Depth, Work};
use crate::Error;
use crate::method::needs_finite_sum;

/// A cap on a run's total cost, counted from its very start even after a resume.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Budget {
    /// Iterations, T.
    Steps(u64),
    /// Samples drawn.
    Samples(u64),
    /// The algorithm's own sample gradients.
    Gradients(u64),
    /// Samples drawn, in multiples of a finite sum's n.
    Passes(f64),
    /// Time on the run's clock.
    Seconds(f64),
}

/// The budgets, tolerance and cancel flag of a run.
///
/// ```
/// use vr_core::{Budget, Limits};
///
/// let limits = Limits::new(Budget::Passes(100.0)).and(Budget::Seconds(2.0)).tolerance(1e-6);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Limits {
    budgets: Vec<Budget>,
    pub(super) tolerance: f64,
    pub(super) absolute_tolerance: f64,
    pub(super) gap_of_decrease: bool,
    pub(super) trace: Option<(Marks, Depth)>,
    pub(super) trace_points: bool,
    cancel: Arc<AtomicBool>,
}

impl Limits {
    /// Runs until the next step would exceed `budget`.
    pub fn new(budget: Budget) -> Self {
        Self {
            budgets: vec![budget],
            tolerance: 0.0,
            absolute_tolerance: 0.0,
            gap_of_decrease: false,
            trace: None,
            trace_points: false,
            cancel: Arc::default(),
        }
    }

    /// Adds a budget. The first one to run out stops the run.
    pub fn and(mut self, budget: Budget) -> Self {
        self.budgets.push(budget);
        self
    }

    /// Stops once the duality gap is at most `tolerance` times the objective or, where there
    /// is no gap, the exact gradient's norm is at most `tolerance` times its first value (or
    /// [`Oracle::gradient_scale`](crate::Oracle::gradient_scale), if that is less). For a run that
    /// gets a tolerance only when it goes on, the first value is the one at that point.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Measures the gap against the objective's decrease from the start. That suits an objective
    /// whose level says nothing, such as one that starts at zero.
    pub fn relative_to_decrease(self) -> Self {
        Self { gap_of_decrease: true, ..self }
    }

    /// Where there is no gap, also stops once the exact gradient's norm is at most `norm`.
    pub fn absolute_tolerance(self, norm: f64) -> Self {
        Self { absolute_tolerance: norm, ..self }
    }

    /// Records the exact objective and gradient norm each time this many samples have been
    /// drawn. Recording is off the clock, is not counted and does not change the path.
    pub fn trace_every(self, samples: u64) -> Self {
        Self { trace: Some((Marks::Every(samples), Depth::Gradient)), ..self }
    }

    /// Like [`trace_every`](Self::trace_every), but records the start, the first point at or past
    /// each of these counts of samples, and the point that the run returns, all to this `depth`.
    pub fn trace_at(self, samples: Vec<u64>, depth: Depth) -> Self {
        Self { trace: Some((Marks::At(samples), depth)), ..self }
    }

    /// Makes each record of the trace keep a copy of its point.
    pub fn trace_points(self) -> Self {
        Self { trace_points: true, ..self }
    }

    /// Stops before the next step once `flag` is set, from any thread or a signal handler.
    pub fn cancel_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    #[inline(always)]
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub(super) fn has_tolerance(&self) -> bool {
        self.tolerance > 0.0 || self.absolute_tolerance > 0.0
    }

    pub(super) fn depth(&self) -> Depth {
        if self.has_tolerance() { Depth::Gradient } else { Depth::Batch }
    }

    /// Checks every value, and merges the budgets.
    pub(super) fn allowance(&self, terms: Option<usize>) -> Result<Allowance, Error> {
        Error::unless_nonnegative("the tolerance", self.tolerance)?;
        Error::unless_nonnegative("the absolute tolerance", self.absolute_tolerance)?;
        if let Some((Marks::Every(interval), _)) = self.trace {
            Error::unless_positive("the trace interval", interval as f64)?;
        }
        let [mut steps, mut samples, mut gradients] = [u64::MAX; 3];
        let mut seconds = f64::INFINITY;
        for &budget in &self.budgets {
            match budget {
                Budget::Steps(most) => steps = steps.min(most),
                Budget::Samples(most) => samples = samples.min(most),
                Budget::Gradients(most) => gradients = gradients.min(most),
                Budget::Passes(most) => {
                    let n = terms.ok_or(needs_finite_sum("a budget in passes"))?;
                    let most = Error::unless_nonnegative("the number of passes", most)?;
                    samples = samples.min((most * n as f64).round() as u64);
                }
                Budget::Seconds(most) => {
                    seconds = seconds.min(Error::unless_nonnegative("the time limit", most)?);
                }
            }
        }
        Ok(Allowance { steps, samples, gradients, seconds })
    }
}

/// The counts of samples at which a trace gains a record.
#[derive(Debug, Clone)]
pub(super) enum Marks {
    Every(u64),
    At(Vec<u64>),
}

impl Marks {
    /// The first one above `samples`.
    pub(super) fn after(&self, samples: u64) -> u64 {
        match self {
            Self::Every(interval) => (samples / interval + 1).saturating_mul(*interval),
            Self::At(all) => {
                all.iter().copied().filter(|&at| at > samples).min().unwrap_or(u64::MAX)
            }
        }
    }
}

/// The tightest budget of each kind.
#[derive(Debug, Clone, Copy)]
pub(super) struct Allowance {
    steps: u64,
    samples: u64,
    gradients: u64,
    pub(super) seconds: f64,
}

impl Allowance {
    #[inline(always)]
    pub(super) fn covers(&self, mut spent: Work, next: Work) -> bool {
        spent += next;
        spent.steps <= self.steps
            && spent.samples <= self.samples
            && spent.gradients <= self.gradients
    }
}
