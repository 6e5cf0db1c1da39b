//! Passes over all rows. They use the current rayon pool, and give the same bits on any pool.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::{Isa, Stretch, add_scaled, dot};
use vr_models::Float;

use super::LinearProblem;

/// A stretch holds about this many values, so that it is still cached for its second product.
const STRETCH_VALUES: usize = 1 << 14;
/// A shard is worth a thread once it holds this many values.
const SHARD_VALUES: usize = 1 << 19;
const MAX_SHARDS: usize = 16;

/// The loss at one point, without the penalties.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evaluation {
    pub loss: f64,
    /// A padded row for each sample.
    pub scores: Vec<f64>,
    /// Laid out like a point; empty if it was not asked for.
    pub gradient: Buffer,
}

/// What a pass does with each stretch of rows.
#[derive(Clone, Copy)]
enum Job<'a> {
    Loss { x: &'a [f64], is_flat: bool, with_gradient: bool },
    Correlate { duals: &'a [f64] },
}

impl<F: Float> LinearProblem<'_, F> {
    /// The objective at `x`, in one pass.
    pub fn objective(&self, x: &[f64]) -> f64 {
        self.evaluate(x, false, Vec::new()).loss + self.penalties.value(self.split(x).0)
    }

    /// The scores, the loss and perhaps its gradient, from one reading of the data. `scores` is
    /// memory to reuse.
    pub(crate) fn evaluate(
        &self,
        x: &[f64],
        with_gradient: bool,
        mut scores: Vec<f64>,
    ) -> Evaluation {
        scores.resize(self.rows() * self.width(), 0.0);
        let is_flat = self.split(x).0.iter().all(|&w| w == 0.0);
        let (loss, gradient) = self.pass(Job::Loss { x, is_flat, with_gradient }, &mut scores);
        Evaluation { loss, scores, gradient }
    }

    /// Σ sᵢ (xᵢ, 1) uᵢᵀ / Σ s, laid out like a point, for a padded row uᵢ of `duals` per sample.
    pub fn correlate(&self, duals: &[f64]) -> Buffer {
        self.pass(Job::Correlate { duals }, &mut []).1
    }

    /// The part of the loss at `x` that falls on the given rows.
    pub(crate) fn loss_on(&self, rows: &[u32], x: &[f64]) -> f64 {
        let ((weights, intercepts), mut scores) = (self.split(x), vec![0.0; self.width()]);
        let weighty = rows.iter().map(|&row| row as usize).filter(|&row| self.shares[row] > 0.0);
        let losses = weighty.map(|row| {
            self.matrix().row_scores(row, weights, &mut scores);
            add_to_rows(intercepts, &mut scores);
            self.loss_of(&scores, row..row + 1)
        });
        losses.sum()
    }

    /// ℓ′ at each of the `scores`.
    pub(crate) fn slopes(&self, scores: &[f64]) -> Vec<f64> {
        let mut slopes = scores.to_vec();
        self.to_slopes(&mut slopes, 0..self.rows());
        slopes
    }

    /// Turns the scores of some rows into slopes.
    #[inline(never)]
    pub(crate) fn to_slopes(&self, scores: &mut [f64], rows: Range<usize>) {
        let (shape, targets) = ((self.outputs(), self.width()), &self.targets[rows]);
        Isa::best().vectorize(
            #[inline(always)]
            || self.loss.to_slopes(scores, shape, targets, 1.0),
        );
    }

    /// The weighted loss of at most [`Stretch::MAX_ROWS`] rows.
    #[inline(never)]
    pub(crate) fn loss_of(&self, scores: &[f64], rows: Range<usize>) -> f64 {
        let values = &mut [0.0; Stretch::<f64>::MAX_ROWS][..rows.len()];
        let (shape, targets) = ((self.outputs(), self.width()), &self.targets[rows.clone()]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                self.loss.values(scores, shape, targets, values);
                dot(values, &self.shares[rows])
            },
        )
    }

    /// Splits the rows into shards that depend on the data alone, and adds them up in order.
    fn pass(&self, job: Job, scores: &mut [f64]) -> (f64, Buffer) {
        let (rows, matrix) = (self.rows(), self.matrix());
        let least = SHARD_VALUES.max(16 * matrix.columns());
        let length = rows.div_ceil((matrix.values().len() / least).clamp(1, MAX_SHARDS));
        if length == rows {
            return self.shard(job, 0..rows, scores);
        }
        let mut scores = scores.chunks_mut(length * self.width());
        let shards: Vec<_> = stretches(0..rows, length)
            .map(|rows| (rows, scores.next().unwrap_or_default()))
            .collect();
        let parts: Vec<_> =
            shards.into_par_iter().map(|(rows, scores)| self.shard(job, rows, scores)).collect();
        let total = parts.into_iter().reduce(|(loss, mut sum), (more, part)| {
            add_scaled(1.0, &part, &mut sum);
            (loss + more, sum)
        });
        total.unwrap_or((0.0, Buffer::zeros(0)))
    }

    fn shard(&self, job: Job, rows: Range<usize>, scores: &mut [f64]) -> (f64, Buffer) {
        let (matrix, width) = (self.matrix(), self.width());
        let wants_sum = !matches!(job, Job::Loss { with_gradient: false, .. });
        let mut sum = Buffer::zeros(if wants_sum { self.architecture.dimension() } else { 0 });
        let per_row = matrix.values().len() / self.rows() + 1;
        let length =
            (STRETCH_VALUES / per_row).next_multiple_of(32).clamp(32, Stretch::<F>::MAX_ROWS);
        let (mut slopes, mut scratch) = (Buffer::zeros(length * width), Vec::new());
        let (mut scores, mut loss) = (scores.chunks_mut(length * width), 0.0);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for rows in stretches(rows, length) {
                    let slopes = &mut slopes[..rows.len() * width];
                    let reads = wants_sum || matches!(job, Job::Loss { is_flat: false, .. });
                    let stretch =
                        matrix.stretch(if reads { rows.clone() } else { 0..0 }, &mut scratch);
                    match job {
                        Job::Loss { x, is_flat, .. } => {
                            let (weights, intercepts) = self.split(x);
                            if is_flat {
                                slopes.fill(0.0);
                            } else {
                                stretch.multiply(weights, width, slopes);
                            }
                            add_to_rows(intercepts, slopes);
                            scores.next().unwrap_or_default().copy_from_slice(slopes);
                            loss += self.loss_of(slopes, rows.clone());
                            if !wants_sum {
                                continue;
                            }
                            self.to_slopes(slopes, rows.clone());
                        }
                        Job::Correlate { duals } => {
                            slopes.copy_from_slice(&duals[rows.start * width..rows.end * width]);
                        }
                    }
                    let (weights, intercepts) = sum.split_at_mut(self.architecture.weight_count());
                    weigh_rows(&self.shares[rows], slopes, intercepts);
                    stretch.add_transposed(slopes, width, weights);
                }
            },
        );
        (loss, sum)
    }
}

/// `rows` in consecutive pieces of at most `length`.
pub(crate) fn stretches(rows: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(length).map(move |first| first..rows.end.min(first + length))
}

#[inline(always)]
fn add_to_rows(intercepts: &[f64], scores: &mut [f64]) {
    match intercepts {
        [] => {}
        [b] => scores.iter_mut().for_each(|z| *z += b),
        _ => scores.chunks_exact_mut(intercepts.len()).for_each(|z| add_scaled(1.0, intercepts, z)),
    }
}

/// Multiplies each row of `slopes` by its share, and adds the rows to `total` unless it is empty.
#[inline(always)]
fn weigh_rows(shares: &[f64], slopes: &mut [f64], total: &mut [f64]) {
    if slopes.len() == shares.len() {
        if let [total] = total {
            *total += dot(slopes, shares);
        }
        return slopes.iter_mut().zip(shares).for_each(|(slope, share)| *slope *= share);
    }
    for (row, share) in slopes.chunks_exact_mut(slopes.len() / shares.len()).zip(shares) {
        row.iter_mut().for_each(|slope| *slope *= share);
        total.iter_mut().zip(&*row).for_each(|(total, slope)| *total += slope);
    }
}
