//! Many proximal steps at once, for a weight whose gradient does not change meanwhile.

use serde::{Deserialize, Serialize};
use vr_mirror::soft_threshold;

/// l1·|w| + (l2/2)·w².
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Net {
    pub l1: f64,
    pub l2: f64,
}

impl Net {
    /// Calls `work` with this penalty, in a separate inlined copy if it has no L1 term. Loops in
    /// `work` then hold no test for one.
    #[inline(always)]
    pub fn specialised(self, mut work: impl FnMut(Self)) {
        if self.l1 == 0.0 { work(Self { l1: 0.0, ..self }) } else { work(self) }
    }

    /// The span T = α/(1 + α·l2) of one proximal step of size α.
    #[inline(always)]
    pub fn span(self, step: f64) -> f64 {
        step / (1.0 + step * self.l2)
    }

    /// The proximal step from `w` against `gradient` that has this `span`.
    #[inline(always)]
    pub fn advance(self, w: f64, gradient: f64, span: f64) -> f64 {
        let smooth = w - span * (gradient + self.l2 * w);
        if self.l1 == 0.0 { smooth } else { soft_threshold(smooth, span * self.l1) }
    }

    /// The spans Tₖ = (1 − (1 + α·l2)⁻ᵏ)/l2 of k = 0, …, `most` steps of size α. One step of
    /// span Tₖ equals k steps, unless they [cross zero](Self::crosses_zero).
    pub fn spans(self, step: f64, most: usize) -> Vec<f64> {
        let one_more = |span: &f64| Some(span + self.span(step) * (1.0 - self.l2 * span));
        std::iter::successors(Some(0.0), one_more).take(most + 1).collect()
    }

    /// Whether the way from `w` to `end` meets zero, with a gradient too strong to stop there.
    #[inline(always)]
    pub fn crosses_zero(self, w: f64, gradient: f64, end: f64) -> bool {
        (w * end <= 0.0) & (w * gradient > self.l1 * w.abs())
    }

    /// All the steps that `spans` lists, from a `w` that crosses zero: those on its own side, the
    /// one that gets there, and the rest.
    #[cold]
    pub fn advance_across_zero(self, w: f64, gradient: f64, spans: &[f64]) -> f64 {
        let (mut w, mut left) = (w, spans.len() - 1);
        let stays = |&span: &f64| w * self.advance(w, gradient, span) > 0.0;
        for steps in [spans[1..].partition_point(stays), 1, left] {
            let steps = steps.min(left);
            (w, left) = (self.advance(w, gradient, spans[steps]), left - steps);
        }
        w
    }
}
