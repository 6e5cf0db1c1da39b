//! Small inputs with known answers, each a kind of fault that other solvers have had.

use rstest::rstest;
use vr_core::{Budget, Limits, Outcome, Status};
use vr_finite_sum::Penalties;
use vr_finite_sum::rowwise::Settings;
use vr_models::Loss;

use crate::data::{ALGORITHMS, Data, LOSSES, distance};

#[track_caller]
fn assert_reaches(outcome: &Outcome, expected: &[f64], within: f64) {
    let is_right = distance(outcome.x.as_slice(), expected) <= within;
    assert!(outcome.status == Status::Converged && is_right, "{outcome:?}");
}

#[rstest]
#[case(0.25, [3.0, -2.0, 0.0])]
#[case(20.0, [2.0 / 27.0, -5.0 / 42.0, 0.0])]
fn lazy_updates_give_the_optimum_with_an_exact_zero(#[case] l2: f64, #[case] expected: [f64; 3]) {
    let rows: [&[f64]; 4] = [&[1.0, 0.0, 0.0], &[0.0, 2.0, 0.0], &[0.0, 0.0, 1.0], &[0.0; 3]];
    let data = Data::of(&rows, &[8.0, -6.0, 1.0, 0.0], Penalties { l1: 0.5, ..Penalties::l2(l2) });
    let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-14);
    let as_printed = ALGORITHMS.map(|algorithm| {
        data.run::<f64>(true, &Settings { step: Some(0.1), ..Settings::new(algorithm) }, &limits)
    });
    let chosen = [data.solve::<f64>(1000.0, 1e-14), data.solve::<f32>(1000.0, 1e-14)].concat();
    for outcome in chosen.iter().chain(&as_printed) {
        assert_reaches(outcome, &expected, 1e-6);
        assert_eq!(outcome.x[2], 0.0);
    }
}

#[rstest]
fn one_heavy_row_counts_like_its_copies(#[values(1.0, 7.0)] unit: f64) {
    let mut data = Data::of(&[&[1.0][..]; 100], &[0.0; 100], Penalties::l2(0.001));
    let mut weights = vec![unit; 100];
    (data.targets[99], weights[99]) = (1.0, 901.0 * unit);
    data.weights = Some(weights);
    data.solve::<f64>(200.0, 1e-14)
        .iter()
        .for_each(|found| assert_reaches(found, &[901.0 / 1001.0], 1e-7));
}

#[test]
fn unscaled_columns_converge_or_else_no_success_is_reported() {
    let rows: [&[f64]; 4] = [&[1.0, 1e4], &[1.0, -1e4], &[-1.0, 1e4], &[-1.0, -1e4]];
    let data = Data::of(&rows, &[2.0, 0.0, 0.0, -2.0], Penalties::l2(0.01));
    for outcome in data.solve::<f64>(1000.0, 1e-12) {
        assert_reaches(&outcome, &[1.0 / 1.01, 1e-4], 1e-6);
        assert!((outcome.assessment.objective.unwrap() - 0.004_950_5).abs() < 1e-7);
    }
    let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-6);
    for (algorithm, (step, status)) in ALGORITHMS
        .into_iter()
        .flat_map(|a| [(a, (1e-9, Status::NotConverged)), (a, (0.1, Status::Diverged))])
    {
        let settings = Settings { step: Some(step), ..Settings::new(algorithm) };
        assert_eq!(data.run::<f64>(true, &settings, &limits).status, status);
    }
}

#[rstest]
fn columns_far_apart_in_scale_and_far_from_zero_converge(
    #[values(LOSSES[0], LOSSES[2], LOSSES[4])] loss: (Loss, usize),
    #[values(Penalties::l2(0.01), Penalties::l1(0.01), Penalties::default())] penalties: Penalties,
) {
    let centred = Data { intercept: true, penalties, ..Data::random(200, 5, loss, 4).weighted() };
    let stretched = |offsets: [f64; 5]| {
        let mut data = centred.clone();
        for (i, row) in data.rows.iter_mut().enumerate() {
            let scales = [1.0, 1e4, 1e-4, 1.0, 0.0];
            (0..5).for_each(|j| row[j] = row[j] * scales[j] + offsets[j]);
            // The one row that lacks a centred column.
            row[3] -= if i == 7 { 50.0 + row[3] - offsets[3] } else { 0.0 };
        }
        data
    };
    // Moving a column only moves the intercept, so the least objective stays.
    let reference = &stretched([0.0; 5]).solve::<f64>(3000.0, 1e-7)[2];
    assert_eq!(reference.status, Status::Converged);
    for outcome in stretched([1e6, -3e5, 0.0, 50.0, 123.456]).solve::<f64>(3000.0, 1e-6) {
        let excess =
            outcome.assessment.objective.unwrap() / reference.assessment.objective.unwrap();
        assert!(outcome.status == Status::Converged && (excess - 1.0).abs() < 2e-6, "{outcome:?}");
    }
}

#[test]
fn values_whose_squares_overflow_f32_give_a_finite_model() {
    let data = Data {
        loss: LOSSES[2],
        ..Data::of(&[&[1e20], &[-1e20]], &[1.0, -1.0], Penalties::l2(1.0))
    };
    for outcome in data.solve::<f32>(100.0, 1e-4) {
        assert!(outcome.status != Status::Diverged && outcome.x[0] > 0.0 && outcome.x[0] < 1.0);
    }
}

#[test]
fn softmax_reaches_its_optimum_or_says_that_it_did_not() {
    let rows: [&[f64]; 3] = [&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0], &[0.0, 0.0, 1.0]];
    let data = Data { loss: LOSSES[4], ..Data::of(&rows, &[0.0, 1.0, 2.0], Penalties::l2(0.1)) };
    let mut expected = vec![0.0; 24];
    (0..9).for_each(|at| {
        expected[at / 3 * 8 + at % 3] = if at % 4 == 0 { 1.013_837 } else { -0.506_918 }
    });
    data.solve::<f64>(1000.0, 1e-14)
        .iter()
        .for_each(|found| assert_reaches(found, &expected, 1e-6));

    for outcome in (Data { penalties: Penalties::default(), ..data }).solve::<f64>(1000.0, 1e-6) {
        assert!(outcome.status == Status::NotConverged && outcome.x.iter().all(|w| w.is_finite()));
    }
}

#[test]
fn the_cauchy_loss_reaches_a_stationary_point_that_ignores_an_outlier() {
    let mut data = Data::of(&[&[1.0][..]; 10], &[2.0; 10], Penalties::default());
    (data.targets[0], data.loss.0) = (1e4, Loss::Cauchy { scale: 1.0 });
    data.solve::<f64>(1000.0, 1e-8).iter().for_each(|found| assert_reaches(found, &[2.0], 1e-4));
}

#[rstest]
fn data_without_information_leave_the_mean_to_the_intercept(#[values(0, 2)] columns: usize) {
    let data = Data::of(&[&vec![0.0; columns][..]; 3], &[1.0, 2.0, 6.0], Penalties::l2(0.1));
    data.solve::<f64>(500.0, 1e-14)
        .iter()
        .for_each(|found| assert_reaches(found, &vec![0.0; columns], 0.0));
    let expected = [vec![0.0; columns], vec![3.0]].concat();
    let with_intercept = Data { intercept: true, ..data }.solve::<f64>(500.0, 1e-14);
    with_intercept.iter().for_each(|found| assert_reaches(found, &expected, 1e-6));
}
