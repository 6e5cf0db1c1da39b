//! Batches of a linear model's rows, at points that are `f64` whatever the storage.

use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use vr_core::{Generator, draw_indices};
use vr_matrix::{Batch, Isa, Matrix, add_scaled};
use vr_models::{Float, ModelError};

use crate::TaskError;

/// How many rows before its turn a row is fetched from memory.
const LOOK_AHEAD: usize = 8;

/// Draws rows in proportion to their shares.
pub(crate) struct Sampler {
    rows: u32,
    unequal: Option<WeightedAliasIndex<f64>>,
}

impl Sampler {
    pub(crate) fn uniform(rows: usize) -> Self {
        Self { rows: rows as u32, unequal: None }
    }

    pub(crate) fn new(shares: &[f64]) -> Result<Self, TaskError> {
        let differ = shares.iter().any(|&share| share != shares[0]);
        let unequal = differ.then(|| WeightedAliasIndex::new(shares.to_vec())).transpose();
        Ok(Self { rows: shares.len() as u32, unequal: unequal.map_err(|_| ModelError::NoWeight)? })
    }

    pub(crate) fn draw(&self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        let Some(unequal) = &self.unequal else {
            return draw_indices(generator, self.rows, size, batch);
        };
        batch.clear();
        batch.extend((0..size).map(|_| unequal.sample(generator) as u32));
    }
}

/// Dense `f64` rows have kernels that take several at a time.
fn dense_batch<'a, F: Float>(matrix: &'a Matrix<F>, rows: &'a [u32]) -> Option<Batch<'a, f64>> {
    let fits = matches!(matrix, Matrix::Dense(_)) && size_of::<F>() == size_of::<f64>();
    fits.then(|| Batch::of_dense(bytemuck::cast_slice(matrix.values()), matrix.columns(), rows))
}

/// Fills each list of `scores` with the `rows` times the weights of its point, `width` to a row.
/// Sparse rows are read once for all points.
pub(crate) fn multiply<F: Float>(
    matrix: &Matrix<F>,
    rows: &[u32],
    (points, width): (&[&[f64]], usize),
    scores: &mut [Vec<f64>; 2],
) {
    let count = matrix.columns() * width;
    scores.iter_mut().for_each(|scores| scores.resize(rows.len() * width, 0.0));
    if let Some(batch) = dense_batch(matrix, rows) {
        let pairs = points.iter().zip(scores);
        return pairs.for_each(|(point, scores)| batch.multiply(&point[..count], width, scores));
    }
    Isa::best().vectorize(
        #[inline(always)]
        || {
            rows.iter().for_each(|&row| matrix.prefetch_bounds(row as usize));
            rows.iter().take(LOOK_AHEAD).for_each(|&row| matrix.prefetch_row(row as usize));
            for (at, &row) in rows.iter().enumerate() {
                if let Some(&later) = rows.get(at + LOOK_AHEAD) {
                    matrix.prefetch_row(later as usize);
                }
                for (point, scores) in points.iter().zip(&mut *scores) {
                    let scores = &mut scores[at * width..][..width];
                    matrix.row_scores(row as usize, &point[..count], scores);
                }
            }
        },
    );
}

/// Adds each of the `rows` times its `slopes` to `weights`.
pub(crate) fn add_rows<F: Float>(
    matrix: &Matrix<F>,
    rows: &[u32],
    slopes: &[f64],
    weights: &mut [f64],
) {
    let width = slopes.len() / rows.len();
    if let Some(batch) = dense_batch(matrix, rows) {
        return batch.add_transposed(slopes, width, weights);
    }
    Isa::best().vectorize(
        #[inline(always)]
        || {
            for (&row, slopes) in rows.iter().zip(slopes.chunks_exact(width)) {
                matrix.row_add_outer(row as usize, slopes, weights);
            }
        },
    );
}

/// A sum of gradients at one or two points: each (x, y), and the factor of its term.
pub(crate) struct Terms<'a> {
    xs: [&'a [f64]; 2],
    rest: [(f64, f64); 2],
    count: usize,
}

impl<'a> Terms<'a> {
    /// `factor` times the term at (x, y), where y has one entry.
    pub(crate) fn one((x, y): (&'a [f64], &[f64]), factor: f64) -> Self {
        Self { xs: [x; 2], rest: [(y[0], factor); 2], count: 1 }
    }

    /// The term at `now` less `carry` times that at `old`.
    pub(crate) fn difference([now, old]: [(&'a [f64], &[f64]); 2], carry: f64) -> Self {
        let (xs, rest) = ([now.0, old.0], [(now.1[0], 1.0), (old.1[0], -carry)]);
        Self { xs, rest, count: 1 + usize::from(carry != 0.0) }
    }

    pub(crate) fn points(&self) -> &[&'a [f64]] {
        &self.xs[..self.count]
    }

    /// Each term's (x, y, factor).
    pub(crate) fn each(&self) -> impl Iterator<Item = (&'a [f64], f64, f64)> {
        self.points().iter().zip(self.rest).map(|(&x, (y, factor))| (x, y, factor))
    }

    /// Adds the gradient of (l2/2)‖w‖² to `weights`, where w is the start of x.
    pub(crate) fn add_ridge(&self, l2: f64, weights: &mut [f64]) {
        for (x, _, factor) in self.each() {
            add_scaled(factor * l2, &x[..weights.len()], weights);
        }
    }
}
