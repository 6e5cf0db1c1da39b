//! Sums over many rows, on all cores, with the same bits for any number of threads.
//!
//! The rows are cut into shards whose bounds depend only on the problem. Each shard is summed
//! alone, and the shards' sums are added in order.

use std::array::from_fn;
use std::ops::Range;

use rayon::prelude::*;
use vr_core::{Buffer, Real};
use vr_matrix::Isa;

use crate::Float;
use crate::pass::{CHUNK, Model, Terms, Workspace};

/// The fewest multiply-adds worth waking a thread for.
const LEAST_WORK: usize = 1 << 20;
/// A shard does at least this many multiply-adds for each entry of the gradient that it adds.
const WORK_PER_PARAMETER: usize = 64;
/// Threads take several shards between two waits, if their gradients fit in this many bytes.
const WAVE_BYTES: usize = 1 << 22;

/// Which rows to sum.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    All,
    Listed(&'a [u32]),
}

#[derive(Debug, Clone)]
pub(crate) struct Shards<F: Float> {
    least_rows: usize,
    /// Never empty. The first one's workspace also serves sums too small to share.
    workers: Vec<Worker<F>>,
}

#[derive(Debug, Clone)]
struct Worker<F: Float> {
    work: Workspace<F>,
    gradient: Buffer<F>,
    value: f64,
}

impl<F: Float> Shards<F> {
    pub(crate) fn new(model: &Model<F>) -> Self {
        let (matrix, architecture) = (model.samples.matrix(), &model.architecture);
        let first = &architecture.slots[0];
        // A lone output leaves the vector lanes idle, and costs nearly what 16 would.
        let first_layer = (matrix.values().len() / matrix.rows()) * first.width.max(16);
        let row_work = first_layer + architecture.weight_count() - first.weights.len() + 64;
        let shard_work = LEAST_WORK.max(WORK_PER_PARAMETER * architecture.dimension());
        let least_rows = shard_work.div_ceil(row_work).next_multiple_of(CHUNK);
        Self { least_rows, workers: vec![Worker::new(model)] }
    }

    /// Adds the gradient of `terms`, summed over `rows`, to `out`. The `next` batch is a hint.
    #[inline(always)]
    pub(crate) fn add_batch(
        &mut self,
        model: &Model<F>,
        (mut rows, next): (&[u32], &[u32]),
        terms: Terms<F>,
        out: &mut [F],
    ) {
        if rows.len() >= 2 * self.least_rows {
            self.sum(model, Rows::Listed(rows), terms, Some(out));
            return;
        }
        while let Some(chunk) = rows.split_off(..CHUNK.min(rows.len())).filter(|c| !c.is_empty()) {
            let next = if rows.is_empty() { next } else { rows };
            model.sum_chunk(&mut self.workers[0].work, (chunk, next), terms, Some(out));
        }
    }

    /// Sums `terms` over `rows` in parallel, and adds the gradient to `out`.
    pub(crate) fn sum<G: Real>(
        &mut self,
        model: &Model<F>,
        rows: Rows,
        terms: Terms<F>,
        mut out: Option<&mut [G]>,
    ) -> f64 {
        let count = match rows {
            Rows::All => model.samples.matrix().rows(),
            Rows::Listed(rows) => rows.len(),
        };
        let shards = match count / self.least_rows {
            0 | 1 => 1,
            many => many - many % 2,
        };
        let bounds = |shard: usize| count * shard / shards..count * (shard + 1) / shards;
        let wave = self.hire(model, shards);
        let (with_gradient, mut value) = (out.is_some(), 0.0);
        for first in (0..shards).step_by(wave) {
            let workers = &mut self.workers[..wave.min(shards - first)];
            let job = |(offset, worker): (usize, &mut Worker<F>)| {
                worker.sum(model, rows, bounds(first + offset), terms, with_gradient);
            };
            match workers {
                [worker] => job((0, worker)),
                _ => workers.par_iter_mut().enumerate().for_each(job),
            }
            for worker in workers {
                value += worker.value;
                if let Some(out) = out.as_deref_mut() {
                    out.iter_mut()
                        .zip(&*worker.gradient)
                        .for_each(|(sum, g)| *sum += G::of(g.wide()));
                }
            }
        }
        value
    }

    /// Makes enough workers for `shards`, and returns how many run between two waits.
    fn hire(&mut self, model: &Model<F>, shards: usize) -> usize {
        let threads = if shards == 1 { 1 } else { rayon::current_num_threads() };
        let bytes = threads * size_of::<F>() * model.architecture.dimension().max(CHUNK * 64);
        let each = if threads == 1 { 1 } else { (WAVE_BYTES / bytes).max(1) };
        let wave = shards.min(threads * each);
        if self.workers.len() < wave {
            self.workers.resize_with(wave, || Worker::new(model));
        }
        wave
    }
}

impl<F: Float> Worker<F> {
    fn new(model: &Model<F>) -> Self {
        Self { work: Workspace::new(&model.architecture), gradient: Buffer::zeros(0), value: 0.0 }
    }

    #[inline(never)]
    fn sum(
        &mut self,
        model: &Model<F>,
        rows: Rows,
        shard: Range<usize>,
        terms: Terms<F>,
        with_gradient: bool,
    ) {
        if with_gradient && self.gradient.is_empty() {
            self.gradient = Buffer::zeros(model.architecture.dimension());
        } else if with_gradient {
            self.gradient.fill(F::zero());
        }
        self.value = 0.0;
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for start in shard.clone().step_by(CHUNK) {
                    let end = shard.end.min(start + CHUNK);
                    let in_order: [u32; CHUNK] = from_fn(|offset| (start + offset) as u32);
                    let chunk = match rows {
                        Rows::All => (&in_order[..end - start], &[][..]),
                        Rows::Listed(rows) => (&rows[start..end], &rows[end..]),
                    };
                    let out = with_gradient.then_some(&mut *self.gradient);
                    self.value += model.sum_chunk(&mut self.work, chunk, terms, out);
                }
            },
        );
    }
}
