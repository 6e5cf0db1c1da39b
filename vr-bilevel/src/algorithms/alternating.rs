//! Algorithm 2: a step on y, and then a step on x against the Neumann hypergradient at the new y.

use serde::{Deserialize, Serialize};
use vr_core::{Estimator, Generator, Real, Round, Step, Work, two_points};

use super::work;
use crate::levels::{Levels, Turn, both, descend};
use crate::neumann::Series;
use crate::{Bilevel, BilevelProblem, Level, Neumann};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Alternating<F: Real> {
    pub(crate) h_y: Estimator<F>,
    pub(crate) series: Series<F>,
}

impl<F: Real> Alternating<F> {
    pub(crate) fn new(series: Neumann, length: usize) -> Self {
        Self { h_y: Estimator::new(length), series: Series::new(series, length) }
    }

    pub(crate) fn step(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        Levels { upper, y, .. }: &mut Levels<F>,
        generator: &mut Generator,
        turn: Turn,
    ) -> Work {
        let (size, carry) = (turn.round.size, F::of(turn.round.carry));
        let [now, old] = both(&upper.x, y);
        problem.draw(Level::Lower, generator, size);
        self.h_y.update(carry, |h| {
            two_points(now, old, carry, |at, weight| problem.add_lower_gradient(at, weight, h));
        });
        descend(problem, turn, &upper.x.now, y, self.h_y.value());

        // y has moved, so the two points are (x_t, y_{t+1}) and (x_{t−1}, y_t).
        let mut samples = problem.samples(Level::Lower, size);
        upper.step(problem, turn, |problem, x, h| {
            samples += self.series.add_difference(problem, generator, turn, both(x, y), h);
        });
        work(turn.round, samples, problem.samples(Level::Upper, size))
    }

    /// The most that a step can cost.
    pub(crate) fn cost(
        &self,
        problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        round: Round,
    ) -> Work {
        let lower = (self.series.terms as u64 + 1) * problem.samples(Level::Lower, round.size);
        work(round, lower, problem.samples(Level::Upper, round.size))
    }
}
