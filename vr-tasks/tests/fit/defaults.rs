//! What is chosen from the data, and what is counted.

use rstest::rstest;
use vr_core::{BatchSize, Preset};
use vr_datasets::generate::Generator;
use vr_models::Loss;
use vr_tasks::{LossKind, Settings, Status};

use crate::{by, dataset, generator, objective, run, weights, with_columns};

#[rstest]
#[case(vec![7.0, 3.0], Loss::Logistic)]
#[case(vec![4.0, 5.0, 6.0], Loss::Softmax)]
#[case((0..20).map(f64::from).collect(), Loss::Softmax)]
#[case((0..21).map(f64::from).collect(), Loss::Squared)]
#[case(vec![1.0, 2.0, 4.0], Loss::Squared)]
#[case(vec![0.5, 1.5, 2.5], Loss::Squared)]
fn the_loss_follows_the_targets(#[case] targets: Vec<f64>, #[case] loss: Loss) {
    let data = dataset(1, targets.clone(), targets.clone());
    let model = run(&data, &Settings { passes: Some(50.0), ..by(Preset::Sarah) }).model.unwrap();
    assert_eq!(model.loss, loss);
    assert_eq!(model.training["l2"], 1.0 / targets.len() as f64);
    // The larger label is the positive class, and the last class has the largest weight.
    assert!(weights(&model).last() > Some(&0.0));
}

#[test]
fn the_loss_scale_is_that_of_the_noise_despite_outliers() {
    let data = Generator { noise: 0.2, outliers: 0.05, ..generator(5000, 10) };
    let data = data.regression::<f64>().unwrap().data;
    let settings = Settings { loss: Some(LossKind::Cauchy), ..by(Preset::Page) };
    let [first, second] = [0, 1].map(|seed| run(&data, &Settings { seed, ..settings.clone() }));
    let (first, second) = (first.model.unwrap().loss, second.model.unwrap().loss);
    assert!(matches!(first, Loss::Cauchy { scale } if (0.19..0.25).contains(&scale)), "{first:?}");
    assert_eq!(first, second);
}

#[test]
fn a_recursive_step_counts_its_rows_once_and_its_gradients_twice() {
    let data = generator(1000, 3).regression::<f32>().unwrap().data;
    let settings = Settings {
        step: Some(0.01),
        batch: Some(10),
        checkpoint_batch: Some(BatchSize::Sampled(100)),
        epoch_length: Some(11),
        passes: Some(0.555),
        tolerance: Some(0.0),
        ..by(Preset::Spider)
    };
    // Two epochs of 100 + 10 × 10 rows, then a checkpoint and five steps.
    let report = run(&data, &settings).report;
    assert_eq!((report.status, report.samples, report.gradients), (Status::Budget, 550, 800));
}

#[test]
fn storage_and_threads_do_not_change_the_result() {
    let dense = generator(20_000, 40).classification::<f64>(3).unwrap().data;
    let dense = with_columns(&dense, |_, value| if value > 0.3 { value } else { 0.0 });
    let vr_matrix::Matrix::Dense(matrix) = &dense.features else {
        panic!("it was generated dense")
    };
    assert!(!dense.features.is_faster_sparse(3));
    let sparse = vr_datasets::Dataset { features: matrix.to_csr().into(), ..dense.clone() };
    let on_threads = |data, threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(data, &by(Preset::Spider)).model.unwrap())
    };
    let model = on_threads(&dense, 1);
    assert_eq!(on_threads(&dense, 3), model);
    assert!((objective(&on_threads(&sparse, 1), &dense) - objective(&model, &dense)).abs() < 1e-9);
    assert!(model.layers[0].intercept.iter().sum::<f64>().abs() < 1e-12);
}

#[test]
fn separable_classes_without_a_penalty_never_converge() {
    let identity = vec![1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let data = dataset(3, identity, vec![1.0, 2.0, 3.0]);
    let with = |l2| Settings {
        l2: Some(l2),
        no_intercept: true,
        tolerance: Some(1e-3),
        ..by(Preset::Sarah)
    };
    let unbounded = run(&data, &with(0.0));
    assert_eq!(unbounded.report.status, Status::NotConverged);
    assert!(weights(&unbounded.model.unwrap()).iter().all(|w| w.is_finite()));
    let bounded = run(&data, &with(0.1)).report;
    assert!(
        bounded.status == Status::Converged && (bounded.objective.unwrap() - 0.593892).abs() < 1e-6
    );
}

#[test]
fn a_start_that_is_already_optimal_converges() {
    let data = dataset(1, vec![0.1; 3], vec![0.1, 0.25, 0.7]);
    let fitted = run(&data, &by(Preset::Sgd));
    assert_eq!(fitted.report.status, Status::Converged);
    assert!((fitted.model.unwrap().layers[0].intercept[0] - 0.35).abs() < 1e-12);
}

#[test]
fn a_bounded_penalty_can_have_a_minimiser_on_separable_classes() {
    let data = dataset(1, vec![-2.0, -1.0, 1.0, 2.0], vec![0.0, 0.0, 1.0, 1.0]);
    let status = |nonconvex, constraint: Option<&str>| {
        let (constraint, tolerance) = (constraint.map(|set| set.parse().unwrap()), Some(1e-2));
        let settings =
            Settings { nonconvex, constraint, tolerance, passes: Some(500.0), ..by(Preset::Sarah) };
        run(&data, &settings).report.status
    };
    assert_eq!(status(Some(0.7), None), Status::Converged);
    assert_eq!(status(Some(0.0), Some("box:0,3")), Status::Converged);
    assert_eq!(status(Some(0.0), Some("box:0,inf")), Status::NotConverged);
}

#[test]
fn softmax_over_two_classes_is_logistic() {
    let data = generator(200, 3).classification::<f64>(2).unwrap().data;
    let [softmax, logistic] = [LossKind::Softmax, LossKind::Logistic]
        .map(|loss| run(&data, &Settings { loss: Some(loss), ..by(Preset::Page) }).model.unwrap());
    assert_eq!((softmax.loss, softmax.layers), (logistic.loss, logistic.layers));
}

#[rstest]
#[case::partly_separable(1.0, Status::NotConverged)]
#[case::overlapping(0.0, Status::Converged)]
fn weights_that_run_away_have_not_converged(#[case] first_label: f64, #[case] status: Status) {
    // With a first label of 1, the first column is seen only in positive rows.
    let values = vec![1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0];
    let data = dataset(2, values, vec![first_label, 1.0, 1.0, 0.0, 0.0]);
    let fitted = run(&data, &Settings { l2: Some(0.0), ..Settings::default() });
    assert_eq!(fitted.report.status, status);
    assert!(weights(&fitted.model.unwrap()).iter().all(|w| w.abs() < 100.0));
}
