//! What the solvers with two estimators share: everything but their recursion.

mod cycling;
mod pilot;
mod source;

pub use cycling::{REHEARSAL_BATCH, cycles};
pub use pilot::Pilot;
pub use source::Source;

use crate::{Error, Goal, Plan, PlanError, Real, Setup, Step, Theorem};

impl Theorem {
    /// Like [`plan`](Self::plan), for an algorithm with two estimators. The budget and the plan's
    /// work count both.
    pub fn plan_for_two(&self, setup: Setup, goal: Goal) -> Result<Plan, PlanError> {
        let each = match goal {
            Goal::Samples(most) => Goal::Samples(most / 2),
            Goal::Gradients(most) => Goal::Gradients(most / 2),
            Goal::Accuracy(_) | Goal::Steps(_) => goal,
        };
        let plan = self.plan(setup, each)?;
        Ok(Plan { work: pilot::twice(plan.work), ..plan })
    }
}

/// A borrowed step, so that an inner problem can use its owner's.
impl<S: Step<F> + ?Sized, F: Real> Step<F> for &mut S {
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        (**self).apply(x, h, alpha);
    }

    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        (**self).apply_into(x, h, alpha, next);
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        (**self).prepare(start)
    }

    fn penalty(&self, x: &[F]) -> f64 {
        (**self).penalty(x)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        (**self).residual(x, alpha, gradient);
    }
}
