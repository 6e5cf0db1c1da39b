//! The accelerated full-batch solve, over this crate's steps.

use rstest::rstest;
use vr_core::full_batch::Accelerated;
use vr_core::{Descent, Step};
use vr_mirror::{Entropy, Euclidean, Everywhere, L1, NoPenalty, Simplex, pair};

/// Minimises Σ curvatureᵢ·(xᵢ − centreᵢ)²/2, and counts the gradients.
fn solve(mut step: impl Step, curvatures: [f64; 3], centres: [f64; 3]) -> (Vec<f64>, u32) {
    let mut calls = 0;
    let mut gradient = |x: &[f64], out: &mut [f64]| {
        calls += 1;
        (0..3).for_each(|i| out[i] = curvatures[i] * (x[i] - centres[i]));
    };
    let mut solver = Accelerated::new(&[1.0; 3], 1.0, &mut step, &mut gradient).unwrap();
    let tolerance = 1e-11 * curvatures[0];
    assert!(solver.solve(tolerance, 100_000, &mut step, &mut gradient), "{solver:?}");
    (solver.x().to_vec(), calls)
}

#[track_caller]
fn assert_near(found: &[f64], expected: [f64; 3]) {
    assert!(found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-9), "{found:?}");
}

#[rstest]
fn its_cost_grows_like_the_root_of_the_condition_number(#[values(1e-8, 1.0, 1e8)] unit: f64) {
    let (x, calls) = solve(Descent, [unit, 300.0 * unit, 1e5 * unit], [3.0, -1.0, 0.0]);
    assert_near(&x, [3.0, -1.0, 0.0]);
    // Plain gradient descent would take 2.6 million.
    assert!(calls < 30_000, "{calls}");
}

#[test]
fn it_ends_on_exact_zeros() {
    let lasso = pair(Euclidean, L1(1.0), Everywhere).unwrap();
    let (x, _) = solve(lasso, [1.0, 2.0, 100.0], [3.0, 0.4, -1.0]);
    assert_near(&x, [2.0, 0.0, -0.99]);
    assert_eq!(x[1], 0.0);
}

#[test]
fn both_geometries_of_the_simplex_agree() {
    let (curvatures, centres) = ([1.0, 99.0, 5.0], [1.0, 0.5, -1.0]);
    let (x, _) = solve(pair(Euclidean, NoPenalty, Simplex).unwrap(), curvatures, centres);
    assert_near(&x, [0.505, 0.495, 0.0]);
    assert_eq!(x[2], 0.0);
    let (x, _) = solve(pair(Entropy, NoPenalty, Simplex).unwrap(), curvatures, centres);
    assert_near(&x, [0.505, 0.495, 0.0]);
}

#[rstest]
fn it_gives_up_where_there_is_no_minimum(#[values(0.0, -1.0, f64::NAN)] curvature: f64) {
    let gradient = |x: &[f64], out: &mut [f64]| out[0] = curvature * x[0] - 1.0;
    let mut solver = Accelerated::new(&[0.0], 1.0, &mut Descent, gradient).unwrap();
    assert!(!solver.solve(1e-6, usize::MAX, &mut Descent, gradient));
}
