//! Oracles made of closures.

use nalgebra::{DVectorView, DVectorViewMut};

use crate::{Generator, Oracle, Real, draw_indices};

type GradientOf<'a, F, Sample> = dyn FnMut(DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a;
type LossOf<'a, F, Sample> = dyn FnMut(DVectorView<F>, &Sample) -> F + 'a;

/// A user's closures for one sample, and their sums over many.
struct PerSample<'a, F, Sample> {
    gradient: Box<GradientOf<'a, F, Sample>>,
    loss: Option<Box<LossOf<'a, F, Sample>>>,
    scratch: Vec<F>,
}

impl<'a, F: Real, Sample> PerSample<'a, F, Sample> {
    fn new(gradient: Box<GradientOf<'a, F, Sample>>) -> Self {
        Self { gradient, loss: None, scratch: Vec::new() }
    }

    fn gradient(&mut self, x: &[F], sample: &Sample) -> &[F] {
        self.scratch.clear();
        self.scratch.resize(x.len(), F::zero());
        (self.gradient)(x.into(), sample, self.scratch.as_mut_slice().into());
        &self.scratch
    }

    fn add_mean_gradient(&mut self, batch: &[Sample], x: &[F], weight: F, out: &mut [F]) {
        let share = weight / F::of(batch.len() as f64);
        for sample in batch {
            out.iter_mut().zip(self.gradient(x, sample)).for_each(|(out, &g)| *out += share * g);
        }
    }

    fn loss(&mut self, x: &[F], sample: &Sample) -> Option<f64> {
        Some(self.loss.as_mut()?(x.into(), sample).wide())
    }

    fn mean_loss(&mut self, batch: &[Sample], x: &[F]) -> Option<f64> {
        let total: Option<f64> = batch.iter().map(|sample| self.loss(x, sample)).sum();
        Some(total? / batch.len() as f64)
    }
}

/// F(x) = (1/n) Σ fᵢ(x), from a closure that writes ∇fᵢ(x) into a zeroed vector.
///
/// ```
/// use vr_core::nalgebra::{Matrix2x3, Vector2};
/// use vr_core::{Budget, FiniteSum, Limits, Method, minimize};
///
/// // Least squares, with one sample in each column of `a`.
/// let (a, b) = (Matrix2x3::new(1.0, 0.0, 1.0, 0.0, 1.0, 1.0), [1.0, 2.0, 3.0]);
/// let sum = FiniteSum::new(3, |x, i, mut g| g.axpy(a.column(i).dot(&x) - b[i], &a.column(i), 0.0))
///     .with_loss(|x, i| 0.5 * f64::powi(a.column(i).dot(&x) - b[i], 2));
/// let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-8);
/// let outcome = minimize(sum, &[0.0, 0.0], &Method::page(), &limits)?;
/// assert!((outcome.x - Vector2::new(1.0, 2.0)).norm() < 1e-6);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct FiniteSum<'a, F: Real = f64> {
    terms: u32,
    closures: PerSample<'a, F, u32>,
}

impl<'a, F: Real> FiniteSum<'a, F> {
    /// A sum of `terms` functions; `gradient(x, i, out)` gives the i-th one's gradient.
    pub fn new(
        terms: u32,
        mut gradient: impl FnMut(DVectorView<F>, usize, DVectorViewMut<F>) + 'a,
    ) -> Self {
        let closures = PerSample::new(Box::new(move |x, &i, out| gradient(x, i as usize, out)));
        Self { terms, closures }
    }

    /// Adds fᵢ(x), with which a run reports its objective and reviews itself more cheaply.
    #[must_use]
    pub fn with_loss(mut self, mut loss: impl FnMut(DVectorView<F>, usize) -> F + 'a) -> Self {
        self.closures.loss = Some(Box::new(move |x, &i| loss(x, i as usize)));
        self
    }
}

impl<F: Real> Oracle<F> for FiniteSum<'_, F> {
    type Batch = Vec<u32>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, self.terms, size, batch);
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, x: &[F], weight: F, out: &mut [F]) {
        self.closures.add_mean_gradient(batch, x, weight, out);
    }

    fn batch_loss(&mut self, batch: &Vec<u32>, x: &[F]) -> Option<f64> {
        self.closures.mean_loss(batch, x)
    }

    fn terms(&self) -> Option<usize> {
        Some(self.terms as usize)
    }

    fn exact_objective(&mut self, x: &[F]) -> Option<f64> {
        let total: Option<f64> = (0..self.terms).map(|i| self.closures.loss(x, &i)).sum();
        Some(total? / f64::from(self.terms))
    }

    fn exact_gradient(&mut self, x: &[F], out: &mut [f64]) -> bool {
        out.fill(0.0);
        for i in 0..self.terms {
            out.iter_mut().zip(self.closures.gradient(x, &i)).for_each(|(out, g)| *out += g.wide());
        }
        out.iter_mut().for_each(|out| *out /= f64::from(self.terms));
        true
    }
}

/// F(x) = E f(x; ξ), from one closure that draws ξ and one that writes ∇f(x; ξ) into a zeroed
/// vector.
///
/// ```
/// use vr_core::rand::RngExt;
/// use vr_core::{Budget, Limits, Method, Stream, minimize};
///
/// let stream = Stream::new(
///     |generator| generator.random_range(0.0..2.0),
///     |x, sample: &f64, mut gradient| gradient[0] = x[0] - sample,
/// );
/// let outcome = minimize(stream, &[5.0_f64], &Method::new2(), &Limits::new(Budget::Steps(500)))?;
/// assert!((outcome.x[0] - 1.0).abs() < 0.1);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct Stream<'a, Sample, F: Real = f64> {
    draw: Box<dyn FnMut(&mut Generator) -> Sample + 'a>,
    closures: PerSample<'a, F, Sample>,
}

impl<'a, Sample, F: Real> Stream<'a, Sample, F> {
    /// `draw(generator)` gives one ξ, and `gradient(x, ξ, out)` its gradient.
    pub fn new(
        draw: impl FnMut(&mut Generator) -> Sample + 'a,
        gradient: impl FnMut(DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a,
    ) -> Self {
        Self { draw: Box::new(draw), closures: PerSample::new(Box::new(gradient)) }
    }

    /// Adds f(x; ξ), with which a run reports its loss and reviews itself more cheaply.
    #[must_use]
    pub fn with_loss(mut self, loss: impl FnMut(DVectorView<F>, &Sample) -> F + 'a) -> Self {
        self.closures.loss = Some(Box::new(loss));
        self
    }
}

impl<Sample, F: Real> Oracle<F> for Stream<'_, Sample, F> {
    type Batch = Vec<Sample>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<Sample>) {
        batch.clear();
        batch.extend((0..size).map(|_| (self.draw)(generator)));
    }

    fn add_gradient(&mut self, batch: &Vec<Sample>, x: &[F], weight: F, out: &mut [F]) {
        self.closures.add_mean_gradient(batch, x, weight, out);
    }

    fn batch_loss(&mut self, batch: &Vec<Sample>, x: &[F]) -> Option<f64> {
        self.closures.mean_loss(batch, x)
    }
}
