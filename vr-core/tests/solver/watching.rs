//! Observers, traces and cancelling, none of which may change the path.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vr_core::{Budget, FiniteSum, Limits, Method, Solver, Status, minimize};

use crate::regression::{ROWS, SQUARED, START, fresh_run, methods};

fn limits() -> Limits {
    Limits::new(Budget::Steps(300))
}

#[test]
fn an_observer_sees_the_run_from_start_to_end() {
    let (mut problem, mut run) = fresh_run(&Method::sgd().step(0.05));
    let mut seen = Vec::new();
    let observed = run.observe(&mut problem, &limits(), |run| {
        seen.push((run.solver().x().to_vec(), *run.latest().unwrap()));
        ControlFlow::Continue(())
    });
    let (first, last) = (&seen[0], &seen[seen.len() - 1]);
    assert_eq!((&first.0[..], &last.0[..]), (&START[..], observed.unwrap().x.as_slice()));
    assert!(seen.len() > 5 && last.1.objective < first.1.objective);
}

#[test]
fn a_run_that_its_observer_keeps_stopping_takes_the_same_path() {
    for method in methods() {
        let (mut problem, mut run) = fresh_run(&method);
        let whole = run.clone().advance(&mut problem, &limits()).unwrap();
        let mut interruptions = 0;
        let in_pieces = loop {
            let mut verdicts = [ControlFlow::Continue(()); 3].into_iter();
            let observer = |_: &_| verdicts.next().unwrap_or(ControlFlow::Break(()));
            let outcome = run.observe(&mut problem, &limits(), observer).unwrap();
            if outcome.status != Status::Interrupted {
                break outcome;
            }
            interruptions += 1;
        };
        assert!(interruptions > 10);
        assert_eq!((in_pieces.x, in_pieces.work), (whole.x, whole.work), "{method:?}");
    }
}

#[test]
fn a_trace_changes_neither_the_path_nor_the_count() {
    for method in methods() {
        let [plain, traced] = [limits(), limits().trace_every(333)].map(|limits| {
            let on_sum = minimize(SQUARED.sum(true), &START, &method, &limits).unwrap();
            let on_stream = minimize(SQUARED.stream(false), &START, &method, &limits).unwrap();
            [on_sum, on_stream].map(|outcome| (outcome.x, outcome.work, outcome.trace.is_empty()))
        });
        assert_eq!(plain, traced.map(|(x, work, is_empty)| (x, work, !is_empty)), "{method:?}");
    }
}

#[test]
fn a_trace_records_the_exact_objective_at_each_interval() {
    let method = Method::new2().step(0.05).batch(10);
    let (mut problem, mut run) = fresh_run(&method);
    let mut by_hand = run.solver().clone();
    let limits = Limits::new(Budget::Samples(2000)).trace_every(500);
    let trace = run.advance(&mut problem, &limits).unwrap().trace;
    assert!(trace.iter().map(|record| record.work.samples).eq([0, 500, 1000, 1500, 2000]));
    let mut steps = 0;
    for record in trace {
        (steps..record.work.steps).for_each(|_| by_hand.step(&mut problem));
        steps = record.work.steps;
        assert_eq!(record.assessment.objective, Some(SQUARED.objective(by_hand.x())));
        let norm = record.assessment.gradient_norm.unwrap();
        assert!((norm - SQUARED.gradient_norm(by_hand.x())).abs() < 1e-12);
    }
}

#[test]
fn a_trace_at_marks_has_the_start_and_the_returned_point() {
    let (mut problem, mut run) = fresh_run(&Method::sgd().step(0.05).batch(10));
    let limits =
        Limits::new(Budget::Samples(105)).trace_at(vec![40, 3, 5], vr_core::Depth::Objective);
    let outcome = run.advance(&mut problem, &limits.trace_points()).unwrap();
    assert!(outcome.trace.iter().map(|record| record.work.samples).eq([0, 10, 40, 100]));
    assert_eq!(outcome.trace[3].point, outcome.x.as_slice());
    assert_eq!(outcome.trace[3].assessment, outcome.assessment);
}

#[test]
fn a_cancel_flag_stops_its_own_run_at_the_next_step_and_no_other() {
    let method = Method::sgd().step(0.05).batch(1);
    let [flag, other_flag] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let run = |limits: Limits| {
        let mut steps = 0;
        // With a loss, reviews take no gradients, so each call is one step.
        let cancelling = FiniteSum::new(ROWS as u32, |x, i, out| {
            steps += 1;
            flag.fetch_or(steps == 100, Ordering::Relaxed);
            SQUARED.gradient(x, i, out);
        })
        .with_loss(|_, _| 0.0);
        let outcome = minimize(cancelling, &START, &method, &limits).unwrap();
        (outcome.status, outcome.work.steps)
    };
    assert_eq!(run(limits().cancel_on(flag.clone())), (Status::Interrupted, 100));
    assert_eq!(run(limits().cancel_on(other_flag)), (Status::Budget, 300));
    assert_eq!(run(limits().cancel_on(flag.clone())), (Status::Interrupted, 0));
    flag.store(false, Ordering::Relaxed);
    assert_eq!(run(limits().cancel_on(flag.clone())), (Status::Interrupted, 100));
}
