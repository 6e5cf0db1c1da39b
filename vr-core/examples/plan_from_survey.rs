//! Checks an oracle, measures its constants, and runs the plans that Theorem 2.8 then covers.

use std::error::Error;

use vr_core::nalgebra::{DVectorView, Vector2};
use vr_core::rand::RngExt;
use vr_core::{Goal, Problem, Recursive, Run, Setup, Stream, Survey, check_gradient};

/// Features, and a target that is a noisy linear function of them.
type Sample = (Vector2<f64>, f64);

fn residual(x: DVectorView<f64>, (features, target): &Sample) -> f64 {
    features.dot(&x) - target
}

fn main() -> Result<(), Box<dyn Error>> {
    let truth = Vector2::new(1.0, -2.0);
    let stream = Stream::new(
        |generator| {
            let features = Vector2::from_fn(|_, _| generator.random_range(-1.0..1.0));
            (features, features.dot(&truth) + generator.random_range(-0.5..0.5))
        },
        |x, sample, mut gradient| gradient.copy_from(&(residual(x, sample).tanh() * sample.0)),
    );
    let mut problem = Problem::new(stream.with_loss(|x, sample| residual(x, sample).cosh().ln()));
    let start = [0.0, 0.0];

    println!("wrong gradient entries: {:?}", check_gradient(&mut problem, &[0.3, -0.7])?);

    // The estimates cover only the points probed, so the points follow the way to the minimum.
    let points = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| [share * truth.x, share * truth.y]);
    let estimates = Survey::default().at(&mut problem, &points)?;
    // The loss is never negative, and is below 1 at the start.
    let constants = estimates.constants(1.0);
    println!("{constants:.3?}\n");

    println!("method   steps  gradients   step   bound  distance from the minimum");
    for setup in [Setup::SPIDER, Setup::NEW1, Setup::SARAH, Setup::NEW2] {
        let plan = constants.plan(setup, Goal::Accuracy(0.05))?;
        let solver = Recursive::new(&mut problem, &start, &plan.method)?;
        let outcome = Run::new(solver).advance(&mut problem, &plan.limits())?;
        let (name, work, distance) =
            (plan.method.preset.name(), outcome.work, (outcome.x - truth).norm());
        println!(
            "{name:<6} {:>7} {:>10} {:>6.3} {:>7.4} {distance:>9.3}",
            work.steps, work.gradients, plan.step, plan.bound
        );
    }
    Ok(())
}
