//! The rows of the upper level.

use vr_core::Error;
use vr_datasets::{Class, Split, TargetKind};
use vr_models::Float;

use crate::job::{Prepared, Rows};
use crate::metrics::position_of;
use crate::{TaskError, Training};

/// The share of the rows that is held out.
const HELD_OUT: f64 = 0.25;

/// `validation`, scaled and encoded as the training rows of `data` were.
pub(crate) fn validation_rows<'a, F: Float>(
    data: &Prepared<F>,
    validation: Training<'a, F>,
) -> Result<Rows<'a, F>, TaskError> {
    let (Training { features, targets, weights, .. }, columns) =
        (validation, data.rows.matrix.columns());
    let refuse = |cause: String| Err(TaskError::Validation(cause));
    if features.columns() != columns {
        return refuse(format!(
            "it has {} columns, and the training data {columns}",
            features.columns()
        ));
    }
    if features.rows() == 0 {
        return refuse("it has no rows".into());
    }
    Error::unless_length("the list of validation targets", features.rows(), targets.values.len())?;
    let is_text = targets.kind == TargetKind::Text;
    if is_text && data.classes.is_empty() {
        return refuse("its targets are text, and those of the training data numbers".into());
    }
    // Two lists of names need not number them alike.
    let named = |class: &Class| data.classes.iter().position(|known| known.label == class.label);
    let renumbered: Vec<_> = targets.classes.iter().filter(|_| is_text).map(named).collect();
    let mut codes = Vec::with_capacity(targets.values.len());
    for (row, &y) in targets.values.iter().enumerate() {
        let own = || position_of(&targets.classes, y);
        let position = match () {
            () if data.classes.is_empty() => {
                codes.push(F::of(y));
                continue;
            }
            () if is_text => own().and_then(|own| renumbered[own]),
            () => position_of(&data.classes, y),
        };
        let Some(position) = position.map(|position| position as f64) else {
            let label = own().map_or(y.to_string(), |own| targets.classes[own].label.clone());
            return refuse(format!(
                "row {} has the class {label}, which no training row has",
                row + 1
            ));
        };
        codes.push(F::of(if data.outputs == 1 { 2.0 * position - 1.0 } else { position }));
    }
    Ok(Rows::new(data.scaler.apply(features)?, codes, weights, data.outputs))
}

/// A seeded split of the rows that have weight. Every class keeps a training row, because an
/// intercept without one would have no minimiser.
pub(crate) fn holdout<F: Float>(data: &Prepared<F>, seed: u64) -> Result<Split, TaskError> {
    let Rows { targets, weights, .. } = &data.rows;
    let counts = |&row: &u32| weights.as_ref().is_none_or(|all| all[row as usize] > F::zero());
    let rows: Vec<u32> = (0..targets.len() as u32).filter(counts).collect();
    let too_few =
        || TaskError::Validation("there is none, and too few rows to hold any out".into());
    let mut split = Split::holdout(rows.len(), HELD_OUT, seed).map_err(|_| too_few())?;
    split.train.iter_mut().chain(&mut split.test).for_each(|row| *row = rows[*row as usize]);
    if !data.classes.is_empty() {
        let class = |row: u32| targets[row as usize].wide().max(0.0) as usize;
        let mut is_trained = vec![false; data.classes.len()];
        split.train.iter().for_each(|&row| is_trained[class(row)] = true);
        let is_first = |row: &mut u32| !std::mem::replace(&mut is_trained[class(*row)], true);
        split.train.extend(split.test.extract_if(.., is_first));
    }
    if split.test.is_empty() { Err(too_few()) } else { Ok(split) }
}
