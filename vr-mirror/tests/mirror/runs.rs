//! Algorithm 5 from end to end.

use rstest::rstest;
use vr_core::{Budget, FiniteSum, Limits, Method, Status};
use vr_mirror::{
    AnyStep, Constraint, Diagonal, Entropy, Euclidean, Everywhere, Geometry, L1, NoPenalty,
    Penalty, Simplex, WeightedL1, minimize, pair,
};
use vr_testkit::{Golden, Variant};

use crate::cases::{difference, largest};

/// F(x) = ½ Σ cⱼ(xⱼ − targetⱼ)², from terms whose curvatures differ.
fn bowl(curvatures: [f64; 3], target: [f64; 3]) -> FiniteSum<'static> {
    let slope = move |x: f64, i: usize, j: usize| {
        (0.5 + ((i + j) % 2) as f64) * curvatures[j] * (x - target[j])
    };
    FiniteSum::new(8, move |x, i, mut g| (0..3).for_each(|j| g[j] = slope(x[j], i, j)))
        .with_loss(move |x, i| (0..3).map(|j| slope(x[j], i, j) * (x[j] - target[j]) / 2.0).sum())
}

fn until_converged() -> Limits {
    Limits::new(Budget::Passes(20_000.0)).tolerance(1e-7)
}

#[rstest]
fn the_golden_trajectories_are_matched(
    #[values(Variant::Correct, Variant::Stale, Variant::NoCorrection, Variant::Swap)]
    variant: Variant,
) {
    let lasso = Golden::named("alg5_euclidean_l1");
    let step = pair(Euclidean, L1(lasso.param("lambda")), Everywhere).unwrap();
    let entropic = pair(Entropy, NoPenalty, Simplex).unwrap();
    let simplex = Golden::named("alg5_entropy_simplex");
    for miss in [lasso.replay(variant, step), simplex.replay(variant, entropic)] {
        assert!(if variant == Variant::Correct { miss <= Golden::TOLERANCE } else { miss > 1e-3 });
    }
}

#[rstest]
#[case("alg5_euclidean_l1", Geometry::Euclidean, Penalty::L1(0.15), Constraint::None)]
#[case("alg5_entropy_simplex", Geometry::Entropy, Penalty::None, Constraint::Simplex)]
fn the_golden_gradient_mappings_are_matched(
    #[case] name: &str,
    #[case] geometry: Geometry,
    #[case] penalty: Penalty,
    #[case] constraint: Constraint,
) {
    let (case, mut step) =
        (Golden::named(name), AnyStep::new(geometry, penalty, constraint).unwrap());
    let [x, h] = ["x", "h"].map(|key| case.expected::<Vec<Vec<f64>>>(key));
    let mapping = |(x, h): (&Vec<f64>, &Vec<f64>)| {
        vr_mirror::gradient_mapping(&mut step, x, h, case.param("alpha")).as_slice().to_vec()
    };
    case.assert_matches("gradient_mapping", &x.iter().zip(&h).map(mapping).collect::<Vec<_>>());
}

#[rstest]
fn every_estimator_runs_algorithm_5(
    #[values(
        Method::sgd(),
        Method::spider(),
        Method::sarah(),
        Method::page(),
        Method::storm(),
        Method::new1(),
        Method::new2()
    )]
    method: Method,
) -> Result<(), vr_core::Error> {
    let (oracle, start) = (|| bowl([1.0; 3], [0.9, 0.5, -0.4]), [0.2, 0.3, 0.5]);
    let limits = Limits::new(Budget::Steps(300));

    let smooth = vr_core::minimize(oracle(), &start, &method, &limits)?;
    let plain =
        minimize(oracle(), pair(Euclidean, NoPenalty, Everywhere)?, &start, &method, &limits)?;
    assert_eq!((plain.x, plain.work), (smooth.x, smooth.work), "r = 0 is Algorithm 1");

    let (step, limits) = (pair(Entropy, NoPenalty, Simplex)?, Limits::new(Budget::Steps(5000)));
    let x = minimize(oracle(), step, &start, &method, &limits)?.x;
    assert!(largest(&difference(x.as_slice(), &[0.7, 0.3, 0.0])) < 0.02, "{x}");
    Ok(())
}

#[rstest]
#[case(Penalty::L1(0.45), Constraint::None, [0.45, 0.05, 0.0])]
#[case(Penalty::None, Constraint::NonNegative, [0.9, 0.5, 0.0])]
#[case(Penalty::None, Constraint::Simplex, [0.7, 0.3, 0.0])]
#[case(Penalty::L1(0.1), Constraint::L1Ball(0.5), [0.45, 0.05, 0.0])]
#[case(Penalty::ElasticNet { l1: 0.5, l2: 1.0 }, Constraint::L2Ball(0.1), [0.1, 0.0, 0.0])]
#[case(Penalty::L1(0.1), Constraint::Box { lower: -0.2, upper: 0.6 }, [0.6, 0.4, -0.2])]
fn every_geometry_converges_to_the_same_point(
    #[case] penalty: Penalty,
    #[case] constraint: Constraint,
    #[case] solution: [f64; 3],
) {
    let diagonal = Geometry::Diagonal(vec![0.5, 1.0, 3.0]);
    let geometries = [Geometry::Euclidean, diagonal, Geometry::Entropy, Geometry::PNorm(1.5)];
    for step in geometries.into_iter().flat_map(|g| AnyStep::new(g, penalty.clone(), constraint)) {
        let oracle = bowl([1.0; 3], [0.9, 0.5, -0.4]);
        let found =
            minimize(oracle, step.clone(), &[0.2, 0.3, 0.5], &Method::spider(), &until_converged())
                .unwrap();
        assert_eq!(found.status, Status::Converged, "{step:?}");
        assert!(largest(&difference(found.x.as_slice(), &solution)) < 1e-5, "{step:?}");
    }
}

#[test]
fn the_diagonal_generator_preconditions_any_scale() -> Result<(), vr_core::Error> {
    let (curvatures, target) = ([1e-16, 1.0, 1e16], [2e8, 0.5, -3e-8]);
    let step = pair(Diagonal(curvatures.to_vec()), WeightedL1(vec![1e-8, 1.0, 1e8]), Everywhere)?;
    let limits = Limits::new(Budget::Passes(500.0));
    let x = minimize(bowl(curvatures, target), step, &[0.0; 3], &Method::spider(), &limits)?.x;
    assert!(largest(&[x[0] / 1e8 - 1.0, x[2] / -2e-8 - 1.0]) < 1e-6 && x[1] == 0.0, "{x}");
    Ok(())
}

#[test]
fn a_nan_gradient_ends_as_divergence() {
    for (case, step) in crate::cases::exact(0, 3, 1.0) {
        let broken = FiniteSum::new(4, |_, _, mut gradient| gradient[1] = f64::NAN);
        let (method, limits) = (Method::sgd().step(0.1), Limits::new(Budget::Steps(50)));
        let outcome = minimize(broken, step, &case.x, &method, &limits).unwrap();
        assert_eq!(outcome.status, Status::Diverged, "{case:?}");
    }
}
