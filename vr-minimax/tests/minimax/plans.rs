//! Plans: their numbers, their cost and their refusals.

use rstest::rstest;
use vr_core::{Goal, Run, Setup};
use vr_minimax::{Concavity, Constants, DescentAscent};

use crate::instances::{CORRECT, M};

#[rstest]
fn the_constants_meet_every_printed_condition(
    #[values(1.0, 2.0, 50.0)] l: f64,
    #[values(1.0_f64, 30.0)] kappa: f64,
) {
    let mu = l / kappa;
    let constants = Constants { smoothness: l, concavity: mu, ..M.constants() };
    let (theorem, c) = constants.theorem(Concavity::Strong).unwrap();
    let k2 = kappa * kappa;
    let limits = [
        1.0 / 12.0,
        1.0 / (48.0 * k2 * l),
        1.0 / (96.0 * k2 * l * l),
        c * c / (16.0 * kappa),
        c * c / (32.0 * kappa * l),
        kappa * l * c * c / 2.0,
    ];
    assert!((theorem.rho_a / limits.into_iter().fold(1.0, f64::min) - 1.0).abs() < 1e-12);
    assert!(theorem.step_limit <= (c / (4.0 * kappa * mu)).min(1.0 / (6.0 * kappa * l)));

    let (theorem, c) = constants.theorem(Concavity::PolyakLojasiewicz).unwrap();
    let limits = [3.0 / l, c / mu, c / (4.0 * l), 1.0 / (6.0 * kappa * l)];
    assert!(limits.iter().all(|&limit| theorem.step_limit < limit));
}

#[test]
fn a_plan_counts_both_estimators() {
    let case = Concavity::PolyakLojasiewicz;
    let found = M.constants().plan(case, Setup::SPIDER, Goal::Gradients(200_000)).unwrap();
    let mut saddle = M.saddle(CORRECT, 0);
    let solver =
        DescentAscent::new(&mut saddle, (&[2.0], &[0.0]), &found.plan.method, Some(found.beta));
    let work = Run::new(solver.unwrap()).advance(&mut saddle, &found.plan.limits()).unwrap().work;
    assert_eq!(
        (work.samples, work.gradients),
        (found.plan.work.samples, found.plan.work.gradients)
    );
    assert!((150_000..=200_000).contains(&work.gradients), "{work:?}");
}

#[test]
fn impossible_constants_are_refused() {
    let error =
        Constants { concavity: 3.0, ..M.constants() }.theorem(Concavity::Strong).unwrap_err();
    assert_eq!(error.to_string(), "the concavity μ must be positive and at most L, but is 3");
    assert!(Constants { variance: f64::NAN, ..M.constants() }.theorem(Concavity::Strong).is_err());
}
