//! The choice of algorithm.

use vr_core::Preset;
use vr_models::Float;

use super::{Job, MethodKind, Solved, recursive};
use crate::{Control, TaskError};

/// Runs the job's method, or the one that suits it.
pub(super) fn solve<F: Float>(job: &Job<F>, control: &mut Control) -> Result<Solved<F>, TaskError> {
    match job.settings.method {
        MethodKind::Recursive(preset) => recursive::solve(job, preset, control),
        MethodKind::Auto if job.architecture.is_linear() => {
            recursive::solve(job, Preset::Sarah, control)
        }
        MethodKind::Auto => recursive::solve(job, Preset::Sgd, control),
    }
}
