//! The negative entropy, on the simplex or the orthant.

use std::marker::PhantomData;

use vr_core::{Error, Real, Step};

use super::{Projected, Separable, refill, widen};
use crate::regularisers::Elastic;
use crate::scalar::at_least;
use crate::sets::Coupling;
use crate::{Bounds, Euclidean};

/// The multiplicative step xᵢ⁺ = xᵢ·exp(−α·(hᵢ + l1ᵢ)), normalised on the simplex.
///
/// No coordinate falls below a floor, about 10⁻²⁹² in `f64` and 10⁻³¹ in `f32`, so each can grow
/// back. On the simplex no finite gradient overflows. A start must be positive; on the simplex
/// it is divided by its sum, which is the entropic projection.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Entropy, NoPenalty, Simplex, pair};
///
/// let mut step = pair(Entropy, NoPenalty, Simplex)?;
/// let mut x = [0.5, 0.5];
/// step.apply(&mut x, &[1e300, -1e300], 1.0);
/// assert!(x[0] > 0.0 && x[1] == 1.0);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Entropic<F = f64> {
    penalty: Elastic,
    euclidean: EuclideanTwin,
    scratch: Vec<f64>,
    precision: PhantomData<F>,
}

/// The Euclidean step for the same r and X, which measures stationarity. The entropic mapping
/// would pass a coordinate that is near zero, however hard its gradient pulls it up.
#[derive(Debug, Clone)]
enum EuclideanTwin {
    Simplex(Box<Projected>),
    Orthant(Box<Separable>),
}

impl<F> Entropic<F> {
    fn new(penalty: Elastic, euclidean: EuclideanTwin) -> Self {
        Self { penalty, euclidean, scratch: Vec::new(), precision: PhantomData }
    }

    pub(crate) fn on_simplex(penalty: Elastic) -> Result<Self, Error> {
        let twin = Projected::new(Euclidean, penalty.clone(), Coupling::Simplex)?;
        Ok(Self::new(penalty, EuclideanTwin::Simplex(twin.into())))
    }

    pub(crate) fn on_orthant(penalty: Elastic) -> Result<Self, Error> {
        let twin = Separable::new(Euclidean, penalty.clone(), Bounds::NON_NEGATIVE)?;
        Ok(Self::new(penalty, EuclideanTwin::Orthant(twin.into())))
    }

    fn twin(&mut self) -> &mut dyn Step {
        match &mut self.euclidean {
            EuclideanTwin::Simplex(twin) => twin.as_mut(),
            EuclideanTwin::Orthant(twin) => twin.as_mut(),
        }
    }
}

impl<F: Real> Step<F> for Entropic<F> {
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let (alpha, values) = (alpha.wide(), &mut self.scratch);
        refill(values, widen(h).enumerate().map(|(i, h)| h + self.penalty.l1.at(i)));
        if let EuclideanTwin::Simplex(_) = self.euclidean {
            // A common shift cancels in the normalisation, and this one keeps each factor ≤ 1.
            let least = values.iter().copied().fold(f64::INFINITY, f64::min);
            for (value, x) in values.iter_mut().zip(widen(x)) {
                *value = x * (alpha * (least - *value)).exp();
            }
            let total: f64 = values.iter().sum();
            values.iter_mut().for_each(|value| *value /= total);
        } else {
            for (value, x) in values.iter_mut().zip(widen(x)) {
                // In halves, because the whole factor may overflow where x⁺ does not.
                let half = (-alpha * *value / 2.0).exp();
                *value = x * half * half;
            }
        }
        // Whatever underflows beside a coordinate at this floor is below its rounding error.
        let floor = F::min_positive_value() / F::epsilon();
        x.iter_mut().zip(&*values).for_each(|(x, &next)| *x = at_least(F::of(next), floor));
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        Bounds::NON_NEGATIVE.check_interior(start, "positive, for the entropy")?;
        self.twin().prepare(&mut vec![0.0; start.len()])?;
        if let EuclideanTwin::Simplex(_) = self.euclidean {
            Error::unless_positive("the sum of the start", widen(start).sum())?;
        }
        // A step of size 0 is the projection, and sizes the scratch.
        self.apply(start, &vec![F::zero(); start.len()], F::zero());
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.penalty.value(x)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        self.twin().residual(&widen(x).collect::<Vec<_>>(), alpha, gradient);
    }
}
