//! Quadratic generators with an elastic net on a box: one pass, in closed form.

use vr_core::{Error, Real, Step};

use crate::coefficients::{Coefficients, with_values};
use crate::metric::{Metric, Quadratic};
use crate::regularisers::Elastic;
use crate::scalar::clamp;
use crate::{Bounds, soft_threshold};

/// The step that treats each coordinate alone:
///
/// > xᵢ⁺ = clamp(soft(xᵢ − tᵢ·(hᵢ + l2·xᵢ), tᵢ·l1ᵢ)),  tᵢ = α/(dᵢ + α·l2).
///
/// In this form a ridge too weak to change 1 + α·l2 in `f32` still counts. The pass has no
/// branch and no division, and is inlined, so it uses the caller's vector instructions. Only a
/// change of α·l2 costs a pass of divisions. A start outside the box is clamped.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Bounds, Diagonal, ElasticNet, pair};
///
/// let penalty = ElasticNet { l1: 1.0, l2: 1.0 };
/// let mut step = pair(Diagonal(vec![1.0, 1.0, 3.0]), penalty, Bounds { lower: -2.0, upper: 2.0 })?;
/// let mut x = [0.0; 3];
/// step.apply(&mut x, &[0.5, -9.0, 5.0], 1.0);
/// assert_eq!(x, [0.0, 2.0, -1.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Separable<F: Real = f64> {
    metric: Metric<F>,
    penalty: Elastic,
    /// The penalty's strengths, in the precision of x.
    l1: Coefficients<F>,
    bounds: Bounds,
}

impl<F: Real> Separable<F> {
    pub(crate) fn new(
        generator: impl Quadratic,
        penalty: Elastic,
        bounds: Bounds,
    ) -> Result<Self, Error> {
        let (metric, penalty) = (Metric::new(generator)?, penalty.checked()?);
        Ok(Self { metric, l1: penalty.l1.rounded(), penalty, bounds: bounds.rounded::<F>()? })
    }

    /// `points` gives each coordinate of x, and the place for its successor.
    #[inline(always)]
    fn sweep<'a>(&mut self, points: impl Iterator<Item = (F, &'a mut F)>, h: &[F], alpha: F) {
        let (lower, upper) = (F::of(self.bounds.lower), F::of(self.bounds.upper));
        let l2 = F::of(self.penalty.l2);
        self.metric.set_ridge(alpha * l2);
        with_values!(rates in &self.metric.rates, h.len() => {
            with_values!(strengths in &self.l1, h.len() => {
                for ((((x, next), &h), rate), l1) in points.zip(h).zip(rates).zip(strengths) {
                    let step = alpha * rate;
                    *next = clamp(soft_threshold(x - step * (h + l2 * x), step * l1), lower, upper);
                }
            })
        });
    }
}

impl<F: Real> Step<F> for Separable<F> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        self.sweep(x.iter_mut().map(|x| (*x, x)), h, alpha);
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        self.sweep(x.iter().copied().zip(next), h, alpha);
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        self.metric.check_length(start.len())?;
        self.penalty.check_length(start.len())?;
        let [lower, upper] = [self.bounds.lower, self.bounds.upper].map(F::of);
        start.iter_mut().for_each(|x| *x = clamp(*x, lower, upper));
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.penalty.value(x)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let Elastic { l1, l2 } = &self.penalty;
        for (i, (gradient, x)) in gradient.iter_mut().zip(super::widen(x)).enumerate() {
            let step = self.metric.step_size(i, alpha, *l2);
            *gradient = coordinate_residual(x, *gradient + l2 * x, step, l1.at(i), self.bounds);
        }
    }
}

/// (x − x⁺)/t for x⁺ = clamp(soft(x − t·slope, t·l1)). It never forms x⁺, so a step too small
/// to move x still shows the slope.
pub(super) fn coordinate_residual(x: f64, slope: f64, step: f64, l1: f64, bounds: Bounds) -> f64 {
    let to_zero = x / step;
    let free =
        if (to_zero - slope).abs() <= l1 { to_zero } else { slope + l1.copysign(to_zero - slope) };
    clamp(free, (x - bounds.upper) / step, (x - bounds.lower) / step)
}
