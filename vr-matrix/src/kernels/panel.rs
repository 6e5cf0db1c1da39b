//! Panels: a few vectors side by side, held in registers.

use super::Lanes;
use crate::Element;

/// # Safety
/// `VECTORS` vectors are readable at `from`.
#[inline(always)]
pub(super) unsafe fn load_panel<F: Element, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    from: *const F,
) -> [L::Vector; VECTORS] {
    let mut panel = [lanes.splat(F::zero()); VECTORS];
    for (v, vector) in panel.iter_mut().enumerate() {
        // SAFETY: the caller vouches for the address.
        *vector = unsafe { lanes.load(from.add(v * L::N), L::N) };
    }
    panel
}

/// # Safety
/// `VECTORS` vectors are writable at `to`.
#[inline(always)]
pub(super) unsafe fn store_panel<F, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    to: *mut F,
    panel: [L::Vector; VECTORS],
) {
    for (v, &vector) in panel.iter().enumerate() {
        // SAFETY: the caller vouches for the address.
        unsafe { lanes.store(to.add(v * L::N), L::N, vector) };
    }
}

/// factor · panel + sums.
#[inline(always)]
pub(super) fn mul_add_panel<F, L: Lanes<F>, const VECTORS: usize>(
    lanes: L,
    factor: F,
    panel: [L::Vector; VECTORS],
    mut sums: [L::Vector; VECTORS],
) -> [L::Vector; VECTORS] {
    let factor = lanes.splat(factor);
    for v in 0..VECTORS {
        sums[v] = lanes.mul_add(factor, panel[v], sums[v]);
    }
    sums
}
