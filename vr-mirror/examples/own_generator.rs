//! A generator of your own: the binary entropy, which keeps every coordinate within [0, 1].

use vr_core::{Budget, Error, FiniteSum, Limits, Method, Status};
use vr_mirror::{Bounds, Bregman, Mirror, minimize};

struct BinaryEntropy;

impl Bregman for BinaryEntropy {
    fn value(&self, x: &[f64]) -> f64 {
        x.iter().map(|x| x * x.ln() + (1.0 - x) * (1.0 - x).ln()).sum()
    }

    fn to_dual(&self, x: &mut [f64]) {
        x.iter_mut().for_each(|x| *x = (*x / (1.0 - *x)).ln());
    }

    fn to_primal(&self, dual: &mut [f64]) {
        dual.iter_mut().for_each(|dual| *dual = 1.0 / (1.0 + (-*dual).exp()));
    }

    fn strong_convexity(&self) -> f64 {
        4.0
    }

    fn domain(&self) -> Bounds {
        Bounds { lower: 0.0, upper: 1.0 }
    }
}

fn main() -> Result<(), Error> {
    // The mean of ½‖x − cᵢ‖², whose free minimum (0.3, −1) is outside the domain.
    let centres = [[0.2, -0.5], [0.4, -1.5]];
    let loss = FiniteSum::new(2, |x, i, mut g| (0..2).for_each(|j| g[j] = x[j] - centres[i][j]));

    let (step, method) = (Mirror::new(BinaryEntropy), Method::spider().step(1.0));
    let limits = Limits::new(Budget::Steps(1000)).tolerance(1e-8);
    let outcome = minimize(loss, step, &[0.5_f64, 0.5], &method, &limits)?;

    println!("{}: x = {:.6?}", outcome.status, outcome.x.as_slice());
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x[0] - 0.3).abs() < 1e-6 && outcome.x[1] < 1e-6);
    Ok(())
}
