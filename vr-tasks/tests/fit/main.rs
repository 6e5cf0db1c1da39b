//! Fits by the recursive methods, judged by an objective that is computed here from the model.

mod constrained;
mod defaults;
mod unscaled;
mod warm;

use vr_core::Preset;
use vr_datasets::generate::Generator;
use vr_datasets::{Dataset, Schema, Targets};
use vr_matrix::{Dense, Matrix};
use vr_models::Float;
use vr_tasks::{Control, Fitted, MethodKind, Model, Settings, TaskError, fit};

fn dataset(columns: usize, values: Vec<f64>, targets: Vec<f64>) -> Dataset {
    Dataset {
        features: Dense::new(targets.len(), columns, values).unwrap().into(),
        targets: Some(Targets::from_numbers(targets)),
        weights: None,
        schema: Schema::plain(columns, false),
        notices: Vec::new(),
    }
}

fn generator(rows: usize, columns: usize) -> Generator {
    Generator { rows, columns, ..Generator::default() }
}

/// `data` with `change(column, value)` applied to its features.
fn with_columns(data: &Dataset, change: impl Fn(usize, f64) -> f64) -> Dataset {
    let columns = data.features.columns();
    let values = data.features.values().iter().enumerate();
    let values: Vec<f64> = values.map(|(at, &value)| change(at % columns, value)).collect();
    let features = Matrix::from(Dense::new(data.features.rows(), columns, values).unwrap());
    Dataset { features, ..data.clone() }
}

fn by(preset: Preset) -> Settings {
    Settings { method: MethodKind::Recursive(preset), ..Settings::default() }
}

fn try_fit<F: Float>(data: &Dataset<F>, settings: &Settings) -> Result<Fitted, TaskError> {
    fit(data.try_into()?, settings, &mut Control::default())
}

fn run<F: Float>(data: &Dataset<F>, settings: &Settings) -> Fitted {
    try_fit(data, settings).unwrap()
}

fn weights(model: &Model) -> Vec<f64> {
    model.layers.iter().flat_map(|layer| layer.weights.concat()).collect()
}

/// The stated objective of a saved model on unweighted data.
fn objective(model: &Model, data: &Dataset) -> f64 {
    let predictions = model.predict(data.features.view()).unwrap();
    let targets = &data.targets.as_ref().unwrap().values;
    let code = |y: f64| if model.classes.len() == 2 { 2.0 * y - 1.0 } else { y };
    let losses = predictions.scores().zip(targets).map(|(z, &y)| model.loss.row_value(z, code(y)));
    let [l2, l1] = ["l2", "l1"].map(|name| model.training[name].as_f64().unwrap());
    let penalty = weights(model).iter().map(|w| l2 * w * w / 2.0 + l1 * w.abs()).sum::<f64>();
    losses.sum::<f64>() / targets.len() as f64 + penalty
}
