//! A fit by the recursive estimator.

use vr_core::{BatchSize, Depth, Method, Oracle, Preset, Problem, Recursive, Trail};
use vr_models::{Architecture, Float, Loss, Objective, Standardisation};

use super::range::too_large;
use super::step::model_step;
use super::{Constraint, Geometry, Job, Solved, entropy, warm};
use crate::statistics::Weighted;
use crate::{Control, TaskError};

pub(super) fn solve<F: Float>(
    job: &Job<F>,
    preset: Preset,
    control: &mut Control,
) -> Result<Solved<F>, TaskError> {
    let (architecture, rows) = (&job.architecture, job.samples.targets().len());
    let mut objective = Objective::new(job.samples, architecture.clone(), job.loss, job.penalty)?;
    let method = with_defaults(job.settings.recursive_method(preset), architecture, rows);
    let parameters = method.parameters(Some(rows))?;

    let needs_columns = !method.has_step() || job.tolerance > 0.0;
    let standard = needs_columns.then(|| Standardisation::of(&objective));
    if standard.as_ref().is_some_and(|standard| standard.overflows::<F>()) {
        return Err(too_large(job.samples.matrix()));
    }
    let preconditioner = standard.as_ref().filter(|_| !method.has_step());
    let mut start = match preconditioner {
        Some(standard) => standard.start(architecture, method.seed),
        None => architecture.start(method.seed),
    };
    let mut curvatures = None;
    if let Some(standard) = preconditioner {
        objective = objective.centred_by(standard);
        let curvatures = curvatures.insert(standard.curvatures(Some(parameters.batch())));
        adopt_target_units(job, &mut start, curvatures);
    } else if let Some(standard) = &standard {
        objective = objective.measured_in(standard);
    }
    let is_entropic = job.settings.geometry == Some(Geometry::Entropy);
    if is_entropic {
        entropy::lift_above_zero(&mut start, architecture, curvatures.as_deref());
    }

    let centres = preconditioner.map_or(&[][..], Standardisation::centres);
    let warm = warm::point(architecture, control, centres)?.filter(|_| !is_entropic);
    let step = model_step(job.settings, architecture, curvatures.as_deref())?;
    let mut problem = Problem::with_step(objective, step);
    let solver = Recursive::new(&mut problem, warm.as_ref().unwrap_or(&start), &method)?;
    let first_step = solver.clock().upcoming().step;
    let mut course = job.course();
    if job.tolerance > 0.0 {
        let mut floor = rounding_floor(&mut problem.oracle, &start, job.tolerance);
        if warm.is_some() {
            let x = problem.start_at(&start)?.now;
            let (cold, _) = problem.assess(&x, first_step, Depth::Gradient, &Trail::new(&x));
            floor = floor.max(warm::goal(&cold, job.tolerance));
        }
        course.limits = course.limits.absolute_tolerance(floor);
    }
    if is_entropic && job.settings.constraint == Some(Constraint::Simplex) {
        control.notice("entropy on the simplex cannot be preconditioned; it is slow on columns of unlike scale");
    }
    let origin = if preconditioner.is_some() { " at first, from a probe" } else { "" };
    control
        .notice(format!("method {}: {parameters}, step {first_step:.3e}{origin}", preset.name()));

    let (mut outcome, off_the_clock) = control.drive(solver, &mut problem, &course)?;
    if is_entropic {
        entropy::zero_the_vanished(&mut outcome.x.as_mut_slice()[..architecture.weight_count()]);
    }
    if let Some(standard) = preconditioner {
        standard.uncentre(outcome.x.as_mut_slice());
        control.traced_points().for_each(|point| standard.uncentre(point));
    }
    let chosen = serde_json::json!({ "parameters": parameters, "first_step": first_step });
    let layers = architecture.unpack(outcome.x.as_slice());
    Ok(Solved { outcome, layers, method: preset.name().into(), chosen, off_the_clock })
}

/// A ReLU's gradient jumps, so a network's estimate goes stale long before a pass is over.
fn with_defaults<F: Float>(method: Method, architecture: &Architecture<F>, rows: usize) -> Method {
    if architecture.is_linear() || !method.preset.restarts() || rows <= 1024 {
        return method;
    }
    Method {
        checkpoint_batch: method.checkpoint_batch.or(Some(BatchSize::Sampled(1024))),
        ..method
    }
}

/// Starts a regression at its targets' centre. A network's last layer also takes on their
/// spread, so that the layers below work on numbers near 1 whatever the targets' unit.
fn adopt_target_units<F: Float>(job: &Job<F>, start: &mut [F], curvatures: &mut [f64]) {
    if job.loss.classifies() {
        return;
    }
    let (samples, architecture) = (job.samples, &job.architecture);
    let mut targets =
        Weighted::new(samples.targets().iter().map(|y| y.wide()), |i| samples.share(i));
    let centre = match job.loss {
        _ if !architecture.has_intercept() => 0.0,
        Loss::Squared => targets.mean(),
        _ => targets.median(),
    };
    let (weights, intercepts) = architecture.last_layer();
    start[intercepts.clone()].fill(F::of(centre));
    let spread = targets.robust_deviation(centre);
    if !architecture.is_linear() && F::of(spread * spread).is_normal() {
        start[weights.clone()].iter_mut().for_each(|w| *w *= F::of(spread));
        weights.chain(intercepts).for_each(|at| curvatures[at] /= spread * spread);
    }
}

/// A gradient norm that is mere rounding. A start that is already optimal has one, and no
/// tolerance relative to that could ever be met.
fn rounding_floor<F: Float>(objective: &mut Objective<F>, start: &[F], tolerance: f64) -> f64 {
    let rows = objective.samples().targets().len();
    let some_rows = (0..rows as u32).step_by(rows.div_ceil(256)).collect();
    let loss = objective.batch_loss(&some_rows, start).filter(|loss| loss.is_finite());
    (64.0 * F::epsilon().wide()).min(tolerance)
        * objective.gradient_scale(loss.unwrap_or(0.0)).unwrap_or(0.0)
}
