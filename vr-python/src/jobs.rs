//! The jobs. Each takes its settings as a dictionary, and returns its results as one.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use vr_tasks::{Control, Fitted, Report, Settings};

use crate::convert::{exception, from_dict};
use crate::data::Data;
use crate::features::Float;
use crate::model::Model;
use crate::worker;

type Results<'py> = PyResult<Bound<'py, PyDict>>;

/// Calls a generic function with the float type of `features`.
macro_rules! in_precision {
    ($features:expr, $function:ident $arguments:tt) => {
        if $features.is_f32() { $function::<f32> $arguments } else { $function::<f64> $arguments }
    };
}

#[pyfunction]
pub fn fit<'py>(
    data: Data,
    settings: &Bound<'py, PyAny>,
    threads: usize,
    start: Option<&Model>,
) -> Results<'py> {
    fn job<F: Float>(
        py: Python,
        data: &Data,
        settings: &Settings,
        threads: usize,
        start: Option<&Model>,
    ) -> PyResult<(Fitted, Vec<String>)> {
        data.lend::<F, _>(|data| {
            worker::run(py, threads, |control: &mut Control| {
                control.start = start.and_then(Model::only_layer).cloned();
                data.train(|data| vr_tasks::fit(data, settings, control).map_err(exception))
            })
        })
    }
    let (py, settings) = (settings.py(), from_dict(settings)?);
    let (fitted, notices) =
        in_precision!(data.features, job(py, &data, &settings, threads, start))?;
    results(py, &fitted.report, notices, fitted.model)
}

fn results<'py>(
    py: Python<'py>,
    report: &Report,
    notices: Vec<String>,
    model: Option<vr_tasks::Model>,
) -> Results<'py> {
    let results = pythonize(py, report)?.cast_into::<PyDict>()?;
    results.set_item("notices", notices)?;
    results.set_item("model", model.map(Model))?;
    Ok(results)
}
