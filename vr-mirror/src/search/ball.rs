//! The weighted projection on an L2 ball.

/// Each Newton round quarters the product of the error and the slope, so this many span every
/// `f64`. Equal rates take one round.
const MAX_ROUNDS: usize = 2200;

/// The p-norm, scaled so that no power overflows.
pub(crate) fn norm(values: impl Iterator<Item = f64> + Clone, p: f64) -> f64 {
    let scale = values.clone().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max);
    let ratios = values.map(|value| value.abs() / scale);
    if p == 2.0 {
        scale * ratios.map(|ratio| ratio * ratio).sum::<f64>().sqrt()
    } else {
        scale * ratios.map(|ratio| ratio.powf(p)).sum::<f64>().powf(p.recip())
    }
}

/// Divides each `point[i]` by 1 + ν·`rates[i]`, for the least ν ≥ 0 that brings the norm within
/// `radius`, and returns ν.
///
/// The inverse of the norm is concave in ν, so Newton's method climbs to the root from below.
pub(crate) fn shrink_into_ball(point: &mut [f64], rates: &[f64], radius: f64) -> f64 {
    let mut multiplier = 0.0_f64;
    for _ in 0..MAX_ROUNDS {
        let damping = rates.iter().map(|rate| (1.0 + multiplier * rate).recip());
        let shrunk = point.iter().zip(damping.clone()).map(|(value, damping)| value * damping);
        let norm = norm(shrunk.clone(), 2.0);
        let excess = norm / radius - 1.0;
        if excess <= 2.0 * f64::EPSILON || excess.is_nan() {
            break;
        }
        let slopes = rates.iter().zip(damping).map(|(rate, damping)| rate * damping);
        let slope: f64 =
            shrunk.zip(slopes).map(|(value, slope)| (value / norm).powi(2) * slope).sum();
        multiplier += excess / slope;
    }
    if rates.iter().any(|rate| (multiplier * rate).is_infinite()) {
        // An overflow must show, and not pass for a point at the centre.
        multiplier = f64::NAN;
    }
    point.iter_mut().zip(rates).for_each(|(value, rate)| *value /= 1.0 + multiplier * rate);
    multiplier
}
