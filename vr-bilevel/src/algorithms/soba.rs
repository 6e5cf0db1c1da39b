//! SOBA under any estimator: x, y and v all step at once, and v is never solved for.
//!
//! Dagréou, Ablin, Vaiter and Moreau, *A framework for bilevel optimization that enables
//! stochastic and global variance reduction algorithms* (2022).

use serde::{Deserialize, Serialize};
use vr_core::{Estimator, Generator, Real, Round, Step, Work, two_points};

use super::work;
use crate::levels::{Levels, Turn, both, descend};
use crate::{Bilevel, BilevelProblem, Level};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Soba<F: Real> {
    pub(crate) h_y: Estimator<F>,
    h_v: Estimator<F>,
}

impl<F: Real> Soba<F> {
    pub(crate) fn new(length: usize) -> Self {
        Self { h_y: Estimator::new(length), h_v: Estimator::new(length) }
    }

    pub(crate) fn step(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        Levels { upper, y, v }: &mut Levels<F>,
        generator: &mut Generator,
        turn: Turn,
    ) -> Work {
        let (Self { h_y, h_v }, carry) = (self, F::of(turn.round.carry));
        problem.draw(Level::Lower, generator, turn.round.size);
        problem.draw(Level::Upper, generator, turn.round.size);
        upper.step(problem, turn, |problem, x, h_x| {
            let [now, old] = both(x, y);
            h_y.update(carry, |h| {
                two_points(now, old, carry, |at, weight| problem.add_lower_gradient(at, weight, h));
            });
            h_v.update(carry, |h_v| {
                two_points((now, &v.now), (old, &v.old), carry, |(at, v), weight| {
                    problem.add_upper_gradient(at, weight, h_x, h_v);
                    problem.add_hessian_product(at, v, weight, h_v);
                    problem.add_cross_product(at, v, weight, h_x);
                });
            });
        });
        descend(problem, turn, &upper.x.now, y, h_y.value());
        descend(problem, turn, &upper.x.now, v, h_v.value());
        Self::cost(problem, turn.round)
    }

    pub(crate) fn cost(
        problem: &BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        round: Round,
    ) -> Work {
        let samples = |level| problem.samples(level, round.size);
        work(round, samples(Level::Lower), samples(Level::Upper))
    }
}
