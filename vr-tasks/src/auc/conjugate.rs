//! The regression on tall sparse rows, by conjugate gradients with the columns' variances as the
//! preconditioner. Many rows make their covariance nearly diagonal, so a few passes often do.
//!
//! With shares s, the mean row m and the ridge λ, it solves (Σ sᵢxᵢ(xᵢ − m)ᵀ + λ)w = Σ sᵢyᵢxᵢ.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use vr_core::full_batch::Conjugate;
use vr_finite_sum::LinearProblem;
use vr_matrix::{Matrix, add_scaled, dot};
use vr_models::Float;

/// The gap must lose a digit in this many passes, or another solver takes over.
const PASSES_PER_DIGIT: usize = 20;
/// A shard is worth a thread once it holds this many values, and as many for each column.
const SHARD_VALUES: (usize, usize) = (1 << 19, 40);
const MAX_SHARDS: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Jacobi {
    solver: Conjugate,
    means: Vec<f64>,
    /// One over each column's variance plus the ridge.
    inverses: Vec<f64>,
    /// ‖∇F‖²/2λ, by the recursion's own residual.
    gap: f64,
    /// The gap to get below, and the product by which to.
    deadline: (f64, usize),
    has_stalled: bool,
}

impl Jacobi {
    pub(super) fn suits<F: Float>(regression: &LinearProblem<F>) -> bool {
        let matrix = regression.matrix();
        matches!(matrix, Matrix::Csr(_)) && matrix.rows() > matrix.columns() && regression.has_gap()
    }

    /// The solver at zero, and the right-hand side, from one pass.
    pub(super) fn new<F: Float>(regression: &LinearProblem<F>) -> (Self, Vec<f64>) {
        let (matrix, l2) = (regression.matrix(), regression.penalties().l2);
        let sums = sum_over_shards(matrix, 4, |rows, sums| {
            let sums = sums.as_chunks_mut::<4>().0;
            for row in rows {
                let (share, y) = (regression.shares()[row], regression.targets()[row]);
                matrix.row(row).for_each(|j, x| {
                    let (part, factors) = (share * x.wide(), [1.0, y, x.wide(), 0.0]);
                    sums[j] = std::array::from_fn(|k| sums[j][k] + part * factors[k]);
                });
            }
        });
        let columns = || sums.as_chunks::<4>().0.iter();
        let downhill: Vec<f64> = columns().map(|sums| sums[1]).collect();
        // The variance of a column far from zero is lost in rounding.
        let inverse = |&[mean, _, square, _]: &[f64; 4]| {
            ((square - mean * mean).max(1e-12 * square) + l2).recip()
        };
        let inverses: Vec<f64> = columns().map(inverse).collect();
        let jacobi = Self {
            solver: Conjugate::new(&downhill, |residual| scale(residual, &inverses)),
            means: columns().map(|sums| sums[0]).collect(),
            inverses,
            gap: f64::MAX,
            deadline: (f64::MAX, PASSES_PER_DIGIT),
            has_stalled: false,
        };
        (jacobi, downhill)
    }

    /// One iteration, in one pass.
    pub(super) fn step<F: Float>(&mut self, regression: &LinearProblem<F>) {
        let Self { solver, means, inverses, gap, .. } = self;
        let before = solver.iterations();
        let outcome = solver.step(
            |direction, out| add_product(regression, means, direction, out),
            |residual| {
                *gap = dot(residual, residual) / (2.0 * regression.penalties().l2);
                scale(residual, inverses);
            },
        );
        let products = solver.iterations();
        if self.gap < self.deadline.0 {
            self.deadline = (0.1 * self.gap, products + PASSES_PER_DIGIT);
        }
        self.has_stalled = outcome.is_err() || products == before || products >= self.deadline.1;
    }

    pub(super) fn weights(&self) -> &[f64] {
        self.solver.solution()
    }

    /// The intercept that goes with the weights.
    pub(super) fn intercept(&self) -> f64 {
        -dot(&self.means, self.weights())
    }

    /// An estimate of the regression's gap, which only a review can confirm.
    pub(super) fn gap(&self) -> f64 {
        self.gap
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.has_stalled
    }
}

fn scale(vector: &mut [f64], factors: &[f64]) {
    vector.iter_mut().zip(factors).for_each(|(entry, factor)| *entry *= factor);
}

/// Adds the system's matrix times `direction`. Each row is fetched once for both of its products.
fn add_product<F: Float>(
    regression: &LinearProblem<F>,
    means: &[f64],
    direction: &[f64],
    out: &mut [f64],
) {
    let (matrix, shares, level) = (regression.matrix(), regression.shares(), dot(means, direction));
    let sum = sum_over_shards(matrix, 1, |rows, sum| {
        for row in rows {
            matrix.row_add(row, shares[row] * (matrix.row_dot(row, direction) - level), sum);
        }
    });
    add_scaled(1.0, &sum, out);
    add_scaled(regression.penalties().l2, direction, out);
}

/// What `add` makes of all rows, as `width` sums for each column. The shards depend on the data
/// alone and are added in order, so the threads change no bit.
fn sum_over_shards<F: Float>(
    matrix: &Matrix<F>,
    width: usize,
    add: impl Fn(Range<usize>, &mut [f64]) + Sync,
) -> Vec<f64> {
    let least = SHARD_VALUES.0.max(SHARD_VALUES.1 * width * matrix.columns());
    let (rows, count) = (matrix.rows(), (matrix.values().len() / least).clamp(1, MAX_SHARDS));
    let of_shard = |shard: usize| {
        let mut sums = vec![0.0; width * matrix.columns()];
        add(rows * shard / count..rows * (shard + 1) / count, &mut sums);
        sums
    };
    let parts: Vec<_> = (0..count).into_par_iter().map(of_shard).collect();
    let total = parts.into_iter().reduce(|mut total, part| {
        add_scaled(1.0, &part, &mut total);
        total
    });
    total.unwrap_or_default()
}
