//! Distance generating functions.

use crate::Bounds;
use crate::search::norm;

/// A strongly convex generator ω, with the Bregman distance of Definition 4.1,
///
/// > V(x, y) = ω(x) − ω(y) − ∇ω(y)·(x − y).
///
/// [`Mirror`](crate::Mirror) makes a step of any generator, and has an example of one.
pub trait Bregman {
    /// ω(x).
    fn value(&self, x: &[f64]) -> f64;

    /// Replaces x by ∇ω(x).
    fn to_dual(&self, x: &mut [f64]);

    /// Replaces ∇ω(x) by x.
    fn to_primal(&self, dual: &mut [f64]);

    /// μ, with V(x, y) ≥ (μ/2)‖x − y‖₂².
    fn strong_convexity(&self) -> f64;

    /// The box that ω is defined on. A start must lie strictly inside.
    fn domain(&self) -> Bounds {
        Bounds::EVERYWHERE
    }

    /// V(x, y).
    fn distance(&self, x: &[f64], y: &[f64]) -> f64 {
        let mut slope = y.to_vec();
        self.to_dual(&mut slope);
        let tangent: f64 = slope.iter().zip(x).zip(y).map(|((slope, x), y)| slope * (x - y)).sum();
        self.value(x) - self.value(y) - tangent
    }
}

/// ω = ½‖x‖², so V = ½‖x − y‖² and μ = 1.
///
/// ```
/// use vr_mirror::{Bregman, Euclidean};
///
/// assert_eq!(Euclidean.distance(&[1.0, 2.0], &[1.0, 0.0]), 2.0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Euclidean;

impl Bregman for Euclidean {
    fn value(&self, x: &[f64]) -> f64 {
        x.iter().map(|x| x * x / 2.0).sum()
    }

    fn to_dual(&self, _x: &mut [f64]) {}

    fn to_primal(&self, _dual: &mut [f64]) {}

    fn strong_convexity(&self) -> f64 {
        1.0
    }
}

/// ω = ½ Σ dᵢxᵢ² for weights dᵢ > 0, so μ = min dᵢ. Coordinate i takes the step α/dᵢ: to
/// precondition, make dᵢ its curvature.
///
/// ```
/// use vr_mirror::{Bregman, Diagonal};
///
/// assert_eq!(Diagonal(vec![1.0, 4.0]).distance(&[1.0, 2.0], &[1.0, 0.0]), 8.0);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Diagonal(pub Vec<f64>);

impl Bregman for Diagonal {
    fn value(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.0).map(|(x, weight)| weight * x * x / 2.0).sum()
    }

    fn to_dual(&self, x: &mut [f64]) {
        x.iter_mut().zip(&self.0).for_each(|(x, weight)| *x *= weight);
    }

    fn to_primal(&self, dual: &mut [f64]) {
        dual.iter_mut().zip(&self.0).for_each(|(dual, weight)| *dual /= weight);
    }

    fn strong_convexity(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }
}

/// The negative entropy ω = Σ xᵢ ln xᵢ − xᵢ. On the simplex V is the Kullback-Leibler
/// divergence.
///
/// μ = 1 holds where no coordinate exceeds 1. On the whole orthant there is no μ.
///
/// ```
/// use vr_mirror::{Bregman, Entropy};
///
/// assert!((Entropy.distance(&[1.0, 0.0], &[0.5, 0.5]) - f64::ln(2.0)).abs() < 1e-15);
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entropy;

impl Bregman for Entropy {
    fn value(&self, x: &[f64]) -> f64 {
        x.iter().filter(|&&x| x != 0.0).map(|x| x * x.ln() - x).sum()
    }

    fn to_dual(&self, x: &mut [f64]) {
        x.iter_mut().for_each(|x| *x = x.ln());
    }

    fn to_primal(&self, dual: &mut [f64]) {
        dual.iter_mut().for_each(|dual| *dual = dual.exp());
    }

    fn strong_convexity(&self) -> f64 {
        1.0
    }

    fn domain(&self) -> Bounds {
        Bounds::NON_NEGATIVE
    }
}

/// ω = ½‖x‖ₚ² for p in (1, 2], so μ = p − 1. A small p favours sparse points.
///
/// ```
/// use vr_mirror::{Bregman, PNorm};
///
/// assert_eq!(PNorm(1.5).distance(&[0.0, 2.0], &[0.0, 0.0]), 2.0);
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PNorm(pub f64);

impl Bregman for PNorm {
    fn value(&self, x: &[f64]) -> f64 {
        norm(x.iter().copied(), self.0).powi(2) / 2.0
    }

    fn to_dual(&self, x: &mut [f64]) {
        let norm = norm(x.iter().copied(), self.0);
        for x in x.iter_mut().filter(|x| **x != 0.0) {
            *x = (norm * (x.abs() / norm).powf(self.0 - 1.0)).copysign(*x);
        }
    }

    fn to_primal(&self, dual: &mut [f64]) {
        let conjugate = Self(self.0 / (self.0 - 1.0));
        conjugate.to_dual(dual);
    }

    fn strong_convexity(&self) -> f64 {
        self.0 - 1.0
    }
}
