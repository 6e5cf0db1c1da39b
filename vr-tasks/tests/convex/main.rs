//! AUC, robust training and portfolios, judged by objectives that are computed here in plain code.

mod auc;
mod portfolio;
mod robust;
mod stochastic;

use vr_datasets::generate::Generator;
use vr_datasets::{Dataset, Schema, Targets};
use vr_matrix::Dense;
use vr_tasks::{Control, Model, Report, Settings, Status};

fn dataset(columns: usize, values: Vec<f64>, targets: Vec<f64>) -> Dataset {
    Dataset {
        features: Dense::new(targets.len(), columns, values).unwrap().into(),
        targets: Some(Targets::from_numbers(targets)),
        weights: None,
        schema: Schema::plain(columns, false),
        notices: Vec::new(),
    }
}

/// Two noisy classes, with uneven weights of which some are zero.
fn weighted(rows: usize, columns: usize, nonzeros_per_row: Option<usize>) -> Dataset {
    let generator = Generator { rows, columns, nonzeros_per_row, noise: 0.7, ..Default::default() };
    let data = generator.classification(2).unwrap().data;
    let targets = &data.targets.as_ref().unwrap().values;
    let weight = |(row, y): (usize, &f64)| (row % 4) as f64 * if *y > 0.0 { 1.0 } else { 3.0 };
    Dataset { weights: Some(targets.iter().enumerate().map(weight).collect()), ..data }
}

/// Dense `data` in units from a thousandth to a million, and far from zero.
fn unscaled(data: Dataset) -> Dataset {
    let (rows, columns) = (data.features.rows(), data.features.columns());
    let change =
        |(at, x): (usize, &f64)| 10_f64.powi(3 * (at % columns % 4) as i32 - 3) * (x + 50.0);
    let values: Vec<f64> = data.features.values().iter().enumerate().map(change).collect();
    Dataset { features: Dense::new(rows, columns, values).unwrap().into(), ..data }
}

fn shares(data: &Dataset) -> Vec<f64> {
    let weights = data.weights.clone().unwrap_or(vec![1.0; data.features.rows()]);
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

fn ridge(model: &Model) -> f64 {
    let squares: f64 = model.layers[0].weights.concat().iter().map(|w| w * w).sum();
    0.5 * model.training["l2"].as_f64().unwrap() * squares
}

fn stopping(tolerance: f64, passes: Option<f64>) -> Settings {
    Settings { tolerance: Some(tolerance), passes, ..Settings::default() }
}

/// Runs cut short at many budgets must bound their distance from the `least` objective.
#[track_caller]
fn assert_gaps_are_true(least: f64, run: impl Fn(&Settings) -> Report) {
    for passes in [1.0, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0, 30.0] {
        let Report { objective, gap, .. } = run(&stopping(1e-12, Some(passes)));
        let (excess, gap) = (objective.unwrap() - least, gap.unwrap());
        assert!(excess <= gap + 1e-13 * least.abs(), "{excess} > {gap} after {passes} passes");
    }
}

/// A run that is saved after some `passes` and resumed must end where an unbroken one does.
#[track_caller]
fn assert_resumes<T: PartialEq + std::fmt::Debug>(
    passes: f64,
    run: impl Fn(&Settings, &mut Control) -> (Status, T),
) {
    let folder = tempfile::tempdir().unwrap();
    let file = Some(folder.path().join("run"));
    let cut = Settings { passes: Some(passes), ..Settings::default() };
    let first = run(&cut, &mut Control { checkpoint: file.clone(), ..Control::default() });
    assert_eq!(first.0, Status::NotConverged);
    let resumed = run(&Settings::default(), &mut Control { resume: file, ..Control::default() });
    assert_eq!(resumed, run(&Settings::default(), &mut Control::default()));
    assert_eq!(resumed.0, Status::Converged);
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}
