//! Columns that lie very far from zero, such as timestamps.

use rstest::rstest;
use vr_core::{Outcome, Run, Status};
use vr_finite_sum::rowwise::{self, Rowwise, Settings};
use vr_finite_sum::{Algorithm, Penalties};
use vr_models::{Layer, Loss};

use crate::instance::{CONVEX, Instance, LASSO, NET, NONE, RIDGE, by, passes};

/// Small integers, which stay exact when they are shifted.
fn integers(shape: (usize, usize), loss: (Loss, usize), penalties: Penalties) -> Instance {
    let mut instance = Instance::random(8, shape, loss, penalties);
    instance.rows.iter_mut().flatten().for_each(|x| *x = (4.0 * *x).round());
    instance
}

/// With its first three columns moved by `shift`.
fn shifted(instance: &Instance, shift: f64) -> Instance {
    let mut far = instance.clone();
    far.rows.iter_mut().for_each(|row| row[..3].iter_mut().for_each(|x| *x += shift));
    far
}

/// The model that scores the rows of `near` as this one scores the shifted rows. The shift is a
/// power of two and the terms are added as fixed-point integers, so nothing is lost.
fn unshifted(mut model: Layer, shift: f64) -> Layer {
    let unit = 2.0_f64.powi(-70);
    for (weights, b) in model.weights.iter().zip(&mut model.intercept) {
        let terms = weights[..3].iter().map(|w| w * shift).chain([*b]);
        *b = terms.map(|term| (term / unit) as i128).sum::<i128>() as f64 * unit;
    }
    model
}

/// Checks the run against the `optimum`, by the exact objective of its model.
#[track_caller]
fn assert_certified(near: &Instance, (outcome, model): (Outcome, Layer), shift: f64, optimum: f64) {
    let (objective, found) = (near.objective(&unshifted(model, shift)), outcome.assessment);
    assert_eq!(outcome.status, Status::Converged, "{:?}: {found:?}", near.loss);
    assert!((found.objective.unwrap() / objective - 1.0).abs() < 1e-12, "{found:?} {objective}");
    let bound = found.gap.unwrap_or(1e-6 * optimum) + 1e-12;
    assert!(objective - optimum <= bound, "{:?}: {found:?} {optimum}", near.loss);
}

#[rstest]
fn the_gap_bounds_the_exact_objective(
    #[values(RIDGE, LASSO, NET, NONE)] penalties: Penalties,
    #[values(false, true)] sparse: bool,
) {
    for loss in CONVEX {
        let near = Instance { sparse, ..integers((200, 5), loss, penalties) };
        let optimum = near.objective(&near.minimiser());
        for shift in [27, 41].map(|power| 2.0_f64.powi(power)) {
            let fit = shifted(&near, shift).solve::<f64>(&by(None, 1e-6));
            assert_certified(&near, fit, shift, optimum);
        }
    }
}

/// Any intercept can be had from a far column at no cost, so the far weights sum to nearly zero,
/// and the optimum hardly depends on the shift.
#[rstest]
fn far_columns_need_no_intercept(
    #[values(RIDGE, LASSO, NET, NONE)] penalties: Penalties,
    #[values(false, true)] sparse: bool,
) {
    for loss in CONVEX {
        let near = Instance { sparse, intercept: false, ..integers((200, 5), loss, penalties) };
        // This shift is too small to count as far, so that it takes the plain path.
        let (plain, _) = shifted(&near, 8192.0).solve::<f64>(&by(None, 1e-5));
        let shift = 2.0_f64.powi(27);
        let (outcome, model) = shifted(&near, shift).solve::<f64>(&by(None, 1e-6));
        let objective = near.objective(&unshifted(model.clone(), shift));
        assert!((objective / plain.assessment.objective.unwrap() - 1.0).abs() < 1e-3, "{loss:?}");
        let tight = shifted(&near, shift).solve::<f64>(&by(None, 1e-11)).1;
        let optimum = near.objective(&unshifted(tight, shift));
        assert_certified(&near, (outcome, model), shift, optimum);
    }
}

#[rstest]
fn wide_data_converge(
    #[values(RIDGE, LASSO)] penalties: Penalties,
    #[values(false, true)] intercept: bool,
) {
    for loss in CONVEX {
        let near = Instance { intercept, ..integers((40, 300), loss, penalties) };
        let outcome = shifted(&near, 1e8)
            .with::<f64, _>(|problem| problem.solve(&by(None, 1e-6), &passes(3000.0)).unwrap());
        assert_eq!(outcome.status, Status::Converged, "{loss:?}");
    }
}

#[rstest]
fn far_constant_columns_stand_in_for_the_intercept(
    #[values(&[1e8][..], &[1e5], &[1e6, 1.7e9])] constants: &[f64],
    #[values(0, 1, 2, 3)] seed: u64,
) {
    for loss in CONVEX {
        let near = Instance::random(seed, (200, 3), loss, NONE);
        let mut far = Instance { intercept: false, ..near.clone() };
        far.rows.iter_mut().for_each(|row| row.extend(constants));
        let (outcome, model) = far.solve::<f64>(&by(None, 1e-6));
        assert_eq!(outcome.status, Status::Converged, "{loss:?}");
        let excess = far.objective(&model) / near.objective(&near.minimiser()) - 1.0;
        assert!(excess < 1e-6, "{loss:?}: {excess}");
    }
}

/// Softmax is flat along a shift of all classes, and a far weight at zero has a huge slope.
#[test]
fn a_softmax_lasso_on_one_far_column_converges() {
    for seed in 0..40 {
        let near = Instance::random(seed, (40, 1), (Loss::Softmax, 3), LASSO);
        let mut far = Instance { intercept: false, ..near };
        far.rows.iter_mut().for_each(|row| row[0] += 1.7e9);
        assert_eq!(far.solve::<f64>(&by(None, 1e-6)).0.status, Status::Converged, "{seed}");
    }
}

#[rstest]
fn a_column_of_ones_beside_far_columns_is_an_intercept(#[values(false, true)] sparse: bool) {
    for loss in CONVEX {
        let near = Instance { sparse, ..integers((200, 5), loss, NONE) };
        let mut far = Instance { intercept: false, ..shifted(&near, 2.0_f64.powi(27)) };
        far.rows.iter_mut().for_each(|row| row.push(1.0));
        let (outcome, _) = far.solve::<f64>(&by(None, 1e-6));
        assert_eq!(outcome.status, Status::Converged, "{loss:?}");
        let ratio = outcome.assessment.objective.unwrap() / near.objective(&near.minimiser());
        assert!((ratio - 1.0).abs() < 1e-6, "{loss:?}: {ratio}");
    }
}

/// An instance with an intercept, and one without that spans the same models: its first column
/// is moved by `shift`, and its last two are a one-hot set.
fn one_hot_twins(seed: u64, loss: (Loss, usize), shift: f64) -> (Instance, Instance) {
    let mut near =
        Instance { sparse: seed % 2 == 1, ..Instance::random(seed, (120, 4), loss, NONE) };
    for row in &mut near.rows {
        (row[0], row[3]) = (row[0] + shift - shift, f64::from(row[3] > 0.0));
    }
    let mut far = Instance { intercept: false, ..near.clone() };
    for row in &mut far.rows {
        row[0] += shift;
        row.push(1.0 - row[3]);
    }
    (near, far)
}

#[rstest]
fn a_one_hot_set_beside_a_far_column_is_an_intercept(#[values(1e5, 1e8, 1.7e9)] shift: f64) {
    for (seed, loss) in (0..28).zip(CONVEX.into_iter().cycle()) {
        let (near, far) = one_hot_twins(seed, loss, shift);
        let (best, _) = near.solve::<f64>(&by(None, 1e-6));
        let (outcome, model) = far.solve::<f64>(&by(None, 1e-6));
        let excess = far.objective(&model) / best.assessment.objective.unwrap() - 1.0;
        assert!(excess < 1e-6, "{seed}, {:?}: {excess}", outcome.status);
        assert_eq!(outcome.status, best.status, "{seed}");
    }
}

#[rstest]
fn first_order_methods_do_not_stop_in_the_valley(#[values(false, true)] dual: bool) {
    for seed in 0..4 {
        let (near, far) = one_hot_twins(seed, CONVEX[0], 1e8);
        let outcome = far.with::<f64, _>(|problem| {
            if dual {
                return problem.solve(&by(Some(Algorithm::Sdca), 1e-6), &passes(2000.0));
            }
            let settings = Settings::new(rowwise::Algorithm::Sag);
            let solver = Rowwise::new(problem, &problem.constant_model(), &settings)?;
            Run::new(solver).advance(problem, &passes(2000.0).tolerance(1e-6))
        });
        let Outcome { status, assessment, .. } = outcome.unwrap();
        let excess = assessment.objective.unwrap() / near.objective(&near.minimiser()) - 1.0;
        assert!(status != Status::Converged || excess < 1e-6, "{seed}: {excess}");
    }
}

#[rstest]
fn dependent_columns_keep_their_status(
    #[values(0.0, 1e8)] shift: f64,
    #[values(false, true)] intercept: bool,
    #[values(0, 1)] copied: usize,
) {
    for loss in CONVEX {
        let plain = Instance { intercept, ..shifted(&integers((200, 5), loss, NONE), shift) };
        let mut copy = plain.clone();
        copy.rows.iter_mut().for_each(|row| row.push(row[4 * copied]));
        let [plain, copy] = [plain, copy].map(|case| case.solve::<f64>(&by(None, 1e-6)).0);
        assert_eq!(copy.status, Status::Converged, "{loss:?}");
        let ratio = copy.assessment.objective.unwrap() / plain.assessment.objective.unwrap();
        assert!((ratio - 1.0).abs() < 1e-6, "{loss:?}: {ratio}");
    }
}
