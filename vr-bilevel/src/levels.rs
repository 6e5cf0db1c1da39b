//! The variables of the stochastic algorithms, and how each moves.

use serde::{Deserialize, Serialize};
use vr_core::{BatchSize, Buffer, Estimator, Iterate, RandomIterate, Real, Round, Step};

use crate::pace::Pace;
use crate::{Bilevel, BilevelProblem, Point, add_scaled};

/// The settings of one iteration, for both levels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Turn {
    /// The batch size, the carry, and α or the share of the automatic step.
    pub(crate) round: Round,
    pub(crate) beta: f64,
    /// The usual batch size, for which β was chosen.
    pub(crate) batch: BatchSize,
    /// Whether the next iteration will read this one's point and estimates.
    pub(crate) is_remembered: bool,
}

/// x, with its estimator and its steps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Upper<F: Real> {
    pub(crate) x: Iterate<F>,
    pub(crate) h: Estimator<F>,
    /// The direction of a sparse step. It is all zeros between steps.
    sparse: Buffer<F>,
    pub(crate) pace: Option<Pace<F>>,
    pub(crate) random_iterate: Option<RandomIterate<F>>,
}

impl<F: Real> Upper<F> {
    pub(crate) fn new(x: Iterate<F>, pace: Option<Pace<F>>, is_sparse: bool) -> Self {
        let (h, sparse) = (Estimator::new(x.now.len()), if is_sparse { x.now.len() } else { 0 });
        Self { x, h, sparse: Buffer::zeros(sparse), pace, random_iterate: None }
    }

    /// Updates the estimate of the hypergradient, to which `add_difference` adds
    /// q(z) − c·q(z_old), and moves x against it.
    pub(crate) fn step<O: Bilevel<F>, S: Step<F>>(
        &mut self,
        problem: &mut BilevelProblem<O, S, F>,
        turn: Turn,
        add_difference: impl FnOnce(&mut BilevelProblem<O, S, F>, &Iterate<F>, &mut [F]),
    ) {
        let Round { size, carry, step } = turn.round;
        if let Some(random_iterate) = &mut self.random_iterate {
            random_iterate.offer(&self.x.now);
        }
        problem.touched.clear();
        let is_memoryless = carry == 0.0 && !turn.is_remembered;
        if is_memoryless && size != BatchSize::Exact && !self.sparse.is_empty() {
            add_difference(problem, &self.x, &mut self.sparse);
            return self.move_entries(&problem.touched, &mut problem.step, step);
        }
        self.h.update(F::of(carry), |h| add_difference(problem, &self.x, h));
        match &mut self.pace {
            None => self.x.advance(&mut problem.step, self.h.value(), F::of(step)),
            Some(pace) => {
                self.x.old.copy_from_slice(&self.x.now);
                pace.apply(&mut problem.step, &mut self.x.now, self.h.value(), step);
            }
        }
    }

    fn move_entries(&mut self, touched: &[u32], step: &mut impl Step<F>, mut alpha: f64) {
        let (x, h, count) = (&mut self.x.now, &mut self.sparse, touched.len() as f64);
        if let Some(pace) = self.pace.as_mut().filter(|_| count > 0.0) {
            let squares: f64 = touched.iter().map(|&j| h[j as usize].wide().powi(2)).sum();
            alpha *= pace.step(squares / count, count / x.len() as f64);
        }
        for entry in touched.iter().map(|&j| j as usize) {
            // An entry that is listed twice has moved already.
            if !h[entry].is_zero() {
                step.apply(&mut x[entry..=entry], &h[entry..=entry], F::of(alpha));
                h[entry] = F::zero();
            }
        }
    }
}

/// x, y and v.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Levels<F: Real> {
    pub(crate) upper: Upper<F>,
    pub(crate) y: Iterate<F>,
    /// Algorithm 2 leaves it at zero.
    pub(crate) v: Iterate<F>,
}

impl<F: Real> Levels<F> {
    pub(crate) fn now(&self) -> Point<'_, F> {
        Point { x: &self.upper.x.now, y: &self.y.now }
    }
}

/// The points (x, y) of this iteration and of the last.
pub(crate) fn both<'a, F: Real>(x: &'a Iterate<F>, y: &'a Iterate<F>) -> [Point<'a, F>; 2] {
    [Point { x: &x.now, y: &y.now }, Point { x: &x.old, y: &y.old }]
}

/// z ← z − β·M⁻¹h, where z is y or v.
pub(crate) fn descend<O: Bilevel<F>, F: Real>(
    problem: &mut BilevelProblem<O, impl Step<F>, F>,
    turn: Turn,
    x: &[F],
    z: &mut Iterate<F>,
    h: &[F],
) {
    z.old.copy_from_slice(&z.now);
    let direction = problem.preconditioned(x, turn.batch, h);
    O::block(
        #[inline(always)]
        || add_scaled(F::of(-turn.beta), direction, &mut z.now),
    );
}
