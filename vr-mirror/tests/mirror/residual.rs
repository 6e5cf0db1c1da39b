//! What the stopping test measures.

use proptest::prelude::*;
use rstest::rstest;
use vr_core::Step;
use vr_mirror::{Constraint, Diagonal, Entropy, Everywhere, Geometry, NoPenalty, Simplex, pair};

use crate::cases::{Case, difference, exact, largest, seeded};

fn residual(case: &Case, step: &mut impl Step) -> Vec<f64> {
    let mut residual = case.h.clone();
    step.residual(&case.x, case.alpha, &mut residual);
    residual
}

proptest! {
    #![proptest_config(seeded(100))]

    /// The step's optimality condition says that x⁺ is stationary for this gradient.
    #[test]
    fn it_vanishes_at_stationary_points(seed: u64, length in 1..30_usize) {
        for (case, mut step) in exact(seed, length, 1.0) {
            let x = case.next(&mut step);
            let (mut from, mut to) = (case.x.clone(), x.clone());
            case.generator().to_dual(&mut from);
            case.generator().to_dual(&mut to);
            let h = (0..length).map(|i| case.h[i] + (to[i] - from[i]) / case.alpha).collect();
            let stationary = Case { x, h, ..case };
            prop_assert!(largest(&residual(&stationary, &mut step)) < 1e-11, "{stationary:?}");
        }
    }

    #[test]
    fn it_is_the_gradient_mapping_in_the_gradients_units(seed: u64, length in 1..30_usize) {
        for (case, mut step) in exact(seed, length, 1.0) {
            let (weights, next) = match &case.geometry {
                Geometry::Diagonal(weights) => (weights.clone(), case.next(&mut step)),
                _ => {
                    let euclidean = Case { geometry: Geometry::Euclidean, ..case.clone() };
                    (vec![1.0; length], case.next(&mut euclidean.step()?))
                }
            };
            let scale = |i: usize| weights[i] / case.alpha + case.strengths(i).1;
            let expected: Vec<_> = (0..length).map(|i| scale(i) * (case.x[i] - next[i])).collect();
            let error = largest(&difference(&residual(&case, &mut step), &expected));
            prop_assert!(error < 1e-11, "{case:?}");
        }
    }

    #[test]
    fn a_step_too_small_to_move_x_keeps_it_at_the_gradients_size(seed: u64) {
        for (case, mut step) in exact(seed, 30, 1.0) {
            let case = Case { alpha: 1e-40, ..case };
            let size = largest(&residual(&case, &mut step));
            prop_assert!((1e-2..1e2).contains(&size), "{size} for {case:?}");
        }
    }
}

#[test]
fn diagonal_weights_of_any_size_are_undone() {
    let mut step = pair(Diagonal(vec![1e-30, 1.0, 1e30]), NoPenalty, Everywhere).unwrap();
    let mut gradient = [1e-50, -2.0, 3.0];
    step.residual(&[1.0_f32; 3], 0.1, &mut gradient);
    assert_eq!(gradient, [1e-50, -2.0, 3.0]);
}

#[rstest]
fn an_entropic_coordinate_near_zero_is_stationary_only_if_pushed_down(
    #[values(Constraint::Simplex, Constraint::NonNegative)] constraint: Constraint,
    #[values(1e-20, 1e-3, 1.0)] alpha: f64,
) {
    let size = |pull: f64| {
        let (x, h) = (vec![1.0, 1e-200], vec![0.0, pull]);
        let penalty = vr_mirror::Penalty::None;
        let case = Case { geometry: Geometry::Entropy, penalty, constraint, x, h, alpha };
        largest(&residual(&case, &mut case.step().unwrap()))
    };
    assert!(size(-1.0) >= 0.49 && size(1.0) < 1e-100, "{} and {}", size(-1.0), size(1.0));
}

#[test]
fn the_gradient_mapping_alone_would_pass_that_coordinate() {
    let mut step = pair(Entropy, NoPenalty, Simplex).unwrap();
    assert!(
        vr_mirror::gradient_mapping(&mut step, &[1.0, 1e-200], &[0.0, -1.0], 1.0).amax() < 1e-100
    );
}
