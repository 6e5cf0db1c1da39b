//! The forward and backward pass of a model over a few rows.

use vr_core::Buffer;
use vr_matrix::{Batch, Isa, Matrix};

use crate::architecture::Slot;
use crate::loss::positive_part;
use crate::{Architecture, Float, Loss, Samples};

/// The most rows in one pass, so that their activations stay in the cache.
pub(crate) const CHUNK: usize = 128;

/// 0, 1, 2, …: every row of a layer's activations.
static IN_ORDER: [u32; CHUNK] = {
    let (mut rows, mut row) = ([0; CHUNK], 0);
    while row < CHUNK {
        rows[row] = row as u32;
        row += 1;
    }
    rows
};

/// What every pass of one objective reads.
#[derive(Debug, Clone)]
pub(crate) struct Model<'a, F: Float> {
    pub(crate) samples: Samples<'a, F>,
    pub(crate) architecture: Architecture<F>,
    pub(crate) loss: Loss,
    /// One row that is subtracted from every sample, without touching the samples.
    pub(crate) centre: Option<Matrix<'static, F>>,
}

/// The memory of one thread's passes.
#[derive(Debug, Clone)]
pub(crate) struct Workspace<F: Float> {
    /// For each layer its outputs, which the backward pass replaces with their slopes.
    layers: Vec<Buffer<F>>,
    /// The first layer's outputs or slopes at the other of two points.
    pending: Buffer<F>,
    targets: Buffer<F>,
    losses: Buffer<F>,
    /// One value for each output of the first layer.
    per_output: Buffer<F>,
    transposed_weights: Buffer<F>,
    input_slopes: Buffer<F>,
}

impl<F: Float> Workspace<F> {
    pub(crate) fn new(architecture: &Architecture<F>) -> Self {
        let (first, rest) = (&architecture.slots[0], &architecture.slots[1..]);
        let most = |size: fn(&Slot) -> usize| rest.iter().map(size).max().unwrap_or(0);
        Self {
            layers: architecture.slots.iter().map(|s| Buffer::zeros(CHUNK * s.width)).collect(),
            pending: Buffer::zeros(CHUNK * first.width),
            targets: Buffer::zeros(CHUNK),
            losses: Buffer::zeros(CHUNK),
            per_output: Buffer::zeros(first.width),
            transposed_weights: Buffer::zeros(most(|slot| slot.weights.len())),
            input_slopes: Buffer::zeros(CHUNK * most(|slot| slot.weights.len() / slot.width)),
        }
    }

    /// From the product of `count` rows with the first layer's weights, which is in place
    /// already, computes every layer's outputs. Returns the scores.
    #[inline(always)]
    pub(crate) fn forward(
        &mut self,
        architecture: &Architecture<F>,
        centre: Option<&Matrix<F>>,
        count: usize,
        x: &[F],
    ) -> &mut [F] {
        let first = &architecture.slots[0];
        let (weights, mut intercepts) = (&x[first.weights.clone()], &x[first.intercepts.clone()]);
        if let Some(centre) = centre {
            centre.batch(&[0]).multiply(weights, first.width, &mut self.per_output);
            self.per_output.iter_mut().zip(intercepts).for_each(|(shift, &b)| *shift = b - *shift);
            intercepts = &self.per_output;
        }
        let mut outputs = &mut self.layers[0][..count * first.width];
        add_to_rows(outputs, intercepts);
        for (depth, slot) in architecture.slots.iter().enumerate().skip(1) {
            let (below, above) = self.layers.split_at_mut(depth);
            let columns = architecture.slots[depth - 1].width;
            let inputs = &mut below[depth - 1][..count * columns];
            inputs.iter_mut().for_each(|z| *z = positive_part(*z));
            outputs = &mut above[0][..count * slot.width];
            let inputs = Batch::of_dense(inputs, columns, &IN_ORDER[..count]);
            inputs.multiply(&x[slot.weights.clone()], slot.width, outputs);
            add_to_rows(outputs, &x[slot.intercepts.clone()]);
        }
        &mut self.layers[architecture.slots.len() - 1][..count * architecture.last().width]
    }

    /// Turns the last layer's slopes into the first layer's, and adds the gradient of every
    /// layer but the first to `out`.
    #[inline(always)]
    fn backward(&mut self, slots: &[Slot], count: usize, x: &[F], out: &mut [F]) {
        for (depth, slot) in slots.iter().enumerate().skip(1).rev() {
            let (below, above) = self.layers.split_at_mut(depth);
            let (columns, rows) = (slots[depth - 1].width, &IN_ORDER[..count]);
            let inputs = &mut below[depth - 1][..count * columns];
            let slopes = &above[0][..count * slot.width];
            let gradient = &mut out[slot.weights.clone()];
            Batch::of_dense(inputs, columns, rows).add_transposed(slopes, slot.width, gradient);
            add_row_sum(slopes, &mut out[slot.intercepts.clone()]);

            let transposed = &mut self.transposed_weights[..slot.weights.len()];
            Isa::best().transpose(&x[slot.weights.clone()], slot.width, transposed);
            let input_slopes = &mut self.input_slopes[..inputs.len()];
            Batch::of_dense(slopes, slot.width, rows).multiply(transposed, columns, input_slopes);
            for (input, &slope) in inputs.iter_mut().zip(&*input_slopes) {
                *input = if *input > F::zero() { slope } else { F::zero() };
            }
        }
    }
}

/// A sum over rows of the loss at one or two points.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a, F> {
    /// Each point, and the factor of its term.
    pub(crate) points: &'a [(&'a [F], F)],
    /// Whether each row also counts in proportion to its weight, as a share of all weights.
    pub(crate) weighted: bool,
    /// Whether to compute the sum's value, not only its gradient.
    pub(crate) with_value: bool,
}

impl<F: Float> Model<'_, F> {
    /// Sums `terms` over at most [`CHUNK`] rows, and adds the gradient to `out`. Two points
    /// share the product with the transposed rows, which is the dearest part. The `next` rows
    /// are fetched from memory meanwhile.
    #[inline(always)]
    pub(crate) fn sum_chunk(
        &self,
        work: &mut Workspace<F>,
        (rows, next): (&[u32], &[u32]),
        terms: Terms<F>,
        mut out: Option<&mut [F]>,
    ) -> f64 {
        let (architecture, count) = (&self.architecture, rows.len());
        let (first, last) = (&architecture.slots[0], architecture.last());
        let shape = (last.outputs, last.width);
        let batch = self.samples.matrix().batch(rows).followed_by(next);
        let all_targets = self.samples.targets();
        gather(all_targets, rows, &mut work.targets);
        let (weights, length) = (|x| first_weights(first, x), count * first.width);
        let (outputs, pending) = (&mut work.layers[0][..length], &mut work.pending[..length]);
        match *terms.points {
            [(x, _), (old, _)] => {
                batch.multiply_pair([weights(x), weights(old)], first.width, [outputs, pending]);
            }
            _ => batch.multiply(weights(terms.points[0].0), first.width, outputs),
        }
        let share = |row: u32| if terms.weighted { self.samples.share(row as usize) } else { 1.0 };

        let mut value = 0.0;
        for (index, &(x, factor)) in terms.points.iter().enumerate() {
            if index > 0 {
                std::mem::swap(&mut work.layers[0], &mut work.pending);
            }
            work.forward(architecture, self.centre.as_ref(), count, x);
            let scores = &mut work.layers[architecture.slots.len() - 1][..count * last.width];
            if terms.with_value {
                self.loss.values(scores, shape, &work.targets, &mut work.losses);
                // A row without weight may have an infinite loss.
                let losses = rows.iter().map(|&row| share(row)).zip(&*work.losses);
                let counted = losses.filter(|&(share, _)| share > 0.0);
                value +=
                    factor.wide() * counted.map(|(share, loss)| share * loss.wide()).sum::<f64>();
            }
            let Some(out) = out.as_deref_mut() else { continue };
            self.loss.to_slopes(scores, shape, &work.targets, factor);
            if terms.weighted {
                for (slopes, &row) in scores.chunks_exact_mut(last.width).zip(rows) {
                    let share = F::of(share(row));
                    slopes.iter_mut().for_each(|slope| *slope *= share);
                }
            }
            work.backward(&architecture.slots, count, x, out);
            if index > 0 {
                let slopes = &mut work.layers[0][..count * first.width];
                slopes.iter_mut().zip(&*work.pending).for_each(|(slope, &more)| *slope += more);
            }
        }
        if let Some(out) = out {
            self.add_first_gradient(work, (&batch, count), out);
        }
        value
    }

    #[inline(always)]
    fn add_first_gradient(
        &self,
        work: &mut Workspace<F>,
        (batch, count): (&Batch<F>, usize),
        out: &mut [F],
    ) {
        let first = &self.architecture.slots[0];
        let slopes = &work.layers[0][..count * first.width];
        batch.add_transposed(slopes, first.width, &mut out[first.weights.clone()]);
        add_row_sum(slopes, &mut out[first.intercepts.clone()]);
        if let Some(centre) = &self.centre {
            let sums = &mut *work.per_output;
            sums.fill(F::zero());
            add_row_sum(slopes, sums);
            sums.iter_mut().for_each(|sum| *sum = -*sum);
            centre.batch(&[0]).add_transposed(sums, first.width, &mut out[first.weights.clone()]);
        }
    }
}

impl<F: Float> Architecture<F> {
    /// The scores of the model `x` on every row of `matrix`: [`outputs`](Self::outputs) values
    /// a row.
    ///
    /// # Panics
    /// If `x` or the matrix's width does not fit this architecture.
    pub fn scores(&self, x: &[F], matrix: &Matrix<F>) -> Vec<F> {
        let (x, mut work, first) = (Buffer::from(x), Workspace::new(self), &self.slots[0]);
        let mut scores = Vec::with_capacity(matrix.rows() * self.outputs());
        let all_rows: Vec<u32> = (0..matrix.rows() as u32).collect();
        for rows in all_rows.chunks(CHUNK) {
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    let outputs = &mut work.layers[0][..rows.len() * first.width];
                    matrix.batch(rows).multiply(first_weights(first, &x), first.width, outputs);
                    let padded = work.forward(self, None, rows.len(), &x);
                    for row in padded.chunks_exact(self.last().width) {
                        scores.extend_from_slice(&row[..self.outputs()]);
                    }
                },
            );
        }
        scores
    }
}

#[inline(always)]
fn first_weights<'a, F>(first: &Slot, x: &'a [F]) -> &'a [F] {
    &x[first.weights.clone()]
}

/// `out[k] = values[rows[k]]`, four at a time to spare the loop's own cost.
#[inline(always)]
fn gather<F: Float>(values: &[F], rows: &[u32], out: &mut [F]) {
    let ((quads, rest), (out_quads, out_rest)) =
        (rows.as_chunks::<4>(), out[..rows.len()].as_chunks_mut());
    for (out, &[a, b, c, d]) in out_quads.iter_mut().zip(quads) {
        *out = [values[a as usize], values[b as usize], values[c as usize], values[d as usize]];
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &row)| *out = values[row as usize]);
}

/// Adds `row` to each row of `matrix`. An empty `row` adds nothing.
#[inline(always)]
fn add_to_rows<F: Float>(matrix: &mut [F], row: &[F]) {
    match *row {
        [] => {}
        [value] => matrix.iter_mut().for_each(|entry| *entry += value),
        _ => matrix.chunks_exact_mut(row.len()).for_each(|target| add(target, row)),
    }
}

/// Adds each row of `matrix` to `sum`, unless that is empty.
#[inline(always)]
fn add_row_sum<F: Float>(matrix: &[F], sum: &mut [F]) {
    match sum {
        [] => {}
        [sum] => {
            let ((groups, rest), mut lanes) = (matrix.as_chunks::<8>(), [F::zero(); 8]);
            groups.iter().for_each(|group| add(&mut lanes, group));
            *sum += lanes.iter().chain(rest).copied().sum();
        }
        _ => matrix.chunks_exact(sum.len()).for_each(|row| add(sum, row)),
    }
}

/// For padded rows, whose length is a multiple of 8.
#[inline(always)]
fn add<F: Float>(target: &mut [F], more: &[F]) {
    for (target, more) in target.as_chunks_mut::<8>().0.iter_mut().zip(more.as_chunks::<8>().0) {
        *target = std::array::from_fn(|lane| target[lane] + more[lane]);
    }
}
