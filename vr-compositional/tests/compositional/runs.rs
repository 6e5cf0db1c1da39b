//! Whole runs: automatic steps, statuses, the domain, mirror steps, resuming and bad input.

use allocation_counter::measure;
use rstest::rstest;
use vr_compositional::{Closures, Composed, Inner, Outer, Source, Tracking, minimize};
use vr_core::{Budget, Error, Limits, Method, Preset, Real, Run, Solver, Status};
use vr_mirror::{Entropy, L1, NonNegative, pair};

pub type Sums<F = f64> = Closures<'static, usize, usize, F>;

/// The i-th of 90 matrices, whose mean is [[2, 1], [0, 1]].
pub fn matrix(i: usize) -> [[f64; 2]; 2] {
    let [a, b] = [i % 3, i / 3 % 3].map(|k| k as f64 - 1.0);
    [[2.0 + a, 1.0 + b], [b, 1.0 - a]]
}

/// The mean of two targets is (3, 1).
pub const TARGETS: [[f64; 2]; 2] = [[4.0, 0.0], [2.0, 2.0]];

/// F = unit·E‖E Aᵢ·x − bⱼ‖²/2, which is least at (1, 1). The gradient of f₁ is `slope` times its
/// due.
pub fn least_squares<F: Real>(unit: f64, slope: f64) -> Sums<F> {
    let a = |i: usize, row: usize, column: usize| F::of(matrix(i)[row][column]);
    let inner = Inner::new(
        Source::indices(90),
        2,
        move |x, &i, mut out| (0..2).for_each(|r| out[r] = a(i, r, 0) * x[0] + a(i, r, 1) * x[1]),
        move |_, v, &i, mut out| {
            (0..2).for_each(|c| out[c] = a(i, 0, c) * v[0] + a(i, 1, c) * v[1])
        },
    );
    let outer = Outer::new(Source::indices(2), move |y, &j, mut out| {
        (0..2).for_each(|r| out[r] = F::of(unit * slope) * (y[r] - F::of(TARGETS[j][r])));
    });
    let value = move |y: f64, target: f64| F::of(unit * (y - target).powi(2) / 2.0);
    let outer =
        outer.with_value(move |y, &j| (0..2).map(|r| value(y[r].wide(), TARGETS[j][r])).sum());
    Closures::new(inner, outer)
}

pub fn steps(count: u64) -> Limits {
    Limits::new(Budget::Steps(count))
}

type Start = fn(&mut Composed<Sums>, &[f64], &Method) -> Result<Tracking, Error>;

/// Every estimator of Algorithm 4 but the biased η = 1, and SCGD in its place.
fn solvers() -> [(Start, Method); 7] {
    Preset::ALL.map(|preset| {
        let start: Start = if preset == Preset::Sgd { Tracking::scgd } else { Tracking::new };
        (start, preset.into())
    })
}

#[rstest]
fn every_estimator_finds_the_solution_in_any_units(#[values(1e-6, 1.0, 1e6)] unit: f64) {
    for (start, method) in solvers() {
        let mut problem = Composed::new(least_squares(unit, 1.0));
        let tolerance = if method.preset.restarts() { 1e-9 } else { 3e-3 };
        let mut run = Run::new(start(&mut problem, &[0.0, 0.0], &method).unwrap());
        let outcome = run.advance(&mut problem, &steps(100_000).tolerance(tolerance)).unwrap();
        assert_eq!(outcome.status, Status::Converged, "{method:?}");
        assert!(outcome.x.add_scalar(-1.0).norm() < 10.0 * tolerance, "{method:?}");
    }
}

#[test]
fn without_an_average_of_the_inner_value_a_bias_remains() {
    // F = exp(E(x + ζ)) − x with ζ = ±1 is least at 0. One sample in the exponent moves that.
    let end = |start: Start| {
        let value = |x: vr_core::nalgebra::DVectorView<f64>, j: usize| x[0] + 2.0 * j as f64 - 1.0;
        let inner = Inner::new(
            Source::indices(2),
            1,
            move |x, &j, mut out| out[0] = value(x, j),
            |_, v, _, mut out| out[0] = v[0],
        );
        let outer = Outer::new(Source::indices(1), |y, _, mut out| out[0] = f64::exp_m1(y[0]));
        let mut problem = Composed::new(Closures::new(inner, outer));
        let solver = start(&mut problem, &[1.0], &Method::sgd().step(0.003)).unwrap();
        Run::new(solver).advance(&mut problem, &steps(30_000)).unwrap().x[0]
    };
    assert!(
        (end(Tracking::new) + 1f64.cosh().ln()).abs() < 0.1 && end(Tracking::scgd).abs() < 0.06
    );
}

#[test]
fn single_precision_converges() {
    let (mut problem, limits) =
        (Composed::new(least_squares(1.0, 1.0)), steps(5000).tolerance(1e-4));
    let outcome = minimize(&mut problem, &[0.0_f32; 2], &Method::spider(), &limits).unwrap();
    assert_eq!(outcome.status, Status::Converged);
}

#[test]
fn x_takes_a_mirror_step() {
    let step = pair(Entropy, L1(1.0), NonNegative).unwrap();
    let mut problem = Composed::with_step(least_squares(1.0, 1.0), step);
    let limits = steps(20_000).tolerance(1e-8);
    let outcome = minimize(&mut problem, &[0.5_f64, 0.5], &Method::page(), &limits).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!(
        (outcome.x[0] - 1.0).abs() < 1e-6 && (outcome.x[1] - 0.5).abs() < 1e-6,
        "{}",
        outcome.x
    );
}

#[test]
fn the_inner_value_is_kept_in_the_domain() {
    // F = √(E aᵢx² + 0.01). No sample is below 0.01, but the recursion's differences go there.
    let status = |floor: f64| {
        let a = [0.0, 0.0, 3.0];
        let inner = Inner::<_>::new(
            Source::indices(3),
            1,
            |x, &i, mut out| out[0] = a[i] * x[0] * x[0] + 0.01,
            |x, v, &i, mut out| out[0] = 2.0 * a[i] * x[0] * v[0],
        );
        let outer = Outer::<_>::new(Source::indices(1), |y, _, mut out| out[0] = 0.5 / y[0].sqrt())
            .with_value(|y, _| y[0].sqrt())
            .confined_by(|mut y| y[0] = y[0].max(floor));
        let mut problem = Composed::new(Closures::new(inner, outer));
        let method = Method::spider().step(0.02).epochs(vr_core::Epochs::Every(30));
        let run =
            |seed| minimize(&mut problem, &[1.0], &method.seed(seed), &steps(9000).tolerance(1e-6));
        (0..20).map(run).map(|outcome| outcome.unwrap().status).collect::<Vec<_>>()
    };
    assert!(status(f64::NEG_INFINITY).contains(&Status::Diverged));
    assert_eq!(status(0.01), [Status::Converged; 20]);
}

#[rstest]
#[case::good(1.0, Status::Converged)]
#[case::oscillating(3.0, Status::Cycling)]
#[case::crawling(1e-5, Status::NotConverged)]
#[case::far_too_long(1e3, Status::Diverged)]
fn a_given_step_gets_a_truthful_status(#[case] step: f64, #[case] expected: Status) {
    // F = √(1 + x²).
    let one = || Source::indices(1);
    let inner = Inner::new(one(), 1, |x, _, mut y| y[0] = x[0], |_, v, _, mut h| h[0] = v[0]);
    let outer = Outer::<_>::new(one(), |y, _, mut out| out[0] = y[0] / y[0].hypot(1.0));
    let mut problem = Composed::new(Closures::new(inner, outer.with_value(|y, _| y[0].hypot(1.0))));
    let outcome =
        minimize(&mut problem, &[2.0], &Method::sarah().step(step), &steps(999).tolerance(1e-9));
    assert_eq!(outcome.unwrap().status, expected);
}

#[test]
fn noise_is_not_called_cycling() {
    for seed in 0..20 {
        let (mut problem, method) =
            (Composed::new(least_squares(1.0, 1.0)), Method::new2().step(0.1));
        let outcome = minimize(&mut problem, &[0.0_f64; 2], &method.seed(seed), &steps(500));
        assert_eq!(outcome.unwrap().status, Status::Budget);
    }
}

#[test]
fn a_resumed_run_continues_bit_for_bit() {
    for (start, method) in solvers() {
        let mut problem = Composed::new(least_squares(1.0, 1.0));
        let mut run =
            Run::new(start(&mut problem, &[0.0; 2], &method.random_iterate(true)).unwrap());
        let whole = run.clone().advance(&mut problem, &steps(900)).unwrap();
        let _ = run.advance(&mut problem, &steps(333)).unwrap();
        run = serde_json::from_value(serde_json::json!(run)).unwrap();
        let resumed = run.advance(&mut problem, &steps(900)).unwrap();
        assert_eq!((whole.x, whole.work), (resumed.x, resumed.work));
    }
}

#[test]
fn steps_do_not_allocate() {
    for (start, method) in solvers() {
        let mut problem = Composed::new(least_squares(1.0, 1.0));
        let mut solver = start(&mut problem, &[0.0; 2], &method).unwrap();
        let counts =
            [10, 300].map(|count| measure(|| (0..count).for_each(|_| solver.step(&mut problem))));
        assert_eq!(counts[1].count_total, 0, "{method:?}");
    }
}

#[test]
fn the_checker_finds_a_wrong_outer_gradient() {
    let check =
        |slope| Composed::new(least_squares(1.0, slope)).check_gradient(&[0.3, 0.7]).unwrap();
    assert_eq!((check(1.0).len(), check(1.01).len()), (0, 2));
}

#[test]
fn scgd_refuses_what_it_cannot_use() {
    let mut problem = Composed::new(least_squares::<f64>(1.0, 1.0));
    let found = [Method::spider(), Method::sgd().momentum(0.0)]
        .map(|method| Tracking::scgd(&mut problem, &[0.0; 2], &method).unwrap_err().to_string());
    assert_eq!(found[0], "SCGD and spider cannot be set together");
    assert_eq!(found[1], "the momentum of SCGD must be in (0, 1], but is 0");
}
