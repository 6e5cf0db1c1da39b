//! A composition is a bilevel problem whose lower level is y*(x) = argmin E‖y − f₂(x; ζ)‖²/2.

use vr_bilevel::{BilevelProblem, BilevelSum, Settings};
use vr_compositional::{Closures, Composed, Inner, Outer, Source, minimize};
use vr_core::nalgebra::{DVectorView, Matrix2, Vector2};
use vr_core::{Budget, Limits, Method, Status};

use crate::runs::{TARGETS, matrix};

/// f₂ = Aᵢ·(sinh x) and its transposed Jacobian.
fn inner(x: DVectorView<f64>, i: usize) -> (Vector2<f64>, Matrix2<f64>) {
    let (a, x) = (Matrix2::from(matrix(i)).transpose(), Vector2::new(x[0], x[1]));
    (a * x.map(f64::sinh), Matrix2::from_diagonal(&x.map(f64::cosh)) * a.transpose())
}

/// y less the j-th target.
fn error(y: DVectorView<f64>, j: usize) -> Vector2<f64> {
    y - Vector2::from(TARGETS[j])
}

#[test]
fn both_crates_find_the_same_point() {
    let limits = Limits::new(Budget::Passes(1e5)).tolerance(1e-8);
    let mut composed = Composed::new(Closures::new(
        Inner::new(
            Source::indices(9),
            2,
            |x, &i, mut out| out.copy_from(&inner(x, i).0),
            |x, v, &i, mut out| out.copy_from(&(inner(x, i).1 * v)),
        ),
        Outer::new(Source::indices(2), |y, &j, mut out| out.copy_from(&error(y, j))),
    ));
    let by_tracking = minimize(&mut composed, &[0.0; 2], &Method::spider(), &limits).unwrap();

    let mut levels = BilevelProblem::new(BilevelSum::new(
        (2, |_, y, j, _, mut dy| {
            dy.copy_from(&error(y, j));
            error(y, j).norm_squared() / 2.0
        }),
        (9, |x, y, i, mut dx, mut dy| {
            let (value, transposed) = inner(x, i);
            dy.copy_from(&(y - value));
            dx.copy_from(&(transposed * (value - y)));
            (y - value).norm_squared() / 2.0
        }),
    ));
    let (zero, settings) = ([0.0; 2], Settings::default());
    let by_levels = vr_bilevel::minimize(&mut levels, &zero, &zero, &settings, &limits).unwrap();

    assert_eq!([by_tracking.status, by_levels.status], [Status::Converged; 2]);
    assert!((&by_tracking.x - by_levels.x).norm() < 1e-6);
    assert!(by_tracking.x.add_scalar(-1f64.asinh()).norm() < 1e-6);
}
