//! What a fit says about itself.

use serde::Serialize;
use vr_core::Status;

/// The outcome and cost of a fit.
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
