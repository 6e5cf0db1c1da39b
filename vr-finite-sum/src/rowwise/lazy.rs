//! Weights that take their missed steps, exactly, when a row reads them.

use serde::{Deserialize, Serialize};
use vr_matrix::Row;
use vr_models::Float;

use super::penalty::Net;
use super::records::{Record, Records};
use super::weights::{Shares, Weights};

/// Between two rows that hold a column, its G does not change, so all its steps in between have a
/// closed form. The path is the printed method's, and a step costs O(non-zeros of its row).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Lazy {
    /// A record's time is the `now` at which it last caught up.
    records: Records,
    /// The steps since all columns last caught up, which they do before `spans` runs out.
    now: usize,
    spans: Vec<f64>,
    net: Net,
}

impl Lazy {
    /// `start` has `width` weights for each column. All catch up once in a `period`.
    pub fn new(start: &[f64], width: usize, step: f64, net: Net, period: usize) -> Self {
        let records = Records::new(start, width, &vec![step; start.len() / width]);
        Self { records, now: 0, spans: net.spans(step, period), net }
    }

    fn catch_up_all(&mut self) {
        let spans = &self.spans[..=std::mem::take(&mut self.now)];
        self.records.for_each(|_, mut record| {
            catch_up(&mut record, self.net, spans);
            *record.time = 0.0;
        });
    }
}

/// Brings a record up to the present, which is the last entry of `spans`.
#[inline(always)]
fn catch_up(record: &mut Record, net: Net, spans: &[f64]) {
    let now = spans.len() - 1;
    let then = std::mem::replace(record.time, now as f64);
    let missed = now - then as u32 as usize;
    let span = spans[missed];
    for (w, &g) in record.weights.iter_mut().zip(&*record.average) {
        let end = net.advance(*w, g, span);
        let is_exact = net.l1 == 0.0 || !net.crosses_zero(*w, g, end);
        *w = if is_exact { end } else { net.advance_across_zero(*w, g, &spans[..=missed]) };
    }
}

impl Weights for Lazy {
    #[inline(always)]
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]) {
        let spans = &self.spans[..=self.now];
        self.net.specialised(
            #[inline(always)]
            |net| {
                self.records.add_scores(
                    (x, sign),
                    scores,
                    #[inline(always)]
                    |record| catch_up(record, net, spans),
                );
            },
        );
    }

    #[inline(always)]
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares) {
        self.records.push(x, changes, shares, |w, _, _| w);
    }

    #[inline(always)]
    fn tick(&mut self, _width: usize) {
        self.now += 1;
        if self.now + 1 == self.spans.len() {
            self.catch_up_all();
        }
    }

    fn read(&self, out: &mut [f64]) {
        // Catching up changes the rounding, and looking at a run must not change its path.
        let mut copy = self.clone();
        copy.catch_up_all();
        copy.records.read(out);
    }

    fn set_average(&mut self, average: &[f64]) {
        self.catch_up_all();
        self.records.set_average(average);
    }
}
