//! Budgets, tolerances and divergence: the status tells the truth.

use rstest::rstest;
use vr_core::{Budget, FiniteSum, Limits, Method, Preset, Solver, Status, Work, minimize};

use crate::regression::{CAUCHY, ROWS, SQUARED, START, fresh_run, methods};

#[rstest]
#[case(Budget::Steps(0), 0, |work: Work| work.steps)]
#[case(Budget::Steps(123), 123, |work: Work| work.steps)]
#[case(Budget::Samples(10), 10, |work: Work| work.samples)]
#[case(Budget::Samples(4321), 4321, |work: Work| work.samples)]
#[case(Budget::Gradients(4321), 4321, |work: Work| work.gradients)]
#[case(Budget::Passes(7.5), 15 * ROWS as u64 / 2, |work: Work| work.samples)]
fn a_budget_is_used_up_and_never_exceeded(
    #[case] budget: Budget,
    #[case] most: u64,
    #[case] spent: fn(Work) -> u64,
) {
    for method in methods() {
        let (mut problem, mut run) = fresh_run(&method);
        let outcome = run.advance(&mut problem, &Limits::new(budget)).unwrap();
        let next = spent(run.solver().next_cost(&problem));
        assert_eq!(outcome.status, Status::Budget, "{method:?}");
        assert!(spent(outcome.work) <= most && spent(outcome.work) + next > most, "{method:?}");
        assert_eq!(outcome.assessment.objective, Some(SQUARED.objective(outcome.x.as_slice())));
    }
}

#[test]
fn the_tightest_budget_stops_the_run() {
    let sgd = Method::sgd().step(0.05).batch(10);
    let steps = |limits| minimize(SQUARED.sum(true), &START, &sgd, &limits).unwrap().work.steps;
    assert_eq!(steps(Limits::new(Budget::Steps(30)).and(Budget::Samples(200))), 20);
    assert_eq!(steps(Limits::new(Budget::Steps(10)).and(Budget::Steps(30))), 10);
    assert_eq!(steps(Limits::new(Budget::Steps(30)).and(Budget::Seconds(0.0))), 0);
}

#[test]
fn a_time_budget_ends_a_run_that_has_no_other() {
    let limits = Limits::new(Budget::Seconds(0.01));
    let outcome = minimize(SQUARED.stream(true), &START, &Method::sgd(), &limits).unwrap();
    assert!(outcome.status == Status::Budget && outcome.seconds >= 0.01);
}

#[test]
fn every_gradient_is_counted_once() {
    for method in methods() {
        let mut calls = 0;
        let counted = FiniteSum::new(ROWS as u32, |x, i, out| {
            calls += 1;
            SQUARED.gradient(x, i, out);
        });
        let limits = Limits::new(Budget::Steps(300)).tolerance(1e-6);
        let work = minimize(counted, &START, &method, &limits).unwrap().work;
        assert_eq!(work.gradients + work.extra_gradients, calls, "{method:?}");
    }
}

#[rstest]
fn converged_means_that_the_exact_gradient_says_so(#[values(true, false)] is_relative: bool) {
    let (limits, goal) = (Limits::new(Budget::Steps(2000)), 1e-7);
    let limits = if is_relative {
        limits.tolerance(goal / SQUARED.gradient_norm(&START))
    } else {
        limits.absolute_tolerance(goal)
    };
    for method in methods() {
        let outcome = minimize(SQUARED.sum(true), &START, &method, &limits).unwrap();
        let norm = SQUARED.gradient_norm(outcome.x.as_slice());
        let expected =
            if method.preset.restarts() { Status::Converged } else { Status::NotConverged };
        assert_eq!((outcome.status, norm <= goal), (expected, method.preset.restarts()));
        assert!((outcome.assessment.gradient_norm.unwrap() - norm).abs() < 1e-12, "{method:?}");
    }
}

#[test]
fn standing_still_is_not_converging() {
    let limits = Limits::new(Budget::Steps(500)).tolerance(1e-3);
    let method = Method::sarah().step(1e-30);
    let outcome = minimize(SQUARED.sum(true), &[1.0_f32; 4], &method, &limits).unwrap();
    assert_eq!((outcome.status, outcome.x.as_slice()), (Status::NotConverged, &[1.0; 4][..]));
}

#[test]
fn a_start_at_the_minimum_has_converged() {
    for method in methods() {
        let bowl = FiniteSum::new(3, |x, _, mut gradient| gradient[0] = x[0]);
        let limits = Limits::new(Budget::Steps(100)).tolerance(1e-6);
        let outcome = minimize(bowl, &[0.0], &method, &limits).unwrap();
        assert_eq!((outcome.status, outcome.work.steps), (Status::Converged, 0));
    }
}

#[rstest]
fn too_long_a_step_diverges_and_stops_early(
    #[values(true, false)] has_loss: bool,
    #[values(3.0, 1e100)] step: f64,
) {
    let limits = Limits::new(Budget::Steps(100_000));
    for preset in Preset::ALL {
        let method = Method::from(preset).step(step);
        for outcome in [
            minimize(SQUARED.sum(has_loss), &START, &method, &limits).unwrap(),
            minimize(SQUARED.stream(has_loss), &START, &method, &limits).unwrap(),
        ] {
            assert!(outcome.status == Status::Diverged && outcome.work.steps < 1000, "{outcome:?}");
        }
    }
}

#[test]
fn an_oracle_of_nan_diverges() {
    for method in methods() {
        let broken = FiniteSum::new(9, |_, _, mut gradient| gradient.fill(f64::NAN));
        let outcome = minimize(broken, &START, &method, &Limits::new(Budget::Steps(999))).unwrap();
        assert_eq!(outcome.status, Status::Diverged, "{method:?}");
    }
}

#[rstest]
fn a_runaway_iterate_never_converges(#[values(true, false)] has_loss: bool) {
    let mut vanishing_gradients = 0;
    for preset in Preset::ALL {
        for (seed, step) in (0..).zip([3.0, 10.0, 30.0, 1e2, 1e3, 1e4, 1e6, 1e9, 1e12]) {
            for tolerance in [1e-2, 1e-4] {
                let limits = Limits::new(Budget::Steps(500)).tolerance(tolerance);
                let method = Method::from(preset).step(step).seed(seed);
                let outcome = minimize(CAUCHY.sum(has_loss), &START, &method, &limits).unwrap();
                let x = outcome.x.as_slice();
                if CAUCHY.objective(x) > CAUCHY.objective(&START) {
                    assert_ne!(outcome.status, Status::Converged, "{method:?} ends at {x:?}");
                    let ratio = CAUCHY.gradient_norm(x) / CAUCHY.gradient_norm(&START);
                    vanishing_gradients += u32::from(ratio <= tolerance);
                }
            }
        }
    }
    assert!(vanishing_gradients >= 20, "only {vanishing_gradients} runs could have misled");
}

#[rstest]
fn gradients_alone_keep_an_automatic_step_from_climbing(
    #[values(Preset::Sarah, Preset::Page, Preset::Spider)] preset: Preset,
) {
    // A line through five points and an outlier has a worse stationary point near the outlier.
    let y = [1.0, 3.0, 5.0, -40.0, 9.0, 11.0];
    let residual = |line: &[f64], i: usize| line[0] * i as f64 + line[1] - y[i];
    let objective = |line: &[f64]| (0..6).map(|i| vr_testkit::rho(residual(line, i))).sum::<f64>();
    for seed in 0..20 {
        let sum = vr_core::FiniteSum::new(6, |line, i, mut gradient| {
            let slope = vr_testkit::rho_prime(residual(line.as_slice(), i));
            gradient.copy_from_slice(&[slope * i as f64, slope]);
        });
        let limits = Limits::new(Budget::Passes(10_000.0)).tolerance(1e-6);
        let outcome =
            minimize(sum, &[0.0, 0.0], &Method::from(preset).seed(seed), &limits).unwrap();
        assert_eq!(outcome.status, Status::Converged, "seed {seed}");
        assert!(objective(outcome.x.as_slice()) < objective(&[0.0, 0.0]), "seed {seed}");
    }
}

#[test]
fn a_short_blow_up_is_divergence_even_without_a_loss() {
    let (method, limits) = (Method::sgd().step(3.0), Limits::new(Budget::Steps(15)));
    let outcome = minimize(SQUARED.sum(false), &START, &method, &limits).unwrap();
    assert_eq!(outcome.status, Status::Diverged);
}

#[rstest]
fn stable_noise_is_not_divergence_in_any_unit(#[values(1e-3, 1.0, 1e5)] unit: f64) {
    let sum = vr_core::FiniteSum::new(100, |x, i, mut g| g[0] = x[0] - unit * (i as f64 - 49.5));
    let (method, limits) = (Method::sgd().step(0.1), Limits::new(Budget::Steps(500)));
    assert_eq!(minimize(sum, &[0.0], &method, &limits).unwrap().status, Status::Budget);
}

#[test]
fn batches_without_curvature_do_not_mislead_the_probe() {
    // All terms but the first are linear, so a batch of one rarely has a longest safe step.
    let sum =
        vr_core::FiniteSum::new(8, |x, i, mut g| g[0] = if i == 0 { 8.0 * x[0] } else { 1.0 });
    let (step, _) = vr_core::Problem::new(sum).probe_step(&[1.0], 1, vr_core::generator(0, 0));
    assert!((1.0 / 32.0..=1.0 / 16.0).contains(&step), "{step}");
}
