//! SAGA and SAG: the mean of the latest gradient of every term.

use serde::{Deserialize, Serialize};
use vr_core::{
    Assessment, Buffer, Depth, Error, Generator, Oracle, Problem, Real, Solver, Step, Trail, Work,
    generator,
};

use super::cost;
use super::sum::{check_plain_mean, count_terms};

/// The most numbers that a table of gradients may hold.
const MAX_TABLE: f64 = (1_u64 << 30) as f64;

/// SAGA (θ = 1) and SAG (θ = 1/n), with step η:
///
/// ```text
/// first:   mᵢ = ∇fᵢ(x) for every i
/// repeat:  draw i;  v = mean(m) + θ·(∇fᵢ(x) − mᵢ);  mᵢ = ∇fᵢ(x);  x = prox(x − ηv)
/// ```
///
/// For L-smooth convex terms, SAGA converges at η = 1/(3L), and SAG at η = 1/(16L) if ψ = 0.
/// The table m holds n·d numbers; for linear models, [`rowwise`](crate::rowwise) needs n.
///
/// ```
/// use vr_core::{Budget, FiniteSum, Limits, Problem, Run};
/// use vr_finite_sum::general::AverageGradient;
///
/// let mut problem = Problem::new(FiniteSum::new(3, |x, i, mut g| g[0] = x[0] - i as f64));
/// let saga = AverageGradient::saga(&mut problem, &[9.0], 1.0 / 3.0, 0)?;
/// let outcome = Run::new(saga).advance(&mut problem, &Limits::new(Budget::Passes(100.0)))?;
/// assert!((outcome.x[0] - 1.0).abs() < 1e-9);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct AverageGradient<F: Real = f64> {
    x: Buffer<F>,
    /// The mᵢ, one after the other.
    memory: Buffer<F>,
    /// Kept in `f64`, because it is only ever corrected and so never sheds a rounding error.
    mean: Vec<f64>,
    v: Buffer<F>,
    /// θ.
    trust: f64,
    step: f64,
    terms: usize,
    batch: Vec<u32>,
    generator: Generator,
    trail: Trail<F>,
    work: Work,
}

impl<F: Real> AverageGradient<F> {
    /// SAGA at `start`, with η = `step`. The terms must have equal weights.
    pub fn saga(
        problem: &mut Problem<impl Oracle<F, Batch = Vec<u32>>, impl Step<F>, F>,
        start: &[F],
        step: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        let step = Error::unless_positive("the step", step)?;
        let (x, terms) = (problem.start_at(start)?.now, count_terms(&problem.oracle)?);
        let table = terms as f64 * x.len() as f64;
        Error::unless(table <= MAX_TABLE, "the table's size n·d", "at most 2^30", table)?;
        check_plain_mean(&mut problem.oracle, &x)?;
        Ok(Self {
            memory: Buffer::zeros(terms * x.len()),
            mean: vec![0.0; x.len()],
            v: Buffer::zeros(x.len()),
            trail: Trail::new(&x),
            trust: 1.0,
            batch: vec![0; 2],
            generator: generator(seed, 0),
            work: Work { extra_gradients: 2 * terms as u64, ..Work::default() },
            x,
            step,
            terms,
        })
    }

    /// SAG, with the same arguments.
    pub fn sag(
        problem: &mut Problem<impl Oracle<F, Batch = Vec<u32>>, impl Step<F>, F>,
        start: &[F],
        step: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        let saga = Self::saga(problem, start, step, seed)?;
        Ok(Self { trust: 1.0 / saga.terms as f64, ..saga })
    }

    /// The current point.
    pub fn x(&self) -> &[F] {
        &self.x
    }

    /// The v that the last update used.
    pub fn estimate(&self) -> &[F] {
        &self.v
    }

    /// Forms v for the term in `self.batch`, and remembers its gradient.
    #[inline(always)]
    fn visit(&mut self, oracle: &mut impl Oracle<F, Batch = Vec<u32>>) {
        self.v.fill(F::zero());
        oracle.add_gradient(&self.batch, &self.x, F::one(), &mut self.v);
        let remembered = &mut self.memory[self.batch[0] as usize * self.x.len()..];
        let share = 1.0 / self.terms as f64;
        for ((v, remembered), mean) in self.v.iter_mut().zip(remembered).zip(&mut self.mean) {
            let change = v.wide() - remembered.wide();
            *remembered = *v;
            *v = F::of(*mean + self.trust * change);
            *mean += share * change;
        }
    }

    #[cold]
    fn fill_memory(&mut self, oracle: &mut impl Oracle<F, Batch = Vec<u32>>) {
        self.batch.truncate(1);
        for i in 0..self.terms {
            self.batch[0] = i as u32;
            self.visit(oracle);
        }
    }
}

impl<F: Real, O: Oracle<F, Batch = Vec<u32>>, S: Step<F>> Solver<Problem<O, S, F>>
    for AverageGradient<F>
{
    type Real = F;

    #[inline(always)]
    fn step(&mut self, problem: &mut Problem<O, S, F>) {
        let cost = self.next_cost(problem);
        if self.work.steps == 0 {
            self.fill_memory(&mut problem.oracle);
        } else {
            problem.oracle.draw(&mut self.generator, 1, &mut self.batch);
            self.visit(&mut problem.oracle);
            problem.step.apply(&mut self.x, &self.v, F::of(self.step));
        }
        self.work += cost;
    }

    #[inline(always)]
    fn next_cost(&self, _: &Problem<O, S, F>) -> Work {
        let visits = if self.work.steps == 0 { self.terms } else { 1 };
        cost(visits, visits)
    }

    #[inline(always)]
    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    fn assess(&mut self, problem: &mut Problem<O, S, F>, depth: Depth) -> Assessment {
        let (found, samples) = problem.assess(&self.x, self.step, depth, &self.trail);
        self.work.extra_gradients += samples;
        found
    }

    fn adapt(&mut self, found: Assessment) -> Assessment {
        self.trail.follow(&self.x, &found);
        found
    }

    #[inline(always)]
    fn terms(&self, _: &Problem<O, S, F>) -> Option<usize> {
        Some(self.terms)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        O::block(steps)
    }
}
