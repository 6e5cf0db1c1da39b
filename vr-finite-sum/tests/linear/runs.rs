//! Budgets, checkpoints, threads and warm starts.

use std::ops::ControlFlow;

use rayon::ThreadPoolBuilder;
use rstest::rstest;
use vr_core::{Run, Status};
use vr_finite_sum::{Algorithm, Auto, AutoSettings, Penalties};
use vr_models::Loss;

use crate::instance::{Instance, LASSO, NONE, RIDGE, by, passes};

#[rstest]
fn a_checkpoint_resumes_bit_for_bit(
    #[values(Algorithm::Sdca, Algorithm::Newton)] algorithm: Algorithm,
    #[values(Penalties::l2(1e-3), LASSO, NONE)] penalties: Penalties,
    #[values((Loss::Logistic, 1), (Loss::Softmax, 3))] loss: (Loss, usize),
) {
    assert_resumes(&Instance::random(0, (50, 4), loss, penalties), algorithm);
}

/// The copy of the columns is not saved, and must not steer the run.
#[test]
fn a_wide_lasso_resumes_bit_for_bit() {
    let instance = Instance::random(0, (30, 4000), (Loss::Logistic, 1), Penalties::l1(1e-3));
    assert_resumes(&Instance { sparse: true, ..instance }, Algorithm::Newton);
}

fn assert_resumes(instance: &Instance, algorithm: Algorithm) {
    let settings = by(Some(algorithm), 1e-8);
    let (whole, _) = instance.solve::<f64>(&settings);
    for stop in [0.0, 0.5, 1.0, 2.3, 4.1, 7.7] {
        let saved = instance.with::<f64, _>(|problem| {
            let mut run = Run::new(Auto::new(problem, &settings).unwrap());
            let _ = run.advance(problem, &passes(stop).tolerance(1e-8)).unwrap();
            serde_json::to_string(&run).unwrap()
        });
        let mut run: Run<Auto> = serde_json::from_str(&saved).unwrap();
        let resumed = instance
            .with::<f64, _>(|problem| run.advance(problem, &passes(2e4).tolerance(1e-8)).unwrap());
        assert_eq!((&resumed.x, resumed.work), (&whole.x, whole.work));
    }
}

#[rstest]
fn any_number_of_threads_gives_the_same_bits(
    #[values(Algorithm::Sdca, Algorithm::Newton)] algorithm: Algorithm,
) {
    let instance = Instance::random(0, (40_000, 40), (Loss::Logistic, 1), RIDGE);
    let [one, three] = [1, 3].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| instance.solve::<f64>(&by(Some(algorithm), 1e-6)).0)
    });
    assert_eq!((one.x, one.assessment), (three.x, three.assessment));
}

#[rstest]
#[case(Algorithm::Sdca, 2.5, 2490..=2500)]
#[case(Algorithm::Newton, 2.5, 2000..=2000)]
#[case(Algorithm::Sdca, 300.0, 300_000..=300_000)]
#[case(Algorithm::Newton, 300.0, 300_000..=300_000)]
fn without_a_tolerance_the_budget_is_spent(
    #[case] algorithm: Algorithm,
    #[case] budget: f64,
    #[case] samples: std::ops::RangeInclusive<u64>,
) {
    let instance = Instance::random(0, (1000, 4), (Loss::Logistic, 1), RIDGE);
    let outcome =
        instance.with::<f64, _>(|p| p.solve(&by(Some(algorithm), 0.0), &passes(budget)).unwrap());
    assert_eq!(outcome.status, Status::Budget);
    assert!(samples.contains(&outcome.work.samples), "{:?}", outcome.work);
}

#[rstest]
fn a_tolerance_below_rounding_ends_the_run_early(
    #[values(RIDGE, LASSO, NONE)] penalties: Penalties,
) {
    let instance = Instance::random(0, (100, 4), (Loss::Logistic, 1), penalties);
    let (outcome, model) = instance.solve::<f64>(&by(None, 1e-300));
    assert!(outcome.status != Status::Diverged && outcome.work.samples < 100 * 1000, "{outcome:?}");
    assert!(instance.objective(&model) < instance.objective(&instance.minimiser()) + 1e-14);
}

#[test]
fn an_observer_stops_the_run() {
    Instance::random(0, (100, 4), (Loss::Logistic, 1), RIDGE).with::<f64, _>(|problem| {
        let mut run = Run::new(Auto::new(problem, &by(None, 0.0)).unwrap());
        let mut calls = 0..3;
        let stop =
            |_: &_| calls.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        assert_eq!(run.observe(problem, &passes(1e12), stop).unwrap().status, Status::Interrupted);
    });
}

#[rstest]
fn a_warm_start_saves_work_and_a_bad_one_does_no_harm(
    #[values(Algorithm::Sdca, Algorithm::Newton)] algorithm: Algorithm,
    #[values(RIDGE, LASSO, NONE)] penalties: Penalties,
) {
    let (instance, settings) =
        (Instance::random(0, (200, 5), (Loss::Softmax, 3), penalties), by(Some(algorithm), 1e-7));
    let from =
        |start: &[f64]| instance.solve::<f64>(&AutoSettings { start: Some(start), ..settings }).0;
    let (cold, rough) =
        (instance.solve::<f64>(&settings).0, instance.solve::<f64>(&by(None, 1e-4)).0);
    let (exact, _) = instance.solve::<f64>(&by(None, 1e-11));
    // Without a gap, Newton steps first make sure that no flat valley leads on.
    let most = if penalties == NONE && algorithm == Algorithm::Newton { 10 } else { 0 };
    let again = from(exact.x.as_slice());
    assert!(again.status == Status::Converged && again.work.steps <= most, "{again:?}");
    assert!(from(rough.x.as_slice()).work.samples < cold.work.samples);
    let wrong = from((exact.x * -50.0).as_slice());
    assert_eq!(wrong.status, Status::Converged);
    assert!(
        (wrong.assessment.objective.unwrap() / cold.assessment.objective.unwrap() - 1.0).abs()
            < 1e-6
    );
}
