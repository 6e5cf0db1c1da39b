//! Maximising the area under the ROC curve, by the square-loss saddle problem.

mod conjugate;
mod least_squares;
pub(crate) mod problem;
mod stochastic;

use std::time::Instant;

use serde_json::json;
use vr_models::{Architecture, Float, Layer, Loss};

use self::problem::AucProblem;
use crate::job::{Goal, LossKind, Prepared, Report, Settings, SolverKind, Training, check_memory};
use crate::metrics::Ranking;
use crate::{Control, Model, TaskError};

/// Peak memory, in vectors of the model's length.
const VECTORS: u64 = 20;

/// The result of [`auc`].
#[derive(Debug, Clone, PartialEq)]
pub struct Ranker {
    /// The model, unless the run diverged or was interrupted. Its scores rank rows. Its
    /// intercept calls as large a share of the training rows positive as truly is.
    pub model: Option<Model>,
    /// The model's true AUC on the training rows: the chance that a positive row outscores a
    /// negative one, where a tie counts half.
    pub auc: Option<f64>,
    /// How the run went.
    pub report: Report,
}

/// Trains a linear score z = x·w to rank the larger of two classes above the other. It minimises
///
/// > p(1 − p)·[E (1 − z₊ + z₋)² − 1] + (l2/2)‖w‖²
///
/// over pairs of a positive and a negative row, where p is the share of positives. Of the
/// model's `settings` it takes `l2`, `scale` and `no_intercept`.
///
/// ```
/// use vr_datasets::generate::Generator;
/// use vr_tasks::{Control, Settings, Status, auc};
///
/// let data = Generator::default().classification::<f64>(2)?.data;
/// let ranker = auc((&data).try_into()?, &Settings::default(), &mut Control::default())?;
/// assert_eq!(ranker.report.status, Status::Converged);
/// assert!(ranker.auc > Some(0.95));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline(never)]
pub fn auc<F: Float>(
    data: Training<F>,
    settings: &Settings,
    control: &mut Control,
) -> Result<Ranker, TaskError> {
    let started = Instant::now();
    settings.check_auc()?;
    match &data.targets.classes[..] {
        [_, positive] => control.notice(format!("the positive class is {}", positive.label)),
        [] => return Err(TaskError::TwoClasses("measurements".into())),
        [only] => return Err(TaskError::TwoClasses(format!("all {}", only.label))),
        many => return Err(TaskError::TwoClasses(format!("of {} classes", many.len()))),
    }
    // Any loss for two classes gives the targets as ±1.
    let signed = Settings { loss: Some(LossKind::Logistic), ..settings.clone() };
    let data = Prepared::new(data, &signed, control)?;
    let (samples, rows) = (data.rows.samples()?, data.rows.targets.len());
    check_memory(&Architecture::new(data.rows.matrix.columns(), &[], 1, true)?, rows, VECTORS)?;
    let (l2, goal) = (settings.ridge(samples, control), Goal::new::<F>(settings, rows));
    let identity = || data.identity(settings).with("job", "auc");
    let course = goal.course(&identity);

    let mut problem = AucProblem::new(samples, l2)?;
    let solved = match settings.solver {
        SolverKind::Auto => {
            least_squares::solve(&mut problem, (goal.tolerance, settings.seed), &course, control)?
        }
        _ => stochastic::solve(&mut problem, settings, &course, control)?,
    };
    solved.check_range(&data.rows.matrix)?;
    let report = goal.report(&solved, started, control)?;
    if !report.has_answer() {
        return Ok(Ranker { model: None, auc: None, report });
    }

    let weights = solved.outcome.x.as_slice().to_vec();
    let (samples, scores) = (problem.samples(), problem.scores(&weights));
    let entry = |row: usize| (scores[row], samples.targets()[row] > F::zero(), samples.share(row));
    let ranking = Ranking::new((0..rows).map(entry));
    let intercept = if settings.no_intercept {
        control.notice("without an intercept the scores rank rows, but their signs mean little");
        0.0
    } else {
        0.0 - ranking.threshold()
    };
    let own = json!({ "job": "auc", "l2": l2, "auc": ranking.auc() });
    let record = report.record(settings, goal.record(&solved, own));
    let layer = Layer { weights: vec![weights], intercept: vec![intercept] };
    let model = data.model(Loss::Squared, vec![layer], record);
    Ok(Ranker { model: Some(model), auc: ranking.auc(), report })
}

impl Settings {
    /// Refuses what is wrong for [`auc`] whatever the data.
    pub fn check_auc(&self) -> Result<(), TaskError> {
        self.check_nested(
            "AUC maximisation",
            &["scale", "l2", "no_intercept"],
            &[SolverKind::Alg3, SolverKind::Sgda],
        )?;
        self.check_full_batch()
    }
}
