//! The choice of a penalty by cross-validation.

use std::ops::ControlFlow;

use vr_core::{Budget, Error, Limits};
use vr_datasets::Split;
use vr_finite_sum::{AutoSettings, Path, Penalties};
use vr_models::Float;

use super::{Job, Settings, linear};
use crate::{Control, TaskError};

/// The folds are only compared, so they need few digits. Neither limit follows the job's own,
/// which a resumed run may change.
const FOLD_TOLERANCE: f64 = 1e-4;
const FOLD_PASSES: f64 = 1000.0;

/// Refuses folds for a model that has no path.
pub(super) fn check(settings: &Settings) -> Result<(), TaskError> {
    let Some(folds) = settings.cv else { return Ok(()) };
    Error::unless(folds >= 2, "the number of folds", "at least 2", folds as f64)?;
    match linear::beyond_linear(settings) {
        Some(context) => Err(TaskError::Inapplicable {
            setting: "cross-validation".into(),
            context: context.into(),
        }),
        None => Ok(()),
    }
}

/// Gives the job the penalty with the least held-out loss, if it asks for that. It breaks if it
/// is interrupted.
pub(super) fn choose_penalty<F: Float>(
    job: &mut Job<F>,
    control: &mut Control,
) -> Result<ControlFlow<()>, TaskError> {
    let Settings { cv: Some(folds), l1, l2, seed, .. } = *job.settings else {
        return Ok(ControlFlow::Continue(()));
    };
    let problem = linear::problem(job)?;
    let given = problem.penalties();
    let mix = if l1.or(l2).is_none() { Penalties { l2: 1.0, ..given } } else { given };
    let held_out: Vec<_> =
        Split::folds(problem.rows(), folds, seed)?.map(|fold| fold.test).collect();
    let settings = AutoSettings { tolerance: FOLD_TOLERANCE, seed, ..AutoSettings::default() };
    let limits = Limits::new(Budget::Passes(FOLD_PASSES)).cancel_on(control.cancel.clone());
    let path = Path::for_mix(&problem, mix)?;
    let found = path.cross_validate(&problem, &held_out, &settings, &limits)?;
    job.setup_gradients += found.gradients;
    if found.interrupted {
        return Ok(ControlFlow::Break(()));
    }

    let best = found.best().ok_or(TaskError::Overflow("f64"))?;
    let strengths = [("l1", best.l1), ("l2", best.l2)].into_iter().filter(|pair| pair.1 > 0.0);
    let strengths: Vec<_> = strengths.map(|(name, value)| format!("{name} {value:.4e}")).collect();
    control.notice(format!(
        "{}, the best of {} by {folds}-fold cross-validation, with held-out loss {:.6e}",
        strengths.join(" and "),
        found.losses.len(),
        found.least_loss(),
    ));
    if found.unconverged > 0 {
        control.notice(format!("{} of the folds' fits did not converge", found.unconverged));
    }
    (job.l1, job.penalty.l2, job.validation) = (best.l1, best.l2, serde_json::json!(found));
    Ok(ControlFlow::Continue(()))
}
