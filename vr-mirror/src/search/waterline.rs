//! The threshold search for callers that state their own levels and rates.

use pulp::{Arch, Simd, WithSimd};

use super::ThresholdSearch;

/// Finds the θ at which Σ rateᵢ·max(levelᵢ − θ, 0) equals a total, in linear time. It keeps its
/// memory from one search to the next.
///
/// ```
/// let mut levels = [1.0, 4.0, 5.0];
/// vr_mirror::Waterline::default().cut(&mut levels, &[1.0, 2.0, 1.0], 4.0);
/// assert!(levels.iter().zip([0.0, 1.0, 2.0]).all(|(a, b)| (a - b).abs() < 1e-12));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Waterline(ThresholdSearch);

impl Waterline {
    /// Replaces each of the `levels` by max(level − θ, 0). The `total` is positive, and there is
    /// a rate of at least 0 for each level.
    pub fn cut(&mut self, levels: &mut [f64], rates: &[f64], total: f64) {
        Arch::new().dispatch(Cut { search: &mut self.0, levels, rates, total });
    }
}

struct Cut<'a> {
    search: &'a mut ThresholdSearch,
    levels: &'a mut [f64],
    rates: &'a [f64],
    total: f64,
}

impl WithSimd for Cut<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { search, levels, rates, total } = self;
        let threshold = search.find(simd, levels, rates, total, f64::NEG_INFINITY);
        for level in levels {
            *level = threshold.excess(*level);
        }
    }
}
