//! F as an oracle, for the step probe and for reviews.

use vr_core::nested::Pilot;
use vr_core::{Assessment, Depth, Generator, Oracle, Problem, Real, Schedule, Step, generator};

use crate::{Composed, Composition, Part};

/// Plugs the inner value of all samples, or of one batch, into the outer function. On a batch
/// that is biased, but it is the same function every time.
struct PlugIn<'a, P, F> {
    composition: &'a mut P,
    y: Vec<F>,
    batch_size: usize,
    evaluations: u64,
}

impl<'a, P: Composition<F>, F: Real> PlugIn<'a, P, F> {
    fn new(composition: &'a mut P) -> Self {
        let y = vec![F::zero(); composition.inner_length()];
        Self { composition, y, batch_size: 0, evaluations: 0 }
    }

    fn load_batch_inner(&mut self, batch: &P::Batch, x: &[F]) {
        self.y.fill(F::zero());
        self.composition.add_inner(batch, x, F::one(), &mut self.y);
        self.composition.confine(&mut self.y);
        self.evaluations += 2 * self.batch_size as u64;
    }

    fn load_exact_inner(&mut self, x: &[F]) -> bool {
        let mut exact = vec![0.0; self.y.len()];
        let is_given = self.composition.exact_inner(x, &mut exact);
        self.y.iter_mut().zip(exact).for_each(|(y, exact)| *y = F::of(exact));
        self.composition.confine(&mut self.y);
        self.evaluations += 2 * self.composition.terms().unwrap_or(0) as u64;
        is_given
    }
}

impl<P: Composition<F>, F: Real> Oracle<F> for PlugIn<'_, P, F> {
    type Batch = P::Batch;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut P::Batch) {
        self.batch_size = size;
        self.composition.draw(Part::Product, generator, size, batch);
    }

    fn add_gradient(&mut self, batch: &P::Batch, x: &[F], weight: F, out: &mut [F]) {
        self.load_batch_inner(batch, x);
        self.composition.add_product(batch, (x, &self.y), weight, out);
    }

    fn batch_loss(&mut self, batch: &P::Batch, x: &[F]) -> Option<f64> {
        self.load_batch_inner(batch, x);
        self.composition.batch_outer(batch, (x, &self.y))
    }

    fn exact_objective(&mut self, x: &[F]) -> Option<f64> {
        self.load_exact_inner(x).then(|| self.composition.exact_outer((x, &self.y)))?
    }

    fn exact_gradient(&mut self, x: &[F], out: &mut [f64]) -> bool {
        self.load_exact_inner(x) && self.composition.exact_product((x, &self.y), out)
    }

    fn exact(&mut self, x: &[F], gradient: &mut [f64]) -> (Option<f64>, bool) {
        let has_gradient = self.exact_gradient(x, gradient);
        (has_gradient.then(|| self.composition.exact_outer((x, &self.y))).flatten(), has_gradient)
    }
}

impl<P: Composition<F>, S: Step<F>, F: Real> Composed<P, S, F> {
    /// A first step for batches of `size`, and the sample evaluations that it took.
    pub(crate) fn probe_step(&mut self, x: &[F], size: usize, seed: u64) -> (f64, u64) {
        let mut problem = Problem::with_step(PlugIn::new(&mut self.composition), &mut self.step);
        (problem.probe_step(x, size, generator(seed, 1)).0, problem.oracle.evaluations)
    }

    /// Assesses F at `x`.
    pub(crate) fn review(
        &mut self,
        pilot: &mut Pilot<F, impl Schedule>,
        x: &[F],
        depth: Depth,
    ) -> Assessment {
        if let Some((found, evaluations)) = self.composition.review(x, depth) {
            pilot.count_review(evaluations);
            return found;
        }
        let mut problem = Problem::with_step(PlugIn::new(&mut self.composition), &mut self.step);
        let found = pilot.assess(&mut problem, x, depth);
        pilot.count_review(problem.oracle.evaluations);
        found
    }
}
