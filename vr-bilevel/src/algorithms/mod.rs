//! One iteration of each algorithm.

mod alternating;
mod implicit;
mod saba;
mod soba;

pub(crate) use alternating::Alternating;
pub(crate) use implicit::Implicit;
pub(crate) use saba::Saba;
pub(crate) use soba::Soba;
use vr_core::{Round, Work};

/// The work of an iteration that draws these samples of each level. Only the lower level's count
/// towards a pass.
fn work(round: Round, lower: u64, upper: u64) -> Work {
    let points = 1 + u64::from(round.carry != 0.0);
    Work { steps: 1, samples: lower, gradients: points * (lower + upper), extra_gradients: 0 }
}
