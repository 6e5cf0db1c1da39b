//! Importance sampling, as an oracle around an oracle.

use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use vr_core::{Error, Generator, Oracle, Real};

use super::sum::{check_plain_mean, count_terms};

/// The same sum f = (1/n) Σ fᵢ, whose i-th term is drawn with probability pᵢ and then weighted
/// by 1/(n·pᵢ), so that gradients stay unbiased.
///
/// It serves [`Svrg`](super::Svrg) and every method of [`vr_core`]. With pᵢ ∝ Lᵢ, their steps
/// depend on the mean smoothness and no longer on the largest. The inner oracle must draw its
/// own terms uniformly.
///
/// ```
/// use vr_core::{FiniteSum, Oracle};
/// use vr_finite_sum::general::Importance;
///
/// let sum = FiniteSum::new(2, |x, i, mut g| g[0] = [1.0, 3.0][i] * x[0]);
/// let mut gradient = [0.0];
/// Importance::new(sum, &[1.0, 3.0])?.add_gradient(&vec![1], &[1.0], 1.0, &mut gradient);
/// assert_eq!(gradient, [2.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Importance<O> {
    sum: O,
    sampler: WeightedAliasIndex<f64>,
    corrections: Vec<f64>,
    single: Vec<u32>,
}

impl<O> Importance<O> {
    /// Draws the terms of `sum` in proportion to `odds`, which must be positive.
    pub fn new<F: Real>(mut sum: O, odds: &[f64]) -> Result<Self, Error>
    where
        O: Oracle<F, Batch = Vec<u32>>,
    {
        let corrections = corrections(odds, count_terms(&sum)?)?;
        if let Some(dimension) = sum.dimension() {
            check_plain_mean(&mut sum, &vec![F::zero(); dimension])?;
        }
        let sampler = WeightedAliasIndex::new(corrections.iter().map(|c| c.recip()).collect())
            .map_err(|_| Error::Unsupported { request: "sampling", missing: "under 2^32 terms" })?;
        Ok(Self { sum, sampler, corrections, single: vec![0] })
    }
}

/// 1/(n·pᵢ) for each of n `terms`, where pᵢ ∝ `odds`.
pub(super) fn corrections(odds: &[f64], terms: usize) -> Result<Vec<f64>, Error> {
    Error::unless_length("the list of sampling odds", terms, odds.len())?;
    for &odds in odds {
        Error::unless_positive("the odds of a term", odds)?;
    }
    let mean: f64 = odds.iter().map(|odds| odds / terms as f64).sum();
    odds.iter().map(|odds| Error::unless_positive("the weight 1/(n·p)", mean / odds)).collect()
}

impl<F: Real, O: Oracle<F, Batch = Vec<u32>>> Oracle<F> for Importance<O> {
    type Batch = Vec<u32>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        batch.clear();
        batch.extend((&self.sampler).sample_iter(generator).take(size).map(|i| i as u32));
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, x: &[F], weight: F, out: &mut [F]) {
        for &i in batch {
            self.single[0] = i;
            let share = F::of(self.corrections[i as usize] / batch.len() as f64);
            self.sum.add_gradient(&self.single, x, weight * share, out);
        }
    }

    fn batch_loss(&mut self, batch: &Vec<u32>, x: &[F]) -> Option<f64> {
        let mut total = 0.0;
        for &i in batch {
            self.single[0] = i;
            total += self.corrections[i as usize] * self.sum.batch_loss(&self.single, x)?;
        }
        Some(total / batch.len() as f64)
    }

    fn terms(&self) -> Option<usize> {
        Some(self.corrections.len())
    }

    fn dimension(&self) -> Option<usize> {
        self.sum.dimension()
    }

    fn exact_objective(&mut self, x: &[F]) -> Option<f64> {
        self.sum.exact_objective(x)
    }

    fn exact_gradient(&mut self, x: &[F], out: &mut [f64]) -> bool {
        self.sum.exact_gradient(x, out)
    }

    fn exact(&mut self, x: &[F], gradient: &mut [f64]) -> (Option<f64>, bool) {
        self.sum.exact(x, gradient)
    }

    fn gradient_norm(&self, gradient: &[f64]) -> f64 {
        self.sum.gradient_norm(gradient)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        O::block(steps)
    }
}
