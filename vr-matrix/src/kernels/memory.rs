//! Large allocations.

/// An empty vector with room for `capacity` values, which the caller is about to fill.
///
/// On Linux its pages are mapped in one call, which is a third cheaper than a fault for each.
pub(crate) fn mapped_vec<T>(capacity: usize) -> Vec<T> {
    let vector = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const LARGEST_PAGE: usize = 1 << 16;
        let start = vector.as_ptr().cast::<u8>().cast_mut();
        let skipped = start.align_offset(LARGEST_PAGE);
        let bytes = (capacity * size_of::<T>()).saturating_sub(skipped);
        let length = bytes - bytes % LARGEST_PAGE;
        if length > 0 {
            // SAFETY: the range lies within the vector's allocation, and this advice changes
            // neither its contents nor its permissions. A refusal only costs speed.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_POPULATE_WRITE) };
        }
    }
    vector
}
