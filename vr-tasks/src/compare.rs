//! The seven methods side by side, on a built-in problem.

use rayon::prelude::*;
use serde::Serialize;
use vr_core::{Preset, Status};
use vr_datasets::generate::Generator;

use crate::{Control, LossKind, MethodKind, Report, Settings, TaskError, Training, fit};

/// One method's result.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Standing {
    /// Its run.
    #[serde(flatten)]
    pub report: Report,
    /// Its objective less the optimum, as a share of the optimum.
    pub excess: Option<f64>,
}

/// Runs every preset, with no settings, for `passes` passes of Cauchy regression on 20,000
/// generated rows of 50 columns, a tenth of them outliers. The best comes first.
///
/// ```
/// let standings = vr_tasks::compare_builtin(10.0, 0)?;
/// assert!(standings.iter().all(|standing| standing.excess < Some(0.01)));
/// # Ok::<(), vr_tasks::TaskError>(())
/// ```
pub fn compare_builtin(passes: f64, seed: u64) -> Result<Vec<Standing>, TaskError> {
    let problem =
        Generator { rows: 20_000, columns: 50, outliers: 0.1, seed, ..Generator::default() };
    let data = problem.regression::<f64>()?.data;
    let training: Training = (&data).try_into()?;
    let shared = Settings {
        loss: Some(LossKind::Cauchy),
        loss_scale: Some(1.0),
        seed,
        ..Settings::default()
    };
    let run = |settings| {
        fit(training.clone(), &settings, &mut Control::default()).map(|fitted| fitted.report)
    };

    let reference = run(Settings { tolerance: Some(1e-9), ..shared.clone() })?;
    let optimum = reference.objective.filter(|_| reference.status == Status::Converged);
    let race = |preset| {
        let (method, passes) = (MethodKind::Recursive(preset), Some(passes));
        let report = run(Settings { method, passes, tolerance: Some(0.0), ..shared.clone() })?;
        let excess = report.objective.zip(optimum).map(|(found, best)| found / best - 1.0);
        Ok(Standing { report, excess })
    };
    let mut standings =
        Preset::ALL.into_par_iter().map(race).collect::<Result<Vec<_>, TaskError>>()?;
    let objective = |standing: &Standing| standing.report.objective.unwrap_or(f64::INFINITY);
    standings.sort_by(|a, b| objective(a).total_cmp(&objective(b)));
    Ok(standings)
}
