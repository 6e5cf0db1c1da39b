//! Python functions as oracles.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use vr_core::rand::RngExt;
use vr_core::{Generator, Oracle, draw_indices};

/// `gradient(x, batch)` and `loss(x, batch)`. A solver knows no exceptions, so the first one is
/// kept here and cancels the run. From then on Python is not called, and every answer is NaN.
pub struct Callbacks<'py> {
    pub gradient: Bound<'py, PyAny>,
    pub loss: Option<Bound<'py, PyAny>>,
    pub raised: OnceCell<PyErr>,
    pub cancel: Arc<AtomicBool>,
}

impl<'py> Callbacks<'py> {
    fn attempt<T>(&self, call: impl FnOnce(Python<'py>) -> PyResult<T>) -> Option<T> {
        if self.raised.get().is_some() {
            return None;
        }
        let result = call(self.gradient.py());
        result
            .map_err(|error| {
                self.raised.get_or_init(|| error);
                self.cancel.store(true, Ordering::Relaxed);
            })
            .ok()
    }

    fn add_gradient(&self, batch: Option<&Bound<PyAny>>, x: &[f64], weight: f64, out: &mut [f64]) {
        let added = self.attempt(|py| {
            let gradient = self.gradient.call1((PyArray1::from_slice(py, x), batch))?;
            let gradient = gradient.extract::<PyReadonlyArray1<f64>>()?;
            out.iter_mut().zip(gradient.as_array()).for_each(|(out, g)| *out += weight * g);
            Ok(())
        });
        added.unwrap_or_else(|| out.fill(f64::NAN));
    }

    fn loss(&self, batch: Option<&Bound<PyAny>>, x: &[f64]) -> Option<f64> {
        let loss = self.loss.as_ref()?;
        let value = self.attempt(|py| loss.call1((PyArray1::from_slice(py, x), batch))?.extract());
        Some(value.unwrap_or(f64::NAN))
    }
}

/// A mean of `terms` functions. A batch is an array of their indices.
pub struct Sum<'a, 'py> {
    pub callbacks: &'a Callbacks<'py>,
    pub terms: u32,
}

impl<'py> Sum<'_, 'py> {
    fn array(&self, indices: impl Iterator<Item = u32>) -> Bound<'py, PyAny> {
        PyArray1::from_iter(self.callbacks.gradient.py(), indices.map(i64::from)).into_any()
    }
}

impl Oracle for Sum<'_, '_> {
    type Batch = Vec<u32>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, self.terms, size, batch);
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, x: &[f64], weight: f64, out: &mut [f64]) {
        self.callbacks.add_gradient(Some(&self.array(batch.iter().copied())), x, weight, out);
    }

    fn batch_loss(&mut self, batch: &Vec<u32>, x: &[f64]) -> Option<f64> {
        self.callbacks.loss(Some(&self.array(batch.iter().copied())), x)
    }

    fn terms(&self) -> Option<usize> {
        Some(self.terms as usize)
    }

    fn exact_objective(&mut self, x: &[f64]) -> Option<f64> {
        self.callbacks.loss(Some(&self.array(0..self.terms)), x)
    }

    fn exact_gradient(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out.fill(0.0);
        self.callbacks.add_gradient(Some(&self.array(0..self.terms)), x, 1.0, out);
        true
    }
}

/// An expectation. A batch is whatever `draw(seed, size)` returns.
pub struct Stream<'a, 'py> {
    pub callbacks: &'a Callbacks<'py>,
    pub draw: Bound<'py, PyAny>,
}

impl<'py> Oracle for Stream<'_, 'py> {
    type Batch = Option<Bound<'py, PyAny>>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Self::Batch) {
        *batch = self.callbacks.attempt(|_| self.draw.call1((generator.random::<u64>(), size)));
    }

    fn add_gradient(&mut self, batch: &Self::Batch, x: &[f64], weight: f64, out: &mut [f64]) {
        self.callbacks.add_gradient(batch.as_ref(), x, weight, out);
    }

    fn batch_loss(&mut self, batch: &Self::Batch, x: &[f64]) -> Option<f64> {
        self.callbacks.loss(batch.as_ref(), x)
    }
}
