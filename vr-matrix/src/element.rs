//! The two float types that a matrix can hold.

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
