//! The general solvers under the run loop, and their refusals.

use rstest::rstest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use vr_core::{Budget, Error, FiniteSum, Limits, Problem, Run, Solver, Status};
use vr_finite_sum::general::{
    AverageGradient, Conditioning, Importance, LowerBound, RidgeSum, Sdca, SlowForSdca, Svrg,
};
use vr_matrix::{Dense, Matrix};
use vr_models::{Architecture, Loss, Objective, Penalty, Samples};
use vr_testkit::Wave;

use crate::moments::Quadratics;

const LABELS: [f64; 6] = [1.0, -1.0, 1.0, 1.0, -1.0, -1.0];

fn rows() -> Matrix<'static> {
    let values = vec![1.0, 2.0, 0.5, -1.0, -1.0, 0.0, 3.0, 1.0, 0.0, 1.5, -2.0, 0.5];
    Dense::new(6, 2, values).unwrap().into()
}

fn objective<'a>(rows: &'a Matrix, loss: Loss, weights: Option<&'a [f64]>) -> Objective<'a> {
    let (samples, line) =
        (Samples::new(rows, &LABELS, weights), Architecture::new(2, &[], 1, false));
    Objective::new(samples.unwrap(), line.unwrap(), loss, Penalty { l2: 0.1, nonconvex: 0.0 })
        .unwrap()
}

/// Solves in one go, and checks that a run saved and restored on the way ends on the same bits.
fn solve_and_resume<P, S>(solver: S, problem: &mut P, tolerance: f64) -> Vec<f64>
where
    S: Solver<P, Real = f64> + Serialize + DeserializeOwned,
{
    let limits = |passes| Limits::new(Budget::Passes(passes)).tolerance(tolerance);
    let whole = Run::new(solver.clone()).advance(problem, &limits(5000.0)).unwrap();
    let mut run = Run::new(solver);
    let part = run.advance(problem, &limits(2.5)).unwrap();
    assert!(part.status == Status::NotConverged && part.work.samples <= 15);
    let mut run: Run<S> = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
    let resumed = run.advance(problem, &limits(5000.0)).unwrap();
    assert_eq!(
        (resumed.status, &resumed.x, resumed.work),
        (Status::Converged, &whole.x, whole.work)
    );
    whole.x.as_slice().to_vec()
}

#[rstest]
fn all_four_solvers_agree(
    #[values(Loss::Logistic, Loss::SquaredHinge, Loss::Huber { scale: 0.3 })] loss: Loss,
) {
    let (rows, start) = (rows(), [0.0; 2]);
    let mut sum =
        RidgeSum::new(&rows, 0.1, |i, t| (loss.value(t, LABELS[i]), loss.slope(t, LABELS[i])))
            .unwrap();
    let sdca = solve_and_resume(Sdca::new(&sum, &[0.0; 6], 1).unwrap(), &mut sum, 1e-20);
    let problem = &mut Problem::new(objective(&rows, loss, None));
    let found = [
        solve_and_resume(Svrg::new(problem, &start, 0.02, 12.0, 1).unwrap(), problem, 1e-10),
        solve_and_resume(AverageGradient::saga(problem, &start, 0.02, 1).unwrap(), problem, 1e-10),
        solve_and_resume(AverageGradient::sag(problem, &start, 0.02, 1).unwrap(), problem, 1e-10),
    ];
    assert!(found.iter().all(|x| (x[0] - sdca[0]).hypot(x[1] - sdca[1]) < 1e-8), "{found:?}");
}

#[test]
fn a_step_too_long_is_reported_as_divergence() {
    let (mut problem, limits) =
        (Problem::new(Quadratics::v(5).sum()), Limits::new(Budget::Passes(300.0)));
    let svrg = Svrg::new(&mut problem, &[1.0, 1.0], 3.0, 5.0, 0).unwrap();
    assert_eq!(Run::new(svrg).advance(&mut problem, &limits).unwrap().status, Status::Diverged);
    let saga = AverageGradient::saga(&mut problem, &[1.0, 1.0], 3.0, 0).unwrap();
    assert_eq!(Run::new(saga).advance(&mut problem, &limits).unwrap().status, Status::Diverged);
}

#[test]
fn svrg_counts_a_snapshot_once_and_works_in_f32() {
    let calls = std::cell::Cell::new(0);
    let sum = FiniteSum::<f32>::new(50, |x, i, mut gradient| {
        calls.set(calls.get() + 1);
        gradient[0] = x[0] - i as f32;
    });
    let mut problem = Problem::new(sum.with_loss(|x, i| (x[0] - i as f32).powi(2) / 2.0));
    let solver = Svrg::new(&mut problem, &[0.0], 0.05, 20.0, 0).unwrap();
    let limits = Limits::new(Budget::Passes(100.0)).tolerance(1e-5);
    let outcome = Run::new(solver).advance(&mut problem, &limits).unwrap();
    assert!(outcome.status == Status::Converged && (outcome.x[0] - 24.5).abs() < 1e-3);
    assert_eq!(outcome.work.extra_gradients, 50);
    assert_eq!(outcome.work.gradients + outcome.work.extra_gradients, calls.get());
}

fn allocations_in_steps<P>(mut solver: impl Solver<P>, problem: &mut P) -> u64 {
    let mut take = |steps| (0..steps).for_each(|_| solver.step(problem));
    // The first steps size the oracle's buffers.
    take(10);
    allocation_counter::measure(|| take(200)).count_total
}

#[test]
fn steps_do_not_allocate() {
    let (v, instance) = (Quadratics::v(5), SlowForSdca::new(5, 2.0, 1.0).unwrap());
    let (sampled, plain) = (&mut Problem::new(v.sampled()), &mut Problem::new(v.sum()));
    let sum = &mut instance.ridge_sum().unwrap();
    let counts = [
        allocations_in_steps(Svrg::new(sampled, &[1.0; 2], 0.01, 5.0, 0).unwrap(), sampled),
        allocations_in_steps(AverageGradient::saga(plain, &[1.0; 2], 0.01, 0).unwrap(), plain),
        allocations_in_steps(Sdca::new(sum, &[1.0; 5], 0).unwrap(), sum),
    ];
    assert_eq!(counts, [0; 3]);
}

#[test]
fn sample_weights_are_never_silently_dropped() {
    let rows = rows();
    let weighted = || objective(&rows, Loss::Logistic, Some(&[1.0, 1.0, 9.0, 1.0, 1.0, 1.0]));
    let saga = AverageGradient::saga(&mut Problem::new(weighted()), &[0.0; 2], 0.1, 0);
    assert!(matches!(saga, Err(Error::Unsupported { .. })));
    assert!(matches!(Importance::new(weighted(), &[1.0; 6]), Err(Error::Unsupported { .. })));
    let problem = &mut Problem::new(weighted());
    solve_and_resume(Svrg::new(problem, &[0.0; 2], 0.1, 12.0, 0).unwrap(), problem, 1e-10);
}

#[test]
fn bad_settings_are_errors() {
    let (v, rows) = (Quadratics::v(5), rows());
    let mut problem = Problem::new(v.sum());
    let sum = RidgeSum::new(&rows, 1.0, |_, t| (t, 1.0)).unwrap();
    let cases = [
        (Svrg::new(&mut problem, &[0.0; 2], 0.0, 5.0, 0).err(), "the step"),
        (Svrg::new(&mut problem, &[0.0; 2], 0.1, 0.5, 0).err(), "epoch length"),
        (Svrg::new(&mut problem, &[f64::NAN; 2], 0.1, 5.0, 0).err(), "entry 0"),
        (Svrg::new(&mut Problem::new(Wave::default()), &[0.0], 0.1, 5.0, 0).err(), "finite number"),
        (AverageGradient::sag(&mut problem, &[0.0; 2], f64::NAN, 0).err(), "the step"),
        (Importance::new(v.sum(), &[1.0; 4]).err(), "4 entries"),
        (Importance::new(v.sum(), &[1.0, 0.0, 1.0, 1.0, 1.0]).err(), "odds"),
        (Conditioning::new(&[], &[], 1.0).err(), "smoothness"),
        (Conditioning::new(&[1.0], &[1.0], 0.0).err(), "μ"),
        (v.conditioning().theorem_1(1.0 / 16.0, 1e6).err(), "the step"),
        (v.conditioning().theorem_1(0.01, 10.0).err(), "rate"),
        (v.conditioning().corollary_2().epochs(0.0).err(), "accuracy"),
        (LowerBound::new(10, 31.0, 1.0, 1.0).err(), "L/μ"),
        (SlowForSdca::new(2, 2.0, 1.0).err(), "terms"),
        (SlowForSdca::new(5, 1.0, 1.0).err(), "L − μ"),
        (RidgeSum::new(&rows, 0.0, |_, t| (t, 1.0)).err(), "ridge"),
        (Sdca::new(&sum, &[0.0; 5], 0).err(), "dual start"),
    ];
    for (error, topic) in cases {
        assert!(
            error.as_ref().is_some_and(|e| e.to_string().contains(topic)),
            "{topic}: {error:?}"
        );
    }
}
