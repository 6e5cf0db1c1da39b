//! What a run holds on to, and which threads may hold it.

use allocation_counter::measure;
use vr_core::{
    Budget, Constants, Error, Estimates, Limits, Method, Oracle, Outcome, Plan, PlanError, Problem,
    Recursive, Run, Solver, minimize,
};
use vr_testkit::Wave;

use crate::regression::{SQUARED, START, methods};

fn allocations_in_steps(oracle: impl Oracle, method: Method) -> u64 {
    let mut problem = Problem::new(oracle);
    let mut solver = Recursive::new(&mut problem, &START, &method.random_iterate(true)).unwrap();
    let mut take = |steps| (0..steps).for_each(|_| solver.step(&mut problem));
    // The first steps size the buffers.
    take(10);
    measure(|| take(600)).count_total
}

#[test]
fn steps_do_not_allocate() {
    for method in methods() {
        assert_eq!(allocations_in_steps(SQUARED.sum(true), method), 0, "{method:?}");
        assert_eq!(allocations_in_steps(SQUARED.stream(true), method), 0, "{method:?}");
    }
}

#[test]
fn a_longer_run_holds_no_more_memory() {
    let peak = |steps| {
        let (method, limits) =
            (Method::new2().random_iterate(true), Limits::new(Budget::Steps(steps)));
        measure(|| drop(minimize(SQUARED.sum(true), &START, &method, &limits))).bytes_max
    };
    // The first run also makes the data.
    peak(1);
    assert!(peak(1000) > 0 && peak(30_000) <= peak(1000));
}

#[test]
fn a_run_moves_between_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    shared(None::<(Method, Error, Outcome<f32>, Constants, Plan, PlanError, Estimates)>);

    let (method, limits) = (Method::sarah(), shared(Limits::new(Budget::Steps(100))));
    let here = minimize(Wave::default(), &[2.0], &method, &limits).unwrap();
    let mut problem = shared(Problem::new(Wave::default()));
    let mut run = shared(Run::new(Recursive::new(&mut problem, &[2.0], &method).unwrap()));
    let there = std::thread::spawn(move || run.advance(&mut problem, &limits));
    assert_eq!(there.join().unwrap().unwrap().x, here.x);
}
