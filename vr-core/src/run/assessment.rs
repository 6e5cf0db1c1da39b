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
    /// The gradient norm that would be large here, if the oracle knows it. The tolerance is
    /// relative to this where it is below the first norm, so that a bad start cannot loosen it.
    pub gradient_scale: Option<f64>,
    /// An upper bound on the objective's distance from its minimum.
    pub gap: Option<f64>,
    /// Where there is no objective, its rise since the start, from a [`Trail`](crate::Trail).
    pub climb: Option<f64>,
    /// At the start of such a run, the most that the noise of stable steps could climb.
    pub climb_scale: Option<f64>,
    /// A reason to stop here that only the solver can see, such as [`Status::Cycling`].
    pub fault: Option<Status>,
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

    /// How large a rise of the objective from here would have to be, to count as large.
    fn scale(&self) -> f64 {
        self.objective.map(f64::abs).or(self.climb_scale).filter(|&size| size > 0.0).unwrap_or(1.0)
    }

    /// Whether things are so much worse than `earlier` that no recovery is to be expected.
    pub fn blew_up(&self, earlier: &Self) -> bool {
        !self.is_finite() || self.level() - earlier.level() > 1e6 * earlier.scale().max(1.0)
    }

    fn is_far_above(&self, start: &Self) -> bool {
        self.level() - start.level() > start.scale()
    }

    /// The status with which a run that began at `start` must stop here, if any.
    pub(super) fn verdict(&self, start: &Self, limits: &Limits) -> Option<Status> {
        if self.fault.is_some() {
            return self.fault;
        }
        if self.blew_up(start) {
            return Some(Status::Diverged);
        }
        if !self.meets_tolerance(start, limits) {
            return None;
        }
        // The gradient of a bounded-influence loss also vanishes at infinity.
        let rounding = 1e-6 * start.objective.unwrap_or(0.0).abs();
        if self.gap.is_some() || self.level() <= start.level() + rounding {
            return Some(Status::Converged);
        }
        self.is_far_above(start).then_some(Status::Diverged)
    }

    /// The status of a run that began at `start` and spent its budget here.
    pub(super) fn final_verdict(&self, start: &Self, limits: &Limits) -> Status {
        self.verdict(start, limits).unwrap_or(if self.is_far_above(start) {
            Status::Diverged
        } else if limits.has_tolerance() {
            Status::NotConverged
        } else {
            Status::Budget
        })
    }

    fn meets_tolerance(&self, start: &Self, limits: &Limits) -> bool {
        let within = match (self.gap.zip(self.objective), self.gradient_norm) {
            (Some((gap, objective)), _) if limits.gap_of_decrease => {
                // A start that is already optimal leaves no decrease, and a gap of mere rounding.
                let rounding = (64.0 * f64::EPSILON).min(limits.tolerance) * objective.abs();
                gap <= (limits.tolerance * (start.level() - objective)).max(rounding)
            }
            (Some((gap, objective)), _) => gap <= limits.tolerance * objective.abs(),
            (None, Some(norm)) => {
                let first = start.gradient_norm.unwrap_or(0.0);
                let scale = self.gradient_scale.map_or(first, |scale| scale.min(first));
                norm <= (limits.tolerance * scale).max(limits.absolute_tolerance)
            }
            (None, None) => false,
        };
        limits.has_tolerance() && within
    }
}
