//! Small inputs with known answers, each a kind of fault that other solvers have had.

use rstest::rstest;
use vr_core::{Error, Status};
use vr_finite_sum::{Algorithm, Auto, AutoSettings, Penalties};
use vr_models::Loss;

use crate::instance::{Instance, NONE, RIDGE, assert_near, by};

const ALGORITHMS: [Option<Algorithm>; 3] = [None, Some(Algorithm::Newton), Some(Algorithm::Sdca)];

#[rstest]
fn a_heavy_row_counts_as_many(#[values(1.0, 7.0)] factor: f64) {
    let mut instance = Instance::of(&[&[1.0][..]; 100], &[0.0; 100], Penalties::l2(0.001));
    let mut weights = vec![factor; 100];
    (instance.targets[99], weights[99]) = (1.0, 901.0 * factor);
    instance.weights = Some(weights);
    assert_near(
        &instance.solve::<f64>(&AutoSettings::default()).1.weights[0],
        &[901.0 / 1001.0],
        1e-9,
    );
    assert_near(
        &instance.solve::<f64>(&by(Some(Algorithm::Sdca), 1e-12)).1.weights[0],
        &[901.0 / 1001.0],
        1e-6,
    );
}

#[rstest]
#[case(0.25, [3.0, -2.0, 0.0])]
#[case(20.0, [2.0 / 27.0, -5.0 / 42.0, 0.0])]
fn a_lasso_leaves_exact_zeros(#[case] l2: f64, #[case] expected: [f64; 3]) {
    let rows: [&[f64]; 4] = [&[1.0, 0.0, 0.0], &[0.0, 2.0, 0.0], &[0.0, 0.0, 1.0], &[0.0; 3]];
    let instance = Instance::of(&rows, &[8.0, -6.0, 1.0, 0.0], Penalties { l1: 0.5, l2, ..NONE });
    for algorithm in ALGORITHMS {
        let (_, model) =
            Instance { sparse: true, ..instance.clone() }.solve::<f64>(&by(algorithm, 1e-13));
        assert_near(&model.weights[0], &expected, 1e-5);
        assert_eq!(model.weights[0][2], 0.0);
    }
}

#[test]
fn unscaled_features_need_no_scaling() {
    let rows: [&[f64]; 4] = [&[1.0, 1e4], &[1.0, -1e4], &[-1.0, 1e4], &[-1.0, -1e4]];
    let instance = Instance::of(&rows, &[2.0, 0.0, 0.0, -2.0], Penalties::l2(0.01));
    for algorithm in ALGORITHMS {
        let (outcome, model) = instance.solve::<f64>(&by(algorithm, 1e-6));
        assert_eq!(outcome.status, Status::Converged);
        assert_near(&[model.weights[0][0], 1e4 * model.weights[0][1]], &[0.990_099, 1.0], 1e-4);
        assert_near(&[instance.objective(&model)], &[0.004_950_5], 1e-7);
    }
}

#[test]
fn huge_values_do_not_overflow_f32() {
    let instance = Instance::of(&[&[1e20], &[-1e20]], &[1.0, -1.0], Penalties::l2(1.0));
    let (outcome, model) =
        Instance { loss: Loss::Logistic, ..instance }.solve::<f32>(&by(None, 1e-4));
    assert_eq!(outcome.status, Status::Converged);
    assert_near(&[1e20 * model.weights[0][0]], &[87.63], 0.1);
}

#[rstest]
fn values_whose_squares_overflow_are_never_converged(
    #[values(RIDGE, Penalties::l1(0.1), NONE)] penalties: Penalties,
) {
    let instance =
        Instance::of(&[&[1e200, 1.0], &[-1e200, 2.0], &[1e199, 0.0]], &[1.0, -1.0, 3.0], penalties);
    for algorithm in ALGORITHMS {
        assert_ne!(instance.solve::<f64>(&by(algorithm, 1e-6)).0.status, Status::Converged);
    }
}

fn three_classes(penalties: Penalties) -> Instance {
    let rows: [&[f64]; 3] = [&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0], &[0.0, 0.0, 1.0]];
    Instance { loss: Loss::Softmax, outputs: 3, ..Instance::of(&rows, &[0.0, 1.0, 2.0], penalties) }
}

#[test]
fn softmax_reaches_its_known_optimum() {
    let (instance, [on, off]) = (three_classes(Penalties::l2(0.1)), [1.013_837, -0.506_918]);
    for algorithm in ALGORITHMS {
        let (_, model) = instance.solve::<f64>(&by(algorithm, 1e-13));
        assert_near(&model.weights.concat(), &[on, off, off, off, on, off, off, off, on], 2e-6);
        assert_near(&[instance.objective(&model)], &[0.593_892], 1e-6);
    }
}

#[test]
fn a_problem_without_a_minimiser_says_so() {
    let one_class = Instance::of(&[&[1.0], &[2.0]], &[1.0, 1.0], RIDGE);
    let one_class = Instance { loss: Loss::Logistic, intercept: true, ..one_class };
    for instance in [three_classes(NONE), one_class] {
        for algorithm in ALGORITHMS {
            let (outcome, _) = instance.solve::<f64>(&by(algorithm, 1e-6));
            assert_eq!(outcome.status, Status::NotConverged, "{algorithm:?}");
            assert!(outcome.x.iter().all(|x| x.is_finite()));
        }
    }
}

/// The classes are a hair apart, so the least loss is zero. The gradient falls to a millionth of
/// the first one at a loss of 0.001, where the two light rows are still given up.
#[rstest]
fn a_flat_valley_is_not_taken_for_the_minimum(#[values(1e-4, 1e-5)] hair: f64) {
    let (loss, targets) = (Loss::SquaredHinge, [-1.0, -1.0, 1.0, 1.0]);
    let rows = [-1.0, 0.5, 0.5 + hair, 1.0].map(|x| vec![x]).to_vec();
    let weights = Some(vec![1e3, 1.0, 1.0, 1e3]);
    let instance =
        Instance { rows, loss, weights, intercept: true, ..Instance::of(&[], &targets, NONE) };
    for start in [None, Some(&[2.0, -1.0][..])] {
        let (outcome, model) = instance.solve::<f64>(&AutoSettings { start, ..by(None, 1e-6) });
        assert_eq!(outcome.status, Status::Converged);
        assert_near(&[instance.objective(&model)], &[0.0], 1e-11);
    }
}

#[rstest]
fn a_constant_model_can_be_the_answer(
    #[values(RIDGE, Penalties::l1(0.1), NONE)] penalties: Penalties,
) {
    let constant = Instance::of(&[&[1.0], &[2.0], &[4.0]], &[0.1; 3], penalties);
    let unrelated = Instance::of(&[&[0.0], &[0.0], &[0.0]], &[0.1, 0.0, 0.2], penalties);
    let no_columns = Instance::of(&[&[], &[], &[]], &[0.1, 0.0, 0.2], penalties);
    for (instance, algorithm) in
        [constant, unrelated, no_columns].iter().flat_map(|i| ALGORITHMS.map(|a| (i, a)))
    {
        let (outcome, model) =
            Instance { intercept: true, ..instance.clone() }.solve::<f64>(&by(algorithm, 1e-6));
        assert_eq!(outcome.status, Status::Converged, "{algorithm:?} on {instance:?}");
        assert_near(&model.intercept, &[0.1], 1e-4);
    }
}

#[test]
fn bad_settings_are_refused() {
    let instance =
        Instance { loss: Loss::Cauchy { scale: 1.0 }, ..Instance::of(&[&[1.0]], &[1.0], NONE) };
    instance.with::<f64, _>(|problem| {
        let error = |settings| Auto::new(problem, &settings).unwrap_err();
        let from = |start| AutoSettings { start: Some(start), ..AutoSettings::default() };
        assert!(matches!(error(by(Some(Algorithm::Sdca), 1e-6)), Error::Conflict(..)));
        assert!(matches!(error(by(None, f64::NAN)), Error::OutOfRange { .. }));
        assert!(matches!(error(from(&[0.0, 0.0])), Error::Length { .. }));
        assert!(matches!(error(from(&[f64::INFINITY])), Error::Start { .. }));
        assert!(problem.set_penalties(Penalties::l1(-1.0)).is_err());
    });
}
