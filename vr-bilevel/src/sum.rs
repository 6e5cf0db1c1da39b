//! A bilevel problem made of two closures.

use vr_core::nalgebra::{DVectorView, DVectorViewMut};
use vr_core::{Generator, Real, draw_indices};

use crate::{Bilevel, Level, Point, add_scaled};

type Term<'a, F> = dyn FnMut(DVectorView<F>, DVectorView<F>, usize, DVectorViewMut<F>, DVectorViewMut<F>) -> F
    + 'a;

/// f and g as means of finitely many terms, known by their values and gradients alone. The
/// [crate] page has an example.
pub struct BilevelSum<'a, F: Real = f64> {
    upper: Sum<'a, F>,
    lower: Sum<'a, F>,
}

struct Sum<'a, F> {
    terms: u32,
    term: Box<Term<'a, F>>,
    gradient: Vec<F>,
}

impl<'a, F: Real> BilevelSum<'a, F> {
    /// Each level is its number of terms and a closure `(x, y, i, dx, dy)`, which writes the i-th
    /// term's two gradients into zeroed vectors and returns its value.
    pub fn new(
        upper: (
            u32,
            impl FnMut(DVectorView<F>, DVectorView<F>, usize, DVectorViewMut<F>, DVectorViewMut<F>) -> F
            + 'a,
        ),
        lower: (
            u32,
            impl FnMut(DVectorView<F>, DVectorView<F>, usize, DVectorViewMut<F>, DVectorViewMut<F>) -> F
            + 'a,
        ),
    ) -> Self {
        Self {
            upper: Sum { terms: upper.0, term: Box::new(upper.1), gradient: Vec::new() },
            lower: Sum { terms: lower.0, term: Box::new(lower.1), gradient: Vec::new() },
        }
    }
}

impl<F: Real> Sum<'_, F> {
    /// The batch's mean value. It adds `weight` times the mean gradients to the outputs, either
    /// of which may be empty.
    fn mean(&mut self, batch: &[u32], at: Point<F>, weight: F, out: [&mut [F]; 2]) -> f64 {
        let ([out_x, out_y], share, mut total) = (out, weight / F::of(batch.len() as f64), 0.0);
        for &i in batch {
            self.gradient.clear();
            self.gradient.resize(at.x.len() + at.y.len(), F::zero());
            let (dx, dy) = self.gradient.split_at_mut(at.x.len());
            let (x, y) = (at.x.into(), at.y.into());
            total += (self.term)(x, y, i as usize, (&mut *dx).into(), (&mut *dy).into()).wide();
            add_scaled(share, dx, out_x);
            add_scaled(share, dy, out_y);
        }
        total / batch.len() as f64
    }
}

impl<F: Real> Bilevel<F> for BilevelSum<'_, F> {
    type Batch = Vec<u32>;

    fn draw(&mut self, level: Level, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, self.terms(level).unwrap_or(1) as u32, size, batch);
    }

    fn upper_value(&mut self, batch: &Vec<u32>, at: Point<F>) -> f64 {
        self.upper.mean(batch, at, F::zero(), [&mut [], &mut []])
    }

    fn add_upper_gradient(
        &mut self,
        batch: &Vec<u32>,
        at: Point<F>,
        weight: F,
        out_x: &mut [F],
        out_y: &mut [F],
    ) {
        self.upper.mean(batch, at, weight, [out_x, out_y]);
    }

    fn add_lower_gradient(&mut self, batch: &Vec<u32>, at: Point<F>, weight: F, out: &mut [F]) {
        self.lower.mean(batch, at, weight, [&mut [], out]);
    }

    fn add_lower_gradient_in_x(
        &mut self,
        batch: &Vec<u32>,
        at: Point<F>,
        weight: F,
        out: &mut [F],
    ) -> bool {
        self.lower.mean(batch, at, weight, [out, &mut []]);
        true
    }

    fn lower_value(&mut self, batch: &Vec<u32>, at: Point<F>) -> Option<f64> {
        Some(self.lower.mean(batch, at, F::zero(), [&mut [], &mut []]))
    }

    fn terms(&self, level: Level) -> Option<usize> {
        Some(if level == Level::Upper { self.upper.terms } else { self.lower.terms } as usize)
    }

    fn select(&mut self, _: Level, terms: &[u32], batch: &mut Vec<u32>) {
        terms.clone_into(batch);
    }
}
