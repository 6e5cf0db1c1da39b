//! Any generator: a gradient step in the dual space.

use std::marker::PhantomData;

use vr_core::{Error, Real, Step};

use super::separable::coordinate_residual;
use super::{refill, widen};
use crate::regularisers::Elastic;
use crate::scalar::at_least;
use crate::{Bounds, Bregman, NoPenalty, PNorm, soft_threshold};

/// The step ∇ω(x⁺) = ∇ω(x) − α·h, for any generator ω.
///
/// The p-norm's gradient keeps each coordinate's sign, so [`pair`](crate::pair) also gives it
/// an L1 term and the orthant, by thresholding in the dual space.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Bregman, Mirror};
///
/// struct Cosh;
/// impl Bregman for Cosh {
///     fn value(&self, x: &[f64]) -> f64 { x.iter().map(|x| x.cosh()).sum() }
///     fn to_dual(&self, x: &mut [f64]) { x.iter_mut().for_each(|x| *x = x.sinh()) }
///     fn to_primal(&self, z: &mut [f64]) { z.iter_mut().for_each(|z| *z = z.asinh()) }
///     fn strong_convexity(&self) -> f64 { 1.0 }
/// }
///
/// let mut x = [0.0];
/// Mirror::new(Cosh).apply(&mut x, &[-1e6], 1.0);
/// assert_eq!(x[0], f64::asinh(1e6));
/// ```
#[derive(Debug, Clone)]
pub struct Mirror<G, F = f64> {
    generator: G,
    penalty: Elastic,
    non_negative: bool,
    dual: Vec<f64>,
    precision: PhantomData<F>,
}

impl<G: Bregman, F: Real> Mirror<G, F> {
    /// The step of `generator` with r = 0, on its whole domain.
    pub fn new(generator: G) -> Self {
        Self {
            generator,
            penalty: NoPenalty.into(),
            non_negative: false,
            dual: Vec::new(),
            precision: PhantomData,
        }
    }

    fn keep_feasible<T: Real>(&self, value: T) -> T {
        if self.non_negative { at_least(value, T::zero()) } else { value }
    }
}

impl<F: Real> Mirror<PNorm, F> {
    pub(crate) fn p_norm(p: PNorm, penalty: Elastic, non_negative: bool) -> Result<Self, Error> {
        Error::unless(1.0 < p.0 && p.0 <= 2.0, "the p of the p-norm", "in (1, 2]", p.0)?;
        Ok(Self { penalty: penalty.checked()?, non_negative, ..Self::new(p) })
    }
}

impl<G: Bregman, F: Real> Step<F> for Mirror<G, F> {
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let alpha = alpha.wide();
        refill(&mut self.dual, widen(x));
        self.generator.to_dual(&mut self.dual);
        for (i, h) in widen(h).enumerate().take(x.len()) {
            let moved = soft_threshold(self.dual[i] - alpha * h, alpha * self.penalty.l1.at(i));
            self.dual[i] = self.keep_feasible(moved);
        }
        self.generator.to_primal(&mut self.dual);
        x.iter_mut().zip(&self.dual).for_each(|(x, &next)| *x = F::of(next));
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        self.penalty.check_length(start.len())?;
        self.generator.domain().check_interior(start, "inside the generator's domain")?;
        start.iter_mut().for_each(|x| *x = self.keep_feasible(*x));
        self.dual.resize(start.len(), 0.0);
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.penalty.value(x)
    }

    /// That of the Euclidean step: which points are stationary does not depend on ω.
    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let bounds = if self.non_negative { Bounds::NON_NEGATIVE } else { self.generator.domain() };
        for (i, (gradient, x)) in gradient.iter_mut().zip(widen(x)).enumerate() {
            *gradient = coordinate_residual(x, *gradient, alpha, self.penalty.l1.at(i), bounds);
        }
    }
}
