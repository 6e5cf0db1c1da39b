//! The exact solutions of (4.2), one for each family of pairings.

mod blocks;
mod entropic;
mod grouped;
mod mirror;
mod projected;
mod proximal;
mod separable;

pub use blocks::Blocks;
pub use entropic::Entropic;
pub use grouped::Grouped;
pub use mirror::Mirror;
pub use projected::Projected;
pub use proximal::{Prox, Proximal};
pub use separable::Separable;

use vr_core::Real;

fn widen<F: Real>(values: &[F]) -> impl Iterator<Item = f64> + Clone {
    values.iter().map(|value| value.wide())
}

/// Overwrites `scratch`, which allocates only if it has never been this long.
fn refill(scratch: &mut Vec<f64>, values: impl Iterator<Item = f64>) {
    scratch.clear();
    scratch.extend(values);
}
