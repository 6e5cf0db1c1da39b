//! The lemmas and theorems of section 3.3, on the shipped solver and on broken ones.

use rstest::rstest;
use vr_core::{BatchSize, Goal, Method, Parameters, Plan, Setup, Theorem};
use vr_minimax::{Concavity, GamePlan};
use vr_testkit::{Comparison, compare};

use crate::instances::{CORRECT, FRESH, Instance, M, M_BOX, M_PL, Mistake, STALE, Turn, mean};

const RUNS: u64 = 100;

/// Setup (ii) on M for ρ_A = 0.1 and T = 1000, with α/β = 1/4.
fn moderate() -> GamePlan {
    let theorem = Theorem::new(M.constants().average_smoothness, 0.1, 1.0, 1.0);
    let plan = theorem.plan(Setup::NEW2, Goal::Steps(1000)).unwrap();
    GamePlan { plan, beta: 4.0 * plan.step }
}

fn with_steps(alpha: f64, beta: f64) -> (Parameters, f64) {
    (moderate().plan.method.step(alpha).parameters(None).unwrap(), beta)
}

fn path(game: Instance, mistake: Mistake, planned: GamePlan, seed: u64) -> Vec<Turn> {
    let Plan { parameters, work, .. } = planned.plan;
    game.path(mistake, (parameters, planned.beta), work.steps as usize, seed)
}

/// Both inequalities, with the first step of y included.
fn lemma_3_12(mistake: Mistake, planned: GamePlan, rho_a: f64) -> [Comparison; 2] {
    let (alpha, t) = (planned.plan.step, planned.plan.work.steps as usize);
    compare(RUNS, |seed| {
        let turns = path(M, mistake, planned, seed);
        let ascent = mean(&turns, |turn| turn.h_y.powi(2)) * (t + 1) as f64 / t as f64;
        let moves =
            mean(&turns[..t], |turn| turn.h_x.powi(2)) + (planned.beta / alpha).powi(2) * ascent;
        let right = 2.0 / (alpha * t as f64) + rho_a * moves;
        [
            (mean(&turns[..t], |turn| turn.error_x), right),
            (mean(&turns[1..], |turn| turn.error_y), right),
        ]
    })
}

#[test]
fn lemma_3_12_bounds_both_errors() {
    let [in_x, in_y] = lemma_3_12(CORRECT, moderate(), 0.1);
    assert!(in_x.accepted() && in_y.accepted(), "{in_x}, {in_y}");
    assert!(
        (in_x.ratio() - 0.08).abs() < 0.03 && (in_y.ratio() - 0.09).abs() < 0.03,
        "{in_x}, {in_y}"
    );
    let [in_x, _] = lemma_3_12(STALE, moderate(), 0.1);
    assert!(in_x.rejected(), "{in_x}");
}

#[test]
fn lemma_3_12_rejects_fresh_samples_at_the_constants_of_theorem_3_20() {
    let case = Concavity::PolyakLojasiewicz;
    let planned = M.constants().plan(case, Setup::NEW2, Goal::Steps(5000)).unwrap();
    let rho_a = M.constants().theorem(case).unwrap().0.rho_a;
    assert!(lemma_3_12(CORRECT, planned, rho_a).iter().all(Comparison::accepted));
    let found = lemma_3_12(FRESH, planned, rho_a);
    assert!(found.iter().any(Comparison::rejected), "{found:?}");
}

/// The two sides of Lemma 3.13 on one path, if G is `l`-smooth.
fn lemma_3_13(game: Instance, turns: &[Turn], (alpha, beta): (f64, f64), l: f64) -> (f64, f64) {
    let (t, kappa, c) = (turns.len() - 1, l / game.mu, alpha / beta);
    let distance = |turn: &Turn| (turn.next_y - (game.answer)(turn.x)).powi(2);
    let left = mean(&turns[..t], distance) + mean(&turns[1..], |turn| turn.h_y.powi(2)) / game.mu;
    let right = 4.0 * kappa / (beta * t as f64) * distance(&turns[0])
        + 16.0 * kappa.powi(4) * c * c * mean(&turns[..t], |turn| turn.h_x.powi(2))
        + (4.0 * kappa / game.mu + 8.0 * kappa * kappa) * mean(&turns[1..], |turn| turn.error_y);
    (left, right)
}

#[test]
fn lemma_3_13_holds_where_no_constraint_binds() {
    let planned = moderate();
    let steps = (planned.plan.step, planned.beta);
    let [found] =
        compare(RUNS, |seed| [lemma_3_13(M, &path(M, CORRECT, planned, seed), steps, M.l)]);
    assert!(found.accepted(), "{found}");
}

fn noiseless(game: Instance, (alpha, beta): (f64, f64), steps: usize) -> Vec<Turn> {
    let method = Method::sgd().step(alpha).batch(1).checkpoint_batch(BatchSize::Sampled(1));
    game.path(CORRECT, (method.parameters(None).unwrap(), beta), steps, 0)
}

#[test]
fn lemma_3_13_is_false_as_printed_for_a_flat_game_or_a_binding_constraint() {
    let flat = Instance {
        gradient: |_, y| (0.0, -0.01 * y),
        answer: |_| 0.0,
        start: (0.0, 1.0),
        noise: 0.0,
        mu: 0.01,
        ..M
    };
    let sides = |l| lemma_3_13(flat, &noiseless(flat, (1.0, 1.0), 100), (1.0, 1.0), l);
    let (printed, repaired) = (sides(0.01), sides(1.0));
    assert!(printed.0 > 10.0 * printed.1 && repaired.0 < repaired.1, "{printed:?}");

    let bound = Instance { gradient: |x, y| (x, 2.0 - y), start: (0.0, 1.0), noise: 0.0, ..M_BOX };
    assert_eq!(lemma_3_13(bound, &noiseless(bound, (0.1, 0.1), 9), (0.1, 0.1), 1.0), (1.0, 0.0));
}

/// Lemma 3.19, where `ascent` stands for hʸ.
fn lemma_3_19(
    game: Instance,
    mistake: Mistake,
    (alpha, beta): (f64, f64),
    t: usize,
    ascent: impl Fn(&Turn) -> f64,
) -> Comparison {
    let Instance { mu, l, .. } = game;
    let [found] = compare(RUNS, |seed| {
        let turns = game.path(mistake, with_steps(alpha, beta), t, seed);
        let (early, late, c) = (&turns[..t], &turns[1..], alpha / beta);
        let gap = |turn: &Turn| game.gap(turn.x, turn.next_y);
        let fall = (game.primal(turns[0].x) - game.primal(turns[t].x)) / t as f64;
        let left = mean(early, gap)
            + (1.0 / (beta * mu) - 1.0) * fall
            + (1.0 - beta * l) / (2.0 * mu) * mean(late, |turn| ascent(turn).powi(2));
        let in_x = mean(early, |turn| (3.0 + alpha * l) * turn.h_x.powi(2) + turn.error_x);
        let errors = (c * in_x + mean(late, |turn| turn.error_y)) / (2.0 * mu);
        [(left, gap(&turns[0]) / (beta * mu * t as f64) + errors)]
    });
    found
}

const ON_M: (f64, f64) = (0.011_68, 0.046_72);
const ON_BOX: (f64, f64) = (0.015, 0.06);
const ON_PL: (f64, f64) = (5e-4, 0.014);

#[rstest]
#[case(M, ON_M)]
#[case(M_BOX, ON_BOX)]
#[case(M_PL, ON_PL)]
fn lemma_3_19_holds_for_the_projected_step(#[case] game: Instance, #[case] steps: (f64, f64)) {
    let found = lemma_3_19(game, CORRECT, steps, 1000, |turn| (turn.next_y - turn.y) / steps.1);
    assert!(found.accepted() && found.ratio() > 0.3, "{found}");
}

#[test]
fn lemma_3_19_rejects_descent_in_y_and_the_unprojected_step() {
    let wrong_sign = lemma_3_19(M, Mistake::Ascent(-1.0), ON_M, 100, |turn| turn.h_y);
    let unprojected = lemma_3_19(M_BOX, CORRECT, ON_BOX, 1000, |turn| turn.h_y);
    assert!(wrong_sign.rejected() && unprojected.rejected(), "{wrong_sign}, {unprojected}");
}

#[rstest]
#[case(M, ON_M)]
#[case(M_BOX, ON_BOX)]
#[case(M_PL, ON_PL)]
fn each_step_of_y_shrinks_its_gap(#[case] game: Instance, #[case] steps: (f64, f64)) {
    let (Instance { mu, l, .. }, (alpha, beta)) = (game, steps);
    let excess = |turn: Turn| {
        let length = (1.0 - beta * l) * ((turn.next_y - turn.y) / beta).powi(2);
        let allowed =
            (1.0 - beta * mu) * game.gap(turn.x, turn.y) + beta / 2.0 * (turn.error_y - length);
        game.gap(turn.x, turn.next_y) - allowed
    };
    let worst = |mistake| {
        let turns =
            (0..20).flat_map(|seed| game.path(mistake, with_steps(alpha, beta), 1000, seed));
        turns.map(excess).fold(f64::MIN, f64::max)
    };
    assert!(worst(CORRECT) < 1e-12, "{}", worst(CORRECT));
    assert!(worst(Mistake::Ascent(0.5)) > 1e-3, "{}", worst(Mistake::Ascent(0.5)));
}

fn mean_squared_gradient(game: Instance, turns: &[Turn]) -> f64 {
    mean(&turns[..turns.len() - 1], |turn| game.primal_gradient(turn.x).powi(2))
}

/// With noise, the bounds are above any ‖∇F‖² of M for every T that a test can run. Without it
/// they are within a factor of about two.
#[rstest]
fn the_theorems_hold(#[values(Concavity::Strong, Concavity::PolyakLojasiewicz)] case: Concavity) {
    let planned = M.constants().plan(case, Setup::NEW2, Goal::Steps(5000)).unwrap();
    let [found] = compare(10, |seed| {
        [(mean_squared_gradient(M, &path(M, CORRECT, planned, seed)), planned.plan.bound)]
    });
    assert!(found.accepted() && planned.plan.bound > 1.0, "{found}");

    // G = x²/4 − y²/2.
    let apart = Instance {
        value: |x, y| x * x / 4.0 - y * y / 2.0,
        gradient: |x, y| (x / 2.0, -y),
        answer: |_| 0.0,
        noise: 0.0,
        l: 1.0,
        ..M
    };
    let planned = apart.constants().plan(case, Setup::SPIDER, Goal::Accuracy(0.5)).unwrap();
    let ratio =
        mean_squared_gradient(apart, &path(apart, CORRECT, planned, 0)) / planned.plan.bound;
    assert!((0.45..=1.0).contains(&ratio), "{ratio}");
}

#[test]
fn theorem_3_14_is_repaired_for_a_flat_game() {
    let flat = Instance {
        value: |x, y| 0.001 * (x * x / 2.0 + x * y - y * y / 2.0),
        gradient: |x, y| (0.001 * (x + y), 0.001 * (x - y)),
        start: (0.0, 1.0),
        noise: 0.0,
        mu: 0.001,
        l: 0.001 * 2f64.sqrt(),
        ..M
    };
    let (kappa, alpha) = (2f64.sqrt(), 10.0);
    let c = 1.0 / (8.0 * 3f64.sqrt() * kappa * kappa * flat.l);
    let turns = noiseless(flat, (alpha, alpha / c), 5000);
    let printed = 8.0 * kappa * flat.l.powi(2) * c * turns[0].next_y.powi(2) / (alpha * 5000.0);
    assert!(mean_squared_gradient(flat, &turns) > 10.0 * printed);

    let (theorem, c) = flat.constants().theorem(Concavity::Strong).unwrap();
    let turns = noiseless(flat, (theorem.step_limit, theorem.step_limit / c), 5000);
    assert!(
        mean_squared_gradient(flat, &turns) <= theorem.numerator / (theorem.step_limit * 5000.0)
    );
}
