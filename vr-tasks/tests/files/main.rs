//! What comes after a fit: the model's file, its predictions and their metrics.

mod metrics;
mod model;
mod saving;

use vr_datasets::{Scaler, Schema, Targets};
use vr_models::{Layer, Loss};
use vr_tasks::Model;

/// A linear model whose scores are its features, for the classes `0..classes`.
fn identity(loss: Loss, classes: usize) -> Model {
    let width = if classes > 2 { classes } else { 1 };
    let unit = |k| (0..width).map(|j| f64::from(j == k)).collect();
    Model {
        loss,
        layers: vec![Layer {
            weights: (0..width).map(unit).collect(),
            intercept: vec![0.0; width],
        }],
        classes: Targets::from_numbers((0..classes).map(|k| k as f64).collect()).classes,
        schema: Schema::plain(width, false),
        scaler: Scaler::None,
        training: serde_json::Value::Null,
        penalties: Vec::new(),
        row_weights: Vec::new(),
    }
}
