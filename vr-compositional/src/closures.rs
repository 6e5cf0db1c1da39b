//! A composition made of closures.

use vr_core::nalgebra::{DVectorView, DVectorViewMut};
use vr_core::nested::Source;
use vr_core::{Generator, Real};

use crate::{Composition, Pair, Part};

type VectorOf<'a, F, Sample> = Box<dyn FnMut(DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a>;
type ProductOf<'a, F, Sample> =
    Box<dyn FnMut(DVectorView<F>, DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a>;
type ValueOf<'a, F, Sample> = Box<dyn FnMut(DVectorView<F>, &Sample) -> F + 'a>;
type Confine<'a, F> = Box<dyn FnMut(DVectorViewMut<F>) + 'a>;

/// F₂(x) = E f₂(x; ζ). See the [crate] page for an example.
pub struct Inner<'a, Zeta, F: Real = f64> {
    source: Source<'a, Zeta>,
    length: usize,
    value: VectorOf<'a, F, Zeta>,
    product: ProductOf<'a, F, Zeta>,
}

impl<'a, Zeta, F: Real> Inner<'a, Zeta, F> {
    /// `value(x, ζ, out)` writes f₂ into a zeroed vector of this `length`. `product(x, v, ζ, out)`
    /// writes ∇f₂ᵀv into one as long as x.
    pub fn new(
        source: Source<'a, Zeta>,
        length: usize,
        value: impl FnMut(DVectorView<F>, &Zeta, DVectorViewMut<F>) + 'a,
        product: impl FnMut(DVectorView<F>, DVectorView<F>, &Zeta, DVectorViewMut<F>) + 'a,
    ) -> Self {
        Self { source, length, value: Box::new(value), product: Box::new(product) }
    }
}

/// F₁(y) = E f₁(y; ξ).
///
/// ```
/// use vr_compositional::{Outer, Source};
///
/// // ln y, for an inner value that is known to be at least 1.
/// let outer = Outer::<_>::new(Source::indices(1), |y, _, mut gradient| gradient[0] = 1.0 / y[0])
///     .with_value(|y, _| y[0].ln())
///     .confined_by(|mut y| y[0] = y[0].max(1.0));
/// ```
pub struct Outer<'a, Xi, F: Real = f64> {
    source: Source<'a, Xi>,
    gradient: VectorOf<'a, F, Xi>,
    value: Option<ValueOf<'a, F, Xi>>,
    confine: Confine<'a, F>,
}

impl<'a, Xi, F: Real> Outer<'a, Xi, F> {
    /// `gradient(y, ξ, out)` writes ∇f₁ into a zeroed vector.
    pub fn new(
        source: Source<'a, Xi>,
        gradient: impl FnMut(DVectorView<F>, &Xi, DVectorViewMut<F>) + 'a,
    ) -> Self {
        Self { source, gradient: Box::new(gradient), value: None, confine: Box::new(|_| {}) }
    }

    /// Adds f₁(y; ξ), with which a run reports F and reviews itself more cheaply.
    #[must_use]
    pub fn with_value(self, value: impl FnMut(DVectorView<F>, &Xi) -> F + 'a) -> Self {
        Self { value: Some(Box::new(value)), ..self }
    }

    /// Adds the map that moves y into the domain of f₁. See [`Composition::confine`].
    #[must_use]
    pub fn confined_by(self, confine: impl FnMut(DVectorViewMut<F>) + 'a) -> Self {
        Self { confine: Box::new(confine), ..self }
    }
}

/// An [`Outer`] function of an [`Inner`] one. See the [crate] page for an example.
///
/// If both are finite sums, a pass is as many samples as the longer has terms.
pub struct Closures<'a, Zeta, Xi, F: Real = f64> {
    inner: Inner<'a, Zeta, F>,
    outer: Outer<'a, Xi, F>,
    /// Every sample of two finite sums.
    all: Option<(Vec<Zeta>, Vec<Xi>)>,
    /// ∇f₁.
    slope: Vec<F>,
    mean_slope: Vec<f64>,
    scratch: Vec<F>,
}

impl<'a, Zeta, Xi, F: Real> Closures<'a, Zeta, Xi, F> {
    /// `outer` of `inner`.
    pub fn new(inner: Inner<'a, Zeta, F>, outer: Outer<'a, Xi, F>) -> Self {
        let all = inner.source.all().zip(outer.source.all());
        let (slope, mean_slope) = (vec![F::zero(); inner.length], vec![0.0; inner.length]);
        Self { inner, outer, all, slope, mean_slope, scratch: Vec::new() }
    }
}

fn mean<Xi, F: Real>(value: &mut ValueOf<F, Xi>, batch: &[Xi], y: &[F]) -> f64 {
    batch.iter().map(|xi| value(y.into(), xi).wide()).sum::<f64>() / batch.len() as f64
}

impl<Zeta, Xi, F: Real> Composition<F> for Closures<'_, Zeta, Xi, F> {
    type Batch = (Vec<Zeta>, Vec<Xi>);

    fn inner_length(&self) -> usize {
        self.inner.length
    }

    fn draw(
        &mut self,
        part: Part,
        generator: &mut Generator,
        size: usize,
        batch: &mut Self::Batch,
    ) {
        self.inner.source.draw(generator, size, &mut batch.0);
        if part == Part::Product {
            self.outer.source.draw(generator, size, &mut batch.1);
        }
    }

    fn add_inner(&mut self, (zetas, _): &Self::Batch, x: &[F], weight: F, out: &mut [F]) {
        Source::add_mean(zetas, weight, out, &mut self.scratch, |zeta, out| {
            (self.inner.value)(x.into(), zeta, out.into());
        });
    }

    fn add_product(&mut self, batch: &Self::Batch, (x, y): Pair<F>, weight: F, out: &mut [F]) {
        let (slope, mut xis) = (&mut self.slope[..], batch.1.iter());
        Source::add_mean(&batch.0, weight, out, &mut self.scratch, |zeta, out| {
            let xi = xis.next().expect("a batch for the product holds pairs");
            slope.fill(F::zero());
            (self.outer.gradient)(y.into(), xi, (&mut *slope).into());
            (self.inner.product)(x.into(), (&*slope).into(), zeta, out.into());
        });
    }

    fn confine(&mut self, y: &mut [F]) {
        (self.outer.confine)(y.into());
    }

    fn batch_outer(&mut self, (_, xis): &Self::Batch, (_, y): Pair<F>) -> Option<f64> {
        Some(mean(self.outer.value.as_mut()?, xis, y))
    }

    fn terms(&self) -> Option<usize> {
        match [self.inner.source.terms(), self.outer.source.terms()] {
            [Some(0), _] | [_, Some(0)] => Some(0),
            [inner, outer] => Some(inner?.max(outer?)),
        }
    }

    fn exact_inner(&mut self, x: &[F], out: &mut [f64]) -> bool {
        let Some((zetas, _)) = &self.all else { return false };
        out.fill(0.0);
        Source::add_mean(zetas, 1.0, out, &mut self.scratch, |zeta, out| {
            (self.inner.value)(x.into(), zeta, out.into());
        });
        true
    }

    fn exact_product(&mut self, (x, y): Pair<F>, out: &mut [f64]) -> bool {
        let Some((zetas, xis)) = &self.all else { return false };
        self.mean_slope.fill(0.0);
        Source::add_mean(xis, 1.0, &mut self.mean_slope, &mut self.scratch, |xi, out| {
            (self.outer.gradient)(y.into(), xi, out.into());
        });
        self.slope.iter_mut().zip(&self.mean_slope).for_each(|(slope, &mean)| *slope = F::of(mean));
        out.fill(0.0);
        Source::add_mean(zetas, 1.0, out, &mut self.scratch, |zeta, out| {
            (self.inner.product)(x.into(), self.slope[..].into(), zeta, out.into());
        });
        true
    }

    fn exact_outer(&mut self, (_, y): Pair<F>) -> Option<f64> {
        Some(mean(self.outer.value.as_mut()?, &self.all.as_ref()?.1, y))
    }
}
