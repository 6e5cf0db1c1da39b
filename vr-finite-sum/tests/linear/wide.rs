//! More columns than rows, on uneven scales and under a weak ridge.

use rstest::rstest;
use vr_core::Status;
use vr_finite_sum::{AutoSettings, Penalties};
use vr_models::Loss;

use crate::instance::{Instance, passes};

/// Too many columns for a Hessian, with scales from 1 to 10⁴. Some rows have no weight.
fn uneven(rows: usize, loss: (Loss, usize)) -> Instance {
    let mut instance = Instance::random(7, (rows, 300), loss, Penalties::l2(0.01));
    for row in &mut instance.rows {
        (0..).zip(row).for_each(|(j, x)| *x *= 10_f64.powf(4.0 * (f64::from(j) / 299.0).powi(4)));
    }
    instance
}

#[track_caller]
fn assert_converges(instance: &Instance) {
    let outcome = instance
        .with::<f64, _>(|problem| problem.solve(&AutoSettings::default(), &passes(2000.0)))
        .unwrap();
    assert_eq!(outcome.status, Status::Converged);
}

#[rstest]
fn uneven_columns_converge(
    #[values(
        (Loss::Squared, 1),
        (Loss::Huber { scale: 0.3 }, 1),
        (Loss::Logistic, 1),
        (Loss::SquaredHinge, 1),
        (Loss::Softmax, 3)
    )]
    loss: (Loss, usize),
    #[values(false, true)] intercept: bool,
    #[values(false, true)] sparse: bool,
) {
    assert_converges(&Instance { intercept, sparse, ..uneven(80, loss) });
}

#[test]
fn outputs_without_room_for_a_matrix_each_converge() {
    let mut instance = Instance::random(7, (200, 300), (Loss::Softmax, 3), Penalties::l2(0.01));
    instance.rows.iter_mut().flatten().for_each(|x| *x += 1e4);
    assert_converges(&Instance { intercept: false, ..instance });
}
