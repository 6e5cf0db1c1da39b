//! Does the product belong to the two functions?

use vr_core::{Error, Generator, Mismatch, Oracle, Problem, Real, Step, check_gradient};

use crate::{Composed, Composition, Part};

/// The mean of f₁(f₂(x; ζ) + offset; ξ) over single pairs (ζ, ξ). Each pair's offset puts its
/// inner value at the batch's mean at `centre`, where f₁ is defined.
struct Pairs<'a, P, F> {
    composition: &'a mut P,
    centre: &'a [F],
}

impl<P: Composition<F>, F: Real> Pairs<'_, P, F> {
    fn inner(&mut self, (pair, offset): &(P::Batch, Vec<F>), x: &[F]) -> Vec<F> {
        let mut y = offset.clone();
        self.composition.add_inner(pair, x, F::one(), &mut y);
        y
    }
}

impl<P: Composition<F>, F: Real> Oracle<F> for Pairs<'_, P, F> {
    type Batch = Vec<(P::Batch, Vec<F>)>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Self::Batch) {
        let mut mean = vec![F::zero(); self.composition.inner_length()];
        batch.clear();
        batch.resize_with(size, Default::default);
        for (pair, _) in batch.iter_mut() {
            self.composition.draw(Part::Product, generator, 1, pair);
            self.composition.add_inner(pair, self.centre, F::of(1.0 / size as f64), &mut mean);
        }
        self.composition.confine(&mut mean);
        for (pair, offset) in batch {
            offset.clone_from(&mean);
            self.composition.add_inner(pair, self.centre, -F::one(), offset);
        }
    }

    fn add_gradient(&mut self, batch: &Self::Batch, x: &[F], weight: F, out: &mut [F]) {
        for sample in batch {
            let (y, share) = (self.inner(sample, x), weight / F::of(batch.len() as f64));
            self.composition.add_product(&sample.0, (x, &y), share, out);
        }
    }

    fn batch_loss(&mut self, batch: &Self::Batch, x: &[F]) -> Option<f64> {
        let values = batch.iter().map(|sample| {
            let y = self.inner(sample, x);
            self.composition.batch_outer(&sample.0, (x, &y))
        });
        Some(values.sum::<Option<f64>>()? / batch.len() as f64)
    }
}

impl<P: Composition<F>, S: Step<F>, F: Real> Composed<P, S, F> {
    /// Compares the chain rule's product at `x` with central differences of f₁∘f₂, as
    /// [`check_gradient`] does, and lists the coordinates of x that differ. It finds a mistake in
    /// either derivative.
    ///
    /// ```
    /// use vr_compositional::{Closures, Composed, Inner, Outer, Source};
    ///
    /// // The Jacobian's second entry lacks its factor of two.
    /// let inner = Inner::new(
    ///     Source::indices(1),
    ///     1,
    ///     |x, _, mut value| value[0] = x[0] + x[1] * x[1],
    ///     |x, v, _, mut product| (product[0], product[1]) = (v[0], x[1] * v[0]),
    /// );
    /// let outer = Outer::new(Source::indices(1), |y, _, mut gradient| gradient[0] = 2.0 * y[0]);
    /// let mut problem = Composed::new(Closures::new(inner, outer.with_value(|y, _| y[0] * y[0])));
    /// let mismatches = problem.check_gradient(&[0.3, 0.7])?;
    /// assert_eq!((mismatches.len(), mismatches[0].index), (1, 1));
    /// # Ok::<(), vr_core::Error>(())
    /// ```
    pub fn check_gradient(&mut self, x: &[F]) -> Result<Vec<Mismatch>, Error> {
        let centre = &self.start_at(x)?.now;
        check_gradient(
            &mut Problem::new(Pairs { composition: &mut self.composition, centre }),
            centre,
        )
    }
}
