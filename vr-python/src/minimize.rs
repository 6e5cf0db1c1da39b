//! Any method on a gradient that is written in Python.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use serde_json::json;
use vr_core::{
    BatchSize, Budget, Limits, Oracle, Outcome, Preset, Problem, Recursive, Run, generator,
};
use vr_datasets::limits::has_room_for;
use vr_finite_sum::general::{AverageGradient, Svrg};
use vr_finite_sum::rowwise::Algorithm;
use vr_mirror::{AnyStep, Geometry, Penalty};
use vr_tasks::{MethodKind, Settings, TaskError};

use crate::convert::{exception, from_dict, refusal};
use crate::oracles::{Callbacks, Stream, Sum};

/// Where batches come from.
#[derive(FromPyObject)]
pub enum Source<'py> {
    Terms(u32),
    Draw(Bound<'py, PyAny>),
}

#[pyfunction]
pub fn minimize<'py>(
    gradient: Bound<'py, PyAny>,
    loss: Option<Bound<'py, PyAny>>,
    source: Source<'py>,
    start: PyReadonlyArray1<f64>,
    settings: &Bound<PyAny>,
    budgets: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, start, settings) = (gradient.py(), start.to_vec()?, from_dict::<Settings>(settings)?);
    // Here every method takes a constraint, which in a fit only the recursive ones do.
    Settings { constraint: None, ..settings.clone() }.check().map_err(exception)?;
    let callbacks = &Callbacks { gradient, loss, raised: <_>::default(), cancel: <_>::default() };
    let Budgets { steps } = from_dict(budgets)?;
    let mut limits = Limits::new(Budget::Steps(steps.unwrap_or(u64::MAX)))
        .tolerance(settings.tolerance.unwrap_or(0.0))
        .cancel_on(callbacks.cancel.clone());
    if let Some(passes) = settings.passes {
        limits = limits.and(Budget::Passes(passes));
    }

    let job = Job { start: &start, settings: &settings, limits: &limits };
    let outcome = match (settings.method, source) {
        (MethodKind::Recursive(preset), Source::Terms(terms)) => {
            job.recursive(Sum { callbacks, terms }, preset)
        }
        (MethodKind::Recursive(preset), Source::Draw(draw)) => {
            job.recursive(Stream { callbacks, draw }, preset)
        }
        (MethodKind::Rowwise(algorithm), Source::Terms(terms)) => {
            job.termwise(Sum { callbacks, terms }, algorithm)
        }
        (MethodKind::Rowwise(_), _) => {
            return Err(refusal(format!("{} needs a finite sum; give n", settings.method)));
        }
        (method, _) => return Err(refusal(format!("{method} needs a linear model"))),
    };
    if let Some(error) = callbacks.raised.get() {
        return Err(error.clone_ref(py));
    }

    let Outcome { status, x, assessment, work, .. } = outcome.map_err(exception)?;
    let results = json!({
        "status": status,
        "fun": assessment.objective,
        "gradient_norm": assessment.gradient_norm,
        "nit": work.steps,
        "samples": work.samples,
        "gradients": work.gradients,
        "extra_gradients": work.extra_gradients,
    });
    let results = pythonize(py, &results)?.cast_into::<PyDict>()?;
    results.set_item("x", PyArray1::from_slice(py, x.as_slice()))?;
    Ok(results)
}

#[derive(serde::Deserialize)]
struct Budgets {
    steps: Option<u64>,
}

struct Job<'a> {
    start: &'a [f64],
    settings: &'a Settings,
    limits: &'a Limits,
}

impl Job<'_> {
    fn problem<O: Oracle>(&self, oracle: O) -> Result<Problem<O, AnyStep>, TaskError> {
        let Settings { l1, constraint, .. } = *self.settings;
        let penalty = l1.filter(|&l1| l1 > 0.0).map_or(Penalty::None, Penalty::L1);
        let set = constraint.map(Into::into).unwrap_or_default();
        Ok(Problem::with_step(oracle, AnyStep::new(Geometry::Euclidean, penalty, set)?))
    }

    fn recursive(&self, oracle: impl Oracle, preset: Preset) -> Result<Outcome, TaskError> {
        let method = self.settings.recursive_method(preset);
        let checkpoint = match method.checkpoint_batch {
            Some(BatchSize::Sampled(size)) => size,
            _ => 0,
        };
        let largest = [method.batch, Some(checkpoint), oracle.terms()].into_iter().flatten().max();
        check_room(largest.unwrap_or(0), 2)?;
        let mut problem = self.problem(oracle)?;
        let solver = Recursive::new(&mut problem, self.start, &method)?;
        Ok(Run::new(solver).advance(&mut problem, self.limits)?)
    }

    fn termwise(&self, sum: Sum, algorithm: Algorithm) -> Result<Outcome, TaskError> {
        let (terms, start, seed) = (sum.terms as usize, self.start, self.settings.seed);
        // SAGA and SAG remember a gradient for each term, and the closing review copies them.
        check_room(terms, if algorithm == Algorithm::Svrg { 1 } else { 2 * start.len() })?;
        let mut problem = self.problem(sum)?;
        let step = match self.settings.step {
            Some(step) => step,
            None => {
                let feasible = problem.start_at(start)?.now;
                problem.probe_step(&feasible, 1, generator(seed, 1)).0
            }
        };
        let solver = match algorithm {
            Algorithm::Saga => AverageGradient::saga(&mut problem, start, step, seed)?,
            Algorithm::Sag => AverageGradient::sag(&mut problem, start, step, seed)?,
            Algorithm::Svrg => {
                let epoch = self.settings.epoch_length.unwrap_or(terms as u64) as f64;
                let solver = Svrg::new(&mut problem, start, step, epoch, seed)?;
                return Ok(Run::new(solver).advance(&mut problem, self.limits)?);
            }
        };
        Ok(Run::new(solver).advance(&mut problem, self.limits)?)
    }
}

/// Running out of memory would abort the interpreter.
fn check_room(count: usize, floats_each: usize) -> Result<(), TaskError> {
    let bytes = (count as u64).saturating_mul(8 * floats_each as u64);
    if has_room_for(bytes) { Ok(()) } else { Err(TaskError::Memory(bytes)) }
}
