//! What a run returns.

use std::fmt;

use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use super::{Assessment, Work};
use crate::Real;

/// Why a run stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// A duality gap or an exact gradient met the tolerance.
    Converged,
    /// The budget was spent, and no tolerance was set.
    Budget,
    /// The budget was spent before the tolerance was met.
    NotConverged,
    /// The point is not finite, ran away, or is far worse than the start. Do not use it.
    Diverged,
    /// The players of a game circle a solution and come no closer.
    Cycling,
    /// An inner problem lacks the curvature that makes its solution unique. Do not use the point.
    NotStronglyConvex,
    /// The cancel flag or an observer stopped the run.
    Interrupted,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::Budget => "budget",
            Self::NotConverged => "not-converged",
            Self::Diverged => "diverged",
            Self::Cycling => "cycling",
            Self::NotStronglyConvex => "not-strongly-convex",
            Self::Interrupted => "interrupted",
        })
    }
}

/// One entry of a trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The cost up to here.
    pub work: Work,
    /// The run's clock here.
    pub seconds: f64,
    /// What is known about the point here.
    pub assessment: Assessment,
    /// The point itself, under [`Limits::trace_points`](super::Limits::trace_points).
    pub point: Vec<f64>,
}

/// The result of a run. Look at [`status`](Self::status) before using [`x`](Self::x).
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Outcome<F: Real = f64> {
    /// Why the run stopped.
    pub status: Status,
    /// The last iterate, or the random one if asked for. Under an automatic step it is the
    /// best reviewed iterate, which is normally the last.
    pub x: DVector<F>,
    /// What is known about `x`. It is empty if the run was interrupted.
    pub assessment: Assessment,
    /// The cost of the whole run.
    pub work: Work,
    /// Time spent in steps and reviews, but not in observers, tracing or the closing report.
    pub seconds: f64,
    /// What [`Limits::trace_every`](super::Limits::trace_every) or
    /// [`trace_at`](super::Limits::trace_at) recorded.
    pub trace: Vec<Record>,
}
