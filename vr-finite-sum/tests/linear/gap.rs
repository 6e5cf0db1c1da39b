//! The gap is never below the true suboptimality, and closes at the optimum.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vr_core::rand::RngExt;
use vr_core::{Depth, generator};
use vr_finite_sum::{Algorithm, Penalties};
use vr_models::Loss;

use crate::instance::{CONVEX, Instance, LASSO, NET, RIDGE, by, passes};

fn instances() -> impl Strategy<Value = Instance> {
    let faint = Penalties { l2: 1e-9, ..LASSO };
    let problem = (
        any::<u64>(),
        (12..30_usize, 1..5_usize),
        select(&CONVEX),
        select(vec![RIDGE, LASSO, NET, faint]),
    );
    (problem, any::<[bool; 3]>()).prop_map(
        |((seed, shape, loss, penalties), [intercept, weighted, sparse])| {
            let instance = Instance::random(seed, shape, loss, penalties);
            Instance {
                intercept,
                sparse,
                weights: instance.weights.clone().filter(|_| weighted),
                ..instance
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn bounds_the_suboptimality_of_any_point(instance in instances(), seed in any::<u64>()) {
        let best = instance.minimiser();
        let (optimum, mut generator) = (instance.objective(&best), generator(seed, 0));
        for distance in [0.0, 1e-4, 1e-2, 0.3, 30.0] {
            let mut model = best.clone();
            let intercepts = model.intercept.iter_mut().filter(|_| instance.intercept);
            for entry in model.weights.iter_mut().flatten().chain(intercepts) {
                *entry += distance * f64::from(generator.random_range(-1..=1));
            }
            let found = instance.with::<f64, _>(|problem| {
                let x = problem.architecture().pack(std::slice::from_ref(&model)).unwrap();
                problem.assess(&x, Depth::Gradient)
            });
            let (objective, gap) = (instance.objective(&model), found.gap.unwrap());
            prop_assert!((found.objective.unwrap() / objective - 1.0).abs() < 1e-12);
            prop_assert!(gap >= objective - optimum - 1e-12 * objective, "{gap} at {distance}");
            prop_assert!(distance > 0.0 || gap < 1e-8, "{gap} at the optimum");
        }
    }

    #[test]
    fn bounds_the_suboptimality_all_along_a_run(instance in instances()) {
        let optimum = instance.objective(&instance.minimiser());
        for algorithm in [Algorithm::Sdca, Algorithm::Newton] {
            let limits = passes(30.0).trace_every(7);
            let outcome = instance.with::<f64, _>(|p| p.solve(&by(Some(algorithm), 1e-12), &limits).unwrap());
            for record in outcome.trace {
                let (objective, gap) = (record.assessment.objective.unwrap(), record.assessment.gap.unwrap());
                prop_assert!(gap >= objective - optimum - 1e-12, "{algorithm}: {record:?}, {optimum}");
            }
        }
    }
}

#[test]
fn closes_when_a_class_has_no_weight() {
    for absent in [0.0, 1.0, 2.0] {
        let mut instance = Instance::random(0, (40, 3), (Loss::Softmax, 3), RIDGE);
        instance.weights = Some(instance.targets.iter().map(|&y| f64::from(y != absent)).collect());
        let (outcome, model) = instance.solve::<f64>(&by(None, 1e-6));
        assert_eq!(outcome.status, vr_core::Status::Converged);
        assert!(model.intercept[absent as usize] < -5.0);
    }
}
