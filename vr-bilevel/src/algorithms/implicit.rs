//! Descent on accurate hypergradients. It keeps the best x, and tries one step from it at a time.

use serde::{Deserialize, Serialize};
use vr_core::{Buffer, Real, Status, Step, Work};

use crate::accurate::Solve;
use crate::{Bilevel, BilevelProblem, Hypergradient, Point, convert, dot};

/// After this many failed trials in a row, no step is going to help.
const MOST_FAILURES: u32 = 30;
/// After this many, the best point's own error may be to blame, so it is solved for more finely.
const DOUBT: u32 = 10;

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Implicit<F: Real> {
    pub(crate) best: Option<Hypergradient<F>>,
    lengths: Lengths,
    failures: u32,
    /// Why the last trial had no hypergradient.
    fault: Option<Status>,
    stage: Stage,
    /// Whether the last pass ended a trial.
    pub(crate) has_news: bool,
}

/// How accurately the best point is known.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
enum Stage {
    #[default]
    Usual,
    /// The present trial is the best point again.
    Refining,
    Refined,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
enum Lengths {
    #[default]
    Unknown,
    /// α, from the curvature along the last step (Barzilai and Borwein).
    Spectral(f64),
    /// How far each entry moves. It grows while the entry's slope keeps its sign (Rprop).
    Own(Vec<f64>),
}

impl<F: Real> Implicit<F> {
    /// One pass of the trial that `solve` is working on.
    pub(crate) fn step(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        solve: &mut Solve<F>,
    ) -> Work {
        let gradients = solve.advance(problem);
        self.take(problem, solve);
        Work { gradients, ..self.cost(problem) }
    }

    pub(crate) fn cost(&self, problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>) -> Work {
        let pass = problem.terms().unwrap_or(0) as u64;
        Work { steps: 1, samples: pass, gradients: pass, extra_gradients: 0 }
    }

    /// Whether nothing is left to try.
    pub(crate) fn is_stuck(&self) -> bool {
        self.failures >= MOST_FAILURES
    }

    /// What stopped it, if it was more than rounding error.
    pub(crate) fn fault(&self) -> Option<Status> {
        self.fault.filter(|_| self.is_stuck())
    }

    /// If `solve` has ended, judges its trial and sets it the next one.
    pub(crate) fn take(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        solve: &mut Solve<F>,
    ) {
        self.has_news = solve.result().is_some();
        let Some(trial) = solve.result() else { return };
        // The finer accuracy was not asked for, so missing it is no fault.
        self.fault = trial.err().filter(|_| self.stage == Stage::Usual);
        let is_repeat = self.stage == Stage::Refining;
        let is_better =
            trial.is_ok_and(|trial| is_repeat || self.judge(problem, trial, solve.accuracy()));
        if is_repeat {
            (self.stage, self.lengths) = (Stage::Refined, Lengths::Unknown);
        }
        self.failures = if is_better { 0 } else { self.failures + 1 };
        self.learn(problem, trial.ok(), is_better);
        if is_better {
            self.best = trial.ok().cloned();
        }
        let is_in_doubt =
            self.failures == DOUBT && self.stage == Stage::Usual && self.fault.is_none();
        match &self.best {
            Some(best) if is_in_doubt && solve.refine() => {
                self.stage = Stage::Refining;
                solve.restart(Point { x: &best.x, y: &best.y }, &best.v);
            }
            Some(best) => {
                solve.restart(
                    Point { x: &self.lengths.propose(problem, best), y: &best.y },
                    &best.v,
                );
            }
            // Perhaps only the guesses were bad.
            None if self.failures == 1 => solve.forget(),
            None => self.failures = MOST_FAILURES,
        }
    }

    fn judge(
        &self,
        problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        trial: &Hypergradient<F>,
        accuracy: f64,
    ) -> bool {
        let Some(best) = &self.best else { return true };
        let penalty = problem.step.penalty(&trial.x) - problem.step.penalty(&best.x);
        let rise = trial.objective - best.objective + penalty;
        // Near a minimum the objective is lost in its error long before the gradient is.
        let error = accuracy.powi(2).max(64.0 * F::epsilon().wide()) * best.objective.abs();
        if rise.abs() > error {
            return rise < 0.0;
        }
        let moved = displacement(best, trial);
        0.5 * (dot(&best.gradient, &moved) + dot(&trial.gradient, &moved)) + penalty < 0.0
    }

    fn learn(
        &mut self,
        problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        trial: Option<&Hypergradient<F>>,
        is_better: bool,
    ) {
        match (&mut self.lengths, &self.best, trial) {
            (Lengths::Unknown, ..) => {
                let first = if is_better { trial } else { self.best.as_ref() };
                let Some(Hypergradient { x, gradient, .. }) = first else { return };
                self.lengths = if problem.has_own_lengths() {
                    Lengths::Own(vec![0.5 * problem.reach(x); x.len()])
                } else {
                    Lengths::Spectral(problem.short_step(x, gradient))
                };
            }
            (Lengths::Spectral(alpha), Some(best), Some(trial)) => {
                let moved = displacement(best, trial);
                let curvature = dot(&trial.gradient, &moved) - dot(&best.gradient, &moved);
                let spectral =
                    if curvature > 0.0 { dot(&moved, &moved) / curvature } else { f64::MAX };
                // The Euclidean estimate may be far off in another geometry.
                let (least, most) = if is_better { (0.5, 10.0) } else { (0.1, 0.5) };
                *alpha = spectral.clamp(least * *alpha, most * *alpha).min(1e30);
            }
            (Lengths::Own(lengths), Some(best), Some(trial)) => {
                let (straight, turned) = if is_better { (1.5, 0.5) } else { (0.7, 0.4) };
                for (j, moved) in displacement(best, trial).into_iter().enumerate() {
                    let [from, to] = [best, trial].map(|at| problem.step.penalty(&at.x[j..=j]));
                    let is_straight = trial.gradient[j] * moved + (to - from) < 0.0;
                    if moved != 0.0 {
                        if from == to {
                            // Only a bound can have cut the move short.
                            lengths[j] = lengths[j].min(2.0 * moved.abs());
                        }
                        lengths[j] *= if is_straight { straight } else { turned };
                    }
                }
            }
            (Lengths::Spectral(alpha), ..) => *alpha *= 0.25,
            (Lengths::Own(lengths), ..) => lengths.iter_mut().for_each(|length| *length *= 0.25),
        }
    }
}

impl Lengths {
    fn propose<F: Real>(
        &self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        from: &Hypergradient<F>,
    ) -> Buffer<F> {
        let (mut x, mut h) = (from.x.clone(), Buffer::zeros(from.x.len()));
        convert(&from.gradient, &mut h);
        match self {
            Self::Unknown => {}
            Self::Spectral(alpha) => problem.step.apply(&mut x, &h, F::of(*alpha)),
            Self::Own(lengths) => {
                for ((x, h), length) in x.chunks_mut(1).zip(h.chunks(1)).zip(lengths) {
                    problem.step.apply(x, h, F::of((length / h[0].wide().abs()).min(1e30)));
                }
            }
        }
        x
    }
}

fn displacement<F: Real>(from: &Hypergradient<F>, to: &Hypergradient<F>) -> Vec<f64> {
    to.x.iter().zip(&*from.x).map(|(to, from)| to.wide() - from.wide()).collect()
}
