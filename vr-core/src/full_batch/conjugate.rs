//! Conjugate gradients, for a matrix that is known only by its products.

use nalgebra::DVectorView;
use serde::{Deserialize, Serialize};

/// Why conjugate gradients stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConjugateStop {
    /// The residual met the tolerance.
    Solved,
    /// The iterations ran out first.
    OutOfIterations,
    /// Some direction p has pᵀAp ≤ 0, so A is not positive definite.
    NonPositiveCurvature,
    /// A product or the residual is NaN or infinite.
    NotFinite,
}

/// Solves A·u = b for a symmetric positive definite A, one product at a time. It is plain data,
/// so a solver can save it between two products.
///
/// `product(p, out)` adds A·p to a zeroed `out`. `precondition(r)` replaces r with M⁻¹r, for some
/// positive definite M that resembles A; pass `|_| {}` for none.
///
/// ```
/// use vr_core::full_batch::{Conjugate, ConjugateStop};
///
/// let product = |p: &[f64], out: &mut [f64]| {
///     (out[0], out[1]) = (2.0 * p[0] + p[1], p[0] + 3.0 * p[1]);
/// };
/// let mut solver = Conjugate::new(&[1.0, 2.0], |_| {});
/// assert_eq!(solver.solve(product, |_| {}, 1e-12, 10), ConjugateStop::Solved);
/// assert_eq!(solver.iterations(), 2);
/// assert!((solver.solution()[1] - 0.6).abs() < 1e-15);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conjugate {
    solution: Vec<f64>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    scratch: Vec<f64>,
    /// rᵀM⁻¹r.
    energy: f64,
    iterations: usize,
}

impl Conjugate {
    /// Starts from u = 0, for the right-hand side `b`.
    pub fn new(b: &[f64], precondition: impl FnOnce(&mut [f64])) -> Self {
        Self::starting_at(vec![0.0; b.len()], b.to_vec(), precondition)
    }

    /// Starts from a `guess` whose `residual`, b − A·guess, is known.
    pub fn starting_at(
        guess: Vec<f64>,
        residual: Vec<f64>,
        precondition: impl FnOnce(&mut [f64]),
    ) -> Self {
        let mut direction = residual.clone();
        precondition(&mut direction);
        let (energy, scratch) = (dot(&residual, &direction), vec![0.0; guess.len()]);
        Self { solution: guess, residual, direction, scratch, energy, iterations: 0 }
    }

    /// One iteration, with one product. If it fails, u stays where it was.
    pub fn step(
        &mut self,
        product: impl FnOnce(&[f64], &mut [f64]),
        precondition: impl FnOnce(&mut [f64]),
    ) -> Result<(), ConjugateStop> {
        let Self { solution, residual, direction, scratch, energy, iterations } = self;
        if *energy == 0.0 {
            return Ok(());
        }
        scratch.fill(0.0);
        product(direction, scratch);
        *iterations += 1;
        let curvature = dot(direction, scratch);
        if !(curvature.is_finite() && energy.is_finite()) {
            return Err(ConjugateStop::NotFinite);
        }
        if curvature <= 0.0 {
            return Err(ConjugateStop::NonPositiveCurvature);
        }
        let length = *energy / curvature;
        solution.iter_mut().zip(&*direction).for_each(|(u, p)| *u += length * p);
        residual.iter_mut().zip(&*scratch).for_each(|(r, image)| *r -= length * image);
        scratch.copy_from_slice(residual);
        precondition(scratch);
        let previous = std::mem::replace(energy, dot(residual, scratch));
        let carry = *energy / previous;
        direction.iter_mut().zip(&*scratch).for_each(|(p, z)| *p = z + carry * *p);
        Ok(())
    }

    /// Iterates at most `most` times, until [`residual_norm`](Self::residual_norm) is at most
    /// `tolerance` times what it is now.
    pub fn solve(
        &mut self,
        mut product: impl FnMut(&[f64], &mut [f64]),
        mut precondition: impl FnMut(&mut [f64]),
        tolerance: f64,
        most: usize,
    ) -> ConjugateStop {
        if !self.energy.is_finite() {
            return ConjugateStop::NotFinite;
        }
        let target = tolerance * self.residual_norm();
        for _ in 0..most {
            if self.residual_norm() <= target {
                break;
            }
            if let Err(stop) = self.step(&mut product, &mut precondition) {
                return stop;
            }
        }
        if self.residual_norm() <= target {
            ConjugateStop::Solved
        } else {
            ConjugateStop::OutOfIterations
        }
    }

    /// The present u.
    pub fn solution(&self) -> &[f64] {
        &self.solution
    }

    /// The next direction p, or the one on which a step failed.
    pub fn direction(&self) -> &[f64] {
        &self.direction
    }

    /// √(rᵀM⁻¹r), for the residual r = b − A·u.
    pub fn residual_norm(&self) -> f64 {
        self.energy.abs().sqrt()
    }

    /// The products taken so far.
    pub fn iterations(&self) -> usize {
        self.iterations
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    DVectorView::from(a).dot(&DVectorView::from(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagonal(entries: &[f64]) -> impl FnMut(&[f64], &mut [f64]) {
        move |p, out| (0..p.len()).for_each(|i| out[i] += entries[i] * p[i])
    }

    #[test]
    fn an_exact_preconditioner_needs_one_product() {
        let entries = [1.0, 1e3, 1e6];
        let invert = |r: &mut [f64]| r.iter_mut().zip(entries).for_each(|(r, a)| *r /= a);
        let mut solver = Conjugate::new(&entries, invert);
        assert_eq!(solver.solve(diagonal(&entries), invert, 1e-12, 9), ConjugateStop::Solved);
        assert_eq!((solver.iterations(), solver.solution()), (1, &[1.0; 3][..]));
    }

    #[test]
    fn each_way_to_stop_is_reported() {
        let stop = |entries: &[f64], b: &[f64], most| {
            Conjugate::new(b, |_| {}).solve(diagonal(entries), |_| {}, 1e-9, most)
        };
        assert_eq!(stop(&[1.0, -0.1], &[1.0, 1.0], 9), ConjugateStop::NonPositiveCurvature);
        assert_eq!(stop(&[1.0, 2.0], &[1.0, 1.0], 1), ConjugateStop::OutOfIterations);
        assert_eq!(stop(&[1.0, f64::NAN], &[1.0, 1.0], 9), ConjugateStop::NotFinite);
        assert_eq!(stop(&[1.0, 2.0], &[1.0, f64::INFINITY], 9), ConjugateStop::NotFinite);
        assert_eq!(stop(&[1.0, 2.0], &[0.0, 0.0], 0), ConjugateStop::Solved);
    }
}
