//! The slope last seen for each row, and the one-row loop that all three methods share.

use serde::{Deserialize, Serialize};
use vr_core::{Buffer, generator};
use vr_matrix::prefetch_value;
use vr_models::Float;

use super::Algorithm;
use super::draws::Draws;
use super::model::Model;
use super::weights::{Shares, Weights};
use crate::LinearProblem;

/// A row's gradient is the row times its slopes, so the slopes mᵢ are all there is to remember.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Memory {
    algorithm: Algorithm,
    /// A padded row for each sample.
    pub slopes: Buffer,
    /// 1/P(row i is drawn).
    rarities: Vec<f64>,
    pub draws: Draws,
}

impl Memory {
    /// Zero slopes, for rows that are drawn in proportion to their `tickets`.
    pub fn new(algorithm: Algorithm, tickets: &[u32], width: usize, seed: u64) -> Self {
        let total: f64 = tickets.iter().map(|&count| f64::from(count)).sum();
        Self {
            algorithm,
            slopes: Buffer::zeros(tickets.len() * width),
            rarities: tickets.iter().map(|&count| total / f64::from(count)).collect(),
            draws: Draws::new(tickets, generator(seed, 0)),
        }
    }

    /// A step on each of `ROWS` random rows, whose slopes are all taken before the first.
    /// `scratch` has room for their scores.
    #[inline(always)]
    pub fn visit<const ROWS: usize, F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        model: &mut Model<impl Weights>,
        scratch: &mut [f64],
    ) {
        let (matrix, width) = (problem.matrix(), scratch.len() / ROWS);
        let (mut rows, mut soon, mut targets) = ([0; ROWS], [0; ROWS], [0.0; ROWS]);
        scratch.fill(0.0);
        for (k, scores) in scratch.chunks_exact_mut(width).enumerate() {
            (rows[k], soon[k]) = self.draws.take();
            targets[k] = problem.targets()[rows[k]];
            model.add_scores(matrix.row(rows[k]), scores);
        }
        problem.loss().to_slopes(scratch, (problem.outputs(), width), &targets, 1.0);
        // Here the processor is waiting for the slopes, and has nothing else to do.
        for row in soon {
            self.prefetch(problem, row, width);
        }
        for (i, slopes) in rows.into_iter().zip(scratch.chunks_exact_mut(width)) {
            let shares = self.exchange(i, problem.shares()[i], slopes);
            model.step(matrix.row(i), slopes, shares);
        }
    }

    /// Turns the `slopes` of row i into their changes Δ, and says where those go. The methods
    /// differ in this alone.
    #[inline(always)]
    fn exchange(&mut self, i: usize, share: f64, slopes: &mut [f64]) -> Shares {
        let remembered = &mut self.slopes[i * slopes.len()..][..slopes.len()];
        for (slope, remembered) in slopes.iter_mut().zip(remembered) {
            let change = *slope - *remembered;
            if self.algorithm != Algorithm::Svrg {
                *remembered = *slope;
            }
            *slope = change;
        }
        let unbiased = share * self.rarities[i];
        match self.algorithm {
            Algorithm::Svrg => Shares { kick: unbiased, keep: 0.0 },
            Algorithm::Saga => Shares { kick: unbiased - share, keep: share },
            Algorithm::Sag => Shares { kick: 0.0, keep: share },
        }
    }

    #[inline(always)]
    fn prefetch<F: Float>(&self, problem: &LinearProblem<F>, row: usize, width: usize) {
        problem.matrix().prefetch_row(row);
        prefetch_value(&self.slopes[row * width]);
        prefetch_value(&self.rarities[row]);
        prefetch_value(&problem.shares()[row]);
        prefetch_value(&problem.targets()[row]);
    }
}
