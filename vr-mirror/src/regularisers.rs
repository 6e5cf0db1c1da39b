//! Convex regularisers r. Every strength must be finite and at least 0.

use vr_core::{Error, Real};

use crate::coefficients::Coefficients;

/// r = 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NoPenalty;

/// r = λ‖x‖₁. See [`pair`](crate::pair) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct L1(pub f64);

/// r = Σ λᵢ|xᵢ|, with one λᵢ for each coordinate.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightedL1(pub Vec<f64>);

/// r = l1·‖x‖₁ + (l2/2)‖x‖². See [`Separable`](crate::Separable) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ElasticNet {
    /// The strength of the L1 term.
    pub l1: f64,
    /// The strength of the ridge term.
    pub l2: f64,
}

/// r = λ Σ ‖x_G‖₂, over consecutive groups G. See [`Grouped`](crate::Grouped) for an example.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupLasso {
    /// λ.
    pub strength: f64,
    /// The length of each group. Together they cover x.
    pub sizes: Vec<usize>,
}

/// r = Σ l1ᵢ|xᵢ| + (l2/2)xᵢ², the form of every regulariser but the group lasso.
#[derive(Debug, Clone)]
pub struct Elastic {
    pub l1: Coefficients,
    pub l2: f64,
}

/// A regulariser without a ridge term.
pub trait Lasso: Into<Elastic> {}
impl Lasso for NoPenalty {}
impl Lasso for L1 {}
impl Lasso for WeightedL1 {}

impl From<NoPenalty> for Elastic {
    fn from(_: NoPenalty) -> Self {
        L1(0.0).into()
    }
}

impl From<L1> for Elastic {
    fn from(L1(l1): L1) -> Self {
        ElasticNet { l1, l2: 0.0 }.into()
    }
}

impl From<WeightedL1> for Elastic {
    fn from(WeightedL1(l1): WeightedL1) -> Self {
        Self { l1: Coefficients::each(&l1), l2: 0.0 }
    }
}

impl From<ElasticNet> for Elastic {
    fn from(ElasticNet { l1, l2 }: ElasticNet) -> Self {
        Self { l1: Coefficients::Same(l1), l2 }
    }
}

impl Elastic {
    pub(crate) fn checked(self) -> Result<Self, Error> {
        for &l1 in self.l1.stored() {
            Error::unless_nonnegative("the L1 strength", l1)?;
        }
        Error::unless_nonnegative("the L2 strength", self.l2)?;
        Ok(self)
    }

    pub(crate) fn check_length(&self, length: usize) -> Result<(), Error> {
        self.l1.check_length("the list of L1 strengths", length)
    }

    pub(crate) fn value<F: Real>(&self, x: &[F]) -> f64 {
        let sizes = x.iter().map(|x| x.wide().abs());
        sizes.enumerate().map(|(i, size)| (self.l1.at(i) + self.l2 / 2.0 * size) * size).sum()
    }
}
