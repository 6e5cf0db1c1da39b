//! Keeps a step that nobody chose from ruining a run.

use serde::{Deserialize, Serialize};

use crate::{Assessment, Buffer, Real};

/// Remembers the best point of a run, and halves the step whenever a review fails to improve
/// on it. That repairs a step that was too long, and anneals the noise of one that was right.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Guard<F: Real> {
    best: Option<(Buffer<F>, Assessment)>,
}

impl<F: Real> Guard<F> {
    pub(crate) fn new() -> Self {
        Self { best: None }
    }

    /// Takes `x` as the best point so far, or else returns the best one, to go back to.
    pub(crate) fn judge(&mut self, x: &[F], found: Assessment) -> Option<(&[F], Assessment)> {
        if self.best.as_ref().is_some_and(|(_, best)| is_worse::<F>(&found, best)) {
            return self.best.as_ref().map(|(x, best)| (&**x, *best));
        }
        self.best = Some((x.into(), found));
        None
    }
}

fn is_worse<F: Real>(found: &Assessment, best: &Assessment) -> bool {
    let grew = |now: Option<f64>, then: Option<f64>, factor: f64| {
        now.zip(then).is_some_and(|(now, then)| now > factor * then)
    };
    if !found.is_finite() {
        return true;
    }
    let Some((now, then)) = found.objective.zip(best.objective) else {
        // A gradient may rightly grow on the way down, so only a large rise counts.
        return grew(found.batch_gradient_size, best.batch_gradient_size, 30.0);
    };
    // Near the optimum the objective is lost in rounding long before the gradient is.
    let rounding = 8.0 * F::epsilon().wide() * then.abs();
    now > then + rounding
        || (now > then - rounding && grew(found.gradient_norm, best.gradient_norm, 2.0))
}
