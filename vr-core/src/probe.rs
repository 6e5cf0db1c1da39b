//! A first step size, from a few line searches on single batches.

use crate::{Buffer, Generator, Oracle, Problem, Real, Step};

/// How many batches are searched. Each search moves the point, so later ones see the curvature
/// that the run will meet.
const SEARCHES: usize = 24;
/// Bounds the doublings and halvings of one search.
const MAX_TRIALS: usize = 128;

impl<O: Oracle<F>, S: Step<F>, F: Real> Problem<O, S, F> {
    /// Estimates 1/(2L) near `start`, where L is the curvature of batches of `size` samples in
    /// the geometry of the step. It needs only gradients. Also returns how many it took.
    ///
    /// ```
    /// use vr_core::{FiniteSum, Problem, generator};
    ///
    /// let mut problem = Problem::new(FiniteSum::new(1, |x, _, mut g| g[0] = 100.0 * x[0]));
    /// let (step, _) = problem.probe_step(&[1.0], 1, generator(0, 0));
    /// assert!((0.0025..=0.005).contains(&step));
    /// ```
    pub fn probe_step(&mut self, start: &[F], size: usize, mut generator: Generator) -> (f64, u64) {
        let zeros = || Buffer::zeros(start.len());
        let (x, next) = (start.into(), zeros());
        let mut probe =
            Probe { problem: self, x, next, gradient: zeros(), change: zeros(), batches: 0 };
        let mut found: Vec<f64> = Vec::with_capacity(SEARCHES);
        for _ in 0..SEARCHES {
            let Problem { oracle, batch, .. } = &mut *probe.problem;
            oracle.draw(&mut generator, size, batch);
            found.extend(probe.search(found.last().copied().unwrap_or(1.0)));
        }
        found.sort_by(f64::total_cmp);
        (found.get(found.len() / 4).copied().unwrap_or(1.0), probe.batches * size as u64)
    }
}

struct Probe<'a, O: Oracle<F>, S, F: Real> {
    problem: &'a mut Problem<O, S, F>,
    x: Buffer<F>,
    next: Buffer<F>,
    gradient: Buffer<F>,
    change: Buffer<F>,
    batches: u64,
}

impl<O: Oracle<F>, S: Step<F>, F: Real> Probe<'_, O, S, F> {
    /// The largest safe step on the current batch, within a factor of two; the point then takes
    /// it. `None` if the batch cannot tell, as at one of its stationary points or without curvature.
    fn search(&mut self, mut alpha: f64) -> Option<f64> {
        self.gradient.fill(F::zero());
        let Problem { oracle, batch, .. } = &mut *self.problem;
        oracle.add_gradient(batch, &self.x, F::one(), &mut self.gradient);
        self.batches += 1;
        let mut safe: Option<(f64, f64)> = None;
        let (mut overshot, mut is_stopped) = (false, false);
        for _ in 0..MAX_TRIALS {
            match self.decrease_if_safe(alpha) {
                // A longer step gains nothing once the feasible set stops it.
                Some(gain) if safe.is_some_and(|(_, last)| last > 0.0 && gain < 1.1 * last) => {
                    is_stopped = true;
                    break;
                }
                Some(gain) => safe = Some((alpha, gain)),
                None => overshot = true,
            }
            if overshot && safe.is_some() {
                break;
            }
            alpha *= if overshot { 0.5 } else { 2.0 };
        }
        let (alpha, _) = safe.filter(|&(_, gain)| gain > 0.0 && (overshot || is_stopped))?;
        self.problem.step.apply(&mut self.x, &self.gradient, F::of(alpha));
        Some(alpha)
    }

    /// The decrease that the linear model promises for this step, if the slope along the step
    /// changes by at most half of it. On a quadratic that means α ≤ 1/(2L).
    fn decrease_if_safe(&mut self, alpha: f64) -> Option<f64> {
        let Problem { oracle, step, batch, .. } = &mut *self.problem;
        step.apply_into(&self.x, &self.gradient, F::of(alpha), &mut self.next);
        if self.next == self.x {
            return Some(0.0);
        }
        self.change.iter_mut().zip(&*self.gradient).for_each(|(change, &g)| *change = -g);
        oracle.add_gradient(batch, &self.next, F::one(), &mut self.change);
        self.batches += 1;
        let along_step = |vector: &[F]| -> f64 {
            let moves = self.next.iter().zip(&*self.x).map(|(&next, &x)| (next - x).wide());
            moves.zip(vector).map(|(moved, v)| moved * v.wide()).sum()
        };
        let gain = step.penalty(&self.x) - step.penalty(&self.next) - along_step(&self.gradient);
        (gain.is_finite() && along_step(&self.change).abs() <= 0.5 * gain).then_some(gain)
    }
}
