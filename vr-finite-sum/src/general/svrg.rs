//! Algorithm 1: proximal SVRG with epochs of geometric length.

use rand_distr::{Distribution, OpenClosed01};
use serde::{Deserialize, Serialize};
use vr_core::{
    Assessment, Buffer, Depth, Error, Generator, Oracle, Problem, Real, Solver, Step, Trail, Work,
    generator,
};

use super::cost;
use super::sum::count_terms;

/// Proximal SVRG, with step η and mean epoch length m:
///
/// ```text
/// each epoch:  w₀ = w;  g = ∇f(w₀);  draw M with P(M = j) = (1/m)(1 − 1/m)^(j−1)
///     M times: draw i;  v = g + ∇fᵢ(w) − ∇fᵢ(w₀);  w = prox(w − ηv)
/// ```
///
/// The oracle draws i, so wrap it in [`Importance`](super::Importance) to sample unevenly.
/// [`Conditioning`](super::Conditioning) gives η and m with a rate. Taking the snapshot is one
/// [`step`](Solver::step), of n gradients, and each update is another, of two.
///
/// ```
/// use vr_core::{FiniteSum, Problem, Solver};
/// use vr_finite_sum::general::Svrg;
///
/// // The terms share their curvature, so v is the exact gradient whichever is drawn.
/// let mut problem = Problem::new(FiniteSum::new(2, |x, i, mut g| g[0] = x[0] - [1.0, -1.0][i]));
/// let mut solver = Svrg::new(&mut problem, &[8.0], 0.5, 10.0, 0)?;
/// solver.start_epoch(&mut problem, 2);
/// solver.step(&mut problem);
/// solver.step(&mut problem);
/// assert_eq!((solver.x(), solver.steps_left()), (&[2.0][..], 0));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Svrg<F: Real = f64> {
    w: Buffer<F>,
    snapshot: Buffer<F>,
    /// g.
    full_gradient: Vec<f64>,
    /// Whether a review between two epochs has already found the next g.
    has_next_gradient: bool,
    v: Buffer<F>,
    step: f64,
    mean_epoch: f64,
    steps_left: u64,
    terms: usize,
    batch: Vec<u32>,
    generator: Generator,
    trail: Trail<F>,
    work: Work,
}

impl<F: Real> Svrg<F> {
    /// SVRG at `start`, with η = `step` > 0 and m = `mean_epoch` ≥ 1.
    pub fn new(
        problem: &mut Problem<impl Oracle<F, Batch = Vec<u32>>, impl Step<F>, F>,
        start: &[F],
        step: f64,
        mean_epoch: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        let w = problem.start_at(start)?.now;
        Ok(Self {
            snapshot: w.clone(),
            trail: Trail::new(&w),
            full_gradient: vec![0.0; w.len()],
            has_next_gradient: false,
            v: Buffer::zeros(w.len()),
            step: Error::unless_positive("the step", step)?,
            mean_epoch: checked_mean_epoch(mean_epoch)?,
            steps_left: 0,
            terms: count_terms(&problem.oracle)?,
            batch: Vec::with_capacity(2),
            generator: generator(seed, 0),
            work: Work::default(),
            w,
        })
    }

    /// Takes the snapshot for an epoch of `length` updates. Left alone, [`Solver::step`] does
    /// this whenever an epoch is over, with a random length.
    pub fn start_epoch(
        &mut self,
        problem: &mut Problem<impl Oracle<F>, impl Step<F>, F>,
        length: u64,
    ) {
        self.snapshot.copy_from_slice(&self.w);
        if std::mem::take(&mut self.has_next_gradient) {
            self.work.extra_gradients -= self.terms as u64;
        } else {
            let offered = problem.oracle.exact_gradient(&self.snapshot, &mut self.full_gradient);
            assert!(offered, "an oracle that has `terms` must implement `exact_gradient`");
        }
        self.steps_left = length;
        self.work += cost(self.terms, self.terms);
    }

    /// The current point w.
    pub fn x(&self) -> &[F] {
        &self.w
    }

    /// The v that the last update used.
    pub fn estimate(&self) -> &[F] {
        &self.v
    }

    /// How many updates remain in this epoch.
    pub fn steps_left(&self) -> u64 {
        self.steps_left
    }
}

impl<F: Real, O: Oracle<F, Batch = Vec<u32>>, S: Step<F>> Solver<Problem<O, S, F>> for Svrg<F> {
    type Real = F;

    #[inline(always)]
    fn step(&mut self, problem: &mut Problem<O, S, F>) {
        if self.steps_left == 0 {
            let length = draw_epoch_length(self.mean_epoch, &mut self.generator);
            return self.start_epoch(problem, length);
        }
        problem.oracle.draw(&mut self.generator, 1, &mut self.batch);
        self.v.iter_mut().zip(&self.full_gradient).for_each(|(v, &g)| *v = F::of(g));
        problem.oracle.add_difference(&self.batch, &self.w, &self.snapshot, F::one(), &mut self.v);
        problem.step.apply(&mut self.w, &self.v, F::of(self.step));
        self.steps_left -= 1;
        self.work += cost(1, 2);
    }

    #[inline(always)]
    fn next_cost(&self, _: &Problem<O, S, F>) -> Work {
        if self.steps_left == 0 { cost(self.terms, self.terms) } else { cost(1, 2) }
    }

    #[inline(always)]
    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    fn terms(&self, _: &Problem<O, S, F>) -> Option<usize> {
        Some(self.terms)
    }

    fn assess(&mut self, problem: &mut Problem<O, S, F>, _: Depth) -> Assessment {
        let (found, samples) = problem.assess(&self.w, self.step, Depth::Gradient, &self.trail);
        self.work.extra_gradients += samples;
        if self.steps_left == 0 && found.gradient_norm.is_some() {
            self.full_gradient.copy_from_slice(problem.gradient());
            self.has_next_gradient = true;
        }
        found
    }

    fn adapt(&mut self, found: Assessment) -> Assessment {
        self.trail.follow(&self.w, &found);
        found
    }

    #[inline(always)]
    fn review_is_due(&self, _: &Problem<O, S, F>, last: &Work) -> bool {
        // A review between two epochs costs nothing, so others are put off in its favour.
        let is_free = self.steps_left == 0 && self.work.steps > last.steps;
        is_free || self.work.is_well_past(last, Some(self.terms), 4)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        O::block(steps)
    }
}

/// Passes on an m for which the law of M exists.
pub(crate) fn checked_mean_epoch(mean: f64) -> Result<f64, Error> {
    let holds = mean.is_finite() && mean >= 1.0;
    Error::unless(holds, "the mean epoch length", "finite and at least 1", mean)
}

/// M ≥ 1, by inverting P(M > j) = (1 − 1/m)^j.
pub(crate) fn draw_epoch_length(mean: f64, generator: &mut Generator) -> u64 {
    let uniform: f64 = OpenClosed01.sample(generator);
    ((uniform.ln() / (-mean.recip()).ln_1p()) as u64).saturating_add(1)
}
