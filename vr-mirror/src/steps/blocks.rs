//! Different steps for different parts of x.

use vr_core::{Error, Real, Step};

/// One step for the leading coordinates, and another for the rest. Nest it for more blocks.
///
/// ```
/// use vr_core::{Descent, Step};
/// use vr_mirror::{Blocks, Euclidean, Everywhere, L1, pair};
///
/// // Two penalised weights, then a free intercept.
/// let mut step = Blocks::new(pair(Euclidean, L1(1.0), Everywhere)?, 2, Descent);
/// let mut x = [0.0; 3];
/// step.apply(&mut x, &[0.5, 3.0, 0.5], 1.0);
/// assert_eq!(x, [0.0, -2.0, -0.5]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Blocks<A, B> {
    head: A,
    length: usize,
    tail: B,
}

impl<A, B> Blocks<A, B> {
    /// `head` on the first `length` coordinates, and `tail` on the others, if there are any.
    pub fn new(head: A, length: usize, tail: B) -> Self {
        Self { head, length, tail }
    }

    #[inline(always)]
    fn split<'a, T>(&self, values: &'a [T]) -> (&'a [T], &'a [T]) {
        values.split_at(self.length.min(values.len()))
    }

    #[inline(always)]
    fn split_mut<'a, T>(&self, values: &'a mut [T]) -> (&'a mut [T], &'a mut [T]) {
        values.split_at_mut(self.length.min(values.len()))
    }
}

impl<A: Step<F>, B: Step<F>, F: Real> Step<F> for Blocks<A, B> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let (x, h) = (self.split_mut(x), self.split(h));
        self.head.apply(x.0, h.0, alpha);
        self.tail.apply(x.1, h.1, alpha);
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        let (x, h, next) = (self.split(x), self.split(h), self.split_mut(next));
        self.head.apply_into(x.0, h.0, alpha, next.0);
        self.tail.apply_into(x.1, h.1, alpha, next.1);
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        let (head, tail) = self.split_mut(start);
        Error::unless_length("the first block of the start", self.length, head.len())?;
        self.head.prepare(head)?;
        self.tail.prepare(tail).map_err(|mut error| {
            if let Error::Start { index, .. } = &mut error {
                *index += self.length;
            }
            error
        })
    }

    fn penalty(&self, x: &[F]) -> f64 {
        let (head, tail) = self.split(x);
        self.head.penalty(head) + self.tail.penalty(tail)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let (x, gradient) = (self.split(x), self.split_mut(gradient));
        self.head.residual(x.0, alpha, gradient.0);
        self.tail.residual(x.1, alpha, gradient.1);
    }
}
