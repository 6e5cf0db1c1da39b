//! What the stochastic algorithms share: the schedule, and the choice of steps.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vr_core::{
    BatchSize, Clock, Descent, Error, Generator, Iterate, RandomIterate, Real, Schedule, Step,
    Work, generator,
};

use crate::algorithms::{Alternating, Saba, Soba};
use crate::levels::{Levels, Turn, Upper};
use crate::pace::Pace;
use crate::{Algorithm, Bilevel, BilevelProblem, Level, Settings, probe};

/// A window is one pass, but at least this many steps.
const LEAST_WINDOW: u64 = 32;
/// A β with which y forgets its past more than this many times in a window only adds noise.
const RELAXATIONS: f64 = 4.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: DeserializeOwned"))]
pub(crate) struct Stochastic<F: Real, C> {
    pub(crate) levels: Levels<F>,
    pub(crate) rule: Rule<F>,
    clock: Clock<C>,
    batch: BatchSize,
    /// The schedule's first step, against which later ones scale β.
    first_step: f64,
    pub(crate) beta: f64,
    is_beta_given: bool,
    /// Of a batch of the lower level.
    curvature: f64,
    probes: Generator,
    window: u64,
    steps: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) enum Rule<F: Real> {
    Alternating(Alternating<F>),
    Soba(Soba<F>),
    Saba(Saba<F>),
}

impl<F: Real, C: Schedule> Stochastic<F, C> {
    /// It probes for what `settings` leave out, and adds the cost of that to `work`.
    pub(crate) fn new(
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        [x, y]: [Iterate<F>; 2],
        (schedule, batch): (C, usize),
        settings: &Settings,
        work: &mut Work,
    ) -> Result<Self, Error> {
        let (seed, length) = (settings.method.seed, y.now.len());
        let mut clock = Clock::new(schedule, generator(seed, 0));
        if clock.has_exact_checkpoints() && problem.terms().is_none() {
            return Err(Error::Unsupported {
                request: "an exact checkpoint",
                missing: "finite sums",
            });
        }
        let at = crate::Point { x: &x.now, y: &y.now };
        let rule = match settings.algorithm {
            Algorithm::Neumann(series) => Rule::Alternating(Alternating::new(series, length)),
            Algorithm::Soba => Rule::Soba(Soba::new(length)),
            _ => Rule::Saba(Saba::new(&problem.oracle, at, batch, &mut clock.generator)),
        };
        let window = (problem.terms().unwrap_or(0).div_ceil(batch) as u64).max(LEAST_WINDOW);
        let pace = (!settings.method.has_step())
            .then(|| Pace::new(at.x, problem.reach(at.x), window, problem.has_own_lengths()));
        // A memory of whole directions makes the one for x dense.
        let is_dense = matches!(rule, Rule::Saba(_))
            && [Level::Upper, Level::Lower]
                .iter()
                .any(|&l| problem.oracle.record_length(l).is_none());
        let mut upper = Upper::new(x, pace, problem.is_sparse() && !is_dense);
        if settings.method.random_iterate {
            upper.random_iterate = Some(RandomIterate::new(&upper.x.now, generator(seed, 2)));
        }
        let mut solver = Self {
            levels: Levels { upper, y, v: Iterate::new(&vec![F::zero(); length], &mut Descent)? },
            rule,
            batch: BatchSize::Sampled(batch),
            first_step: clock.upcoming().step,
            beta: settings.lower_step.unwrap_or(1.0),
            is_beta_given: settings.lower_step.is_some(),
            curvature: 0.0,
            probes: generator(seed, 1),
            window,
            steps: 0,
            clock,
        };
        work.extra_gradients += solver.tune(problem, probe::FIRST_BATCHES);
        Ok(solver)
    }

    pub(crate) fn step(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> Work {
        let round = self.clock.tick();
        let (beta, batch) = (self.beta * (round.step / self.first_step), self.batch);
        let turn = Turn { round, beta, batch, is_remembered: self.clock.upcoming().carry != 0.0 };
        let (levels, generator) = (&mut self.levels, &mut self.clock.generator);
        let mut work = match &mut self.rule {
            Rule::Alternating(rule) => rule.step(problem, levels, generator, turn),
            Rule::Soba(rule) => rule.step(problem, levels, generator, turn),
            Rule::Saba(rule) => rule.step(problem, levels, generator, turn),
        };
        self.steps += 1;
        if self.steps.is_multiple_of(self.window) {
            let Upper { x, pace, .. } = &mut self.levels.upper;
            pace.iter_mut().for_each(|pace| pace.end_window(&x.now));
            work.extra_gradients += self.tune(problem, probe::LATER_BATCHES);
        }
        work
    }

    pub(crate) fn cost(&self, problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>) -> Work {
        match &self.rule {
            Rule::Alternating(rule) => rule.cost(problem, self.clock.upcoming()),
            Rule::Soba(_) => Soba::cost(problem, self.clock.upcoming()),
            Rule::Saba(rule) => rule.cost(),
        }
    }

    pub(crate) fn windows(&self) -> u64 {
        self.steps / self.window
    }

    /// Chooses β and the series anew from a few `batches`, and returns the samples that it took.
    fn tune(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        batches: u64,
    ) -> u64 {
        let (at, windows, mut size) = (self.levels.now(), self.windows(), self.batch);
        let (mut needs_curvature, mut samples) = (!self.is_beta_given, 0);
        if let Rule::Alternating(Alternating { series, .. }) = &self.rule {
            needs_curvature |= series.settings.scale.is_none();
            if series.settings.scale.is_none() && !series.settings.pooled {
                size = BatchSize::Sampled(1);
            }
        }
        if needs_curvature {
            // One batch may be gentler than most, so an estimate fades only slowly.
            self.curvature *= 0.8;
            for _ in 0..batches {
                let found = probe::curvature(problem, &mut self.probes, at, size);
                self.curvature = self.curvature.max(found);
            }
            samples += batches * probe::ITERATIONS * problem.samples(Level::Lower, size);
        }
        let curvature = if self.curvature.is_normal() { self.curvature } else { 1.0 };
        if !self.is_beta_given {
            let least = problem.oracle.strong_convexity(at.x).unwrap_or(0.0);
            self.beta = (0.5 / curvature).min(RELAXATIONS / (least * self.window as f64));
            if !self.clock.has_exact_checkpoints() && !matches!(self.rule, Rule::Saba(_)) {
                // What the schedule's own steps have decayed counts towards it.
                let decayed = self.clock.upcoming().step / self.first_step;
                self.beta /= (decayed * (1.0 + windows as f64 / 4.0).sqrt()).max(1.0);
            }
        }
        if let Rule::Alternating(Alternating { series, .. }) = &mut self.rule {
            samples += series.tune(problem, &mut self.probes, at, (self.batch, curvature));
        }
        samples
    }
}
