//! Distributionally robust training: an adversary reweights the rows, at a price.

mod curvature;
pub(crate) mod divergence;
mod newton;
pub(crate) mod problem;
mod stochastic;
mod whitened;

use std::time::Instant;

pub use divergence::Divergence;
use serde::{Deserialize, Serialize};
use serde_json::json;
use vr_core::{Error, Status};
use vr_finite_sum::{LinearProblem, Penalties};
use vr_matrix::dot;
use vr_models::{Architecture, Float};

use self::problem::RobustProblem;
use crate::fit::choose_loss_scale;
use crate::job::{Goal, LossKind, Prepared, Report, Settings, SolverKind, Training, check_memory};
use crate::{Control, Model, TaskError};

/// Peak memory, in vectors of the model's length.
const VECTORS: u64 = 36;

/// The adversary of [`robust`].
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RobustSettings {
    /// D; by default χ².
    pub divergence: Divergence,
    /// ρ > 0, in units of the loss. The smaller it is, the more the worst rows count. By default
    /// 1 for a classifier, and for a regression the mean loss of the best constant.
    pub rho: Option<f64>,
}

/// The result of [`robust`].
#[derive(Debug, Clone, PartialEq)]
pub struct Hardened {
    /// The model, unless the run diverged or was interrupted.
    pub model: Option<Model>,
    /// The adversary's answer to that model.
    pub worst_case: Option<WorstCase>,
    /// How the run went.
    pub report: Report,
}

/// The reweighting of the training rows that is worst for a model.
#[derive(Debug, Clone, PartialEq)]
pub struct WorstCase {
    /// Σ qᵢℓᵢ, without the adversary's penalty or the ridge.
    pub loss: f64,
    /// The loss under the rows' own weights.
    pub mean_loss: f64,
    /// The qᵢ, which sum to 1.
    pub weights: Vec<f64>,
    /// The ℓᵢ; zero for a row whose own weight is zero.
    pub losses: Vec<f64>,
}

impl WorstCase {
    /// At most `count` rows that have weight, counted from 0, heaviest first.
    pub fn heaviest(&self, count: usize) -> Vec<usize> {
        let mut rows: Vec<usize> =
            (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0).collect();
        let order =
            |a: &usize, b: &usize| self.weights[*b].total_cmp(&self.weights[*a]).then(a.cmp(b));
        if count < rows.len() {
            rows.select_nth_unstable_by(count, order);
            rows.truncate(count);
        }
        rows.sort_unstable_by(order);
        rows
    }
}

/// Trains a linear model against the worst reweighting q of its rows. It minimises
///
/// > max over q of Σ qᵢℓᵢ − ρ·D(q), plus (l2/2)‖w‖².
///
/// Of the model's `settings` it takes `l2`, `scale`, `no_intercept` and any convex `loss`.
///
/// ```
/// use vr_datasets::generate::Generator;
/// use vr_tasks::{Control, Divergence, RobustSettings, Settings, Status, robust};
///
/// let data = Generator::default().classification::<f64>(2)?.data;
/// let adversary = RobustSettings { divergence: Divergence::Kl, rho: Some(0.1) };
/// let (settings, mut control) = (Settings::default(), Control::default());
/// let hardened = robust((&data).try_into()?, &adversary, &settings, &mut control)?;
/// assert_eq!(hardened.report.status, Status::Converged);
/// assert!(hardened.worst_case.is_some_and(|worst| worst.loss > worst.mean_loss));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline(never)]
pub fn robust<F: Float>(
    data: Training<F>,
    adversary: &RobustSettings,
    settings: &Settings,
    control: &mut Control,
) -> Result<Hardened, TaskError> {
    let started = Instant::now();
    adversary.check(settings)?;
    let data = Prepared::new(data, settings, control)?;
    let (samples, rows, intercept) =
        (data.rows.samples()?, data.rows.targets.len(), !settings.no_intercept);
    let architecture = Architecture::new(data.rows.matrix.columns(), &[], data.outputs, intercept)?;
    check_memory(&architecture, rows, VECTORS)?;
    let (loss, setup_gradients) = choose_loss_scale(samples, data.loss, settings, control)?;
    let (l2, goal) = (settings.ridge(samples, control), Goal::new::<F>(settings, rows));
    let linear = LinearProblem::new(samples, loss, data.outputs, intercept, Penalties::l2(l2))?;
    let (divergence, rho) = (adversary.divergence, adversary.rho_for(&linear, control));
    let identity = || {
        data.identity(settings)
            .with("job", "robust")
            .with("divergence", divergence)
            .with("rho", rho)
    };
    let course = goal.course(&identity);

    let mut problem = RobustProblem::new(linear, divergence, rho);
    let mut solved = match settings.solver {
        SolverKind::Auto => {
            newton::solve(&mut problem, (goal.tolerance, settings.seed), &course, control)?
        }
        _ => stochastic::solve(&mut problem, settings, &course, control)?,
    };
    solved.outcome.work.extra_gradients += setup_gradients;
    // Without a ridge, only a point that separates the classes has a gap.
    if l2 == 0.0
        && solved.outcome.status == Status::Converged
        && solved.outcome.assessment.gap.is_some()
    {
        control.notice(
            "the classes are separable, and nothing bounds the weights, so no minimiser exists",
        );
        solved.outcome.status = Status::NotConverged;
    }
    solved.check_range(&data.rows.matrix)?;
    let report = goal.report(&solved, started, control)?;
    if !report.has_answer() {
        return Ok(Hardened { model: None, worst_case: None, report });
    }

    let x = solved.outcome.x.as_slice();
    problem.objective(x);
    let (weights, losses): (Vec<f64>, _) =
        (problem.worst_weights().collect(), problem.losses().to_vec());
    let mean_loss = dot(&losses, problem.linear.shares());
    let worst_case = WorstCase { loss: dot(&losses, &weights), mean_loss, weights, losses };
    let own = json!({
        "job": "robust",
        "divergence": divergence,
        "rho": rho,
        "l2": l2,
        "worst_case_loss": worst_case.loss,
    });
    let record = report.record(settings, goal.record(&solved, own));
    let model = data.model(loss, vec![problem.linear.unpack(x)], record);
    Ok(Hardened { model: Some(model), worst_case: Some(worst_case), report })
}

impl RobustSettings {
    /// Refuses what is wrong with these and the other `settings` whatever the data.
    pub fn check(&self, settings: &Settings) -> Result<(), TaskError> {
        let job = "robust training";
        let rho = self.rho.unwrap_or(1.0);
        Error::unless(rho.is_normal() && rho > 0.0, "rho", "finite and at least 2.3e-308", rho)?;
        let solvers = match self.divergence {
            Divergence::Chi2 => [SolverKind::Alg3, SolverKind::Sgda],
            Divergence::Kl => [SolverKind::Alg4, SolverKind::Scgd],
        };
        let model = ["scale", "loss", "loss_scale", "l2", "no_intercept"];
        settings.check_nested(&format!("{job} with {}", self.divergence), &model, &solvers)?;
        if settings.loss == Some(LossKind::Cauchy) {
            let setting = "the cauchy loss, which is not convex,".into();
            return Err(TaskError::Inapplicable { setting, context: job.into() });
        }
        settings.check_full_batch()
    }

    fn rho_for<F: Float>(&self, linear: &LinearProblem<F>, control: &mut Control) -> f64 {
        self.rho.unwrap_or_else(|| {
            let typical = (!linear.loss().classifies())
                .then(|| linear.objective(&linear.constant_model()))
                .filter(|loss| loss.is_normal());
            control.notice(match typical {
                Some(rho) => {
                    format!("{} with rho {rho:.4e}, the mean loss of a constant", self.divergence)
                }
                None => format!("{} with rho 1", self.divergence),
            });
            typical.unwrap_or(1.0)
        })
    }
}
