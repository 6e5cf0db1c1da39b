//! The portfolio as a composition, for Algorithm 4.
//!
//! The inner value is the mean return y = E r·x, and the outer function E γ(r·x − y)² − r·x. With
//! independent rows r and r′, the chain rule's product is 2γ(r·x − y)(r − r′) − r.

use vr_compositional::{Composition, Pair, Part};
use vr_core::{Assessment, Depth, Estimator, Generator};
use vr_matrix::{Isa, dot};
use vr_mirror::{AnyStep, Constraint, Geometry, Penalty};
use vr_models::Float;

use super::problem::PortfolioProblem;
use crate::control::Course;
use crate::job::{Sampler, Settings, Solved, Stochastic, Terms, add_rows, multiply};
use crate::{Control, TaskError};

/// No asset is taken to vary less than this share of the mean variance. One without risk would
/// otherwise get an endless step.
const LEAST_VARIANCE: f64 = 1e-6;

pub(super) fn solve<F: Float>(
    problem: &PortfolioProblem<F>,
    settings: &Settings,
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let stochastic = Stochastic::new(settings, &problem.returns)?;
    let geometry = match stochastic.preconditions() {
        true => Geometry::Diagonal(curvatures(problem)?),
        false => Geometry::Euclidean,
    };
    let set = if problem.is_long_only() { Constraint::Simplex } else { Constraint::None };
    let step = AnyStep::new(geometry, Penalty::None, set)?;
    let (sampler, (visited, scores, slopes)) =
        (Sampler::uniform(problem.rows()), Default::default());
    let oracle = MeanVariance { problem, sampler, visited, scores, slopes };
    stochastic.track((oracle, step), &problem.start(), course, control)
}

/// Each asset's variance, as a share of their mean.
fn curvatures<F: Float>(problem: &PortfolioProblem<F>) -> Result<Vec<f64>, TaskError> {
    let mut squares = vec![0.0; problem.means.len()];
    Isa::best().vectorize(
        #[inline(always)]
        || {
            for row in problem.returns.values().chunks_exact(squares.len()) {
                for ((square, r), mean) in squares.iter_mut().zip(row).zip(&problem.means) {
                    *square += (r.wide() - mean).powi(2);
                }
            }
        },
    );
    let mean = squares.iter().sum::<f64>() / squares.len() as f64;
    let shares = squares.iter().map(|square| (square / mean).max(LEAST_VARIANCE));
    mean.is_finite().then(|| shares.collect()).ok_or(TaskError::Overflow("f64"))
}

struct MeanVariance<'p, 'a, F: Float> {
    problem: &'p PortfolioProblem<'a, F>,
    sampler: Sampler,
    /// The last point of a full pass, and ∇Φ there. A checkpoint and a review share it.
    visited: (Vec<f64>, Vec<f64>),
    scores: [Vec<f64>; 2],
    slopes: Vec<f64>,
}

/// The rows r′ of the inner function, and the rows r of the outer one.
type Rows = (Vec<u32>, Vec<u32>);

impl<F: Float> MeanVariance<'_, '_, F> {
    /// Φ(x).
    fn visit(&mut self, x: &[f64]) -> f64 {
        let (performance, gradient) = self.problem.evaluate(x);
        self.visited = (x.to_vec(), gradient);
        self.problem.risk_aversion * performance.variance - performance.mean
    }

    /// `out` += `factor` times the mean of some `rows`.
    fn add_mean_row(&mut self, rows: &[u32], factor: f64, out: &mut [f64]) {
        self.slopes.clear();
        self.slopes.resize(rows.len(), factor / rows.len() as f64);
        add_rows(&self.problem.returns, rows, &self.slopes, out);
    }

    /// Gives `read` the mean of some `rows`. The inner function is linear, so that serves any x.
    fn with_mean_row(&mut self, rows: &[u32], read: impl FnOnce(&[f64])) {
        let mut mean = std::mem::take(&mut self.scores[0]);
        mean.clear();
        mean.resize(self.problem.means.len(), 0.0);
        self.add_mean_row(rows, 1.0, &mut mean);
        read(&mean);
        self.scores[0] = mean;
    }

    /// Every r is paired with every r′, which costs no more and has less variance.
    fn add(&mut self, (inner, outer): &Rows, terms: &Terms, out: &mut [f64]) {
        let Self { problem, scores, slopes, .. } = self;
        multiply(&problem.returns, outer, (terms.points(), 1), scores);
        slopes.clear();
        slopes.resize(outer.len(), 0.0);
        let mut factors = 0.0;
        for ((_, y, factor), scores) in terms.each().zip(&*scores) {
            let share = factor / outer.len() as f64;
            for (slope, z) in slopes.iter_mut().zip(scores) {
                *slope += share * (2.0 * problem.risk_aversion * (z - y) - 1.0);
            }
            factors += factor;
        }
        add_rows(&problem.returns, outer, slopes, out);
        let pull = slopes.iter().sum::<f64>() + factors;
        self.add_mean_row(inner, -pull, out);
    }
}

impl<F: Float> Composition for MeanVariance<'_, '_, F> {
    type Batch = Rows;

    fn inner_length(&self) -> usize {
        1
    }

    fn draw(&mut self, part: Part, generator: &mut Generator, size: usize, batch: &mut Rows) {
        self.sampler.draw(generator, size, &mut batch.0);
        if part == Part::Product {
            self.sampler.draw(generator, size, &mut batch.1);
        }
    }

    fn add_inner(&mut self, batch: &Rows, x: &[f64], weight: f64, out: &mut [f64]) {
        self.with_mean_row(&batch.0, |mean| out[0] += weight * dot(mean, x));
    }

    fn update_inner(&mut self, batch: &Rows, [x, old]: [&[f64]; 2], carry: f64, y: &mut Estimator) {
        self.with_mean_row(&batch.0, |mean| {
            y.update(carry, |y| {
                vr_core::two_points(x, old, carry, |x, weight| y[0] += weight * dot(mean, x))
            });
        });
    }

    fn add_product(&mut self, batch: &Rows, at: Pair, weight: f64, out: &mut [f64]) {
        self.add(batch, &Terms::one(at, weight), out);
    }

    fn add_product_difference(&mut self, batch: &Rows, at: [Pair; 2], carry: f64, out: &mut [f64]) {
        self.add(batch, &Terms::difference(at, carry), out);
    }

    fn terms(&self) -> Option<usize> {
        Some(self.problem.rows())
    }

    fn exact_inner(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out[0] = dot(&self.problem.means, x);
        true
    }

    /// Over all rows, y cancels from the product.
    fn exact_product(&mut self, (x, _): Pair, out: &mut [f64]) -> bool {
        if self.visited.0 != x {
            self.visit(x);
        }
        out.copy_from_slice(&self.visited.1);
        true
    }

    fn review(&mut self, x: &[f64], depth: Depth) -> Option<(Assessment, u64)> {
        let found = match depth {
            Depth::Gradient => self.problem.assess(x, depth),
            _ => Assessment { objective: Some(self.visit(x)), ..Assessment::default() },
        };
        Some((found, self.problem.rows() as u64))
    }
}
