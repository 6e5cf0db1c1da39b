//! Searches for the Lagrange multiplier of a set that ties the coordinates together.

mod ball;
mod threshold;
mod waterline;

pub(crate) use ball::{norm, shrink_into_ball};
pub(crate) use threshold::{Threshold, ThresholdSearch};
pub use waterline::Waterline;
