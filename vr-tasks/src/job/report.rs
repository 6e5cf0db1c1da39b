//! What a job says about itself.

use serde::Serialize;
use serde_json::{Value, json};
use vr_core::{Outcome, Real, Status};

use super::Settings;

/// The outcome and cost of a job.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// Why it stopped.
    pub status: Status,
    /// The algorithm that ran.
    pub method: String,
    /// The objective of the model, if there is one.
    pub objective: Option<f64>,
    /// An upper bound on the objective less its minimum, if the method has one.
    pub gap: Option<f64>,
    /// `samples`, in multiples of the number of rows.
    pub passes: f64,
    /// Visits to training rows. A recursive step visits S.
    pub samples: u64,
    /// The algorithm's own sample gradients. A recursive step takes 2S.
    pub gradients: u64,
    /// Sample evaluations spent on probes and monitoring.
    pub extra_gradients: u64,
    /// All the work of this call, but for the closing evaluation and writing files.
    pub solve_seconds: f64,
}

impl Report {
    /// The report of a run on this many training `rows`.
    pub(crate) fn of<F: Real>(
        outcome: &Outcome<F>,
        method: String,
        rows: usize,
        solve_seconds: f64,
    ) -> Self {
        let Outcome { status, assessment, work, .. } = *outcome;
        let has_answer = has_answer(status);
        Self {
            status,
            method,
            objective: assessment.objective.filter(|_| has_answer),
            gap: assessment.gap.filter(|gap| has_answer && gap.is_finite()),
            passes: work.samples as f64 / rows as f64,
            samples: work.samples,
            gradients: work.gradients,
            extra_gradients: work.extra_gradients,
            solve_seconds,
        }
    }

    /// The report of a job that was interrupted before its run began.
    pub(crate) fn interrupted(method: &str, extra_gradients: u64, solve_seconds: f64) -> Self {
        Self {
            status: Status::Interrupted,
            method: method.into(),
            objective: None,
            gap: None,
            passes: 0.0,
            samples: 0,
            gradients: 0,
            extra_gradients,
            solve_seconds,
        }
    }

    /// Whether the run left a point worth saving: it neither diverged nor was interrupted.
    pub fn has_answer(&self) -> bool {
        has_answer(self.status)
    }

    /// What a saved file says about its training: the job's `own` fields, and those of all jobs.
    pub(crate) fn record(&self, settings: &Settings, mut own: Value) -> Value {
        own["given"] = settings.given().into();
        own["method"] = json!(self.method);
        own["status"] = json!(self.status);
        own["objective"] = json!(self.objective);
        own["gap"] = json!(self.gap);
        own["passes"] = json!(self.passes);
        own
    }
}

fn has_answer(status: Status) -> bool {
    matches!(status, Status::Converged | Status::Budget | Status::NotConverged)
}
