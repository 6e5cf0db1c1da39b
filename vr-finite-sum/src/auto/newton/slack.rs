//! Whether a tie binds at all.
//!
//! Columns that combine to a constant, such as a one-hot set, can stand in for an intercept. With
//! no penalty they meet the tie at no cost, but by a move as long as the far centres. The Hessian's
//! jitter would forbid that move, so it is found once, from the design alone.

use vr_core::generator;
use vr_matrix::dot;
use vr_models::Float;

use super::factor::Factor;
use super::hessian;
use crate::auto::cost::Costs;
use crate::linear::{LinearProblem, RowBuffer};

/// Each round of inverse iteration shrinks all but the flat directions by up to 12 digits.
const ROUNDS: usize = 5;
/// A flat direction must meet the tie this many times more cheaply than the factor can.
const ADVANTAGE: f64 = 100.0;

/// What the columns of a tied design can do about the tie.
#[derive(Debug, Clone)]
pub(crate) struct Slack {
    /// The mean square of each term of the design.
    pub squares: Vec<f64>,
    /// A move that changes no score, and whose product with the tie's normal is 1.
    pub direction: Option<Vec<f64>>,
    /// Whether the tie is known to rule out some scores. Without a Hessian it never is.
    pub binds: bool,
}

impl Slack {
    pub(crate) fn find<F: Float>(problem: &LinearProblem<F>) -> Self {
        let squares = problem.weighted_squares(problem.shares());
        // A constant column has no jitter, so the factor already lets it meet the tie.
        let has_constant = problem.centres().iter().any(|&(j, _)| squares[j as usize] == 0.0);
        if has_constant || !Costs::of(problem).has_gram {
            return Self { squares, direction: None, binds: false };
        }
        let direction = flat_direction(problem, &squares);
        Self { squares, binds: direction.is_none(), direction }
    }
}

fn flat_direction<F: Float>(problem: &LinearProblem<F>, squares: &[f64]) -> Option<Vec<f64>> {
    let rows = Costs::of(problem).most_gram_rows;
    let gram = hessian::gram(problem, problem.shares(), rows, &mut generator(0, 0));
    let factor = Factor::cholesky(gram, &vec![0.0; problem.terms()]);
    let normal: Vec<f64> = (0..problem.terms()).map(|term| problem.tie_normal(term)).collect();
    let mut flat = normal.clone();
    factor.solve(&mut flat);
    let give = dot(&normal, &flat);
    for _ in 0..ROUNDS {
        flat.iter_mut().zip(squares).for_each(|(entry, square)| *entry *= square);
        factor.solve(&mut flat);
        let length = flat.iter().zip(squares).map(|(x, square)| x * x * square).sum::<f64>().sqrt();
        flat.iter_mut().for_each(|entry| *entry /= length);
    }
    // The rows resolve a curvature down to ε², where their Hessian stops at ε.
    let (mut curvature, mut buffer) = (f64::EPSILON.powi(2), RowBuffer::default());
    for (row, share) in problem.shares().iter().enumerate() {
        let mut score = 0.0;
        problem.design_row(row, &mut buffer).for_each(|term, x| score += x * flat[term]);
        curvature += share * score * score;
    }
    let pull = dot(&normal, &flat);
    (pull * pull > ADVANTAGE * curvature * give).then(|| flat.iter().map(|x| x / pull).collect())
}
