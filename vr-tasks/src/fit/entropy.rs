//! The two ends of a fit by entropic steps, which can neither leave zero nor reach it.

use vr_models::{Architecture, Float};

/// Makes every weight of a start positive, giving each column the same small part in the scores.
pub(super) fn lift_above_zero<F: Float>(
    start: &mut [F],
    architecture: &Architecture<F>,
    curvatures: Option<&[f64]>,
) {
    let count = architecture.weight_positions().count() as f64;
    for at in architecture.weight_positions() {
        let spread = curvatures.map_or(1.0, |curvatures| curvatures[at].sqrt());
        start[at] = start[at].abs() + F::of(1.0 / (count * spread));
    }
}

/// The step holds a vanishing weight at a floor, so that it could still recover.
pub(super) fn zero_the_vanished<F: Float>(weights: &mut [F]) {
    let vanished = F::min_positive_value().powf(F::of(0.6));
    weights.iter_mut().filter(|w| **w < vanished).for_each(|w| *w = F::zero());
}
