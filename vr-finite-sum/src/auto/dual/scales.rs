//! How long the rows are beside the ridge, and the weights on columns that shorten them.

use vr_matrix::dot;
use vr_models::Float;

use crate::LinearProblem;

/// Beyond this [`hardness`], columns get their own κⱼ if that shortens squared rows this much.
const HARD: f64 = 100.0;
const WORTHWHILE: f64 = 30.0;

/// L/(n·l2), with L the mean curvature bound of a row. Plain ascent needs passes in proportion.
pub(in crate::auto) fn hardness<F: Float>(problem: &LinearProblem<F>) -> f64 {
    let crowding = dot(problem.shares(), problem.shares());
    problem.loss().curvature() * typical_square(problem, &[]) * crowding / problem.penalties().l2
}

/// The mean of a few rows' [`square`]s.
pub(super) fn typical_square<F: Float>(problem: &LinearProblem<F>, softness: &[f64]) -> f64 {
    let rows = problem.sampled_rows();
    let squares = rows.iter().map(|&row| square(problem, row as usize, softness));
    squares.sum::<f64>() / rows.len() as f64
}

/// Σ xⱼ² · `softness`ⱼ over one row. No softness stands for ones.
#[inline(always)]
pub(super) fn square<F: Float>(problem: &LinearProblem<F>, row: usize, softness: &[f64]) -> f64 {
    let (row, mut sum) = (problem.matrix().row(row), 0.0);
    if softness.is_empty() {
        return dot(row.values(), row.values());
    }
    row.for_each(|j, x| sum += x.wide() * x.wide() * softness[j]);
    sum
}

/// For each column, the factor that brings its typical square down to that of the small columns,
/// or to where the ridge can cope with it. It is empty if that would not shorten rows by much.
pub(super) fn softness<F: Float>(problem: &LinearProblem<F>) -> Vec<f64> {
    if hardness(problem) <= HARD {
        return Vec::new();
    }
    // Zeros do not count: lifting a rare column would only lengthen the few rows that have it.
    let mut columns = vec![(0.0, 0.0_f64); problem.matrix().columns()];
    for row in (0..problem.rows()).filter(|&row| problem.shares()[row] > 0.0) {
        problem.matrix().row(row).for_each(|j, x| {
            let (sum, count) = columns[j];
            columns[j] = (sum + x.wide().powi(2), count + f64::from(x.wide() != 0.0));
        });
    }
    let squares = || columns.iter().map(|(sum, count)| sum / count.max(1.0));
    let mut sorted: Vec<_> = squares().zip(columns.iter().map(|column| column.1)).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut tenth = sorted.iter().map(|column| column.1).sum::<f64>() / 10.0;
    let small = sorted.into_iter().find(|(_, count)| {
        tenth -= count;
        tenth < 0.0
    });
    let bearable = problem.penalties().l2 * problem.rows() as f64 / columns.len() as f64;
    let level = small.map_or(1.0, |(square, _)| square.max(bearable));
    let softness: Vec<f64> = squares().map(|square| (level / square).clamp(1e-300, 1.0)).collect();
    let total: f64 = columns.iter().map(|(sum, _)| sum).sum();
    let softened: f64 = columns.iter().zip(&softness).map(|((sum, _), soft)| sum * soft).sum();
    if total > WORTHWHILE * softened { softness } else { Vec::new() }
}
