//! The primal function F(x) = max G(x, y), through an inner solve.

use vr_core::full_batch::Accelerated;
use vr_core::nalgebra::DVector;
use vr_core::nested::Pilot;
use vr_core::{Assessment, Depth, Error, Generator, Oracle, Problem, Real, Schedule, Status, Step};

use crate::{Game, Pair, Player, Saddle};

/// The share of its first residual at which a review's inner solve stops. The rest of the
/// residual is added to the gradient's norm, so it cannot pass for convergence.
const REVIEW_ACCURACY: f64 = 1e-5;
const MAX_ITERATIONS: usize = 5000;
/// An unsolved y that has gone this many times its size has no maximum to find.
const RUNAWAY: f64 = 1e6;

/// F and its gradient at one x. See [`Saddle::primal`].
#[derive(Debug, Clone, PartialEq)]
pub struct Primal<F: Real = f64> {
    /// The best answer y*(x).
    pub y: DVector<F>,
    /// F(x), without the regulariser of x, if the game gives its value.
    pub value: Option<f64>,
    /// ∇F(x) = ∇ₓG(x, y*(x)), by Lemmas 3.10 and 3.17.
    pub gradient: DVector<f64>,
    /// The norm of the gradient mapping in y that the inner solve left.
    pub inner_residual: f64,
}

/// F as an oracle: each evaluation first maximises over y, on the batch or exactly.
struct Maximised<'a, G, Y, F> {
    game: &'a mut G,
    y_step: &'a mut Y,
    /// The last answer, from which the next solve starts.
    y: Vec<F>,
    beta: f64,
    accuracy: f64,
    batch_size: usize,
    has_exact_gradients: Option<bool>,
    residual: f64,
    is_unbounded: bool,
    evaluations: u64,
}

impl<'a, G: Game<F>, Y: Step<F>, F: Real> Maximised<'a, G, Y, F> {
    fn new(game: &'a mut G, y_step: &'a mut Y, y: &[F], beta: f64, accuracy: f64) -> Self {
        let (batch_size, has_exact_gradients, residual, is_unbounded, evaluations) =
            Default::default();
        Self {
            game,
            y_step,
            y: y.to_vec(),
            beta,
            accuracy,
            batch_size,
            has_exact_gradients,
            residual,
            is_unbounded,
            evaluations,
        }
    }

    fn count(&mut self, batch: Option<&G::Batch>, calls: u64) {
        let size = batch.map_or(self.game.terms().unwrap_or(0), |_| self.batch_size);
        self.evaluations += calls * size as u64;
    }

    /// Moves `self.y` to the best answer to `x`, on a batch or else exactly. It says whether the
    /// game offers the gradients for that.
    fn answer(&mut self, batch: Option<&G::Batch>, x: &[F]) -> bool {
        let Self { game, y_step, y, has_exact_gradients, .. } = self;
        let offers = || game.exact_gradient(Player::Max, (x, y), &mut vec![0.0; y.len()]);
        if batch.is_none() && !*has_exact_gradients.get_or_insert_with(offers) {
            return false;
        }
        let (mut calls, mut narrow) = (1, y.clone());
        let mut gradient = |y: &[F], out: &mut [f64]| {
            calls += 1;
            if let Some(batch) = batch {
                narrow.fill(F::zero());
                game.add_gradient(Player::Max, batch, (x, y), F::one(), &mut narrow);
                out.iter_mut().zip(&narrow).for_each(|(out, g)| *out = g.wide());
            } else {
                game.exact_gradient(Player::Max, (x, y), out);
            }
            out.iter_mut().for_each(|g| *g = -*g);
        };
        let Ok(mut solver) = Accelerated::new(y, self.beta, y_step, &mut gradient) else {
            self.residual = f64::NAN;
            return true;
        };
        let (first, size) = (solver.residual(), norm(y));
        let tolerance = (self.accuracy * first).max(4.0 * F::epsilon().wide() * size / self.beta);
        let is_solved = solver.solve(tolerance, MAX_ITERATIONS, y_step, &mut gradient);
        let is_near = norm(solver.x()) <= RUNAWAY * (1.0 + size);
        if is_solved || is_near {
            y.copy_from_slice(solver.x());
            self.residual = solver.residual();
        } else {
            (self.residual, self.is_unbounded) = (first, true);
        }
        self.count(batch, calls);
        true
    }

    fn value(&mut self, batch: Option<&G::Batch>, x: &[F]) -> Option<f64> {
        let value = match batch {
            Some(batch) => self.game.batch_value(batch, (x, &self.y)),
            None => self.game.exact_value((x, &self.y)),
        }?;
        self.count(batch, 1);
        Some(value - self.y_step.penalty(&self.y))
    }

    /// A game without values is found out before any solve is spent on it.
    fn maximum(&mut self, batch: Option<&G::Batch>, x: &[F]) -> Option<f64> {
        self.value(batch, x)?;
        self.answer(batch, x).then(|| self.value(batch, x))?
    }
}

fn norm<F: Real>(values: &[F]) -> f64 {
    values.iter().map(|value| value.wide().powi(2)).sum::<f64>().sqrt()
}

impl<G: Game<F>, Y: Step<F>, F: Real> Oracle<F> for Maximised<'_, G, Y, F> {
    type Batch = G::Batch;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut G::Batch) {
        self.batch_size = size;
        self.game.draw(Player::Min, generator, size, batch);
    }

    fn add_gradient(&mut self, batch: &G::Batch, x: &[F], weight: F, out: &mut [F]) {
        self.answer(Some(batch), x);
        self.count(Some(batch), 1);
        self.game.add_gradient(Player::Min, batch, (x, &self.y), weight, out);
    }

    fn batch_loss(&mut self, batch: &G::Batch, x: &[F]) -> Option<f64> {
        self.maximum(Some(batch), x)
    }

    fn exact_objective(&mut self, x: &[F]) -> Option<f64> {
        self.maximum(None, x)
    }

    fn exact_gradient(&mut self, x: &[F], out: &mut [f64]) -> bool {
        self.count(None, 1);
        self.answer(None, x) && self.game.exact_gradient(Player::Min, (x, &self.y), out)
    }

    fn exact(&mut self, x: &[F], gradient: &mut [f64]) -> (Option<f64>, bool) {
        let has_gradient = self.exact_gradient(x, gradient);
        (has_gradient.then(|| self.value(None, x)).flatten(), has_gradient)
    }

    fn gradient_norm(&self, gradient: &[f64]) -> f64 {
        norm(gradient).hypot(self.residual)
    }
}

impl<G: Game<F>, X: Step<F>, Y: Step<F>, F: Real> Saddle<G, X, Y, F> {
    /// F and ∇F at x, from an inner solve to rounding error that starts at y. It is `None` if the
    /// solve finds no maximum. The game must give its exact gradients.
    ///
    /// ```
    /// use vr_minimax::{Closures, Saddle, Source};
    ///
    /// // G = 10xy − y²/2, so y* = 10x and F = 50x².
    /// let game = Closures::new(
    ///     Source::indices(1),
    ///     |_, y, _, mut in_x| in_x[0] = 10.0 * y[0],
    ///     |x, y, _, mut in_y| in_y[0] = 10.0 * x[0] - y[0],
    /// );
    /// let primal = Saddle::new(game).primal((&[0.5], &[0.0]))?.expect("G is concave in y");
    /// assert!((primal.gradient[0] - 50.0).abs() < 1e-10);
    /// # Ok::<(), vr_core::Error>(())
    /// ```
    pub fn primal(&mut self, at: Pair<F>) -> Result<Option<Primal<F>>, Error> {
        let [x, y] = self.start_at(at)?.map(|z| z.now);
        let (beta, _) = self.probe_beta((&x, &y), 32, 0);
        let accuracy = F::epsilon().wide();
        let mut oracle = Maximised::new(&mut self.game, &mut self.y_step, &y, beta, accuracy);
        let mut gradient = DVector::zeros(x.len());
        let (value, true) = oracle.exact(&x, gradient.as_mut_slice()) else {
            let (request, missing) = ("the primal function", "exact gradients");
            return Err(Error::Unsupported { request, missing });
        };
        let primal =
            Primal { y: oracle.y.into(), value, gradient, inner_residual: oracle.residual };
        Ok((!oracle.is_unbounded).then_some(primal))
    }

    /// Assesses F at x, and leaves the best answer to x in `answer`.
    pub(crate) fn review(
        &mut self,
        pilot: &mut Pilot<F, impl Schedule>,
        ((x, y), beta): (Pair<F>, f64),
        depth: Depth,
        answer: &mut [F],
    ) -> Assessment {
        if !x.iter().chain(y).all(|z| z.is_finite()) {
            return Assessment { objective: Some(f64::NAN), ..Assessment::default() };
        }
        if let Some((found, evaluations)) = self.game.review(x, depth, answer) {
            pilot.count_review(evaluations);
            return found;
        }
        let oracle = Maximised::new(&mut self.game, &mut self.y_step, y, beta, REVIEW_ACCURACY);
        let mut problem = Problem::with_step(oracle, &mut self.x_step);
        let found = pilot.assess(&mut problem, x, depth);
        let oracle = problem.oracle;
        pilot.count_review(oracle.evaluations);
        answer.copy_from_slice(&oracle.y);
        if !oracle.is_unbounded {
            return found;
        }
        if pilot.is_closing() && depth == Depth::Batch {
            // One batch may lack a maximum that the mean has.
            return self.review(pilot, ((x, y), beta), Depth::Objective, answer);
        }
        // F is infinite here. Steps that were given may still run their course, to show whether
        // they cycle or overflow.
        let fault = (pilot.is_guarded() || pilot.is_closing()).then_some(Status::NotStronglyConvex);
        Assessment { gradient_norm: found.gradient_norm, fault, ..Assessment::default() }
    }
}
