//! A sequence of ever weaker penalties, and the choice of one by cross-validation.

use rayon::prelude::*;
use serde::Serialize;
use vr_core::{Error, Limits, Outcome, Status};
use vr_models::Float;

use crate::auto::lasso_reads_columns;
use crate::{AutoSettings, LinearProblem, Penalties};

const POINTS_PER_DECADE: f64 = 4.0;
const MAX_POINTS: f64 = 80.0;
/// Cross-validation ends once this many points in a row are clearly worse than the best.
const PATIENCE: usize = 3;
const CLEARLY_WORSE: f64 = 1.01;

/// Penalties to solve for in turn, each from the solution of the one before.
///
/// ```
/// use vr_core::{Budget, Limits};
/// use vr_finite_sum::{AutoSettings, LinearProblem, Path, Penalties};
/// use vr_matrix::{Dense, Matrix};
/// use vr_models::{Loss, Samples};
///
/// let matrix = Matrix::from(Dense::new(4, 1, vec![1.0, 2.0, 3.0, 4.0])?);
/// let samples = Samples::new(&matrix, &[2.0, 4.0, 6.0, 8.0], None)?;
/// let mut problem = LinearProblem::new(samples, Loss::Squared, 1, true, Penalties::default())?;
/// let (settings, limits) = (AutoSettings::default(), Limits::new(Budget::Passes(1000.0)));
///
/// let path = Path::for_mix(&problem, Penalties::l1(1.0))?;
/// let fits = path.solve(&mut problem, &settings, &limits)?;
/// assert!(fits[0].x[0].abs() < 1e-9 && fits[fits.len() - 1].x[0] > 1.99);
///
/// let found = path.cross_validate(&problem, &[vec![0, 2], vec![1, 3]], &settings, &limits)?;
/// assert_eq!(found.best(), path.0.last().copied());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Path(pub Vec<Penalties>);

/// What [`Path::cross_validate`] found.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
pub struct CrossValidation {
    /// The penalties that were tried: the start of the path.
    pub penalties: Vec<Penalties>,
    /// For each, the weighted mean loss of the rows while they were held out.
    pub losses: Vec<f64>,
    /// How many fits ended short of the tolerance.
    pub unconverged: usize,
    /// The sample gradients of all fits.
    pub gradients: u64,
    /// Whether the cancel flag cut the search short.
    pub interrupted: bool,
}

impl CrossValidation {
    /// The strongest penalty with the least loss, if any loss is finite.
    pub fn best(&self) -> Option<Penalties> {
        let least = self.least_loss();
        self.losses.iter().position(|&loss| loss <= least).map(|at| self.penalties[at])
    }

    /// The loss of [`best`](Self::best).
    pub fn least_loss(&self) -> f64 {
        self.losses.iter().copied().fold(f64::MAX, f64::min)
    }

    fn is_past_best(&self) -> bool {
        let bar = CLEARLY_WORSE * self.least_loss();
        self.losses.last_chunk::<PATIENCE>().is_some_and(|last| last.iter().all(|&loss| loss > bar))
    }
}

impl Path {
    /// Multiples of the L1 and L2 strengths of `mix`, four to a decade. They run from where the
    /// model is nearly constant to where even the smallest column is hardly penalised.
    pub fn for_mix<F: Float>(problem: &LinearProblem<F>, mix: Penalties) -> Result<Self, Error> {
        mix.check()?;
        Error::unless_positive("the sum of the L1 and L2 penalties", mix.l1 + mix.l2)?;
        let spreads = || problem.standard().iter().map(|column| column.divisor());
        let (least, curvature) = (spreads().fold(f64::MAX, f64::min), problem.loss().curvature());
        let ridge = [10.0 * spreads().sum::<f64>(), 0.01 * least / problem.rows() as f64];
        let mut ends = ridge.map(|end| curvature * end / mix.l2);
        if mix.l1 > 0.0 {
            let at = problem.evaluate(&problem.constant_model(), true, Vec::new());
            let (mut top, mut standard_top) = (0.0_f64, 0.0_f64);
            for (slopes, spread) in
                problem.raw_gradient(&at.gradient).chunks_exact(problem.width()).zip(spreads())
            {
                let slope = slopes.iter().fold(0.0, |top: f64, slope| top.max(slope.abs()));
                (top, standard_top) = (top.max(slope), standard_top.max(slope / spread.sqrt()));
            }
            let lasso = [top, 1e-4 * standard_top * least.sqrt()];
            ends = [0, 1].map(|end| ends[end].min(lasso[end] / mix.l1));
        }
        let [first, last] = if ends.iter().all(|end| end.is_normal()) { ends } else { [1.0; 2] };
        let decades = (first.log10() - last.log10()).max(0.0);
        let steps = (decades * POINTS_PER_DECADE).ceil().min(MAX_POINTS);
        let point = |step: u32| {
            let factor = first * 10_f64.powf(-decades * f64::from(step) / steps.max(1.0));
            Penalties { l1: factor * mix.l1, l2: factor * mix.l2, ..mix }
        };
        Ok(Self((0..=steps as u32).map(point).collect()))
    }

    /// The fit at each penalty, each within the `limits`. It ends early at a fit that diverged or
    /// was interrupted, and leaves the problem at the last penalty that it tried.
    pub fn solve<F: Float>(
        &self,
        problem: &mut LinearProblem<F>,
        settings: &AutoSettings,
        limits: &Limits,
    ) -> Result<Vec<Outcome>, Error> {
        let mut fits: Vec<Outcome> = Vec::new();
        for &penalties in &self.0 {
            if fits.last().is_some_and(|fit| !is_usable(fit)) {
                break;
            }
            fits.push(solve_next(problem, penalties, fits.last(), settings, limits)?);
        }
        Ok(fits)
    }

    /// Walks the path once for each fold, without the rows that the fold lists, until the
    /// held-out loss has clearly turned up. Folds run in parallel and share the features.
    pub fn cross_validate<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        held_out: &[Vec<u32>],
        settings: &AutoSettings,
        limits: &Limits,
    ) -> Result<CrossValidation, Error> {
        let last_row = held_out.iter().flatten().max().map_or(0, |&row| row as usize);
        let range = "below the number of rows";
        Error::unless(last_row < problem.rows(), "a held-out row", range, last_row as f64)?;
        let mut whole = problem.clone();
        if self.0.iter().any(|penalties| penalties.l1 > 0.0) && lasso_reads_columns(problem) {
            // One copy of all columns serves every fold.
            whole.load_columns(0..problem.terms());
        }
        let mut folds: Vec<_> =
            held_out.iter().filter_map(|rows| Some((rows, whole.without(rows)?, None))).collect();
        let shares =
            folds.iter().flat_map(|fold| fold.0).map(|&row| problem.shares()[row as usize]);
        let total = Error::unless_positive("the weight that can be held out", shares.sum())?;

        let mut found = CrossValidation::default();
        for &penalties in &self.0 {
            let losses = folds.par_iter_mut().map(|(rows, rest, fit)| {
                let fit = fit.insert(solve_next(rest, penalties, fit.as_ref(), settings, limits)?);
                Ok(problem.loss_on(rows, fit.x.as_slice()))
            });
            let losses = losses.collect::<Result<Vec<f64>, Error>>()?;
            let fits = || folds.iter().filter_map(|fold| fold.2.as_ref());
            found.gradients +=
                fits().map(|fit| fit.work.gradients + fit.work.extra_gradients).sum::<u64>();
            found.interrupted = fits().any(|fit| fit.status == Status::Interrupted);
            if !fits().all(is_usable) {
                break;
            }
            found.unconverged += fits().filter(|fit| fit.status == Status::NotConverged).count();
            found.penalties.push(penalties);
            found.losses.push(losses.iter().sum::<f64>() / total);
            if found.is_past_best() {
                break;
            }
        }
        Ok(found)
    }
}

fn solve_next<F: Float>(
    problem: &mut LinearProblem<F>,
    penalties: Penalties,
    last: Option<&Outcome>,
    settings: &AutoSettings,
    limits: &Limits,
) -> Result<Outcome, Error> {
    problem.set_penalties(penalties)?;
    let start = last.map(|fit| fit.x.as_slice()).or(settings.start);
    problem.solve(&AutoSettings { start, ..*settings }, limits)
}

fn is_usable(fit: &Outcome) -> bool {
    !matches!(fit.status, Status::Diverged | Status::Interrupted)
}
