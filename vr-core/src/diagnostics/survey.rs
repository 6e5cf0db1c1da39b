//! Estimates of the constants that a plan needs.

use nalgebra::DVector;
use rand::RngExt;

use super::curvature::largest_curvature;
use crate::{Bias, Constants, Error, Generator, Oracle, Problem, Real, Step, generator};

/// A mean's error is small beside one sample's, so it takes this many times more samples.
const BIAS_BATCHES: usize = 64;
/// A bias counts once it is this many standard errors from zero.
const SIGNIFICANCE: f64 = 4.0;
const MAX_SAMPLES: usize = 1 << 20;

/// Measures σ², ℓ, L and the bias at several points, and keeps the largest of each.
///
/// These are **estimates over the points probed**. The theorems need bounds wherever the run
/// goes, so a plan made from them is only as good as those points cover the run.
///
/// A point costs up to 113 × `samples` sample gradients, and 49 exact ones where offered.
///
/// ```
/// use vr_core::{FiniteSum, Goal, Problem, Setup, Survey};
///
/// // Two terms, x² and 2x²: L = 3, ℓ² = 10, and the variance is x².
/// let sum = FiniteSum::new(2, |x, i, mut g| g[0] = [2.0, 4.0][i] * x[0]);
/// let estimates = Survey::default().at(&mut Problem::new(sum), &[[1.0], [2.0]])?;
/// assert!((estimates.smoothness - 3.0).abs() < 1e-6 && (estimates.variance - 4.0).abs() < 0.1);
///
/// let plan = estimates.constants(1.5).plan(Setup::SPIDER, Goal::Accuracy(0.1))?;
/// assert!((plan.step - 1.0 / 9.0).abs() < 1e-6);
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Survey {
    /// How many points [`around`](Self::around) probes; 16 by default.
    pub points: usize,
    /// Samples at each point, from 2 to 2²⁰; 512 by default.
    pub samples: usize,
    /// Seeds the points and the samples.
    pub seed: u64,
}

impl Default for Survey {
    fn default() -> Self {
        Self { points: 16, samples: 512, seed: 0 }
    }
}

/// What a [`Survey`] found: the largest value over its points.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimates {
    /// σ², the variance of one sample's gradient.
    pub variance: f64,
    /// ℓ, the root mean square rate at which one sample's gradient changes.
    pub average_smoothness: f64,
    /// L, the rate at which the exact gradient changes, or else the samples' mean.
    pub smoothness: f64,
    /// ‖B‖², where B is the oracle's mean less its [`exact_gradient`](Oracle::exact_gradient).
    /// It is 0 if sampling noise explains B, and `None` if there is no exact gradient.
    pub squared_bias: Option<f64>,
    /// ρ₁ = ‖B‖²/‖∇F‖², likewise.
    pub bias_growth: Option<f64>,
}

impl Estimates {
    /// The constants for a plan, given Δ ≥ F(x₀) − F*; for a loss that is never negative, F(x₀)
    /// will do. A bias becomes strong bias growth, and one that could not be measured is taken
    /// to be absent.
    pub fn constants(&self, initial_gap: f64) -> Constants {
        let Self { smoothness, average_smoothness, variance, .. } = *self;
        let growth = self.bias_growth.filter(|&rho_1| rho_1 > 0.0);
        let bias = growth.map_or(Bias::None, |rho_1| Bias::Gradient { rho_0: 0.0, rho_1 });
        Constants { smoothness, average_smoothness, variance, initial_gap, bias }
    }

    /// For a bias that does not shrink with the gradient: ρ₀ = ‖B‖²·`horizon` and ρ₁ = 0, which
    /// covers every plan with αT ≤ `horizon`.
    pub fn bias_up_to(&self, horizon: f64) -> Bias {
        Bias::Gradient { rho_0: self.squared_bias.unwrap_or(0.0) * horizon, rho_1: 0.0 }
    }

    fn largest(self, other: Self) -> Self {
        let larger = |a: Option<f64>, b: Option<f64>| a.zip(b).map(|(a, b)| a.max(b));
        Self {
            variance: self.variance.max(other.variance),
            average_smoothness: self.average_smoothness.max(other.average_smoothness),
            smoothness: self.smoothness.max(other.smoothness),
            squared_bias: larger(self.squared_bias, other.squared_bias),
            bias_growth: larger(self.bias_growth, other.bias_growth),
        }
    }
}

impl Survey {
    /// Probes `centre`, and points that the problem's step reaches from it in random
    /// directions, at evenly spaced distances up to `radius`.
    pub fn around<F: Real>(
        &self,
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        centre: &[F],
        radius: f64,
    ) -> Result<Estimates, Error> {
        Error::unless_positive("the radius", radius)?;
        let centre = problem.start_at(centre)?.now;
        let mut generator = generator(self.seed, 1);
        self.largest_over(self.points, |i| {
            let mut x = centre.clone();
            if i > 0 {
                let direction = random_direction(x.len(), &mut generator).map(F::of);
                let distance = radius * i as f64 / (self.points - 1) as f64;
                problem.step.apply(&mut x, direction.as_slice(), F::of(distance));
            }
            self.measure(&mut problem.oracle, &x, &mut generator)
        })
    }

    /// Probes the given points, such as the iterates of a trial run.
    pub fn at<F: Real>(
        &self,
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        points: &[impl AsRef<[F]>],
    ) -> Result<Estimates, Error> {
        let mut generator = generator(self.seed, 0);
        self.largest_over(points.len(), |i| {
            let x = problem.start_at(points[i].as_ref())?.now;
            Error::unless_length("a point", points[0].as_ref().len(), x.len())?;
            self.measure(&mut problem.oracle, &x, &mut generator)
        })
    }

    fn largest_over(
        &self,
        points: usize,
        mut measure: impl FnMut(usize) -> Result<Estimates, Error>,
    ) -> Result<Estimates, Error> {
        Error::unless_positive("the number of points", points as f64)?;
        let holds = (2..=MAX_SAMPLES).contains(&self.samples);
        Error::unless(holds, "the number of samples", "from 2 to 1048576", self.samples as f64)?;
        (1..points).try_fold(measure(0)?, |so_far, i| Ok(so_far.largest(measure(i)?)))
    }

    fn measure<F: Real, O: Oracle<F>>(
        &self,
        oracle: &mut O,
        x: &[F],
        generator: &mut Generator,
    ) -> Result<Estimates, Error> {
        let samples: Vec<_> = (0..self.samples).map(|_| draw(oracle, generator, 1)).collect();
        let variance = variance(x.len(), samples.iter().map(|one| gradient(oracle, one, x)));

        let direction = random_direction(x.len(), generator);
        let average_smoothness = largest_curvature(x, direction.clone(), samples.len(), |i, x| {
            gradient(oracle, &samples[i], x)
        });
        let batch = draw(oracle, generator, self.samples);
        let smoothness = largest_curvature(x, direction, 1, |_, x| {
            exact_gradient(oracle, x).unwrap_or_else(|| gradient(oracle, &batch, x))
        });

        let bias = exact_gradient(oracle, x).map(|exact| {
            let mut error = -&exact;
            for _ in 0..BIAS_BATCHES {
                let batch = draw(oracle, generator, self.samples);
                error += gradient(oracle, &batch, x) / BIAS_BATCHES as f64;
            }
            // The second term is the rounding of a sum, for an oracle without noise.
            let noise = variance / (BIAS_BATCHES * self.samples) as f64
                + F::epsilon().wide() * exact.norm_squared();
            let is_biased = error.norm_squared() > SIGNIFICANCE.powi(2) * noise;
            let squared = if is_biased { error.norm_squared() - noise } else { 0.0 };
            (squared, if is_biased { squared / exact.norm_squared() } else { 0.0 })
        });
        Ok(Estimates {
            variance: Error::unless_nonnegative("the variance at each point", variance)?,
            average_smoothness: Error::unless_nonnegative("ℓ at each point", average_smoothness)?,
            smoothness: Error::unless_nonnegative("L at each point", smoothness)?,
            squared_bias: bias.map(|(squared, _)| squared),
            bias_growth: bias.map(|(_, growth)| growth),
        })
    }
}

fn draw<F: Real, O: Oracle<F>>(oracle: &mut O, generator: &mut Generator, size: usize) -> O::Batch {
    let mut batch = O::Batch::default();
    oracle.draw(generator, size, &mut batch);
    batch
}

fn gradient<F: Real, O: Oracle<F>>(oracle: &mut O, batch: &O::Batch, x: &[F]) -> DVector<f64> {
    let mut gradient = vec![F::zero(); x.len()];
    oracle.add_gradient(batch, x, F::one(), &mut gradient);
    DVector::from_iterator(x.len(), gradient.into_iter().map(F::wide))
}

fn exact_gradient<F: Real>(oracle: &mut impl Oracle<F>, x: &[F]) -> Option<DVector<f64>> {
    let mut gradient = DVector::zeros(x.len());
    oracle.exact_gradient(x, gradient.as_mut_slice()).then_some(gradient)
}

fn random_direction(length: usize, generator: &mut Generator) -> DVector<f64> {
    DVector::from_fn(length, |_, _| generator.random_range(-1.0..1.0)).normalize()
}

/// Welford's update, which keeps no samples and loses no digits to a large mean.
fn variance(length: usize, values: impl Iterator<Item = DVector<f64>>) -> f64 {
    let (mut mean, mut squares, mut count) = (DVector::zeros(length), 0.0, 0.0);
    for value in values {
        count += 1.0;
        let deviation = value - &mean;
        squares += deviation.norm_squared() * (count - 1.0) / count;
        mean += deviation / count;
    }
    squares / (count - 1.0)
}
