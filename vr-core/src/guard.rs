//! Keeps a step that nobody chose from ruining a run.

use serde::{Deserialize, Serialize};

use crate::Assessment;

/// After this many good reviews in a row, a shortened step is doubled again.
const GOOD_REVIEWS: u32 = 4;

/// Remembers the best state of a run, and shortens the step whenever a review fails to improve
/// on it. That repairs a step that was too long, and anneals the noise of one that was right.
///
/// ```
/// use vr_core::{Assessment, Guard};
///
/// let at = |objective| Assessment { objective: Some(objective), ..Assessment::default() };
/// let mut guard = Guard::new(1.0, f64::EPSILON);
/// assert!(guard.judge(at(5.0), || "start").is_none());
/// assert_eq!(guard.judge(at(6.0), || "worse"), Some(&("start", at(5.0))));
/// assert_eq!(guard.step(), 0.5);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Guard<State> {
    best: Option<(State, Assessment)>,
    longest_step: f64,
    step: f64,
    good_reviews: u32,
    /// The relative error of an objective.
    rounding: f64,
}

impl<State> Guard<State> {
    /// A guard that starts at `step`, and never exceeds it. Objectives are computed in a float
    /// type with this `epsilon`.
    pub fn new(step: f64, epsilon: f64) -> Self {
        Self { best: None, longest_step: step, step, good_reviews: 0, rounding: 8.0 * epsilon }
    }

    /// The step to take now.
    pub fn step(&self) -> f64 {
        self.step
    }

    /// Takes the present `state` as the best so far, or else returns the best, to go back to.
    pub fn judge(
        &mut self,
        found: Assessment,
        state: impl FnOnce() -> State,
    ) -> Option<&(State, Assessment)> {
        if let Some((_, best)) = self.best.as_ref().filter(|(_, best)| self.is_worse(&found, best))
        {
            self.step *= if found.blew_up(best) { 0.25 } else { 0.5 };
            self.good_reviews = 0;
            return self.best.as_ref();
        }
        // Dropping the old state first keeps the peak of memory the same on every path.
        self.best = None;
        self.best = Some((state(), found));
        self.good_reviews = (self.good_reviews + 1) % GOOD_REVIEWS;
        if self.good_reviews == 0 {
            self.step = self.longest_step.min(2.0 * self.step);
        }
        None
    }

    fn is_worse(&self, found: &Assessment, best: &Assessment) -> bool {
        let (now, then) = (found.level(), best.level());
        let norms = found.gradient_norm.zip(best.gradient_norm);
        // Near the optimum the objective is lost in rounding long before the gradient is.
        let rounding = self.rounding * then.abs();
        let is_steeper = now > then - rounding && norms.is_some_and(|(now, then)| now > 2.0 * then);
        !found.is_finite() || now > then + rounding || is_steeper
    }
}
