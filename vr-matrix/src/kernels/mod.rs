//! The kernels, each written once over [`Lanes`] and compiled for every instruction set.
//!
//! They skip bounds checks in their inner loops. Each one first asserts the lengths that it
//! relies on, so all that this module exports is safe to call.

mod compress;
mod dense;
mod memory;
mod panel;
mod portable;
mod row;
mod sparse;
mod sparse_wide;
mod transpose;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use compress::compress_row;
pub(crate) use dense::DenseRows;
pub use memory::{map_pages, mapped_vec};

pub use row::{add_scaled, dot, prefetch_value};
pub(crate) use sparse::SparseRows;
pub(crate) use transpose::transpose;

use crate::isa::Token;
use crate::{Element, Isa};

/// The bytes in a cache line, and in the widest vector.
pub(crate) const LINE: usize = 64;

/// Operations on vectors of `N` floats. Holding a value proves that the processor has them.
pub trait Lanes<F>: Copy {
    /// The vector type.
    type Vector: Copy;
    /// A power of two from 2 to 16, whose vector's size divides [`LINE`].
    const N: usize;
    /// Whether there are 32 vector registers rather than 16.
    const MANY_REGISTERS: bool;

    /// `value` in every lane.
    fn splat(self, value: F) -> Self::Vector;
    /// a + b.
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// a·b + c.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// The even lanes of a and then b, and their odd lanes.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// Reads `count` ≤ `N` values; the other lanes are zero.
    ///
    /// # Safety
    /// `from` must be readable for `count` values.
    unsafe fn load(self, from: *const F, count: usize) -> Self::Vector;

    /// Writes the first `count` ≤ `N` lanes.
    ///
    /// # Safety
    /// `to` must be writable for `count` values.
    unsafe fn store(self, to: *mut F, count: usize, vector: Self::Vector);

    /// Writes the lanes that are not zero to `values`, and their positions plus `first` to
    /// `indices`. Returns how many there are.
    ///
    /// # Safety
    /// Both pointers must be writable for `N` entries.
    #[inline(always)]
    unsafe fn compress(
        self,
        vector: Self::Vector,
        first: u32,
        indices: *mut u32,
        values: *mut F,
    ) -> usize
    where
        F: Element,
    {
        let (mut lanes, mut kept) = ([F::zero(); 16], 0);
        // SAFETY: `lanes` has room for any vector, and `kept` ≤ `lane` < `N` at each write.
        unsafe {
            self.store(lanes.as_mut_ptr(), Self::N, vector);
            for (lane, &value) in lanes[..Self::N].iter().enumerate() {
                indices.add(kept).write(first.wrapping_add(lane as u32));
                values.add(kept).write(value);
                kept += usize::from(!value.is_zero());
            }
        }
        kept
    }
}

/// A computation that is generic over the instruction set.
pub trait Kernel<F> {
    /// Its result.
    type Output;

    /// Runs it. Implementations are `#[inline(always)]`, or they would lose the instructions.
    fn run<L: Lanes<F>>(self, lanes: L) -> Self::Output;
}

/// Picks the [`Lanes`] of a float type.
pub trait Dispatch: Sized {
    /// Runs `kernel` with the instructions of `isa`.
    fn dispatch<K: Kernel<Self>>(isa: Isa, kernel: K) -> K::Output;
}

macro_rules! impl_dispatch {
    ($($float:ty),*) => {$(
        impl Dispatch for $float {
            #[inline(always)]
            fn dispatch<K: Kernel<Self>>(isa: Isa, kernel: K) -> K::Output {
                match isa.0 {
                    Token::Portable => portable::run(kernel),
                    #[cfg(target_arch = "x86_64")]
                    Token::Avx2(token) => token.vectorize(x86::Call::new(token, kernel)),
                    #[cfg(target_arch = "x86_64")]
                    Token::Avx512(token) => token.vectorize(x86::Call::new(token, kernel)),
                }
            }
        }
    )*};
}
impl_dispatch!(f32, f64);

/// Asks for `values` to be brought into the cache.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    let per_line = (LINE / size_of::<T>()).max(1);
    // One line more than the length, because the slice may start in the middle of one.
    (0..values.len() + per_line - 1).step_by(per_line).for_each(|at| prefetch_at(values, at));
}

/// Asks for the cache line of `values[at]`, which need not exist.
#[inline(always)]
fn prefetch_at<T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and x86-64 always has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(values.as_ptr().wrapping_add(at).cast(), _MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}

/// Asserts that `matrix` is `rows` × `width`, and that `width` suits the kernels.
#[inline(always)]
fn check_shape<F>(matrix: &[F], rows: usize, width: usize) {
    assert!(width == 1 || width.is_multiple_of(LINE / size_of::<F>()), "the width must be padded");
    assert!(rows.checked_mul(width) == Some(matrix.len()), "an operand has the wrong length");
}
