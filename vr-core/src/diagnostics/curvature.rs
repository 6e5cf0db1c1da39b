//! How fast gradients change near one point, in the worst direction.

use nalgebra::DVector;

use super::difference_step;
use crate::Real;

/// Each shrinks a direction of half the curvature by a factor of four.
const ITERATIONS: usize = 12;

/// The largest root mean square of ‖Hᵢv‖ over unit vectors v, where Hᵢ is the Jacobian at `x` of
/// the i-th of `count` gradients. It is a power iteration on the mean of Hᵢ², from `direction`,
/// so it approaches from below.
pub(super) fn largest_curvature<F: Real>(
    x: &[F],
    mut direction: DVector<f64>,
    count: usize,
    mut gradient: impl FnMut(usize, &[F]) -> DVector<f64>,
) -> f64 {
    let step = difference_step::<F>(x.iter().map(|x| x.wide().abs()).fold(0.0, f64::max));
    let mut hessian_times = |i: usize, v: &DVector<f64>| {
        let norm = v.norm();
        if norm == 0.0 {
            return v.clone();
        }
        let [above, below] = [step, -step].map(|step| {
            let moved = x.iter().zip(v).map(|(&x, v)| x + F::of(step * v / norm));
            gradient(i, &moved.collect::<Vec<_>>())
        });
        (above - below) * (norm / (2.0 * step))
    };
    let mut mean_square = 0.0;
    for _ in 0..ITERATIONS {
        let Some(unit) = direction.try_normalize(0.0) else { break };
        direction.fill(0.0);
        mean_square = 0.0;
        for i in 0..count {
            let change = hessian_times(i, &unit);
            mean_square += change.norm_squared() / count as f64;
            direction += hessian_times(i, &change);
        }
    }
    mean_square.sqrt()
}
