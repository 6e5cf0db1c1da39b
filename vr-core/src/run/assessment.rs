//! What a review measures, and what that says about the run.

use serde::{Deserialize, Serialize};

use super::{Limits, Status};

/// How much a review must find out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Depth {
    /// The loss on a fixed batch: enough to notice divergence.
    Batch,
    /// The exact objective.
    Objective,
    /// Also a certificate: the exact gradient, or a duality gap.
    Gradient,
}

/// What is known about one point. A field is `None` if it was not asked for or cannot be had.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Assessment {
    /// F(x) + r(x); the loss on a fixed batch where F is not evaluated exactly.
    pub objective: Option<f64>,
    /// The norm of the exact gradient, or of the gradient mapping.
    pub gradient_norm: Option<f64>,
    /// An upper bound on the objective's distance from its minimum.
    pub gap: Option<f64>,
    /// Where there is no objective, its rise since the start, from a [`Trail`](crate::Trail).
    pub climb: Option<f64>,
}

impl Assessment {
    /// Whether nothing measured is NaN or infinite. A gap may be infinite far from the optimum.
    pub fn is_finite(&self) -> bool {
        let measures = [self.objective, self.gradient_norm, self.climb];
        measures.into_iter().flatten().all(f64::is_finite)
    }

    /// The objective, up to a constant.
    pub(crate) fn level(&self) -> f64 {
        self.objective.or(self.climb).unwrap_or(0.0)
    }

    /// The objective's rise since `earlier`, in units of its size then, or of 1 if that is more.
    fn rise(&self, earlier: &Self) -> f64 {
        (self.level() - earlier.level()) / earlier.level().abs().max(1.0)
    }

    /// Whether things are so much worse than `earlier` that no recovery is to be expected.
    pub fn blew_up(&self, earlier: &Self) -> bool {
        !self.is_finite() || self.rise(earlier) > 1e6
    }

    /// The status with which a run that began at `start` must stop here, if any.
    pub(super) fn verdict(&self, start: &Self, limits: &Limits) -> Option<Status> {
        if self.blew_up(start) {
            Some(Status::Diverged)
        } else if !self.meets_tolerance(start, limits) {
            None
        } else if self.rise(start) > 1.0 {
            // The gradient of a bounded-influence loss also vanishes at infinity.
            Some(Status::Diverged)
        } else {
            (self.gap.is_some() || self.rise(start) <= 1e-6).then_some(Status::Converged)
        }
    }

    /// The status of a run that began at `start` and spent its budget here.
    pub(super) fn final_verdict(&self, start: &Self, limits: &Limits) -> Status {
        self.verdict(start, limits).unwrap_or(if self.rise(start) > 1.0 {
            Status::Diverged
        } else if limits.has_tolerance() {
            Status::NotConverged
        } else {
            Status::Budget
        })
    }

    fn meets_tolerance(&self, start: &Self, limits: &Limits) -> bool {
        let within = match (self.gap.zip(self.objective), self.gradient_norm) {
            (Some((gap, objective)), _) => gap <= limits.tolerance * objective.abs(),
            (None, Some(norm)) => {
                let relative = limits.tolerance * start.gradient_norm.unwrap_or(0.0);
                norm <= relative.max(limits.absolute_tolerance)
            }
            (None, None) => false,
        };
        limits.has_tolerance() && within
    }
}
