//! Which storage of the weights a problem gets, and the copy of the loop that goes with it.

use serde::{Deserialize, Serialize};
use vr_matrix::{Isa, Matrix};
use vr_models::Float;

use super::eager::Eager;
use super::lazy::Lazy;
use super::memory::Memory;
use super::model::Model;
use super::penalty::Net;
use super::reweighted::Reweighted;
use super::scaled::Scaled;
use super::tuning::{GROUP, Tuning};
use crate::LinearProblem;

/// A model in any storage.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum AnyModel {
    Eager(Model<Eager>),
    Lazy(Model<Lazy>),
    Reweighted(Model<Reweighted>),
    Scaled(Model<Scaled>),
}

impl AnyModel {
    /// The model at `start`. With a `given_step`, it follows the printed method exactly.
    pub fn new<F: Float>(
        problem: &LinearProblem<F>,
        start: &[f64],
        tuning: Tuning,
        given_step: Option<f64>,
    ) -> Self {
        let (matrix, width, start) = (problem.matrix(), problem.width(), problem.split(start));
        let net = Net { l1: problem.penalties().l1, l2: problem.penalties().l2 };
        if width == 1 && matches!(matrix, Matrix::Dense(_)) {
            Self::Eager(Model::new(Eager::new(start.0, &tuning.steps, net), start, tuning))
        } else if let Some(step) = tuning.common_step.filter(|_| width == 1)
            && let Some(weights) = Scaled::new(start.0, step, net, problem.rows())
        {
            Self::Scaled(Model::new(weights, start, tuning))
        } else if let Some(step) = given_step {
            let weights = Lazy::new(start.0, width, step, net, problem.rows());
            Self::Lazy(Model::new(weights, start, tuning))
        } else {
            let weights = Reweighted::new(start.0, width, matrix, &tuning, net);
            Self::Reweighted(Model::new(weights, start, tuning))
        }
    }

    /// [`Memory::visit`] on this many `rows`, in the widest vector instructions. `scratch` has
    /// room for their scores; an array in its place gives one output a loop of its own.
    #[inline]
    pub fn visit<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        memory: &mut Memory,
        rows: usize,
        scratch: &mut [f64],
    ) {
        macro_rules! visit {
            ($rows:expr, $model:expr, $scratch:expr) => {
                Isa::best().vectorize(
                    #[inline(always)]
                    || memory.visit::<{ $rows }, F>(problem, $model, $scratch),
                )
            };
        }
        match (self, rows, problem.width()) {
            (Self::Eager(model), ..) => visit!(1, model, &mut [0.0]),
            (Self::Scaled(model), GROUP, _) => visit!(GROUP, model, &mut [0.0; GROUP]),
            (Self::Scaled(model), ..) => visit!(1, model, &mut [0.0]),
            (Self::Lazy(model), _, 1) => visit!(1, model, &mut [0.0]),
            (Self::Lazy(model), ..) => visit!(1, model, scratch),
            (Self::Reweighted(model), GROUP, _) => visit!(GROUP, model, &mut [0.0; GROUP]),
            (Self::Reweighted(model), _, 1) => visit!(1, model, &mut [0.0]),
            (Self::Reweighted(model), ..) => visit!(1, model, scratch),
        }
    }

    /// See [`Model::read`].
    pub fn read(&self, point: &mut [f64]) {
        match self {
            Self::Eager(model) => model.read(point),
            Self::Lazy(model) => model.read(point),
            Self::Reweighted(model) => model.read(point),
            Self::Scaled(model) => model.read(point),
        }
    }

    /// See [`Model::set_average`].
    pub fn set_average(&mut self, gradient: &mut [f64]) {
        match self {
            Self::Eager(model) => model.set_average(gradient),
            Self::Lazy(model) => model.set_average(gradient),
            Self::Reweighted(model) => model.set_average(gradient),
            Self::Scaled(model) => model.set_average(gradient),
        }
    }
}
