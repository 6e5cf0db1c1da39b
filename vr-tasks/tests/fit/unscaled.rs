//! No method needs a step, or columns scaled by hand.

use rstest::rstest;
use vr_core::Preset;
use vr_datasets::generate::Generator;
use vr_tasks::{LossKind, MethodKind, Settings, Status};

use crate::{by, dataset, generator, objective, run, try_fit, weights, with_columns};

fn in_odd_units(column: usize, value: f64) -> f64 {
    [value * 1e-4, value * 1e4, value + 1e5, value][column % 4]
}

#[rstest]
fn every_method_nears_the_optimum_of_raw_data_in_ten_passes(
    #[values(LossKind::Cauchy, LossKind::Huber, LossKind::Squared, LossKind::Softmax)]
    loss: LossKind,
) {
    let problem = Generator { outliers: 0.1, ..generator(8000, 8) };
    let plain = match loss {
        LossKind::Softmax => problem.classification(3).unwrap().data,
        _ => problem.regression().unwrap().data,
    };
    let raw = with_columns(&plain, in_odd_units);
    let shared = |preset| Settings { loss: Some(loss), l2: Some(0.0), ..by(preset) };
    // Without a penalty, a change of units leaves the least objective as it is.
    let reference = run(&plain, &shared(Preset::Sarah)).report;
    assert_eq!(reference.status, Status::Converged);
    for preset in Preset::ALL {
        let fitted = run(&raw, &Settings { passes: Some(10.0), ..shared(preset) });
        let found = objective(&fitted.model.unwrap(), &raw);
        assert!((found / fitted.report.objective.unwrap() - 1.0).abs() < 1e-9, "{preset:?}");
        assert!((found / reference.objective.unwrap() - 1.0).abs() < 0.01, "{preset:?}: {found}");
    }
}

#[test]
fn success_is_reported_only_at_the_optimum_of_unscaled_columns() {
    let values = vec![1.0, 1e4, 1.0, -1e4, -1.0, 1e4, -1.0, -1e4];
    let data = dataset(2, values, vec![2.0, 0.0, 0.0, -2.0]);
    for preset in Preset::ALL {
        let settings =
            Settings { l2: Some(0.01), no_intercept: true, passes: Some(2000.0), ..by(preset) };
        let tuned = run(&data, &settings);
        assert!((tuned.report.objective.unwrap() - 0.0049505).abs() < 1e-6, "{preset:?}");
        assert!(!preset.restarts() || tuned.report.status == Status::Converged);
        // A step short enough for the large column leaves the small one where it started.
        let crawling = run(&data, &Settings { step: Some(1e-9), ..settings }).report;
        assert!(crawling.objective > Some(0.49) && crawling.status == Status::NotConverged);
    }
}

#[test]
fn a_weight_counts_like_repeated_rows() {
    let mut data = dataset(1, vec![1.0; 100], (0..100).map(|row| f64::from(row == 99)).collect());
    for factor in [1.0, 7.0] {
        data.weights =
            Some((0..100).map(|row| if row == 99 { 901.0 * factor } else { factor }).collect());
        let (loss, l2) = (Some(LossKind::Squared), Some(0.001));
        let fitted = run(&data, &Settings { loss, l2, no_intercept: true, ..by(Preset::Spider) });
        assert!((weights(&fitted.model.unwrap())[0] - 901.0 / 1001.0).abs() < 1e-6);
    }
}

#[test]
fn a_network_learns_a_curve_in_any_units() {
    let inputs: Vec<f64> = (0..4000).map(|row| f64::from(row) / 2000.0 - 1.0).collect();
    let targets = inputs.iter().map(|x| 3e5 + 1e5 * x.abs()).collect();
    let data = dataset(1, inputs.iter().map(|x| 2000.0 + 50.0 * x).collect(), targets);
    for preset in Preset::ALL {
        let fitted = run(&data, &Settings { hidden: vec![16], passes: Some(30.0), ..by(preset) });
        assert_eq!(fitted.report.status, Status::Budget);
        let predictions = fitted.model.unwrap().predict(data.features.view()).unwrap();
        let r2 = predictions.metrics(data.targets.as_ref().unwrap(), None).unwrap().r2;
        assert!(r2 > Some(0.95), "{preset:?}: {r2:?}");
    }
}

#[test]
fn a_step_that_is_too_long_gives_no_model() {
    let data = generator(500, 5).regression::<f64>().unwrap().data;
    for loss in [LossKind::Squared, LossKind::Cauchy] {
        let fitted =
            run(&data, &Settings { loss: Some(loss), step: Some(1e4), ..by(Preset::New2) });
        assert_eq!((fitted.report.status, fitted.model), (Status::Diverged, None), "{loss}");
    }
}

#[test]
fn huge_values_in_f32_give_a_finite_model_or_an_error() {
    let features = vr_matrix::Dense::new(2, 1, vec![1e20_f32, -1e20]).unwrap().into();
    let wide = dataset(1, vec![0.0; 2], vec![1.0, -1.0]);
    let (targets, schema) = (wide.targets, wide.schema);
    let data = vr_datasets::Dataset { features, targets, weights: None, schema, notices: vec![] };
    for preset in Preset::ALL {
        let error = try_fit(&data, &Settings { l2: Some(1.0), ..by(preset) }).unwrap_err();
        assert!(error.to_string().contains("row 1, column 1"), "{error}");
    }
}

#[rstest]
fn a_bad_start_does_not_loosen_the_tolerance(
    #[values(MethodKind::Recursive(Preset::Sarah), MethodKind::Auto)] method: MethodKind,
) {
    // The targets sit near 1e7, and the data has its own column of ones.
    let planted = generator(300, 3).regression::<f64>().unwrap().data;
    let mut data = with_columns(&planted, |column, value| if column == 0 { 1.0 } else { value });
    let settings = Settings { method, l2: Some(0.0), no_intercept: true, ..Settings::default() };
    let optimum = run(&data, &settings).report.objective.unwrap();
    data.targets.as_mut().unwrap().values.iter_mut().for_each(|y| *y += 1e7);
    let shifted = run(&data, &settings).report;
    assert_eq!(shifted.status, Status::Converged);
    assert!((shifted.objective.unwrap() / optimum - 1.0).abs() < 1e-6, "{shifted:?}");
}

#[rstest]
fn curved_geometries_need_no_scaling(#[values("p-norm:1.5", "entropy")] geometry: &str) {
    let raw = with_columns(&generator(500, 4).regression().unwrap().data, in_odd_units);
    let (constraint, l1) = (Some("nonnegative".parse().unwrap()), Some(1e-6));
    let euclidean = Settings { constraint, l1, ..by(Preset::Spider) };
    let curved =
        run(&raw, &Settings { geometry: Some(geometry.parse().unwrap()), ..euclidean.clone() });
    let (found, optimum) = (objective(&curved.model.unwrap(), &raw), run(&raw, &euclidean).report);
    assert!((found / optimum.objective.unwrap() - 1.0).abs() < 1e-6, "{found} against {optimum:?}");
}

#[test]
fn divergence_does_not_depend_on_the_targets_unit() {
    for unit in [1e-6, 1.0, 1e6] {
        let data = dataset(
            1,
            vec![1.0; 64],
            (0..64).map(|row| unit * (1.5 + f64::from(row).sin())).collect(),
        );
        let (step, tolerance, passes) = (Some(2.1), Some(0.0), Some(3.0));
        let settings = Settings { step, tolerance, passes, no_intercept: true, ..by(Preset::Sgd) };
        assert_eq!(run(&data, &settings).report.status, Status::Diverged, "{unit}");
    }
}

#[test]
fn a_column_too_small_to_square_is_named() {
    let data = dataset(2, vec![1.0, 1e-170, 2.0, -1e-170], vec![0.5, 1.75]);
    let settings = Settings { loss: Some(LossKind::Squared), l2: Some(0.0), ..Settings::default() };
    assert!(try_fit(&data, &settings).unwrap_err().to_string().contains("column 2"));
}
