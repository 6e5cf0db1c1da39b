//! Fits a line through points, one of which is an outlier, with the loss ln(1 + r²/2).

use vr_core::{Budget, Error, FiniteSum, Limits, Method, minimize};

fn main() -> Result<(), Error> {
    let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [1.0, 3.0, 5.0, -40.0, 9.0, 11.0]);
    let sum = FiniteSum::new(6, |line, i, mut gradient| {
        let r = line[0] * x[i] + line[1] - y[i];
        gradient.copy_from_slice(&[x[i], 1.0].map(|input| input * r / (1.0 + r * r / 2.0)));
    })
    .with_loss(|line, i| (f64::powi(line[0] * x[i] + line[1] - y[i], 2) / 2.0).ln_1p());
    let limits = Limits::new(Budget::Passes(10_000.0)).tolerance(1e-6);
    let outcome = minimize(sum, &[0.0, 0.0], &Method::sarah(), &limits)?;
    println!("{}: y = {:.2}·x + {:.2}", outcome.status, outcome.x[0], outcome.x[1]);
    Ok(())
}
