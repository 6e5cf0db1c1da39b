//! The recursive estimator, equation (2.4).

use serde::{Deserialize, Serialize};

use crate::{Buffer, Real};

/// A running estimate h of the mean of any sampled vector q(z; ξ):
///
/// > h ← c·h + q(z) − c·q(z_old),  c = 1 − η,
///
/// with one batch at both points. c = 0 forgets the past, which is both a checkpoint and SGD.
///
/// ```
/// use vr_core::{Estimator, two_points};
///
/// // Noise that both points share cancels when c = 1.
/// let q = |z: f64, noise: f64| z * z + noise;
/// let mut h = Estimator::<f64>::new(1);
/// h.update(0.0, |h| h[0] += q(1.0, 0.0));
/// h.update(1.0, |h| two_points(2.0, 1.0, 1.0, |z, weight| h[0] += weight * q(z, 50.0)));
/// assert_eq!(h.value(), [4.0]);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", transparent)]
pub struct Estimator<F: Real = f64>(Buffer<F>);

impl<F: Real> Estimator<F> {
    /// An estimate of a vector with `length` entries. Its first update has c = 0.
    pub fn new(length: usize) -> Self {
        Self(Buffer::zeros(length))
    }

    /// One update with c = `carry`; `add_difference` adds q(z) − c·q(z_old) to its argument.
    #[inline(always)]
    pub fn update(&mut self, carry: F, add_difference: impl FnOnce(&mut [F])) {
        self.update_with(carry, std::iter::empty(), add_difference);
    }

    /// The same update, where part of the difference is known entry by entry, as a penalty's
    /// is. Those `terms` are added to the first entries in the pass that multiplies them by c.
    #[inline(always)]
    pub fn update_with(
        &mut self,
        carry: F,
        terms: impl ExactSizeIterator<Item = F>,
        add_rest: impl FnOnce(&mut [F]),
    ) {
        // Entries that only decay would turn subnormal, and slow every later step.
        let smallest = F::min_positive_value() / F::epsilon();
        let decay = |h: F| if h.abs() < smallest { F::zero() } else { h * carry };
        let (first, rest) = self.0.split_at_mut(terms.len());
        if carry.is_zero() {
            for (h, term) in first.iter_mut().zip(terms) {
                *h = term;
            }
            rest.fill(F::zero());
        } else {
            for (h, term) in first.iter_mut().zip(terms) {
                *h = decay(*h) + term;
            }
            if !carry.is_one() {
                rest.iter_mut().for_each(|h| *h = decay(*h));
            }
        }
        add_rest(&mut self.0);
    }

    /// Replaces the estimate with the exact mean.
    pub fn set(&mut self, exact: &[f64]) {
        self.0.iter_mut().zip(exact).for_each(|(h, &exact)| *h = F::of(exact));
    }

    /// The estimate h.
    #[inline(always)]
    pub fn value(&self) -> &[F] {
        &self.0
    }
}

/// Forms q(`point`) − `carry`·q(`old`) from `add(z, weight)`, which adds weight·q(z). It skips
/// the old point at `carry` = 0. A point is any type, such as a pair (x, y).
#[inline(always)]
pub fn two_points<Z, F: Real>(point: Z, old: Z, carry: F, mut add: impl FnMut(Z, F)) {
    add(point, F::one());
    if !carry.is_zero() {
        add(old, -carry);
    }
}
