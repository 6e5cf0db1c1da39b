use std::f64::consts::LN_2;

use vr_matrix::Dense;
use vr_tasks::Metrics;

use super::*;

fn measure(model: &Model, scores: &[f64], truth: &[f64], weights: Option<&[f64]>) -> Metrics {
    let features = Dense::new(truth.len(), model.schema.width, scores).unwrap();
    let predictions = model.predict(features.into()).unwrap();
    predictions.metrics(&Targets::from_numbers(truth.into()), weights).unwrap()
}

#[track_caller]
fn assert_is(found: Option<f64>, expected: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-12), "{found:?} ≠ {expected}");
}

#[test]
fn regression() {
    let (model, scores, truth) = (identity(Loss::Squared, 0), [1.0, 2.0, 7.0], [0.0, 3.0, 6.0]);
    let plain = measure(&model, &scores, &truth, None);
    assert_is(plain.r2, 1.0 - 1.0 / 6.0);
    assert_eq!(plain.to_string(), "RMSE 1.0000, R² 0.8333");

    // The errors are 2 and 0. The targets have mean 1 and variance 3.
    let weighted = measure(&model, &[2.0, 4.0, 9.0], &[0.0, 4.0, 0.0], Some(&[3.0, 1.0, 0.0]));
    assert_is(weighted.rmse, 3f64.sqrt());
    assert_is(weighted.r2, 0.0);
}

#[test]
fn constant_targets_have_no_r2() {
    assert_eq!(measure(&identity(Loss::Squared, 0), &[1.0; 3], &[0.1; 3], None).r2, None);
}

#[test]
fn two_classes() {
    // The true classes get the probabilities 3/4, 1/4, 1/2 and 3/4.
    let (model, odds) = (identity(Loss::Logistic, 2), 3f64.ln());
    let (scores, truth) = ([odds, odds, 0.0, -odds], [1.0, 0.0, 1.0, 0.0]);
    let plain = measure(&model, &scores, &truth, None);
    assert_is(plain.accuracy, 0.5);
    assert_is(plain.log_loss, (128.0f64 / 9.0).ln() / 4.0);
    assert_is(plain.auc, 2.5 / 4.0);

    let weighted = measure(&model, &scores, &truth, Some(&[2.0, 1.0, 1.0, 4.0]));
    assert_is(weighted.accuracy, 6.0 / 8.0);
    assert_is(weighted.log_loss, (6.0 * (4.0f64 / 3.0).ln() + 3.0 * LN_2) / 8.0);
    assert_is(weighted.auc, (1.0 + 8.0 + 4.0) / 15.0);
    assert_eq!(measure(&model, &scores, &[1.0; 4], None).auc, None);
}

#[test]
fn extreme_logits_give_a_finite_log_loss() {
    let scores = [1000.0, 0.0, -1000.0, 0.0, LN_2, 0.0];
    let metrics = measure(&identity(Loss::Softmax, 3), &scores, &[1.0, 1.0], None);
    assert_is(metrics.log_loss, (1000.0 + LN_2) / 2.0);
    assert_eq!((metrics.accuracy, metrics.auc), (Some(0.5), None));
}

#[test]
fn a_class_that_training_never_saw_is_wrong() {
    let metrics = measure(&identity(Loss::Logistic, 2), &[1.0, -1.0], &[1.0, -1.0], None);
    assert_eq!(metrics.to_string(), "accuracy 0.5000, rows of an unknown class: 1");
}
