//! The choice of algorithm, and fits by the solvers for linear models.

use serde_json::{Value, json};
use vr_core::nalgebra::DVector;
use vr_core::{Depth, Outcome, Preset};
use vr_finite_sum::rowwise::{self, Rowwise};
use vr_finite_sum::{Algorithm, Auto, AutoSettings, LinearProblem, Penalties};
use vr_models::Float;

use super::{Geometry, Job, MethodKind, Settings, Solved, recursive, warm};
use crate::control::Driven;
use crate::{Control, TaskError};

/// Runs the job's method, or the one that suits it.
pub(super) fn solve<F: Float>(job: &Job<F>, control: &mut Control) -> Result<Solved<F>, TaskError> {
    let settings = job.settings;
    match settings.method {
        MethodKind::Recursive(preset) => recursive::solve(job, preset, control),
        MethodKind::Rowwise(algorithm) => solve_rowwise(job, algorithm, control),
        MethodKind::Sdca => solve_auto(job, Some(Algorithm::Sdca), control),
        MethodKind::Auto if !job.architecture.is_linear() => {
            recursive::solve(job, Preset::Sgd, control)
        }
        MethodKind::Auto if beyond_linear(settings).is_some() || settings.tunes_the_recursion() => {
            recursive::solve(job, Preset::Sarah, control)
        }
        MethodKind::Auto => solve_auto(job, None, control),
    }
}

/// Refuses settings that the named method for linear models has no use for.
pub(super) fn check(settings: &Settings) -> Result<(), TaskError> {
    let mut others = settings.clone();
    match settings.method {
        MethodKind::Auto | MethodKind::Recursive(_) => return Ok(()),
        MethodKind::Rowwise(rowwise::Algorithm::Svrg) => {
            (others.step, others.epoch_length) = (None, None);
        }
        MethodKind::Rowwise(_) => others.step = None,
        MethodKind::Sdca => {}
    }
    let recursion = others.tunes_the_recursion().then_some("a setting of the recursive methods");
    match beyond_linear(settings).or(recursion) {
        Some(setting) => Err(TaskError::Inapplicable {
            setting: setting.into(),
            context: settings.method.to_string(),
        }),
        None => Ok(()),
    }
}

/// What makes the model more than a [`LinearProblem`], if anything does.
pub(super) fn beyond_linear(settings: &Settings) -> Option<&'static str> {
    let is_curved = settings.geometry.is_some_and(|geometry| geometry != Geometry::Euclidean);
    let reasons = [
        (!settings.hidden.is_empty(), "a network"),
        (settings.constraint.is_some(), "a constraint"),
        (is_curved, "a geometry other than the Euclidean"),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

/// The job's objective.
pub(super) fn problem<'a, F: Float>(job: &Job<'a, F>) -> Result<LinearProblem<'a, F>, TaskError> {
    let (outputs, intercept) = (job.architecture.outputs(), job.architecture.has_intercept());
    let penalties = Penalties { l2: job.penalty.l2, l1: job.l1, nonconvex: job.penalty.nonconvex };
    Ok(LinearProblem::new(job.samples, job.loss, outputs, intercept, penalties)?)
}

fn solve_auto<F: Float>(
    job: &Job<F>,
    algorithm: Option<Algorithm>,
    control: &mut Control,
) -> Result<Solved<F>, TaskError> {
    let (mut problem, seed) = (problem(job)?, job.settings.seed);
    let warm = warm::point(problem.architecture(), control, &[])?;
    let settings =
        AutoSettings { tolerance: job.tolerance, seed, algorithm, start: warm.as_deref() };
    let solver = Auto::new(&problem, &settings)?;
    let mut course = job.course();
    course.limits = solver.limits(course.limits);
    let first = solver.algorithm();
    control.notice(format!("method {first}"));
    let (driven, run) = control.drive_keeping(solver, &mut problem, &course)?;
    let last = run.solver().algorithm();
    let method = if last == first { first.to_string() } else { format!("{first}+{last}") };
    solved(job, &problem, driven, method, Value::Null, control)
}

fn solve_rowwise<F: Float>(
    job: &Job<F>,
    algorithm: rowwise::Algorithm,
    control: &mut Control,
) -> Result<Solved<F>, TaskError> {
    let Settings { method, step, epoch_length, seed, .. } = *job.settings;
    let mean_epoch = epoch_length.map(|length| length as f64);
    let settings = rowwise::Settings { algorithm, step, mean_epoch, seed };
    let mut problem = problem(job)?;
    let start = match step {
        Some(_) => vec![0.0; problem.architecture().dimension()],
        None => problem.constant_model(),
    };
    let (warm, mut course) = (warm::point(problem.architecture(), control, &[])?, job.course());
    if warm.is_some() && !problem.has_gap() {
        let cold = problem.assess(&start, Depth::Gradient);
        course.limits = course.limits.absolute_tolerance(warm::goal(&cold, job.tolerance));
    }
    let solver = Rowwise::new(&problem, &warm.unwrap_or(start), &settings)?;
    control.notice(match step {
        Some(step) => format!("method {method}: step {step:.3e}"),
        None => format!("method {method}: a step for each column, from its scale"),
    });
    let driven = control.drive(solver, &mut problem, &course)?;
    solved(job, &problem, driven, method.to_string(), json!(settings), control)
}

/// The result of a run in `f64`, in the job's terms.
fn solved<F: Float>(
    job: &Job<F>,
    problem: &LinearProblem<F>,
    (outcome, off_the_clock): Driven<f64>,
    method: String,
    chosen: Value,
    control: &mut Control,
) -> Result<Solved<F>, TaskError> {
    let Outcome { status, x, assessment, work, seconds, trace } = outcome;
    for point in control.traced_points() {
        let packed = job.architecture.pack(&[problem.unpack(point)])?;
        *point = packed.into_iter().map(F::wide).collect();
    }
    let layers = vec![problem.unpack(x.as_slice())];
    let x = DVector::from_vec(job.architecture.pack(&layers)?);
    let outcome = Outcome { status, x, assessment, work, seconds, trace };
    Ok(Solved { outcome, layers, method, chosen, off_the_clock })
}
