//! Large allocations.

use std::mem::MaybeUninit;

/// An empty vector with room for `capacity` values, which the caller is about to fill.
pub fn mapped_vec<T>(capacity: usize) -> Vec<T> {
    let mut vector = Vec::with_capacity(capacity);
    map_pages(vector.spare_capacity_mut());
    vector
}

/// Prepares fresh memory that is about to be filled.
///
/// On Linux its pages are mapped in one call, which is a third cheaper than a fault for each.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn map_pages<T>(memory: &mut [MaybeUninit<T>]) {
    #[cfg(target_os = "linux")]
    {
        const LARGEST_PAGE: usize = 1 << 16;
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(LARGEST_PAGE);
        let bytes = size_of_val(memory).saturating_sub(skipped);
        let length = bytes - bytes % LARGEST_PAGE;
        if length > 0 {
            // SAFETY: the range lies within `memory`, and this advice changes neither its
            // contents nor its permissions. A refusal only costs speed.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_POPULATE_WRITE) };
        }
    }
}
