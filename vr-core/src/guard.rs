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
    let (now, then) = (found.level(), best.level());
    let norms = found.gradient_norm.zip(best.gradient_norm);
    // Near the optimum the objective is lost in rounding long before the gradient is.
    let rounding = 8.0 * F::epsilon().wide() * then.abs();
    let is_steeper = now > then - rounding && norms.is_some_and(|(now, then)| now > 2.0 * then);
    !found.is_finite() || now > then + rounding || is_steeper
}
