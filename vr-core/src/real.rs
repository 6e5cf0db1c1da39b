//! The float parameter, and the vectors that solvers keep.

use std::fmt::Display;
use std::iter::{Sum, repeat_n};
use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};
use num_traits::{Float, NumAssign};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// `f32` or `f64`.
pub trait Real:
    Float
    + NumAssign
    + Sum
    + Default
    + Display
    + Send
    + Sync
    + nalgebra::Scalar
    + Serialize
    + DeserializeOwned
{
    /// The nearest value of this type.
    fn of(value: f64) -> Self;

    /// The same value in `f64`.
    fn wide(self) -> f64;
}

macro_rules! impl_real {
    ($($float:ty),*) => {$(
        impl Real for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
        }
    )*};
}
impl_real!(f32, f64);

/// A vector of fixed length that starts on a cache line, so that wide loads never straddle two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", transparent)]
pub struct Buffer<F: Real = f64>(AVec<F, ConstAlign<64>>);

impl<F: Real> Buffer<F> {
    /// `length` zeros.
    pub fn zeros(length: usize) -> Self {
        let mut values = AVec::with_capacity(64, length);
        repeat_n(F::zero(), length).for_each(|zero| values.push(zero));
        Self(values)
    }
}

impl<F: Real> From<&[F]> for Buffer<F> {
    fn from(values: &[F]) -> Self {
        Self(AVec::from_slice(64, values))
    }
}

impl<F: Real> Deref for Buffer<F> {
    type Target = [F];

    #[inline(always)]
    fn deref(&self) -> &[F] {
        &self.0
    }
}

impl<F: Real> DerefMut for Buffer<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.0
    }
}
