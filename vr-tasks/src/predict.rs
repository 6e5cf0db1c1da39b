//! A model's answers on new rows.

use vr_datasets::Class;
use vr_matrix::Matrix;
use vr_models::Loss;

use crate::{Model, TaskError};

/// The scores of a model on some rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    pub(crate) loss: Loss,
    pub(crate) classes: Vec<Class>,
    outputs: usize,
    scores: Vec<f64>,
}

impl Model {
    /// Scales `features` as in training, and scores each row. Read them with
    /// [`vr_datasets::read_like`] and this model's schema.
    pub fn predict(&self, features: Matrix) -> Result<Predictions, TaskError> {
        let (architecture, x) = self.packed()?;
        vr_core::Error::unless_length("each row", architecture.inputs(), features.columns())?;
        let (scores, outputs) =
            (architecture.scores(&x, &self.scaler.apply(features)?), architecture.outputs());
        match scores.iter().position(|score| !score.is_finite()) {
            Some(at) => Err(TaskError::Scores(at / outputs + 1)),
            None => {
                Ok(Predictions { loss: self.loss, classes: self.classes.clone(), outputs, scores })
            }
        }
    }

    /// Whether its scores are log-odds, and so give probabilities.
    pub fn has_probabilities(&self) -> bool {
        is_probabilistic(self.loss)
    }
}

impl Predictions {
    /// Each row's scores: the predicted value, a margin for the second of two classes, or one
    /// score for each of more classes.
    pub fn scores(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.scores.chunks_exact(self.outputs)
    }

    /// Each row's most likely class, unless the model is a regression.
    pub fn classes(&self) -> Option<impl Iterator<Item = &Class>> {
        let classes = self.scores().map(move |scores| &self.classes[best_class(scores)]);
        (!self.classes.is_empty()).then_some(classes)
    }

    /// Each row's probability for each class, if the loss is logistic or softmax.
    pub fn probabilities(&self) -> Option<impl Iterator<Item = Vec<f64>>> {
        let row =
            |scores| (0..self.classes.len()).map(|k| (-self.surprise(scores, k)).exp()).collect();
        is_probabilistic(self.loss).then(|| self.scores().map(row))
    }

    /// −ln of the probability that `scores` give the class at position `class`.
    pub(crate) fn surprise(&self, scores: &[f64], class: usize) -> f64 {
        match *scores {
            [margin] => Loss::Logistic.value(margin, if class == 1 { 1.0 } else { -1.0 }),
            _ => Loss::Softmax.row_value(scores, class as f64),
        }
    }
}

/// The position of the first of the highest scores.
pub(crate) fn likeliest<F: PartialOrd>(scores: &[F]) -> usize {
    (0..scores.len()).fold(0, |best, k| if scores[k] > scores[best] { k } else { best })
}

pub(crate) fn is_probabilistic(loss: Loss) -> bool {
    matches!(loss, Loss::Logistic | Loss::Softmax)
}

/// The position of the class that one row's `scores` predict.
pub(crate) fn best_class(scores: &[f64]) -> usize {
    if let [margin] = *scores { usize::from(margin > 0.0) } else { likeliest(scores) }
}
