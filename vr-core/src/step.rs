//! How a point moves, given a direction.

use serde::{Deserialize, Serialize};

use crate::{Buffer, Error, Real};

/// The update x ← argmin { r(u) + h·u + V(u, x)/α } of equation (4.2), for some regulariser r
/// and distance V. [`Descent`] is the plain one; `vr-mirror` has the others.
///
/// ```
/// /// Gradient steps that keep x at or above zero.
/// struct Positive;
/// impl vr_core::Step for Positive {
///     fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
///         x.iter_mut().zip(h).for_each(|(x, h)| *x = (*x - alpha * h).max(0.0));
///     }
/// }
/// ```
pub trait Step<F: Real = f64> {
    /// Moves `x` against `h`, with step size `alpha`.
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F);

    /// The same step, from `x` into `next`. Override it to save the copy.
    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        next.copy_from_slice(x);
        self.apply(next, h, alpha);
    }

    /// Checks a start, and makes it feasible or refuses it.
    fn prepare(&mut self, _start: &mut [F]) -> Result<(), Error> {
        Ok(())
    }

    /// r(x), which the objective includes.
    fn penalty(&self, _x: &[F]) -> f64 {
        0.0
    }

    /// Turns `gradient` into the vector that stopping tests measure. It is in the gradient's
    /// units, and vanishes only at stationary points.
    ///
    /// The default is the gradient mapping (x − x⁺)/α of (4.4), in absolute value, plus the
    /// rounding error of x⁺: a step too small to move x must not pass for convergence.
    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let h: Vec<F> = gradient.iter().map(|&g| F::of(g)).collect();
        let mut next = x.to_vec();
        self.apply(&mut next, &h, F::of(alpha));
        for ((g, &x), next) in gradient.iter_mut().zip(x).zip(next) {
            *g = ((x - next).abs() + F::epsilon() * x.abs()).wide() / alpha;
        }
    }
}

/// The gradient step, x ← x − α·h.
#[derive(Debug, Clone, Copy, Default)]
pub struct Descent;

impl<F: Real> Step<F> for Descent {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        x.iter_mut().zip(h).for_each(|(x, &h)| *x -= alpha * h);
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        next.iter_mut().zip(x).zip(h).for_each(|((next, &x), &h)| *next = x - alpha * h);
    }

    fn residual(&mut self, _x: &[F], _alpha: f64, _gradient: &mut [f64]) {}
}

/// The two points of the recursion, x_t and x_{t−1}.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Iterate<F: Real = f64> {
    /// x_t.
    pub now: Buffer<F>,
    /// x_{t−1}.
    pub old: Buffer<F>,
}

impl<F: Real> Iterate<F> {
    /// Both points at `start`, once it is found finite and `step` has prepared it.
    pub fn new(start: &[F], step: &mut impl Step<F>) -> Result<Self, Error> {
        if let Some(index) = start.iter().position(|x| !x.is_finite()) {
            return Err(Error::Start { index, range: "finite", value: start[index].wide() });
        }
        let mut now = Buffer::from(start);
        step.prepare(&mut now)?;
        Ok(Self { old: now.clone(), now })
    }

    /// Takes one step, and remembers the point that it left.
    #[inline(always)]
    pub fn advance(&mut self, step: &mut impl Step<F>, h: &[F], alpha: F) {
        step.apply_into(&self.now, h, alpha, &mut self.old);
        std::mem::swap(&mut self.now, &mut self.old);
    }
}
