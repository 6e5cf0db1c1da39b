//! SDCA with exact coordinate steps, update (2.5).

use serde::{Deserialize, Serialize};
use vr_core::rand::RngExt;
use vr_core::{Assessment, Depth, Error, Generator, Solver, Work, generator};
use vr_matrix::Matrix;
use vr_models::Float;

use super::cost;

/// F(x) = (1/n) Σ φᵢ(yᵢ·x) + (λ/2)‖x‖², for any smooth convex φᵢ. See [`Sdca`] for an example.
pub struct RidgeSum<'a, F: Float = f64> {
    vectors: &'a Matrix<'a, F>,
    ridge: f64,
    loss: Box<dyn Fn(usize, f64) -> (f64, f64) + 'a>,
}

impl<'a, F: Float> RidgeSum<'a, F> {
    /// The yᵢ are the rows of `vectors`, λ is `ridge`, and `loss(i, t)` gives φᵢ(t) and φᵢ′(t).
    /// No conjugate is needed.
    pub fn new(
        vectors: &'a Matrix<'a, F>,
        ridge: f64,
        loss: impl Fn(usize, f64) -> (f64, f64) + 'a,
    ) -> Result<Self, Error> {
        Error::unless_positive("the number of terms", vectors.rows() as f64)?;
        let ridge = Error::unless_positive("the ridge λ", ridge)?;
        Ok(Self { vectors, ridge, loss: Box::new(loss) })
    }

    /// 1/(λn).
    fn reach(&self) -> f64 {
        1.0 / (self.ridge * self.vectors.rows() as f64)
    }

    /// yᵢ·x and ‖yᵢ‖².
    fn products(&self, i: usize, x: &[F]) -> (f64, f64) {
        let (mut score, mut square) = (0.0, 0.0);
        self.vectors.row(i).for_each(|j, y| {
            score += y.wide() * x[j].wide();
            square += y.wide().powi(2);
        });
        (score, square)
    }

    /// Keeps x = Σ αᵢyᵢ/(λn) when αᵢ grows by `change`.
    fn follow(&self, i: usize, change: f64, x: &mut [F]) {
        let factor = F::of(change * self.reach());
        self.vectors.row(i).for_each(|j, y| x[j] += factor * y);
    }
}

/// Stochastic dual coordinate ascent on a [`RidgeSum`]:
///
/// ```text
/// keep x = Σ αᵢyᵢ/(λn)
/// repeat:  draw i uniformly;  minimise (1/n) Σ φᵢ*(−αᵢ) + (λ/2)‖x‖² exactly over αᵢ
/// ```
///
/// It stops on ‖∇F(x)‖²/(2λ), the duality gap at the dual point αᵢ = −φᵢ′(yᵢ·x).
///
/// ```
/// use vr_core::{Budget, Limits, Run, Status};
/// use vr_finite_sum::general::{RidgeSum, Sdca};
/// use vr_matrix::{Dense, Matrix};
///
/// // Poisson regression on the counts 1 and 5: the optimum has eˣ + λx = 3.
/// let ones = Matrix::from(Dense::new(2, 1, vec![1.0_f64, 1.0])?);
/// let poisson = |i: usize, t: f64| (t.exp() - [1.0, 5.0][i] * t, t.exp() - [1.0, 5.0][i]);
/// let mut sum = RidgeSum::new(&ones, 3.0 - 1.0_f64.exp(), poisson)?;
/// let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-14);
/// let outcome = Run::new(Sdca::new(&sum, &[0.0, 0.0], 0)?).advance(&mut sum, &limits)?;
/// assert!(outcome.status == Status::Converged && (outcome.x[0] - 1.0).abs() < 1e-7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Sdca<F: Float = f64> {
    x: Vec<F>,
    dual: Vec<f64>,
    generator: Generator,
    work: Work,
}

impl<F: Float> Sdca<F> {
    /// SDCA at α = `dual`, which is usually zero.
    pub fn new(sum: &RidgeSum<F>, dual: &[f64], seed: u64) -> Result<Self, Error> {
        Error::unless_length("the dual start", sum.vectors.rows(), dual.len())?;
        let mut x = vec![F::zero(); sum.vectors.columns()];
        for (index, &value) in dual.iter().enumerate() {
            if !value.is_finite() {
                return Err(Error::Start { index, range: "finite", value });
            }
            sum.follow(index, value, &mut x);
        }
        Ok(Self { x, dual: dual.to_vec(), generator: generator(seed, 0), work: Work::default() })
    }

    /// Minimises over αᵢ. [`Solver::step`] does this for a random i.
    ///
    /// # Panics
    /// If there is no term `i`.
    pub fn update(&mut self, sum: &RidgeSum<F>, i: usize) {
        let ((score, square), alpha) = (sum.products(i, &self.x), self.dual[i]);
        // The minimiser is the αᵢ that equals −φᵢ′ at the score to which it leads.
        let slope_after = |change: f64| (sum.loss)(i, score + change * square * sum.reach()).1;
        let change = root(|change| alpha + change + slope_after(change));
        self.dual[i] += change;
        sum.follow(i, change, &mut self.x);
        self.work += cost(1, 1);
    }

    /// The primal point.
    pub fn x(&self) -> &[F] {
        &self.x
    }

    /// α.
    pub fn dual(&self) -> &[f64] {
        &self.dual
    }
}

impl<F: Float> Solver<RidgeSum<'_, F>> for Sdca<F> {
    type Real = F;

    fn step(&mut self, sum: &mut RidgeSum<F>) {
        let i = self.generator.random_range(0..self.dual.len());
        self.update(sum, i);
    }

    fn next_cost(&self, _: &RidgeSum<F>) -> Work {
        cost(1, 1)
    }

    fn work(&self) -> Work {
        self.work
    }

    fn terms(&self, _: &RidgeSum<F>) -> Option<usize> {
        Some(self.dual.len())
    }

    fn point(&self) -> &[F] {
        self.x()
    }

    fn assess(&mut self, sum: &mut RidgeSum<F>, _: Depth) -> Assessment {
        let share = 1.0 / self.dual.len() as f64;
        let mut gradient: Vec<f64> = self.x.iter().map(|x| sum.ridge * x.wide()).collect();
        let conjugate = |v: &[f64]| v.iter().map(|v| v * v).sum::<f64>() / (2.0 * sum.ridge);
        let mut objective = conjugate(&gradient);
        for i in 0..self.dual.len() {
            let (value, slope) = (sum.loss)(i, sum.products(i, &self.x).0);
            objective += share * value;
            sum.vectors.row(i).for_each(|j, y| gradient[j] += share * slope * y.wide());
        }
        self.work.extra_gradients += self.dual.len() as u64;
        let gap = Some(conjugate(&gradient));
        Assessment { objective: Some(objective), gap, ..Assessment::default() }
    }
}

/// The zero of a function whose slope is at least 1, and which so changes sign between 0 and
/// −f(0). Secant steps, which are exact on a line, alternate with halvings, which are safe.
fn root(f: impl Fn(f64) -> f64) -> f64 {
    let at_zero = f(0.0);
    let (mut near, mut far) = ((0.0, at_zero), (-at_zero, f(-at_zero)));
    for round in 0..256 {
        let secant = near.1 / (near.1 - far.1);
        let fraction = if round % 2 == 0 && secant > 0.0 { secant.min(1.0) } else { 0.5 };
        let point = near.0 + fraction * (far.0 - near.0);
        let value = f(point);
        let is_pinned = (far.0 - near.0).abs() <= 4.0 * f64::EPSILON * point.abs();
        if value.abs() <= 4.0 * f64::EPSILON * at_zero.abs() || is_pinned {
            return point;
        }
        *(if (value > 0.0) == (at_zero > 0.0) { &mut near } else { &mut far }) = (point, value);
    }
    near.0
}
