//! Every algorithm reaches the optimum of the objective as stated.

use rstest::rstest;
use vr_core::{Outcome, Status};
use vr_finite_sum::{Algorithm, Penalties};
use vr_models::Loss;

use crate::instance::{CONVEX, Instance, LASSO, NET, NONE, RIDGE, by};

#[track_caller]
fn assert_converged(outcome: &Outcome, instance: &Instance, most_passes: u64) {
    let (passes, Instance { loss, outputs, intercept, sparse, .. }) =
        (outcome.work.samples / instance.rows.len() as u64, instance);
    assert!(
        outcome.status == Status::Converged && passes <= most_passes,
        "{} after {passes} passes, {:?}: {loss:?} x {outputs}, intercept {intercept}, sparse {sparse}",
        outcome.status,
        outcome.assessment,
    );
}

#[rstest]
fn every_loss_penalty_and_storage(
    #[values(RIDGE, LASSO, NET, NONE)] penalties: Penalties,
    #[values(None, Some(Algorithm::Newton), Some(Algorithm::Sdca))] algorithm: Option<Algorithm>,
    #[values(false, true)] intercept: bool,
) {
    for loss in CONVEX {
        let mut instance = Instance { intercept, ..Instance::random(1, (150, 5), loss, penalties) };
        let optimum = instance.objective(&instance.minimiser());
        for sparse in [false, true] {
            instance.sparse = sparse;
            let settings = by(algorithm, 1e-7);
            for (outcome, model) in
                [instance.solve::<f64>(&settings), instance.solve::<f32>(&settings)]
            {
                assert_converged(&outcome, &instance, 300);
                assert!(instance.objective(&model) <= optimum * (1.0 + 1e-7));
            }
        }
    }
}

/// Wide data have no room for a Hessian, and tall data have theirs sampled.
#[rstest]
fn every_shape(
    #[values((60, 400), (6000, 60))] shape: (usize, usize),
    #[values(RIDGE, LASSO)] penalties: Penalties,
    #[values(false, true)] sparse: bool,
) {
    for loss in CONVEX {
        let instance = Instance { sparse, ..Instance::random(2, shape, loss, penalties) };
        let [newton, ascent] = [Algorithm::Newton, Algorithm::Sdca].map(|algorithm| {
            let (outcome, model) = instance.solve::<f64>(&by(Some(algorithm), 1e-5));
            assert_converged(&outcome, &instance, 2000);
            instance.objective(&model)
        });
        assert!((newton / ascent - 1.0).abs() <= 1e-5);
    }
}

/// Shifting columns changes only the intercept, and without a penalty so does scaling them.
#[rstest]
fn raw_columns(
    #[values(RIDGE, LASSO, NET, NONE)] penalties: Penalties,
    #[values(false, true)] sparse: bool,
    #[values(0.0, 1e7)] shift: f64,
) {
    for loss in CONVEX {
        let mut scaled = Instance { sparse, ..Instance::random(3, (200, 5), loss, penalties) };
        let plain = scaled.clone();
        for row in &mut scaled.rows {
            row.iter_mut().zip([1e-4, 1.0, 1e4, 1.0, 0.0]).for_each(|(x, scale)| *x *= scale);
        }
        let mut raw = scaled.clone();
        for row in &mut raw.rows {
            (row[1], row[3], row[4]) = (row[1] + shift, row[3] - shift, 0.1 * shift);
        }
        let (outcome, model) = raw.solve::<f64>(&by(None, 1e-6));
        assert_converged(&outcome, &raw, 300);
        let optimum = if penalties == NONE {
            let rows = plain.rows.iter().map(|row| row[..4].to_vec()).collect();
            let plain = Instance { rows, ..plain };
            plain.objective(&plain.minimiser())
        } else {
            scaled.objective(&scaled.solve::<f64>(&by(None, 1e-9)).1)
        };
        assert!((raw.objective(&model) / optimum - 1.0).abs() < 1.1e-6);
    }
}

#[rstest]
fn collinear_columns(
    #[values(Penalties::l2(1e-9), Penalties::l1(1e-5), NONE)] penalties: Penalties,
) {
    for loss in CONVEX {
        let mut instance = Instance::random(4, (300, 6), loss, penalties);
        for row in &mut instance.rows {
            (row[1], row[2], row[4]) = (row[0], row[0] + 1e-2 * row[2], 1.0 - row[3]);
        }
        assert_converged(&instance.solve::<f64>(&by(None, 1e-6)).0, &instance, 3000);
    }
}

/// Undamped steps throw the few rows of a rare column far across the bend, and are then cut short.
#[test]
fn rare_columns_under_a_faint_ridge_take_few_passes() {
    let mut instance = Instance::random(9, (6000, 150), (Loss::Softmax, 3), Penalties::l2(1e-8));
    for (i, row) in instance.rows.iter_mut().enumerate() {
        let is_absent = |j: usize| j >= 20 && !(i * 31 + j * j).is_multiple_of(7 * j);
        (0..row.len()).filter(|&j| is_absent(j)).for_each(|j| row[j] = 0.0);
    }
    assert_converged(&instance.solve::<f64>(&by(None, 1e-6)).0, &instance, 150);
}

#[test]
fn newton_steps_take_over_from_an_ascent_that_crawls() {
    let mut instance = Instance::random(5, (60, 400), (Loss::Squared, 1), Penalties::l2(1.0));
    instance.rows.iter_mut().for_each(|row| row[0] += 1e3);
    assert_converged(&instance.solve::<f64>(&by(None, 1e-6)).0, &instance, 500);
}

#[rstest]
#[case(Loss::Cauchy { scale: 0.3 }, 1, NONE)]
#[case(Loss::Cauchy { scale: 0.3 }, 1, LASSO)]
#[case(Loss::Logistic, 1, Penalties { nonconvex: 0.01, ..NONE })]
#[case(Loss::Softmax, 3, Penalties { nonconvex: 0.01, ..NET })]
#[case(Loss::Softmax, 3, Penalties { nonconvex: 0.1, ..NONE })]
fn non_convex_objectives_end_at_a_local_minimum(
    #[case] loss: Loss,
    #[case] outputs: usize,
    #[case] penalties: Penalties,
) {
    let instance = Instance::random(6, (200, 4), (loss, outputs), penalties);
    let (outcome, model) = instance.solve::<f64>(&by(None, 1e-8));
    assert_converged(&outcome, &instance, 300);
    assert_eq!(outcome.assessment.gap, None);
    for (at, nudge) in (0..4 * outputs).flat_map(|at| [(at, 1e-4), (at, -1e-4)]) {
        let mut near = model.clone();
        near.weights[at / 4][at % 4] += nudge;
        assert!(instance.objective(&near) > instance.objective(&model));
    }
}
