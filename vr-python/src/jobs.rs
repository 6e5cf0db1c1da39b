//! The jobs of `vr-tasks`. Each takes its settings as dictionaries, and returns its results as one.

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use serde::Deserialize;
use serde_json::json;
use vr_datasets::{Quoted, Returns};
use vr_tasks::{
    Control, PenaltyRange, PortfolioSettings, Report, RobustSettings, Settings, TaskError, Training,
};

use crate::convert::{exception, from_dict, refusal};
use crate::data::{Checked, Data, Lent};
use crate::features::Float;
use crate::model::Model;
use crate::worker;

/// A job that trains a model, with its own settings.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    Fit {},
    Auc {},
    Robust(RobustSettings),
    Tune(PenaltyRange),
    Clean {},
}

/// What such a job found. Numbers that its model records are not repeated here.
struct Trained {
    report: Report,
    model: Option<vr_tasks::Model>,
    worst_weights: Vec<f64>,
    suspects: Vec<usize>,
}

#[pyfunction]
pub fn train<'py>(
    task: &Bound<'py, PyAny>,
    data: Data,
    validation: Option<Data>,
    settings: &Bound<PyAny>,
    threads: usize,
    start: Option<&Model>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = task.py();
    let job = Job { task: from_dict(task)?, settings: from_dict(settings)?, threads, start };
    let (trained, notices) = match data.features.is_f32() {
        true => job.lend::<f32>(py, &data, validation.as_ref())?,
        false => job.lend::<f64>(py, &data, validation.as_ref())?,
    };
    let results = PyDict::new(py);
    results.set_item("report", report(py, &trained.report, notices)?)?;
    results.set_item("model", trained.model.map(Model))?;
    results.set_item("worst_weights", trained.worst_weights.into_pyarray(py))?;
    results.set_item("suspects", trained.suspects)?;
    Ok(results)
}

struct Job<'a> {
    task: Task,
    settings: Settings,
    threads: usize,
    start: Option<&'a Model>,
}

impl Job<'_> {
    fn lend<F: Float>(
        &self,
        py: Python,
        data: &Data,
        validation: Option<&Data>,
    ) -> PyResult<(Trained, Vec<String>)> {
        let run = |data: &Lent<F>, validation: Option<&Lent<F>>| {
            worker::run(py, self.threads, |control| {
                let data = data.check("X")?;
                let held_out = validation.map(|rows| rows.check("the validation X")).transpose()?;
                let held_out = held_out.as_ref().map(Checked::training);
                self.solve(data.training(), held_out, control).map_err(exception)
            })
        };
        data.lend(|data| match validation {
            Some(rows) => rows.lend(|rows| run(&data, Some(&rows))),
            None => run(&data, None),
        })
    }

    fn solve<F: Float>(
        &self,
        data: Training<F>,
        validation: Option<Training<F>>,
        control: &mut Control,
    ) -> Result<Trained, TaskError> {
        control.start = self.start.and_then(Model::only_layer).cloned();
        let (settings, mut worst_weights, mut suspects) = (&self.settings, Vec::new(), Vec::new());
        let (report, model) = match self.task {
            Task::Fit {} => vr_tasks::fit(data, settings, control).map(|f| (f.report, f.model))?,
            Task::Auc {} => vr_tasks::auc(data, settings, control).map(|r| (r.report, r.model))?,
            Task::Robust(adversary) => {
                let hardened = vr_tasks::robust(data, &adversary, settings, control)?;
                worst_weights = hardened.worst_case.map_or(worst_weights, |worst| worst.weights);
                (hardened.report, hardened.model)
            }
            Task::Tune(range) => {
                let tuned = vr_tasks::tune(data, validation, range, settings, control)?;
                (tuned.report, tuned.model)
            }
            Task::Clean {} => {
                let trusted = validation.ok_or(TaskError::Validation("there is none".into()))?;
                let cleaned = vr_tasks::clean(data, trusted, settings, control)?;
                suspects.extend(cleaned.suspects.iter().map(|suspect| suspect.row));
                (cleaned.report, cleaned.model)
            }
        };
        Ok(Trained { report, model, worst_weights, suspects })
    }
}

#[pyfunction]
pub fn portfolio<'py>(
    assets: Vec<String>,
    values: PyReadonlyArray1<'py, f64>,
    are_prices: bool,
    own: &Bound<PyAny>,
    settings: &Bound<PyAny>,
    threads: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let (own, settings): (PortfolioSettings, Settings) = (from_dict(own)?, from_dict(settings)?);
    let (py, values) = (values.py(), values.to_vec()?);
    let quoted = if are_prices { Quoted::Prices } else { Quoted::Returns };
    let ((found, changes), notices) = worker::run(py, threads, |control| {
        let returns = Returns::<f64>::new(assets, values, quoted).map_err(refusal)?;
        let found = vr_tasks::portfolio(&returns, &own, &settings, control).map_err(exception)?;
        Ok((found, returns.notices))
    })?;
    let results = json!({ "portfolio": found.portfolio, "changes": changes });
    let results = pythonize(py, &results)?.cast_into::<PyDict>()?;
    results.set_item("report", report(py, &found.report, notices)?)?;
    Ok(results)
}

fn report<'py>(
    py: Python<'py>,
    report: &Report,
    notices: Vec<String>,
) -> PyResult<Bound<'py, PyAny>> {
    let report = pythonize(py, report)?;
    report.set_item("notices", notices)?;
    Ok(report)
}
