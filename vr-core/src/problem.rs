//! An oracle paired with a step.

use crate::{Assessment, Depth, Descent, Error, Iterate, Oracle, Real, Step, generator};

/// The size of the fixed batch on which a run watches its loss.
const WATCH_BATCH: usize = 1024;

/// min F(x) + r(x): an [`Oracle`] for F, and a [`Step`] that knows r and the feasible set.
///
/// It holds what a solver needs but does not save, so the solver stays plain data.
pub struct Problem<O: Oracle<F>, S = Descent, F: Real = f64> {
    /// Gives F.
    pub oracle: O,
    /// Gives r, the feasible set and the geometry.
    pub step: S,
    pub(crate) batch: O::Batch,
    pub(crate) gradient: Vec<f64>,
}

impl<O: Oracle<F>, F: Real> Problem<O, Descent, F> {
    /// A smooth problem, solved by gradient steps.
    pub fn new(oracle: O) -> Self {
        Self::with_step(oracle, Descent)
    }
}

impl<O: Oracle<F>, S: Step<F>, F: Real> Problem<O, S, F> {
    /// A problem solved by `step`.
    pub fn with_step(oracle: O, step: S) -> Self {
        Self { oracle, step, batch: O::Batch::default(), gradient: Vec::new() }
    }

    /// Checks that `start` suits the oracle and the step, and makes it feasible.
    pub fn start_at(&mut self, start: &[F]) -> Result<Iterate<F>, Error> {
        Error::unless_positive("the number of terms", self.oracle.terms().unwrap_or(1) as f64)?;
        let dimension = self.oracle.dimension().unwrap_or(start.len());
        Error::unless_length("the start", dimension, start.len())?;
        Iterate::new(start, &mut self.step)
    }

    /// Puts ∇F(x) in `self.gradient`, and says whether the oracle could.
    pub(crate) fn load_exact_gradient(&mut self, x: &[F]) -> bool {
        self.gradient.resize(x.len(), 0.0);
        self.oracle.exact_gradient(x, &mut self.gradient)
    }

    /// Evaluates `x` as deeply as `depth` asks and the oracle allows, and counts the samples
    /// that took. `alpha` is the step of the gradient mapping. If the result has a gradient
    /// norm, ∇F(x) is left in `self.gradient`.
    pub(crate) fn assess(&mut self, x: &[F], alpha: f64, depth: Depth) -> (Assessment, u64) {
        if !x.iter().fold(true, |finite, x| finite & x.is_finite()) {
            return (Assessment { objective: Some(f64::NAN), ..Assessment::default() }, 0);
        }
        let (objective, has_gradient) = match depth {
            Depth::Batch => (None, false),
            Depth::Objective => (self.oracle.exact_objective(x), false),
            Depth::Gradient => {
                self.gradient.resize(x.len(), 0.0);
                self.oracle.exact(x, &mut self.gradient)
            }
        };
        let mut found = Assessment { objective, ..Assessment::default() };
        let mut samples = 0;
        if objective.is_some() || has_gradient {
            samples += self.oracle.terms().unwrap_or(0);
        }
        if has_gradient {
            let mut residual = self.gradient.clone();
            self.step.residual(x, alpha, &mut residual);
            found.gradient_norm = Some(self.oracle.gradient_norm(&residual));
        }
        if objective.is_none() {
            samples += self.watch_batch(x, &mut found);
        }
        found.objective = found.objective.map(|smooth| smooth + self.step.penalty(x));
        (found, samples as u64)
    }

    /// The same batch every time, so that its values can be compared.
    fn watch_batch(&mut self, x: &[F], found: &mut Assessment) -> usize {
        self.oracle.draw(&mut generator(0, u64::MAX), WATCH_BATCH, &mut self.batch);
        found.objective = self.oracle.batch_loss(&self.batch, x);
        if found.objective.is_none() {
            let mut gradient = vec![F::zero(); x.len()];
            self.oracle.add_gradient(&self.batch, x, F::one(), &mut gradient);
            found.batch_gradient_size = Some(gradient.iter().map(|g| g.wide().abs()).sum());
        }
        WATCH_BATCH
    }

    /// Whether the path from `start` to `x` ends on a long, flat rise. Without an objective,
    /// this is what tells the vanishing gradient of a runaway iterate from that of a minimum.
    /// It expects ∇F(x) in `self.gradient`.
    pub(crate) fn climbs_a_plateau(&mut self, start: &[F], x: &[F]) -> bool {
        let midpoint: Vec<F> = start.iter().zip(x).map(|(&a, &b)| (a + b) / F::of(2.0)).collect();
        let mut midway = vec![0.0; x.len()];
        self.oracle.exact_gradient(&midpoint, &mut midway);
        let slope = |gradient: &[f64]| -> f64 {
            gradient.iter().zip(start).zip(x).map(|((g, &a), &b)| g * (b - a).wide()).sum()
        };
        let (midway, at_end) = (slope(&midway), slope(&self.gradient));
        at_end > 0.0 && (at_end..8.0 * at_end).contains(&midway)
    }
}
