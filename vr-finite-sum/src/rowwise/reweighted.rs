//! Weights that move only when a row holds their column, and then by all the steps they can
//! expect to miss.

use serde::{Deserialize, Serialize};
use vr_matrix::{Matrix, Row};
use vr_models::Float;

use super::penalty::Net;
use super::records::{Record, Records};
use super::tuning::Tuning;
use super::weights::{Shares, Weights};

/// A column that a share p of the draws holds takes its proximal step against G only in those,
/// and 1/p times as long. The optimum stays a fixed point, and the mean step is unchanged.
///
/// Unlike [`Lazy`](super::lazy::Lazy), this lets each column have a step size of its own, and
/// scoring a row only reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reweighted {
    /// A record's time is the span of its proximal step, or 0 if its column is centred.
    records: Records,
    /// The centred columns and their spans. Every step holds them, and they move at its end.
    centred: Vec<(usize, f64)>,
    net: Net,
}

impl Reweighted {
    /// `start` has `width` weights for each column of `matrix`.
    pub fn new<F: Float>(
        start: &[f64],
        width: usize,
        matrix: &Matrix<F>,
        tuning: &Tuning,
        net: Net,
    ) -> Self {
        let (mut held, mut total) = (vec![0.0; matrix.columns()], 0.0);
        for (row, &tickets) in tuning.tickets.iter().enumerate() {
            matrix.row(row).for_each(|j, _| held[j] += f64::from(tickets));
            total += f64::from(tickets);
        }
        let mut records = Records::new(start, width, &tuning.steps);
        records.for_each(|j, record| {
            if held[j] > 0.0 {
                *record.time = net.span(*record.step * total / held[j]);
            } else if net.l1 + net.l2 > 0.0 {
                // No step will ever reach this column, whose weights only the penalty sees.
                record.weights.fill(0.0);
            }
        });
        let mut centred = Vec::new();
        if let Some(centre) = tuning.centre.row() {
            centre.for_each(|j, _| {
                *records.at(j, width).time = 0.0;
                centred.push((j, net.span(tuning.steps[j])));
            });
        }
        Self { records, centred, net }
    }
}

impl Weights for Reweighted {
    #[inline(always)]
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]) {
        self.records.add_scores((x, sign), scores, |_| ());
    }

    #[inline(always)]
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares) {
        self.net.specialised(
            #[inline(always)]
            |net| self.records.push(x, changes, shares, |w, g, span| net.advance(w, g, span)),
        );
    }

    #[inline(always)]
    fn tick(&mut self, width: usize) {
        for &(j, span) in &self.centred {
            let Record { weights, average, .. } = self.records.at(j, width);
            for (w, &g) in weights.iter_mut().zip(&*average) {
                *w = self.net.advance(*w, g, span);
            }
        }
    }

    fn read(&self, out: &mut [f64]) {
        self.records.read(out);
    }

    fn set_average(&mut self, average: &[f64]) {
        self.records.set_average(average);
    }
}
