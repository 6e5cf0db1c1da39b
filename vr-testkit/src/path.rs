//! The shipped solver, watched one iteration at a time.

use vr_core::{Oracle, Problem, Recursive, Round, Schedule, Solver, Step};

use crate::{Variant, VariantOracle, VariantSchedule};

/// One run of [`Recursive`], from [`Variant::start`].
///
/// ```
/// use vr_core::{Descent, Method};
/// use vr_testkit::{Variant, Wave};
///
/// let sgd = Method::sgd().step(0.5).parameters(None)?;
/// let mut path = Variant::Correct.start(Wave::default(), Descent, sgd, &[2.0], 0);
/// let step = path.advance();
/// assert_eq!(step.next[0], step.x[0] - 0.5 * step.h[0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct Path<O: Oracle, S, C> {
    /// The oracle and the step.
    pub problem: Problem<VariantOracle<O>, S>,
    /// The solver's state.
    pub solver: Recursive<f64, VariantSchedule<C>>,
    left: Vec<f64>,
}

/// What iteration t did.
#[derive(Debug, Clone, Copy)]
pub struct Transition<'a> {
    /// x_t.
    pub x: &'a [f64],
    /// h_t.
    pub h: &'a [f64],
    /// x_{t+1}.
    pub next: &'a [f64],
    /// The batch size, carry and step.
    pub round: Round,
}

impl Variant {
    /// The shipped solver at `start`, with this variant's mistake around it.
    pub fn start<O: Oracle, S: Step, C: Schedule>(
        self,
        oracle: O,
        step: S,
        schedule: C,
        start: &[f64],
        seed: u64,
    ) -> Path<O, S, C> {
        let mut problem = Problem::with_step(self.oracle(oracle, seed), step);
        let solver = Recursive::with_schedule(&mut problem, start, self.schedule(schedule), seed)
            .expect("the start and the schedule suit the problem");
        Path { problem, solver, left: start.to_vec() }
    }
}

impl<O: Oracle, S: Step, C: Schedule> Path<O, S, C> {
    /// Takes one iteration.
    pub fn advance(&mut self) -> Transition<'_> {
        self.left.copy_from_slice(self.solver.x());
        let round = self.solver.clock().upcoming();
        self.solver.step(&mut self.problem);
        Transition { x: &self.left, h: self.solver.estimate(), next: self.solver.x(), round }
    }

    /// Takes `steps` iterations, and averages what `measure` finds in each.
    pub fn average<const N: usize>(
        &mut self,
        steps: u64,
        mut measure: impl FnMut(Transition) -> [f64; N],
    ) -> [f64; N] {
        let mut totals = [0.0; N];
        for _ in 0..steps {
            totals.iter_mut().zip(measure(self.advance())).for_each(|(total, x)| *total += x);
        }
        totals.map(|total| total / steps as f64)
    }

    /// The sample gradients that the solver has counted.
    pub fn gradients(&self) -> u64 {
        Solver::<Problem<VariantOracle<O>, S>>::work(&self.solver).gradients
    }

    /// The oracle that the path was started with.
    pub fn oracle(&mut self) -> &mut O {
        &mut self.problem.oracle.oracle
    }
}
