//! Sparse logistic regression with a free intercept: three of twenty features matter.

use nalgebra::DMatrix;
use vr_core::rand::RngExt;
use vr_core::{Budget, Descent, Error, FiniteSum, Limits, Method, Status, generator};
use vr_mirror::{Blocks, Euclidean, Everywhere, L1, minimize, pair};

const ROWS: usize = 2000;
const FEATURES: usize = 20;

fn main() -> Result<(), Error> {
    // One sample in each column, with a last entry of 1 for the intercept.
    let mut random = generator(0, 0);
    let entry = |j, _| if j < FEATURES { random.random_range(-1.0..1.0) } else { 1.0 };
    let a: DMatrix<f64> = DMatrix::from_fn(FEATURES + 1, ROWS, entry);
    let labels: Vec<f64> = a.column_iter().map(|a| (a[0] - a[1] + a[2] + 0.3).signum()).collect();

    let margin = |score: f64, i: usize| labels[i] * score;
    let loss = FiniteSum::new(ROWS as u32, |x, i, mut gradient| {
        let slope = -labels[i] / (1.0 + margin(a.column(i).dot(&x), i).exp());
        gradient.axpy(slope, &a.column(i), 0.0);
    })
    .with_loss(|x, i| (-margin(a.column(i).dot(&x), i)).exp().ln_1p());

    let step = Blocks::new(pair(Euclidean, L1(0.03), Everywhere)?, FEATURES, Descent);
    let limits = Limits::new(Budget::Passes(500.0)).tolerance(1e-6);
    let outcome = minimize(loss, step, &[0.0; FEATURES + 1], &Method::spider(), &limits)?;

    let used: Vec<usize> = (0..FEATURES).filter(|&j| outcome.x[j] != 0.0).collect();
    println!("{}: features {used:?}, intercept {:.3}", outcome.status, outcome.x[FEATURES]);
    assert_eq!((outcome.status, used), (Status::Converged, vec![0, 1, 2]));
    Ok(())
}
