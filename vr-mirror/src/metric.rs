//! The weights of a quadratic generator, and the step size that they give each coordinate.

use vr_core::{Error, Real};

use crate::coefficients::Coefficients;
use crate::{Diagonal, Euclidean};

/// A generator ½ Σ dᵢxᵢ².
pub trait Quadratic {
    fn weights(self) -> Coefficients;
}

impl Quadratic for Euclidean {
    fn weights(self) -> Coefficients {
        Coefficients::Same(1.0)
    }
}

impl Quadratic for Diagonal {
    fn weights(self) -> Coefficients {
        Coefficients::each(&self.0)
    }
}

/// The weights dᵢ, and the rates 1/(dᵢ + α·l2) by which a step scales α.
#[derive(Debug, Clone)]
pub(crate) struct Metric<F: Real = f64> {
    pub weights: Coefficients<F>,
    pub rates: Coefficients<F>,
    /// The α·l2 that `rates` holds for.
    ridge: F,
}

impl<F: Real> Metric<F> {
    pub fn new(generator: impl Quadratic) -> Result<Self, Error> {
        let weights = generator.weights();
        for &weight in weights.stored() {
            let holds = weight > 0.0 && F::of(weight).is_normal();
            Error::unless(holds, "a diagonal weight", "positive and in the float's range", weight)?;
        }
        let mut metric =
            Self { weights: weights.rounded(), rates: weights.rounded(), ridge: F::nan() };
        metric.set_ridge(F::zero());
        Ok(metric)
    }

    pub fn check_length(&self, length: usize) -> Result<(), Error> {
        self.weights.check_length("the diagonal", length)
    }

    /// Divides only when α·l2 changes, so never without a ridge or under a constant step.
    #[inline(always)]
    pub fn set_ridge(&mut self, ridge: F) {
        if ridge != self.ridge {
            self.ridge = ridge;
            for (rate, &weight) in self.rates.stored_mut().iter_mut().zip(self.weights.stored()) {
                *rate = (weight + ridge).recip();
            }
        }
    }

    /// α/(dᵢ + α·l2), in `f64`.
    pub fn step_size(&self, index: usize, alpha: f64, l2: f64) -> f64 {
        alpha / (self.weights.at(index).wide() + alpha * l2)
    }
}
