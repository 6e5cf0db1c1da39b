//! Solves with one output's Hessian, or with its diagonal.

use serde::{Deserialize, Serialize};
use vr_matrix::{Isa, add_scaled, dot};

/// The diagonal grows by this share, so that collinear columns leave no zero pivot.
const JITTER: f64 = 1e-12;

/// A positive semi-definite matrix, ready for solving. An unknown whose row is zero stays zero.
///
/// ```
/// let mut x = [4.0, 7.0];
/// vr_finite_sum::Factor::cholesky(vec![1.0, 1.0, 1.0, 2.0], &[1.0, 1.0]).solve(&mut x);
/// assert!((x[0] - 1.0).abs() < 1e-9 && (x[1] - 2.0).abs() < 1e-9);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Factor {
    /// The inverse of the diagonal.
    Diagonal(Vec<f64>),
    /// L of LLᵀ, row-major in a square, with the inverse of its diagonal in place of that.
    Cholesky(Vec<f64>),
}

impl Factor {
    pub(super) fn of_diagonal(diagonal: impl Iterator<Item = f64>) -> Self {
        Self::Diagonal(diagonal.map(inverse).collect())
    }

    /// Factors `matrix` + diag(`ridge`). It cannot fail: a column that rounding has made
    /// dependent on the earlier ones is treated as apart from them.
    pub fn cholesky(matrix: Vec<f64>, ridge: &[f64]) -> Self {
        Self::cholesky_while(matrix, ridge, &|| true)
    }

    /// The same, but it asks `go_on` before each row. After a no, the factor is of no use.
    pub fn cholesky_while(mut matrix: Vec<f64>, ridge: &[f64], go_on: &dyn Fn() -> bool) -> Self {
        let size = ridge.len();
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for i in (0..size).take_while(|_| go_on()) {
                    let (above, below) = matrix.split_at_mut(i * size);
                    let row = &mut below[..=i];
                    substitute(above, size, &mut row[..i]);
                    let diagonal = (row[i] + ridge[i]) * (1.0 + JITTER);
                    let mut pivot = diagonal - dot(&row[..i], &row[..i]);
                    if pivot.is_nan() || pivot < 0.5 * JITTER * diagonal {
                        row.fill(0.0);
                        pivot = diagonal;
                    }
                    row[i] = inverse(pivot).sqrt();
                }
            },
        );
        Self::Cholesky(matrix)
    }

    /// Holds one of the `size` unknowns at zero, as if its row and column had been zero.
    pub fn remove(&mut self, unknown: usize, size: usize) {
        let lower = match self {
            Self::Diagonal(inverses) => return inverses[unknown] = 0.0,
            Self::Cholesky(lower) => lower,
        };
        lower[unknown * size..][..=unknown].fill(0.0);
        // Givens rotations fold its column of L into the later ones.
        let mut rotations: Vec<(usize, f64, f64)> = Vec::new();
        for (i, row) in lower.chunks_exact_mut(size).enumerate().skip(unknown + 1) {
            if row[i] == 0.0 {
                continue;
            }
            let mut rest = std::mem::take(&mut row[unknown]);
            for &(j, cos, sin) in &rotations {
                (row[j], rest) = (cos * row[j] + sin * rest, cos * rest - sin * row[j]);
            }
            let tan = rest * row[i];
            let cos = (1.0 + tan * tan).sqrt().recip();
            row[i] *= cos;
            rotations.push((i, cos, cos * tan));
        }
    }

    /// Overwrites `b` with the solution of Ax = b.
    pub fn solve(&self, b: &mut [f64]) {
        let size = b.len();
        Isa::best().vectorize(
            #[inline(always)]
            || match self {
                Self::Diagonal(inverses) => b.iter_mut().zip(inverses).for_each(|(b, a)| *b *= a),
                Self::Cholesky(lower) => {
                    substitute(lower, size, b);
                    for i in (0..size).rev() {
                        b[i] *= lower[i * size + i];
                        add_scaled(-b[i], &lower[i * size..][..i], &mut b[..i]);
                    }
                }
            },
        );
    }
}

/// Solves with as many leading rows of L as `b` is long.
#[inline(always)]
fn substitute(lower: &[f64], size: usize, b: &mut [f64]) {
    for i in 0..b.len() {
        let row = &lower[i * size..][..=i];
        b[i] = (b[i] - dot(&row[..i], &b[..i])) * row[i];
    }
}

fn inverse(value: f64) -> f64 {
    if value > 1e-300 { value.recip() } else { 0.0 }
}
