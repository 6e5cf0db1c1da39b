//! Solves with the Hessian of wide data, through a matrix of rows by rows.
//!
//! The Hessian is D + AᵀA, where D is the ridge and A is the design with each row times the root
//! of its bend. By Woodbury's identity its inverse is D⁻¹ − D⁻¹Aᵀ(I + AD⁻¹Aᵀ)⁻¹AD⁻¹.

use serde::{Deserialize, Serialize};
use vr_matrix::{Isa, Row, add_scaled, dot};
use vr_models::Float;

use super::factor::Factor;
use crate::linear::{LinearProblem, RowBuffer, stretches};

/// A column's ridge is at least this share of its curvature. That gives the intercept one, and
/// keeps the identity's subtraction from cancelling every digit.
const LEAST_RIDGE: f64 = 1e-12;
/// How many rows are multiplied with another at once.
const BLOCK: usize = 16;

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
        let mut matrix = products(problem, &softness);
        for (row, left) in matrix.chunks_exact_mut(roots.len()).zip(&roots) {
            row.iter_mut().zip(&roots).for_each(|(entry, right)| *entry *= left * right);
        }
        let factor = Factor::cholesky(matrix, &vec![1.0; roots.len()]);
        Self { softness, roots, factor }
    }

    /// Overwrites `b` with the solution of Hx = b.
    pub(super) fn solve<F: Float>(&self, problem: &LinearProblem<F>, b: &mut [f64]) {
        let (mut buffer, mut image) = (RowBuffer::default(), self.roots.clone());
        let soften = |b: &mut [f64]| b.iter_mut().zip(&self.softness).for_each(|(b, s)| *b *= s);
        let mut softened = b.to_vec();
        soften(&mut softened);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (i, z) in image.iter_mut().enumerate() {
                    let mut sum = 0.0;
                    match problem.design_row(i, &mut buffer) {
                        Row::Dense(values) => sum = dot(values, &softened),
                        sparse => sparse.for_each(|j, x| sum += x * softened[j]),
                    }
                    *z *= sum;
                }
                self.factor.solve(&mut image);
                for (i, (z, root)) in image.iter().zip(&self.roots).enumerate() {
                    match problem.design_row(i, &mut buffer) {
                        Row::Dense(values) => add_scaled(-z * root, values, b),
                        sparse => sparse.for_each(|j, x| b[j] -= z * root * x),
                    }
                }
            },
        );
        soften(b);
    }
}

/// The lower triangle of Σⱼ `softness`ⱼ xᵢⱼxₖⱼ over the rows of the design, row-major in a square.
fn products<F: Float>(problem: &LinearProblem<F>, softness: &[f64]) -> Vec<f64> {
    let (rows, mut buffer) = (problem.rows(), RowBuffer::default());
    let (mut products, mut block) = (vec![0.0; rows * rows], vec![[0.0; BLOCK]; softness.len()]);
    for own in stretches(0..rows, BLOCK) {
        for (lane, k) in own.clone().enumerate() {
            problem.design_row(k, &mut buffer).for_each(|j, x| block[j][lane] = softness[j] * x);
        }
        for i in own.start..rows {
            let (row, mut sums) = (problem.design_row(i, &mut buffer), [0.0; BLOCK]);
            Isa::best().vectorize(
                #[inline(always)]
                || row.for_each(|j, x| sums = std::array::from_fn(|k| sums[k] + x * block[j][k])),
            );
            products[i * rows..][own.clone()].copy_from_slice(&sums[..own.len()]);
        }
        own.for_each(|k| {
            problem.design_row(k, &mut buffer).for_each(|j, _| block[j] = [0.0; BLOCK])
        });
    }
    products
}
