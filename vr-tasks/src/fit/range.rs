//! Values whose squares a float cannot hold.

use vr_matrix::Matrix;
use vr_models::Float;

use super::Job;
use crate::TaskError;

/// Refuses a column that is so small that it would pass for zero, unless a penalty makes its
/// weight negligible anyway.
pub(super) fn check_small_columns<F: Float>(job: &Job<F>) -> Result<(), TaskError> {
    let (matrix, least) = (job.samples.matrix(), F::of(1e-150));
    let is_tiny = |value: F| value.abs() < least && !value.is_zero();
    let may_matter = job.penalty.l2 + job.l1 == 0.0 && !least.is_zero();
    if !may_matter || !matrix.values().iter().fold(false, |any, &value| any | is_tiny(value)) {
        return Ok(());
    }
    let mut largest = vec![F::zero(); matrix.columns()];
    for row in 0..matrix.rows() {
        matrix
            .row(row)
            .for_each(|column, value| largest[column] = largest[column].max(value.abs()));
    }
    let column = largest.into_iter().position(is_tiny);
    column.map_or(Ok(()), |column| Err(TaskError::TooSmall(column + 1)))
}

/// Names the largest value, when its square is out of range.
pub(crate) fn too_large<F: Float>(matrix: &Matrix<F>) -> TaskError {
    let (mut row, mut column, mut value) = (0, 0, 0.0_f64);
    for i in 0..matrix.rows() {
        matrix.row(i).for_each(|j, x| {
            if x.wide().abs() > value.abs() {
                (row, column, value) = (i + 1, j + 1, x.wide());
            }
        });
    }
    TaskError::TooLarge { row, column, value, float: std::any::type_name::<F>() }
}
