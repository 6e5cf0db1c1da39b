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

    /// One step on a random row. `scratch` is as wide as the scores.
    #[inline(always)]
    pub fn visit<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        model: &mut Model<impl Weights>,
        scratch: &mut [f64],
    ) {
        let ((i, soon), width) = (self.draws.take(), scratch.len());
        self.prefetch(problem, soon, width);
        let (row, share) = (problem.matrix().row(i), problem.shares()[i]);

        scratch.fill(0.0);
        model.add_scores(row, scratch);
        problem.loss().to_slopes(
            scratch,
            (problem.outputs(), width),
            &problem.targets()[i..=i],
            1.0,
        );
        for (slope, remembered) in scratch.iter_mut().zip(&mut self.slopes[i * width..]) {
            let change = *slope - *remembered;
            if self.algorithm != Algorithm::Svrg {
                *remembered = *slope;
            }
            *slope = change;
        }

        let unbiased = share * self.rarities[i];
        let shares = match self.algorithm {
            Algorithm::Svrg => Shares { kick: unbiased, keep: 0.0 },
            Algorithm::Saga => Shares { kick: unbiased - share, keep: share },
            Algorithm::Sag => Shares { kick: 0.0, keep: share },
        };
        model.step(row, scratch, shares);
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
