//! Branch-free maps of one number. Unlike `f64::max` and `f64::min`, they keep a NaN.

use vr_core::Real;

/// sign(v)·max(|v| − t, 0), the proximal map of t·|v|, for t ≥ 0.
///
/// It has no branch, gives exactly +0 on [−t, t], and keeps a NaN.
///
/// ```
/// use vr_mirror::soft_threshold;
///
/// assert_eq!([-3.0, 0.5, 3.0].map(|v| soft_threshold(v, 1.0)), [-2.0, 0.0, 2.0]);
/// assert!(soft_threshold(f32::NAN, 1.0).is_nan());
/// ```
#[inline(always)]
pub fn soft_threshold<F: Real>(value: F, threshold: F) -> F {
    value - clamp(value, -threshold, threshold)
}

#[inline(always)]
pub(crate) fn clamp<F: Real>(value: F, lower: F, upper: F) -> F {
    at_most(at_least(value, lower), upper)
}

#[inline(always)]
pub(crate) fn at_least<F: Real>(value: F, lower: F) -> F {
    if value < lower { lower } else { value }
}

#[inline(always)]
pub(crate) fn at_most<F: Real>(value: F, upper: F) -> F {
    if value > upper { upper } else { value }
}
