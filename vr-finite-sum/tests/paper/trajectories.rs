//! The shipped solvers against an independent transcription of each algorithm.

use rstest::rstest;
use vr_core::{FiniteSum, Oracle, Problem, Solver, Step};
use vr_finite_sum::general::{AverageGradient, Importance, RidgeSum, Sdca, Svrg};
use vr_matrix::{Dense, Matrix};
use vr_mirror::{Euclidean, Everywhere, L1, pair};
use vr_models::Loss;
use vr_testkit::{Golden, Replay};

/// fᵢ(x) = ½(aᵢ·x − bᵢ)² + (μ/2)‖x‖².
pub fn ridge_regression(case: Golden) -> FiniteSum<'static> {
    let (a, b, mu) = (case.vectors("a"), case.data::<Vec<f64>>("b"), case.param::<f64>("mu"));
    FiniteSum::new(b.len() as u32, move |x, i, mut gradient| {
        gradient.copy_from(&(&a[i] * (a[i].dot(&x) - b[i]) + x * mu));
    })
}

/// `oracle` with these draws, and the case's L1 penalty.
fn lasso<O: Oracle<Batch = Vec<u32>>>(
    case: Golden,
    oracle: O,
    draws: &[u32],
) -> Problem<Replay<O>, impl Step + use<O>> {
    let step = pair(Euclidean, L1(case.param("lambda")), Everywhere).unwrap();
    Problem::with_step(Replay::new(oracle, draws.iter().map(|&i| vec![i])), step)
}

fn svrg_miss(case: Golden, oracle: impl Oracle<Batch = Vec<u32>>) -> f64 {
    let mut problem = lasso(case, oracle, &case.choices::<Vec<u32>>("indices").concat());
    let start: Vec<f64> = case.param("x0");
    let mut solver = Svrg::new(&mut problem, &start, case.param("step"), 3.0, 0).unwrap();
    let (mut snapshots, mut inner, mut v) = (vec![start], Vec::new(), Vec::new());
    for length in case.choices("length") {
        solver.start_epoch(&mut problem, length);
        while solver.steps_left() > 0 {
            solver.step(&mut problem);
            inner.push(solver.x().to_vec());
            v.push(solver.estimate().to_vec());
        }
        snapshots.push(solver.x().to_vec());
    }
    assert!(problem.oracle.is_spent());
    case.miss("snapshots", &snapshots).max(case.miss("inner", &inner)).max(case.miss("v", &v))
}

#[test]
fn prox_svrg_matches_with_its_importance_weights_only() {
    let case = Golden::named("prox_svrg_importance");
    let sampled = Importance::new(ridge_regression(case), &case.param::<Vec<f64>>("p")).unwrap();
    assert!(svrg_miss(case, sampled) <= Golden::TOLERANCE);
    assert!(svrg_miss(case, ridge_regression(case)) > 1e-3);
}

/// Every x and every v of SAGA or SAG on the `saga` case.
fn averaged_path(case: Golden, is_sag: bool) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let mut problem = lasso(case, ridge_regression(case), &case.choices("index"));
    let build = if is_sag { AverageGradient::sag } else { AverageGradient::saga };
    let mut solver =
        build(&mut problem, &case.param::<Vec<f64>>("x0"), case.param("step"), 0).unwrap();
    solver.step(&mut problem);
    let (mut x, mut v) = (vec![solver.x().to_vec()], Vec::new());
    while !problem.oracle.is_spent() {
        solver.step(&mut problem);
        x.push(solver.x().to_vec());
        v.push(solver.estimate().to_vec());
    }
    (x, v)
}

#[test]
fn saga_matches_and_sag_does_not() {
    let case = Golden::named("saga");
    let (x, v) = averaged_path(case, false);
    case.assert_matches("x", &x);
    case.assert_matches("v", &v);
    assert!(case.miss("x", &averaged_path(case, true).0) > 1e-3);
}

#[test]
fn sag_steps_along_the_mean_of_the_latest_gradients() {
    let case = Golden::named("saga");
    let ((x, v), mut sum) = (averaged_path(case, true), ridge_regression(case));
    let mut latest_visit = [0; 5];
    for (t, i) in case.choices::<usize>("index").into_iter().enumerate() {
        latest_visit[i] = t;
        let mut miss = v[t].clone();
        for (i, visit) in (0..).zip(latest_visit) {
            sum.add_gradient(&vec![i], &x[visit], -0.2, &mut miss);
        }
        assert!(miss.iter().all(|miss| miss.abs() <= Golden::TOLERANCE));
    }
}

#[rstest]
fn sdca_matches(#[values("sdca_ridge", "sdca_ridge_warm")] name: &str) {
    let case = Golden::named(name);
    let (a, b) = (case.data::<Vec<Vec<f64>>>("a"), case.data::<Vec<f64>>("b"));
    let vectors = Matrix::from(Dense::new(a.len(), a[0].len(), a.concat()).unwrap());
    let squared = |i: usize, t| (Loss::Squared.value(t, b[i]), Loss::Squared.slope(t, b[i]));
    let sum = RidgeSum::new(&vectors, case.param("mu"), squared).unwrap();
    let mut solver = Sdca::new(&sum, &case.param::<Vec<f64>>("dual0"), 0).unwrap();
    let (mut dual, mut x) = (vec![solver.dual().to_vec()], vec![solver.x().to_vec()]);
    for i in case.choices("index") {
        solver.update(&sum, i);
        dual.push(solver.dual().to_vec());
        x.push(solver.x().to_vec());
    }
    case.assert_matches("dual", &dual);
    case.assert_matches("x", &x);
}
