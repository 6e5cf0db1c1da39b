//! Plans against the theorems' formulas, and against the runs that they describe.

use proptest::prelude::*;
use rstest::rstest;
use vr_core::{
    BatchSize, Bias, Constants, Epochs, Error, Goal, Plan, PlanError, Rates, Setup, Theorem, Work,
    minimize,
};
use vr_testkit::Wave;

const SETUPS: [Setup; 5] =
    [Setup::SARAH, Setup::NEW1, Setup::SPIDER, Setup::Step(0.1), Setup::NEW2];

fn constants() -> Constants {
    Wave::default().constants()
}

/// (D, S, Q, α, η).
fn unpack(plan: &Plan) -> (usize, usize, u64, f64, f64) {
    let parameters = plan.parameters;
    let BatchSize::Sampled(d) = parameters.checkpoint_batch() else { unreachable!() };
    let Rates::Constant { step, momentum } = parameters.rates() else { unreachable!() };
    let q = if let Epochs::Every(q) = parameters.epochs() { q } else { plan.work.steps };
    (d, parameters.batch(), q, step, momentum)
}

#[test]
fn both_setups_match_the_worked_example() {
    let at = |setup| unpack(&constants().plan(setup, Goal::Steps(1000)).unwrap());
    assert_eq!(at(Setup::Step(0.1)), (100, 2, 28, 0.1, 0.0));
    let (d, s, q, alpha, eta) = at(Setup::Momentum);
    assert_eq!((d, s, q), (10, 1, 1000));
    assert!((alpha - 0.0347).abs() < 5e-5 && (eta - 0.0072).abs() < 5e-5);
}

#[rstest]
#[case(Setup::SARAH, [3.0, 2.0, 0.0, -1.0, 3.0])]
#[case(Setup::NEW1, [2.5, 2.0, 0.5, -0.5, 3.0])]
#[case(Setup::SPIDER, [2.0, 2.0, 1.0, 0.0, 3.0])]
#[case(Setup::NEW2, [3.0, 1.0, 0.0, -1.0, 3.0])]
fn table_2_1(#[case] setup: Setup, #[case] orders: [f64; 5]) {
    // T, D, S, α and the oracle count, as powers of 1/ε.
    let [coarse, fine] = [1e-2, 1e-3].map(|epsilon| {
        let plan = constants().plan(setup, Goal::Accuracy(epsilon)).unwrap();
        let (d, s, _, alpha, _) = unpack(&plan);
        [plan.work.steps as f64, d as f64, s as f64, alpha, plan.work.gradients as f64]
    });
    for ((coarse, fine), order) in coarse.into_iter().zip(fine).zip(orders) {
        assert!(((fine / coarse).log10() - order).abs() < 0.02, "{coarse} to {fine}: not {order}");
    }
}

#[rstest]
#[case(Bias::None, 2.0 / 3.0, 2.0 * 5.0 + 3.0)]
#[case(Bias::Gradient { rho_0: 1.0, rho_1: 0.25 }, 1.0 / 3.0, (2.0 * 5.0 + 2.0 * 3.0 + 2.0) / 0.5)]
#[case(Bias::Estimate { rho_0: 1.0, rho_2: 0.25 }, 1.0 / 3.0 - 0.25, 2.0 * 5.0 + 2.0 * 3.0 + 2.0)]
fn the_bias_selects_the_theorem(#[case] bias: Bias, #[case] rho_a: f64, #[case] numerator: f64) {
    let constants = Constants {
        smoothness: 2.0,
        average_smoothness: 4.0,
        variance: 3.0,
        initial_gap: 5.0,
        bias,
    };
    assert_eq!(constants.theorem(), Ok(Theorem::new(4.0, rho_a, 1.0 / 6.0, numerator)));
}

#[test]
fn a_plan_runs_as_it_is_and_costs_what_it_says() {
    for setup in SETUPS {
        let plan = constants().plan(setup, Goal::Steps(777)).unwrap();
        let run = |method| minimize(Wave::default(), &[2.0], method, &plan.limits()).unwrap();
        let outcome = run(&plan.method);
        assert_eq!(Work { extra_gradients: 0, ..outcome.work }, plan.work, "{setup:?}");
        let last_iterate = plan.method.random_iterate(false);
        assert_ne!(outcome.x, run(&last_iterate).x, "{setup:?}");
    }
}

#[test]
fn an_accuracy_gets_the_fewest_steps() {
    for setup in SETUPS {
        for epsilon in [10.0, 0.3, 0.02] {
            let plan = constants().plan(setup, Goal::Accuracy(epsilon)).unwrap();
            assert!(plan.bound <= epsilon * epsilon * (1.0 + 1e-12));
            let shorter = constants().plan(setup, Goal::Steps(plan.work.steps - 1));
            assert!(!shorter.is_ok_and(|plan| plan.bound <= epsilon * epsilon), "{setup:?}");
        }
    }
}

#[rstest]
#[case(Goal::Samples(100_000), |plan: Plan| plan.work.samples)]
#[case(Goal::Gradients(100_000), |plan: Plan| plan.work.gradients)]
fn a_budget_is_used_up(#[case] goal: Goal, #[case] cost: fn(Plan) -> u64) {
    for setup in SETUPS {
        let plan = constants().plan(setup, goal).unwrap();
        let longer = constants().plan(setup, Goal::Steps(plan.work.steps + 1)).unwrap();
        assert!(cost(plan) <= 100_000 && cost(longer) > 100_000, "{setup:?}");
    }
}

#[test]
fn errors_name_the_violated_condition() {
    use PlanError::*;
    let refusal = |setup, goal| constants().plan(setup, goal).unwrap_err();
    assert!(matches!(refusal(Setup::Step(0.4), Goal::Accuracy(0.1)), StepAboveLimit { .. }));
    assert!(matches!(refusal(Setup::Step(0.01), Goal::Steps(1000)), StepBelowLeast { .. }));
    assert!(matches!(refusal(Setup::SPIDER, Goal::Steps(8)), StepBelowLeast { steps: 8, .. }));
    assert!(matches!(refusal(Setup::SARAH, Goal::Steps(8)), StepAboveLimit { steps: 8, .. }));
    assert!(matches!(refusal(Setup::NEW2, Goal::Accuracy(1e-9)), OutOfReach { .. }));

    // Setup (ii) needs T ≥ 27ρ_A·L³/(8ℓ²), which is 576 here, and αT > 1/4.
    let new2 = |constants: Constants, steps| constants.plan(Setup::NEW2, Goal::Steps(steps));
    let steep = Constants { smoothness: 8.0, ..constants() };
    assert!(matches!(new2(steep, 575), Err(StepAboveLimit { .. })) && new2(steep, 576).is_ok());
    let rough = Constants { average_smoothness: 100.0, ..constants() };
    assert!(matches!(new2(rough, 43), Err(ShortHorizon { .. })) && new2(rough, 44).is_ok());

    let demanding = Theorem { least_horizon: 1.0, ..rough.theorem().unwrap() };
    let refusal = demanding.plan(Setup::NEW2, Goal::Steps(44));
    assert!(matches!(refusal, Err(ShortHorizon { least: 1.0, .. })));
}

#[test]
fn errors_name_the_bad_setting() {
    let with = |constants: Constants| constants.plan(Setup::NEW2, Goal::Steps(100));
    let with_bias = |bias| with(Constants { bias, ..constants() });
    for (result, word) in [
        (with(Constants { smoothness: 0.0, ..constants() }), "smoothness L"),
        (with(Constants { average_smoothness: f64::NAN, ..constants() }), "smoothness ℓ"),
        (with(Constants { variance: -1.0, ..constants() }), "variance"),
        (with(Constants { initial_gap: f64::INFINITY, ..constants() }), "gap"),
        (with_bias(Bias::Gradient { rho_0: -1.0, rho_1: 0.0 }), "ρ₀"),
        (with_bias(Bias::Gradient { rho_0: 0.0, rho_1: 0.5 }), "ρ₁"),
        (with_bias(Bias::Estimate { rho_0: 0.0, rho_2: 1.0 / 3.0 }), "ρ₂"),
        (constants().plan(Setup::Power(2.9), Goal::Steps(100)), "power"),
        (constants().plan(Setup::Step(f64::NAN), Goal::Steps(100)), "step"),
        (constants().plan(Setup::NEW2, Goal::Accuracy(0.0)), "accuracy"),
        (constants().plan(Setup::NEW2, Goal::Gradients(0)), "number of steps"),
        (constants().plan(Setup::SPIDER, Goal::Accuracy(1e-4)), "checkpoint batch"),
    ] {
        let Err(PlanError::Setting(Error::OutOfRange { name, .. })) = result else {
            panic!("{word}: {result:?}");
        };
        assert!(name.contains(word), "{name} is not about {word}");
    }
}

proptest! {
    /// Rounding must leave each of Lemma 2.6's terms within Theorem 2.7's.
    #[test]
    fn rounding_keeps_the_guarantee(
        l in 0.1..30.0, rho_a in 0.001..1.0, limit in 0.05..2.0, k in 3.0..30.0,
        steps in 1..100_000_u64, momentum: bool,
    ) {
        let setup = if momentum { Setup::Momentum } else { Setup::Power(k) };
        let plan = Theorem::new(l, rho_a, limit, 1.0).plan(setup, Goal::Steps(steps));
        prop_assume!(plan.is_ok());
        let (d, s, q, alpha, eta) = unpack(&plan?);
        let (t, drift) = (steps as f64, 2.0 * (l * alpha).powi(2) / s as f64);
        let (noise, growth) = match (momentum, q) {
            (true, _) => (1.0 / (eta * d as f64 * t) + 2.0 * eta / s as f64, drift / eta),
            (false, 1) => (1.0 / d as f64, 0.0),
            (false, _) => (1.0 / d as f64, q as f64 * drift),
        };
        let worst = (noise * alpha * t).max(growth / rho_a).max(alpha / limit);
        prop_assert!(worst <= 1.0 + 1e-12 && eta < 1.0, "{worst}");
    }

    #[test]
    fn extreme_numbers_give_a_plan_or_an_error(
        numbers in [prop::num::f64::POSITIVE; 5], budget: u64, setup in 0..5_usize, goal in 0..3_usize,
    ) {
        let [l, rho_a, limit, numerator, accuracy] = numbers;
        let goal = [Goal::Accuracy(accuracy), Goal::Steps(budget >> 40), Goal::Gradients(budget)][goal];
        if let Ok(plan) = Theorem::new(l, rho_a, limit, numerator).plan(SETUPS[setup], goal) {
            prop_assert!(plan.step.is_finite() && plan.bound >= 0.0);
        }
    }
}
