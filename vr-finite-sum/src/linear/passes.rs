//! Passes over all rows. They use the current rayon pool, and give the same bits on any pool.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::{Isa, Stretch, add_scaled, dot, mapped_vec};
use vr_models::Float;

use super::{LinearProblem, stretches};

/// A shard is worth a thread once it holds this many values.
const SHARD_VALUES: usize = 1 << 19;
const MAX_SHARDS: usize = 16;

/// The loss at one point, without the penalties.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evaluation {
    pub loss: f64,
    /// A padded row for each sample.
    pub scores: Vec<f64>,
    /// With respect to the weights and levels; empty if it was not asked for.
    pub gradient: Buffer,
}

/// What a pass does with each stretch of rows.
#[derive(Clone, Copy)]
enum Job<'a> {
    Loss {
        weights: &'a [f64],
        intercepts: &'a [f64],
        is_flat: bool,
        with_gradient: bool,
    },
    /// The loss and its gradient at the scores that are there already.
    Scored,
    Correlate {
        duals: &'a [f64],
    },
}

impl<F: Float> LinearProblem<'_, F> {
    /// The objective at `x`, in one pass.
    pub fn objective(&self, x: &[f64]) -> f64 {
        self.evaluate(x, false, Vec::new()).loss + self.penalties.value(self.split(x).0)
    }

    /// The scores, the loss and perhaps its gradient, from one reading of the data. `scores` is
    /// memory to reuse.
    pub(crate) fn evaluate(&self, x: &[f64], with_gradient: bool, scores: Vec<f64>) -> Evaluation {
        let intercepts = self.shifted(x, if self.is_far() { 1.0 } else { 0.0 });
        self.evaluate_parts((self.split(x).0, &intercepts), with_gradient, scores)
    }

    /// [`evaluate`](Self::evaluate) at a [centred](Self::centred) point, with the gradient.
    pub(crate) fn evaluate_centred(&self, x: &[f64], scores: Vec<f64>) -> Evaluation {
        let intercepts = self.shifted(x, if self.is_far() { 0.0 } else { -1.0 });
        self.evaluate_parts((self.split(x).0, &intercepts), true, scores)
    }

    /// [`evaluate_centred`](Self::evaluate_centred) for a sparse point whose columns are loaded.
    pub(crate) fn evaluate_by_columns(&self, x: &[f64], mut scores: Vec<f64>) -> Evaluation {
        // Centred columns of `f32` are rounded.
        if self.width() > 1 || size_of::<F>() < size_of::<f64>() && !self.centres().is_empty() {
            return self.evaluate_centred(x, scores);
        }
        scores.clear();
        scores.resize(self.rows(), 0.0);
        for term in (0..x.len()).filter(|&term| x[term] != 0.0) {
            let (part, row) = self.column(term);
            part.row_add(row, x[term], &mut scores);
        }
        let (loss, gradient) = self.pass(Job::Scored, &mut scores);
        Evaluation { loss, scores, gradient }
    }

    /// The `intercepts` go with the rows that a pass reads, which are centred if any are far.
    fn evaluate_parts(
        &self,
        (weights, intercepts): (&[f64], &[f64]),
        with_gradient: bool,
        mut scores: Vec<f64>,
    ) -> Evaluation {
        if scores.is_empty() {
            scores = zeros(self.rows() * self.width());
        }
        let is_flat = weights.iter().all(|&w| w == 0.0);
        let job = Job::Loss { weights, intercepts, is_flat, with_gradient };
        let (loss, gradient) = self.pass(job, &mut scores);
        Evaluation { loss, scores, gradient }
    }

    /// Σ sᵢ (xᵢ, 1) uᵢᵀ / Σ s, laid out like a point, for a padded row uᵢ of `duals` per sample.
    pub fn correlate(&self, duals: &[f64]) -> Buffer {
        self.raw_gradient(&self.correlate_centred(duals))[..].into()
    }

    /// [`correlate`](Self::correlate) on the centred rows.
    pub(super) fn correlate_centred(&self, duals: &[f64]) -> Buffer {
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
        let mut slopes = mapped_vec(scores.len());
        slopes.extend_from_slice(scores);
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

    /// The loss, and the centred sum of the rows times their slopes.
    fn pass(&self, job: Job, scores: &mut [f64]) -> (f64, Buffer) {
        let (loss, mut sum) = self.add_shards(job, scores);
        if !self.is_far() && !sum.is_empty() {
            self.centre_gradient(&mut sum);
        }
        (loss, sum)
    }

    /// Splits the rows into shards that depend on the data alone, and adds them up in order.
    fn add_shards(&self, job: Job, scores: &mut [f64]) -> (f64, Buffer) {
        let (rows, matrix) = (self.rows(), self.matrix());
        let least = SHARD_VALUES.max(16 * matrix.columns());
        let length = rows.div_ceil((matrix.values().len() / least).clamp(1, MAX_SHARDS));
        let length = length.next_multiple_of(self.stretch_rows());
        if length >= rows {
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
        let (length, width) = (self.stretch_rows(), self.width());
        let wants_sum = !matches!(job, Job::Loss { with_gradient: false, .. });
        let reads = wants_sum || matches!(job, Job::Loss { is_flat: false, .. });
        let mut sum = Buffer::zeros(if wants_sum { self.terms() * width } else { 0 });
        let (mut slopes, mut scratch) = (Buffer::zeros(length * width), Vec::new());
        let (mut scores, mut loss) = (scores.chunks_mut(length * width), 0.0);
        for rows in stretches(rows, length) {
            let slopes = &mut slopes[..rows.len() * width];
            let out = (scores.next().unwrap_or_default(), slopes, &mut sum[..]);
            loss += if reads && self.is_far() {
                let centred = self.centred_rows(rows.clone());
                self.visit(job, centred.stretch(0..rows.len(), &mut scratch), rows, out)
            } else {
                let read = if reads { rows.clone() } else { 0..0 };
                let mut stretch = self.matrix().stretch(read.clone(), &mut scratch);
                if let Some(order) = self.order().get(read) {
                    stretch = stretch.in_order(order);
                }
                self.visit(job, stretch, rows, out)
            };
        }
        (loss, sum)
    }

    /// Does the `job` on one stretch, and returns its loss. An empty `sum` is not wanted.
    fn visit<G: Float>(
        &self,
        job: Job,
        stretch: Stretch<G>,
        rows: Range<usize>,
        (scores, slopes, sum): (&mut [f64], &mut [f64], &mut [f64]),
    ) -> f64 {
        let (width, mut loss) = (self.width(), 0.0);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                match job {
                    Job::Loss { weights, intercepts, is_flat, .. } => {
                        if is_flat {
                            slopes.fill(0.0);
                        } else {
                            stretch.multiply(weights, width, slopes);
                        }
                        add_to_rows(intercepts, slopes);
                        scores.copy_from_slice(slopes);
                    }
                    Job::Scored => slopes.copy_from_slice(scores),
                    Job::Correlate { duals } => {
                        slopes.copy_from_slice(&duals[rows.start * width..rows.end * width]);
                    }
                }
                if !matches!(job, Job::Correlate { .. }) {
                    loss = self.loss_of(slopes, rows.clone());
                    if sum.is_empty() {
                        return;
                    }
                    self.to_slopes(slopes, rows.clone());
                }
                let (weights, levels) = sum.split_at_mut(self.architecture.weight_count());
                weigh_rows(&self.shares[rows], slopes, levels);
                stretch.add_transposed(slopes, width, weights);
            },
        );
        loss
    }
}

/// Zeros that are all about to be written.
pub(crate) fn zeros(length: usize) -> Vec<f64> {
    let mut zeros = mapped_vec(length);
    zeros.resize(length, 0.0);
    zeros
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
