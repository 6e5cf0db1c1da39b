//! Automatic steps on x.
//!
//! Good steps differ by orders of magnitude from one problem to the next, but good *speeds* do
//! not. So each step is the distance that x should cover, divided by the recent size of its
//! direction. The speed halves whenever x turns back from one window of steps to the next, and
//! doubles when x has gone straight for long.

use serde::{Deserialize, Serialize};
use vr_core::{Buffer, Real, Step};

use crate::dot;

/// Keeps α·h within the range of `f32`.
const LONGEST_STEP: f64 = 1e30;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Pace<F: Real> {
    /// One for all of x, or one for each entry.
    gaits: Vec<Gait>,
    /// x when the window began, and its move in the window before.
    anchor: Buffer<F>,
    last_move: Buffer<F>,
    /// The steps in a window, and those taken in all.
    window: f64,
    steps: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Gait {
    /// The distance that an entry covers in a window.
    speed: f64,
    /// The recent mean of an entry's h².
    square: f64,
    /// Windows since the last turn or doubling, and how many a doubling takes.
    straight: u32,
    patience: u32,
}

impl Gait {
    #[inline(always)]
    fn step(&mut self, square: f64, forgetting: f64, share_of_window: f64) -> f64 {
        self.square += forgetting * (square - self.square);
        (self.speed * share_of_window / self.square.sqrt()).min(LONGEST_STEP)
    }

    fn adapt(&mut self, agreement: f64) {
        if agreement < 0.0 {
            // y and v lag behind x, so x overshoots for as long as that lag lasts. A doubling
            // must take longer, or it would feed the oscillation.
            (self.speed, self.patience) = (0.5 * self.speed, 2 * self.straight + 2);
            self.straight = 0;
        } else if agreement > 0.0 {
            self.straight += 1;
            if self.straight.is_multiple_of(self.patience) {
                self.speed *= 2.0;
            }
        }
    }
}

impl<F: Real> Pace<F> {
    pub(crate) fn new(x: &[F], speed: f64, window: u64, has_own_lengths: bool) -> Self {
        let gait = Gait { speed, square: 0.0, straight: 0, patience: 2 };
        Self {
            gaits: vec![gait; if has_own_lengths { x.len().max(1) } else { 1 }],
            anchor: x.into(),
            last_move: Buffer::zeros(x.len()),
            window: window as f64,
            steps: 0.0,
        }
    }

    /// Counts a step, and returns the weight of its h² in the recent mean.
    fn tick(&mut self) -> f64 {
        self.steps += 1.0;
        self.steps.recip().max(4.0 / self.window)
    }

    /// The step for a direction that has this `square` on average, in this `share` of its entries.
    pub(crate) fn step(&mut self, square: f64, share: f64) -> f64 {
        let forgetting = self.tick();
        self.gaits[0].step(square, forgetting, (self.window * share).recip())
    }

    /// Moves `x` against `h`, at `rate` times the usual speed.
    pub(crate) fn apply(&mut self, step: &mut impl Step<F>, x: &mut [F], h: &[F], rate: f64) {
        if self.gaits.len() == 1 {
            let alpha = rate * self.step(dot(h, h) / h.len() as f64, 1.0);
            return step.apply(x, h, F::of(alpha));
        }
        let (forgetting, share) = (self.tick(), rate / self.window);
        for ((x, h), gait) in x.chunks_exact_mut(1).zip(h.chunks_exact(1)).zip(&mut self.gaits) {
            step.apply(x, h, F::of(gait.step(h[0].wide().powi(2), forgetting, share)));
        }
    }

    pub(crate) fn end_window(&mut self, x: &[F]) {
        self.anchor.iter_mut().zip(x).for_each(|(moved, &x)| *moved = x - *moved);
        let length = (x.len() / self.gaits.len()).max(1);
        let moves = self.anchor.chunks(length).zip(self.last_move.chunks(length));
        self.gaits.iter_mut().zip(moves).for_each(|(gait, (now, last))| gait.adapt(dot(now, last)));
        std::mem::swap(&mut self.anchor, &mut self.last_move);
        self.anchor.copy_from_slice(x);
    }
}
