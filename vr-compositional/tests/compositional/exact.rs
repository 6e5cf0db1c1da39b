//! Checks that involve no chance: the golden trajectory, Identity I and SCGD's update.

use std::cell::Cell;

use rstest::rstest;
use serde::Deserialize;
use vr_compositional::{Closures, Composed, Inner, Outer, Part, Source, Tracking};
use vr_core::{Method, Solver};
use vr_testkit::{Golden, Variant, rho_prime};

use crate::instances::{START, instance_c};

#[derive(Deserialize)]
struct Indices {
    zeta: usize,
    xi: usize,
}

#[test]
fn the_golden_trajectory_matches() {
    let case = Golden::named("alg4_compositional");
    let (for_y, for_h): (Vec<Vec<usize>>, Vec<Vec<Indices>>) =
        (case.choices("batch_y"), case.choices("batch_h"));
    let steps = for_y.iter().zip(&for_h);
    let mut zetas =
        steps.flat_map(|(y, h)| y.iter().copied().chain(h.iter().map(|pair| pair.zeta)));
    let mut xis = for_h.iter().flatten().map(|pair| pair.xi);

    let (b, c) = (case.matrices("B"), case.vectors("c"));
    let inner = Inner::new(
        Source::stream(|_| zetas.next().unwrap()),
        2,
        |x, &j, mut out| out.copy_from(&((&b[j] * x).map(f64::tanh) + &c[j])),
        |x, v, &j, mut out| {
            let slopes = (&b[j] * x).map(|z| 1.0 - z.tanh().powi(2));
            out.copy_from(&b[j].tr_mul(&slopes.component_mul(&v)));
        },
    );
    let (u, targets) = (case.vectors("u"), case.data::<Vec<f64>>("b"));
    let outer = Outer::new(Source::stream(|_| xis.next().unwrap()), |y, &i, mut out| {
        out.axpy(rho_prime(u[i].dot(&y) - targets[i]), &u[i], 0.0);
    });
    let mut problem = Composed::new(Closures::new(inner, outer));
    let start: Vec<f64> = case.param("x0");
    let mut solver = Tracking::with_schedule(&mut problem, &start, case.schedule(), 0).unwrap();
    let mut seen = [vec![start], vec![], vec![]];
    for _ in 0..case.param("T") {
        solver.step(&mut problem);
        let now = [solver.x(), solver.y(), solver.estimate()];
        seen.iter_mut().zip(now).for_each(|(seen, now)| seen.push(now.to_vec()));
    }
    ["x", "y", "h"].iter().zip(seen).for_each(|(key, seen)| case.assert_matches(key, &seen));
}

/// By how much the fourth update of an estimator misses Identity I.
fn identity_miss(part: Part, variant: Variant) -> f64 {
    let after = |steps, last_batches: Option<[Vec<u32>; 2]>| {
        let mut problem = instance_c().with(variant, 0);
        let method = Method::new2().step(0.3).batch(1);
        let mut solver = Tracking::new(&mut problem, &[START], &method).unwrap();
        (1..steps).for_each(|_| solver.step(&mut problem));
        problem.composition.of(part).give(last_batches.into_iter().flatten());
        solver.step(&mut problem);
        solver
    };
    let tracked = |solver: &Tracking| match part {
        Part::Inner => solver.y().to_vec(),
        Part::Product => solver.estimate().to_vec(),
    };
    let [old, now, next] = [2, 3, 4].map(|steps| after(steps, None));
    let points = [(now.x(), next.y()), (old.x(), now.y())];
    let update = |batches| tracked(&after(4, Some(batches)));
    instance_c().of(part).identity_miss(&tracked(&now), 0.9, points, update)
}

#[rstest]
fn identity_i_holds_for_both_estimators(#[values(Part::Inner, Part::Product)] part: Part) {
    assert!(identity_miss(part, Variant::Correct) < 1e-12);
    for variant in [Variant::Fresh, Variant::Stale, Variant::NoCorrection] {
        assert!(identity_miss(part, variant) > 1e-3, "{variant:?}");
    }
}

#[test]
fn scgd_is_a_moving_average_under_plain_steps() {
    // f₂ = sin x and f₁ = y²/2.
    let (calls, one) = (Cell::new(0), || Source::indices(1));
    let inner = Inner::<_>::new(
        one(),
        1,
        |x, _, mut out| (out[0], _) = (x[0].sin(), calls.replace(calls.get() + 1)),
        |x, v, _, mut out| (out[0], _) = (x[0].cos() * v[0], calls.replace(calls.get() + 1)),
    );
    let mut problem =
        Composed::new(Closures::new(inner, Outer::new(one(), |y, _, mut g| g[0] = y[0])));
    let method = Method::sgd().step(0.01).momentum(0.3);
    let mut solver = Tracking::scgd(&mut problem, &[1.0], &method).unwrap();
    let (mut x, mut y) = (1.0_f64, 1.0_f64.sin());
    for t in 0..200 {
        let age = 1.0 + f64::from(t) / 1000.0;
        y += 0.3 / age.sqrt() * (x.sin() - y);
        x -= 0.01 / age.powf(0.75) * x.cos() * y;
        solver.step(&mut problem);
        assert!((solver.x()[0] - x).abs() < 1e-13 && (solver.y()[0] - y).abs() < 1e-13, "{t}");
    }
    let work = Solver::<Composed<Closures<usize, usize>>>::work(&solver);
    assert_eq!((work.gradients, calls.get()), (400, 400));
}
