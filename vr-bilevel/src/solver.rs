//! Every algorithm behind one [`Solver`], with its reviews.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vr_core::{
    Assessment, BatchSize, Depth, Error, Limits, Outcome, Parameters, Real, Run, Schedule, Solver,
    Status, Step, Work, generator,
};

use crate::accurate::Solve;
use crate::algorithms::Implicit;
use crate::stochastic::{Rule, Stochastic};
use crate::{Algorithm, Bilevel, BilevelProblem, Level, Settings, is_finite};

/// How many windows of SABA precede the implicit method.
const WARM_UP: u64 = 8;
/// The size of the fixed batch on which a run watches for divergence.
const WATCH_BATCH: usize = 256;

/// Runs `settings` on `problem` from (`x`, `y`) until `limits` stop it. See the [crate] page for
/// an example, and [`BilevelSolver`] for more control.
pub fn minimize<F: Real>(
    problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    x: &[F],
    y: &[F],
    settings: &Settings,
    limits: &Limits,
) -> Result<Outcome<F>, Error> {
    Run::new(BilevelSolver::new(problem, x, y, settings)?).advance(problem, limits)
}

/// The state of any [`Algorithm`]: plain data, which a [`Run`] can save and resume bit for bit.
///
/// A tolerance is tested on the accurate hypergradient (mapping). A pass is n samples of the
/// lower level, of any kind, and gradients count the samples of both levels.
///
/// ```
/// # use vr_bilevel::{Algorithm, BilevelProblem, BilevelSolver, BilevelSum, Settings};
/// use vr_core::{Method, Solver};
///
/// // f = 0 and g = ½y².
/// let sum = BilevelSum::new((1, |_, _, _, _, _| 0.0), (1, |_, y, _, _, mut dy| {
///     dy[0] = y[0];
///     0.5 * y[0] * y[0]
/// }));
/// let settings = Settings::from(Algorithm::Soba).method(Method::sgd().step(1.0)).lower_step(0.5);
/// let mut problem = BilevelProblem::new(sum);
/// let mut solver = BilevelSolver::new(&mut problem, &[0.0], &[8.0], &settings)?;
/// solver.step(&mut problem);
/// assert_eq!(solver.y(), [4.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub struct BilevelSolver<F: Real = f64, C = Parameters> {
    /// While there is one, it takes the steps.
    stochastic: Option<Stochastic<F, C>>,
    implicit: Option<Implicit<F>>,
    solve: Solve<F>,
    work: Work,
    /// The samples that the last accurate review took.
    review_cost: u64,
    /// What the watch for divergence first saw.
    first_watch: Option<Assessment>,
}

impl<F: Real> BilevelSolver<F> {
    /// `settings` at (`x`, `y`). It probes for any step that they leave out.
    pub fn new(
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        x: &[F],
        y: &[F],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let parameters = settings.method.parameters(problem.terms())?;
        let settings = settings.method(settings.method.batch(parameters.batch()));
        Self::with_schedule(problem, x, y, parameters, &settings)
    }
}

impl<F: Real, C: Schedule> BilevelSolver<F, C> {
    /// Follows `schedule` in place of the method's own. If the method has no step, the
    /// schedule's steps multiply the automatic one.
    pub fn with_schedule(
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        x: &[F],
        y: &[F],
        schedule: C,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let algorithm = settings.resolve(problem.terms().is_some())?;
        let (start, mut work) = (problem.start_at(x, y)?, Work::default());
        let accuracy = settings.accuracy.unwrap_or(if size_of::<F>() == 4 { 1e-4 } else { 1e-8 });
        let solve = Solve::new(&start[0].now, y, accuracy);
        let batch = settings.method.parameters(problem.terms())?.batch();
        let settings = Settings { algorithm, ..*settings };
        let stochastic = (algorithm != Algorithm::Implicit)
            .then(|| Stochastic::new(problem, start, (schedule, batch), &settings, &mut work))
            .transpose()?;
        let implicit =
            matches!(algorithm, Algorithm::Auto | Algorithm::Implicit).then(Implicit::default);
        Ok(Self { stochastic, implicit, solve, work, review_cost: 0, first_watch: None })
    }

    /// The present x.
    pub fn x(&self) -> &[F] {
        match (&self.stochastic, self.best()) {
            (Some(stochastic), _) => stochastic.levels.now().x,
            (None, Some(best)) => &best.x,
            (None, None) => self.solve.x(),
        }
    }

    /// The present y, which only approaches y*(x).
    pub fn y(&self) -> &[F] {
        match (&self.stochastic, self.best()) {
            (Some(stochastic), _) => stochastic.levels.now().y,
            (None, Some(best)) => &best.y,
            (None, None) => self.solve.y(),
        }
    }

    /// The estimates that the last step of Algorithm 2 or SOBA used: of the hypergradient, unless
    /// the step was sparse, and of ∇ᵧg.
    pub fn estimates(&self) -> Option<(&[F], &[F])> {
        let Stochastic { levels, rule, .. } = self.stochastic.as_ref()?;
        match rule {
            Rule::Alternating(rule) => Some((levels.upper.h.value(), rule.h_y.value())),
            Rule::Soba(rule) => Some((levels.upper.h.value(), rule.h_y.value())),
            Rule::Saba(_) => None,
        }
    }

    /// The present β, while a stochastic algorithm takes the steps.
    pub fn lower_step(&self) -> Option<f64> {
        self.stochastic.as_ref().map(|stochastic| stochastic.beta)
    }

    /// The present K of Algorithm 2.
    pub fn series_terms(&self) -> Option<usize> {
        match &self.stochastic.as_ref()?.rule {
            Rule::Alternating(rule) => Some(rule.series.terms),
            _ => None,
        }
    }

    /// What takes the steps now: `alg2`, `soba`, `saba` or `implicit`.
    pub fn name(&self) -> &'static str {
        match self.stochastic.as_ref().map(|stochastic| &stochastic.rule) {
            Some(Rule::Alternating(_)) => "alg2",
            Some(Rule::Soba(_)) => "soba",
            Some(Rule::Saba(_)) => "saba",
            None => "implicit",
        }
    }

    /// Whether the implicit method has given up, because no step lowers Φ. That happens at a kink
    /// of Φ, and where the tolerance is below rounding error.
    pub fn is_stuck(&self) -> bool {
        self.implicit.as_ref().is_some_and(Implicit::is_stuck)
    }

    fn best(&self) -> Option<&crate::Hypergradient<F>> {
        self.implicit.as_ref()?.best.as_ref()
    }

    /// Ends the warm-up. Its point is the implicit method's first trial, unless it blew up.
    fn hand_over(&mut self) {
        let Some(Stochastic { levels, .. }) = self.stochastic.take() else { return };
        if is_finite(levels.now().x) {
            self.solve.restart(levels.now(), &levels.v.now);
        }
    }

    /// Whether the stochastic iterates have blown up, judged by f on a fixed batch.
    fn has_blown_up(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> bool {
        let Some(Stochastic { levels, .. }) = &self.stochastic else { return false };
        let at = levels.now();
        if !(is_finite(at.x) && is_finite(at.y) && is_finite(&levels.v.now)) {
            return true;
        }
        problem.draw(Level::Upper, &mut generator(0, u64::MAX), BatchSize::Sampled(WATCH_BATCH));
        self.work.extra_gradients += WATCH_BATCH as u64;
        let seen = Assessment { objective: Some(problem.upper_value(at)), ..Assessment::default() };
        seen.blew_up(self.first_watch.get_or_insert(seen))
    }

    /// Assesses the point that `solve` is set to.
    fn review(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> Assessment {
        let mut samples = 0;
        let found = self.solve.finish(problem, &mut samples);
        self.work.extra_gradients += samples;
        self.review_cost = if samples > 0 { samples } else { self.review_cost };
        problem.assessment(found)
    }
}

impl<F: Real, C: Schedule, O: Bilevel<F>, S: Step<F>> Solver<BilevelProblem<O, S, F>>
    for BilevelSolver<F, C>
{
    type Real = F;

    fn step(&mut self, problem: &mut BilevelProblem<O, S, F>) {
        if let Some(stochastic) = &mut self.stochastic {
            self.work += stochastic.step(problem);
            if self.implicit.is_some() && stochastic.windows() >= WARM_UP {
                self.hand_over();
            }
        } else if let Some(implicit) = &mut self.implicit {
            self.work += implicit.step(problem, &mut self.solve);
        }
    }

    fn next_cost(&self, problem: &BilevelProblem<O, S, F>) -> Work {
        match (&self.stochastic, &self.implicit) {
            (Some(stochastic), _) => stochastic.cost(problem),
            (None, Some(implicit)) if !implicit.is_stuck() => implicit.cost(problem),
            // No budget is worth spending, so the run closes.
            _ => Work { steps: 1 << 62, samples: 1 << 62, gradients: 1 << 62, extra_gradients: 0 },
        }
    }

    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    fn terms(&self, problem: &BilevelProblem<O, S, F>) -> Option<usize> {
        problem.terms()
    }

    fn assess(&mut self, problem: &mut BilevelProblem<O, S, F>, depth: Depth) -> Assessment {
        if self.has_blown_up(problem) {
            // The last x that was solved for, or else the start, shows whether g is to blame.
            let fault = self.review(problem).fault.unwrap_or(Status::Diverged);
            return Assessment { fault: Some(fault), ..Assessment::default() };
        }
        if let Some(fault) = self.implicit.as_ref().and_then(Implicit::fault) {
            return Assessment { fault: Some(fault), ..Assessment::default() };
        }
        if depth == Depth::Batch {
            // f at the present y is not Φ, and a rise in it would mean nothing.
            return Assessment::default();
        }
        match (&self.stochastic, self.best()) {
            (None, Some(best)) => return problem.assessment(Ok(best)),
            (Some(Stochastic { levels, .. }), _) if self.solve.x() != levels.now().x => {
                self.solve.restart(levels.now(), &levels.v.now);
            }
            _ => {}
        }
        self.review(problem)
    }

    fn adapt(&mut self, found: Assessment) -> Assessment {
        // If the start has been solved for, the warm-up must improve on it.
        if let (Some(implicit), Some(Ok(start))) = (&mut self.implicit, self.solve.result())
            && self.stochastic.is_some()
            && self.work.steps == 0
        {
            implicit.best = Some(start.clone());
        }
        found
    }

    fn review_is_due(&self, problem: &BilevelProblem<O, S, F>, last: &Work) -> bool {
        match &self.implicit {
            Some(implicit) => implicit.has_news && self.work.steps > last.steps,
            // Reviews take at most half of a run.
            None => {
                self.work.is_well_past(last, problem.terms(), 1)
                    && self.work.gradients - last.gradients >= self.review_cost
            }
        }
    }

    fn move_to_output(&mut self) -> bool {
        let Some(stochastic) = &mut self.stochastic else { return false };
        let upper = &mut stochastic.levels.upper;
        let Some(random_iterate) = &upper.random_iterate else { return false };
        upper.x.now.copy_from_slice(random_iterate.chosen());
        true
    }
}
