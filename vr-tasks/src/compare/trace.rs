//! What one run measured along its way.

use serde::Serialize;
use vr_core::{Record, Status};

/// The cost of a run so far, and the quality of its point. Lower is better throughout.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Point {
    /// Samples drawn.
    pub samples: u64,
    /// The algorithm's own sample gradients.
    pub gradients: u64,
    /// The run's clock, which stops for these measurements.
    pub seconds: f64,
    /// The exact objective.
    pub objective: Option<f64>,
    /// The norm of the exact gradient, or of the gradient mapping.
    pub gradient_norm: Option<f64>,
    /// An upper bound on the objective's excess over its minimum.
    pub gap: Option<f64>,
    /// An error on held-out data.
    pub test: Option<f64>,
}

impl From<&Record> for Point {
    fn from(Record { work, seconds, assessment, .. }: &Record) -> Self {
        Self {
            samples: work.samples,
            gradients: work.gradients,
            seconds: *seconds,
            objective: assessment.objective,
            gradient_norm: assessment.gradient_norm,
            gap: assessment.gap,
            test: None,
        }
    }
}

/// The course of one run.
#[derive(Debug, Clone, PartialEq)]
pub struct Trace {
    /// The seed that it had.
    pub seed: u64,
    /// How it ended.
    pub status: Status,
    /// Its start, the points at the marks that it passed, and its end.
    pub points: Vec<Point>,
}

impl Trace {
    /// Whether its last point must not be used.
    pub fn diverged(&self) -> bool {
        let objective = self.points.last().and_then(|point| point.objective);
        matches!(self.status, Status::Diverged | Status::NotStronglyConvex)
            || objective.is_some_and(|objective| !objective.is_finite())
    }

    /// The first point with at least this many samples, or else the last.
    pub(crate) fn at(&self, samples: u64) -> Option<&Point> {
        self.points.iter().find(|point| point.samples >= samples).or(self.points.last())
    }
}

/// One of the qualities of a [`Point`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Measure {
    Objective,
    GradientNorm,
    Gap,
    Test,
}

impl Measure {
    pub(crate) const ALL: [Self; 4] = [Self::Objective, Self::GradientNorm, Self::Gap, Self::Test];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Objective => "objective",
            Self::GradientNorm => "gradient-norm",
            Self::Gap => "gap",
            Self::Test => "test",
        }
    }

    /// What is not a number counts as infinitely bad.
    pub(crate) fn of(self, point: &Point) -> Option<f64> {
        let value = match self {
            Self::Objective => point.objective,
            Self::GradientNorm => point.gradient_norm,
            Self::Gap => point.gap,
            Self::Test => point.test,
        };
        value.map(|value| if value.is_finite() { value } else { f64::INFINITY })
    }
}

/// One of the three costs of a [`Point`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cost {
    Samples,
    Gradients,
    Seconds,
}

impl Cost {
    pub(crate) const ALL: [Self; 3] = [Self::Samples, Self::Gradients, Self::Seconds];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Samples => "samples",
            Self::Gradients => "gradients",
            Self::Seconds => "seconds",
        }
    }

    pub(crate) fn of(self, point: &Point) -> f64 {
        match self {
            Self::Samples => point.samples as f64,
            Self::Gradients => point.gradients as f64,
            Self::Seconds => point.seconds,
        }
    }
}
