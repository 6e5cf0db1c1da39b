//! A problem on the simplex: the most likely weights of three known Gaussians.

use nalgebra::{DVector, dvector};
use rand_distr::StandardNormal;
use vr_core::rand::RngExt;
use vr_core::{Budget, Error, FiniteSum, Limits, Method, Status, generator};
use vr_mirror::{Entropy, NoPenalty, Simplex, minimize, pair};

fn main() -> Result<(), Error> {
    let (means, mut random) = (dvector![-3.0, 0.0, 3.0], generator(0, 0));
    let components = [0, 0, 0, 0, 0, 1, 1, 1, 2, 2].into_iter().cycle().take(5000);
    let densities: Vec<DVector<f64>> = components
        .map(|component| means[component] + random.sample::<f64, _>(StandardNormal))
        .map(|sample| means.map(|mean| f64::exp(-(sample - mean) * (sample - mean) / 2.0)))
        .collect();

    let loss = FiniteSum::new(5000, |x, i, mut gradient| {
        gradient.axpy(-1.0 / densities[i].dot(&x), &densities[i], 0.0);
    })
    .with_loss(|x, i| -densities[i].dot(&x).ln());

    let step = pair(Entropy, NoPenalty, Simplex)?;
    let limits = Limits::new(Budget::Passes(200.0)).tolerance(1e-6);
    let outcome = minimize(loss, step, &[1.0 / 3.0; 3], &Method::page(), &limits)?;

    println!("{}: weights {:.3?}", outcome.status, outcome.x.as_slice());
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x - dvector![0.5, 0.3, 0.2]).amax() < 0.02);
    Ok(())
}
