//! Checks that involve no chance: trajectories, Identity I and the lemmas about F.

use rstest::rstest;
use vr_core::nalgebra::{DVector, DVectorView};
use vr_core::{Method, Solver};
use vr_minimax::{Closures, DescentAscent, Player, Saddle, Source};
use vr_mirror::{AnyStep, Constraint, Geometry, Penalty};
use vr_testkit::{Field, Golden, Variant, rho_prime};

use crate::instances::{CORRECT, FRESH, Fields, Instance, M, M_BOX, M_PL, Mistake, STALE};

const NO_CORRECTION: Mistake = Mistake::Estimator(Variant::NoCorrection);

fn golden_fields(case: Golden) -> Fields {
    let view = |z: &[f64]| DVector::from(DVectorView::from(z));
    let (b, c, h) = (case.matrices("B"), case.vectors("c"), case.matrices("H"));
    let in_y = Field::new(5, 3, move |x, y, i, q| {
        let i = i as usize;
        q.copy_from_slice((&b[i] * view(x) + &c[i] - &h[i] * view(y)).as_slice());
    });
    let (a, b, targets) = (case.vectors("a"), case.matrices("B"), case.data::<Vec<f64>>("b"));
    let in_x = Field::new(5, 3, move |x, y, i, q| {
        let i = i as usize;
        let gradient = rho_prime(a[i].dot(&view(x)) - targets[i]) * &a[i] + b[i].tr_mul(&view(y));
        q.copy_from_slice(gradient.as_slice());
    });
    Fields { in_x, in_y, older_y: None }
}

#[rstest]
#[case("alg3_unconstrained", Constraint::default())]
#[case("alg3_box", Constraint::Box { lower: -0.25, upper: 0.25 })]
#[case("alg3_ball", Constraint::L2Ball(0.3))]
fn the_golden_trajectories_match(#[case] name: &str, #[case] set: Constraint) {
    let case = Golden::named(name);
    let miss = |mistake| {
        let mut fields = golden_fields(case).with(mistake, 0);
        fields.in_x.give(case.choices("batch_x"));
        fields.in_y.give(case.choices("batch_y"));
        let step = AnyStep::new(Geometry::default(), Penalty::None, set).unwrap();
        let mut saddle = Saddle::new(fields).with_y_step(step);
        let (x, y): (Vec<f64>, Vec<f64>) = (case.param("x0"), case.param("y0"));
        let (schedule, beta) = (case.schedule(), case.param("beta"));
        let mut solver =
            DescentAscent::with_schedule(&mut saddle, (&x, &y), schedule, beta, 0).unwrap();
        let mut seen = [vec![x], vec![y], vec![], vec![]];
        for _ in 0..case.param("T") {
            solver.step(&mut saddle);
            let (h_x, h_y) = (solver.estimate(Player::Min), solver.estimate(Player::Max));
            let now = [solver.x(), solver.y(), h_x, h_y];
            seen.iter_mut().zip(now).for_each(|(seen, now)| seen.push(now.to_vec()));
        }
        assert!(saddle.game.in_x.is_spent() && saddle.game.in_y.is_spent());
        let misses =
            ["x", "y", "h_x", "h_y"].iter().zip(seen).map(|(key, seen)| case.miss(key, &seen));
        misses.fold(0.0, f64::max)
    };
    assert!(miss(CORRECT) <= Golden::TOLERANCE, "{}", miss(CORRECT));
    for mistake in [FRESH, STALE, NO_CORRECTION, Mistake::OldY] {
        assert!(miss(mistake) > 1e-3, "{mistake:?}");
    }
}

/// By how much the fourth update of a player's estimator misses Identity I.
fn identity_miss(player: Player, mistake: Mistake) -> f64 {
    let method = Method::new2().step(0.2).batch(1);
    let past = || {
        let mut saddle = M.saddle(mistake, 0);
        let solver = DescentAscent::new(&mut saddle, (&[2.0], &[0.0]), &method, Some(0.3));
        let mut states = vec![solver.unwrap()];
        for _ in 0..3 {
            let mut solver = states[0].clone();
            solver.step(&mut saddle);
            states.insert(0, solver);
        }
        (saddle, states)
    };
    let step = |batches: Option<[Vec<u32>; 2]>| {
        let (mut saddle, mut states) = past();
        saddle.game.of(player).give(batches.into_iter().flatten());
        states[0].step(&mut saddle);
        states.swap_remove(0)
    };
    let ((mut saddle, states), next) = (past(), step(None));
    let (now, old) = (&states[0], &states[1]);
    let points = player
        .of(([(now.x(), next.y()), (old.x(), now.y())], [(now.x(), now.y()), (old.x(), old.y())]));
    let update = |batches| step(Some(batches)).estimate(player).to_vec();
    saddle.game.of(player).identity_miss(now.estimate(player), 0.9, points, update)
}

#[rstest]
fn identity_i_holds_for_both_estimators(#[values(Player::Min, Player::Max)] player: Player) {
    assert!(identity_miss(player, CORRECT) < 1e-12);
    for mistake in [FRESH, STALE, NO_CORRECTION] {
        assert!(identity_miss(player, mistake) > 1e-3, "{mistake:?}");
    }
    assert_eq!(identity_miss(player, Mistake::OldY) > 1e-3, player == Player::Min);
}

#[test]
fn lemma_3_10_bounds_the_answer_and_the_curvature() {
    let mut saddle = Saddle::new(Closures::new(
        Source::indices(1),
        |_, y, _, mut in_x| in_x[0] = 10.0 * y[0],
        |x, y, _, mut in_y| in_y[0] = 10.0 * x[0] - y[0],
    ));
    let [a, b] = [0.3_f64, -0.7].map(|x| saddle.primal((&[x], &[0.0])).unwrap().unwrap());
    let l = 0.5 + 100.25_f64.sqrt();
    let ratios = [(a.y - b.y).norm() / l, (a.gradient - b.gradient).norm() / (2.0 * l * l)];
    assert!((ratios[0] - 0.95).abs() < 0.005 && (ratios[1] - 0.45).abs() < 0.005, "{ratios:?}");
}

#[rstest]
fn the_inner_solve_gives_the_slope_of_f(#[values(M, M_BOX, M_PL)] game: Instance) {
    for x in [-2.0, 0.4, 3.0] {
        let primal = game.saddle(CORRECT, 0).primal((&[x], &[-1.0])).unwrap().unwrap();
        let slope = (game.primal(x + 1e-5) - game.primal(x - 1e-5)) / 2e-5;
        assert!((primal.y[0] - (game.answer)(x)).abs() < 1e-10, "{primal:?}");
        assert!((primal.gradient[0] - slope).abs() < 1e-8, "{primal:?}");
    }
}

#[test]
fn lemma_3_18_turns_the_condition_into_quadratic_growth() {
    let grid = || (1..2000).map(|k| f64::from(k) / 200.0);
    let worst = |ratio: &dyn Fn(f64) -> f64| grid().map(ratio).fold(0.0, f64::max);
    let condition = |game: Instance| {
        worst(&|y| 2.0 * game.mu * game.gap(0.0, y) / (game.gradient)(0.0, y).1.powi(2))
    };
    let growth = |game: Instance| worst(&|y| game.mu / 2.0 * y * y / game.gap(0.0, y));
    assert!((0.99..=1.0).contains(&condition(M_PL)) && (growth(M_PL) - 0.09).abs() < 0.005);
    assert!((growth(M) - 1.0).abs() < 1e-12 && growth(Instance { mu: 1.01, ..M }) > 1.0);
    let slope = |y| (M_PL.gradient)(0.0, y).1;
    assert!(slope(1.7) > slope(1.5), "the instance must not be concave");
}
