//! L1, sets and geometries.

use rstest::rstest;
use vr_core::Preset;
use vr_datasets::Dataset;
use vr_tasks::{LossKind, Settings, Status};

use crate::{by, dataset, generator, objective, run, try_fit, weights, with_columns};

fn within(constraint: &str, preset: Preset) -> Settings {
    Settings { constraint: Some(constraint.parse().unwrap()), l2: Some(0.0), ..by(preset) }
}

/// Orthogonal columns of unit mean square, so that the optimum is the projection of `truth`.
fn orthogonal(truth: [f64; 3]) -> Dataset {
    let signs = |row: usize| [0, 1, 2].map(|bit| if (row >> bit) & 1 == 1 { 1.0 } else { -1.0 });
    let target = |row| 10.0 + signs(row).iter().zip(truth).map(|(x, w)| x * w).sum::<f64>();
    dataset(3, (0..64).flat_map(signs).collect(), (0..64).map(target).collect())
}

#[rstest]
#[case("nonnegative", None, [3.0, 0.0, 0.0])]
#[case("nonnegative", Some("p-norm:1.5"), [3.0, 0.0, 0.0])]
#[case("box:-1,2", None, [2.0, -1.0, 0.0])]
#[case("box:0.5,9", None, [3.0, 0.5, 0.5])]
#[case("ball:1", None, [0.6, -0.8, 0.0])]
#[case("l1-ball:3", None, [1.0, -2.0, 0.0])]
#[case("simplex", None, [1.0, 0.0, 0.0])]
#[case("simplex", Some("entropy"), [1.0, 0.0, 0.0])]
fn the_weights_reach_the_projection_and_the_intercept_stays_free(
    #[case] constraint: &str,
    #[case] geometry: Option<&str>,
    #[case] expected: [f64; 3],
    #[values(None, Some(0.2))] step: Option<f64>,
) {
    let (geometry, loss) = (geometry.map(|name| name.parse().unwrap()), Some(LossKind::Squared));
    let settings = Settings { geometry, step, loss, ..within(constraint, Preset::Spider) };
    let fitted = run(&orthogonal([3.0, -4.0, 0.0]), &settings);
    assert_eq!(fitted.report.status, Status::Converged);
    let model = fitted.model.unwrap();
    assert!((model.layers[0].intercept[0] - 10.0).abs() < 1e-4);
    for (found, expected) in weights(&model).into_iter().zip(expected) {
        assert!((found - expected).abs() < 1e-4, "{:?}", weights(&model));
    }
}

#[rstest]
#[case(0.25, [3.0, -2.0, 0.0])]
#[case(20.0, [2.0 / 27.0, -5.0 / 42.0, 0.0])]
fn the_elastic_net_has_exact_zeros(#[case] l2: f64, #[case] expected: [f64; 3]) {
    let values = vec![1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0];
    let data = dataset(3, values, vec![8.0, -6.0, 1.0, 0.0]);
    for preset in Preset::ALL.into_iter().filter(|preset| preset.restarts()) {
        let settings = Settings { l1: Some(0.5), l2: Some(l2), no_intercept: true, ..by(preset) };
        let found = weights(&run(&data, &settings).model.unwrap());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
        assert_eq!(found[2].to_bits(), 0);
    }
}

/// Several outputs are stored with padding, which a set must neither fill nor count.
#[rstest]
#[case("simplex", |w: &[f64]| w.iter().all(|&w| w >= 0.0) && (w.iter().sum::<f64>() - 1.0).abs() < 1e-12)]
#[case("box:0.125,1", |w: &[f64]| w.iter().all(|w| (0.125..=1.0).contains(w)))]
#[case("l1-ball:0.5", |w: &[f64]| (w.iter().map(|w| w.abs()).sum::<f64>() - 0.5).abs() < 1e-12)]
fn a_set_holds_all_the_weights_of_a_softmax(#[case] set: &str, #[case] holds: fn(&[f64]) -> bool) {
    let data = generator(600, 4).classification(3).unwrap().data;
    let data = with_columns(&data, |column, value| value * [0.5, 1.0, 2.0, 4.0][column] + 3.0);
    let fitted = run(&data, &Settings { l2: Some(0.01), ..within(set, Preset::Sarah) });
    assert_eq!(fitted.report.status, Status::Converged);
    let model = fitted.model.unwrap();
    assert!(holds(&weights(&model)), "{:?}", weights(&model));
    assert!((objective(&model, &data) - fitted.report.objective.unwrap()).abs() < 1e-12);
}

#[rstest]
#[case(
    "ball:1",
    "entropy",
    "the entropy geometry has no exact step with no penalty and an L2 ball"
)]
#[case("ball:-1", "euclidean", "-1")]
#[case("box:2,1", "euclidean", "2")]
fn impossible_steps_are_refused(#[case] set: &str, #[case] geometry: &str, #[case] message: &str) {
    let settings =
        Settings { geometry: Some(geometry.parse().unwrap()), ..within(set, Preset::Sgd) };
    let error = try_fit(&orthogonal([1.5, 0.25, 0.0]), &settings).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}
