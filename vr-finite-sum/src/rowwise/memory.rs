//! The slope last seen for each row, and the one-row loop that all three methods share.

use serde::{Deserialize, Serialize};
use vr_core::{Buffer, generator};
use vr_matrix::{Row, prefetch_value};
use vr_models::Float;

use super::draws::Draws;
use super::model::Model;
use super::weights::{Shares, Weights};
use super::{Algorithm, Settings};
use crate::LinearProblem;

/// A row's gradient is the row times its slopes, so the slopes mᵢ are all there is to remember.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Memory {
    /// A padded row for each sample.
    pub slopes: Buffer,
    /// Whether a visit overwrites them.
    renews: bool,
    /// Each row's target and shares, side by side so that one fetch brings them.
    terms: Vec<(f64, Shares)>,
    pub draws: Draws,
}

impl Memory {
    /// Zero slopes, for rows that are drawn in proportion to their `tickets`.
    pub fn new<F: Float>(problem: &LinearProblem<F>, tickets: &[u32], settings: &Settings) -> Self {
        let total: f64 = tickets.iter().map(|&count| f64::from(count)).sum();
        let term = |i: usize| {
            let share = problem.shares()[i];
            let unbiased = share * total / f64::from(tickets[i]);
            let shares = match settings.algorithm {
                Algorithm::Svrg => Shares { kick: unbiased, keep: 0.0 },
                Algorithm::Saga => Shares { kick: unbiased - share, keep: share },
                Algorithm::Sag => Shares { kick: 0.0, keep: share },
            };
            (problem.targets()[i], shares)
        };
        Self {
            slopes: Buffer::zeros(problem.rows() * problem.width()),
            renews: settings.algorithm != Algorithm::Svrg,
            terms: (0..problem.rows()).map(term).collect(),
            draws: Draws::new(tickets, generator(settings.seed, 0)),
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
        let (drawn, soon) = self.draws.take::<ROWS>();
        let (mut rows, mut targets) = ([Row::Dense(&[]); ROWS], [0.0; ROWS]);
        for (k, scores) in scratch.chunks_exact_mut(width).enumerate() {
            (rows[k], targets[k]) = (matrix.row(drawn[k]), self.terms[drawn[k]].0);
            model.score(rows[k], scores);
        }
        match scratch {
            [score] => *score = problem.loss().lone_slope(*score, targets[0]),
            _ => problem.loss().to_slopes(scratch, (problem.outputs(), width), &targets, 1.0),
        }
        // Here the processor is waiting for the slopes, and has nothing else to do.
        for i in soon {
            matrix.prefetch_row(i);
            prefetch_value(&self.slopes[i * width]);
            prefetch_value(&self.terms[i]);
        }
        for (k, slopes) in scratch.chunks_exact_mut(width).enumerate() {
            self.subtract_remembered(drawn[k], slopes);
            model.step(rows[k], slopes, self.terms[drawn[k]].1);
        }
    }

    /// Turns the `slopes` of row i into their changes Δ.
    #[inline(always)]
    fn subtract_remembered(&mut self, i: usize, slopes: &mut [f64]) {
        let remembered = &mut self.slopes[i * slopes.len()..][..slopes.len()];
        for (slope, remembered) in slopes.iter_mut().zip(remembered) {
            let change = *slope - *remembered;
            if self.renews {
                *remembered = *slope;
            }
            *slope = change;
        }
    }
}
