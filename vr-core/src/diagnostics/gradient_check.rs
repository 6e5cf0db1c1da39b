//! Does the gradient belong to the loss?

use super::difference_step;
use crate::{Error, Oracle, Problem, Real, Step, generator};

/// The size of the batch on which both are evaluated.
const BATCH: usize = 32;
/// Keeps the check quick on a large model.
const MAX_COORDINATES: usize = 512;

/// A coordinate in which the oracle's gradient is not the slope of its loss.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mismatch {
    /// The coordinate.
    pub index: usize,
    /// What the oracle gives.
    pub gradient: f64,
    /// What the loss implies.
    pub finite_difference: f64,
}

/// Compares one batch's gradient at `x` with central differences of its loss,
///
/// > (f(x + δ·eᵢ) − f(x − δ·eᵢ))/(2δ),
///
/// and lists the coordinates that differ by more than truncation and rounding explain. Of a
/// longer x, it checks 512 evenly spaced coordinates. Pick a generic x: at zero, many wrong
/// gradients are right, and a kink has no slope.
///
/// ```
/// use vr_core::{FiniteSum, Problem, check_gradient};
///
/// // The second entry lacks its factor of two.
/// let sum = FiniteSum::new(1, |x, _, mut g| (g[0], g[1]) = (2.0 * x[0], x[1]))
///     .with_loss(|x, _| x[0] * x[0] + x[1] * x[1]);
/// let mismatches = check_gradient(&mut Problem::new(sum), &[0.3, 0.7])?;
/// assert_eq!((mismatches.len(), mismatches[0].index), (1, 1));
/// # Ok::<(), vr_core::Error>(())
/// ```
pub fn check_gradient<F: Real>(
    problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
    x: &[F],
) -> Result<Vec<Mismatch>, Error> {
    let mut x = problem.start_at(x)?.now;
    let Problem { oracle, batch, .. } = problem;
    oracle.draw(&mut generator(0, 0), BATCH, batch);
    let mut gradient = vec![F::zero(); x.len()];
    oracle.add_gradient(batch, &x, F::one(), &mut gradient);

    let no_loss = Error::Unsupported { request: "a gradient check", missing: "a loss" };
    let mut loss = |x: &[F]| oracle.batch_loss(batch, x).ok_or(no_loss.clone());
    let rounding = 8.0 * F::epsilon().wide() * loss(&x)?.abs();
    let mut mismatches = Vec::new();
    for index in evenly_spaced(x.len()) {
        let centre = x[index];
        let mut slope = |step: f64| -> Result<f64, Error> {
            let (above, below) = (centre + F::of(step), centre - F::of(step));
            let [high, low] = [above, below].map(|moved| {
                x[index] = moved;
                loss(&x)
            });
            x[index] = centre;
            Ok((high? - low?) / (above - below).wide())
        };
        let step = difference_step::<F>(centre.wide().abs());
        let (fine, coarse) = (slope(step)?, slope(2.0 * step)?);
        let allowed =
            (coarse - fine).abs() + rounding / step + difference_step::<F>(1.0) * fine.abs();
        let gradient = gradient[index].wide();
        let agrees = allowed.is_finite() && (gradient - fine).abs() <= allowed;
        if !agrees {
            mismatches.push(Mismatch { index, gradient, finite_difference: fine });
        }
    }
    Ok(mismatches)
}

/// It includes the last coordinate, where an intercept usually is.
fn evenly_spaced(length: usize) -> impl Iterator<Item = usize> {
    let count = length.min(MAX_COORDINATES);
    (0..count).map(move |i| i * (length - 1) / (count - 1).max(1))
}
