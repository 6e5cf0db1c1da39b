//! Whole runs: automatic steps, statuses, mirror steps, resuming and bad input.

use allocation_counter::measure;
use rstest::rstest;
use vr_core::rand::RngExt;
use vr_core::{Budget, Limits, Method, Preset, Real, Run, Solver, Status};
use vr_minimax::{Closures, DescentAscent, Player, Saddle, Source, solve};
use vr_mirror::{Bounds, Entropy, Euclidean, Everywhere, L1, NoPenalty, Simplex, pair};

use crate::instances::{CORRECT, Instance, M, M_BOX, M_PL};

type Sum<F = f64> = Saddle<Closures<'static, usize, F>, vr_core::Descent, vr_core::Descent, F>;

/// G = unit·(a·x²/2 + b·xy − μ·y²/2), where 90 terms scatter the coefficients and add an offset.
fn quadratic<F: Real>(unit: f64, [a, b, mu]: [f64; 3], scatter: f64) -> Sum<F> {
    let term = move |i: usize| {
        let wobble = scatter * ((i % 3) as f64 - 1.0);
        let offset = scatter * ((i / 3 % 3) as f64 - 1.0);
        [a * (1.0 + wobble), b * (1.0 - wobble), mu * (1.0 + wobble), offset]
            .map(|c| F::of(unit * c))
    };
    let game = Closures::new(
        Source::indices(if scatter > 0.0 { 90 } else { 1 }),
        move |x, y, &i, mut out| out[0] = term(i)[0] * x[0] + term(i)[1] * y[0] + term(i)[3],
        move |x, y, &i, mut out| out[0] = term(i)[1] * x[0] - term(i)[2] * y[0] + term(i)[3],
    );
    Saddle::new(game.with_value(move |x, y, &i| {
        let ([a, b, mu, offset], x, y) = (term(i), x[0], y[0]);
        (a * x * x - mu * y * y) * F::of(0.5) + b * x * y + offset * (x + y)
    }))
}

fn steps(count: u64) -> Limits {
    Limits::new(Budget::Steps(count))
}

#[rstest]
fn every_estimator_finds_the_solution_in_any_units(#[values(1e-6, 1.0, 1e6)] unit: f64) {
    for preset in Preset::ALL {
        // G is concave in x, so only a slow x converges.
        let mut saddle = quadratic::<f64>(unit, [-1.0, 2.0, 1.0], 0.5);
        let limits = steps(20_000).tolerance(if preset.restarts() { 1e-9 } else { 1e-2 });
        let found = solve(&mut saddle, (&[3.0], &[-5.0]), &preset.into(), &limits).unwrap();
        assert_eq!(found.outcome.status, Status::Converged, "{preset:?}");
        let (x, y) = (found.outcome.x[0], found.y[0]);
        assert!(x.abs() <= if preset.restarts() { 4e-9 } else { 4e-2 }, "{preset:?}: {x}");
        assert!((y - 2.0 * x).abs() < 1e-12, "{preset:?}: {y}");
    }
}

#[test]
fn single_precision_converges() {
    let (mut saddle, limits) = (quadratic(1.0, [1.0, 2.0, 1.0], 0.5), steps(5000).tolerance(1e-4));
    let found = solve(&mut saddle, (&[3.0_f32], &[0.0]), &Method::spider(), &limits).unwrap();
    assert_eq!(found.outcome.status, Status::Converged);
}

#[rstest]
fn games_without_values_are_solved_from_gradients(#[values(M, M_BOX, M_PL)] game: Instance) {
    let (start, limits) = (game.start, steps(20_000).tolerance(0.02));
    let mut saddle = game.saddle(CORRECT, 0);
    let found = solve(&mut saddle, (&[start.0], &[start.1]), &Method::storm(), &limits).unwrap();
    let x = found.outcome.x[0];
    assert_eq!(found.outcome.status, Status::Converged);
    assert!(
        game.primal_gradient(x).abs() < 0.02 && game.primal(x) < game.primal(0.0) + 0.01,
        "{x}"
    );
    assert!((found.y[0] - (game.answer)(x)).abs() < 1e-9);
}

#[test]
fn both_players_take_mirror_steps() {
    // The worst of two squared distances, smoothed, plus |x|/2.
    let centres = [1.0, 3.0];
    let game = Closures::new(
        Source::indices(1),
        |x, y, _, mut out| out[0] = (0..2).map(|j| y[j] * (x[0] - centres[j])).sum(),
        |x, y, _, mut out| {
            (0..2).for_each(|j| out[j] = f64::powi(x[0] - centres[j], 2) / 2.0 - y[j])
        },
    );
    let mut saddle = Saddle::new(game)
        .with_x_step(pair(Euclidean, L1(0.5), Everywhere).unwrap())
        .with_y_step(pair(Entropy, NoPenalty, Simplex).unwrap());
    let limits = steps(20_000).tolerance(1e-8);
    let found = solve(&mut saddle, (&[0.0], &[0.5, 0.5]), &Method::spider(), &limits).unwrap();
    assert_eq!(found.outcome.status, Status::Converged);
    // y₁ − y₂ = 2x − 4 and x − 2 + (y₁ − y₂) + 1/2 = 0.
    assert!(
        (found.outcome.x[0] - 11.0 / 6.0).abs() < 1e-7 && (found.y[0] - 1.0 / 3.0).abs() < 1e-6
    );
}

fn status(mut saddle: Sum, (alpha, beta): (f64, f64), limits: &Limits) -> Status {
    let method = Method::sgd().step(alpha).batch(2);
    let solver = DescentAscent::new(&mut saddle, (&[1.0], &[1.0]), &method, Some(beta)).unwrap();
    Run::new(solver).advance(&mut saddle, limits).unwrap().status
}

#[rstest]
#[case::bilinear([0.0, 1.0, 0.0], 0.0, (0.1, 0.1), Status::Cycling)]
#[case::bilinear_with_unequal_steps([0.0, 1.0, 0.0], 0.0, (0.02, 0.3), Status::Cycling)]
#[case::x_as_fast_as_y([-1.0, 2.0, 1.0], 0.0, (1.0 / 9.0, 0.1), Status::Cycling)]
#[case::x_faster_than_y([-1.0, 2.0, 1.0], 0.0, (0.2, 0.1), Status::Diverged)]
#[case::x_slower_than_y([-1.0, 2.0, 1.0], 0.0, (0.05, 0.1), Status::Converged)]
#[case::y_overshoots([1.0, 1.0, 1.0], 0.0, (0.1, 3.0), Status::Diverged)]
#[case::only_y_overshoots([1.0, 0.0, 1.0], 0.0, (1e-4, 3.0), Status::Diverged)]
#[case::slow_spiral([0.0, 1.0, 0.01], 0.0, (0.1, 0.1), Status::NotConverged)]
#[case::noise([1.0, 1.0, 1.0], 0.9, (0.3, 0.3), Status::NotConverged)]
#[case::crawl([1.0, 1.0, 1.0], 0.0, (1e-6, 1e-6), Status::NotConverged)]
fn given_steps_get_a_truthful_status(
    #[case] game: [f64; 3],
    #[case] scatter: f64,
    #[case] rates: (f64, f64),
    #[case] expected: Status,
) {
    let saddle = || quadratic(1.0, game, scatter);
    assert_eq!(status(saddle(), rates, &steps(3000).tolerance(1e-9)), expected);
    let unjudged = matches!(expected, Status::Converged | Status::NotConverged);
    assert_eq!(
        status(saddle(), rates, &steps(3000)),
        if unjudged { Status::Budget } else { expected }
    );
}

#[test]
fn a_bilinear_game_on_an_interval_cycles() {
    let interval = pair(Euclidean, NoPenalty, Bounds { lower: -1.0, upper: 1.0 }).unwrap();
    let mut saddle = quadratic(1.0, [0.0, 1.0, 0.0], 0.0).with_y_step(interval);
    let method = Method::sgd().step(0.1);
    let solver = DescentAscent::new(&mut saddle, (&[2.0], &[0.0]), &method, Some(0.1)).unwrap();
    let outcome = Run::new(solver).advance(&mut saddle, &steps(2000).tolerance(1e-6)).unwrap();
    assert_eq!(outcome.status, Status::Cycling);
}

#[rstest]
fn a_game_without_a_maximum_is_named(#[values(0.0, -1.0)] mu: f64) {
    let mut saddle = quadratic(1.0, [1.0, 1.0, mu], 0.5);
    assert_eq!(saddle.primal((&[1.0], &[0.0])), Ok(None));
    let found = solve(&mut saddle, (&[1.0], &[0.0]), &Method::spider(), &steps(1000)).unwrap();
    assert_eq!(found.outcome.status, Status::NotStronglyConvex);
}

#[test]
fn a_resumed_run_continues_bit_for_bit() {
    for preset in Preset::ALL {
        let method = Method::from(preset).random_iterate(true).seed(3);
        let mut saddle = quadratic::<f64>(1.0, [1.0, 2.0, 1.0], 0.5);
        let mut whole =
            Run::new(DescentAscent::new(&mut saddle, (&[3.0], &[0.0]), &method, None).unwrap());
        let mut first = whole.clone();
        let _ = first.advance(&mut saddle, &steps(333)).unwrap();
        let mut resumed: Run<DescentAscent> =
            serde_json::from_str(&serde_json::to_string(&first).unwrap()).unwrap();
        let [a, b] =
            [&mut whole, &mut resumed].map(|run| run.advance(&mut saddle, &steps(900)).unwrap());
        assert_eq!((a.x, a.work, whole.solver()), (b.x, b.work, resumed.solver()));
    }
}

#[test]
fn steps_do_not_allocate() {
    for preset in Preset::ALL {
        let mut saddle = quadratic::<f64>(1.0, [1.0, 2.0, 1.0], 0.5);
        let mut solver =
            DescentAscent::new(&mut saddle, (&[3.0], &[0.0]), &preset.into(), None).unwrap();
        let mut take = |count| (0..count).for_each(|_| solver.step(&mut saddle));
        take(10);
        assert_eq!(measure(|| take(300)).count_total, 0, "{preset:?}");
    }
}

#[test]
fn the_checker_passes_right_derivatives_and_needs_a_value() {
    for player in [Player::Min, Player::Max] {
        let mut saddle = quadratic(1.0, [1.0, 2.0, 3.0], 0.5);
        assert_eq!(saddle.check_gradient(player, (&[0.3], &[0.7])), Ok(vec![]));
        assert!(M.saddle(CORRECT, 0).check_gradient(player, (&[0.3], &[0.7])).is_err());
    }
}

#[test]
fn bad_requests_are_refused() {
    let refusal = |source: Source<'static, usize>, y: f64, beta, limits: Limits| {
        let game =
            Closures::<_>::new(source, |x, _, _, mut g| g[0] = x[0], |_, y, _, mut g| g[0] = -y[0]);
        let mut saddle = Saddle::new(game);
        let solver = DescentAscent::new(&mut saddle, (&[1.0], &[y]), &Method::spider(), beta);
        let outcome = solver.and_then(|solver| Run::new(solver).advance(&mut saddle, &limits));
        outcome.unwrap_err().to_string()
    };
    let stream = Source::stream(|generator| generator.random_range(0..2));
    let found = [
        refusal(Source::indices(0), 0.0, None, steps(9)),
        refusal(Source::indices(1), f64::NAN, None, steps(9)),
        refusal(Source::indices(1), 0.0, Some(-1.0), steps(9)),
        refusal(stream, 0.0, None, steps(9).tolerance(0.1)),
    ];
    let expected = ["the number of terms", "is NaN", "the step of y must be", "a tolerance needs"];
    assert!(found.iter().zip(expected).all(|(found, words)| found.contains(words)), "{found:?}");
}
