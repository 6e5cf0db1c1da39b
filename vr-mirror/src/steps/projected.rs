//! Quadratic generators with an elastic net on a ball or the simplex.

use std::marker::PhantomData;

use pulp::{Arch, Scalar, Simd, WithSimd};
use vr_core::{Error, Real, Step};

use super::separable::coordinate_residual;
use super::widen;
use crate::Bounds;
use crate::coefficients::with_values;
use crate::metric::{Metric, Quadratic};
use crate::regularisers::Elastic;
use crate::scalar::clamp;
use crate::search::{Threshold, ThresholdSearch, shrink_into_ball};
use crate::sets::Coupling;

/// The step on a set that ties the coordinates together. With zᵢ = dᵢxᵢ − α·hᵢ and
/// ρᵢ = 1/(dᵢ + α·l2),
///
/// | set | xᵢ⁺ |
/// |---|---|
/// | simplex | ρᵢ·max(zᵢ − α·l1ᵢ − θ, 0) |
/// | L1 ball | ρᵢ·soft(zᵢ, α·l1ᵢ + θ) |
/// | L2 ball | ρᵢ·soft(zᵢ, α·l1ᵢ)/(1 + θρᵢ) |
///
/// The multiplier θ is found in `f64`, to machine precision and without sorting. A start outside
/// the set is projected on it, in the generator's distance.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Euclidean, L1Ball, L2Ball, NoPenalty, pair};
///
/// let (mut x, mut y) = ([3.0, -4.0], [3.0, -4.0]);
/// pair(Euclidean, NoPenalty, L1Ball(1.0))?.prepare(&mut x)?;
/// pair(Euclidean, NoPenalty, L2Ball(2.5))?.prepare(&mut y)?;
/// assert_eq!((x, y), ([0.0, -1.0], [1.5, -2.0]));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Projected<F = f64> {
    metric: Metric,
    penalty: Elastic,
    set: Coupling,
    /// z, and then x⁺.
    point: Vec<f64>,
    levels: Vec<f64>,
    rates: Vec<f64>,
    search: ThresholdSearch,
    precision: PhantomData<F>,
}

impl<F: Real> Projected<F> {
    pub(crate) fn new(
        generator: impl Quadratic,
        penalty: Elastic,
        set: Coupling,
    ) -> Result<Self, Error> {
        if let Coupling::L1Ball(radius) | Coupling::L2Ball(radius) = set {
            Error::unless_positive("the radius", radius)?;
        }
        let (metric, penalty) = (Metric::new(generator)?, penalty.checked()?);
        let (point, levels, rates, search, precision) = Default::default();
        Ok(Self { metric, penalty, set, point, levels, rates, search, precision })
    }

    /// Leaves x⁺ in `self.point`, and returns θ.
    #[inline(always)]
    fn solve<H: Real>(&mut self, simd: impl Simd, x: &[F], h: &[H], alpha: f64) -> f64 {
        self.load(x, h, alpha);
        let Self { point, levels, rates, search, .. } = self;
        let threshold = match self.set {
            Coupling::Simplex => search.find(simd, levels, rates, 1.0, f64::NEG_INFINITY),
            Coupling::L1Ball(radius) => search.find(simd, levels, rates, radius, 0.0),
            Coupling::L2Ball(_) => Threshold::at(0.0),
        };
        for ((value, &level), rate) in point.iter_mut().zip(&*levels).zip(&*rates) {
            // Adding 0 turns −0 into +0.
            *value = (rate * threshold.excess(level)).copysign(*value) + 0.0;
        }
        match self.set {
            Coupling::L2Ball(radius) => shrink_into_ball(point, rates, radius),
            Coupling::Simplex | Coupling::L1Ball(_) => threshold.value(),
        }
    }

    /// A bound on θ/α that holds at every feasible x, once x⁺ is known. Under a tiny α, the
    /// rounding error of x would otherwise pass for a huge multiplier.
    fn multiplier_limit(&self, x: &[F], gradient: &[f64]) -> f64 {
        let Elastic { l1, l2 } = &self.penalty;
        let slopes = gradient.iter().zip(widen(x)).map(|(gradient, x)| gradient + l2 * x);
        let sizes = slopes.enumerate().map(|(i, slope)| slope.abs() + l1.at(i));
        let Coupling::L2Ball(_) = self.set else { return sizes.fold(0.0, f64::max) };
        let weights = self.point.iter().zip(&self.rates).map(|(next, rate)| rate * next.abs());
        let pull: f64 = weights.clone().zip(sizes).map(|(weight, size)| weight * size).sum();
        pull / weights.zip(&self.point).map(|(weight, next)| weight * next.abs()).sum::<f64>()
    }

    /// Sets the rates ρ, the levels that θ is taken from, and in `self.point` the signs of x⁺.
    #[inline(always)]
    fn load<H: Real>(&mut self, x: &[F], h: &[H], alpha: f64) {
        let length = x.len();
        for scratch in [&mut self.point, &mut self.levels, &mut self.rates] {
            scratch.resize(length, 0.0);
        }
        self.metric.set_ridge(alpha * self.penalty.l2);
        with_values!(rates in &self.metric.rates, length => {
            for (slot, rate) in self.rates.iter_mut().zip(rates) {
                *slot = rate;
            }
        });
        let signed = self.set != Coupling::Simplex;
        let slots = self.point.iter_mut().zip(&mut self.levels).zip(widen(x).zip(widen(h)));
        with_values!(weights in &self.metric.weights, length => {
            with_values!(strengths in &self.penalty.l1, length => {
                for ((((sign, level), (x, h)), weight), l1) in slots.zip(weights).zip(strengths) {
                    let dual = weight * x - alpha * h;
                    *sign = if signed { dual } else { 1.0 };
                    *level = if signed { dual.abs() } else { dual } - alpha * l1;
                }
            })
        });
    }
}

/// One step. It is too long to inline into every solver, so it picks its own vector
/// instructions.
struct Projection<'a, F> {
    step: &'a mut Projected<F>,
    x: &'a mut [F],
    h: &'a [F],
    alpha: F,
}

impl<F: Real> WithSimd for Projection<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.step.solve(simd, self.x, self.h, self.alpha.wide());
        for (x, &next) in self.x.iter_mut().zip(&self.step.point) {
            *x = F::of(next);
        }
    }
}

impl<F: Real> Step<F> for Projected<F> {
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        Arch::new().dispatch(Projection { step: self, x, h, alpha });
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        self.metric.check_length(start.len())?;
        self.penalty.check_length(start.len())?;
        if self.set == Coupling::Simplex {
            Error::unless_positive("the dimension of a simplex", start.len() as f64)?;
        }
        // A step of size 0 is the projection, and sizes the scratch.
        self.apply(start, &vec![F::zero(); start.len()], F::zero());
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.penalty.value(x)
    }

    /// The separable residual of the Lagrangian.
    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let multiplier = self.solve(Scalar, x, gradient, alpha) / alpha;
        let limit = self.multiplier_limit(x, gradient);
        let multiplier = clamp(multiplier, -limit, limit);
        let Elastic { l1, l2 } = &self.penalty;
        let points = widen(x).zip(&self.point);
        for (i, (gradient, (x, next))) in gradient.iter_mut().zip(points).enumerate() {
            let (slope, l1) = (*gradient + l2 * x, l1.at(i));
            let (slope, l1, bounds) = match self.set {
                Coupling::Simplex => (slope + multiplier, l1, Bounds::NON_NEGATIVE),
                Coupling::L1Ball(_) => (slope, l1 + multiplier, Bounds::EVERYWHERE),
                Coupling::L2Ball(_) => (slope + multiplier * next, l1, Bounds::EVERYWHERE),
            };
            let step = self.metric.step_size(i, alpha, *l2);
            *gradient = coordinate_residual(x, slope, step, l1, bounds);
        }
    }
}
