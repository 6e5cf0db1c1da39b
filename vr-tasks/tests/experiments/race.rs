use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use rstest::rstest;
use vr_core::{FiniteSum, Method, Problem};
use vr_tasks::compare::{Protocol, Race, Setting, Trial, compare};
use vr_tasks::{Control, Event, TaskError};

use crate::{named, numbers, run, scripted};

const STEP: Setting = Setting { step: Some(1.0), momentum: None };
const BOTH: Setting = Setting { step: Some(1.0), momentum: Some(0.1) };
const FIXED: Setting = Setting { step: None, momentum: None };

/// A bowl in the logarithm of `value`, with a cliff at ten times the `best`.
fn miss(value: Option<f64>, best: f64) -> f64 {
    let ratio = value.unwrap() / best;
    if ratio > 10.0 { f64::NAN } else { ratio.ln().powi(2) }
}

fn mean<'a>() -> Problem<FiniteSum<'a>> {
    let sum = FiniteSum::<f64>::new(64, |x, i, mut gradient| gradient[0] = x[0] - i as f64);
    Problem::new(sum.with_loss(|x, i| 0.5 * (x[0] - i as f64).powi(2)))
}

#[rstest]
fn tuning_finds_a_step_far_outside_the_first_grid(#[values(1e-9, 3e-3, 0.7, 2e6)] best: f64) {
    let comparison = run(vec![scripted("a", STEP, |trial| miss(trial.setting.step, best))]);
    let standing = &comparison.standings[0];
    assert!(miss(standing.setting.step, best) < 0.5 && !standing.at_edge, "{standing:?}");
}

#[rstest]
fn tuning_finds_the_momentum_and_keeps_it_at_most_one(#[values(1e-3, 0.2, 5.0)] best: f64) {
    let end = |trial: &Trial| {
        miss(trial.setting.step, 0.1) + (trial.setting.momentum.unwrap() / best).ln().powi(2)
    };
    let comparison = run(vec![scripted("a", BOTH, end)]);
    let standing = &comparison.standings[0];
    assert!(
        miss(standing.setting.momentum, best.min(1.0)) < 0.5 && !standing.at_edge,
        "{standing:?}"
    );
    assert!(standing.tuning.iter().all(|tried| tried.setting.momentum <= Some(1.0)));
}

#[rstest]
#[case::inside(0.1, 16, false)]
#[case::beyond_any_widening(1e40, 32, true)]
fn every_method_gets_as_many_trials(
    #[case] best: f64,
    #[case] trials: usize,
    #[case] at_edge: bool,
) {
    let comparison = run(vec![
        scripted("far", STEP, |trial| miss(trial.setting.step, best)),
        scripted("near", BOTH, |trial| {
            miss(trial.setting.step, 0.3) + miss(trial.setting.momentum, 0.1)
        }),
    ]);
    assert!(comparison.standings.iter().all(|standing| standing.tuning.len() == trials));
    assert_eq!(named(&comparison, "far").at_edge, at_edge);
    assert_eq!(comparison.to_string().contains("far *"), at_edge);
}

#[test]
fn the_final_seeds_are_fresh() {
    let seen = Mutex::new([BTreeSet::new(), BTreeSet::new()]);
    run(vec![scripted("a", STEP, |trial| {
        seen.lock().unwrap()[usize::from(trial.is_final)].insert(trial.seed);
        miss(trial.setting.step, 0.1)
    })]);
    let [tuning, last] = seen.into_inner().unwrap();
    assert!(tuning.len() == 2 && last.len() == 10 && tuning.is_disjoint(&last));
}

#[test]
fn overlapping_intervals_tie_and_divergence_ranks_last() {
    let noisy = |level: f64| move |trial: &Trial| level + (trial.seed % 2) as f64;
    let comparison = run(vec![
        scripted("broken", STEP, |_| f64::NAN),
        scripted("shaky", FIXED, |trial| if trial.seed == 5 { f64::INFINITY } else { 0.0 }),
        scripted("worse", FIXED, noisy(3.0)),
        scripted("close", FIXED, noisy(1.1)),
        scripted("best", FIXED, noisy(1.0)),
    ]);
    let table = comparison
        .standings
        .iter()
        .map(|row| (row.rank, &*row.name, row.ties.join(" "), row.diverged));
    let expected = [
        (1, "best", "close", 0),
        (1, "close", "best", 0),
        (3, "worse", "", 0),
        (4, "shaky", "", 1),
        (5, "broken", "", 10),
    ];
    assert_eq!(
        Vec::from_iter(table),
        expected.map(|(rank, name, ties, diverged)| (rank, name, ties.into(), diverged))
    );
    // Five ones and five twos have a standard error of 1/6, and Student's quantile is 2.2622.
    assert!((named(&comparison, "best").objective.unwrap().high - 1.5 - 2.2622 / 6.0).abs() < 1e-4);
    assert!(comparison.to_string().contains("10 of 10"));
}

#[rstest]
#[case::reached(1.0, true)]
#[case::slightly_beaten(1.0 + 1e-10, true)]
#[case::beaten(1.5, false)]
fn runs_at_the_optimum_tie_unless_it_is_none(#[case] optimum: f64, #[case] tie: bool) {
    let entrants = vec![scripted("a", FIXED, |_| 1.0), scripted("b", FIXED, |_| 1.0 + 1e-14)];
    let race = Race { optimum: Some(optimum.into()), ..Race::new("", entrants) };
    let comparison = race.run(&Protocol::new(100), &mut Control::default()).unwrap();
    assert_eq!((comparison.optimum.is_some(), comparison.standings[1].rank == 1), (tie, tie));
}

#[test]
fn threads_change_no_number() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let protocol = Protocol { seeds: 3, ..Protocol::new(640) };
        pool.install(|| compare(mean, &[0.0], &[Method::storm(), Method::page()], &protocol))
            .unwrap()
    });
    assert_eq!(numbers(&one), numbers(&three));
}

#[rstest]
fn the_budget_counts_samples_or_gradients(#[values(false, true)] in_gradients: bool) {
    let protocol = Protocol { in_gradients, seeds: 2, ..Protocol::new(800) };
    let methods = [Method::sgd().step(0.1), Method::new2().step(0.1).momentum(0.5)];
    let comparison = compare(mean, &[0.0], &methods, &protocol).unwrap();
    for standing in &comparison.standings {
        let end = standing.runs[0].points.last().unwrap();
        assert_eq!(if in_gradients { end.gradients } else { end.samples }, 800);
        assert!(standing.tuning.is_empty(), "a given setting is kept");
    }
}

#[test]
fn progress_counts_every_run_and_the_flag_cancels() {
    let race = || Race::new("", vec![scripted("a", STEP, |trial| miss(trial.setting.step, 0.1))]);
    let mut seen = Vec::new();
    let listener = Box::new(|event: Event| {
        if let Event::Runs { done, planned, .. } = event {
            seen.push((done, planned));
        }
    });
    race().run(&Protocol::new(100), &mut Control { listener, ..Control::default() }).unwrap();
    assert_eq!(seen, Vec::from_iter((1..=42).map(|done| (done, 42))));

    let mut control = Control::default();
    control.cancel.store(true, Ordering::Relaxed);
    assert!(matches!(race().run(&Protocol::new(100), &mut control), Err(TaskError::Interrupted)));
}

#[test]
fn an_oracle_without_a_loss_is_refused_by_name() {
    let problem = || Problem::new(FiniteSum::new(4, |x, _, mut gradient| gradient[0] = x[0]));
    let error = compare(problem, &[1.0_f64], &[Method::sgd()], &Protocol::new(100)).unwrap_err();
    assert!(error.to_string().starts_with("SGD: a comparison needs a loss"), "{error}");
}
