//! Paths and cross-validation, against separate cold fits.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rstest::rstest;
use vr_core::Status;
use vr_finite_sum::{Path, Penalties};
use vr_models::Loss;

use crate::instance::{Instance, LASSO, NET, NONE, RIDGE, by, passes};

#[rstest]
fn a_path_runs_from_the_constant_model_to_the_unpenalised_one(
    #[values(RIDGE, LASSO, NET)] mix: Penalties,
) {
    let instance = Instance::random(0, (200, 5), (Loss::Logistic, 1), NONE);
    let (path, fits, constant) = instance.with::<f64, _>(|problem| {
        let (path, constant) =
            (Path::for_mix(problem, mix).unwrap(), problem.objective(&problem.constant_model()));
        let fits = path.solve(problem, &by(None, 1e-8), &passes(1000.0)).unwrap();
        (path, fits, constant)
    });
    let objectives: Vec<f64> = fits.iter().map(|fit| fit.assessment.objective.unwrap()).collect();
    for ((&penalties, fit), objective) in path.0.iter().zip(&fits).zip(&objectives) {
        let alone = Instance { penalties, ..instance.clone() };
        assert_eq!(fit.status, Status::Converged);
        assert!((objective / alone.objective(&alone.minimiser()) - 1.0).abs() < 1e-8);
    }
    assert!(objectives[0] > 0.99 * constant);
    assert!(objectives[path.0.len() - 1] < 1.01 * instance.objective(&instance.minimiser()));
}

fn thirds(rows: u32) -> Vec<Vec<u32>> {
    (0..3).map(|fold| (fold..rows).step_by(3).collect()).collect()
}

#[rstest]
fn held_out_losses_are_those_of_separate_fits(
    #[values(RIDGE, LASSO)] mix: Penalties,
    #[values((Loss::Squared, 1), (Loss::Softmax, 3))] loss: (Loss, usize),
) {
    let (instance, folds) = (Instance::random(0, (150, 30), loss, NONE), thirds(150));
    let (path, found) = instance.with::<f64, _>(|problem| {
        let path = Path::for_mix(problem, mix).unwrap();
        let found = path.cross_validate(problem, &folds, &by(None, 1e-10), &passes(1e4)).unwrap();
        (path, found)
    });
    let (best, weights) = (found.best().unwrap(), instance.weights.clone().unwrap());
    assert!(best != path.0[0] && found.losses.len() < path.0.len() && found.unconverged == 0);

    let mut expected = 0.0;
    for fold in &folds {
        let part = |is_held_out: bool, penalties| {
            let kept = (0..)
                .zip(&weights)
                .map(|(row, s)| s * f64::from(fold.contains(&row) == is_held_out));
            Instance { weights: Some(kept.collect()), penalties, ..instance.clone() }
        };
        let share = fold.iter().map(|&row| weights[row as usize]).sum::<f64>()
            / weights.iter().sum::<f64>();
        expected +=
            share * part(true, NONE).objective(&part(false, best).solve::<f64>(&by(None, 1e-10)).1);
    }
    assert!((found.least_loss() / expected - 1.0).abs() < 1e-4);
}

#[test]
fn cross_validation_can_be_cancelled_and_refuses_bad_folds() {
    Instance::random(0, (30, 3), (Loss::Squared, 1), NONE).with::<f64, _>(|problem| {
        let (path, settings) = (Path(vec![RIDGE]), by(None, 1e-6));
        let cancelled = passes(100.0).cancel_on(Arc::new(AtomicBool::new(true)));
        let found = path.cross_validate(problem, &thirds(30), &settings, &cancelled).unwrap();
        assert!(found.interrupted && found.best().is_none());
        for folds in [vec![], vec![vec![30]], vec![(0..30).collect()]] {
            assert!(path.cross_validate(problem, &folds, &settings, &passes(100.0)).is_err());
        }
        assert!(Path::for_mix(problem, NONE).is_err());
    });
}
