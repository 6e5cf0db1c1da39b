//! Weights that take their missed steps only when a row reads them.

use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::Row;
use vr_models::Float;

use super::penalty::Net;
use super::weights::{Shares, Weights};

/// Between two rows that hold a column, its G does not change, so all its steps in between have a
/// closed form. A step therefore costs O(non-zeros of its row).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Lazy {
    /// A [`Column`] after another. With one output, each is half a cache line.
    columns: Buffer,
    width: usize,
    /// The steps since all columns last caught up.
    now: usize,
    /// They do so after this many.
    period: usize,
    pace: Pace,
}

/// How a weight makes up for k missed steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Pace {
    net: Net,
    /// If all columns share a step size, its [`Net::spans`], which replay the steps exactly.
    /// Otherwise one step k times as long stands in: it has the same fixed points, and needs no
    /// power for each column.
    spans: Option<Vec<f64>>,
}

/// All that a step touches of one column.
struct Column<'a> {
    weights: &'a mut [f64],
    average: &'a mut [f64],
    step: &'a mut f64,
    /// The `now` at which it last caught up.
    stamp: &'a mut f64,
}

/// The length of a column's record, padded so that its vectors stay aligned.
#[inline(always)]
fn stride(width: usize) -> usize {
    2 * width + if width == 1 { 2 } else { 8 }
}

impl<'a> Column<'a> {
    #[inline(always)]
    fn of(columns: &'a mut [f64], j: usize, width: usize) -> Self {
        let record = &mut columns[j * stride(width)..(j + 1) * stride(width)];
        let (weights, rest) = record.split_at_mut(width);
        let (average, rest) = rest.split_at_mut(width);
        let (step, stamp) = rest.split_at_mut(1);
        Self { weights, average, step: &mut step[0], stamp: &mut stamp[0] }
    }

    #[inline(always)]
    fn catch_up(&mut self, now: f64, net: Net, spans: Option<&[f64]>) {
        let missed = now - std::mem::replace(self.stamp, now);
        let pairs = self.weights.iter_mut().zip(&*self.average);
        let Some(spans) = spans else {
            let span = net.span(missed * *self.step);
            return pairs.for_each(|(w, &g)| *w = net.advance(*w, g, span));
        };
        let missed = missed as u32 as usize;
        let span = spans[missed];
        for (w, &g) in pairs {
            let end = net.advance(*w, g, span);
            let is_exact = net.l1 == 0.0 || !net.crosses_zero(*w, g, end);
            *w = if is_exact { end } else { net.advance_across_zero(*w, g, &spans[..=missed]) };
        }
    }
}

impl Lazy {
    /// `start` has `width` weights for each of the `steps`. All catch up once in a `period`.
    pub fn new(start: &[f64], width: usize, steps: &[f64], net: Net, period: usize) -> Self {
        let mut columns = Buffer::zeros(steps.len() * stride(width));
        for (j, (start, &step)) in start.chunks_exact(width).zip(steps).enumerate() {
            let column = Column::of(&mut columns, j, width);
            column.weights.copy_from_slice(start);
            *column.step = step;
        }
        let shared = steps.first().filter(|&first| steps.iter().all(|step| step == first));
        let pace = Pace { net, spans: shared.map(|&step| net.spans(step, period)) };
        Self { columns, width, now: 0, period, pace }
    }

    /// Calls `visit` with the index of each column, and the column caught up.
    fn catch_up_all(&mut self, mut visit: impl FnMut(usize, Column)) {
        for j in 0..self.columns.len() / stride(self.width) {
            let mut column = Column::of(&mut self.columns, j, self.width);
            column.catch_up(self.now as f64, self.pace.net, self.pace.spans.as_deref());
            *column.stamp = 0.0;
            visit(j, column);
        }
        self.now = 0;
    }
}

impl Weights for Lazy {
    #[inline(always)]
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]) {
        let (columns, now) = (&mut *self.columns, self.now as f64);
        let (net, spans) = (self.pace.net, self.pace.spans.as_deref());
        x.for_each(
            #[inline(always)]
            |j, x| {
                let mut column = Column::of(columns, j, scores.len());
                column.catch_up(now, net, spans);
                vr_matrix::add_scaled(sign * x.wide(), column.weights, scores);
            },
        );
    }

    #[inline(always)]
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares) {
        let columns = &mut *self.columns;
        x.for_each(
            #[inline(always)]
            |j, x| {
                let column = Column::of(columns, j, changes.len());
                let (kick, keep) = (shares.kick * x.wide(), shares.keep * x.wide());
                vr_matrix::add_scaled(-*column.step * kick, changes, column.weights);
                vr_matrix::add_scaled(keep, changes, column.average);
            },
        );
    }

    #[inline(always)]
    fn tick(&mut self) {
        self.now += 1;
        if self.now == self.period {
            self.catch_up_all(|_, _| ());
        }
    }

    fn read(&self, out: &mut [f64]) {
        // Catching up changes the rounding, and looking at a run must not change its path.
        let width = self.width;
        self.clone().catch_up_all(|j, column| {
            out[j * width..][..width].copy_from_slice(column.weights);
        });
    }

    fn set_average(&mut self, average: &[f64]) {
        let width = self.width;
        self.catch_up_all(|j, column| {
            column.average.copy_from_slice(&average[j * width..][..width])
        });
    }
}
