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
            let rows = rows.map(|(row, (score, k))| (score[0], k == 1, weight(row)));
            metrics.auc = Ranking::new(rows).auc();
        }
        Ok(metrics)
    }
}

/// Where `value` stands among classes that are sorted by value.
pub(crate) fn position_of(classes: &[vr_datasets::Class], value: f64) -> Option<usize> {
    let position = classes.partition_point(|class| class.value < value);
    classes.get(position).filter(|class| class.value == value).map(|_| position)
}

/// The distinct scores of some rows in rising order, with the weight of the negative and of the
/// positive rows at each.
pub(crate) struct Ranking(Vec<(f64, [f64; 2])>);

impl Ranking {
    /// From each row's score, whether it is positive, and its weight.
    pub(crate) fn new(rows: impl Iterator<Item = (f64, bool, f64)>) -> Self {
        let masses = |is_positive, weight| if is_positive { [0.0, weight] } else { [weight, 0.0] };
        let weighty = rows.filter(|&(.., weight)| weight > 0.0);
        let mut levels: Vec<_> = weighty
            .map(|(score, is_positive, weight)| (score, masses(is_positive, weight)))
            .collect();
        levels.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        levels.dedup_by(|(score, more), (kept, mass)| {
            if score == kept {
                *mass = [mass[0] + more[0], mass[1] + more[1]];
            }
            score == kept
        });
        Self(levels)
    }

    /// `None` if a class is absent.
    pub(crate) fn auc(&self) -> Option<f64> {
        let (mut negatives, mut positives, mut ordered_pairs) = (0.0, 0.0, 0.0);
        for (_, mass) in &self.0 {
            ordered_pairs += mass[1] * (negatives + mass[0] / 2.0);
            (negatives, positives) = (negatives + mass[0], positives + mass[1]);
        }
        let pairs = negatives * positives;
        (pairs > 0.0).then(|| (ordered_pairs / pairs).min(1.0))
    }

    /// The cut between two scores above which lies about as much weight as is positive. If all
    /// scores are equal, it gives them to the larger class.
    pub(crate) fn threshold(&self) -> f64 {
        let total = |class: usize| self.0.iter().map(|(_, mass)| mass[class]).sum::<f64>();
        let (negatives, mut below) = (total(0), 0.0);
        let cuts = self.0.windows(2).map(|pair| {
            below += pair[0].1[0] + pair[0].1[1];
            ((below - negatives).abs(), pair[0].0.midpoint(pair[1].0))
        });
        let only = self.0.first().map_or(0.0, |level| level.0);
        let best = cuts.min_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(only + (negatives - total(1)), |(_, cut)| cut)
    }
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
