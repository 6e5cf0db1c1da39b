//! Theorem 1, Corollary 2 and Theorem 3.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;
use vr_core::nalgebra::{Matrix2, Vector2};
use vr_core::{Oracle, Problem, Solver, generator};
use vr_finite_sum::general::{Conditioning, Guarantee, Svrg};
use vr_testkit::compare;

use crate::assert_near;
use crate::moments::{Quadratics, Sampling};

#[test]
fn theorem_1_holds_and_needs_the_importance_weight() {
    let v = Quadratics::v(5000);
    let Guarantee { step, mean_epoch, .. } = v.conditioning().corollary_2();
    let rate = v.conditioning().theorem_1(step, mean_epoch).unwrap().rate;
    let correct = v.contraction(step, mean_epoch);
    let unweighted =
        Quadratics { sampling: Sampling::Unweighted, ..v }.contraction(step, mean_epoch);
    assert!(correct <= rate && unweighted > rate);
    assert_near(rate, 0.114, 0.01);
    assert_near(correct, 0.030, 0.02);
    assert_near(unweighted, 0.48, 0.02);
}

#[test]
fn the_mean_of_an_epoch_is_that_of_a_geometric_length() {
    let v = Quadratics::v(5);
    let Guarantee { step, mean_epoch, .. } = v.conditioning().corollary_2();
    let expected = |h: f64| (1.0 - step * h) / (1.0 + (mean_epoch - 1.0) * step * h);
    assert_near(v.epoch(step, mean_epoch, 0).mean, expected(4.0), 1e-10);
    assert_near(v.epoch(step, mean_epoch, 1).mean, expected(1.0), 1e-10);
    let mean_map: Matrix2<f64> = v.maps(step, 1).iter().map(|(p, z)| z * *p).sum();
    let of_fixed_length = (mean_map.pow(mean_epoch as u32) * Vector2::repeat(1.0))[0];
    assert!(of_fixed_length < 0.005 && expected(1.0) > 0.15);

    // The solver's own draws, of lengths and of terms, give the same moments.
    let (mut problem, exact) = (Problem::new(v.sampled()), v.epoch(step, mean_epoch, 1));
    let claims = compare(2000, |seed| {
        let mut solver = Svrg::new(&mut problem, &[1.0, 1.0], step, mean_epoch, seed).unwrap();
        solver.step(&mut problem);
        (0..solver.steps_left()).for_each(|_| solver.step(&mut problem));
        let (x, square) = (solver.x()[1], solver.x()[1].powi(2));
        [(x, exact.mean), (exact.mean, x), (square, exact.square), (exact.square, square)]
    });
    assert!(claims.iter().all(|claim| !claim.rejected() && claim.standard_error < 0.01));
}

#[rstest]
fn epoch_lengths_are_geometric(#[values(1.0, 2.5, 8.0)] mean: f64) {
    let mut problem = Problem::new(Quadratics::v(5).sum());
    let mut solver = Svrg::new(&mut problem, &[0.0, 0.0], 0.01, mean, 7).unwrap();
    let (epochs, mut counts) = (20_000, [0.0; 12]);
    for _ in 0..epochs {
        solver.step(&mut problem);
        counts[(solver.steps_left() as usize).min(11)] += 1.0;
        (0..solver.steps_left()).for_each(|_| solver.step(&mut problem));
    }
    assert_eq!(counts[0], 0.0);
    for (earlier, count) in counts[1..11].iter().enumerate() {
        let expected = f64::from(epochs) / mean * (1.0 - 1.0 / mean).powi(earlier as i32);
        assert!((count - expected).abs() <= 4.0 * expected.sqrt(), "{counts:?}");
    }
}

#[test]
fn terms_are_drawn_in_proportion_to_their_odds() {
    let mut batch = Vec::new();
    Quadratics::v(5).sampled().draw(&mut generator(1, 0), 100_000, &mut batch);
    for (i, expected) in (0..).zip([5e3, 5e3, 5e3, 5e3, 8e4_f64]) {
        let count = batch.iter().filter(|&&drawn| drawn == i).count() as f64;
        assert!((count - expected).abs() <= 4.0 * expected.sqrt());
    }
}

#[rstest]
#[case(5, 0.091, 0.444, false)]
#[case(5000, 0.030, 0.114, true)]
#[case(500_000, 0.0032, 0.0114, true)]
fn corollary_2_improves_with_n(
    #[case] terms: usize,
    #[case] exact: f64,
    #[case] rate: f64,
    #[case] rejects_unweighted: bool,
) {
    let v = Quadratics::v(terms);
    let promise = v.conditioning().corollary_2();
    let printed = (100.0 / (121.0 + terms as f64 / 4.0)).sqrt();
    let found = v.contraction(promise.step, promise.mean_epoch);
    assert!(found <= promise.rate && promise.rate <= printed);
    assert_near(found, exact, 0.02);
    assert_near(promise.rate, rate, 0.01);
    let unweighted = Quadratics { sampling: Sampling::Unweighted, ..v };
    let fails = unweighted.contraction(promise.step, promise.mean_epoch) > printed;
    assert_eq!(fails, rejects_unweighted);
}

#[rstest]
#[case(5000, 0.60)]
#[case(500_000, 0.35)]
fn svrg_needs_under_a_pass_for_a_factor_e(#[case] terms: usize, #[case] passes: f64) {
    let Guarantee { step, mean_epoch, .. } = Quadratics::v(terms).conditioning().corollary_2();
    let factors_e = -Quadratics::v(terms).contraction(step, mean_epoch).ln();
    assert_near((1.0 + mean_epoch / terms as f64) / factors_e, passes, 0.01);
}

/// Curvatures 11 and −9, whose mean is 1.
const INDEFINITE: Quadratics =
    Quadratics { kinds: [(50, [11.0, 11.0]), (50, [-9.0, -9.0])], sampling: Sampling::Uniform };

#[test]
fn theorem_3_holds_for_concave_terms() {
    let promise = INDEFINITE.conditioning().theorem_3(1.0).unwrap();
    let found = INDEFINITE.contraction(promise.step, promise.mean_epoch);
    assert!(found <= promise.rate && promise.mean_epoch == 100.0);
    assert_near(found, 0.523, 0.01);
    assert_near(promise.rate, 0.801, 0.001);
    assert_near(promise.prefactor, 4.0, 0.01);
    // The step that convex terms would allow.
    assert_eq!(INDEFINITE.contraction(0.5, promise.mean_epoch), f64::INFINITY);
}

#[test]
fn inequalities_d1_and_d2_hold_at_the_theorems_step_only() {
    let Guarantee { step, mean_epoch, .. } = INDEFINITE.conditioning().theorem_3(1.0).unwrap();
    let hold = |step: f64| {
        let (x, reach) = (INDEFINITE.epoch(step, mean_epoch, 0), mean_epoch * step);
        let (objective, moved) = (x.square / 2.0, x.square - 2.0 * x.mean + 1.0);
        let d1 = objective <= (moved + 2.0 - (2.0 + reach) * x.square) / (4.0 * reach);
        [d1, objective - 0.5 <= -(1.0 + reach) * moved / (4.0 * reach)]
    };
    assert_eq!((hold(step), hold(4.0 * step)), ([true; 2], [false; 2]));
}

#[test]
fn importance_sampling_has_the_least_constants() {
    let v = Quadratics::v(5);
    let uniform = Conditioning::new(&v.smoothness(), &[1.0; 5], 1.0).unwrap();
    assert_eq!((uniform.worst_smoothness(), v.conditioning().worst_smoothness()), (16.0, 4.0));
    assert_near(uniform.rms_smoothness(), 52.0_f64.sqrt(), 1e-14);
    assert_near(v.conditioning().rms_smoothness(), 4.0, 1e-14);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_rates_hold_on_random_sums(
        counts in [1..300_usize, 1..300_usize],
        curvatures in [1.0..20.0, 1.0..20.0_f64],
        concavity in 0.1..10.0_f64,
    ) {
        let [a, b] = curvatures;
        let convex = Quadratics { kinds: [(counts[0], [a, 1.0]), (counts[1], [1.0, b])], sampling: Sampling::Importance };
        let promise = convex.conditioning().corollary_2();
        prop_assert!(convex.contraction(promise.step, promise.mean_epoch) <= promise.rate);

        let kinds = [(counts[0], [2.0 * a + concavity, 1.0]), (counts[0], [-concavity, 1.0])];
        let mixed = Quadratics { kinds, sampling: Sampling::Importance };
        let promise = mixed.conditioning().theorem_3(a).unwrap();
        prop_assert!(mixed.contraction(promise.step, promise.mean_epoch) <= promise.rate);
    }
}
