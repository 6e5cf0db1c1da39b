//! Inequalities between expectations, by Monte Carlo on instance W.

use rstest::rstest;
use vr_core::{
    BatchSize, Bias, Constants, Descent, Epochs, Goal, Method, Parameters, Plan, Rates, Setup,
};
use vr_testkit::Variant::{self, *};
use vr_testkit::{Comparison, Wave, compare};

use crate::exact::parameters;

const RUNS: u64 = 2000;
const STEPS: u64 = 1000;
const SETUP_I: Setup = Setup::Step(0.1);

/// The means over t of ‖h − E∇f‖², ‖h‖² and ‖∇F‖² on one path.
fn means(variant: Variant, wave: Wave, schedule: Parameters, steps: u64, seed: u64) -> [f64; 3] {
    variant.start(wave, Descent, schedule, &[Wave::START], seed).average(steps, |step| {
        let (x, h) = (step.x[0], step.h[0]);
        [h - wave.mean_gradient(x), h, wave.gradient(x)].map(|value| value * value)
    })
}

/// Asserts that the solver meets each of the `claims`, and that each `broken` variant meets none.
fn judge<const N: usize>(
    claims: [&str; N],
    setting: &str,
    broken: &[Variant],
    sides: impl Fn(Variant, u64) -> [(f64, f64); N],
) {
    for &variant in [Correct].iter().chain(broken) {
        let verdict = if variant == Correct { Comparison::accepted } else { Comparison::rejected };
        for (claim, found) in claims.iter().zip(compare(RUNS, |seed| sides(variant, seed))) {
            println!("{claim}, {setting}, {variant:?}: {found}");
            assert!(verdict(&found), "{claim} gives {found} for {variant:?}");
        }
    }
}

/// Lemma 2.6's right side on W, where σ² = 1, given the mean of ‖h‖².
fn lemma_2_6_bound(schedule: Parameters, steps: u64, size: f64) -> f64 {
    let Rates::Constant { step: alpha, momentum: eta } = schedule.rates() else { unreachable!() };
    let BatchSize::Sampled(d) = schedule.checkpoint_batch() else { unreachable!() };
    let q = if let Epochs::Every(length) = schedule.epochs() { length } else { steps };
    let [d, s, t] = [d as f64, schedule.batch() as f64, steps as f64];
    let drift = 2.0 * (Wave::default().constants().average_smoothness * alpha).powi(2) * size / s;
    if eta == 0.0 {
        1.0 / d + q as f64 * drift
    } else {
        steps.div_ceil(q) as f64 / (eta * d * t) + 2.0 * eta / s + drift / eta
    }
}

#[rstest]
#[case::restarts(SETUP_I, &[Fresh, Stale, NoCorrection, NoRestart])]
#[case::momentum(Setup::Momentum, &[Fresh, Stale, NoCorrection])]
fn lemma_2_6_and_theorems_2_7_and_2_8(#[case] setup: Setup, #[case] broken: &[Variant]) {
    let wave = Wave::default();
    let Plan { parameters, step, bound, .. } =
        wave.constants().plan(setup, Goal::Steps(STEPS)).unwrap();
    let claims = ["Lemma 2.6", "Theorem 2.7", "Theorem 2.8"];
    judge(claims, &format!("{setup:?}"), broken, |variant, seed| {
        let [error, size, gradient] = means(variant, wave, parameters, STEPS, seed);
        [
            (error, lemma_2_6_bound(parameters, STEPS, size)),
            (error, 1.0 / (step * STEPS as f64) + 2.0 / 3.0 * size),
            (gradient, bound),
        ]
    });
}

#[test]
fn lemma_2_6_with_momentum_counts_every_checkpoint() {
    let (schedule, steps) = (parameters(1, 100, 1, 0.01, 0.5), 100);
    let as_if_single = parameters(1, 100, steps, 0.01, 0.5);
    let [corrected, printed] = compare(RUNS, |seed| {
        let [error, size, _] = means(Correct, Wave::default(), schedule, steps, seed);
        [schedule, as_if_single].map(|schedule| (error, lemma_2_6_bound(schedule, steps, size)))
    });
    println!("Lemma 2.6 with restarts and momentum: {corrected}, as printed {printed}");
    assert!(corrected.accepted() && printed.rejected());
}

#[rstest]
fn theorem_2_8_across_the_family(#[values(3.0, 5.0, f64::INFINITY)] k: f64) {
    let wave = Wave::default();
    let plan = wave.constants().plan(Setup::Power(k), Goal::Accuracy(0.2)).unwrap();
    judge(["Theorem 2.8"], &format!("k = {k}, ε = 0.2"), &[Fresh], |variant, seed| {
        [(means(variant, wave, plan.parameters, plan.work.steps, seed)[2], 0.2 * 0.2)]
    });
}

#[test]
fn storm() {
    let wave = Wave::default();
    let (k, omega) = (0.3, 8.0);
    let alpha = |t: u64| k / (omega + t as f64).cbrt();
    let c_alpha = (0..STEPS).map(|t| (1.0 / alpha(t + 1) - 1.0 / alpha(t)) / alpha(t + 1));
    // 2ℓ²/ρ_A = 6.
    let c = c_alpha.fold(0.0, f64::max) + 6.0;
    let cubes: f64 = (1..=STEPS).map(|t| alpha(t).powi(3)).sum();
    let numerator =
        2.0 * wave.objective(Wave::START) + 1.0 / (6.0 * alpha(0)) + c * c * cubes / 3.0;
    let bound = numerator / (alpha(STEPS) * STEPS as f64);

    let method = Method::storm().batch(1).storm_k(k).storm_omega(omega).storm_c(c);
    let schedule = method.parameters(None).unwrap();
    judge(["STORM"], &format!("c = {c:.2}"), &[Fresh, Stale], |variant, seed| {
        [(means(variant, wave, schedule, STEPS, seed)[2], bound)]
    });
}

#[rstest]
fn theorem_3_2(#[values(SETUP_I, Setup::Momentum)] setup: Setup) {
    let wave = Wave { lambda: 1.0, bias: -0.3 };
    // This bias lowers ℓ, so the constants of the unbiased instance still hold.
    let constants = Constants { bias: wave.constants().bias, ..Wave::default().constants() };
    let plan = constants.plan(setup, Goal::Steps(STEPS)).unwrap();
    judge(["Theorem 3.2"], &format!("{setup:?}"), &[Fresh, Stale], |variant, seed| {
        [(means(variant, wave, plan.parameters, STEPS, seed)[2], plan.bound)]
    });
}

#[test]
fn condition_3_5() {
    let (wave, rho_0, rho_2) = (Wave { lambda: 1.0, bias: -0.3 }, 0.1, 0.2);
    let constants = Constants { bias: Bias::Estimate { rho_0, rho_2 }, ..wave.constants() };
    let plan = constants.plan(Setup::Momentum, Goal::Steps(STEPS)).unwrap();
    let [premise] = compare(RUNS, |seed| {
        let [_, size, gradient] = means(Correct, wave, plan.parameters, STEPS, seed);
        let squared_bias = wave.bias.powi(2) * gradient;
        [(squared_bias, rho_0 / (plan.step * STEPS as f64) + rho_2 * size)]
    });
    assert!(premise.accepted(), "the instance does not meet the condition: {premise}");
    judge(["Condition (3.5)"], "Momentum", &[Fresh], |variant, seed| {
        [(means(variant, wave, plan.parameters, STEPS, seed)[2], plan.bound)]
    });
}
