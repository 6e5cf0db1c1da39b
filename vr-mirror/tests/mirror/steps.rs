//! Fast paths against plain twins, and what each step promises besides optimality.

use proptest::prelude::*;
use rstest::rstest;
use vr_core::{Descent, Step, generator};
use vr_mirror::{
    Blocks, Bounds, Diagonal, ElasticNet, Entropy, Euclidean, Everywhere, L1, L1Ball, L2Ball,
    NoPenalty, NonNegative, PNorm, Penalty, Prox, Proximal, Simplex, pair, soft_threshold,
};

use crate::cases::{difference, exact, l1_norm, l2_norm, largest, seeded, uniform};

fn simplex_by_sorting(point: &[f64]) -> Vec<f64> {
    let mut sorted = point.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let (mut sum, mut threshold) = (0.0, f64::NEG_INFINITY);
    for (count, value) in (1..).zip(sorted) {
        sum += value;
        threshold = threshold.max((sum - 1.0) / f64::from(count));
    }
    point.iter().map(|value| (value - threshold).max(0.0)).collect()
}

fn prepared(mut step: impl Step, start: &[f64]) -> Vec<f64> {
    let mut x = start.to_vec();
    step.prepare(&mut x).unwrap();
    x
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_threshold_search_matches_sorting(
        seed: u64, length in 1..3000_usize, scale in -4.0..1.0, ties: bool,
    ) {
        let mut point = uniform(&mut generator(seed, 0), length, -5.0, 5.0);
        for value in &mut point {
            *value = 10_f64.powf(scale) * if ties { value.round() } else { *value };
        }
        let found = prepared(pair(Euclidean, NoPenalty, Simplex)?, &point);
        prop_assert!(largest(&difference(&found, &simplex_by_sorting(&point))) < 1e-12);

        let mut sizes: Vec<f64> = point.iter().map(|value| value.abs()).collect();
        if l1_norm(&point) > 1.0 {
            sizes = simplex_by_sorting(&sizes);
        }
        let signed: Vec<_> = sizes.iter().zip(&point).map(|(size, v)| size.copysign(*v)).collect();
        let found = prepared(pair(Euclidean, NoPenalty, L1Ball(1.0))?, &point);
        prop_assert!(largest(&difference(&found, &signed)) < 1e-12);
    }

    #[test]
    fn stepping_into_another_vector_gives_the_same_bits(seed: u64, length in 1..70_usize) {
        for (case, mut step) in exact(seed, length, 16.0) {
            let mut next = vec![f64::NAN; length];
            step.apply_into(&case.x, &case.h, case.alpha, &mut next);
            prop_assert_eq!(next, case.next(&mut step));
        }
    }

    #[test]
    fn a_step_does_not_depend_on_earlier_step_sizes(seed: u64) {
        for (case, mut step) in exact(seed, 9, 2.0) {
            step.apply(&mut case.x.clone(), &case.h, 3.0 * case.alpha);
            prop_assert_eq!(case.next(&mut step), case.next(&mut case.step()?));
        }
    }

    #[test]
    fn single_precision_follows_double(seed: u64, length in 1..70_usize) {
        let narrow = |values: &[f64]| values.iter().map(|&v| v as f32).collect::<Vec<_>>();
        for (case, mut step) in exact(seed, length, 1.0) {
            let (mut x, expected) = (narrow(&case.x), case.next(&mut step));
            case.step()?.apply(&mut x, &narrow(&case.h), case.alpha as f32);
            let found: Vec<f64> = x.into_iter().map(f64::from).collect();
            let error = largest(&difference(&found, &expected));
            prop_assert!(error <= 1e-5 * largest(&expected).max(1.0), "{case:?}");
        }
    }

    #[test]
    fn the_penalty_is_the_regulariser(seed: u64) {
        for (case, step) in exact(seed, 6, 1.0) {
            let term = |i| {
                let ((l1, l2), x) = (case.strengths(i), case.x[i]);
                l1 * x.abs() + l2 * x * x / 2.0
            };
            let expected = match case.penalty {
                Penalty::GroupLasso { strength, .. } => {
                    strength * (l2_norm(&case.x[..2]) + l2_norm(&case.x[2..]))
                }
                _ => (0..6).map(term).sum(),
            };
            prop_assert!((step.penalty(&case.x) - expected).abs() < 1e-14);
        }
    }

    #[test]
    fn generators_invert_and_are_as_convex_as_they_claim(seed: u64) {
        for (case, _) in exact(seed, 5, 1.0) {
            let (omega, random) = (case.generator(), &mut generator(seed, 1));
            let [x, y] = [(); 2].map(|()| uniform(random, 5, 0.01, 1.0));
            let least = omega.strong_convexity() / 2.0 * l2_norm(&difference(&x, &y)).powi(2);
            prop_assert!(omega.distance(&x, &y) >= least - 1e-13);
            let mut back = x.clone();
            omega.to_dual(&mut back);
            omega.to_primal(&mut back);
            prop_assert!(largest(&difference(&back, &x)) < 1e-14);
        }
    }
}

#[test]
fn no_step_allocates() {
    for (case, mut step) in exact(0, 100, 16.0) {
        let (mut x, mut next) = (case.x.clone(), case.x.clone());
        let allocations = allocation_counter::measure(|| {
            step.apply(&mut x, &case.h, case.alpha);
            step.apply_into(&x, &case.h, 0.5 * case.alpha, &mut next);
        });
        assert_eq!(allocations.count_total, 0, "{case:?}");
    }
}

#[test]
fn static_pairings_are_the_run_time_ones() -> Result<(), vr_core::Error> {
    use vr_mirror::{AnyStep, Constraint as X, Geometry as G, Penalty as R};
    fn assert_same(step: impl Step, (geometry, penalty, constraint): (G, R, X)) {
        fn next(mut step: impl Step) -> [f64; 3] {
            let mut x = [0.2, 0.3, 0.5];
            step.apply(&mut x, &[3.0, -2.0, 0.1], 0.5);
            x
        }
        assert_eq!(next(step), next(AnyStep::new(geometry, penalty, constraint).unwrap()));
    }
    let (d, r, l1) = (|| vec![1.0, 2.0, 3.0], L1(0.2), || R::L1(0.2));
    let (lower, upper) = (0.1, 0.6);
    assert_same(
        pair(Euclidean, r, Bounds { lower, upper })?,
        (G::Euclidean, l1(), X::Box { lower, upper }),
    );
    assert_same(pair(Diagonal(d()), r, L2Ball(0.7))?, (G::Diagonal(d()), l1(), X::L2Ball(0.7)));
    assert_same(pair(Diagonal(d()), r, L1Ball(0.7))?, (G::Diagonal(d()), l1(), X::L1Ball(0.7)));
    assert_same(pair(Diagonal(d()), r, Simplex)?, (G::Diagonal(d()), l1(), X::Simplex));
    assert_same(pair(Entropy, r, Simplex)?, (G::Entropy, l1(), X::Simplex));
    assert_same(pair(Entropy, r, NonNegative)?, (G::Entropy, l1(), X::NonNegative));
    assert_same(pair(PNorm(1.5), r, Everywhere)?, (G::PNorm(1.5), l1(), X::None));
    assert_same(pair(PNorm(1.5), r, NonNegative)?, (G::PNorm(1.5), l1(), X::NonNegative));
    Ok(())
}

#[test]
fn blocks_act_on_their_own_coordinates() {
    for ((a, mut head), (b, mut tail)) in exact(0, 5, 1.0).zip(exact(1, 3, 1.0).skip(7)) {
        let b = crate::cases::Case { alpha: a.alpha, ..b };
        let mut both = Blocks::new(head.clone(), 5, tail.clone());
        let (mut x, mut h) = ([&a.x[..], &b.x].concat(), [&a.h[..], &b.h].concat());
        assert_eq!(both.penalty(&x), head.penalty(&a.x) + tail.penalty(&b.x));

        let (mut next, mut in_place) = (vec![0.0; 8], x.clone());
        both.apply_into(&x, &h, a.alpha, &mut next);
        both.apply(&mut in_place, &h, a.alpha);
        assert_eq!(next, [a.next(&mut head), b.next(&mut tail)].concat());
        assert_eq!(next, in_place);

        let mut expected = h.clone();
        head.residual(&a.x, a.alpha, &mut expected[..5]);
        tail.residual(&b.x, a.alpha, &mut expected[5..]);
        both.residual(&x, a.alpha, &mut h);
        assert_eq!(h, expected);
        assert_eq!(both.prepare(&mut x), Ok(()));
    }
}

#[test]
fn a_users_prox_matches_the_shipped_one() {
    struct Lasso;
    impl Prox for Lasso {
        fn prox(&mut self, point: &mut [f64], alpha: f64) {
            point.iter_mut().for_each(|v| *v = v.signum() * (v.abs() - 0.3 * alpha).max(0.0));
        }
    }
    let (case, mut step) = exact(0, 30, 0.0).find(|(c, _)| c.penalty == Penalty::L1(0.3)).unwrap();
    assert_eq!(case.next(&mut Proximal(Lasso)), case.next(&mut step));

    let mut x = [1.0];
    Proximal(Lasso).apply(&mut x, &[f64::NAN], 1.0);
    assert!(x[0].is_nan());
}

#[test]
fn a_ridge_below_the_rounding_of_one_still_counts() {
    let mut step = pair(Euclidean, ElasticNet { l1: 0.0, l2: 1e-8 }, Everywhere).unwrap();
    let (mut with_ridge, mut without) = ([1.0_f32], [1.0_f32]);
    step.apply(&mut with_ridge, &[2.5e-8], 1.0);
    Descent.apply(&mut without, &[2.5e-8], 1.0);
    assert!(with_ridge < without);
}

#[test]
fn the_soft_threshold_is_exactly_zero_on_its_edges() {
    assert_eq!([-0.1, -0.0, 0.1].map(|v: f64| soft_threshold(v, 0.1).to_bits()), [0; 3]);
}

#[rstest]
fn entropy_survives_a_million_huge_steps(#[values(1.0, 1e3, 3e38)] size: f32) {
    let mut step = pair(Entropy, NoPenalty, Simplex).unwrap();
    let mut x = [1.0_f32, 1.0, 2.0];
    step.prepare(&mut x).unwrap();
    for _ in 0..1_000_000 {
        step.apply(&mut x, &[size, 0.0, -size], 1.0);
    }
    assert!(x[0] > 0.0 && x[1] > 0.0 && x[2] == 1.0, "{x:?}");
    for _ in 0..100 {
        step.apply(&mut x, &[-1.0, 0.0, 0.0], 1.0);
    }
    assert_eq!(x[0], 1.0);
}
