//! Storage that keeps all that a step needs of a column in one place.

use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::{Row, add_scaled};
use vr_models::Float;

use super::weights::Shares;

/// A [`Record`] for each column. With one output, each is half a cache line, so a rare column
/// costs a step one cache miss.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Records {
    values: Buffer,
    width: usize,
}

/// One column's row of W and of G, its step size, and a number that tells time.
pub(super) struct Record<'a> {
    pub weights: &'a mut [f64],
    pub average: &'a mut [f64],
    pub step: &'a mut f64,
    pub time: &'a mut f64,
}

/// The length of a record, padded so that its vectors stay aligned.
#[inline(always)]
fn stride(width: usize) -> usize {
    2 * width + if width == 1 { 2 } else { 8 }
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn of(values: &'a mut [f64], j: usize, width: usize) -> Self {
        let record = &mut values[j * stride(width)..(j + 1) * stride(width)];
        let (weights, rest) = record.split_at_mut(width);
        let (average, rest) = rest.split_at_mut(width);
        let (step, time) = rest.split_at_mut(1);
        Self { weights, average, step: &mut step[0], time: &mut time[0] }
    }
}

impl Records {
    /// `start` has `width` weights for each of the `steps`. G and all times are zero.
    pub fn new(start: &[f64], width: usize, steps: &[f64]) -> Self {
        let mut records = Self { values: Buffer::zeros(steps.len() * stride(width)), width };
        records.for_each(|j, record| {
            record.weights.copy_from_slice(&start[j * width..][..width]);
            *record.step = steps[j];
        });
        records
    }

    /// The record of column `j`.
    #[inline(always)]
    pub fn at(&mut self, j: usize, width: usize) -> Record<'_> {
        Record::of(&mut self.values, j, width)
    }

    /// Calls `visit` with every column's index and record.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, Record)) {
        let width = self.width;
        (0..self.values.len() / stride(width)).for_each(|j| visit(j, self.at(j, width)));
    }

    /// [`Weights::add_scores`](super::weights::Weights::add_scores), which reads each record once
    /// it has been through `prepare`.
    #[inline(always)]
    pub fn add_scores<F: Float>(
        &mut self,
        (x, sign): (Row<F>, f64),
        scores: &mut [f64],
        prepare: impl Fn(&mut Record),
    ) {
        // A single sum stays in a register only if it is a local.
        let (mut sum, width) = (0.0, scores.len());
        self.along(
            x,
            width,
            #[inline(always)]
            |x, mut record| {
                prepare(&mut record);
                match record.weights {
                    [w] => sum += x * *w,
                    weights => add_scaled(sign * x, weights, scores),
                }
            },
        );
        scores[0] += sign * sum;
    }

    /// [`Weights::push`](super::weights::Weights::push), where a weight then becomes
    /// `finish(w, g, time)`.
    #[inline(always)]
    pub fn push<F: Float>(
        &mut self,
        x: Row<F>,
        changes: &[f64],
        shares: Shares,
        finish: impl Fn(f64, f64, f64) -> f64,
    ) {
        let single = [changes[0]];
        let changes = if changes.len() == 1 { &single } else { changes };
        self.along(
            x,
            changes.len(),
            #[inline(always)]
            |x, Record { weights, average, step: &mut step, time: &mut time }| {
                for ((w, g), &change) in weights.iter_mut().zip(average).zip(changes) {
                    let (kicked, kept) = shares.apply((*w, *g), step, x, change);
                    (*w, *g) = (finish(kicked, kept, time), kept);
                }
            },
        );
    }

    /// Calls `visit` with each stored value of `x` and its column's record. Callers pass the
    /// `width`, so that it is a constant where there is one output.
    #[inline(always)]
    fn along<F: Float>(&mut self, x: Row<F>, width: usize, mut visit: impl FnMut(f64, Record)) {
        // Plain loops, because iterator adapters would keep `visit` from being inlined.
        let records = &mut *self.values;
        match x {
            Row::Dense(values) => {
                for (j, x) in values.iter().enumerate() {
                    visit(x.wide(), Record::of(records, j, width));
                }
            }
            Row::Sparse(indices, values) => {
                for (&j, x) in indices.iter().zip(values) {
                    visit(x.wide(), Record::of(records, j as usize, width));
                }
            }
        }
    }

    /// Writes W, laid out as in a point.
    pub fn read(&self, out: &mut [f64]) {
        let records = self.values.chunks_exact(stride(self.width));
        for (out, record) in out.chunks_exact_mut(self.width).zip(records) {
            out.copy_from_slice(&record[..self.width]);
        }
    }

    /// Replaces G, which is laid out likewise.
    pub fn set_average(&mut self, average: &[f64]) {
        let width = self.width;
        self.for_each(|j, record| record.average.copy_from_slice(&average[j * width..][..width]));
    }
}
