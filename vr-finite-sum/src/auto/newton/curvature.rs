//! The loss's Hessian H as coordinate descent uses it: one column at a time.

use vr_matrix::{Row, add_scaled, dot, prefetch_value};
use vr_models::{Float, Loss};

use crate::LinearProblem;

/// The loss's Hessian, for each output.
#[derive(Clone, Copy)]
pub(super) enum Curvature<'a> {
    /// As a matrix. The image of Δ is HΔ.
    Grams(&'a [Vec<f64>]),
    /// As the weight of each row. The image of Δ is the change of the scores.
    Bends(&'a [Vec<f64>]),
}

impl Curvature<'_> {
    /// A column's weighted sum and sum of squares, and the entries that a move of it reads. The
    /// sum is meaningful only with an intercept.
    pub(super) fn moments<F: Float>(
        self,
        problem: &LinearProblem<F>,
        (output, term): (usize, usize),
    ) -> (f64, f64, usize) {
        match self {
            Self::Grams(grams) => {
                let row = &grams[output][term * problem.terms()..][..problem.terms()];
                (row[row.len() - 1], row[term], row.len() / 4)
            }
            Self::Bends(bends) => {
                let ((part, at), bends) = (problem.column(term), &bends[output]);
                let column = part.row(at);
                let (mut sum, mut square) = (0.0, 0.0);
                column.for_each(|row, x| {
                    let weighted = bends[row] * x.wide();
                    (sum, square) = (sum + weighted, square + weighted * x.wide());
                });
                (sum, square, column.values().len())
            }
        }
    }

    /// Asks for the start of a column. The processor fetches the rest unasked.
    #[inline(always)]
    pub(super) fn prefetch<F: Float>(self, problem: &LinearProblem<F>, term: usize) {
        if let Self::Bends(_) = self
            && let (part, at) = problem.column(term)
            && let Row::Sparse(indices, values) = part.row(at)
        {
            indices.iter().step_by(16).take(12).for_each(prefetch_value);
            values.iter().step_by(8).take(24).for_each(prefetch_value);
        }
    }

    /// One entry of HΔ, given the image of Δ and softmax's coupling to the other classes.
    #[inline(always)]
    pub(super) fn slope<F: Float>(
        self,
        problem: &LinearProblem<F>,
        (output, term): (usize, usize),
        image: &[f64],
        coupling: &[f64],
    ) -> f64 {
        let Self::Bends(bends) = self else { return image[term] };
        let (part, at) = problem.column(term);
        let own = if problem.loss() == Loss::Squared && problem.has_even_shares() {
            bends[output][0] * part.row_dot(at, image)
        } else {
            weighted_dot(part.row(at), &bends[output], image)
        };
        if coupling.is_empty() { own } else { own - part.row_dot(at, coupling) }
    }

    /// Brings the image up to date with a change of one coordinate.
    #[inline(always)]
    pub(super) fn add<F: Float>(
        self,
        problem: &LinearProblem<F>,
        (output, term): (usize, usize),
        change: f64,
        image: &mut [f64],
    ) {
        match self {
            Self::Grams(grams) => {
                add_scaled(change, &grams[output][term * image.len()..][..image.len()], image);
            }
            Self::Bends(_) => {
                let (part, at) = problem.column(term);
                part.row_add(at, change, image);
            }
        }
    }
}

/// Σ xᵢaᵢbᵢ.
#[inline(always)]
fn weighted_dot<F: Float>(x: Row<F>, a: &[f64], b: &[f64]) -> f64 {
    let Row::Sparse(indices, values) = x else {
        let (mut sum, mut products) = (0.0, [0.0; 256]);
        for ((x, a), b) in x.values().chunks(256).zip(a.chunks(256)).zip(b.chunks(256)) {
            products.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a * b);
            sum += dot(x, &products[..x.len()]);
        }
        return sum;
    };
    let b = &b[..a.len()];
    let term = |&i: &u32, x: &F| x.wide() * a[i as usize] * b[i as usize];
    let ((index_pairs, last), (value_pairs, value)) = (indices.as_chunks(), values.as_chunks());
    let (mut even, mut odd) = (last.iter().zip(value).map(|(i, x)| term(i, x)).sum::<f64>(), 0.0);
    for ([i, j], [x, y]) in index_pairs.iter().zip(value_pairs) {
        (even, odd) = (even + term(i, x), odd + term(j, y));
    }
    even + odd
}
