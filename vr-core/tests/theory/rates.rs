//! ε⁻³ against ε⁻⁴: how the gradients that a method takes grow as its accuracy improves.
//!
//! A slope shows that a schedule delivers its rate. It is no lower bound.

use rstest::rstest;
use vr_core::{Descent, Goal, Method, Setup};
use vr_testkit::Variant::{self, *};
use vr_testkit::Wave;

const PATHS: u64 = 200;

fn planned(setup: Setup, steps: u64) -> Method {
    Wave::default().constants().plan(setup, Goal::Steps(steps)).unwrap().method
}

/// The p of N ∝ ε⁻ᵖ, fitted over T = 2¹⁰ to 2¹⁵ with each T's own method. Over a shorter
/// range, the two kinds of method nearly meet.
fn exponent(name: &str, variant: Variant, method: impl Fn(u64) -> Method) -> f64 {
    let wave = Wave::default();
    let logarithms = [10, 11, 12, 13, 14, 15].map(|power| {
        let steps = 1 << power;
        let schedule = method(steps).parameters(None).unwrap();
        let (mut squared_accuracy, mut gradients) = (0.0, 0);
        for seed in power * PATHS..(power + 1) * PATHS {
            let mut path = variant.start(wave, Descent, schedule, &[Wave::START], seed);
            let [mean] = path.average(steps, |step| [wave.gradient(step.x[0]).powi(2)]);
            squared_accuracy += mean / PATHS as f64;
            gradients = path.gradients();
        }
        ((gradients as f64).ln(), squared_accuracy.sqrt().ln())
    });
    let centre = logarithms.iter().map(|(n, _)| n).sum::<f64>() / logarithms.len() as f64;
    let spread: f64 = logarithms.iter().map(|(n, _)| (n - centre).powi(2)).sum();
    let covariance: f64 = logarithms.iter().map(|(n, epsilon)| (n - centre) * epsilon).sum();
    let exponent = -spread / covariance;
    println!("Exponent, {name}, {variant:?}: {exponent:.2}");
    exponent
}

#[rstest]
fn recursive_methods_take_epsilon_to_the_minus_three(
    #[values(Setup::NEW2, Setup::SPIDER, Setup::NEW1, Setup::SARAH)] setup: Setup,
) {
    let found = exponent(&format!("{setup:?}"), Correct, |steps| planned(setup, steps));
    assert!((2.6..3.4).contains(&found), "{found}");
}

#[test]
fn sgd_takes_epsilon_to_the_minus_four() {
    let sgd = |steps| Method::sgd().batch(1).step(2.0 / (steps as f64).sqrt());
    let found = exponent("SGD", Correct, sgd);
    assert!((3.7..4.3).contains(&found), "{found}");
}

#[test]
fn the_step_of_new2_does_not_give_sgd_its_rate() {
    let found = exponent("η = 1", Correct, |steps| planned(Setup::NEW2, steps).momentum(1.0));
    assert!(found > 3.7, "{found}");
}

#[rstest]
fn a_broken_new2_loses_its_rate(#[values(NoCorrection, Fresh)] variant: Variant) {
    // The exponent is negative where more work gives less accuracy.
    let found = exponent("Momentum", variant, |steps| planned(Setup::NEW2, steps));
    assert!(!(0.0..3.7).contains(&found), "{found}");
}
