//! The data of a job, and the loss and targets that follow from it.

use vr_datasets::{Class, Dataset, Schema, TargetKind, Targets};
use vr_matrix::Matrix;
use vr_models::Float;

use super::LossKind;
use crate::metrics::position_of;
use crate::{Control, TaskError};

/// Consecutive integers are taken for classes up to this many.
const MOST_INTEGER_CLASSES: usize = 20;

/// Training data. A reference to a [`Dataset`] with targets converts into it.
#[derive(Debug, Clone)]
pub struct Training<'a, F: Float = f64> {
    /// One row for each sample. If it is owned, scaling it and dropping its zeros need no copy.
    pub features: Matrix<'a, F>,
    /// One for each row.
    pub targets: &'a Targets,
    /// One for each row, or none if all count the same.
    pub weights: Option<&'a [f64]>,
    /// How a file became the features.
    pub schema: &'a Schema,
}

impl<'a, F: Float> TryFrom<&'a Dataset<F>> for Training<'a, F> {
    type Error = TaskError;

    fn try_from(data: &'a Dataset<F>) -> Result<Self, TaskError> {
        Ok(Self {
            features: data.features.view(),
            targets: data.targets.as_ref().ok_or(TaskError::NoTargets)?,
            weights: data.weights.as_deref(),
            schema: &data.schema,
        })
    }
}

/// Targets as a loss reads them.
pub(super) struct Encoded<F> {
    pub(super) targets: Vec<F>,
    pub(super) outputs: usize,
    /// Empty for a regression.
    pub(super) classes: Vec<Class>,
}

impl<F: Float> Training<'_, F> {
    /// The loss to use, announced unless it is the one `given`.
    pub(super) fn loss(&self, given: Option<LossKind>, control: &mut Control) -> LossKind {
        match given {
            // Softmax over two classes is logistic regression with a second, redundant output.
            Some(loss) if loss != LossKind::Softmax || self.targets.classes.len() != 2 => loss,
            _ => {
                let (loss, reason) = self.default_loss();
                control.notice(format!("loss {loss}, for {reason}"));
                loss
            }
        }
    }

    /// The loss that suits the targets, and why.
    fn default_loss(&self) -> (LossKind, String) {
        let Targets { kind, classes, .. } = self.targets;
        let count = classes.len();
        let is_consecutive = (1..=MOST_INTEGER_CLASSES).contains(&count)
            && classes[0].value.fract() == 0.0
            && classes.windows(2).all(|pair| pair[1].value - pair[0].value == 1.0);
        match count {
            2 => (
                LossKind::Logistic,
                format!("two classes, of which {} is positive", classes[1].label),
            ),
            _ if is_consecutive || *kind != TargetKind::Numbers && count > 0 => {
                (LossKind::Softmax, format!("{count} classes"))
            }
            _ => (LossKind::Squared, "numeric targets".into()),
        }
    }

    pub(super) fn encode(&self, loss: LossKind) -> Result<Encoded<F>, TaskError> {
        let Targets { kind, values, classes } = self.targets;
        let refuse = |needed, found| Err(TaskError::Targets { loss: loss.name(), needed, found });
        if !loss.at_scale(1.0).classifies() {
            if *kind == TargetKind::Text {
                return refuse("numbers", "text".into());
            }
            let targets = values.iter().map(|&y| F::of(y)).collect();
            return Ok(Encoded { targets, outputs: 1, classes: Vec::new() });
        }
        let outputs = match (classes.len(), loss) {
            (0, _) => return refuse("classes", "measurements".into()),
            (1, _) => return Err(TaskError::OneClass(classes[0].label.clone())),
            (2, LossKind::Logistic | LossKind::SquaredHinge) => 1,
            (many, LossKind::Logistic) => {
                return refuse("two classes", format!("of {many} classes; choose softmax"));
            }
            (many, _) => many,
        };
        let code = |&y: &f64| {
            let position = position_of(classes, y).map_or(f64::NAN, |position| position as f64);
            F::of(if outputs == 1 { 2.0 * position - 1.0 } else { position })
        };
        Ok(Encoded {
            targets: values.iter().map(code).collect(),
            outputs,
            classes: classes.clone(),
        })
    }
}
