//! The best penalty that all columns share, around which the jobs' defaults are set.

use vr_core::Status;
use vr_models::Float;

use super::{Knobs, Setup};
use crate::{Control, TaskError};

/// The search starts where the penalty is this share of a column's own curvature.
const FIRST: f64 = 0.01;
/// Each trial changes the penalty by this factor.
const STRIDE: f64 = 5.0;
const MOST_TRIALS: usize = 30;
/// A slope below this share of the validation loss, for each factor of e, is a plateau.
const PLATEAU: f64 = 1e-3;
const ACCURACY: f64 = 0.03;

impl<F: Float> Setup<'_, F> {
    /// For each column, the mean square by which its stored values vary. A penalty in these units
    /// does not depend on the column's scale, and does not favour a column for being rare.
    pub(crate) fn column_units(&self) -> Vec<f64> {
        let matrix = self.parts[0].samples.matrix();
        let mut stored = vec![0_u32; matrix.columns()];
        for row in 0..matrix.rows() {
            matrix.row(row).for_each(|column, value| stored[column] += u32::from(!value.is_zero()));
        }
        let spreads = self.standard.curvatures(None).into_iter().step_by(self.shape.width);
        let unit = |(spread, stored): (f64, u32)| match stored {
            0 => spread,
            _ => spread * matrix.rows() as f64 / f64::from(stored),
        };
        spreads.zip(stored).map(unit).collect()
    }

    /// The c for which the penalties c·`units` give about the least validation loss. It walks
    /// down from large ones, which are quick to solve for, and stops on a plateau once c is below
    /// `plateau_below`. `None` if it was cancelled.
    pub(crate) fn shared_penalty(
        &mut self,
        units: &[f64],
        plateau_below: f64,
        control: &Control,
    ) -> Result<Option<f64>, TaskError> {
        let mut problem =
            self.problem(self.parts, Knobs::Penalties { units: units.to_vec() }, None, control)?;
        let (mut level, mut y, mut last) = (FIRST.ln(), self.start(), None::<(f64, f64)>);
        for _ in 0..MOST_TRIALS {
            let found =
                match problem.hypergradient(&vec![F::of(level); units.len()], &y, ACCURACY)? {
                    Ok(found) => found,
                    Err(Status::Interrupted) => return Ok(None),
                    Err(_) => return Ok(Some(last.map_or(level, |(level, _)| level).exp())),
                };
            self.extra_gradients += found.samples;
            let slope: f64 = found.gradient.iter().sum();
            if let Some((last_level, last_slope)) = last {
                if slope * last_slope <= 0.0 {
                    level += (last_level - level) * slope / (slope - last_slope);
                    break;
                }
                let is_flat = slope.abs() < last_slope.abs().min(PLATEAU * found.objective);
                let is_negligible =
                    level.exp() * (self.parts[0].len() as f64) < 1e-3 * plateau_below;
                if is_flat && (slope < 0.0 || level.exp() < plateau_below) || is_negligible {
                    break;
                }
            } else if slope == 0.0 {
                break;
            }
            (last, y) = (Some((level, slope)), found.y.to_vec());
            level -= STRIDE.ln().copysign(slope);
        }
        Ok(Some(level.exp()))
    }
}
