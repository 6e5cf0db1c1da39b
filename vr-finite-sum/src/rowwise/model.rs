//! The linear model that the steps move: weights and intercepts, on centred rows.

use serde::{Deserialize, Serialize};
use vr_matrix::{Row, add_scaled};
use vr_models::Float;

use super::tuning::{Centre, Tuning};
use super::weights::{Shares, Weights};

/// z = (x − c)ᵀW + b. The centre c goes through `weights` as a second row, so x stays sparse.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Model<W> {
    weights: W,
    centre: Centre,
    /// Empty if the model has none.
    intercepts: Vec<f64>,
    /// Their part of G.
    intercept_average: Vec<f64>,
    intercept_step: f64,
}

impl<W: Weights> Model<W> {
    /// The model that scores raw rows like `start`, a point whose W is already in `weights`.
    pub fn new(weights: W, start: (&[f64], &[f64]), tuning: Tuning) -> Self {
        let Tuning { centre, intercept_step, .. } = tuning;
        let mut intercepts = start.1.to_vec();
        add_centre_scores(&centre, 1.0, start.0, &mut intercepts);
        let intercept_average = vec![0.0; intercepts.len()];
        Self { weights, centre, intercepts, intercept_average, intercept_step }
    }

    /// Writes the scores of the row `x`.
    #[inline(always)]
    pub fn score<F: Float>(&mut self, x: Row<F>, scores: &mut [f64]) {
        for (k, score) in scores.iter_mut().enumerate() {
            *score = self.intercepts.get(k).copied().unwrap_or(0.0);
        }
        self.weights.add_scores(x, 1.0, scores);
        if let Some(centre) = self.centre.row() {
            self.weights.add_scores(centre, -1.0, scores);
        }
    }

    /// One proximal step, after the slopes of the row `x` have moved by `changes`.
    #[inline(always)]
    pub fn step<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares) {
        self.weights.push(x, changes, shares);
        if let Some(centre) = self.centre.row() {
            self.weights.push(centre, changes, shares.negated());
        }
        self.weights.tick(changes.len());
        let intercepts = self.intercepts.iter_mut().zip(&mut self.intercept_average);
        for ((b, average), change) in intercepts.zip(changes) {
            *average += shares.keep * change;
            *b -= self.intercept_step * (*average + shares.kick * change);
        }
    }

    /// Writes the point that scores raw rows like this model.
    pub fn read(&self, point: &mut [f64]) {
        let (weights, intercepts) = point.split_at_mut(point.len() - self.intercepts.len());
        self.weights.read(weights);
        intercepts.copy_from_slice(&self.intercepts);
        add_centre_scores(&self.centre, -1.0, weights, intercepts);
    }

    /// Sets G from the `gradient` of the loss on raw rows, which it overwrites.
    pub fn set_average(&mut self, gradient: &mut [f64]) {
        let width = self.intercepts.len();
        let (of_weights, of_intercepts) = gradient.split_at_mut(gradient.len() - width);
        if let Some(centre) = self.centre.row() {
            centre.for_each(|j, c| {
                add_scaled(-c, of_intercepts, &mut of_weights[j * width..][..width])
            });
        }
        self.weights.set_average(of_weights);
        self.intercept_average.copy_from_slice(of_intercepts);
    }
}

/// `scores` += `sign` · cᵀW.
fn add_centre_scores(centre: &Centre, sign: f64, weights: &[f64], scores: &mut [f64]) {
    let width = scores.len();
    if let Some(centre) = centre.row() {
        centre.for_each(|j, c| add_scaled(sign * c, &weights[j * width..][..width], scores));
    }
}
