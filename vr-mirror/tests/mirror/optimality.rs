//! Each step solves (4.2): its result meets the optimality conditions, coordinate by coordinate.

use proptest::prelude::*;
use vr_core::Step;
use vr_mirror::{Constraint, Geometry, Penalty};

use crate::cases::{Case, exact, l1_norm, l2_norm, seeded};

const TOLERANCE: f64 = 1e-13;

/// For each coordinate, the slope of (4.2)'s smooth part at `next`, and its rounding error.
fn slopes(case: &Case, next: &[f64]) -> Vec<(f64, f64)> {
    let (mut from, mut to) = (case.x.clone(), next.to_vec());
    case.generator().to_dual(&mut from);
    case.generator().to_dual(&mut to);
    // The rounding error of a logarithm is absolute.
    let floor = f64::from(case.geometry == Geometry::Entropy);
    let slope = |i: usize| {
        let slope = case.h[i] + case.strengths(i).1 * next[i] + (to[i] - from[i]) / case.alpha;
        (slope, TOLERANCE * (1.0 + (floor + to[i].abs() + from[i].abs()) / case.alpha))
    };
    (0..next.len()).map(slope).collect()
}

/// The multipliers that feasibility and complementary slackness allow, if `next` is feasible.
fn allowed_multipliers(case: &Case, next: &[f64]) -> Option<(f64, f64)> {
    let (lower, upper) = case.bounds();
    let (fill, least) = match case.constraint {
        Constraint::L2Ball(radius) => (l2_norm(next) / radius, 0.0),
        Constraint::L1Ball(radius) => (l1_norm(next) / radius, 0.0),
        Constraint::Simplex => (l1_norm(next), f64::NEG_INFINITY),
        _ => (0.0, 0.0),
    };
    let binds = (fill - 1.0).abs() <= TOLERANCE;
    let feasible = next.iter().all(|x| (lower..=upper).contains(x))
        && (binds || (fill < 1.0 && case.constraint != Constraint::Simplex));
    feasible.then_some(if binds { (least, f64::INFINITY) } else { (0.0, 0.0) })
}

/// Whether one multiplier θ puts zero in every coordinate's subdifferential.
fn is_optimal(case: &Case, next: &[f64]) -> bool {
    let Some((mut least, mut most)) = allowed_multipliers(case, next) else { return false };
    let (lower, upper) = case.bounds();
    for (i, (slope, error)) in slopes(case, next).into_iter().enumerate() {
        for (direction, blocked) in [(1.0, next[i] == upper), (-1.0, next[i] == lower)] {
            // Moving this way must not help: gain + θ·cost ≥ 0.
            let outward = if next[i] * direction < 0.0 { -1.0 } else { 1.0 };
            let gain = direction * slope + outward * case.strengths(i).0 + error;
            let cost = match case.constraint {
                Constraint::L2Ball(_) => direction * next[i],
                Constraint::L1Ball(_) => outward,
                Constraint::Simplex => direction,
                _ => 0.0,
            };
            match () {
                () if blocked => {}
                () if cost > 0.0 => least = least.max(-gain / cost),
                () if cost < 0.0 => most = most.min(-gain / cost),
                () if gain < 0.0 => return false,
                () => {}
            }
        }
    }
    least <= most
}

fn groups_are_optimal(case: &Case, next: &[f64], strength: f64, split: usize) -> bool {
    let slopes = slopes(case, next);
    [0..split, split..next.len()].into_iter().all(|group| {
        let (slopes, next) = (&slopes[group.clone()], &next[group]);
        let norm = l2_norm(next);
        if norm == 0.0 {
            slopes.iter().map(|(slope, _)| slope * slope).sum::<f64>().sqrt() <= strength
        } else {
            let mut coordinates = slopes.iter().zip(next);
            coordinates.all(|((slope, error), x)| (slope + strength * x / norm).abs() <= *error)
        }
    })
}

fn solves(case: &Case, next: &[f64]) -> bool {
    match &case.penalty {
        Penalty::GroupLasso { strength, sizes } => {
            groups_are_optimal(case, next, *strength, sizes[0])
        }
        _ => is_optimal(case, next),
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_step_is_optimal(
        seed: u64,
        length in 1..70_usize,
        spread in prop::sample::select(vec![0.0, 1.0, 16.0, 60.0]),
    ) {
        for (case, mut step) in exact(seed, length, spread) {
            let next = case.next(&mut step);
            prop_assert!(solves(&case, &next), "{case:?} gave {next:?}");
            prop_assert!(next.iter().all(|x| x.to_bits() != (-0.0_f64).to_bits()), "{case:?}");
        }
    }
}

#[test]
fn the_conditions_reject_a_step_of_the_wrong_size() {
    for (case, mut step) in exact(1, 40, 1.0) {
        let mut next = case.x.clone();
        step.apply(&mut next, &case.h, 1.001 * case.alpha);
        // A step that ends on a vertex ends there for nearby sizes too.
        assert!(!solves(&case, &next) || next == case.next(&mut step), "{case:?}");
    }
}
