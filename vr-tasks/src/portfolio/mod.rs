//! Mean-variance portfolios.

mod direct;
pub(crate) mod problem;
mod stochastic;

use std::any::type_name;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vr_core::Error;
use vr_datasets::Returns;
use vr_datasets::limits::has_room_for;
use vr_models::Float;
use xxhash_rust::xxh3::xxh3_64;

use self::problem::PortfolioProblem;
use crate::checkpoint::Identity;
use crate::job::{Goal, Report, Settings, SolverKind, one_of};
use crate::{Control, Model, TaskError, write_atomically};

const DEFAULT_RISK_AVERSION: f64 = 0.1;

/// The weights that a portfolio may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum Holdings {
    /// `long-only`: none is negative, and they sum to 1.
    #[default]
    #[serde(rename = "long-only")]
    LongOnly,
    /// `none`: any, with any sum.
    #[serde(rename = "none")]
    Unconstrained,
}

/// What [`portfolio`] seeks.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PortfolioSettings {
    /// γ, for returns in percent; by default 0.1. It may be 0 only under a constraint.
    pub risk_aversion: Option<f64>,
    /// By default long only.
    pub constraint: Holdings,
}

/// The weights of some assets, and how they would have done.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Portfolio {
    /// The assets' names.
    pub assets: Vec<String>,
    /// One for each asset.
    pub weights: Vec<f64>,
    /// The mean return of a period, in percent.
    pub mean_return: f64,
    /// The standard deviation of that return.
    pub volatility: f64,
    /// A record of the settings and the outcome.
    pub training: Value,
}

/// The result of [`portfolio`].
#[derive(Debug, Clone, PartialEq)]
pub struct Allocated {
    /// The portfolio, unless the run diverged or was interrupted.
    pub portfolio: Option<Portfolio>,
    /// How the run went.
    pub report: Report,
}

/// Finds the weights x that minimise γ·var(r·x) − mean(r·x) over the rows r of `returns`. The
/// variance divides by the number of rows. It takes none of the model's `settings`.
///
/// ```
/// use vr_datasets::{Quoted, Returns};
/// use vr_tasks::{Control, PortfolioSettings, Settings, portfolio};
///
/// // The second asset earns 1 more than the first, at a variance of 25.
/// let names = vec!["cash".into(), "stock".into()];
/// let returns = Returns::<f64>::new(names, vec![0.0, 6.0, 0.0, -4.0], Quoted::Returns)?;
/// let (settings, mut control) = (Settings::default(), Control::default());
/// let found = portfolio(&returns, &PortfolioSettings::default(), &settings, &mut control)?;
/// assert!((found.portfolio.unwrap().weights[1] - 0.2).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[inline(never)]
pub fn portfolio<F: Float>(
    returns: &Returns<F>,
    own: &PortfolioSettings,
    settings: &Settings,
    control: &mut Control,
) -> Result<Allocated, TaskError> {
    let started = Instant::now();
    own.check(settings)?;
    let Returns { assets, percent, .. } = returns;
    let table = vr_matrix::Matrix::from(percent.view());
    Error::unless_length("the list of assets", table.columns(), assets.len())?;
    if table.values().is_empty() {
        return Err(vr_models::ModelError::Empty.into());
    }
    let risk_aversion = own.risk_aversion.unwrap_or_else(|| {
        control.notice(format!("risk aversion {DEFAULT_RISK_AVERSION}, for returns in percent"));
        DEFAULT_RISK_AVERSION
    });
    let goal = Goal::new::<F>(settings, table.rows());
    let identity = || {
        let given = Settings { passes: None, ..settings.clone() }.given();
        Identity { data: xxh3_64(bytemuck::cast_slice(percent.values())), settings: given }
            .with("job", "portfolio")
            .with("precision", type_name::<F>())
            .with("assets", assets.len())
            .with("risk_aversion", risk_aversion)
            .with("constraint", own.constraint)
    };
    let course = goal.course(&identity);

    let mut problem = PortfolioProblem::new(percent, risk_aversion, own.constraint);
    // A stochastic solver needs the Hessian only for gaps.
    if settings.solver == SolverKind::Auto || goal.tolerance > 0.0 || control.limits.is_some() {
        problem.factor(assets, &|| !control.is_cancelled())?;
        if control.is_cancelled() {
            let seconds = started.elapsed().as_secs_f64();
            let report = Report::interrupted(settings.solver.name(), 0, seconds);
            return Ok(Allocated { portfolio: None, report });
        }
    }
    let solved = match settings.solver {
        SolverKind::Auto => direct::solve(&mut problem, goal.tolerance, &course, control)?,
        _ => stochastic::solve(&problem, settings, &course, control)?,
    };
    let report = goal.report(&solved, started, control)?;
    let portfolio = report.has_answer().then(|| {
        let weights = solved.outcome.x.as_slice().to_vec();
        let performance = problem.evaluate(&weights).0;
        let own = json!({
            "job": "portfolio",
            "risk_aversion": risk_aversion,
            "constraint": own.constraint,
            "periods": table.rows(),
        });
        Portfolio {
            assets: assets.clone(),
            weights,
            mean_return: performance.mean,
            volatility: performance.variance.sqrt(),
            training: report.record(settings, goal.record(&solved, own)),
        }
    });
    Ok(Allocated { portfolio, report })
}

/// A Hessian is held three times over while it is factored.
fn check_hessian_memory(assets: usize) -> Result<(), TaskError> {
    let bytes = 3 * 8 * (assets as u64).pow(2);
    if has_room_for(bytes) { Ok(()) } else { Err(TaskError::Memory(bytes)) }
}

impl PortfolioSettings {
    /// Refuses what is wrong with these and the other `settings` whatever the data.
    pub fn check(&self, settings: &Settings) -> Result<(), TaskError> {
        let risk_aversion = self.risk_aversion.unwrap_or(DEFAULT_RISK_AVERSION);
        match self.constraint {
            Holdings::LongOnly => Error::unless_nonnegative("the risk aversion", risk_aversion)?,
            Holdings::Unconstrained => Error::unless_positive("the risk aversion", risk_aversion)?,
        };
        settings.check_nested("a portfolio", &[], &[SolverKind::Alg4, SolverKind::Scgd])?;
        settings.check_full_batch()
    }
}

impl Portfolio {
    /// Writes the portfolio as JSON. If that fails, any earlier file at `path` is left whole.
    pub fn save(&self, path: &Path) -> Result<(), TaskError> {
        let mut content = json!(self);
        content["format"] = json!(Model::FORMAT);
        write_atomically(path, |file| writeln!(file, "{content}"))
    }
}

impl fmt::Display for Holdings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::LongOnly => "long-only",
            Self::Unconstrained => "none",
        })
    }
}

impl FromStr for Holdings {
    type Err = TaskError;

    fn from_str(text: &str) -> Result<Self, TaskError> {
        one_of(text, [Self::LongOnly, Self::Unconstrained].into_iter())
    }
}
