//! Problems and settings that cannot work, and what is said of them.

use rstest::rstest;
use vr_bilevel::{
    Algorithm, BilevelProblem, BilevelSum, Derivative, Neumann, Settings, Terms, check_derivatives,
    minimize,
};
use vr_core::{Budget, Limits, Method, Status};

use crate::instance::{B, Derivatives, Mistake, Scalar};
use crate::quadratic::{Quadratic, X, Y, neumann};

/// f = ½‖y − 1‖² and g = ½(y₀² + c·y₁²) − x·(y₀ + y₁).
fn with_curvature(c: f64) -> BilevelSum<'static> {
    BilevelSum::new(
        (1, |_, y, _, _, mut dy| {
            dy.copy_from(&y.add_scalar(-1.0));
            0.5 * dy.norm_squared()
        }),
        (1, move |x, y, _, mut dx, mut dy| {
            (dx[0], dy[0], dy[1]) = (-y.sum(), y[0] - x[0], c * y[1] - x[0]);
            0.5 * (y[0] * y[0] + c * y[1] * y[1]) - x[0] * y.sum()
        }),
    )
}

#[rstest]
fn a_lower_level_without_curvature_is_named(
    #[values(Algorithm::Auto, Algorithm::Saba, Algorithm::Soba, Algorithm::Implicit, neumann())]
    algorithm: Algorithm,
    #[values(-0.5, 0.0)] curvature: f64,
    #[values(0.0, 1e-6)] tolerance: f64,
) {
    let limits = Limits::new(Budget::Passes(3000.0)).tolerance(tolerance);
    let mut problem = BilevelProblem::new(with_curvature(curvature));
    let outcome = minimize(&mut problem, &[0.5], &[0.1, 0.2], &algorithm.into(), &limits).unwrap();
    assert_eq!(outcome.status, Status::NotStronglyConvex);
}

#[rstest]
fn a_step_that_is_too_long_diverges(
    #[values(Algorithm::Saba, Algorithm::Soba, neumann())] algorithm: Algorithm,
    #[values((30.0, 0.1), (0.01, 5.0))] steps: (f64, f64),
    #[values(0.0, 1e-6)] tolerance: f64,
) {
    let quadratic = Quadratic::new();
    let settings =
        Settings::from(algorithm).method(Method::sgd().step(steps.0)).lower_step(steps.1);
    let limits = Limits::new(Budget::Steps(500)).tolerance(tolerance);
    let outcome =
        minimize(&mut BilevelProblem::new(quadratic.oracle()), &X, &Y, &settings, &limits).unwrap();
    assert_eq!(outcome.status, Status::Diverged);
}

#[test]
fn the_default_recovers_from_a_warm_up_that_blew_up() {
    let (quadratic, settings) = (Quadratic::new(), Settings::default().lower_step(50.0));
    let limits = Limits::new(Budget::Passes(1e4)).tolerance(1e-6);
    let outcome =
        minimize(&mut BilevelProblem::new(quadratic.oracle()), &X, &Y, &settings, &limits).unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x - quadratic.solution()).norm() < 1e-4);
}

#[rstest]
#[case(Derivatives { upper_in_x: |_, _, _| 0.1, ..B }, Derivative::UpperInX)]
#[case(Derivatives { upper_in_y: |_, y, _| y, ..B }, Derivative::UpperInY)]
#[case(Derivatives { hessian: |_, _, _| 3.0, ..B }, Derivative::HessianProduct)]
#[case(Derivatives { cross: 2.0, ..B }, Derivative::CrossProduct)]
fn the_checker_names_the_wrong_derivative(#[case] wrong: Derivatives, #[case] culprit: Derivative) {
    let check = |derivatives| -> Vec<_> {
        let mut problem = BilevelProblem::new(Scalar::new(derivatives, Mistake::None));
        check_derivatives(&mut problem, &[0.8], &[1.3])
            .unwrap()
            .iter()
            .map(|found| found.0)
            .collect()
    };
    assert_eq!((check(B), check(wrong)), (vec![], vec![culprit, Derivative::Hypergradient]));
}

#[rstest]
#[case(Algorithm::Saba.into(), 0.0, "SABA needs finite sums")]
#[case(Settings::default(), 1e-3, "a tolerance needs an exact gradient")]
#[case(Settings::from(Algorithm::Saba).method(Method::storm()), 0.0, "an estimator and SABA")]
#[case(Settings::from(Algorithm::Implicit).lower_step(0.1), 0.0, "a step and the implicit method")]
#[case(Settings::default().lower_step(-1.0), 0.0, "the lower step must be positive")]
#[case(Algorithm::Neumann(Neumann { terms: Terms::Count(0), ..Neumann::default() }).into(), 0.0, "terms must be from 1")]
fn bad_requests_are_refused(
    #[case] settings: Settings,
    #[case] tolerance: f64,
    #[case] message: &str,
) {
    let mut stream = BilevelProblem::new(Scalar::new(B, Mistake::None));
    let limits = Limits::new(Budget::Steps(5)).tolerance(tolerance);
    let error = minimize(&mut stream, &[2.0], &[0.0], &settings, &limits).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_lower_gradient_too_small_to_square_ends_the_solve() {
    // f = y and y* = x.
    let sum = BilevelSum::<f64>::new(
        (1, |_, y, _, _, mut dy| {
            dy[0] = 1.0;
            y[0]
        }),
        (1, |x, y, _, mut dx, mut dy| {
            (dx[0], dy[0]) = (-y[0], y[0] - x[0]);
            0.5 * y[0] * y[0] - x[0] * y[0]
        }),
    );
    let found = BilevelProblem::new(sum).hypergradient(&[1e-170], &[0.0], 1e-8).unwrap().unwrap();
    assert!((found.gradient[0] - 1.0).abs() < 1e-8);
}
