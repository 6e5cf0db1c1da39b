//! What the solvers ask of a whole sum: its size and its consistency.

use vr_core::{Error, Oracle, Real};

/// The n of a finite sum, which is at least 1.
pub(super) fn count_terms<F: Real>(oracle: &impl Oracle<F>) -> Result<usize, Error> {
    let stream = Error::Unsupported { request: "this method", missing: "a finite number of terms" };
    let terms = oracle.terms().ok_or(stream)?;
    Error::unless_positive("the number of terms", terms as f64)?;
    Ok(terms)
}

/// Checks that ∇f(x) is the plain mean of the ∇fᵢ(x). An oracle that weights its terms by
/// drawing some more often fails, where a solver would silently drop the weights.
pub(super) fn check_plain_mean<F: Real>(
    oracle: &mut impl Oracle<F, Batch = Vec<u32>>,
    x: &[F],
) -> Result<(), Error> {
    let terms = count_terms(oracle)?;
    let (mut excess, mut size) = (vec![0.0; x.len()], 0.0);
    let has_gradient = oracle.exact_gradient(x, &mut excess);
    let (mut batch, mut gradient) = (vec![0], vec![F::zero(); x.len()]);
    for i in 0..terms {
        batch[0] = i as u32;
        gradient.fill(F::zero());
        oracle.add_gradient(&batch, x, F::of(1.0 / terms as f64), &mut gradient);
        for (excess, g) in excess.iter_mut().zip(&gradient) {
            *excess -= g.wide();
            size += g.wide().abs();
        }
    }
    let differs = excess.iter().map(|e| e.abs()).sum::<f64>() > F::epsilon().wide().sqrt() * size;
    if differs || !has_gradient {
        let missing = "an exact gradient that is the plain mean of its terms'";
        return Err(Error::Unsupported { request: "this method", missing });
    }
    Ok(())
}
