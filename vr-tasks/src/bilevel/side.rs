//! One level's rows, and a linear model's passes over a batch of them.

use bytemuck::cast_slice;
use rayon::prelude::*;
use vr_bilevel::Level;
use vr_core::Buffer;
use vr_matrix::{Isa, Matrix};
use vr_models::{Float, Loss, Samples};

/// The rows in one call of a kernel, so that they stay in the cache.
const CHUNK: usize = 128;
/// The fewest multiply-adds worth waking a thread for.
const LEAST_WORK: usize = 1 << 20;
const MOST_SHARDS: usize = 8;

/// The layout of a linear model's flat vector: a row of `width` values for each column, and then
/// perhaps one for the intercepts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub(super) loss: Loss,
    pub(super) outputs: usize,
    pub(super) width: usize,
    pub(super) weights: usize,
    pub(super) dimension: usize,
}

/// Some terms of a level, with all that is read of them but their features.
#[derive(Debug, Clone)]
pub(crate) struct Batch<F> {
    pub(super) level: Level,
    pub(super) terms: Vec<u32>,
    rows: Vec<u32>,
    pub(super) targets: Vec<F>,
    /// Each term's weight in the batch's mean.
    pub(super) shares: Vec<F>,
    /// It differs from that of every other batch of the level.
    stamp: u64,
}

impl<F> Default for Batch<F> {
    fn default() -> Self {
        let (terms, rows, targets, shares) = Default::default();
        Self { level: Level::Lower, terms, rows, targets, shares, stamp: 0 }
    }
}

/// The rows of a level: all of `samples`, or the listed ones.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a, F: Float> {
    pub(crate) samples: Samples<'a, F>,
    pub(crate) rows: Option<&'a [u32]>,
}

impl<F: Float> Part<'_, F> {
    pub(crate) fn len(&self) -> usize {
        self.rows.map_or(self.samples.targets().len(), <[u32]>::len)
    }
}

pub(super) struct Side<'a, F: Float> {
    pub(super) part: Part<'a, F>,
    shape: Shape,
    mean_weight: f64,
    batches: u64,
    /// The loss's slopes in each row of the batch `stamp`, for the model `sloped_at`.
    slopes: Scratch<F>,
    stamp: u64,
    sloped_at: Vec<F>,
    /// A row of `width` values for each term of the batch at hand.
    changes: Scratch<F>,
    /// The sums of the shards of a large batch.
    sums: Vec<Buffer<F>>,
}

/// Aligned memory that only grows.
struct Scratch<F: Float>(Buffer<F>);

impl<F: Float> Scratch<F> {
    fn of_length(&mut self, length: usize) -> &mut [F] {
        if self.0.len() < length {
            self.0 = Buffer::zeros(length + length / 16);
        }
        &mut self.0[..length]
    }
}

impl<'a, F: Float> Side<'a, F> {
    pub(super) fn new(part: Part<'a, F>, shape: Shape) -> Self {
        let total = match (part.rows, part.samples.weights()) {
            (_, None) => part.len() as f64,
            (None, Some(_)) => part.samples.total_weight(),
            (Some(rows), Some(weights)) => {
                rows.iter().map(|&row| weights[row as usize].wide()).sum()
            }
        };
        Self {
            part,
            shape,
            mean_weight: total / part.len() as f64,
            batches: 0,
            slopes: Scratch(Buffer::zeros(0)),
            stamp: 0,
            sloped_at: Vec::new(),
            changes: Scratch(Buffer::zeros(0)),
            sums: Vec::new(),
        }
    }

    /// Completes a batch whose terms are in place.
    pub(super) fn gather(&mut self, level: Level, batch: &mut Batch<F>) {
        let Part { samples, rows: listed } = self.part;
        let Batch { terms, rows, targets, shares, .. } = batch;
        rows.clone_from(terms);
        if let Some(listed) = listed {
            rows.iter_mut().for_each(|row| *row = listed[*row as usize]);
        }
        targets.clear();
        targets.extend(rows.iter().map(|&row| samples.targets()[row as usize]));
        let share = (self.mean_weight * rows.len() as f64).recip();
        shares.clear();
        match samples.weights() {
            None => shares.resize(rows.len(), F::of(share)),
            Some(all) => {
                shares.extend(rows.iter().map(|&row| F::of(share * all[row as usize].wide())))
            }
        }
        self.batches += 1;
        (batch.level, batch.stamp) = (level, self.batches);
    }

    /// The mean loss of the model `y`.
    pub(super) fn value(&mut self, batch: &Batch<F>, y: &[F]) -> f64 {
        let Shape { loss, outputs, width, .. } = self.shape;
        let (scores, mut losses) = (self.forward(batch, y), vec![F::zero(); batch.rows.len()]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                loss.values(scores, (outputs, width), &batch.targets, &mut losses);
                // A row without weight may have an infinite loss.
                for (loss, share) in losses.iter_mut().zip(&batch.shares) {
                    *loss = if share.is_zero() { F::zero() } else { *loss };
                }
                vr_matrix::dot(&losses, &batch.shares)
            },
        )
    }

    /// Each row's slopes at the model `y`, and its scores for the direction `v`. Without one,
    /// those are left as they were.
    pub(super) fn evaluate(
        &mut self,
        batch: &Batch<F>,
        y: &[F],
        v: Option<&[F]>,
    ) -> (&mut [F], &mut [F]) {
        let Shape { loss, outputs, width, .. } = self.shape;
        let length = batch.rows.len() * width;
        // Conjugate gradients ask for many products at one point.
        if self.stamp != batch.stamp || !is_same(&self.sloped_at, y) {
            self.forward(batch, y);
            std::mem::swap(&mut self.slopes, &mut self.changes);
            let slopes = self.slopes.of_length(length);
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for (slopes, targets) in
                        slopes.chunks_mut(CHUNK * width).zip(batch.targets.chunks(CHUNK))
                    {
                        loss.to_slopes(slopes, (outputs, width), targets, F::one());
                    }
                },
            );
            self.stamp = batch.stamp;
            y.clone_into(&mut self.sloped_at);
        }
        if let Some(v) = v {
            self.forward(batch, v);
        }
        (self.slopes.of_length(length), self.changes.of_length(length))
    }

    /// Says that the slopes were overwritten, and puts them in place of the changes.
    pub(super) fn take_slopes(&mut self) {
        std::mem::swap(&mut self.slopes, &mut self.changes);
        self.stamp = 0;
    }

    /// How many threads' worth of work a pass over `batch` is. It depends on the problem alone.
    fn shards(&self, batch: &Batch<F>) -> usize {
        let matrix = self.part.samples.matrix();
        let row_work = (matrix.values().len() / matrix.rows() + 4) * self.shape.width.max(4);
        let shard_work = LEAST_WORK.max(64 * self.shape.dimension);
        let shards =
            if batch.rows.len() > 8 * CHUNK { batch.rows.len() * row_work / shard_work } else { 1 };
        shards.clamp(1, MOST_SHARDS)
    }

    /// Puts the scores of `model` in the changes.
    fn forward(&mut self, batch: &Batch<F>, model: &[F]) -> &mut [F] {
        let (matrix, shape, shards) = (self.part.samples.matrix(), self.shape, self.shards(batch));
        let scores = self.changes.of_length(batch.rows.len() * shape.width);
        if shards == 1 {
            multiply(matrix, shape, &batch.rows, model, scores);
        } else {
            let each = batch.rows.len().div_ceil(shards).next_multiple_of(CHUNK);
            let parts = batch.rows.par_chunks(each).zip(scores.par_chunks_mut(each * shape.width));
            parts.for_each(|(rows, scores)| multiply(matrix, shape, rows, model, scores));
        }
        scores
    }

    /// Adds to `out` the gradient that has the changes for each row's slopes.
    pub(super) fn backward(&mut self, batch: &Batch<F>, out: &mut [F]) {
        let (matrix, shape, shards) = (self.part.samples.matrix(), self.shape, self.shards(batch));
        let slopes = &*self.changes.of_length(batch.rows.len() * shape.width);
        if shards == 1 {
            return add_transposed(matrix, shape, &batch.rows, slopes, out);
        }
        let each = batch.rows.len().div_ceil(shards).next_multiple_of(CHUNK);
        self.sums.resize_with(batch.rows.len().div_ceil(each), || Buffer::zeros(out.len()));
        let parts = batch.rows.par_chunks(each).zip(slopes.par_chunks(each * shape.width));
        parts.zip(&mut self.sums).for_each(|((rows, slopes), sum)| {
            sum.fill(F::zero());
            add_transposed(matrix, shape, rows, slopes, sum);
        });
        self.sums.iter().for_each(|sum| add(out, sum));
    }
}

fn multiply<F: Float>(
    matrix: &Matrix<F>,
    shape: Shape,
    rows: &[u32],
    model: &[F],
    scores: &mut [F],
) {
    let ((weights, intercepts), width) = (model.split_at(shape.weights), shape.width);
    for (rows, scores) in rows.chunks(CHUNK).zip(scores.chunks_mut(CHUNK * width)) {
        matrix.batch(rows).multiply(weights, width, scores);
        match *intercepts {
            [] => {}
            [intercept] => scores.iter_mut().for_each(|score| *score += intercept),
            _ => scores.chunks_exact_mut(width).for_each(|row| add(row, intercepts)),
        }
    }
}

fn add_transposed<F: Float>(
    matrix: &Matrix<F>,
    shape: Shape,
    rows: &[u32],
    slopes: &[F],
    out: &mut [F],
) {
    let ((weights, intercepts), width) = (out.split_at_mut(shape.weights), shape.width);
    for (chunk, slopes) in slopes.chunks(CHUNK * width).enumerate() {
        let (rows, next) = rows[chunk * CHUNK..].split_at(slopes.len() / width);
        matrix.batch(rows).followed_by(next).add_transposed(slopes, width, weights);
        match intercepts {
            [] => {}
            [intercept] => {
                *intercept += F::of(vr_matrix::dot(slopes, &[1.0_f32; CHUNK][..slopes.len()]))
            }
            _ => slopes.chunks_exact(width).for_each(|row| add(intercepts, row)),
        }
    }
}

/// Comparing bytes is several times faster than comparing floats.
pub(super) fn is_same<F: Float>(a: &[F], b: &[F]) -> bool {
    cast_slice::<F, u8>(a) == cast_slice::<F, u8>(b)
}

#[inline(always)]
fn add<F: Float>(sum: &mut [F], more: &[F]) {
    sum.iter_mut().zip(more).for_each(|(sum, &more)| *sum += more);
}
