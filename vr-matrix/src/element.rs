//! The two float types that a matrix can hold.

use std::borrow::Cow;
use std::fmt::{Debug, Display};

use num_traits::{AsPrimitive, Float, NumAssign};

use crate::elementary::Bits;
use crate::kernels::Dispatch;

/// `f32` or `f64`.
pub trait Element:
    Float
    + NumAssign
    + AsPrimitive<f64>
    + bytemuck::Pod
    + Default
    + Debug
    + Display
    + Send
    + Sync
    + Bits
    + Dispatch
{
    /// The nearest value of this type, infinite past its range.
    fn nearest(value: f64) -> Self;
}

impl Element for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Element for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

/// `values` in `f64`, copied only if they are not that already.
///
/// ```
/// assert_eq!(*vr_matrix::widened(&[0.5_f32]), [0.5]);
/// ```
pub fn widened<F: Element>(values: &[F]) -> Cow<'_, [f64]> {
    if size_of::<F>() == size_of::<f64>() {
        bytemuck::cast_slice(values).into()
    } else {
        values.iter().map(|value| value.as_()).collect()
    }
}
