//! Same seed, same bits, also across a checkpoint in JSON.

use rstest::rstest;
use vr_core::{Budget, Limits, Method, Oracle, Problem, Real, Recursive, Run, minimize};

use crate::regression::{SQUARED, START, methods};

/// Saves, forgets and restores the run and its problem at each of several odd steps.
fn assert_resumes<F: Real, O: Oracle<F>>(oracle: impl Fn() -> O, method: Method, tolerance: f64) {
    let start = START.map(F::of);
    let limits = |steps| Limits::new(Budget::Steps(steps)).tolerance(tolerance).trace_every(2500);
    let whole = minimize(oracle(), &start, &method, &limits(400)).unwrap();

    let solver = Recursive::new(&mut Problem::new(oracle()), &start, &method).unwrap();
    let mut saved = serde_json::to_string(&Run::new(solver)).unwrap();
    let [.., resumed] =
        [0, 1, 2, 15, 16, 17, 31, 32, 33, 64, 101, 256, 257, 399, 400].map(|steps| {
            let mut run: Run<Recursive<F>> = serde_json::from_str(&saved).unwrap();
            let outcome = run.advance(&mut Problem::new(oracle()), &limits(steps)).unwrap();
            saved = serde_json::to_string(&run).unwrap();
            outcome
        });
    let [whole, resumed] = [whole, resumed].map(|outcome| {
        let trace: Vec<_> = outcome.trace.iter().map(|at| (at.work, at.assessment)).collect();
        (outcome.x.map(|x| x.wide().to_bits()), outcome.status, outcome.work, trace)
    });
    assert_eq!(whole, resumed, "{method:?}");
}

#[rstest]
#[case(0.0_f64)]
#[case(0.0_f32)]
fn a_restored_run_goes_on_bit_for_bit<F: Real>(
    #[case] _zero: F,
    #[values(true, false)] loss: bool,
) {
    for method in methods() {
        assert_resumes(|| SQUARED.sum::<F>(loss), method, 0.0);
        assert_resumes(|| SQUARED.sum::<F>(loss), method, 1e-4);
        assert_resumes(|| SQUARED.stream::<F>(loss), method.random_iterate(true), 0.0);
    }
}

#[test]
fn the_seed_decides_the_path() {
    let limits = Limits::new(Budget::Steps(20));
    for method in methods() {
        let end =
            |seed| minimize(SQUARED.sum(true), &START, &method.seed(seed), &limits).unwrap().x;
        assert!(end(1) == end(1) && end(1) != end(2), "{method:?}");
    }
}
