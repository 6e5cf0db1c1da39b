//! Lanes for AVX2 and AVX-512.
//!
//! pulp supplies detection and dispatch. Its portable operations lack inlined masked loads,
//! ordered shuffles and compression, which the kernels' speed rests on.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use pulp::x86::{V3, V4};

use super::{Kernel, Lanes};

/// A kernel in the form that pulp inlines into its dispatch.
pub(super) struct Call<L, K, F>(L, K, PhantomData<F>);

impl<L, K, F> Call<L, K, F> {
    #[inline(always)]
    pub(super) fn new(lanes: L, kernel: K) -> Self {
        Self(lanes, kernel, PhantomData)
    }
}

impl<F, L: Lanes<F>, K: Kernel<F>> pulp::NullaryFnOnce for Call<L, K, F> {
    type Output = K::Output;

    #[inline(always)]
    fn call(self) -> K::Output {
        self.1.run(self.0)
    }
}

/// Each `unsafe` block below is sound because `self` is pulp's proof that the processor has
/// the instruction, and because a masked access touches only the values its caller vouches for.
macro_rules! impl_lanes {
    (
        $token:ty, $float:ty, $vector:ty,
        $splat:ident, $add:ident, $mul_add:ident, $load:ident, $store:ident,
        unzip: |$a:ident, $b:ident| $unzip:expr,
        masked: |$address:ident, $count:ident, $value:ident| ($load_first:expr, $store_first:expr),
        $(compress: |$lanes:ident, $first:ident, $indices:ident, $values:ident| $compress:expr,)?
    ) => {
        impl Lanes<$float> for $token {
            type Vector = $vector;
            const N: usize = size_of::<$vector>() / size_of::<$float>();
            const MANY_REGISTERS: bool = size_of::<$vector>() == 64;

            #[inline(always)]
            fn splat(self, value: $float) -> $vector {
                // SAFETY: see the macro.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            fn add(self, a: $vector, b: $vector) -> $vector {
                // SAFETY: see the macro.
                unsafe { $add(a, b) }
            }

            #[inline(always)]
            fn mul_add(self, a: $vector, b: $vector, c: $vector) -> $vector {
                // SAFETY: see the macro.
                unsafe { $mul_add(a, b, c) }
            }

            #[inline(always)]
            fn unzip(self, $a: $vector, $b: $vector) -> [$vector; 2] {
                // SAFETY: see the macro.
                unsafe { $unzip }
            }

            #[inline(always)]
            unsafe fn load(self, $address: *const $float, $count: usize) -> $vector {
                let whole = $count == <Self as Lanes<$float>>::N;
                // SAFETY: see the macro.
                unsafe { if whole { $load($address) } else { $load_first } }
            }

            #[inline(always)]
            unsafe fn store(self, $address: *mut $float, $count: usize, $value: $vector) {
                let whole = $count == <Self as Lanes<$float>>::N;
                // SAFETY: see the macro.
                unsafe { if whole { $store($address, $value) } else { $store_first } }
            }

            $(
                #[inline(always)]
                unsafe fn compress(
                    self,
                    $lanes: $vector,
                    $first: u32,
                    $indices: *mut u32,
                    $values: *mut $float,
                ) -> usize {
                    // SAFETY: see the macro; each store writes one entry for each lane.
                    unsafe { $compress }
                }
            )?
        }
    };
}

impl_lanes! {
    V4, f32, __m512,
    _mm512_set1_ps, _mm512_add_ps, _mm512_fmadd_ps, _mm512_loadu_ps, _mm512_storeu_ps,
    unzip: |a, b| {
        let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
        [_mm512_permutex2var_ps(a, even, b), _mm512_permutex2var_ps(a, odd, b)]
    },
    masked: |address, count, value| (
        _mm512_maskz_loadu_ps(first_bits(count), address),
        _mm512_mask_storeu_ps(address, first_bits(count), value)
    ),
    compress: |lanes, first, indices, values| {
        let keep = _mm512_cmpneq_ps_mask(lanes, _mm512_setzero_ps());
        let positions = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        let columns = _mm512_add_epi32(positions, _mm512_set1_epi32(first as i32));
        _mm512_storeu_epi32(indices.cast(), _mm512_maskz_compress_epi32(keep, columns));
        _mm512_storeu_ps(values, _mm512_maskz_compress_ps(keep, lanes));
        keep.count_ones() as usize
    },
}

impl_lanes! {
    V4, f64, __m512d,
    _mm512_set1_pd, _mm512_add_pd, _mm512_fmadd_pd, _mm512_loadu_pd, _mm512_storeu_pd,
    unzip: |a, b| {
        let even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
        let odd = _mm512_add_epi64(even, _mm512_set1_epi64(1));
        [_mm512_permutex2var_pd(a, even, b), _mm512_permutex2var_pd(a, odd, b)]
    },
    masked: |address, count, value| (
        _mm512_maskz_loadu_pd(first_bits(count) as u8, address),
        _mm512_mask_storeu_pd(address, first_bits(count) as u8, value)
    ),
    compress: |lanes, first, indices, values| {
        let keep = _mm512_cmpneq_pd_mask(lanes, _mm512_setzero_pd());
        let positions = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let columns = _mm256_add_epi32(positions, _mm256_set1_epi32(first as i32));
        _mm256_storeu_epi32(indices.cast(), _mm256_maskz_compress_epi32(keep, columns));
        _mm512_storeu_pd(values, _mm512_maskz_compress_pd(keep, lanes));
        keep.count_ones() as usize
    },
}

// AVX2's shuffles work within halves; the permutation puts its quarters in order.
impl_lanes! {
    V3, f32, __m256,
    _mm256_set1_ps, _mm256_add_ps, _mm256_fmadd_ps, _mm256_loadu_ps, _mm256_storeu_ps,
    unzip: |a, b| {
        let even = _mm256_castps_pd(_mm256_shuffle_ps(a, b, 0b10_00_10_00));
        let odd = _mm256_castps_pd(_mm256_shuffle_ps(a, b, 0b11_01_11_01));
        [
            _mm256_castpd_ps(_mm256_permute4x64_pd(even, 0b11_01_10_00)),
            _mm256_castpd_ps(_mm256_permute4x64_pd(odd, 0b11_01_10_00)),
        ]
    },
    masked: |address, count, value| (
        _mm256_maskload_ps(address, first_words(count)),
        _mm256_maskstore_ps(address, first_words(count), value)
    ),
}

impl_lanes! {
    V3, f64, __m256d,
    _mm256_set1_pd, _mm256_add_pd, _mm256_fmadd_pd, _mm256_loadu_pd, _mm256_storeu_pd,
    unzip: |a, b| [
        _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), 0b11_01_10_00),
        _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), 0b11_01_10_00),
    ],
    masked: |address, count, value| (
        _mm256_maskload_pd(address, first_words(2 * count)),
        _mm256_maskstore_pd(address, first_words(2 * count), value)
    ),
}

#[inline(always)]
fn first_bits(count: usize) -> u16 {
    ((1_u32 << count) - 1) as u16
}

#[inline(always)]
fn first_words(count: usize) -> __m256i {
    bytemuck::cast(std::array::from_fn::<i32, 8, _>(|word| {
        -i32::from((word as i32) < count as i32)
    }))
}
