//! The objective of an oracle that gives only gradients.

use serde::{Deserialize, Serialize};

use crate::{Assessment, Buffer, Real};

/// The most slopes that one integral may read.
const MOST_SLOPES: u32 = 200;

/// The last reviewed point, and the objective there less that at the start.
///
/// A small gradient may mean a minimum, or an iterate that ran off to a plateau. Integrating the
/// gradient from one reviewed point to the next tells them apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Trail<F: Real = f64> {
    end: Buffer<F>,
    climb: f64,
}

impl<F: Real> Trail<F> {
    /// A trail that begins at `start`.
    pub fn new(start: &[F]) -> Self {
        Self { end: start.into(), climb: 0.0 }
    }

    /// Moves the end to `x`, after a review `found` how far it has climbed.
    pub fn follow(&mut self, x: &[F], found: &Assessment) {
        if let Some(climb) = found.climb {
            self.end.copy_from_slice(x);
            self.climb = climb;
        }
    }

    /// The last reviewed point.
    pub(crate) fn end(&self) -> &[F] {
        &self.end
    }

    /// How far `x` lies above the start, to within a few percent of the last stretch.
    /// `gradient(point, out)` overwrites `out`.
    pub(crate) fn climb_to(&self, x: &[F], mut gradient: impl FnMut(&[F], &mut [f64])) -> f64 {
        let direction: Vec<f64> =
            x.iter().zip(self.end()).map(|(b, a)| b.wide() - a.wide()).collect();
        let (mut point, mut out) = (self.end.clone(), vec![0.0; x.len()]);
        let mut slope = |t: f64| {
            for ((point, from), along) in point.iter_mut().zip(self.end()).zip(&direction) {
                *point = F::of(from.wide() + t * along);
            }
            gradient(if t == 1.0 { x } else { &point }, &mut out);
            out.iter().zip(&direction).map(|(g, along)| g * along).sum::<f64>()
        };
        let last = slope(1.0);
        if x == self.end() {
            // Zero, unless the gradient is not finite.
            return self.climb + last;
        }
        let ends = [(0.0, slope(0.0)), (1.0, last)];
        self.climb + integrate(&mut slope, ends, &mut { MOST_SLOPES })
    }
}

/// Simpson's rule between two (t, slope) pairs, on halves while it and the trapezoid disagree.
fn integrate(slope: &mut impl FnMut(f64) -> f64, ends: [(f64, f64); 2], allowed: &mut u32) -> f64 {
    let [(from, first), (to, last)] = ends;
    let middle = (0.5 * (from + to), slope(0.5 * (from + to)));
    *allowed = allowed.saturating_sub(1);
    let bend = (first + last - 2.0 * middle.1).abs();
    if *allowed > 0 && bend > 0.1 * (first.abs() + last.abs() + 2.0 * middle.1.abs()) {
        return integrate(slope, [ends[0], middle], allowed)
            + integrate(slope, [middle, ends[1]], allowed);
    }
    (to - from) * (first + 4.0 * middle.1 + last) / 6.0
}
