//! Settings from Python, and errors to it.

use std::fmt::Display;
use std::io;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pythonize::Depythonizer;
use serde::de::DeserializeOwned;
use vr_tasks::TaskError;

/// Reads settings from a dictionary. An error names the entry.
pub fn from_dict<T: DeserializeOwned>(dict: &Bound<PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut Depythonizer::from_object(dict)).map_err(refusal)
}

/// Bad input.
pub fn refusal(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// The exception that Python's own functions would raise.
pub fn exception(error: TaskError) -> PyErr {
    match &error {
        TaskError::Io { source, .. } => io::Error::new(source.kind(), error.to_string()).into(),
        TaskError::Memory(_) => PyMemoryError::new_err(error.to_string()),
        _ => refusal(error),
    }
}
