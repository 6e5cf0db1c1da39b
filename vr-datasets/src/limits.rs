//! What the readers refuse, and allocation that fails with an error instead of an abort.

use std::hint::black_box;
use std::sync::LazyLock;

use sysinfo::System;
use vr_matrix::map_pages;

use crate::Cause;

/// The most features, and the largest LIBSVM index. One `f64` weight for each takes 1 GiB.
pub const MAX_COLUMNS: usize = 1 << 27;
/// The most cells in a row of a table.
pub const MAX_TABLE_COLUMNS: usize = 1 << 20;
/// The longest line of text.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The most classes of a target, and the most levels of a column declared categorical.
pub const MAX_CLASSES: usize = 100_000;
/// The most levels of a text column that is one-hot encoded without being asked.
pub const MAX_LEVELS: usize = 1000;

/// Requests below this size are not worth asking the system about.
const SMALL_BYTES: u64 = 2 << 20;
/// A growing vector maps its pages this far ahead.
const MAPPED_BYTES: usize = 1 << 20;
/// Kept free for the many small allocations, whose failure would abort the process.
const HEADROOM_BYTES: usize = 40 << 20;

/// Memory and swap, or the container's share. Past it, an allocation may succeed and the process
/// be killed later.
static MEMORY_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let memory = system.cgroup_limits().map_or(system.total_memory(), |cap| cap.total_memory);
    if memory == 0 { u64::MAX } else { memory.saturating_add(system.total_swap()) }
});

/// Makes room for `more` values.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<(), Cause> {
    let needed = values.len().saturating_add(more);
    if needed <= values.capacity() {
        return Ok(());
    }
    let bytes = (needed as u64).saturating_mul(size_of::<T>() as u64);
    let is_small = bytes < SMALL_BYTES;
    if is_small || bytes <= *MEMORY_BYTES {
        // Under a cap on the address space, doubling may fail where the exact size does not.
        for grow in [Vec::try_reserve, Vec::try_reserve_exact] {
            if grow(values, more).is_ok() && (is_small || has_room_for(0)) {
                return Ok(());
            }
            values.shrink_to_fit();
        }
    }
    Err(Cause::Memory(bytes))
}

/// Whether `bytes` more could be allocated now, with room to spare for small things.
pub fn has_room_for(bytes: u64) -> bool {
    let wanted = usize::try_from(bytes).unwrap_or(usize::MAX).saturating_add(HEADROOM_BYTES);
    (bytes < SMALL_BYTES || bytes <= *MEMORY_BYTES)
        && black_box(&mut Vec::<u8>::new()).try_reserve_exact(wanted).is_ok()
}

/// An empty vector with room for `capacity` values.
pub(crate) fn allocate<T>(capacity: usize) -> Result<Vec<T>, Cause> {
    let mut values = Vec::new();
    reserve(&mut values, capacity)?;
    Ok(values)
}

pub(crate) fn extend<T: Copy>(values: &mut Vec<T>, more: &[T]) -> Result<(), Cause> {
    reserve(values, more.len())?;
    let (held, stretch) = (values.len(), MAPPED_BYTES / size_of::<T>());
    if held / stretch < (held + more.len()) / stretch {
        let spare = values.spare_capacity_mut();
        let ahead = spare.len().min(more.len() + stretch);
        map_pages(&mut spare[..ahead]);
    }
    values.extend_from_slice(more);
    Ok(())
}
