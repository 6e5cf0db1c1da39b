//! Lanes as plain arrays, which the compiler vectorises as the target allows.

use std::array::from_fn;

use super::{Kernel, Lanes};
use crate::Element;

#[derive(Clone, Copy)]
struct Portable;

#[inline(never)]
pub(super) fn run<F: Element, K: Kernel<F>>(kernel: K) -> K::Output {
    kernel.run(Portable)
}

impl<F: Element> Lanes<F> for Portable {
    type Vector = [F; 4];
    const N: usize = 4;
    const MANY_REGISTERS: bool = false;

    #[inline(always)]
    fn splat(self, value: F) -> [F; 4] {
        [value; 4]
    }

    #[inline(always)]
    fn add(self, a: [F; 4], b: [F; 4]) -> [F; 4] {
        from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn mul_add(self, a: [F; 4], b: [F; 4], c: [F; 4]) -> [F; 4] {
        from_fn(|lane| a[lane] * b[lane] + c[lane])
    }

    #[inline(always)]
    fn unzip(self, a: [F; 4], b: [F; 4]) -> [[F; 4]; 2] {
        [[a[0], a[2], b[0], b[2]], [a[1], a[3], b[1], b[3]]]
    }

    #[inline(always)]
    unsafe fn load(self, from: *const F, count: usize) -> [F; 4] {
        // SAFETY: the caller vouches for the first `count` values.
        from_fn(|lane| if lane < count { unsafe { *from.add(lane) } } else { F::zero() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut F, count: usize, vector: [F; 4]) {
        for (lane, value) in vector.into_iter().enumerate().filter(|&(lane, _)| lane < count) {
            // SAFETY: the caller vouches for the first `count` values.
            unsafe { to.add(lane).write(value) };
        }
    }
}
