//! What a problem tells a solver.

use crate::{Estimator, Generator, Real, two_points};

/// Stochastic gradients of F(x) = E f(x; ξ), unbiased or not.
///
/// Only [`draw`](Self::draw) and [`add_gradient`](Self::add_gradient) are required. Each other
/// method unlocks something, or makes it faster. [`FiniteSum`](crate::FiniteSum) and
/// [`Stream`](crate::Stream) build an oracle from closures.
///
/// ```
/// use vr_core::rand::RngExt;
/// use vr_core::{Budget, Generator, Limits, Method, Oracle, minimize};
///
/// /// f(x; ξ) = ½(x − ξ)², with ξ uniform on [0, 2]. A batch is its mean ξ.
/// struct Mean;
/// impl Oracle for Mean {
///     type Batch = f64;
///     fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut f64) {
///         *batch = (0..size).map(|_| generator.random_range(0.0..2.0)).sum::<f64>() / size as f64;
///     }
///     fn add_gradient(&mut self, batch: &f64, x: &[f64], weight: f64, out: &mut [f64]) {
///         out[0] += weight * (x[0] - batch);
///     }
/// }
///
/// let outcome = minimize(Mean, &[5.0], &Method::storm(), &Limits::new(Budget::Steps(2000)))?;
/// assert!((outcome.x[0] - 1.0).abs() < 0.05);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub trait Oracle<F: Real = f64> {
    /// Everything random about one batch: row indices, a noise vector, anything.
    type Batch: Default;

    /// Overwrites `batch` with `size` fresh samples.
    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Self::Batch);

    /// `out += weight · g(x)`, where g is the batch's mean gradient. It must draw nothing: the
    /// same batch is evaluated at two points.
    fn add_gradient(&mut self, batch: &Self::Batch, x: &[F], weight: F, out: &mut [F]);

    /// `out += g(x) − carry · g(old)`. Override it to share work between the two points. At
    /// `carry` = 0, `old` is stale and must not be used.
    #[inline(always)]
    fn add_difference(&mut self, batch: &Self::Batch, x: &[F], old: &[F], carry: F, out: &mut [F]) {
        two_points(x, old, carry, |point, weight| self.add_gradient(batch, point, weight, out));
    }

    /// One update of `h` on this batch. Override it only to use [`Estimator::update_with`].
    #[inline(always)]
    fn update(&mut self, batch: &Self::Batch, x: &[F], old: &[F], carry: F, h: &mut Estimator<F>) {
        h.update(
            carry,
            #[inline(always)]
            |h| self.add_difference(batch, x, old, carry, h),
        );
    }

    /// The batch's mean f(x; ξ). Without it, reviews must integrate gradients to see whether the
    /// objective falls, which costs about three times as much.
    fn batch_loss(&mut self, _batch: &Self::Batch, _x: &[F]) -> Option<f64> {
        None
    }

    /// The length of x, so that a wrong start is refused.
    fn dimension(&self) -> Option<usize> {
        None
    }

    /// The n of a finite sum. An oracle that gives it also gives
    /// [`exact_gradient`](Self::exact_gradient).
    fn terms(&self) -> Option<usize> {
        None
    }

    /// F(x).
    fn exact_objective(&mut self, _x: &[F]) -> Option<f64> {
        None
    }

    /// Overwrites `out` with ∇F(x), and says whether it could. A tolerance needs it.
    fn exact_gradient(&mut self, _x: &[F], _out: &mut [f64]) -> bool {
        false
    }

    /// Both of the above. Override it to read the data once.
    fn exact(&mut self, x: &[F], gradient: &mut [f64]) -> (Option<f64>, bool) {
        (self.exact_objective(x), self.exact_gradient(x, gradient))
    }

    /// The norm that stopping tests apply to a gradient. Override it if the coordinates differ
    /// in scale.
    fn gradient_norm(&self, gradient: &[f64]) -> f64 {
        gradient.iter().map(|g| g * g).sum::<f64>().sqrt()
    }

    /// The gradient norm that would be large at a point with this `objective`. A tolerance is
    /// relative to the smaller of this and the first gradient norm.
    fn gradient_scale(&self, _objective: f64) -> Option<f64> {
        None
    }

    /// Runs one block of steps. Override it to enable vector instructions for the whole block.
    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        steps()
    }
}
