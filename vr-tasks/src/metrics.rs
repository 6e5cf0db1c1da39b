//! How good some predictions are.

use std::fmt;

use serde::Serialize;
use vr_core::Error;
use vr_datasets::Targets;

use crate::predict::is_probabilistic;
use crate::statistics::Weighted;
use crate::{Predictions, TaskError};

/// The measures that suit a model, weighted by the rows' weights.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Metrics {
    /// The share of rows whose class is right. A class that the model never saw is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// The mean of −ln p(true class), if the model knows every class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The chance that a positive row outscores a negative one; a tie counts half.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    /// The root of the mean squared error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The share of the targets' variance that is explained, if they vary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
    /// How many rows have a class that the model never saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_labels: Option<usize>,
}

impl Predictions {
    /// Scores these predictions against the true `targets`.
    pub fn metrics(
        &self,
        targets: &Targets,
        weights: Option<&[f64]>,
    ) -> Result<Metrics, TaskError> {
        let (rows, truth) = (self.scores().len(), &targets.values);
        Error::unless_length("the list of targets", rows, truth.len())?;
        Error::unless_length("the list of weights", rows, weights.map_or(rows, <[f64]>::len))?;
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let Some(predicted) = self.classes() else {
            let errors = self.scores().zip(truth).map(|(score, y)| score[0] - y);
            let mse = Weighted::new(errors, weight).mean_of(|error| error * error);
            let variance = Weighted::new(truth.iter().copied(), weight).variance();
            let r2 = (variance > 0.0).then(|| 1.0 - mse / variance);
            return Ok(Metrics { rmse: Some(mse.sqrt()), r2, ..Metrics::default() });
        };

        let hits = predicted.zip(truth).map(|(class, &y)| f64::from(class.value == y));
        let mut metrics =
            Metrics { accuracy: Some(Weighted::new(hits, weight).mean()), ..Metrics::default() };
        let known: Vec<usize> =
            truth.iter().filter_map(|&y| position_of(&self.classes, y)).collect();
        if known.len() < rows {
            return Ok(Metrics { unknown_labels: Some(rows - known.len()), ..metrics });
        }
        if is_probabilistic(self.loss) {
            let surprises = self.scores().zip(&known).map(|(scores, &k)| self.surprise(scores, k));
            metrics.log_loss = Some(Weighted::new(surprises, weight).mean());
        }
        if self.classes.len() == 2 {
            let rows = self.scores().zip(known).enumerate();
            metrics.auc = auc(rows.map(|(row, (score, k))| (score[0], k, weight(row))).collect());
        }
        Ok(metrics)
    }
}

/// Where `value` stands among classes that are sorted by value.
pub(crate) fn position_of(classes: &[vr_datasets::Class], value: f64) -> Option<usize> {
    let position = classes.partition_point(|class| class.value < value);
    classes.get(position).filter(|class| class.value == value).map(|_| position)
}

/// From each row's score, class (0 or 1) and weight; `None` if a class is absent.
fn auc(mut rows: Vec<(f64, usize, f64)>) -> Option<f64> {
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut negatives, mut positives, mut ordered_pairs) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let mut mass = [0.0; 2];
        tied.iter().for_each(|&(_, class, weight)| mass[class] += weight);
        ordered_pairs += mass[1] * (negatives + mass[0] / 2.0);
        (negatives, positives) = (negatives + mass[0], positives + mass[1]);
    }
    (negatives * positives > 0.0).then(|| ordered_pairs / (negatives * positives))
}

impl fmt::Display for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = [
            ("accuracy", self.accuracy),
            ("log-loss", self.log_loss),
            ("AUC", self.auc),
            ("RMSE", self.rmse),
            ("R²", self.r2),
        ];
        let show = |(name, value): (&str, Option<f64>)| match value? {
            small if small != 0.0 && small.abs() < 1e-3 => Some(format!("{name} {small:.3e}")),
            value => Some(format!("{name} {value:.4}")),
        };
        let unknown = self.unknown_labels.map(|rows| format!("rows of an unknown class: {rows}"));
        let parts: Vec<String> = named.into_iter().filter_map(show).chain(unknown).collect();
        formatter.write_str(&parts.join(", "))
    }
}
