//! The tuned methods against the general ones, which store whole gradients and move every weight.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vr_core::{Budget, Descent, FiniteSum, Limits, Oracle, Problem, Run, Solver, Status, Step};
use vr_finite_sum::general::{AverageGradient, Svrg};
use vr_finite_sum::rowwise::{Algorithm, Rowwise, Settings};
use vr_finite_sum::{LinearProblem, Penalties};
use vr_mirror::{Blocks, ElasticNet, Euclidean, Everywhere, pair};
use vr_models::{Loss, Objective, Penalty};
use vr_testkit::Replay;

use crate::data::{ALGORITHMS, Data, LOSSES, distance};

/// The same objective as a plain mean of terms, with these `draws`.
fn twin<'a>(
    problem: &LinearProblem<'a>,
    draws: &[Option<usize>],
) -> Problem<Replay<FiniteSum<'a>>, impl Step + use<>> {
    let (samples, layout) = (problem.samples(), problem.architecture());
    let mut rows = Objective::new(samples, layout.clone(), problem.loss(), Penalty::NONE).unwrap();
    let n = problem.rows();
    let sum = FiniteSum::new(n as u32, move |x, i, mut gradient| {
        let weight = n as f64 * samples.share(i);
        rows.add_gradient(&vec![i as u32], x.as_slice(), weight, gradient.as_mut_slice());
    });
    let Penalties { l1, l2, .. } = problem.penalties();
    let net = pair(Euclidean, ElasticNet { l1, l2 }, Everywhere).unwrap();
    let draws = draws.iter().flatten().map(|&i| vec![i as u32]);
    Problem::with_step(Replay::new(sum, draws), Blocks::new(net, layout.weight_count(), Descent))
}

/// The points of a general solver on the same `draws`, where `None` is a snapshot.
fn twin_path(
    problem: &LinearProblem,
    start: &[f64],
    (algorithm, step): (Algorithm, f64),
    draws: &[Option<usize>],
) -> Vec<Vec<f64>> {
    let twin = &mut twin(problem, draws);
    if algorithm == Algorithm::Svrg {
        let mut svrg = Svrg::new(twin, start, step, 1.0, 0).unwrap();
        let follow = |draw: &Option<usize>| {
            if draw.is_none() {
                svrg.start_epoch(twin, u64::MAX)
            } else {
                svrg.step(twin)
            }
            svrg.x().to_vec()
        };
        return draws.iter().map(follow).collect();
    }
    let build =
        if algorithm == Algorithm::Sag { AverageGradient::sag } else { AverageGradient::saga };
    let mut solver = build(twin, start, step, 0).unwrap();
    let follow = |_| {
        solver.step(twin);
        solver.x().to_vec()
    };
    draws.iter().map(follow).collect()
}

fn problems(rows: std::ops::Range<usize>, ridges: Vec<f64>) -> impl Strategy<Value = Data> {
    let penalties = (select(ridges), select(vec![0.0, 0.005, 0.08]));
    (rows, 1..7_usize, select(&LOSSES), any::<(u64, bool, bool)>(), penalties).prop_map(
        |(rows, columns, loss, (seed, intercept, weighted), (l2, l1))| {
            // Every class must occur, or its intercept has no optimum.
            let intercept = intercept && rows >= loss.1.max(2);
            let penalties = Penalties { l1, ..Penalties::l2(l2) };
            let data = Data { intercept, penalties, ..Data::random(rows, columns, loss, seed) };
            if weighted { data.weighted() } else { data }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn with_a_step_the_path_is_the_printed_methods(
        mut data in problems(1..30, vec![0.0, 1e-12, 0.1, 20.0]),
        algorithm in select(&ALGORITHMS),
        (sparse, cauchy, seed) in any::<(bool, bool, u64)>(),
    ) {
        if cauchy && !data.loss.0.classifies() {
            data.loss.0 = Loss::Cauchy { scale: 1.0 };
        }
        let worst = data.with::<f64, _>(sparse, |problem| {
            // From here, weights cross zero between two visits.
            let mut start = vec![0.0; problem.architecture().dimension()];
            problem.architecture().weight_positions().for_each(|at| start[at] = 0.1 * (at as f64).cos());
            let settings = Settings { step: Some(0.06), seed, ..Settings::new(algorithm) };
            let mut solver = Rowwise::new(problem, &start, &settings).unwrap();
            let (mut draws, mut path) = (Vec::new(), Vec::new());
            for _ in 0..80 {
                draws.push(solver.upcoming_row());
                solver.step(problem);
                path.push(solver.x().to_vec());
            }
            distance(&path.concat(), &twin_path(problem, &start, (algorithm, 0.06), &draws).concat())
        });
        prop_assert!(worst < 1e-12, "{worst}");
    }

    #[test]
    fn without_a_step_every_method_and_storage_reaches_the_optimum(
        data in problems(1..30, vec![0.02, 0.3, 20.0]),
    ) {
        let (best, least) = data.with::<f64, _>(false, |problem| {
            let (twin, start) = (&mut twin(problem, &[]), vec![0.0; problem.architecture().dimension()]);
            let svrg = Svrg::new(twin, &start, 0.03, 50.0, 0).unwrap();
            let limits = Limits::new(Budget::Steps(200_000)).absolute_tolerance(1e-9);
            let outcome = Run::new(svrg).advance(twin, &limits).unwrap();
            assert_eq!(outcome.status, Status::Converged);
            (problem.split(outcome.x.as_slice()).0.to_vec(), problem.objective(outcome.x.as_slice()))
        });
        for outcome in data.solve::<f64>(20_000.0, 1e-13) {
            let objective = outcome.assessment.objective.unwrap();
            // No relative gap can certify an objective of zero.
            prop_assert!(outcome.status == Status::Converged || objective < 1e-20, "{outcome:?}");
            prop_assert!((objective - least).abs() < 1e-11);
            prop_assert!(distance(&outcome.x.as_slice()[..best.len()], &best) < 1e-5);
        }
    }
}
