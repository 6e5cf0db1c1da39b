//! A user's own regulariser or set, in the Euclidean geometry.

use vr_core::{Descent, Error, Real, Step};

/// A convex regulariser, a convex set, or both. See [`Proximal`] for an example.
pub trait Prox<F: Real = f64> {
    /// Replaces v by argmin { α·r(u) + ½‖u − v‖² : u in X }. At α = 0 that is the projection.
    fn prox(&mut self, point: &mut [F], alpha: F);

    /// r(x), which is 0 for a set.
    fn value(&self, _x: &[F]) -> f64 {
        0.0
    }
}

/// The proximal gradient step x⁺ = prox(x − α·h). A start is projected.
///
/// Its residual is the default one of [`Step`], since the map is known only in the precision
/// of x.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Prox, Proximal};
///
/// struct SumsToZero;
/// impl Prox for SumsToZero {
///     fn prox(&mut self, point: &mut [f64], _alpha: f64) {
///         let mean = point.iter().sum::<f64>() / point.len() as f64;
///         point.iter_mut().for_each(|value| *value -= mean);
///     }
/// }
///
/// let mut x = [0.0, 0.0];
/// Proximal(SumsToZero).apply(&mut x, &[1.0, 3.0], 1.0);
/// assert_eq!(x, [1.0, -1.0]);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Proximal<P>(pub P);

impl<P: Prox<F>, F: Real> Step<F> for Proximal<P> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        Descent.apply(x, h, alpha);
        // A projection written with `max` or `min` would hide a NaN from the run.
        if x.iter().fold(true, |numbers, x| numbers & !x.is_nan()) {
            self.0.prox(x, alpha);
        }
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        self.0.prox(start, F::zero());
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.0.value(x)
    }
}
