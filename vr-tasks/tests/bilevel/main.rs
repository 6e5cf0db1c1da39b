//! Tuning and cleaning, on data whose truth is known.

mod clean;
mod runs;
mod tune;

use vr_datasets::Dataset;
use vr_datasets::generate::Generator;
use vr_matrix::{Dense, Matrix};
use vr_tasks::{
    Cleaned, Control, Fitted, Metrics, Model, PenaltyRange, Settings, TaskError, Training,
};

/// Training, validation and test rows of one planted model; a regression for 0 `classes`.
fn three_parts(generator: Generator, classes: usize) -> [Dataset; 3] {
    let planted =
        if classes == 0 { generator.regression() } else { generator.classification(classes) };
    let (data, part) = (planted.unwrap().data, generator.rows as u32 / 3);
    [0, 1, 2].map(|k| data.select(&Vec::from_iter(k * part..(k + 1) * part)))
}

fn small() -> Generator {
    Generator { rows: 900, columns: 6, ..Generator::default() }
}

fn rows(data: &Dataset) -> Training<'_> {
    data.try_into().unwrap()
}

/// The same rows with each value `change`d, given its column.
fn mapped(data: &Dataset, change: impl Fn(usize, f64) -> f64) -> Dataset {
    let (count, columns) = (data.features.rows(), data.features.columns());
    let mut values = vec![0.0; count * columns];
    for (row, values) in values.chunks_mut(columns).enumerate() {
        data.features.row(row).for_each(|column, value| values[column] = value);
        values.iter_mut().enumerate().for_each(|(column, value)| *value = change(column, *value));
    }
    Dataset { features: Matrix::from(Dense::new(count, columns, values).unwrap()), ..data.clone() }
}

fn metrics(model: &Model, data: &Dataset) -> Metrics {
    model
        .predict(data.features.view())
        .unwrap()
        .metrics(data.targets.as_ref().unwrap(), None)
        .unwrap()
}

fn tuned(
    data: &Dataset,
    validation: Option<&Dataset>,
    settings: &Settings,
) -> Result<Fitted, TaskError> {
    vr_tasks::tune(
        rows(data),
        validation.map(rows),
        PenaltyRange::default(),
        settings,
        &mut Control::default(),
    )
}

fn cleaned(
    data: &Dataset,
    validation: &Dataset,
    settings: &Settings,
) -> Result<Cleaned, TaskError> {
    vr_tasks::clean(rows(data), rows(validation), settings, &mut Control::default())
}

fn fitted(data: &Dataset, settings: &Settings) -> Model {
    vr_tasks::fit(rows(data), settings, &mut Control::default()).unwrap().model.unwrap()
}

#[track_caller]
fn assert_same_layer(found: &Model, expected: &Model, tolerance: f64) {
    let [found, expected] = [found, expected].map(|model| {
        [model.layers[0].weights.concat(), model.layers[0].intercept.clone()].concat()
    });
    assert!(
        found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {expected:?}"
    );
}
