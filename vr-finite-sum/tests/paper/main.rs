//! The SVRG paper's results, on the shipped solvers.

mod limits;
mod moments;
mod rates;
mod runs;
mod trajectories;

/// Asserts that `found` is `expected`, to within this share of it.
#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}
