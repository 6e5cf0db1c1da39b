//! An oracle paired with a step on x.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vr_core::{BatchSize, Buffer, Descent, Error, Generator, Iterate, Real, Step, generator};

use crate::{Bilevel, Level, Point, add_scaled, dot, norm};

/// The size of the fixed batch that stands in for all of a stream.
const STAND_IN_BATCH: usize = 4096;

/// min Φ(x) + r(x): a [`Bilevel`] oracle for Φ, and a [`Step`] that knows r and the feasible set.
/// It holds what a solver needs but does not save.
///
/// ```
/// # use vr_bilevel::{BilevelProblem, BilevelSum};
/// # let oracle = BilevelSum::<f64>::new((1, |_, _, _, _, _| 0.0), (1, |_, _, _, _, _| 0.0));
/// use vr_mirror::{Bounds, Euclidean, NoPenalty, pair};
///
/// let in_a_box = pair(Euclidean, NoPenalty, Bounds { lower: 0.0, upper: 1.0 })?;
/// let problem = BilevelProblem::with_step(oracle, in_a_box).coordinatewise();
/// # Ok::<(), vr_core::Error>(())
/// ```
pub struct BilevelProblem<O: Bilevel<F>, S = Descent, F: Real = f64> {
    /// Gives f and g.
    pub oracle: O,
    /// Gives r, the feasible set and the geometry.
    pub step: S,
    pub(crate) is_coordinatewise: bool,
    pub(crate) upper: Batches<O::Batch>,
    pub(crate) lower: Batches<O::Batch>,
    /// The supports of the cross products since the last step on x.
    pub(crate) touched: Vec<u32>,
    pub(crate) lower_solution: Vec<F>,
    /// A displaced point, and two gradients, for finite differences.
    differences: [Vec<F>; 3],
    /// As long as y.
    direction: Buffer<F>,
    cancel: Arc<AtomicBool>,
}

/// A level's batch last drawn, and the batch of all its terms. One of them is in use.
#[derive(Default)]
pub(crate) struct Batches<B> {
    drawn: B,
    whole: Option<B>,
    uses_whole: bool,
}

impl<B> Batches<B> {
    pub(crate) fn current(&self) -> &B {
        self.whole.as_ref().filter(|_| self.uses_whole).unwrap_or(&self.drawn)
    }
}

impl<O: Bilevel<F>, F: Real> BilevelProblem<O, Descent, F> {
    /// A problem in which x is free.
    pub fn new(oracle: O) -> Self {
        Self::with_step(oracle, Descent).coordinatewise()
    }
}

impl<O: Bilevel<F>, S: Step<F>, F: Real> BilevelProblem<O, S, F> {
    /// A problem in which x moves by `step`.
    pub fn with_step(oracle: O, step: S) -> Self {
        Self {
            oracle,
            step,
            is_coordinatewise: false,
            upper: Batches::default(),
            lower: Batches::default(),
            touched: Vec::new(),
            lower_solution: Vec::new(),
            differences: Default::default(),
            direction: Buffer::zeros(0),
            cancel: Arc::default(),
        }
    }

    /// Promises that the step treats each entry of x alone and alike, as a box or an L1 penalty
    /// does. Steps can then be [sparse](Bilevel::support), or have a length for each entry.
    #[must_use]
    pub fn coordinatewise(self) -> Self {
        Self { is_coordinatewise: true, ..self }
    }

    /// Makes accurate solves give up, between two passes, once `flag` is set. Give the run's
    /// [`Limits`](vr_core::Limits::cancel_on) the same flag.
    #[must_use]
    pub fn cancel_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    /// y*(x) for the x that was last assessed accurately. After a run, that is the x which it
    /// returned, unless it failed or was interrupted.
    pub fn lower_solution(&self) -> &[F] {
        &self.lower_solution
    }

    /// Checks that the start suits the oracle and the step, and makes x feasible.
    pub(crate) fn start_at(&mut self, x: &[F], y: &[F]) -> Result<[Iterate<F>; 2], Error> {
        for level in [Level::Upper, Level::Lower] {
            let terms = self.oracle.terms(level).unwrap_or(1);
            Error::unless_positive("the number of terms", terms as f64)?;
        }
        let (x_length, y_length) = self.oracle.dimensions().unwrap_or((x.len(), y.len()));
        Error::unless_length("the start of x", x_length, x.len())?;
        Error::unless_length("the start of y", y_length, y.len())?;
        Ok([Iterate::new(x, &mut self.step)?, Iterate::new(y, &mut Descent)?])
    }

    /// The terms of the lower level, if both levels are finite sums.
    pub(crate) fn terms(&self) -> Option<usize> {
        self.oracle.terms(Level::Upper).and(self.oracle.terms(Level::Lower))
    }

    /// The samples in a batch of `size`.
    pub(crate) fn samples(&self, level: Level, size: BatchSize) -> u64 {
        match size {
            BatchSize::Sampled(size) => size as u64,
            BatchSize::Exact => self.oracle.terms(level).unwrap_or(STAND_IN_BATCH) as u64,
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.is_coordinatewise && self.oracle.support(&self.lower.drawn).is_some()
    }

    /// Whether automatic steps have a length for each entry of x.
    pub(crate) fn has_own_lengths(&self) -> bool {
        self.is_coordinatewise && !self.is_sparse()
    }

    pub(crate) fn reach(&self, x: &[F]) -> f64 {
        self.oracle.reach().unwrap_or_else(|| 0.1 * (norm(x) / (x.len() as f64).sqrt()).max(1.0))
    }

    /// A step against `gradient` that moves x by a tenth of its reach.
    pub(crate) fn short_step(&self, x: &[F], gradient: &[f64]) -> f64 {
        let step = 0.1 * self.reach(x) * (x.len() as f64).sqrt() / norm(gradient);
        if F::of(step).is_normal() { step } else { 1.0 }
    }

    fn batches(&mut self, level: Level) -> (&mut O, &mut Batches<O::Batch>) {
        (&mut self.oracle, if level == Level::Upper { &mut self.upper } else { &mut self.lower })
    }

    /// Makes a new batch the one that `level` is evaluated on.
    pub(crate) fn draw(&mut self, level: Level, generator: &mut Generator, size: BatchSize) {
        let BatchSize::Sampled(size) = size else { return self.use_whole(level) };
        let (oracle, batches) = self.batches(level);
        oracle.draw(level, generator, size, &mut batches.drawn);
        batches.uses_whole = false;
    }

    pub(crate) fn select(&mut self, level: Level, terms: &[u32]) {
        let (oracle, batches) = self.batches(level);
        oracle.select(level, terms, &mut batches.drawn);
        batches.uses_whole = false;
    }

    pub(crate) fn use_whole(&mut self, level: Level) {
        let (oracle, batches) = self.batches(level);
        batches.uses_whole = true;
        batches.whole.get_or_insert_with(|| {
            let mut whole = O::Batch::default();
            match oracle.terms(level) {
                Some(terms) => oracle.select(level, &Vec::from_iter(0..terms as u32), &mut whole),
                None => {
                    let mut generator = generator(0, u64::MAX - level as u64);
                    oracle.draw(level, &mut generator, STAND_IN_BATCH, &mut whole);
                }
            }
            whole
        });
    }

    pub(crate) fn upper_value(&mut self, at: Point<F>) -> f64 {
        self.oracle.upper_value(self.upper.current(), at)
    }

    pub(crate) fn add_upper_gradient(&mut self, at: Point<F>, weight: F, x: &mut [F], y: &mut [F]) {
        self.oracle.add_upper_gradient(self.upper.current(), at, weight, x, y);
    }

    pub(crate) fn add_lower_gradient(&mut self, at: Point<F>, weight: F, out: &mut [F]) {
        self.oracle.add_lower_gradient(self.lower.current(), at, weight, out);
    }

    pub(crate) fn add_hessian_product(&mut self, at: Point<F>, v: &[F], weight: F, out: &mut [F]) {
        if !self.oracle.add_hessian_product(self.lower.current(), at, v, weight, out) {
            self.add_difference(at, v, weight, out, |oracle, batch, at, out| {
                oracle.add_lower_gradient(batch, at, F::one(), out);
                true
            });
        }
    }

    pub(crate) fn add_cross_product(&mut self, at: Point<F>, v: &[F], weight: F, out: &mut [F]) {
        self.touch();
        let in_x = |oracle: &mut O, batch: &O::Batch, at: Point<F>, out: &mut [F]| {
            oracle.add_lower_gradient_in_x(batch, at, F::one(), out)
        };
        if !self.oracle.add_cross_product(self.lower.current(), at, v, weight, out)
            && !self.add_difference(at, v, weight, out, in_x)
        {
            self.add_cross_product_by_entries(at, v, weight, out);
        }
    }

    /// Notes the support of the lower batch.
    pub(crate) fn touch(&mut self) {
        if self.is_coordinatewise && !self.lower.uses_whole {
            self.touched.extend(self.oracle.support(&self.lower.drawn).unwrap_or_default());
        }
    }

    /// Adds the derivative of `gradient` along v in y, and says whether there is such a gradient.
    fn add_difference(
        &mut self,
        at: Point<F>,
        v: &[F],
        weight: F,
        out: &mut [F],
        mut gradient: impl FnMut(&mut O, &O::Batch, Point<F>, &mut [F]) -> bool,
    ) -> bool {
        let length = norm(v);
        if length == 0.0 {
            return true;
        }
        let (step, [y, above, below]) = (difference_step::<F>(norm(at.y)), &mut self.differences);
        for (found, step) in [(&mut *above, step), (&mut *below, -step)] {
            y.clear();
            y.extend(at.y.iter().zip(v).map(|(&y, v)| y + F::of(step * (v.wide() / length))));
            found.clear();
            found.resize(out.len(), F::zero());
            if !gradient(&mut self.oracle, self.lower.current(), Point { y, ..at }, found) {
                return false;
            }
        }
        add_scaled(-F::one(), below, above);
        add_scaled(weight * F::of(length / (2.0 * step)), above, out);
        true
    }

    fn add_cross_product_by_entries(&mut self, at: Point<F>, v: &[F], weight: F, out: &mut [F]) {
        let [x, change, _] = &mut self.differences;
        at.x.clone_into(x);
        change.resize(v.len(), F::zero());
        for (entry, out) in out.iter_mut().enumerate() {
            let step = F::of(difference_step::<F>(at.x[entry].wide().abs()));
            change.fill(F::zero());
            for sign in [F::one(), -F::one()] {
                x[entry] = at.x[entry] + sign * step;
                let moved = Point { x, ..at };
                self.oracle.add_lower_gradient(self.lower.current(), moved, sign, change);
            }
            x[entry] = at.x[entry];
            *out += weight * F::of(dot(change, v)) / (step + step);
        }
    }

    /// M⁻¹·`h`, for steps on batches of `size`.
    pub(crate) fn preconditioned(&mut self, x: &[F], size: BatchSize, h: &[F]) -> &[F] {
        if self.direction.len() != h.len() {
            self.direction = Buffer::zeros(h.len());
        }
        self.direction.copy_from_slice(h);
        self.oracle.precondition(x, size, &mut self.direction);
        &self.direction
    }

    /// √(hᵀM⁻¹h).
    pub(crate) fn dual_norm(&mut self, x: &[F], size: BatchSize, h: &[F]) -> f64 {
        dot(h, self.preconditioned(x, size, h)).abs().sqrt()
    }
}

/// Where a central difference's truncation and rounding errors balance, at a point of this size.
fn difference_step<F: Real>(size: f64) -> f64 {
    F::epsilon().wide().cbrt() * size.max(1.0)
}
