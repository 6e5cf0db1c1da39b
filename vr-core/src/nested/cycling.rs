//! Tells an iteration that goes round from one that is only noisy or slow.

use crate::Real;

/// The size of the fixed batch that stands in for the mean in [`cycles`].
pub const REHEARSAL_BATCH: usize = 64;

const MOST_STEPS: u64 = 2048;
/// An iteration has settled once it is this much slower than its top speed, for `WINDOW` steps.
const SETTLED: f64 = 0.1;
const WINDOW: u64 = 32;

/// Whether an iteration that has taken `steps` steps cycles. `advance` takes one more, without
/// noise, and returns the new point.
///
/// It cycles if its path is over four times as long as it is wide, and it hardly slows down.
///
/// ```
/// use vr_core::nested::cycles;
///
/// let descend = |step: f64| {
///     let mut x = 1.0_f64;
///     cycles(500, || {
///         x -= step * x.tanh();
///         vec![x]
///     })
/// };
/// assert_eq!([1e-4, 1.9, 3.0].map(descend), [false, false, true]);
/// ```
pub fn cycles<F: Real>(steps: u64, mut advance: impl FnMut() -> Vec<F>) -> bool {
    let rehearsed = steps.min(MOST_STEPS);
    if rehearsed < WINDOW {
        return false;
    }
    let distance = |a: &[F], b: &[F]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| (a - b).wide().powi(2)).sum::<f64>().sqrt()
    };
    let start = advance();
    let rounding = 64.0 * F::epsilon().wide() * distance(&start, &vec![F::zero(); start.len()]);
    let (mut point, mut length, mut width) = (start.clone(), 0.0, 0.0_f64);
    let (mut top_speeds, mut slow_steps) = ([0.0_f64; 2], 0);
    for t in 0..rehearsed {
        let next = advance();
        let speed = distance(&next, &point);
        (length, width) = (length + speed, width.max(distance(&next, &start)));
        let half = &mut top_speeds[usize::from(2 * t >= rehearsed)];
        *half = half.max(speed);
        slow_steps = if speed > rounding.max(SETTLED * top_speeds[0]) { 0 } else { slow_steps + 1 };
        if slow_steps == WINDOW {
            return false;
        }
        point = next;
    }
    // At this rate, a whole run slows down by a fifth. Top speeds are known to about 1%.
    let kept = 0.9_f64.powf(rehearsed as f64 / steps as f64).min(0.99);
    length > 4.0 * width && top_speeds[1] >= kept * top_speeds[0]
}
