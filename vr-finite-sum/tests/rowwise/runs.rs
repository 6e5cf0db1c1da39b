//! Budgets, resuming, warm starts, costs and refusals.

use std::ops::ControlFlow;

use rstest::rstest;
use serde_json::Value;
use vr_core::{Budget, Limits, Run, Solver, Status};
use vr_finite_sum::Penalties;
use vr_finite_sum::rowwise::{Algorithm, Rowwise, Settings};

use crate::data::{ALGORITHMS, Data, LOSSES, cold};

/// Every method in every storage of its weights, on rows that have an off-centre column.
fn variants() -> Vec<(Data, bool, Settings)> {
    let mut all = Vec::new();
    for (loss, sparse) in [(2, false), (2, true), (4, false), (4, true)] {
        let penalties = Penalties { l1: 0.01, ..Penalties::l2(0.05) };
        let mut data = Data { intercept: true, penalties, ..Data::random(40, 5, LOSSES[loss], 1) };
        data.rows.iter_mut().for_each(|row| row[0] += 3.0);
        for (algorithm, step) in ALGORITHMS.into_iter().flat_map(|a| [(a, None), (a, Some(0.05))]) {
            all.push((data.clone(), sparse, Settings { step, ..Settings::new(algorithm) }));
        }
    }
    all
}

#[rstest]
fn a_saved_run_resumes_bit_for_bit(#[values(0.0, 1e-9)] tolerance: f64) {
    let limits = |passes| Limits::new(Budget::Passes(passes)).tolerance(tolerance);
    for (data, sparse, settings) in variants() {
        let whole = data.run::<f64>(sparse, &settings, &limits(30.0));
        data.with::<f64, _>(sparse, |problem| {
            let mut run = Run::new(cold(problem, &settings));
            for passes in [0.5, 1.3, 2.0, 7.7] {
                let part = run.advance(problem, &limits(passes).trace_every(13)).unwrap();
                assert!(part.work.samples as f64 <= 40.0 * passes);
                run = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
            }
            let resumed = run.advance(problem, &limits(30.0)).unwrap();
            assert_eq!(
                (resumed.status, resumed.x, resumed.work),
                (whole.status, whole.x, whole.work)
            );
        });
    }
}

#[test]
fn half_a_pass_makes_progress_and_the_seed_matters() {
    let data = Data::random(400, 5, LOSSES[0], 1);
    let run = |passes, seed| {
        let settings = Settings { seed, ..Settings::new(Algorithm::Saga) };
        data.run::<f64>(true, &settings, &Limits::new(Budget::Passes(passes)))
    };
    let (start, half) = (run(0.0, 0), run(0.5, 0));
    assert_eq!((half.status, half.work.samples, half.work.gradients), (Status::Budget, 200, 200));
    assert!(half.x[0] > 0.0 && start.x[0] == 0.0 && half.x != run(0.5, 1).x);
}

#[test]
fn an_interrupted_run_returns_the_point_that_it_reached() {
    for (data, sparse, settings) in variants() {
        data.with::<f64, _>(sparse, |problem| {
            let (mut run, mut blocks) = (Run::new(cold(problem, &settings)), 0);
            let stop = |_: &_| {
                blocks += 1;
                if blocks > 4 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let stopped = run.observe(problem, &Limits::new(Budget::Passes(1e9)), stop).unwrap();
            let mut by_hand = cold(problem, &settings);
            (0..stopped.work.steps).for_each(|_| by_hand.step(problem));
            assert_eq!((stopped.status, stopped.x.as_slice()), (Status::Interrupted, by_hand.x()));
        });
    }
}

#[test]
fn a_warm_start_stays_at_the_optimum() {
    for (data, sparse, settings) in variants() {
        let limits = Limits::new(Budget::Passes(5000.0)).tolerance(1e-12);
        let best = data.run::<f64>(sparse, &Settings::new(Algorithm::Saga), &limits);
        data.with::<f64, _>(sparse, |problem| {
            let warm = Rowwise::new(problem, best.x.as_slice(), &settings).unwrap();
            let after = Run::new(warm).advance(problem, &Limits::new(Budget::Passes(3.0))).unwrap();
            let rise = after.assessment.objective.unwrap() - best.assessment.objective.unwrap();
            assert!(rise < 1e-11 && after.work.steps > 1, "{rise} under {settings:?}");
        });
    }
}

#[rstest]
fn a_warm_weight_whose_column_never_occurs_goes_to_zero(
    #[values(None, Some(0.2))] step: Option<f64>,
) {
    let data = Data::of(&[&[1.0, 0.0], &[2.0, 0.0]], &[1.0, 1.0], Penalties::l1(0.1));
    data.with::<f64, _>(true, |problem| {
        let settings = Settings { step, ..Settings::new(Algorithm::Saga) };
        let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-9);
        let warm = Rowwise::new(problem, &[0.0, 5.0], &settings).unwrap();
        let outcome = Run::new(warm).advance(problem, &limits).unwrap();
        assert_eq!((outcome.status, outcome.x[1]), (Status::Converged, 0.0));
    });
}

#[test]
fn steps_on_rows_do_not_allocate() {
    for (data, sparse, settings) in variants() {
        let mean_epoch = (settings.algorithm == Algorithm::Svrg).then_some(1e12);
        data.with::<f32, _>(sparse, |problem| {
            let mut solver = cold(problem, &Settings { mean_epoch, ..settings });
            solver.step(problem);
            let used = allocation_counter::measure(|| (0..700).for_each(|_| solver.step(problem)));
            assert_eq!(used.count_total, 0, "{settings:?}");
        });
    }
}

/// How many numbers differ between two saved states.
fn changes(before: &Value, after: &Value) -> usize {
    match (before, after) {
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).map(|(a, b)| changes(a, b)).sum(),
        (Value::Object(a), Value::Object(b)) => a.iter().map(|(key, a)| changes(a, &b[key])).sum(),
        _ => usize::from(before != after),
    }
}

#[rstest]
fn a_sparse_step_leaves_other_columns_alone(#[values(None, Some(0.1))] step: Option<f64>) {
    let penalties = Penalties { l1: 1e-4, ..Penalties::l2(0.1) };
    let mut data = Data { intercept: true, penalties, ..Data::random(300, 300, LOSSES[0], 1) };
    for (i, row) in data.rows.iter_mut().enumerate() {
        row.fill(0.0);
        (row[i], row[0]) = (1.0, 100.0 + (i % 2) as f64);
    }
    data.with::<f64, _>(true, |problem| {
        let step = step.map(|step| step / 1e4);
        let mut solver = cold(problem, &Settings { step, ..Settings::new(Algorithm::Saga) });
        (0..100).for_each(|_| solver.step(problem));
        let before = serde_json::to_value(&solver).unwrap();
        solver.step(problem);
        let changed = changes(&before, &serde_json::to_value(&solver).unwrap());
        assert!((5..30).contains(&changed), "{changed}");
    });
}

#[test]
fn bad_settings_are_errors() {
    let refusal = |data: &Data, start: &[f64], settings: Settings| {
        let result = data.with::<f64, _>(false, |problem| Rowwise::new(problem, start, &settings));
        result.unwrap_err().to_string()
    };
    let data = Data::of(&[&[1.0]], &[1.0], Penalties::l2(1.0));
    let (svrg, saga) = (Settings::new(Algorithm::Svrg), Settings::new(Algorithm::Saga));
    assert!(refusal(&data, &[0.0], Settings { step: Some(-1.0), ..saga }).contains("the step"));
    assert!(
        refusal(&data, &[0.0], Settings { mean_epoch: Some(0.0), ..svrg }).contains("at least 1")
    );
    assert!(
        refusal(&data, &[0.0], Settings { mean_epoch: Some(5.0), ..saga }).contains("together")
    );
    assert!(refusal(&data, &[0.0, 0.0], saga).contains("2 entries"));
    assert!(refusal(&data, &[f64::NAN], saga).contains("finite"));
    let bounded =
        Data { penalties: Penalties { nonconvex: 1.0, ..data.penalties }, ..data.clone() };
    assert!(refusal(&bounded, &[0.0], saga).contains("non-convex"));
    assert!(
        refusal(&Data { rows: vec![vec![1e200]], ..data }, &[0.0], saga).contains("mean square")
    );
}
