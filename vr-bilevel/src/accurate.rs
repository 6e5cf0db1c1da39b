//! Φ and ∇Φ from all the data: Newton's method for y*, then conjugate gradients for v.

use serde::{Deserialize, Serialize};
use vr_core::full_batch::{Conjugate, ConjugateStop};
use vr_core::{Assessment, BatchSize, Buffer, Error, Real, Status, Step};

use crate::{Bilevel, BilevelProblem, Level, Point, convert, dot, is_finite};

/// y* is solved this much more accurately than v, because v's equation depends on it.
const LOWER_SHARE: f64 = 0.01;
/// Newton's method has met rounding error after this many steps without a smaller gradient.
const PATIENCE: u32 = 8;
const MOST_NEWTON_STEPS: u32 = 200;
const MOST_PRODUCTS_PER_NEWTON_STEP: usize = 500;
const MOST_BACKTRACKS: u32 = 40;
/// A first-order correction of Φ is not to be trusted beyond this share of it.
const MOST_CORRECTION: f64 = 0.1;

/// The accurate solution of everything below one x.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Hypergradient<F: Real = f64> {
    /// x.
    pub x: Buffer<F>,
    /// y*(x).
    pub y: Buffer<F>,
    /// v = −(∇²ᵧᵧg)⁻¹∇ᵧf.
    pub v: Buffer<F>,
    /// Φ(x).
    pub objective: f64,
    /// ∇Φ(x).
    pub gradient: Vec<f64>,
    /// The iterations of conjugate gradients that v took.
    pub iterations: usize,
    /// The samples of both levels that all of this took.
    pub samples: u64,
}

impl<O: Bilevel<F>, S: Step<F>, F: Real> BilevelProblem<O, S, F> {
    /// Φ(x) and ∇Φ(x), starting from the guess `y`. The residual of v's equation is at most
    /// `accuracy` times its right-hand side. A stream is represented by 4096 fixed samples.
    ///
    /// The inner result is [`Status::NotStronglyConvex`], [`Status::Diverged`] or
    /// [`Status::Interrupted`] if there is no answer.
    ///
    /// ```
    /// use vr_bilevel::{BilevelProblem, BilevelSum};
    /// use vr_core::nalgebra::{dmatrix, dvector};
    ///
    /// // f = ½‖y − (1, 2)‖² and g = ½yᵀHy − xᵀy.
    /// let h = dmatrix![2.0, 1.0; 1.0, 3.0];
    /// let sum = BilevelSum::new(
    ///     (1, |_, y, _, _, mut dy| {
    ///         dy.copy_from(&(y - dvector![1.0, 2.0]));
    ///         0.5 * dy.norm_squared()
    ///     }),
    ///     (1, |x, y, _, mut dx, mut dy| {
    ///         dx.copy_from(&-y);
    ///         dy.copy_from(&(&h * y - x));
    ///         0.5 * y.dot(&(&h * y)) - x.dot(&y)
    ///     }),
    /// );
    /// let found = BilevelProblem::new(sum).hypergradient(&[0.0; 2], &[0.0; 2], 1e-8)?.unwrap();
    /// assert!((found.gradient[0] + 0.2).abs() < 1e-9 && (found.gradient[1] + 0.6).abs() < 1e-9);
    /// assert_eq!(found.iterations, 2);
    /// # Ok::<(), vr_core::Error>(())
    /// ```
    pub fn hypergradient(
        &mut self,
        x: &[F],
        y: &[F],
        accuracy: f64,
    ) -> Result<Result<Hypergradient<F>, Status>, Error> {
        self.start_at(x, y)?;
        let mut solve = Solve::new(x, y, Error::unless_positive("the accuracy", accuracy)?);
        Ok(solve.finish(self, &mut 0).cloned())
    }

    /// What a review says of `found`. Only a finite sum has a gradient that proves anything.
    pub(crate) fn assessment(&mut self, found: Result<&Hypergradient<F>, Status>) -> Assessment {
        let Hypergradient { x, y, objective, gradient, .. } = match found {
            Ok(found) => found,
            Err(Status::Interrupted) => return Assessment::default(),
            Err(fault) => return Assessment { fault: Some(fault), ..Assessment::default() },
        };
        y[..].clone_into(&mut self.lower_solution);
        let (alpha, mut residual) = (self.short_step(x, gradient), gradient.clone());
        self.step.residual(x, alpha, &mut residual);
        Assessment {
            objective: Some(objective + self.step.penalty(x)),
            gradient_norm: self.terms().map(|_| crate::norm(&residual)),
            ..Assessment::default()
        }
    }
}

/// The search for one [`Hypergradient`]. It advances by one pass over the lower level at a time,
/// so a run can stop, save and resume anywhere within it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Solve<F: Real> {
    found: Hypergradient<F>,
    phase: Phase,
    accuracy: f64,
    /// The run's first y. The gradient there is what later ones are small against.
    origin: Buffer<F>,
    scale: Option<f64>,
    /// ∇ᵧg at y.
    slope: Buffer<F>,
    newton: Newton,
}

#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
struct Newton {
    /// The norm of ∇ᵧg that is small enough, the present one and the least so far.
    target: f64,
    norm: f64,
    least: f64,
    steps: u32,
    idle_steps: u32,
}

/// What the next pass does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    Start,
    /// A product for Newton's direction, which is wanted to the given residual.
    Direction(Conjugate, f64),
    /// A gradient at y + `length`·`direction`.
    Search {
        direction: Vec<f64>,
        length: f64,
        backtracks: u32,
    },
    /// f, its gradient, and the residual of the present v.
    Upper,
    /// A product for v, which is wanted to the given residual.
    Adjoint(Conjugate, f64),
    Cross,
    Done(Result<(), Status>),
}

impl<F: Real> Solve<F> {
    pub(crate) fn new(x: &[F], y: &[F], accuracy: f64) -> Self {
        let (v, gradient) = (Buffer::zeros(y.len()), vec![0.0; x.len()]);
        let found = Hypergradient {
            x: x.into(),
            y: y.into(),
            v,
            objective: 0.0,
            gradient,
            iterations: 0,
            samples: 0,
        };
        Self {
            found,
            phase: Phase::Start,
            accuracy: accuracy.max(16.0 * F::epsilon().wide()),
            origin: y.into(),
            scale: None,
            slope: Buffer::zeros(y.len()),
            newton: Newton::default(),
        }
    }

    /// Starts again at x. Guesses that are not finite give way to the run's first y, and v = 0.
    pub(crate) fn restart(&mut self, at: Point<F>, v: &[F]) {
        self.found.x.copy_from_slice(at.x);
        self.found.samples = 0;
        if is_finite(at.y) && is_finite(v) {
            self.found.y.copy_from_slice(at.y);
            self.found.v.copy_from_slice(v);
        } else {
            self.forget();
        }
        self.phase = Phase::Start;
    }

    /// Starts again at the same x, without guesses.
    pub(crate) fn forget(&mut self) {
        self.found.y.copy_from_slice(&self.origin);
        self.found.v.fill(F::zero());
        self.phase = Phase::Start;
    }

    pub(crate) fn x(&self) -> &[F] {
        &self.found.x
    }

    pub(crate) fn y(&self) -> &[F] {
        &self.found.y
    }

    pub(crate) fn accuracy(&self) -> f64 {
        self.accuracy
    }

    /// Asks a hundred times more of later solves, and says whether rounding error allows it.
    pub(crate) fn refine(&mut self) -> bool {
        let finer = 0.01 * self.accuracy;
        let is_possible = finer >= F::epsilon().wide().powf(0.75).max(1e-8);
        if is_possible {
            self.accuracy = finer;
        }
        is_possible
    }

    pub(crate) fn result(&self) -> Option<Result<&Hypergradient<F>, Status>> {
        let Phase::Done(result) = self.phase else { return None };
        Some(result.map(|()| &self.found))
    }

    /// Advances to the end, and adds what that takes to `samples`.
    pub(crate) fn finish(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        samples: &mut u64,
    ) -> Result<&Hypergradient<F>, Status> {
        while self.result().is_none() && !problem.is_cancelled() {
            *samples += self.advance(problem);
        }
        self.result().unwrap_or(Err(Status::Interrupted))
    }

    /// Takes one pass over the lower level, and returns the samples that it read of both.
    pub(crate) fn advance(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> u64 {
        problem.use_whole(Level::Lower);
        problem.use_whole(Level::Upper);
        let mut samples = problem.samples(Level::Lower, BatchSize::Exact);
        let next = match std::mem::replace(&mut self.phase, Phase::Start) {
            Phase::Start => self.start(problem),
            Phase::Direction(solver, target) => self.direction(problem, solver, target),
            Phase::Search { direction, length, backtracks } => {
                self.search(problem, direction, length, backtracks)
            }
            Phase::Upper => {
                samples += 2 * problem.samples(Level::Upper, BatchSize::Exact);
                Ok(self.upper(problem))
            }
            Phase::Adjoint(solver, target) => self.adjoint(problem, solver, target),
            Phase::Cross => self.cross(problem),
            done => Ok(done),
        };
        self.phase = next.unwrap_or_else(|fault| Phase::Done(Err(fault)));
        self.found.samples += samples;
        samples
    }

    fn start(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> Result<Phase, Status> {
        let x = &*self.found.x;
        let y = if self.scale.is_none() { &*self.origin } else { &*self.found.y };
        self.slope.fill(F::zero());
        problem.add_lower_gradient(Point { x, y }, F::one(), &mut self.slope);
        let norm = problem.dual_norm(x, BatchSize::Exact, &self.slope);
        if !norm.is_finite() {
            return Err(Status::Diverged);
        }
        let scale = *self.scale.get_or_insert(norm);
        if y != &*self.found.y {
            return Ok(Phase::Start);
        }
        // A first y that was already optimal gives no scale.
        let scale = if scale > 0.0 { scale } else { norm };
        let target = (LOWER_SHARE * self.accuracy).max(8.0 * F::epsilon().wide()) * scale;
        self.scale = Some(scale);
        self.newton = Newton { target, norm, least: norm, steps: 0, idle_steps: 0 };
        self.newton_step(problem)
    }

    /// Begins a step of Newton's method, if one is needed.
    fn newton_step(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> Result<Phase, Status> {
        let (Newton { target, norm, .. }, scale) = (self.newton, self.scale.unwrap_or(0.0));
        if norm <= target {
            return Ok(Phase::Upper);
        }
        if self.is_stalled() {
            let is_rounding = norm <= F::epsilon().wide().cbrt() * scale.max(self.newton.least);
            let is_tiny = scale <= F::epsilon().wide().sqrt();
            return if is_rounding || is_tiny { Ok(Phase::Upper) } else { Err(Status::Diverged) };
        }
        let downhill: Vec<f64> = self.slope.iter().map(|g| -g.wide()).collect();
        let solver = Conjugate::new(&downhill, |r| precondition(problem, &self.found.x, r));
        let forcing = (norm / scale).sqrt().min(0.3);
        Ok(Phase::Direction(solver, (forcing * norm).max(0.5 * target)))
    }

    fn is_stalled(&self) -> bool {
        self.newton.idle_steps >= PATIENCE || self.newton.steps >= MOST_NEWTON_STEPS
    }

    fn direction(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        mut solver: Conjugate,
        target: f64,
    ) -> Result<Phase, Status> {
        self.iterate(problem, &mut solver)?;
        if solver.residual_norm() > target && solver.iterations() < MOST_PRODUCTS_PER_NEWTON_STEP {
            return Ok(Phase::Direction(solver, target));
        }
        Ok(Phase::Search { direction: solver.solution().to_vec(), length: 1.0, backtracks: 0 })
    }

    /// g is convex along the line, so its slope alone shows whether the step overshot.
    fn search(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        direction: Vec<f64>,
        length: f64,
        backtracks: u32,
    ) -> Result<Phase, Status> {
        let (mut y, mut slope) = (self.found.y.clone(), Buffer::zeros(direction.len()));
        y.iter_mut().zip(&direction).for_each(|(y, along)| *y += F::of(length * along));
        problem.add_lower_gradient(Point { x: &self.found.x, y: &y }, F::one(), &mut slope);
        let (before, after) = (-dot(&self.slope, &direction), dot(&slope, &direction));
        let is_short_enough = after <= 0.2 * before;
        if !is_short_enough && backtracks < MOST_BACKTRACKS {
            let secant = if after.is_finite() { before / (before + after) } else { 0.0 };
            let length = length * secant.clamp(0.1, 0.5);
            return Ok(Phase::Search { direction, length, backtracks: backtracks + 1 });
        }
        let newton = &mut self.newton;
        newton.norm = problem.dual_norm(&self.found.x, BatchSize::Exact, &slope);
        // Far from y*, the gradient may grow while g falls.
        let is_near = newton.least <= F::epsilon().wide().cbrt() * self.scale.unwrap_or(0.0);
        let is_idle = newton.norm > 0.7 * newton.least && (is_near || y == self.found.y);
        newton.idle_steps = if is_idle { newton.idle_steps + 1 } else { 0 };
        (newton.least, newton.steps) = (newton.least.min(newton.norm), newton.steps + 1);
        (self.found.y, self.slope) = (y, slope);
        if newton.norm.is_finite() { self.newton_step(problem) } else { Err(Status::Diverged) }
    }

    fn upper(&mut self, problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>) -> Phase {
        let Hypergradient { x, y, v, objective, gradient, iterations, .. } = &mut self.found;
        let (at, mut in_x, mut in_y) =
            (Point { x, y }, Buffer::zeros(x.len()), Buffer::zeros(y.len()));
        (*objective, *iterations) = (problem.upper_value(at), 0);
        problem.add_upper_gradient(at, F::one(), &mut in_x, &mut in_y);
        convert(&in_x, gradient);
        let (size, mut residual) = (problem.dual_norm(x, BatchSize::Exact, &in_y), in_y.clone());
        problem.add_hessian_product(at, v, F::one(), &mut residual);
        let is_better_than_zero = problem.dual_norm(x, BatchSize::Exact, &residual) < size;
        if !is_better_than_zero {
            v.fill(F::zero());
            residual = in_y;
        }
        let guess = v.iter().map(|v| v.wide()).collect();
        let residual = residual.iter().map(|r| -r.wide()).collect();
        let solver = Conjugate::starting_at(guess, residual, |r| precondition(problem, x, r));
        let target = self.accuracy * size;
        if solver.residual_norm() <= target { Phase::Cross } else { Phase::Adjoint(solver, target) }
    }

    fn adjoint(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        mut solver: Conjugate,
        target: f64,
    ) -> Result<Phase, Status> {
        self.iterate(problem, &mut solver)?;
        if solver.residual_norm() <= target {
            convert(solver.solution(), &mut self.found.v);
            self.found.iterations = solver.iterations();
            return Ok(Phase::Cross);
        }
        // In exact arithmetic, one iteration for each entry solves any definite system.
        let is_singular = solver.iterations() > 200 + 50 * self.slope.len();
        if is_singular {
            Err(Status::NotStronglyConvex)
        } else {
            Ok(Phase::Adjoint(solver, target))
        }
    }

    fn cross(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    ) -> Result<Phase, Status> {
        // A norm that has underflowed cannot be made smaller.
        let is_stalled = self.is_stalled() || self.newton.norm == 0.0;
        let Hypergradient { x, y, v, objective, gradient, .. } = &mut self.found;
        // What f would gain from one more Newton step. With it, Φ's error is of second order.
        let correction = dot(v, &self.slope);
        if correction.abs() > self.accuracy * objective.abs() && !is_stalled {
            self.newton.target = 0.03 * self.newton.norm;
            return self.newton_step(problem);
        }
        let mut product = Buffer::zeros(x.len());
        problem.add_cross_product(Point { x, y }, v, F::one(), &mut product);
        gradient.iter_mut().zip(&*product).for_each(|(total, more)| *total += more.wide());
        if correction.abs() <= MOST_CORRECTION * objective.abs() {
            *objective += correction;
        }
        let is_sound = objective.is_finite() && correction.is_finite() && is_finite(gradient);
        if is_sound { Ok(Phase::Done(Ok(()))) } else { Err(Status::Diverged) }
    }

    /// One iteration of conjugate gradients on the Hessian at y.
    fn iterate(
        &self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        solver: &mut Conjugate,
    ) -> Result<(), Status> {
        let at = Point { x: &self.found.x, y: &self.found.y };
        let [mut direction, mut image] = [(); 2].map(|()| Buffer::zeros(at.y.len()));
        // A unit vector, so that a tiny direction does not underflow in `f32`.
        let length = crate::norm(solver.direction());
        direction.iter_mut().zip(solver.direction()).for_each(|(u, p)| *u = F::of(p / length));
        problem.add_hessian_product(at, &direction, F::one(), &mut image);
        let product = |_: &[f64], out: &mut [f64]| {
            out.iter_mut().zip(&*image).for_each(|(out, image)| *out = length * image.wide());
        };
        solver.step(product, |r| precondition(problem, at.x, r)).map_err(|stop| match stop {
            ConjugateStop::NonPositiveCurvature => Status::NotStronglyConvex,
            _ => Status::Diverged,
        })
    }
}

fn precondition<F: Real>(
    problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    x: &[F],
    vector: &mut [f64],
) {
    let mut narrow = Buffer::zeros(vector.len());
    convert(vector, &mut narrow);
    problem.oracle.precondition(x, BatchSize::Exact, &mut narrow);
    convert(&narrow, vector);
}
