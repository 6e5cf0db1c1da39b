//! Accelerated proximal gradients, with backtracking and restarts.

use serde::{Deserialize, Serialize};

use crate::{Buffer, Error, Iterate, Real, Step};

/// Bounds the halvings of one iteration's step.
const MAX_HALVINGS: usize = 200;
/// The momentum restarts once the residual has fallen to this share, which makes the rate linear
/// under strong convexity without knowing its constant.
const RESTART_SHARE: f64 = 0.1;
/// A solve gives up after this many iterations without a new least residual, or after as many as
/// it took to reach that one.
const PATIENCE: usize = 50;

/// Minimises f(x) + r(x) from exact gradients of f, where a [`Step`] knows r and the feasible set.
///
/// > y = x + θ(z − x),  z⁺ = step(z, ∇f(y), α/θ),  x⁺ = x + θ(z⁺ − x)
///
/// Every point is a mix of feasible ones, so any geometry will do, the entropy included. α follows
/// the curvature up and down. The tests for it use no value of f, so they still work where f is
/// lost in rounding. An iteration takes two gradients, or one after a restart.
///
/// ```
/// use vr_core::Descent;
/// use vr_core::full_batch::Accelerated;
///
/// let gradient = |x: &[f64], out: &mut [f64]| (out[0], out[1]) = (x[0] - 1.0, 1e4 * (x[1] - 2.0));
/// let mut solver = Accelerated::new(&[0.0, 0.0], 1.0, &mut Descent, gradient)?;
/// assert!(solver.solve(1e-9, 3000, &mut Descent, gradient));
/// assert!((solver.x()[0] - 1.0).abs() <= 1e-9);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Accelerated<F: Real = f64> {
    x: Buffer<F>,
    z: Buffer<F>,
    gradient: Vec<f64>,
    alpha: f64,
    /// The residual keeps this step, so that its norms can be compared.
    first_alpha: f64,
    /// The sum of z's steps since the last restart.
    weight: f64,
    residual: f64,
    residual_at_restart: f64,
}

/// One try at an iteration.
struct Trial<F: Real> {
    x: Buffer<F>,
    z: Buffer<F>,
    gradient: Vec<f64>,
    /// The step of z.
    reach: f64,
    /// The decrease that the linear model promises for that step.
    gain: f64,
    /// How much the slope along it changed. On a quadratic, `bend` ≤ `gain` means α ≤ 1/L.
    bend: f64,
    /// The linear model's rise from x to x⁺.
    rise: f64,
    /// The error in `gain` and `rise`.
    rounding: f64,
}

impl<F: Real> Accelerated<F> {
    /// A solve from `start`, with `alpha` as its first guess at 1/L. `gradient(x, out)` overwrites
    /// `out` with ∇f(x).
    pub fn new(
        start: &[F],
        alpha: f64,
        step: &mut impl Step<F>,
        mut gradient: impl FnMut(&[F], &mut [f64]),
    ) -> Result<Self, Error> {
        Error::unless_positive("the step", alpha)?;
        let Iterate { now: x, old: z } = Iterate::new(start, step)?;
        let mut first = vec![0.0; x.len()];
        gradient(&x, &mut first);
        let residual = residual_norm(step, &x, alpha, &first);
        Ok(Self {
            x,
            z,
            gradient: first,
            alpha,
            first_alpha: alpha,
            weight: 0.0,
            residual,
            residual_at_restart: residual,
        })
    }

    /// The current point. The last call of the gradient was at this point.
    pub fn x(&self) -> &[F] {
        &self.x
    }

    /// ∇f at the current point.
    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    /// The norm of [`Step::residual`] at the current point.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// The present estimate of 1/L.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// Drops the momentum. The next iteration is then a plain step, which leaves exact zeros
    /// where the regulariser or the set calls for them.
    pub fn restart(&mut self) {
        self.z.copy_from_slice(&self.x);
        (self.weight, self.residual_at_restart) = (0.0, self.residual);
    }

    /// Iterates until a plain step ends with a residual of at most `tolerance`, and says whether
    /// one did. It gives up after `iterations`, or once the residual stalls or is not finite.
    pub fn solve(
        &mut self,
        tolerance: f64,
        iterations: usize,
        step: &mut impl Step<F>,
        mut gradient: impl FnMut(&[F], &mut [f64]),
    ) -> bool {
        let (mut least, mut least_at) = (self.residual, 0);
        for iteration in 0..iterations {
            if !self.residual.is_finite() || iteration - least_at > PATIENCE.max(least_at) {
                break;
            }
            if self.residual <= tolerance {
                self.restart();
            }
            let is_plain = self.weight == 0.0;
            self.iterate(step, &mut gradient);
            if is_plain && self.residual <= tolerance {
                return true;
            }
            if self.residual < least {
                (least, least_at) = (self.residual, iteration);
            }
        }
        false
    }

    /// One iteration.
    pub fn iterate(&mut self, step: &mut impl Step<F>, mut gradient: impl FnMut(&[F], &mut [f64])) {
        let mut trial = self.try_step(step, &mut gradient);
        for _ in 0..MAX_HALVINGS {
            if trial.gain.is_finite() && trial.bend <= trial.gain + trial.rounding {
                break;
            }
            self.alpha /= 2.0;
            trial = self.try_step(step, &mut gradient);
        }
        if trial.gain > trial.rounding && trial.bend < 0.5 * trial.gain {
            self.alpha *= if trial.bend < 0.01 * trial.gain { 2.0 } else { 1.1 };
        }
        (self.x, self.z, self.gradient) = (trial.x, trial.z, trial.gradient);
        self.weight += trial.reach;
        self.residual = residual_norm(step, &self.x, self.first_alpha, &self.gradient);
        if trial.rise > trial.rounding || self.residual <= RESTART_SHARE * self.residual_at_restart
        {
            self.restart();
        }
    }

    fn try_step(
        &self,
        step: &mut impl Step<F>,
        gradient: &mut impl FnMut(&[F], &mut [f64]),
    ) -> Trial<F> {
        let reach = self.alpha * (0.5 + (0.25 + self.weight / self.alpha).sqrt());
        let theta = F::of(reach / (self.weight + reach));
        let towards = |z: &Buffer<F>| {
            let mut mix = z.clone();
            if self.weight > 0.0 {
                mix.iter_mut().zip(&*self.x).for_each(|(z, &x)| *z = x + theta * (*z - x));
            }
            mix
        };
        let mut slope = self.gradient.clone();
        if self.weight > 0.0 {
            gradient(&towards(&self.z), &mut slope);
        }
        let mut z = self.z.clone();
        step.apply(&mut z, &slope.iter().map(|&g| F::of(g)).collect::<Vec<_>>(), F::of(reach));
        let (x, mut next_slope) = (towards(&z), vec![0.0; z.len()]);
        gradient(&x, &mut next_slope);

        let along = |slope: &[f64], from: &[F], to: &[F]| -> f64 {
            slope.iter().zip(from).zip(to).map(|((g, &from), &to)| g * (to - from).wide()).sum()
        };
        let rise = |from, to| along(&slope, from, to) + step.penalty(to) - step.penalty(from);
        let size: f64 = slope.iter().zip(&*self.z).map(|(g, z)| (g * z.wide()).abs()).sum();
        Trial {
            gain: -rise(&self.z, &z),
            bend: (along(&next_slope, &self.z, &z) - along(&slope, &self.z, &z)).abs(),
            rise: rise(&self.x, &x),
            rounding: 4.0 * F::epsilon().wide() * (size + step.penalty(&self.z).abs()),
            gradient: next_slope,
            x,
            z,
            reach,
        }
    }
}

fn residual_norm<F: Real>(step: &mut impl Step<F>, x: &[F], alpha: f64, gradient: &[f64]) -> f64 {
    let mut residual = gradient.to_vec();
    step.residual(x, alpha, &mut residual);
    residual.iter().map(|r| r * r).sum::<f64>().sqrt()
}
