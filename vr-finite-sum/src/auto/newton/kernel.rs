//! Solves with the Hessian of wide data, through a matrix of rows by rows.
//!
//! The Hessian is D + AᵀA, where D is the ridge and A is the design with each row times the root
//! of its bend. By Woodbury's identity its inverse is D⁻¹ − D⁻¹Aᵀ(I + AD⁻¹Aᵀ)⁻¹AD⁻¹.

use serde::{Deserialize, Serialize};
use vr_matrix::{Isa, Row, add_scaled, dot};
use vr_models::Float;

use super::factor::Factor;
use super::hessian::{self, Lines};
use crate::LinearProblem;

/// A column's ridge is at least this share of its curvature. That gives the intercept one, and
/// keeps the identity's subtraction from cancelling every digit.
const LEAST_RIDGE: f64 = 1e-12;

/// One Hessian, ready for solving.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Kernel {
    /// D⁻¹.
    softness: Vec<f64>,
    /// The roots of the bends. A row without curvature drops out, since nothing divides by them.
    roots: Vec<f64>,
    /// I + AD⁻¹Aᵀ.
    factor: Factor,
}

impl Kernel {
    pub(super) fn new<F: Float>(problem: &LinearProblem<F>, bends: &[f64], ridge: &[f64]) -> Self {
        let softness: Vec<f64> = (problem.weighted_squares(bends).iter().zip(ridge))
            .map(|(square, ridge)| ridge.max(LEAST_RIDGE * square))
            .map(|ridge| if ridge > 1e-300 { ridge.recip() } else { 0.0 })
            .collect();
        let roots: Vec<f64> = bends.iter().map(|bend| bend.sqrt()).collect();
        let mut matrix = hessian::kernel(problem, &softness);
        for (row, left) in matrix.chunks_exact_mut(roots.len()).zip(&roots) {
            row.iter_mut().zip(&roots).for_each(|(entry, right)| *entry *= left * right);
        }
        let factor = Factor::cholesky(matrix, &vec![1.0; roots.len()]);
        Self { softness, roots, factor }
    }

    /// Overwrites `b` with the solution of Hx = b.
    pub(super) fn solve<F: Float>(&self, problem: &LinearProblem<F>, b: &mut [f64]) {
        let (mut columns, mut image) = (Lines::columns(problem), vec![0.0; self.roots.len()]);
        let weigh =
            |image: &mut [f64]| image.iter_mut().zip(&self.roots).for_each(|(z, r)| *z *= r);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (j, (b, softness)) in b.iter().zip(&self.softness).enumerate() {
                    match columns.get(j) {
                        Row::Dense(values) => add_scaled(b * softness, values, &mut image),
                        sparse => sparse.for_each(|i, x| image[i] += b * softness * x),
                    }
                }
                weigh(&mut image);
                self.factor.solve(&mut image);
                weigh(&mut image);
                for (j, (b, softness)) in b.iter_mut().zip(&self.softness).enumerate() {
                    match columns.get(j) {
                        Row::Dense(values) => *b -= dot(values, &image),
                        sparse => sparse.for_each(|i, x| *b -= x * image[i]),
                    }
                    *b *= softness;
                }
            },
        );
    }
}
