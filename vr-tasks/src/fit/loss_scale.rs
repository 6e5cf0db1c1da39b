//! The default scale of the Huber and Cauchy losses.

use vr_core::{Budget, Limits, Method, Problem, Recursive, Run};
use vr_mirror::{Diagonal, Everywhere, NoPenalty, pair};
use vr_models::{Architecture, Float, Loss, Objective, Penalty, Samples, Standardisation};

use crate::statistics::Weighted;
use crate::{Control, LossKind, Settings, TaskError};

/// Each rough fit reads about this many rows, however large the data.
const SAMPLES_PER_FIT: u64 = 100_000;
const MOST_FITS: usize = 5;
/// The scale never falls below this share of the targets' own deviation. Where a line fits
/// exactly, a smaller one would only make the problem harder.
const SMALLEST_SHARE: f64 = 0.01;

/// The loss at its given scale or an announced one, and the gradients that the choice took.
pub(crate) fn choose_loss_scale<F: Float>(
    samples: Samples<F>,
    kind: LossKind,
    settings: &Settings,
    control: &mut Control,
) -> Result<(Loss, u64), TaskError> {
    if settings.loss_scale.is_some() || !matches!(kind, LossKind::Huber | LossKind::Cauchy) {
        return Ok((kind.at_scale(settings.loss_scale.unwrap_or(1.0)), 0));
    }
    let (scale, gradients) = robust_scale(samples, !settings.no_intercept, control)?;
    control.notice(format!("loss scale {scale}, a robust deviation of the residuals"));
    Ok((kind.at_scale(scale), gradients))
}

/// A robust deviation of the residuals, to two digits, and the gradients that it took.
///
/// It starts from the deviation of the targets, and alternates a rough linear Huber fit with a
/// new estimate until that settles. It depends on the data alone, so every method and seed
/// minimises the same objective.
fn robust_scale<F: Float>(
    samples: Samples<F>,
    intercept: bool,
    control: &Control,
) -> Result<(f64, u64), TaskError> {
    let (matrix, targets) = (samples.matrix(), samples.targets());
    let weight = |row| samples.share(row);
    let mut spread = Weighted::new(targets.iter().map(|y| y.wide()), weight);
    let centre = if intercept { spread.median() } else { 0.0 };
    let widest = spread.robust_deviation(centre);
    if !F::of(widest * SMALLEST_SHARE).is_normal() {
        return Ok((1.0, 0));
    }

    let line = Architecture::new(matrix.columns(), &[], 1, intercept)?;
    let huber = |scale| Objective::new(samples, line.clone(), Loss::Huber { scale }, Penalty::NONE);
    let standard = Standardisation::of(&huber(widest)?);
    // Short enough to leave residuals even when there are more columns than rows.
    let budget = Budget::Samples(SAMPLES_PER_FIT.min(20 * targets.len() as u64));
    let limits = Limits::new(budget).cancel_on(control.cancel.clone());
    let (mut x, mut scale, mut gradients) = (line.start(0), widest, 0);
    x[line.weight_count()..].fill(F::of(centre));
    for _ in 0..MOST_FITS {
        let step = pair(Diagonal(standard.curvatures(Some(32))), NoPenalty, Everywhere)?;
        let mut problem = Problem::with_step(huber(scale)?.centred_by(&standard), step);
        let solver = Recursive::new(&mut problem, &x, &Method::sgd())?;
        let outcome = Run::new(solver).advance(&mut problem, &limits)?;
        gradients += outcome.work.gradients + outcome.work.extra_gradients;
        x.copy_from_slice(outcome.x.as_slice());

        let mut raw = x.clone();
        standard.uncentre(&mut raw);
        let scores = line.scores(&raw, matrix);
        let residuals = scores.iter().zip(targets).map(|(&z, &y)| (z - y).wide());
        let found = Weighted::new(residuals, weight).robust_deviation(0.0);
        let previous =
            std::mem::replace(&mut scale, found.min(widest).max(SMALLEST_SHARE * widest));
        if scale > 0.8 * previous {
            break;
        }
    }
    Ok((format!("{scale:.1e}").parse().unwrap_or(scale), gradients))
}
