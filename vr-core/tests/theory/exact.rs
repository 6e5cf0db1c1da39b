//! Results that need no sampling: the golden trajectories, Lemmas 2.4 and 2.5, and Identity I.

use std::cell::Cell;

use rstest::rstest;
use vr_core::{BatchSize, Descent, Epochs, FiniteSum, Method, Parameters};
use vr_testkit::Variant::{self, *};
use vr_testkit::{Golden, Replay, Wave, identity_miss, tuples};

/// Algorithm 1's (D, S, Q, α, η).
pub fn parameters(d: usize, s: usize, q: u64, alpha: f64, eta: f64) -> Parameters {
    let sizes = Method::sgd().checkpoint_batch(BatchSize::Sampled(d)).batch(s);
    sizes.epochs(Epochs::Every(q)).step(alpha).momentum(eta).parameters(None).unwrap()
}

#[rstest]
#[case("alg1_restarts", &[Fresh, Stale, NoCorrection, Swap, NoRestart])]
#[case("alg1_momentum", &[Fresh, Stale, NoCorrection, Swap])]
#[case("alg1_momentum_restarts", &[Fresh, Stale, NoCorrection, Swap, NoRestart])]
#[case("alg1_storm", &[Fresh, Stale, NoCorrection, Swap])]
#[case("alg1_storm_reset", &[Fresh, Stale, NoCorrection, Swap])]
#[case("alg1_page", &[Fresh, Stale, NoCorrection, Swap, NoRestart])]
#[case("alg1_sgd", &[])]
fn golden_trajectory(#[case] name: &str, #[case] broken: &[Variant]) {
    let case = Golden::named(name);
    assert!(case.replay(Correct, Descent) <= Golden::TOLERANCE);
    for &variant in broken {
        assert!(case.replay(variant, Descent) > 1e-3, "{variant:?} went unnoticed");
    }
}

#[rstest]
#[case::every_step_is_a_checkpoint(1, 0.0, None)]
#[case::q_divides_t(4, 0.0, Some(ExtraCheckpoint))]
#[case::q_does_not_divide_t(5, 0.3, Some(ExtraCheckpoint))]
#[case::sgd(5, 1.0, Some(UnusedOldGradient))]
fn lemma_2_4(#[case] q: u64, #[case] eta: f64, #[case] broken: Option<Variant>) {
    let (t, d, s) = (12, 7, 2);
    let calls_and_count = |variant: Variant| {
        let calls = Cell::new(0);
        let oracle = FiniteSum::new(3, |_, _, _| calls.set(calls.get() + 1));
        let schedule = parameters(d as usize, s as usize, q, 0.1, eta);
        let mut path = variant.start(oracle, Descent, schedule, &[0.0], 0);
        path.average(t, |_| []);
        (calls.get(), path.gradients())
    };
    let (checkpoints, points) = (t.div_ceil(q), if eta == 1.0 { 1 } else { 2 });
    let expected = checkpoints * d + (t - checkpoints) * points * s;
    assert_eq!(calls_and_count(Correct), (expected, expected));
    if let Some(variant) = broken {
        assert!(calls_and_count(variant).0 > expected, "{variant:?} went unnoticed");
    }
}

const GENTLE: Wave = Wave { lambda: 0.25, bias: 0.0 };

/// The worst ratio of A_{t+1} ≤ (1 − η)A_t + 2σ²η² + 2ℓ²α²E‖h_t‖², over every path of six steps.
fn lemma_2_5_ratio(variant: Variant, eta: f64) -> f64 {
    const STEPS: usize = 6;
    let alpha = 0.2;
    let draws = if variant == Fresh { 2 * STEPS - 1 } else { STEPS };
    let share = f64::from(Wave::OUTCOMES).powi(-(draws as i32));
    let (mut errors, mut sizes) = ([0.0; STEPS], [0.0; STEPS]);
    for samples in tuples(Wave::OUTCOMES, draws) {
        let oracle = Replay::new(GENTLE, samples.into_iter().map(|j| vec![j]));
        let schedule = parameters(1, 1, STEPS as u64, alpha, eta);
        let mut path = variant.start(oracle, Descent, schedule, &[1.0], 0);
        for t in 0..STEPS {
            let step = path.advance();
            errors[t] += share * (step.h[0] - GENTLE.gradient(step.x[0])).powi(2);
            sizes[t] += share * step.h[0].powi(2);
        }
        assert!(path.oracle().is_spent());
    }
    let drift = 2.0 * (GENTLE.constants().average_smoothness * alpha).powi(2);
    let bound = |t: usize| (1.0 - eta) * errors[t] + 2.0 * eta * eta + drift * sizes[t];
    let worst = (1..STEPS).map(|t| errors[t] / bound(t - 1)).fold(0.0, f64::max);
    println!("Lemma 2.5, η = {eta}, {variant:?}: {worst:.3}");
    worst
}

#[rstest]
fn lemma_2_5(#[values(0.0, 0.1)] eta: f64) {
    assert!(lemma_2_5_ratio(Correct, eta) <= 1.0);
    assert!(lemma_2_5_ratio(Fresh, eta) > 1.0);
    assert!(lemma_2_5_ratio(Stale, eta) > 1.0);
}

#[rstest]
fn identity_i(#[values(0.0, 0.1)] eta: f64, #[values(1, 2)] batch: usize) {
    let schedule = parameters(1, batch, 6, 0.2, eta);
    for variant in [Correct, Fresh, Stale, NoCorrection, Swap] {
        let miss = |t| identity_miss(variant, GENTLE, Wave::OUTCOMES, Descent, schedule, &[1.0], t);
        let worst = (1..6).map(miss).fold(0.0, f64::max);
        println!("Identity I, η = {eta}, S = {batch}, {variant:?}: {worst:.1e}");
        assert!(if variant == Correct { worst < 1e-12 } else { worst > 1e-3 }, "{variant:?}");
    }
}

#[test]
fn identity_i_holds_for_storm_and_under_bias() {
    let storm = Method::storm().step(0.3).batch(1).storm_omega(2.0).parameters(None).unwrap();
    let biased = Wave { lambda: 1.0, bias: -0.3 };
    let miss = |variant| identity_miss(variant, biased, Wave::OUTCOMES, Descent, storm, &[1.0], 3);
    assert!(miss(Correct) < 1e-12 && miss(NoCorrection) > 1e-3);
}
