//! Lemma 3.22 and Theorem 3.23, on the shipped solver and on broken ones.

use vr_compositional::{Composed, Constants, Level, Tracking};
use vr_core::{Goal, Plan, PlanError, Run, Setup, Solver};
use vr_testkit::{Comparison, Field, Variant, compare};

use crate::instances::{Fields, START, constants_of_c, instance_c};

/// The means of A_t, B_t, ‖h_t‖² and ‖∇F(x_t)‖² along one path. `exact(x, y)` gives F₂(x) and
/// ∇F₂(x)ᵀ∇F₁(y).
fn means(
    mut problem: Composed<Fields>,
    start: f64,
    plan: &Plan,
    seed: u64,
    exact: impl Fn(f64, f64) -> (f64, f64),
) -> [f64; 4] {
    let mut solver =
        Tracking::with_schedule(&mut problem, &[start], plan.parameters, seed).unwrap();
    let mut means = [0.0; 4];
    for _ in 0..plan.work.steps {
        let x = solver.x()[0];
        solver.step(&mut problem);
        let (y, h) = (solver.y()[0], solver.estimate()[0]);
        let (inner, product) = exact(x, y);
        let terms = [h - product, y - inner, h, exact(x, inner).1];
        means
            .iter_mut()
            .zip(terms)
            .for_each(|(mean, term)| *mean += term * term / plan.work.steps as f64);
    }
    means
}

/// The lemma's two inequalities and the theorem, on instance C in setup (ii).
fn claims(variant: Variant) -> [Comparison; 3] {
    let constants = constants_of_c();
    let Constants { outer, inner, inner_variance, .. } = constants;
    let plan = constants.plan(Setup::NEW2, Goal::Steps(4000)).unwrap();
    let (theorem, horizon) = (constants.theorem().unwrap(), plan.step * 4000.0);
    compare(100, |seed| {
        let problem = instance_c().with(variant, seed);
        let [a, b, h, gradient] = means(problem, START, &plan, seed, |x, y| (x, y.sin()));
        let leaked = 12.0 * (inner.lipschitz * outer.smoothness).powi(2) * inner_variance;
        let share = (inner.lipschitz / theorem.average_smoothness).powi(2);
        [
            (a, (constants.product_variance() + leaked) / horizon + 2.0 * theorem.rho_a * h),
            (b, inner_variance / horizon + theorem.rho_a * share * h),
            (gradient, plan.bound),
        ]
    })
}

#[test]
fn lemma_3_22_and_theorem_3_23_hold() {
    for (found, ratio) in claims(Variant::Correct).iter().zip([0.010, 0.27, 0.155]) {
        assert!(found.accepted() && (found.ratio() / ratio - 1.0).abs() < 0.25, "{found}");
    }
}

#[test]
fn lemma_3_22_rejects_broken_estimators() {
    for variant in [Variant::Fresh, Variant::Stale] {
        let [a, b, _] = claims(variant);
        assert!(a.rejected() && b.rejected(), "{variant:?}: {a}, {b}");
    }
    let [_, b, _] = claims(Variant::NoCorrection);
    assert!(b.rejected(), "{b}");
}

#[test]
fn the_variance_must_be_that_of_the_jacobian() {
    // f₁ = y and f₂ = (1 − cos 10x ± sin 10x)/10.
    let sign = |j: u32| 1.0 - 2.0 * f64::from(j);
    let fields = || Fields {
        length: 1,
        inner: Field::new(2, 1, move |x, _, j, q| {
            q[0] = (1.0 - (10.0 * x[0]).cos() + sign(j) * (10.0 * x[0]).sin()) / 10.0;
        }),
        product: Field::new(2, 1, move |x, _, j, q| {
            q[0] = (10.0 * x[0]).sin() + sign(j) * (10.0 * x[0]).cos();
        }),
    };
    let with_variance = |derivative_variance| Constants {
        outer: Level { lipschitz: 1.0, smoothness: 0.0, derivative_variance: 0.0 },
        inner: Level { lipschitz: 2f64.sqrt(), smoothness: 200f64.sqrt(), derivative_variance },
        inner_variance: 0.01,
        initial_gap: 0.0,
    };
    let [printed, corrected] = [0.01, 1.0]
        .map(|variance| with_variance(variance).plan(Setup::SPIDER, Goal::Steps(3000)).unwrap());
    let [lemma_printed, lemma, theorem_printed, theorem] = compare(10, |seed| {
        let exact = |x: f64, _| ((1.0 - (10.0 * x).cos()) / 10.0, (10.0 * x).sin());
        let [a, _, h, gradient] =
            means(fields().with(Variant::Correct, seed), 0.0, &corrected, seed, exact);
        let allowed = |variance: f64| 2.0 * variance / (corrected.step * 3000.0) + h / 12.0;
        [
            (a, allowed(0.01)),
            (a, allowed(1.0)),
            (gradient, printed.bound),
            (gradient, corrected.bound),
        ]
    });
    assert!(lemma_printed.rejected() && lemma.accepted(), "{lemma_printed}, {lemma}");
    assert!(theorem_printed.rejected() && theorem.accepted(), "{theorem_printed}, {theorem}");
}

#[test]
fn a_plan_counts_both_estimators() {
    let plan = constants_of_c().plan(Setup::NEW1, Goal::Samples(20_000)).unwrap();
    let mut problem = instance_c().with(Variant::Correct, 0);
    let solver = Tracking::new(&mut problem, &[START], &plan.method).unwrap();
    let work = Run::new(solver).advance(&mut problem, &plan.limits()).unwrap().work;
    assert_eq!((work.samples, work.gradients), (plan.work.samples, plan.work.gradients));
    assert!((15_000..=20_000).contains(&work.samples), "{work:?}");
}

#[test]
fn a_plan_outside_the_theorem_is_refused() {
    let short = constants_of_c().plan(Setup::NEW2, Goal::Steps(20));
    assert!(matches!(short, Err(PlanError::ShortHorizon { least: 1.0, .. })), "{short:?}");
    assert!(Constants { inner_variance: -1.0, ..constants_of_c() }.theorem().is_err());
}
