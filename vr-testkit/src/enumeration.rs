//! Exact expectations, by going through every sample.

use nalgebra::DVector;
use vr_core::{BatchSize, Oracle, Schedule, Step};

use crate::{Replay, Variant};

/// Every list of `length` indices below `outcomes`.
///
/// ```
/// let all: Vec<_> = vr_testkit::tuples(2, 2).collect();
/// assert_eq!(all, [[0, 0], [1, 0], [0, 1], [1, 1]]);
/// ```
pub fn tuples(outcomes: u32, length: usize) -> impl Iterator<Item = Vec<u32>> {
    let (base, places) = (u64::from(outcomes), length as u32);
    let digits = move |n: u64| (0..places).map(|i| (n / base.pow(i) % base) as u32).collect();
    (0..base.pow(places)).map(digits)
}

/// Identity I, the sharp test of one recursive update. Let q be the sampled vector, q̄ its mean
/// and e_t = h_t − q̄(z_t). Given the past,
///
/// > E e_t = c·e_{t−1},  Var e_t = Var[q(z_t) − c·q(z_{t−1})]/S,  c = 1 − η.
///
/// It holds for every estimator of Algorithms 1 to 5. [`identity_miss`] applies it to
/// Algorithms 1 and 5.
///
/// ```
/// use nalgebra::dvector;
///
/// let identity = vr_testkit::Identity {
///     previous: dvector![0.0],
///     carry: 1.0,
///     batch: 1,
///     now: vec![dvector![1.0], dvector![5.0]],
///     old: vec![dvector![1.0], dvector![3.0]],
/// };
/// assert_eq!(identity.miss(&[dvector![0.0], dvector![2.0]]), 0.0);
/// assert_eq!(identity.miss(&[dvector![1.0], dvector![1.0]]), 1.0);
/// ```
#[derive(Debug, Clone)]
pub struct Identity {
    /// h_{t−1}.
    pub previous: DVector<f64>,
    /// c.
    pub carry: f64,
    /// S.
    pub batch: usize,
    /// q(z_t; s) for each of the equally likely samples s.
    pub now: Vec<DVector<f64>>,
    /// q(z_{t−1}; s), in the same order.
    pub old: Vec<DVector<f64>>,
}

impl Identity {
    /// How far the mean and the variance of `estimates`, the equally likely values of h_t, are
    /// from the identity's, in total. A correct estimator misses by rounding alone.
    pub fn miss(&self, estimates: &[DVector<f64>]) -> f64 {
        let changes = self.now.iter().zip(&self.old).map(|(now, old)| now - self.carry * old);
        let (mean_change, change_variance) = moments(&changes.collect::<Vec<_>>());
        let (mean, variance) = moments(estimates);
        (mean - self.carry * &self.previous - mean_change).norm()
            + (variance - change_variance / self.batch as f64).abs()
    }
}

fn moments(values: &[DVector<f64>]) -> (DVector<f64>, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<DVector<f64>>() / count;
    let variance = values.iter().map(|value| (value - &mean).norm_squared()).sum::<f64>() / count;
    (mean, variance)
}

/// By how much the shipped solver, with `variant`'s mistake, misses [`Identity`] at iteration
/// `t` ≥ 1 of a schedule without coins. The oracle's samples are the indices below `outcomes`.
///
/// ```
/// use vr_core::{Descent, Method};
/// use vr_testkit::{Variant, Wave, identity_miss};
///
/// let new2 = Method::new2().step(0.2).batch(2).parameters(None)?;
/// let miss = |variant| identity_miss(variant, Wave::default(), 3, Descent, new2, &[1.0], 2);
/// assert!(miss(Variant::Correct) < 1e-12 && miss(Variant::Swap) > 1e-3);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub fn identity_miss(
    variant: Variant,
    mut oracle: impl Oracle<Batch = Vec<u32>> + Clone,
    outcomes: u32,
    step: impl Step + Clone,
    schedule: impl Schedule,
    start: &[f64],
    t: u64,
) -> f64 {
    let round = schedule.round(t, &mut vr_core::generator(0, 0));
    let BatchSize::Sampled(batch) = round.size else { panic!("iteration {t} samples nothing") };
    // The seed is the same, so the past is too.
    let replay_past = || {
        let replay = Replay::new(oracle.clone(), []);
        let mut path = variant.start(replay, step.clone(), schedule.clone(), start, 0);
        let old = (0..t).map(|_| path.advance().x.to_vec()).last().expect("t is at least 1");
        (path, old)
    };
    let (past, old) = replay_past();
    // Two batches, because a variant may draw a second one.
    let estimates: Vec<_> = tuples(outcomes, 2 * batch)
        .map(|samples| {
            let (mut path, _) = replay_past();
            path.oracle().extend(samples.chunks(batch).map(<[u32]>::to_vec));
            DVector::from_column_slice(path.advance().h)
        })
        .collect();
    let mut samples_at = |x: &[f64]| -> Vec<_> {
        let gradient = |sample| {
            let mut gradient = DVector::zeros(x.len());
            oracle.add_gradient(&vec![sample], x, 1.0, gradient.as_mut_slice());
            gradient
        };
        (0..outcomes).map(gradient).collect()
    };
    let previous = DVector::from_column_slice(past.solver.estimate());
    let (now, old) = (samples_at(past.solver.x()), samples_at(&old));
    Identity { previous, carry: round.carry, batch, now, old }.miss(&estimates)
}
