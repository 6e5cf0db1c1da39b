//! Refusing a fit that would run out of memory, which would abort the process.

use vr_core::BatchSize;
use vr_datasets::limits::has_room_for;
use vr_models::{Architecture, Float};

use super::{MethodKind, Settings, linear};
use crate::TaskError;

/// Peak memory in `f64` vectors of the model's length, as measured on very wide data.
const RECURSIVE_VECTORS: u64 = 24;
const LINEAR_VECTORS: u64 = 14;
/// Bytes for each row and output: scores, dual variables and norms.
const ROW_BYTES: u64 = 24;
/// Below this, asking the system for its memory would take a good part of the fit's time.
const TRIVIAL_BYTES: u64 = 4 << 20;

pub(super) fn check<F: Float>(
    architecture: &Architecture<F>,
    rows: usize,
    settings: &Settings,
) -> Result<(), TaskError> {
    let is_recursive = matches!(settings.method, MethodKind::Recursive(_))
        || linear::beyond_linear(settings).is_some();
    let vectors = if is_recursive { RECURSIVE_VECTORS } else { LINEAR_VECTORS };
    let outputs = if is_recursive { 1 } else { architecture.outputs() };
    let batch = match settings.checkpoint_batch {
        Some(BatchSize::Sampled(size)) => settings.batch.max(Some(size)),
        _ => settings.batch,
    };
    let bytes = (8 * vectors * architecture.dimension() as u64
        + ROW_BYTES * rows as u64 * outputs as u64)
        .saturating_add(ROW_BYTES.saturating_mul(batch.unwrap_or(0) as u64));
    if bytes < TRIVIAL_BYTES || has_room_for(bytes) {
        Ok(())
    } else {
        Err(TaskError::Memory(bytes))
    }
}
