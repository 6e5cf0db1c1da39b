//! Closed convex sets X.

use vr_core::{Error, Real};

/// No constraint.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Everywhere;

/// The orthant x ≥ 0. See the [crate] page for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NonNegative;

/// The box lower ≤ xᵢ ≤ upper. See [`Separable`](crate::Separable) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    /// The least value, which may be −∞.
    pub lower: f64,
    /// The greatest value, which may be ∞.
    pub upper: f64,
}

/// ‖x‖₂ ≤ R, for a radius R > 0. See [`Projected`](crate::Projected) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct L2Ball(pub f64);

/// ‖x‖₁ ≤ R, for a radius R > 0. See [`Projected`](crate::Projected) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct L1Ball(pub f64);

/// x ≥ 0 with Σ xᵢ = 1. See [`Entropic`](crate::Entropic) for an example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Simplex;

impl Bounds {
    pub(crate) const EVERYWHERE: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };
    pub(crate) const NON_NEGATIVE: Self = Self { lower: 0.0, upper: f64::INFINITY };

    /// The nearest box that `F` can state, unless it has no finite point.
    pub(crate) fn rounded<F: Real>(self) -> Result<Self, Error> {
        let [lower, upper] = [self.lower, self.upper].map(|bound| F::of(bound).wide());
        Error::unless(upper > f64::NEG_INFINITY, "the upper bound", "above −∞", self.upper)?;
        let holds = self.lower <= self.upper && lower < f64::INFINITY;
        Error::unless(holds, "the lower bound", "below ∞ and at most the upper one", self.lower)?;
        Ok(Self { lower, upper })
    }

    /// Refuses a start on or beyond the edge, where a generator's gradient is infinite.
    pub(crate) fn check_interior<F: Real>(
        self,
        start: &[F],
        range: &'static str,
    ) -> Result<(), Error> {
        match start.iter().position(|x| !(self.lower < x.wide() && x.wide() < self.upper)) {
            Some(index) => Err(Error::Start { index, range, value: start[index].wide() }),
            None => Ok(()),
        }
    }
}

impl From<Everywhere> for Bounds {
    fn from(_: Everywhere) -> Self {
        Self::EVERYWHERE
    }
}

impl From<NonNegative> for Bounds {
    fn from(_: NonNegative) -> Self {
        Self::NON_NEGATIVE
    }
}

/// A set that ties the coordinates together through one Lagrange multiplier.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Coupling {
    L2Ball(f64),
    L1Ball(f64),
    Simplex,
}
