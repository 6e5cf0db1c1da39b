//! A bilevel problem on a stream: the ridge penalty that best undoes noise in a regressor.
//!
//! The lower level fits y to b = 2a, with the penalty ½eˣy². The upper level tests y on the same
//! relation, but sees a through noise of its own size. The best y is then 1, which needs x = 0.

use vr_bilevel::{Bilevel, BilevelProblem, Level, Point, Settings, check_derivatives, minimize};
use vr_core::rand::RngExt;
use vr_core::{Budget, Generator, Limits, Method};

struct Ridge;

/// The means of a², ab and b².
#[derive(Default)]
struct Moments([f64; 3]);

impl Bilevel for Ridge {
    type Batch = Moments;

    fn draw(&mut self, level: Level, generator: &mut Generator, size: usize, batch: &mut Moments) {
        *batch = Moments::default();
        for _ in 0..size {
            let [signal, noise] =
                [(); 2].map(|()| 3_f64.sqrt() * generator.random_range(-1.0..1.0));
            let (a, b) =
                (if level == Level::Upper { signal + noise } else { signal }, 2.0 * signal);
            batch
                .0
                .iter_mut()
                .zip([a * a, a * b, b * b])
                .for_each(|(mean, term)| *mean += term / size as f64);
        }
    }

    fn upper_value(&mut self, Moments([aa, ab, bb]): &Moments, Point { y, .. }: Point) -> f64 {
        0.5 * (aa * y[0] * y[0] + bb) - ab * y[0]
    }

    fn add_upper_gradient(
        &mut self,
        batch: &Moments,
        at: Point,
        weight: f64,
        _: &mut [f64],
        out: &mut [f64],
    ) {
        out[0] += weight * (batch.0[0] * at.y[0] - batch.0[1]);
    }

    // The two products are left to finite differences.
    fn add_lower_gradient(&mut self, batch: &Moments, at: Point, weight: f64, out: &mut [f64]) {
        out[0] += weight * ((batch.0[0] + at.x[0].exp()) * at.y[0] - batch.0[1]);
    }
}

fn main() -> Result<(), vr_core::Error> {
    let mut problem = BilevelProblem::new(Ridge);
    assert_eq!(check_derivatives(&mut problem, &[0.3], &[0.7])?, []);

    let settings = Settings::default().method(Method::storm());
    let outcome =
        minimize(&mut problem, &[-3.0], &[0.0], &settings, &Limits::new(Budget::Steps(20_000)))?;
    println!("{}: x = {:.3}, y = {:.3}", outcome.status, outcome.x[0], problem.lower_solution()[0]);
    assert!(outcome.x[0].abs() < 0.1);
    Ok(())
}
