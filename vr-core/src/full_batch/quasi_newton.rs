//! L-BFGS: the direction is −H∇f, where H is a first guess of the inverse Hessian, corrected so
//! that it maps the last few changes of the gradient to the moves that caused them.
//!
//! Nocedal and Wright, *Numerical Optimization*, algorithms 7.4 and 7.5.

use std::collections::VecDeque;
use std::mem::swap;

use serde::{Deserialize, Serialize};

use super::line_search::{LineSearch, Probe};

/// Values that differ by less than this share may differ by rounding alone.
const ROUNDING: f64 = 1e-9;
/// The fewest steps without progress after which rounding has the upper hand.
const PATIENCE: u64 = 40;

/// The state of L-BFGS with a line search, perhaps within a box.
///
/// Each step evaluates the function exactly once, so its cost is known beforehand. The first
/// evaluates the start. A value that is not finite shortens the move.
///
/// ```
/// use vr_core::full_batch::QuasiNewton;
///
/// // Rosenbrock's valley.
/// let mut solver = QuasiNewton::new(&[-1.2, 1.0]);
/// for _ in 0..80 {
///     solver.step(|x, gradient| {
///         let (along, across) = (1.0 - x[0], x[1] - x[0] * x[0]);
///         gradient.copy_from_slice(&[-2.0 * along - 400.0 * x[0] * across, 200.0 * across]);
///         along * along + 100.0 * across * across
///     });
/// }
/// assert!(solver.point().iter().all(|x| (x - 1.0).abs() < 1e-8));
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuasiNewton {
    here: Point,
    value: Option<f64>,
    trial: Point,
    direction: Vec<f64>,
    search: Option<LineSearch>,
    /// Oldest first.
    secants: VecDeque<Secant>,
    memory: usize,
    bounds: Option<(f64, f64)>,
    /// A factor on the direction, which grows while moves show no positive curvature.
    boost: f64,
    /// The least value and squared gradient norm so far.
    records: (f64, f64),
    steps: u64,
    /// The steps since a record was broken.
    idle: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Point {
    x: Vec<f64>,
    gradient: Vec<f64>,
}

/// A move s, and the change y of the gradient along it.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
struct Secant {
    s: Vec<f64>,
    y: Vec<f64>,
    /// s·y.
    curvature: f64,
}

impl QuasiNewton {
    /// A solver at `start` that remembers 12 moves.
    pub fn new(start: &[f64]) -> Self {
        let here = Point { x: start.to_vec(), gradient: vec![0.0; start.len()] };
        Self {
            trial: here.clone(),
            direction: here.gradient.clone(),
            here,
            value: None,
            search: None,
            secants: VecDeque::new(),
            memory: 12,
            bounds: None,
            boost: 1.0,
            records: (f64::MAX, f64::MAX),
            steps: 0,
            idle: 0,
        }
    }

    /// Remembers this many moves, and at least one. Each takes two vectors.
    #[must_use]
    pub fn with_memory(self, moves: usize) -> Self {
        Self { memory: moves.max(1), ..self }
    }

    /// Keeps every coordinate, the start's too, within `lower..=upper`. A coordinate that the
    /// gradient presses against a bound is left out of the direction.
    #[must_use]
    pub fn with_bounds(mut self, lower: f64, upper: f64) -> Self {
        self.here.x.iter_mut().for_each(|x| *x = x.max(lower).min(upper));
        Self { bounds: Some((lower.max(f64::MIN), upper.min(f64::MAX))), ..self }
    }

    /// The last point that was accepted.
    pub fn point(&self) -> &[f64] {
        &self.here.x
    }

    /// The function's value there, once a step has evaluated it.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    /// The gradient there; zero before the first step.
    pub fn gradient(&self) -> &[f64] {
        &self.here.gradient
    }

    /// Whether neither the value nor the gradient has fallen for so long that more steps are of
    /// no use.
    pub fn is_stuck(&self) -> bool {
        self.idle >= PATIENCE + self.steps / 4
    }

    /// Drops the remembered moves and any line search, as a new preconditioner calls for.
    pub fn forget(&mut self) {
        self.secants.clear();
        (self.search, self.boost) = (None, 1.0);
    }

    /// Makes the next step evaluate the current point again, for a function that has changed a
    /// little. The remembered moves stay.
    pub fn reevaluate(&mut self) {
        (self.value, self.search, self.records) = (None, None, (f64::MAX, f64::MAX));
    }

    /// Tries one point, and says whether the solver now stands on it. `evaluate` returns the
    /// value at its first argument, and overwrites the second with the gradient. The first move
    /// has length 1.
    pub fn step(&mut self, evaluate: impl FnOnce(&[f64], &mut [f64]) -> f64) -> bool {
        self.step_preconditioned(evaluate, |_| {}, true)
    }

    /// Like [`step`](Self::step), with a first guess of the inverse Hessian. `precondition`
    /// multiplies a vector by it, and must be symmetric and positive. Its scale sets the first move.
    pub fn step_with(
        &mut self,
        evaluate: impl FnOnce(&[f64], &mut [f64]) -> f64,
        precondition: impl FnMut(&mut [f64]),
    ) -> bool {
        self.step_preconditioned(evaluate, precondition, false)
    }

    fn step_preconditioned(
        &mut self,
        evaluate: impl FnOnce(&[f64], &mut [f64]) -> f64,
        precondition: impl FnMut(&mut [f64]),
        lacks_scale: bool,
    ) -> bool {
        (self.steps, self.idle) = (self.steps + 1, self.idle + 1);
        let Some(value) = self.value else {
            let value = evaluate(&self.here.x, &mut self.here.gradient);
            self.arrive(value);
            return true;
        };
        if self.search.is_none() {
            self.aim(precondition, lacks_scale);
        }
        // A path that bends at bounds has no one slope to flatten.
        let mut search = self.search.take().unwrap_or(LineSearch::new(self.bounds.is_none()));
        let length = search.length();
        let (lower, upper) = self.bounds.unwrap_or((f64::MIN, f64::MAX));
        for ((new, x), direction) in self.trial.x.iter_mut().zip(&self.here.x).zip(&self.direction)
        {
            *new = (x + length * direction).max(lower).min(upper);
        }
        let new_value = evaluate(&self.trial.x, &mut self.trial.gradient);

        let (mut first_slope, mut last_slope) = (0.0, 0.0);
        for (j, (new, old)) in self.trial.x.iter().zip(&self.here.x).enumerate() {
            first_slope += (new - old) * self.here.gradient[j];
            last_slope += (new - old) * self.trial.gradient[j];
        }
        // Slopes resolve a change long after values have lost it to rounding.
        let mut rise = new_value - value;
        if rise.abs() <= ROUNDING * value.abs() && first_slope.abs() <= ROUNDING * value.abs() {
            rise = 0.5 * (first_slope + last_slope);
        }
        let probe = Probe { length, rise, slope: last_slope / length };
        if search.accepts(first_slope / length, probe) {
            self.learn(last_slope - first_slope, length);
            swap(&mut self.here, &mut self.trial);
            self.arrive(new_value);
            return true;
        }
        self.search = Some(search);
        false
    }

    /// Sets the direction by the two-loop recursion.
    fn aim(&mut self, mut precondition: impl FnMut(&mut [f64]), lacks_scale: bool) {
        let held: Vec<usize> = (0..self.direction.len()).filter(|&j| self.is_held(j)).collect();
        let hold = |vector: &mut [f64]| held.iter().for_each(|&j| vector[j] = 0.0);
        let mut solve = |vector: &mut [f64]| {
            hold(vector);
            precondition(vector);
            hold(vector);
        };
        let on_free_coordinates = |secant: &Secant| {
            let lost: f64 = held.iter().map(|&j| secant.s[j] * secant.y[j]).sum();
            Some(secant.curvature - lost).filter(|&left| left > 1e-8 * secant.curvature)
        };
        let usable =
            self.secants.iter().filter_map(|pair| Some((pair, on_free_coordinates(pair)?)));
        let usable: Vec<(&Secant, f64)> = usable.collect();

        let (direction, scratch) = (&mut self.direction[..], &mut self.trial.gradient[..]);
        direction.copy_from_slice(&self.here.gradient);
        let mut shares = vec![0.0; usable.len()];
        for ((secant, curvature), share) in usable.iter().zip(&mut shares).rev() {
            hold(direction);
            *share = dot(&secant.s, direction) / curvature;
            add_scaled(-*share, &secant.y, direction);
        }
        solve(direction);
        let scale = match usable.last() {
            Some((secant, curvature)) => {
                scratch.copy_from_slice(&secant.y);
                solve(scratch);
                curvature / dot(&secant.y, scratch)
            }
            None if lacks_scale => dot(direction, direction).sqrt().recip(),
            None => 1.0,
        };
        direction.iter_mut().for_each(|entry| *entry *= scale);
        for ((secant, curvature), share) in usable.iter().zip(shares) {
            add_scaled(share - dot(&secant.y, direction) / curvature, &secant.s, direction);
            hold(direction);
        }
        // No shortening would make an infinite entry finite.
        direction.iter_mut().for_each(|d| *d = if d.is_finite() { -self.boost * *d } else { 0.0 });
    }

    /// Whether the gradient presses a coordinate against its bound.
    fn is_held(&self, j: usize) -> bool {
        self.bounds.is_some_and(|(lower, upper)| {
            if self.here.gradient[j] > 0.0 {
                self.here.x[j] <= lower
            } else {
                self.here.x[j] >= upper
            }
        })
    }

    /// Remembers the move to the trial point, unless it shows no positive curvature.
    fn learn(&mut self, curvature: f64, length: f64) {
        if curvature <= 1e-300 {
            self.boost = (4.0 * length * self.boost).min(1e30);
            return;
        }
        let spare = if self.secants.len() >= self.memory { self.secants.pop_front() } else { None };
        let Secant { mut s, mut y, .. } = spare.unwrap_or_default();
        let subtract = |out: &mut Vec<f64>, new: &[f64], old: &[f64]| {
            out.clear();
            out.extend(new.iter().zip(old).map(|(new, old)| new - old));
        };
        subtract(&mut s, &self.trial.x, &self.here.x);
        subtract(&mut y, &self.trial.gradient, &self.here.gradient);
        self.secants.push_back(Secant { s, y, curvature });
        self.boost = 1.0;
    }

    fn arrive(&mut self, value: f64) {
        let slopes = self.here.gradient.iter().enumerate().filter(|&(j, _)| !self.is_held(j));
        let square: f64 = slopes.map(|(_, slope)| slope * slope).sum();
        let (least_value, least_square) = self.records;
        if value < least_value - 1e-13 * least_value.abs() || square < 0.5 * least_square {
            (self.records, self.idle) = ((least_value.min(value), least_square.min(square)), 0);
        }
        self.value = Some(value);
    }
}

/// Σ aⱼbⱼ, in enough separate sums to vectorise.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        (0..8).for_each(|k| sums[k] += a[k] * b[k]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

fn add_scaled(factor: f64, values: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out += factor * value);
}
