//! Weak L1 penalties on ill-conditioned supports, where coordinate descent alone crawls.

use rstest::rstest;
use vr_core::Status;
use vr_finite_sum::{AutoSettings, Penalties};
use vr_models::Loss;

use crate::instance::{CONVEX, Instance, passes};

const WEAK: Penalties = Penalties { l2: 0.0, l1: 1e-4, nonconvex: 0.0 };

#[track_caller]
fn assert_converges(instance: &Instance, budget: f64) {
    let outcome = instance
        .with::<f64, _>(|problem| problem.solve(&AutoSettings::default(), &passes(budget)))
        .unwrap();
    assert_eq!(outcome.status, Status::Converged, "{:?} x {}", instance.loss, instance.outputs);
}

#[rstest]
fn nearly_collinear_columns_converge(#[values(false, true)] intercept: bool) {
    for loss in CONVEX {
        let mut instance = Instance { intercept, ..Instance::random(1, (150, 12), loss, WEAK) };
        // A factor in every column, which centring does not remove.
        for row in &mut instance.rows {
            let common = 100.0 * row[0];
            row.iter_mut().for_each(|x| *x += common);
        }
        assert_converges(&instance, 1500.0);
    }
}

#[rstest]
fn a_support_wider_than_the_rows_converges(
    #[values(false, true)] intercept: bool,
    #[values(false, true)] sparse: bool,
) {
    let mut instance = Instance::random(2, (40, 300), (Loss::Squared, 1), WEAK);
    instance.targets.iter_mut().for_each(|y| *y *= 100.0);
    assert_converges(&Instance { intercept, sparse, ..instance }, 1500.0);
}
