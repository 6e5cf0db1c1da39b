//! Weights that take the steps of all columns at once, in two numbers.

use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::Row;
use vr_models::Float;

use super::penalty::Net;
use super::weights::{Shares, Weights};

/// w = (v − T·G) / r, for one output, one step size α and no L1 penalty. A step against G changes
/// only T and r, and a change of G is made up for in v. The path is the printed method's, and
/// scoring a row only reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Scaled {
    /// vⱼ and Gⱼ, side by side.
    pairs: Buffer,
    /// T and r.
    travel: f64,
    growth: f64,
    step: f64,
    l2: f64,
    /// The steps since T and r were folded into v, which they are once in a `period`.
    now: usize,
    period: usize,
}

impl Scaled {
    /// `None` unless r stays in range for a whole `period`, and `net` is a ridge.
    pub fn new(start: &[f64], step: f64, net: Net, period: usize) -> Option<Self> {
        (net.l1 == 0.0 && (step * net.l2).ln_1p() * (period as f64) < 100.0).then(|| {
            let mut pairs = Buffer::zeros(2 * start.len());
            pairs.iter_mut().step_by(2).zip(start).for_each(|(v, &w)| *v = w);
            Self { pairs, travel: 0.0, growth: 1.0, step, l2: net.l2, now: 0, period }
        })
    }

    fn fold(&mut self) {
        let (travel, shrink) = (self.travel, self.growth.recip());
        self.pairs.as_chunks_mut().0.iter_mut().for_each(|[v, g]| *v = (*v - travel * *g) * shrink);
        (self.travel, self.growth, self.now) = (0.0, 1.0, 0);
    }
}

impl Weights for Scaled {
    #[inline(always)]
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]) {
        let [v, g] = x.dot_pairs(self.pairs.as_chunks().0);
        scores[0] += (v - self.travel * g) * (sign / self.growth);
    }

    #[inline(always)]
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], Shares { kick, keep }: Shares) {
        let own = self.travel * keep - self.step * self.growth * kick;
        x.add_to_pairs([own * changes[0], keep * changes[0]], self.pairs.as_chunks_mut().0);
    }

    #[inline(always)]
    fn tick(&mut self, _width: usize) {
        self.travel += self.step * self.growth;
        self.growth += self.step * self.l2 * self.growth;
        self.now += 1;
        if self.now == self.period {
            self.fold();
        }
    }

    fn read(&self, out: &mut [f64]) {
        for (w, [v, g]) in out.iter_mut().zip(self.pairs.as_chunks().0) {
            *w = (v - self.travel * g) / self.growth;
        }
    }

    fn set_average(&mut self, average: &[f64]) {
        self.fold();
        self.pairs.iter_mut().skip(1).step_by(2).zip(average).for_each(|(g, &new)| *g = new);
    }
}
