//! An oracle paired with a step.

use crate::{Assessment, Depth, Descent, Error, Iterate, Oracle, Real, Step, Trail, generator};

/// The size of the fixed batch on which a run watches for divergence.
const WATCH_BATCH: usize = 256;
/// The size of the one that stands in for the objective, where that cannot be had.
const STAND_IN_BATCH: usize = 1024;

/// One batch's squared gradient may fall well below its mean.
const NOISE_MARGIN: f64 = 100.0;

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

    /// The mean gradient of the batch last drawn.
    fn batch_gradient(&mut self, x: &[F]) -> impl Iterator<Item = f64> {
        let mut gradient = vec![F::zero(); x.len()];
        self.oracle.add_gradient(&self.batch, x, F::one(), &mut gradient);
        gradient.into_iter().map(F::wide)
    }

    /// The gradient that [`assess`](Self::assess) last found.
    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    /// Evaluates `x` as deeply as `depth` asks and the oracle allows, and counts the samples
    /// that took. `alpha` is the step of the gradient mapping. If the result has a gradient
    /// norm, ∇F(x) is left in [`gradient`](Self::gradient).
    pub fn assess(
        &mut self,
        x: &[F],
        alpha: f64,
        depth: Depth,
        trail: &Trail<F>,
    ) -> (Assessment, u64) {
        if !x.iter().fold(true, |finite, x| finite & x.is_finite()) {
            return (Assessment { objective: Some(f64::NAN), ..Assessment::default() }, 0);
        }
        let (mut smooth, has_gradient) = match depth {
            Depth::Batch => (None, false),
            Depth::Objective => (self.oracle.exact_objective(x), false),
            Depth::Gradient => {
                self.gradient.resize(x.len(), 0.0);
                self.oracle.exact(x, &mut self.gradient)
            }
        };
        let (mut found, terms) = (Assessment::default(), self.oracle.terms());
        let mut samples = terms.filter(|_| smooth.is_some() || has_gradient).unwrap_or(0);
        if has_gradient {
            let mut residual = self.gradient.clone();
            self.step.residual(x, alpha, &mut residual);
            found.gradient_norm = Some(self.oracle.gradient_norm(&residual));
        }
        let size = if depth == Depth::Batch { WATCH_BATCH } else { STAND_IN_BATCH };
        if smooth.is_none() {
            // The same batch every time, so that its values can be compared.
            self.oracle.draw(&mut generator(0, u64::MAX), size, &mut self.batch);
            smooth = self.oracle.batch_loss(&self.batch, x);
            samples += smooth.map_or(0, |_| size);
        }
        found.objective = smooth.map(|smooth| smooth + self.step.penalty(x));
        found.gradient_scale = found.objective.and_then(|value| self.oracle.gradient_scale(value));
        if smooth.is_none() && x == trail.end() {
            // α times one sample's squared gradient bounds the noise floor of stable steps.
            let squares: f64 = self.batch_gradient(x).map(|g| g * g).sum();
            found.climb_scale = Some(NOISE_MARGIN * alpha * size as f64 * squares);
            samples += size;
        }
        if smooth.is_none() {
            let climb = trail.climb_to(x, |point, out| {
                if has_gradient && point == x {
                    return out.copy_from_slice(&self.gradient);
                }
                let is_exact = depth > Depth::Batch && self.oracle.exact_gradient(point, out);
                samples += if is_exact { terms.unwrap_or(0) } else { size };
                if !is_exact {
                    out.iter_mut().zip(self.batch_gradient(point)).for_each(|(out, g)| *out = g);
                }
            });
            found.climb = Some(climb + (self.step.penalty(x) - self.step.penalty(trail.end())));
        }
        (found, samples as u64)
    }
}
