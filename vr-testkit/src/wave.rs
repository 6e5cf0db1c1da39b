//! Bounded noise, and the one-dimensional instance W.

use std::f64::consts::{SQRT_2, TAU};

use vr_core::{Bias, Constants, Generator, Oracle, draw_indices};

/// n(u; j) = √2·cos(u + 2πj/3), for j uniform on {0, 1, 2}.
///
/// At every u, it and its derivative have mean 0 and variance exactly 1. It varies with u, so
/// it does not cancel between the two points of a recursive step.
///
/// ```
/// let variance: f64 = (0..3).map(|j| vr_testkit::noise(0.7, j).powi(2) / 3.0).sum();
/// assert!((variance - 1.0).abs() < 1e-15);
/// ```
pub fn noise(u: f64, j: u32) -> f64 {
    SQRT_2 * (u + TAU * f64::from(j) / 3.0).cos()
}

/// Instance W: F(x) = λ(1 − cos x), which is non-convex with F* = 0, and the oracle
///
/// > ∇f(x; j) = (λ + b)·sin x + n(x; j).
///
/// It is a stream of three outcomes, so checkpoints are sampled. The default has λ = 1 and no
/// bias. See the [crate] page for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wave {
    /// λ.
    pub lambda: f64,
    /// b: the oracle's bias is b·sin x.
    pub bias: f64,
}

impl Default for Wave {
    fn default() -> Self {
        Self { lambda: 1.0, bias: 0.0 }
    }
}

impl Wave {
    /// The usual x₀.
    pub const START: f64 = 2.0;
    /// How many values j takes.
    pub const OUTCOMES: u32 = 3;

    /// F(x).
    pub fn objective(&self, x: f64) -> f64 {
        self.lambda * (1.0 - x.cos())
    }

    /// ∇F(x).
    pub fn gradient(&self, x: f64) -> f64 {
        self.lambda * x.sin()
    }

    /// E ∇f(x; j), which is what the estimator tracks.
    pub fn mean_gradient(&self, x: f64) -> f64 {
        (self.lambda + self.bias) * x.sin()
    }

    /// The exact constants, from [`START`](Self::START).
    pub fn constants(&self) -> Constants {
        let rho_1 = (self.bias / self.lambda).powi(2);
        Constants {
            smoothness: self.lambda,
            average_smoothness: (self.lambda + self.bias).hypot(1.0),
            variance: 1.0,
            initial_gap: self.objective(Self::START),
            bias: if rho_1 > 0.0 { Bias::Gradient { rho_0: 0.0, rho_1 } } else { Bias::None },
        }
    }

    /// The batch's mean gradient is a·sin x + b·cos x, so a batch of any size costs one sine.
    fn coefficients(&self, batch: &[u32]) -> (f64, f64) {
        let (ones, twos) =
            batch.iter().fold((0, 0), |(ones, twos), j| (ones + j % 2, twos + j / 2));
        let [ones, twos] = [ones, twos].map(|count| f64::from(count) / batch.len() as f64);
        let (mean_cos, mean_sin) = (1.0 - 1.5 * (ones + twos), 0.75_f64.sqrt() * (ones - twos));
        (self.lambda + self.bias - SQRT_2 * mean_sin, SQRT_2 * mean_cos)
    }
}

impl Oracle for Wave {
    type Batch = Vec<u32>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, Self::OUTCOMES, size, batch);
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, x: &[f64], weight: f64, out: &mut [f64]) {
        let (a, b) = self.coefficients(batch);
        out[0] += weight * (a * x[0].sin() + b * x[0].cos());
    }

    fn batch_loss(&mut self, batch: &Vec<u32>, x: &[f64]) -> Option<f64> {
        let (a, b) = self.coefficients(batch);
        Some(self.lambda - a * x[0].cos() + b * x[0].sin())
    }

    fn dimension(&self) -> Option<usize> {
        Some(1)
    }

    fn exact_objective(&mut self, x: &[f64]) -> Option<f64> {
        Some(self.objective(x[0]))
    }

    fn exact_gradient(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out[0] = self.gradient(x[0]);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_the_mean_of_its_samples() {
        let (mut wave, x) = (Wave { lambda: 0.5, bias: -0.2 }, 0.7);
        for batch in crate::tuples(3, 4) {
            let mut found = [0.0];
            wave.add_gradient(&batch, &[x], 1.0, &mut found);
            let mean_noise = batch.iter().map(|&j| noise(x, j)).sum::<f64>() / 4.0;
            assert!((found[0] - 0.3 * x.sin() - mean_noise).abs() < 1e-14, "{batch:?}");
        }
    }
}
