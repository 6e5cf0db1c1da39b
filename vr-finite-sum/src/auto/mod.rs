//! The default solver for linear models.

mod cost;
mod dual;
pub(crate) mod newton;

use std::fmt;

use cost::Costs;
use dual::DualAscent;
use newton::Newton;
pub(crate) use newton::lasso_reads_columns;
use serde::{Deserialize, Serialize};
use vr_core::{Assessment, Depth, Error, Limits, Outcome, Run, Solver, Work, generator};
use vr_models::Float;

use crate::LinearProblem;

/// Dual ascent must gain a digit in this many passes, or Newton steps take over. Without room
/// for a Hessian they are a last resort.
const PASSES_PER_DIGIT: u64 = 20;
const PASSES_PER_DIGIT_IF_WIDE: u64 = 100;

/// What [`Auto`] runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Stochastic dual coordinate ascent, accelerated where the ridge is weak.
    Sdca,
    /// L-BFGS from a sampled Hessian or, under an L1 penalty, proximal Newton on a working set.
    Newton,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Sdca => "sdca",
            Self::Newton => "newton",
        })
    }
}

/// The settings of [`Auto`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AutoSettings<'a> {
    /// The run's tolerance, by default 10⁻⁶. The solver asks for a review when it expects to
    /// meet it, and gives up when rounding keeps it from doing so. At 0 it does neither.
    pub tolerance: f64,
    /// The seed of every random choice.
    pub seed: u64,
    /// The algorithm to keep to, instead of choosing from the data.
    pub algorithm: Option<Algorithm>,
    /// A warm start, instead of the [constant model](LinearProblem::constant_model).
    pub start: Option<&'a [f64]>,
}

impl Default for AutoSettings<'_> {
    fn default() -> Self {
        Self { tolerance: 1e-6, seed: 0, algorithm: None, start: None }
    }
}

/// The solver that picks its [`Algorithm`] from the data. It serves every [`LinearProblem`], and
/// needs neither a step size nor scaled columns.
///
/// ```
/// use vr_core::{Budget, Limits, Run, Status};
/// use vr_finite_sum::{Auto, AutoSettings, LinearProblem, Penalties};
/// use vr_matrix::{Dense, Matrix};
/// use vr_models::{Loss, Samples};
///
/// let matrix = Matrix::from(Dense::new(3, 1, vec![1e6, 2e6, 3e6])?);
/// let samples = Samples::new(&matrix, &[-1.0, 1.0, -1.0], None)?;
/// let mut problem = LinearProblem::new(samples, Loss::Logistic, 1, true, Penalties::l2(0.1))?;
///
/// let solver = Auto::new(&problem, &AutoSettings::default())?;
/// let limits = solver.limits(Limits::new(Budget::Passes(100.0)));
/// let outcome = Run::new(solver).advance(&mut problem, &limits)?;
/// assert_eq!(outcome.status, Status::Converged);
/// assert!((problem.unpack(outcome.x.as_slice()).intercept[0] - 0.5_f64.ln()).abs() < 1e-3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Auto {
    engine: Engine,
    work: Work,
    tolerance: f64,
    seed: u64,
    /// Without a gap: the gradient norm of the constant model, if the start is another.
    cold_gradient_norm: f64,
    /// The error that dual ascent must get below, and the pass by which it must.
    deadline: Option<(f64, u64)>,
    wants_review: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Engine {
    Dual(Box<DualAscent>),
    Newton(Box<Newton>),
}

impl Auto {
    /// Checks the settings, and chooses the algorithm.
    pub fn new<F: Float>(
        problem: &LinearProblem<F>,
        settings: &AutoSettings,
    ) -> Result<Self, Error> {
        let AutoSettings { tolerance, seed, algorithm, start } = *settings;
        Error::unless_nonnegative("the tolerance", tolerance)?;
        let mut x = start.map_or_else(|| problem.constant_model(), <[f64]>::to_vec);
        problem.check_start(&x)?;
        problem.drop_common_shift(&mut x);
        let (mut work, mut cold_gradient_norm) = (Work::default(), 0.0);
        if start.is_some() && !problem.has_gap() {
            let cold = problem.assess(&problem.constant_model(), Depth::Gradient);
            cold_gradient_norm = cold.gradient_norm.unwrap_or(0.0);
            work.extra_gradients = problem.rows() as u64;
        }
        let engine = match algorithm.unwrap_or_else(|| choose(problem)) {
            Algorithm::Sdca if !problem.is_convex() => {
                return Err(Error::Conflict("SDCA", "a loss or penalty that is not convex"));
            }
            Algorithm::Sdca => {
                Engine::Dual(DualAscent::new(problem, &x, generator(seed, 0)).into())
            }
            Algorithm::Newton => {
                Engine::Newton(Newton::new(problem, x, tolerance, generator(seed, 1)).into())
            }
        };
        let deadline = algorithm.is_none().then_some((f64::MAX / 2.0, PASSES_PER_DIGIT));
        Ok(Self {
            engine,
            work,
            tolerance,
            seed,
            cold_gradient_norm,
            deadline,
            wants_review: false,
        })
    }

    /// The algorithm that is running now.
    pub fn algorithm(&self) -> Algorithm {
        match self.engine {
            Engine::Dual(_) => Algorithm::Sdca,
            Engine::Newton(_) => Algorithm::Newton,
        }
    }

    /// `limits` with this solver's tolerance. A gradient norm is measured against that of the
    /// constant model, so a warm start does not make the test harder.
    pub fn limits(&self, limits: Limits) -> Limits {
        limits
            .tolerance(self.tolerance)
            .absolute_tolerance(self.tolerance * self.cold_gradient_norm)
    }

    fn is_stuck(&self) -> bool {
        self.tolerance > 0.0 && matches!(&self.engine, Engine::Newton(newton) if newton.is_stuck())
    }

    fn next_rows(&self, rows: usize) -> Work {
        let samples = match &self.engine {
            Engine::Dual(dual) => dual.next_rows(),
            Engine::Newton(newton) => newton.next_rows(rows),
        };
        Work { steps: 1, samples, gradients: samples, extra_gradients: 0 }
    }

    /// Hands over to Newton steps if dual ascent has missed its deadline.
    fn watch_ascent<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let (Engine::Dual(dual), Some((goal, pass))) = (&self.engine, self.deadline) else {
            return;
        };
        let passes = self.work.samples / problem.rows() as u64;
        if dual.error < goal {
            let is_wide = !Costs::of(problem).has_gram;
            let allowed = if is_wide { PASSES_PER_DIGIT_IF_WIDE } else { PASSES_PER_DIGIT };
            self.deadline = Some((0.1 * dual.error, passes + allowed));
        } else if passes >= pass {
            let cold = problem.constant_model();
            let has_gained = problem.objective(dual.point()) < problem.objective(&cold);
            let x = if has_gained { dual.point().to_vec() } else { cold };

            self.work.extra_gradients += problem.rows() as u64;
            self.engine = Engine::Newton(
                Newton::new(problem, x, self.tolerance, generator(self.seed, 1)).into(),
            );
        }
    }
}

/// The algorithm that is likely to finish first.
fn choose<F: Float>(problem: &LinearProblem<F>) -> Algorithm {
    if !problem.has_gap() || problem.penalties().l1 > 0.0 {
        return Algorithm::Newton;
    }
    let (costs, hardness) = (Costs::of(problem), dual::hardness(problem));
    if problem.is_far() && (costs.has_gram || costs.kernels > 0) {
        return Algorithm::Newton;
    }
    let ascent = (6.0 + 3.0 * hardness.sqrt()) * costs.dual_pass;
    let newton = 14.0 * costs.pass + 3.0 * costs.measure(costs.gram_rows);
    if ascent < newton || !costs.has_gram { Algorithm::Sdca } else { Algorithm::Newton }
}

impl<F: Float> Solver<LinearProblem<'_, F>> for Auto {
    type Real = f64;

    fn step(&mut self, problem: &mut LinearProblem<F>) {
        self.work += self.next_rows(problem.rows());
        self.wants_review = false;
        match &mut self.engine {
            Engine::Newton(newton) => self.wants_review = newton.step(problem),
            Engine::Dual(dual) => {
                if dual.step(problem) {
                    self.wants_review = !problem.has_gap() || dual.error <= self.tolerance;
                    self.watch_ascent(problem);
                }
            }
        }
    }

    /// A solver that is stuck asks for more than any budget, which ends its run.
    fn next_cost(&self, problem: &LinearProblem<F>) -> Work {
        let beyond = u64::MAX - self.work.samples.max(self.work.steps);
        if self.is_stuck() {
            return Work { steps: beyond, samples: beyond, gradients: beyond, extra_gradients: 0 };
        }
        self.next_rows(problem.rows())
    }

    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[f64] {
        match &self.engine {
            Engine::Dual(dual) => dual.point(),
            Engine::Newton(newton) => newton.point(),
        }
    }

    fn assess(&mut self, problem: &mut LinearProblem<F>, depth: Depth) -> Assessment {
        let x = Solver::<LinearProblem<F>>::point(self);
        let is_cold = self.work.steps == 0 && problem.split(x).0.iter().all(|&w| w == 0.0);
        if is_cold && problem.has_gap() {
            // This reads no features. No objective is below zero, so its own value is a gap.
            let found = problem.assess(x, Depth::Objective);
            return Assessment {
                gap: found.objective.filter(|_| depth == Depth::Gradient),
                ..found
            };
        }
        let known = match &self.engine {
            Engine::Dual(dual) if depth == Depth::Gradient => dual.assess(problem),
            Engine::Dual(_) => None,
            Engine::Newton(newton) => newton.assess(problem, depth),
        };
        let is_cached =
            known.is_some() && self.algorithm() == Algorithm::Newton && !problem.is_far();
        let balances = depth == Depth::Gradient && problem.has_gap() && problem.has_level();
        let is_untried = known.is_none() && self.algorithm() == Algorithm::Newton;
        let mut found = known.unwrap_or_else(|| problem.assess(x, depth));
        if is_untried && found.gradient_norm > Some(0.0) {
            // A warm start's small gradient proves little until a step has been tried from it.
            found.gap = found.objective;
        }
        self.work.extra_gradients +=
            (u64::from(!is_cached) + u64::from(balances)) * problem.rows() as u64;
        found
    }

    fn terms(&self, problem: &LinearProblem<F>) -> Option<usize> {
        Some(problem.rows())
    }

    fn review_is_due(&self, problem: &LinearProblem<F>, last: &Work) -> bool {
        let interval = (last.samples / 4).max(24 * problem.rows() as u64);
        (self.wants_review && self.tolerance > 0.0) || self.work.samples - last.samples >= interval
    }
}

impl<F: Float> LinearProblem<'_, F> {
    /// Runs [`Auto`] until it meets the tolerance of the `settings`, or the `limits` stop it.
    /// The [crate] page has an example.
    pub fn solve(&mut self, settings: &AutoSettings, limits: &Limits) -> Result<Outcome, Error> {
        let solver = Auto::new(self, settings)?;
        let limits = solver.limits(limits.clone());
        Run::new(solver).advance(self, &limits)
    }
}
