//! What a caller may say about a job.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vr_core::{BatchSize, Epochs, Error, Method, Preset};
use vr_datasets::Scaling;
use vr_models::{Float, Samples};

use super::{Constraint, Geometry, LossKind, MethodKind, SolverKind};
use crate::{Control, TaskError};

/// The settings that shape the objective or the steps' geometry, and so differ from job to job.
const OF_THE_MODEL: [&str; 11] = [
    "scale",
    "loss",
    "loss_scale",
    "hidden",
    "l2",
    "l1",
    "nonconvex",
    "cv",
    "no_intercept",
    "constraint",
    "geometry",
];

/// The settings of a job. [`fit`](crate::fit) minimises
///
/// > Σ sᵢ ℓ(model(xᵢ), yᵢ) / Σ sᵢ + (l2/2)‖w‖² + l1‖w‖₁ + nonconvex · Σ w²/(1 + w²).
///
/// Each is named after a flag of the command, and means the same in every job that takes it. A job
/// refuses those that it does not take. `None` is chosen from the data; the defaults below are
/// those of a fit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How to scale the features first. The penalties then apply to the scaled weights.
    pub scale: Scaling,
    /// By default logistic for two target values; softmax for text, IDX labels or at most 20
    /// consecutive integers; and otherwise squared.
    pub loss: Option<LossKind>,
    /// The s > 0 of Huber and Cauchy. By default a robust deviation of the residuals.
    pub loss_scale: Option<f64>,
    /// The widths of the hidden layers; none for a linear model.
    pub hidden: Vec<usize>,
    /// At least 0. With none of the three penalties given, it is 1/Σ sᵢ.
    pub l2: Option<f64>,
    /// At least 0.
    pub l1: Option<f64>,
    /// At least 0.
    pub nonconvex: Option<f64>,
    /// The number of folds, at least 2, with which to choose the strength of the penalty. `l1`
    /// and `l2` then give only their ratio; with neither, a ridge is chosen.
    pub cv: Option<usize>,
    /// Leaves the intercepts out.
    pub no_intercept: bool,
    /// A set for the weights.
    pub constraint: Option<Constraint>,
    /// The distance of the steps; by default Euclidean.
    pub geometry: Option<Geometry>,
    /// The algorithm of a nested job.
    pub solver: SolverKind,
    /// The algorithm of a fit, and the estimator of a nested job.
    pub method: MethodKind,
    /// α > 0. With it a named method runs exactly as printed; without it, it is preconditioned.
    pub step: Option<f64>,
    /// η in [0, 1].
    pub momentum: Option<f64>,
    /// S ≥ 1.
    pub batch: Option<usize>,
    /// D.
    pub checkpoint_batch: Option<BatchSize>,
    /// Q ≥ 1.
    pub epoch_length: Option<u64>,
    /// PAGE's chance of a checkpoint at each step, in (0, 1].
    pub probability: Option<f64>,
    /// STORM's k, in place of a step.
    pub storm_k: Option<f64>,
    /// STORM's ω.
    pub storm_omega: Option<f64>,
    /// STORM's c, in place of a momentum.
    pub storm_c: Option<f64>,
    /// Restarts STORM's schedule after each pass.
    pub storm_reset: bool,
    /// Returns a uniformly random iterate in place of the last.
    pub random_iterate: bool,
    /// At least 0, where 0 runs the whole budget. By default 1e-6, in `f32` 1e-4, and for a
    /// network 0.
    pub tolerance: Option<f64>,
    /// The budget. By default 10 for a network, and otherwise generous.
    pub passes: Option<f64>,
    /// Seeds every random choice.
    pub seed: u64,
}

impl Settings {
    /// Refuses what is wrong for every job.
    pub(crate) fn check_ranges(&self) -> Result<(), TaskError> {
        let nonnegative = [
            ("the L2 penalty", self.l2),
            ("the L1 penalty", self.l1),
            ("the non-convex penalty", self.nonconvex),
            ("the tolerance", self.tolerance),
            ("the number of passes", self.passes),
        ];
        for (name, value) in nonnegative {
            Error::unless_nonnegative(name, value.unwrap_or(0.0))?;
        }
        Error::unless_positive("the loss scale", self.loss_scale.unwrap_or(1.0))?;
        if self.loss_scale.is_some()
            && !matches!(self.loss, Some(LossKind::Huber | LossKind::Cauchy))
        {
            let context = "any loss but huber and cauchy".into();
            return Err(TaskError::Inapplicable { setting: "a loss scale".into(), context });
        }
        if self.epoch_length.is_some() && self.probability.is_some() {
            return Err(Error::Conflict("an epoch length", "a checkpoint probability").into());
        }
        self.recursive_method(self.preset().unwrap_or_default()).parameters(Some(1))?;
        Ok(())
    }

    /// Refuses what a nested `job` has no use for. It takes the estimator's and the run's
    /// settings, those named in `model`, and one of its `solvers` or the default.
    pub(crate) fn check_nested(
        &self,
        job: &str,
        model: &[&str],
        solvers: &[SolverKind],
    ) -> Result<(), TaskError> {
        self.check_ranges()?;
        let refuse =
            |setting: String| Err(TaskError::Inapplicable { setting, context: job.into() });
        let is_foreign = |name: &&String| {
            OF_THE_MODEL.contains(&name.as_str()) && !model.contains(&name.as_str())
        };
        if let Some(name) = self.given().keys().find(is_foreign) {
            return refuse(format!("the setting {name}"));
        }
        if self.method != MethodKind::Auto && self.preset().is_none() {
            return refuse(format!("the method {}", self.method));
        }
        if self.solver != SolverKind::Auto && !solvers.contains(&self.solver) {
            let names: Vec<_> = solvers.iter().map(|solver| solver.name()).collect();
            let expected = format!("a solver of {job}, which has auto, {}", names.join(", "));
            return Err(TaskError::Spelling { text: self.solver.to_string(), expected });
        }
        Ok(())
    }

    /// The ridge, which is 1/Σ sᵢ unless it is given.
    pub(crate) fn ridge<F: Float>(&self, samples: Samples<F>, control: &mut Control) -> f64 {
        self.l2.unwrap_or_else(|| {
            let l2 = samples.total_weight().recip();
            let divisor = if samples.weights().is_some() { "total weight" } else { "rows" };
            control.notice(format!("l2 {l2:.4e}, which is 1/{divisor}"));
            l2
        })
    }

    /// The method, if it is a preset of the recursive estimator.
    pub(crate) fn preset(&self) -> Option<Preset> {
        match self.method {
            MethodKind::Recursive(preset) => Some(preset),
            _ => None,
        }
    }

    /// Whether a step, a momentum, a batch or another setting of the estimator is given.
    pub(crate) fn tunes_the_recursion(&self) -> bool {
        let method =
            |settings: &Self| Method { seed: 0, ..settings.recursive_method(Preset::Sarah) };
        method(self) != method(&Self::default())
    }

    /// `preset` with every setting of the method.
    pub fn recursive_method(&self, preset: Preset) -> Method {
        let Self { step, momentum, batch, checkpoint_batch, random_iterate, seed, .. } = *self;
        let Self { storm_k, storm_omega, storm_c, storm_reset, .. } = *self;
        let epochs = self.epoch_length.map(Epochs::Every).or(self.probability.map(Epochs::Random));
        Method {
            preset,
            step,
            momentum,
            batch,
            checkpoint_batch,
            epochs,
            storm_k,
            storm_omega,
            storm_c,
            storm_reset,
            random_iterate,
            seed,
        }
    }

    /// The settings that differ from the default. A record of these stays true when later
    /// releases add more.
    pub(crate) fn given(&self) -> Map<String, Value> {
        let (all, defaults) = (serde_json::json!(self), serde_json::json!(Self::default()));
        let fields = all.as_object().into_iter().flatten();
        let given = fields.filter(|&(name, value)| defaults[name] != *value);
        given.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}
