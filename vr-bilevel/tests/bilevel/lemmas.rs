//! Lemmas 3.4, 3.6 and 3.7 and Theorem 3.8, along paths of the shipped solver.

use rstest::rstest;
use vr_bilevel::{
    Algorithm, BilevelProblem, Constants, Form, Neumann, Settings, check_derivatives, minimize,
};
use vr_core::{Goal, Method, Plan, Setup, Status, Theorem};
use vr_testkit::{Comparison, compare};

use crate::instance::{
    B, B_CONSTANTS, Derivatives, Mistake, Path, Scalar, Transition, b_mean_hypergradient, mean,
};

#[test]
fn the_constants_of_b_are_those_worked_out_by_hand() {
    assert!((B_CONSTANTS.upper_average_smoothness(3).powi(2) - 93.4).abs() < 0.05);
    assert!((B_CONSTANTS.upper_variance(Form::Truncated, 3) - 4.89).abs() < 0.005);
    assert!((B_CONSTANTS.surrogate_lipschitz() - 1.83).abs() < 0.005);
}

#[test]
fn lemma_3_4_is_tight() {
    // f = 1 − cos y and g = (y − 10x)²/2.
    let steep = Derivatives {
        upper: |_, y, _| 1.0 - y.cos(),
        upper_in_x: |_, _, _| 0.0,
        lower_in_y: |x, y, _| y - 10.0 * x,
        hessian: |_, _, _| 1.0,
        cross: -10.0,
        ..B
    };
    let constants = Constants {
        l_fy: 1.0,
        c_fy: 1.0,
        mu_g: 1.0,
        l_g: 1.0,
        c_gxy: 10.0,
        ..Constants::default()
    };
    let mut problem = BilevelProblem::new(Scalar::new(steep, Mistake::None));
    assert_eq!(check_derivatives(&mut problem, &[0.03], &[0.4]).unwrap(), []);
    let [a, b] =
        [-1e-4, 1e-4].map(|x| problem.hypergradient(&[x], &[1.0], 1e-10).unwrap().unwrap());
    let is_tight = |found: f64, bound: f64| (0.999..1.0 + 1e-6).contains(&(found / bound));
    assert!(is_tight((b.y[0] - a.y[0]) / 2e-4, constants.solution_lipschitz()));
    assert!((b.y[0] - a.y[0]) / 2e-4 > 9.0 * constants.l_g / constants.mu_g, "the printed L_y");
    assert!(
        (0.9..=1.0).contains(&((b.gradient[0] - a.gradient[0]) / 2e-4 / constants.smoothness()))
    );

    // With H = L_g, one term of the series is the exact surrogate.
    let settings = algorithm_2(1, 1.0, Method::sgd().step(1.0).batch(1), 1e-300);
    let surrogate =
        Path::new(Scalar::new(steep, Mistake::None), (0.0, 1e-3), &settings).advance().h_f;
    assert!(is_tight(surrogate / 1e-3, constants.surrogate_lipschitz()));
}

fn algorithm_2(terms: usize, scale: f64, method: Method, beta: f64) -> Settings {
    Settings::from(Algorithm::Neumann(Neumann::printed(Form::Truncated, terms, scale)))
        .method(method)
        .lower_step(beta)
}

/// Setup (ii) on B, with ρ_A = c_β = 0.1 and T = 2000.
fn b_plan() -> Plan {
    let theorem = Theorem::new(B_CONSTANTS.upper_average_smoothness(3), 0.1, 1.0, 1.0);
    theorem.plan(Setup::NEW2, Goal::Steps(2000)).unwrap()
}

fn b_path(problem: Derivatives, mistake: Mistake, seed: u64) -> Vec<Transition> {
    let plan = b_plan();
    let settings = algorithm_2(3, B_CONSTANTS.l_g, plan.method.seed(seed), plan.step / 0.1);
    Path::new(Scalar::new(problem, mistake), (2.0, 0.0), &settings).take(2001)
}

fn lemma_3_6(mistake: Mistake) -> [Comparison; 2] {
    let horizon = b_plan().step * 2000.0;
    let ratio =
        (B_CONSTANTS.lower_average_smoothness() / B_CONSTANTS.upper_average_smoothness(3)).powi(2);
    compare(30, |seed| {
        let path = b_path(B, mistake, seed);
        let (first, later) = (&path[..2000], &path[1..]);
        // The sum of h_g starts at t = 0, since A₁ depends on h₀.
        let moves = 0.1 * mean(first, |t| t.h_f.powi(2))
            + 10.0 * 2001.0 / 2000.0 * mean(&path, |t| t.h_g.powi(2));
        let upper = mean(first, |t| (t.h_f - b_mean_hypergradient(t.next_y, 3)).powi(2));
        let lower = mean(later, |t| (t.h_g - 2.0 * (t.y - t.x)).powi(2));
        [
            (upper, B_CONSTANTS.upper_variance(Form::Truncated, 3) / horizon + moves),
            (lower, B_CONSTANTS.variance_g / horizon + ratio * moves),
        ]
    })
}

#[test]
fn lemma_3_6_holds_and_rejects_broken_estimators() {
    let [upper, lower] = lemma_3_6(Mistake::None);
    assert!(upper.accepted() && lower.accepted(), "{upper}, {lower}");
    for mistake in [Mistake::Fresh, Mistake::Stale(2.0, 0.0)] {
        let [upper, lower] = lemma_3_6(mistake);
        assert!(upper.rejected() || lower.rejected(), "{mistake:?}: {upper}, {lower}");
    }
}

/// Lemma 3.7's left side over its right, on one path of a problem with y* = x and ∇ᵧG =
/// `curvature`·(y − x). The corrected lemma has μ_g L_g for `m`, and the printed one μ_g.
fn lemma_3_7(
    path: &[Transition],
    constants: Constants,
    m: f64,
    (alpha, beta): (f64, f64),
    curvature: f64,
) -> f64 {
    let (first, later) = (&path[..path.len() - 1], &path[1..]);
    let (c_g, c_beta) = (m / (constants.mu_g + constants.l_g), alpha / beta);
    let left = mean(first, |t| (t.next_y - t.x).powi(2)) + mean(later, |t| t.h_g.powi(2)) / m;
    let right = 2.0 / (c_g * beta * first.len() as f64) * (path[0].next_y - path[0].x).powi(2)
        + (2.0 * constants.solution_lipschitz() * c_beta / c_g).powi(2)
            * mean(first, |t| t.h_f.powi(2))
        + (4.0 / m + 2.0 / (c_g * c_g))
            * mean(later, |t| (t.h_g - curvature * (t.y - t.x)).powi(2));
    left / right
}

#[test]
fn lemma_3_7_holds_on_every_path_unless_y_climbs() {
    let (steps, m) = ((b_plan().step, b_plan().step / 0.1), B_CONSTANTS.contraction() * 4.0);
    for seed in 0..10 {
        assert!(lemma_3_7(&b_path(B, Mistake::None, seed), B_CONSTANTS, m, steps, 2.0) <= 1.0);
    }
    let climbing = Derivatives { lower_in_y: |x, y, j| -(B.lower_in_y)(x, y, j), ..B };
    assert!(
        lemma_3_7(&b_path(climbing, Mistake::None, 0)[..200], B_CONSTANTS, m, steps, -2.0) > 1e3
    );
}

#[test]
fn lemma_3_7_needs_its_correction_on_a_flat_lower_level() {
    let flat = Derivatives {
        upper: |_, _, _| 0.0,
        upper_in_x: |_, _, _| 0.0,
        upper_in_y: |_, _, _| 0.0,
        lower_in_y: |x, y, _| 0.01 * (y - x),
        hessian: |_, _, _| 0.01,
        cross: -0.01,
    };
    let constants = Constants { mu_g: 0.01, l_g: 0.01, c_gxy: 0.01, ..Constants::default() };
    let settings = algorithm_2(1, 0.01, Method::sgd().step(1.0).batch(1), 1.0);
    let path = Path::new(Scalar::new(flat, Mistake::None), (0.0, 1.0), &settings).take(101);
    let ratio = |m| lemma_3_7(&path, constants, m, (1.0, 1.0), 0.01);
    assert!(ratio(constants.contraction() * 0.02) <= 1.0 && ratio(constants.mu_g) > 10.0);
}

#[test]
fn theorem_3_8_needs_its_correction_on_a_flat_lower_level() {
    // f = x²/2 + ln cosh y and g = 0.001(y − x)²/2, from (0, 3).
    let flat = Derivatives {
        upper: |x, y, _| 0.5 * x * x + y.cosh().ln(),
        upper_in_x: |x, _, _| x,
        upper_in_y: |_, y, _| y.tanh(),
        lower_in_y: |x, y, _| 0.001 * (y - x),
        hessian: |_, _, _| 0.001,
        cross: -0.001,
    };
    let (mu_g, l_g, c_gxy) = (0.001, 0.001, 0.001);
    let constants = Constants {
        l_fx: 1.0,
        l_fy: 1.0,
        c_fy: 1.0,
        mu_g,
        l_g,
        c_gxy,
        initial_distance: 3.0,
        ..Constants::default()
    };
    let left = |c_beta: f64| {
        let settings = algorithm_2(1, l_g, Method::sgd().step(0.02).batch(1), 0.02 / c_beta);
        let path = Path::new(Scalar::new(flat, Mistake::None), (0.0, 3.0), &settings).take(5000);
        mean(path, |t| (t.x + t.x.tanh()).powi(2))
    };
    let theorem = constants.theorem(Form::Summed, 1).unwrap();
    let bound = theorem.numerator / (0.02 * 5000.0);
    assert!(left(constants.step_ratio()) <= bound, "{} > {bound}", left(constants.step_ratio()));
    // The printed c_g is 1/L_g times too large, and β that much too small.
    assert!(left(constants.step_ratio() / l_g) > 2.0 * bound);
}

#[rstest]
fn a_plan_runs_as_planned(
    #[values(Form::Truncated, Form::Summed)] form: Form,
    #[values(Setup::NEW2, Setup::SARAH)] setup: Setup,
) {
    let planned = B_CONSTANTS.plan(form, setup, Goal::Steps(10_000)).unwrap();
    let Algorithm::Neumann(Neumann { terms: vr_bilevel::Terms::Count(terms), .. }) =
        planned.settings.algorithm
    else {
        panic!("the plan is not Algorithm 2");
    };
    assert!(B_CONSTANTS.series_bias(terms).powi(2) <= 0.5 / (planned.plan.step * 1e4));
    assert!(planned.settings.lower_step.unwrap() <= 0.5 / (B_CONSTANTS.mu_g + B_CONSTANTS.l_g));
    // ‖∇Φ‖² ≤ 1 everywhere, so at this T the bound says nothing.
    assert!(planned.plan.bound > 1.0);
    let mut problem = BilevelProblem::new(Scalar::new(B, Mistake::None));
    let outcome =
        minimize(&mut problem, &[2.0], &[0.0], &planned.settings, &planned.plan.limits()).unwrap();
    assert_eq!((outcome.status, outcome.work.steps), (Status::Budget, 10_000));
}

#[test]
fn constants_that_cannot_hold_are_refused() {
    let refusal =
        |constants: Constants| constants.theorem(Form::Summed, 3).unwrap_err().to_string();
    assert!(refusal(Constants { mu_g: 0.0, ..B_CONSTANTS }).contains("μ_g"));
    assert!(refusal(Constants { l_g: B_CONSTANTS.mu_g, ..B_CONSTANTS }).contains("L_g"));
    assert!(refusal(Constants { c_fy: f64::NAN, ..B_CONSTANTS }).contains("C_fy"));
}
