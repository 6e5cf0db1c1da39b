//! The exponential and the logarithm without calls or branches, so that loops over them vectorise.

use std::f64::consts::{LOG2_E, SQRT_2};

use crate::Element;

/// ln 2 in two parts. The first has nine bits, so its product with an exponent is exact.
const LN_2: [f64; 2] = [0.693_359_375, -2.121_944_400_546_905_8e-4];

/// The layout of a float type.
pub trait Bits: Sized {
    /// Adding this rounds a small number to an integer, and leaves it in the sum's low bits.
    const ROUNDER: Self;
    /// e to any lower power counts as zero. The margin above the subnormal numbers keeps
    /// products with the result out of them too, where arithmetic is slow.
    const LOWEST_POWER: Self;
    /// The terms of each series that reach full precision.
    const EXP_TERMS: usize;
    /// See `EXP_TERMS`.
    const LN_TERMS: usize;

    /// 2^k, from k + `ROUNDER`.
    fn power_of_two(self) -> Self;

    /// (m, k) with `self` = m·2^k and m in [1, 2), for a positive normal number.
    fn split(self) -> (Self, Self);
}

macro_rules! impl_bits {
    ($float:ty, $lowest_power:expr, $exp_terms:expr, $ln_terms:expr) => {
        impl Bits for $float {
            const ROUNDER: Self = 1.5 / Self::EPSILON;
            const LOWEST_POWER: Self = $lowest_power;
            const EXP_TERMS: usize = $exp_terms;
            const LN_TERMS: usize = $ln_terms;

            #[inline(always)]
            fn power_of_two(self) -> Self {
                let exponent = self.to_bits() << (Self::MANTISSA_DIGITS - 1);
                Self::from_bits(exponent.wrapping_add(Self::to_bits(1.0)))
            }

            #[inline(always)]
            fn split(self) -> (Self, Self) {
                let shift = Self::MANTISSA_DIGITS - 1;
                let fraction = self.to_bits() & ((1 << shift) - 1);
                let biased = Self::from_bits(Self::ROUNDER.to_bits() | (self.to_bits() >> shift));
                let bias = Self::ROUNDER + (Self::MAX_EXP - 1) as Self;
                (Self::from_bits(fraction | Self::to_bits(1.0)), biased - bias)
            }
        }
    };
}
impl_bits!(f32, -60.0, 8, 5);
impl_bits!(f64, -600.0, 14, 11);

/// eˣ for x ≤ 30, to a few units in the last place. It is 0 below −60 in `f32` and −600 in `f64`.
///
/// ```
/// assert!((vr_matrix::exp(-1.0) - (-1.0_f64).exp()).abs() < 1e-15);
/// ```
#[inline(always)]
pub fn exp<F: Element>(x: F) -> F {
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let rounded = x * F::nearest(LOG2_E) + F::ROUNDER;
    let k = rounded - F::ROUNDER;
    let rest = x - k * F::nearest(LN_2[0]) - k * F::nearest(LN_2[1]);
    let value = polynomial(rest, F::EXP_TERMS, |k| INVERSE_FACTORIALS[k]) * rounded.power_of_two();
    if x < F::LOWEST_POWER { F::zero() } else { value }
}

/// ln(1 + x) for x ≥ 0, to a few units in the last place.
///
/// ```
/// assert_eq!(vr_matrix::ln_1p(1e-30), 1e-30);
/// ```
#[inline(always)]
pub fn ln_1p<F: Element>(x: F) -> F {
    let (one, two) = (F::one(), F::nearest(2.0));
    let (m, k) = (one + x).split();
    let (m, k) = if m > F::nearest(SQRT_2) { (m / two, k + one) } else { (m, k) };
    // With no power of two split off, x itself is m − 1 without the rounding of 1 + x.
    let excess = if k.is_zero() { x } else { m - one };
    let s = excess / (excess + two);
    let ln_m = two * s * polynomial(s * s, F::LN_TERMS, |k| 1.0 / (2 * k + 1) as f64);
    let value = k * F::nearest(LN_2[0]) + (k * F::nearest(LN_2[1]) + ln_m);
    if x < F::infinity() { value } else { x }
}

#[inline(always)]
fn polynomial<F: Element>(x: F, terms: usize, coefficient: impl Fn(usize) -> f64) -> F {
    let mut sum = F::nearest(coefficient(terms - 1));
    for k in (0..terms - 1).rev() {
        sum = sum * x + F::nearest(coefficient(k));
    }
    sum
}
