//! A composition paired with a step.

use vr_core::nested::{REHEARSAL_BATCH, cycles};
use vr_core::{
    BatchSize, Descent, Error, Estimator, Generator, Iterate, Real, Round, Step, generator,
};

use crate::{Composition, Pair, Part};

const MUST_BE_EXACT: &str = "a composition that gives its terms must give its exact means";

/// min F(x) + r(x): a [`Composition`] for F, and a [`Step`] that knows r and the feasible set.
/// See the [crate] page for an example.
pub struct Composed<P: Composition<F>, S = Descent, F: Real = f64> {
    /// Gives F.
    pub composition: P,
    /// Gives r, the feasible set and the geometry.
    pub step: S,
    batch: P::Batch,
    exact: Vec<f64>,
}

impl<P: Composition<F>, F: Real> Composed<P, Descent, F> {
    /// A smooth problem, solved by gradient steps.
    pub fn new(composition: P) -> Self {
        Self::with_step(composition, Descent)
    }
}

impl<P: Composition<F>, S: Step<F>, F: Real> Composed<P, S, F> {
    /// A problem solved by `step`.
    pub fn with_step(composition: P, step: S) -> Self {
        Self { composition, step, batch: P::Batch::default(), exact: Vec::new() }
    }

    /// Checks that `start` suits the composition and the step, and makes it feasible.
    pub(crate) fn start_at(&mut self, start: &[F]) -> Result<Iterate<F>, Error> {
        let composition = &self.composition;
        Error::unless_positive("the number of terms", composition.terms().unwrap_or(1) as f64)?;
        let dimension = composition.dimension().unwrap_or(start.len());
        Error::unless_length("the start", dimension, start.len())?;
        self.exact.reserve(dimension.max(composition.inner_length()));
        Iterate::new(start, &mut self.step)
    }

    /// Equation (2.4) for the inner value. `y` then moves on to the confined estimate.
    #[inline(always)]
    pub(crate) fn track(
        &mut self,
        (estimate, y): (&mut Estimator<F>, &mut Iterate<F>),
        points: [&[F]; 2],
        (round, generator): (Round, &mut Generator),
    ) {
        let Self { composition, batch, exact, .. } = self;
        if let BatchSize::Sampled(size) = round.size {
            composition.draw(Part::Inner, generator, size, batch);
            composition.update_inner(batch, points, F::of(round.carry), estimate);
        } else {
            exact.resize(y.now.len(), 0.0);
            assert!(composition.exact_inner(points[0], exact), "{MUST_BE_EXACT}");
            estimate.set(exact);
        }
        std::mem::swap(&mut y.now, &mut y.old);
        y.now.copy_from_slice(estimate.value());
        composition.confine(&mut y.now);
    }

    /// Equation (2.4) for the chain rule's product.
    #[inline(always)]
    pub(crate) fn estimate(
        &mut self,
        h: &mut Estimator<F>,
        points: [Pair<F>; 2],
        (round, generator): (Round, &mut Generator),
    ) {
        let (Self { composition, batch, exact, .. }, carry) = (self, F::of(round.carry));
        if let BatchSize::Sampled(size) = round.size {
            composition.draw(Part::Product, generator, size, batch);
            h.update(
                carry,
                #[inline(always)]
                |h| composition.add_product_difference(batch, points, carry, h),
            );
        } else {
            exact.resize(h.value().len(), 0.0);
            assert!(composition.exact_product(points[0], exact), "{MUST_BE_EXACT}");
            h.set(exact);
        }
    }

    /// Whether x would cycle from here with this step, even without noise.
    pub(crate) fn cycles(
        &mut self,
        [mut x, mut y]: [Iterate<F>; 2],
        alpha: f64,
        steps: u64,
    ) -> bool {
        let size = match self.composition.terms() {
            Some(..=REHEARSAL_BATCH) => BatchSize::Exact,
            _ => BatchSize::Sampled(REHEARSAL_BATCH),
        };
        let round = Round { size, carry: 0.0, step: alpha };
        let [mut h, mut inner] = [&x, &y].map(|z| Estimator::new(z.now.len()));
        cycles(steps, || {
            let same_batch = || generator(0, 0);
            self.track(
                (&mut inner, &mut y),
                [&x.now; 2].map(|x| &x[..]),
                (round, &mut same_batch()),
            );
            self.estimate(&mut h, [(&*x.now, &*y.now); 2], (round, &mut same_batch()));
            x.advance(&mut self.step, h.value(), F::of(alpha));
            x.now.to_vec()
        })
    }
}
