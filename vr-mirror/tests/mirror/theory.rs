//! Lemmas 4.6 and 4.7 and Theorem 4.8, with mistakes that they must catch.

use rstest::rstest;
use vr_core::nalgebra::DVector;
use vr_core::rand::RngExt;
use vr_core::{Bias, Constants, Error, Goal, Method, Setup, Step, generator};
use vr_mirror::{
    Entropy, Euclidean, Everywhere, L1, NoPenalty, Separable, Simplex, gradient_mapping, pair,
    theorem,
};
use vr_testkit::{Comparison, Variant, Wave, compare, identity_miss};

use crate::cases::{difference, exact, l2_norm, uniform};

const CASES: usize = 20_000;
const ROUNDING: f64 = 1e-11;

fn lasso(strength: f64) -> Separable {
    pair(Euclidean, L1(strength), Everywhere).unwrap()
}

/// The left side of (4.8) less its right side, where the step gave the mapping `mapping`.
fn slack_4_6(r: &impl Step, mu: f64, (x, h, alpha): &Draw, mapping: &DVector<f64>) -> f64 {
    let next = DVector::from_column_slice(x) - *alpha * mapping;
    let rise = (r.penalty(next.as_slice()) - r.penalty(x)) / alpha;
    DVector::from_column_slice(h).dot(mapping) - rise - mu * mapping.norm_squared()
}

/// (x, h, α).
type Draw = (Vec<f64>, Vec<f64>, f64);

fn draws(mut step: impl Step, least: f64) -> impl Iterator<Item = Draw> {
    let mut random = generator(0, 0);
    (0..CASES).map(move |_| {
        let (mut x, h) = (uniform(&mut random, 3, least, 1.0), uniform(&mut random, 3, -2.0, 2.0));
        step.prepare(&mut x).unwrap();
        (x, h, 10_f64.powf(random.random_range(-2.0..0.0)))
    })
}

#[test]
fn lemma_4_6_is_tight_for_l1_and_fails_with_a_threshold_of_lambda() {
    let (mut step, mut tight, mut caught) = (lasso(0.3), 0, 0);
    for draw in draws(lasso(0.3), -1.0) {
        let (x, h, alpha) = &draw;
        let mapping = gradient_mapping(&mut step, x, h, *alpha);
        let slack = slack_4_6(&step, 1.0, &draw, &mapping);
        assert!(slack >= -ROUNDING, "{draw:?}");
        tight += usize::from(slack <= ROUNDING);
        let wrong = gradient_mapping(&mut lasso(0.3 / alpha), x, h, *alpha);
        caught += usize::from(slack_4_6(&step, 1.0, &draw, &wrong) < -ROUNDING);
    }
    assert!(tight > CASES / 2 && caught > CASES / 2, "{tight} tight, {caught} caught");
}

#[test]
fn lemma_4_6_holds_for_entropy_up_to_mu_2_and_fails_with_the_wrong_sign() {
    let (mut step, mut above_two) = (pair(Entropy, NoPenalty, Simplex).unwrap(), 0);
    for draw in draws(step.clone(), 0.001) {
        let (x, h, alpha) = &draw;
        let mapping = gradient_mapping(&mut step, x, h, *alpha);
        assert!(slack_4_6(&step, 2.0, &draw, &mapping) >= -ROUNDING, "{draw:?}");
        above_two += usize::from(slack_4_6(&step, 2.1, &draw, &mapping) < -ROUNDING);
        let wrong = gradient_mapping(&mut step, x, &difference(&[0.0; 3], h), *alpha);
        assert!(slack_4_6(&step, 1.0, &draw, &wrong) < 0.0, "{draw:?}");
    }
    assert!(above_two > 0);
}

#[test]
fn lemmas_4_6_and_4_7_hold_for_every_pairing() {
    let mut random = generator(0, 1);
    for (case, mut step) in (0..300).flat_map(|seed| exact(seed, 3, 1.0)) {
        let gradient = uniform(&mut random, 3, -2.0, 2.0);
        let [mapping, exact] =
            [&case.h, &gradient].map(|h| gradient_mapping(&mut step, &case.x, h, case.alpha));
        let mut mu = case.generator().strong_convexity();
        if case.geometry == vr_mirror::Geometry::Entropy {
            // On the orthant, μ is the inverse of the largest coordinate that is reached.
            let x = DVector::from_column_slice(&case.x);
            let reached = [&mapping, &exact].map(|mapping| (&x - case.alpha * mapping).max());
            mu /= reached.into_iter().fold(1.0, f64::max);
        }
        let error = l2_norm(&difference(&case.h, &gradient));
        assert!((&mapping - exact).norm() <= error / mu + ROUNDING, "4.7: {case:?}");
        let draw = (case.x.clone(), case.h.clone(), case.alpha);
        assert!(slack_4_6(&step, mu, &draw, &mapping) >= -ROUNDING, "4.6: {case:?}");
    }
}

#[test]
fn lemma_4_7_is_sharp() {
    fn worst_ratio(mut step: impl Step + Clone, least: f64) -> f64 {
        let mut random = generator(0, 1);
        let ratios = draws(step.clone(), least).map(|(x, h, alpha)| {
            let gradient = uniform(&mut random, 3, -2.0, 2.0);
            let [a, b] = [&h, &gradient].map(|h| gradient_mapping(&mut step, &x, h, alpha));
            (a - b).norm_squared() / l2_norm(&difference(&h, &gradient)).powi(2)
        });
        ratios.fold(0.0, f64::max)
    }
    assert!((worst_ratio(lasso(0.3), -1.0) - 1.0).abs() <= ROUNDING);
    // On the simplex μ = 2 is valid.
    let entropic = worst_ratio(pair(Entropy, NoPenalty, Simplex).unwrap(), 0.001);
    assert!((0.2..=0.25).contains(&entropic), "{entropic}");
}

/// Theorem 4.8 on W plus 0.1·|x|, at T = 1000.
fn theorem_4_8(setup: Setup, variant: Variant) -> Comparison {
    let (wave, mut step) = (Wave::default(), lasso(0.1));
    let initial_gap = wave.objective(Wave::START) + step.penalty(&[Wave::START]);
    let theorem = theorem(&Constants { initial_gap, ..wave.constants() }, 1.0).unwrap();
    let plan = theorem.plan(setup, Goal::Steps(1000)).unwrap();
    let [found] = compare(2000, |seed| {
        let mut path = variant.start(wave, step.clone(), plan.parameters, &[Wave::START], seed);
        let [mean] = path.average(1000, |at| {
            [gradient_mapping(&mut step, at.x, &[wave.gradient(at.x[0])], plan.step).norm_squared()]
        });
        [(mean, plan.bound)]
    });
    println!("{setup:?}, {variant:?}: {found}");
    found
}

#[rstest]
fn theorem_4_8_holds(#[values(Setup::Step(0.1), Setup::Momentum)] setup: Setup) {
    assert!(theorem_4_8(setup, Variant::Correct).accepted());
}

#[test]
fn theorem_4_8_fails_with_fresh_samples() {
    assert!(theorem_4_8(Setup::Step(0.1), Variant::Fresh).rejected());
}

#[rstest]
fn identity_1_tells_the_estimator_from_its_variants(
    #[values(
        Variant::Correct,
        Variant::Fresh,
        Variant::Stale,
        Variant::NoCorrection,
        Variant::Swap
    )]
    variant: Variant,
) {
    let schedule = Method::new2().step(0.2).momentum(0.1).batch(2).parameters(None).unwrap();
    let miss = identity_miss(variant, Wave::default(), 3, lasso(0.1), schedule, &[1.0], 2);
    assert!(if variant == Variant::Correct { miss < 1e-12 } else { miss > 1e-3 }, "{miss}");
}

#[test]
fn the_theorem_has_the_printed_constants_and_refuses_others() {
    let constants = Constants { initial_gap: 3.0, smoothness: 2.0, ..Wave::default().constants() };
    let found = theorem(&constants, 0.5).unwrap();
    assert_eq!((found.rho_a, found.step_limit, found.numerator), (0.25 / 3.0, 0.5 / 6.0, 136.0));
    assert!(matches!(theorem(&constants, 0.0), Err(Error::OutOfRange { .. })));
    let biased = Constants { bias: Bias::Gradient { rho_0: 0.0, rho_1: 0.1 }, ..constants };
    assert!(matches!(theorem(&biased, 1.0), Err(Error::Unsupported { .. })));
}
