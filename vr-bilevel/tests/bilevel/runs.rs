//! Budgets, checkpoints, cancelling and memory.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rstest::rstest;
use vr_bilevel::{Algorithm, BilevelProblem, BilevelSolver, Form, Neumann, Settings, minimize};
use vr_core::{BatchSize, Budget, Epochs, Limits, Method, Run, Solver, Status};

use crate::quadratic::{Quadratic, X, Y, neumann};

fn every_kind() -> [Settings; 5] {
    [
        Settings::default(),
        Algorithm::Implicit.into(),
        Algorithm::Saba.into(),
        Settings::from(Algorithm::Soba).method(Method::page()),
        Settings::from(neumann()).method(Method::storm().random_iterate(true)),
    ]
}

#[rstest]
fn a_resumed_or_traced_run_keeps_every_bit(#[values(0.0, 1e-12)] tolerance: f64) {
    let quadratic = Quadratic::new();
    let limits = |passes| Limits::new(Budget::Passes(passes)).tolerance(tolerance);
    for settings in every_kind() {
        let mut problem = BilevelProblem::new(quadratic.oracle());
        let whole =
            minimize(&mut problem, &X, &Y, &settings, &limits(90.0).trace_every(500)).unwrap();
        assert!(whole.work.samples <= 90 * 48 && whole.trace.len() > 4);
        let mut run = Run::new(BilevelSolver::new(&mut problem, &X, &Y, &settings).unwrap());
        for passes in [3.3, 41.0] {
            let _ = run.advance(&mut problem, &limits(passes)).unwrap();
            run = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
            problem = BilevelProblem::new(quadratic.oracle());
        }
        let resumed = run.advance(&mut problem, &limits(90.0)).unwrap();
        assert_eq!((resumed.x, resumed.work), (whole.x, whole.work), "{settings:?}");
    }
}

#[test]
fn stochastic_steps_do_not_allocate() {
    let quadratic = Quadratic::new();
    for settings in &every_kind()[2..] {
        let mut problem = BilevelProblem::new(quadratic.oracle());
        let mut solver = BilevelSolver::new(&mut problem, &X, &Y, settings).unwrap();
        (0..33).for_each(|_| solver.step(&mut problem));
        let counted =
            allocation_counter::measure(|| (0..30).for_each(|_| solver.step(&mut problem)));
        assert_eq!(counted.count_total, 0, "{settings:?}");
    }
}

#[test]
fn algorithm_2_counts_every_sample_of_its_series() {
    let quadratic = Quadratic::new();
    let method = Method::sarah()
        .step(0.01)
        .batch(2)
        .checkpoint_batch(BatchSize::Sampled(5))
        .epochs(Epochs::Every(4));
    let settings =
        Settings::from(Algorithm::Neumann(Neumann::printed(Form::Summed, 3, 6.0))).method(method);
    let limits = Limits::new(Budget::Steps(9));
    let work = minimize(&mut BilevelProblem::new(quadratic.oracle()), &X, &Y, &settings, &limits)
        .unwrap()
        .work;
    // Three checkpoints and six recursive steps. A sample takes ∇ᵧg, two Hessians, ζ and ξ.
    assert_eq!((work.samples, work.gradients), (4 * (3 * 5 + 6 * 2), 5 * (3 * 5 + 6 * 2 * 2)));
}

#[test]
fn an_accurate_solve_can_be_cancelled() {
    let quadratic = Quadratic::new();
    let mut problem =
        BilevelProblem::new(quadratic.oracle()).cancel_on(Arc::new(AtomicBool::new(true)));
    assert_eq!(problem.hypergradient(&X, &Y, 1e-6).unwrap(), Err(Status::Interrupted));
}
