//! Algorithm 3 for χ², and Algorithm 4 for KL.
//!
//! The adversary's n weights follow from one number, the level τ at which they sum to 1:
//!
//! > χ²: uᵢ = max(0, 1 + (ℓᵢ − τ)/ρ),  KL: uᵢ = exp((ℓᵢ − τ)/ρ).
//!
//! So a step costs nothing that grows with n. Both algorithms hold τ in y, and estimate the mean of
//! uᵢ∇ℓᵢ. Algorithm 3 moves τ along the mean of uᵢ − 1. For Algorithm 4, τ is ρ times the logarithm
//! of its inner value, the mean of exp(ℓᵢ/ρ), which itself would overflow.

use vr_compositional::{Composition, Part};
use vr_core::{Assessment, Depth, Estimator, Generator};
use vr_matrix::{Isa, add_scaled, exp};
use vr_minimax::{Game, Pair, Player};
use vr_models::Float;

use super::divergence::{Divergence, Risk};
use super::problem::RobustProblem;
use super::whitened::Whitened;
use crate::control::Course;
use crate::job::{Sampler, Settings, Solved, Stochastic, Terms, add_rows, multiply, review_cost};
use crate::{Control, TaskError};

/// No true uᵢ comes near e to this power, so only a τ that lags is cut off by it.
const HIGHEST_POWER: f64 = 30.0;
/// The uᵢ that the metric allows for in a row that holds a rare column.
const HEAVINESS: usize = 4;
/// The step of τ, in units of ρ. The sum of the weights has a slope of at most 1 in those.
const BETA: f64 = 0.5;

pub(super) fn solve<F: Float>(
    problem: &mut RobustProblem<F>,
    settings: &Settings,
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let (start, linear) = (problem.start(), &problem.linear);
    let stochastic = Stochastic::new(settings, linear.matrix())?;
    let ridge = linear.penalties().l2 / linear.loss().curvature();
    let columns =
        stochastic.preconditions().then(|| stochastic.columns(linear.samples(), ridge, HEAVINESS));
    let step = Whitened::new(columns.transpose()?, linear.width());
    let oracle = Levelled::new(problem, &start)?;
    match oracle.problem.divergence {
        Divergence::Chi2 => {
            stochastic.descend_and_ascend((oracle, step), ((&start, &[0.0]), BETA), course, control)
        }
        Divergence::Kl => stochastic.track((oracle, step), &start, course, control),
    }
}

/// Φ on batches, where y is (τ − τ₀)/ρ and τ₀ is the level at the start.
struct Levelled<'p, 'a, F: Float> {
    problem: &'p mut RobustProblem<'a, F>,
    sampler: Sampler,
    first_level: f64,
    /// The point whose losses the problem holds, and the level that answers them.
    visited: (Vec<f64>, f64),
    /// What follows is for the batch, at each of two points.
    scores: [Vec<f64>; 2],
    /// Each row's (ℓᵢ − τ₀)/ρ, or its uᵢ.
    heights: [Vec<f64>; 2],
    targets: Vec<f64>,
}

/// The uᵢ of χ², for a loss that is so many ρ above the level. NaN stays NaN.
#[inline(always)]
fn linear_ratio(height: f64) -> f64 {
    if height < -1.0 { 0.0 } else { 1.0 + height }
}

/// The uᵢ of KL.
#[inline(always)]
fn exponential_ratio(height: f64) -> f64 {
    exp(if height > HIGHEST_POWER { HIGHEST_POWER } else { height })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl<'p, 'a, F: Float> Levelled<'p, 'a, F> {
    fn new(problem: &'p mut RobustProblem<'a, F>, start: &[f64]) -> Result<Self, TaskError> {
        let sampler = Sampler::new(problem.linear.shares())?;
        let (visited, scores, heights, targets) = Default::default();
        let mut oracle =
            Self { problem, sampler, first_level: 0.0, visited, scores, heights, targets };
        oracle.assess(start, Depth::Objective);
        oracle.first_level = oracle.visited.1;
        Ok(oracle)
    }

    fn assess(&mut self, x: &[f64], depth: Depth) -> Assessment {
        let problem = &mut *self.problem;
        if self.visited.0 != x {
            problem.visit(x);
        }
        let Risk { value, distance } = problem.answer(problem.rho);
        let risk = value - problem.linear.penalties().value(problem.linear.split(x).0);
        x.clone_into(&mut self.visited.0);
        self.visited.1 = match problem.divergence {
            Divergence::Chi2 => risk - problem.rho * distance,
            Divergence::Kl => risk,
        };
        let found = if depth == Depth::Gradient {
            problem.reweighted().assess(x, depth)
        } else {
            Assessment::default()
        };
        Assessment { objective: Some(value), ..found }
    }

    /// The y that answers `x`. The pass is shared with a review at the same point.
    fn visit(&mut self, x: &[f64]) -> f64 {
        if self.visited.0 != x {
            self.assess(x, Depth::Objective);
        }
        (self.visited.1 - self.first_level) / self.problem.rho
    }

    /// Lets the adversary of χ² play `y` against `x`, and returns the sum of its weights.
    fn play(&mut self, (x, y): Pair) -> f64 {
        self.visit(x);
        let (level, heat) = (self.first_level + self.problem.rho * y[0], self.problem.rho.recip());
        self.problem.impose(
            #[inline(always)]
            move |loss| linear_ratio((loss - level) * heat),
        )
    }

    /// Finds the scores and the heights of some `rows` at each of the `points`.
    fn measure(&mut self, rows: &[u32], points: &[&[f64]]) {
        let Self { problem, scores, heights, targets, first_level, .. } = self;
        let (linear, heat) = (&problem.linear, problem.rho.recip());
        let shape = (linear.outputs(), linear.width());
        targets.clear();
        targets.extend(rows.iter().map(|&row| linear.targets()[row as usize]));
        multiply(linear.matrix(), rows, (points, shape.1), scores);
        for ((x, scores), heights) in points.iter().zip(scores).zip(heights) {
            match linear.split(x).1 {
                [] => {}
                [b] => scores.iter_mut().for_each(|z| *z += b),
                many => scores.chunks_exact_mut(shape.1).for_each(|z| add_scaled(1.0, many, z)),
            }
            heights.resize(rows.len(), 0.0);
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    linear.loss().values(scores, shape, targets, heights);
                    heights.iter_mut().for_each(|loss| *loss = (*loss - *first_level) * heat);
                },
            );
        }
    }

    /// Turns the heights at one of the points into the uᵢ at `y`.
    fn weigh(&mut self, point: usize, y: f64) -> &[f64] {
        let (heights, divergence) = (&mut self.heights[point], self.problem.divergence);
        Isa::best().vectorize(
            #[inline(always)]
            || match divergence {
                Divergence::Chi2 => heights.iter_mut().for_each(|u| *u = linear_ratio(*u - y)),
                Divergence::Kl => {
                    for u in heights.iter_mut() {
                        *u = exponential_ratio(*u - y);
                    }
                }
            },
        );
        heights
    }

    /// Adds each term's mean of uᵢ − 1.
    fn add_ascent(&mut self, rows: &[u32], terms: &Terms, out: &mut [f64]) {
        self.measure(rows, terms.points());
        for (point, (_, y, factor)) in terms.each().enumerate() {
            out[0] += factor * (mean(self.weigh(point, y)) - 1.0);
        }
    }

    /// Adds each term's mean of uᵢ∇ℓᵢ, and its ridge.
    fn add_descent(&mut self, rows: &[u32], terms: &Terms, out: &mut [f64]) {
        self.measure(rows, terms.points());
        let shape = (self.problem.linear.outputs(), self.problem.linear.width());
        for (point, (_, y, factor)) in terms.each().enumerate() {
            self.weigh(point, y);
            let (slopes, ratios) = (&mut self.scores[point], &self.heights[point]);
            let (loss, share) = (self.problem.linear.loss(), factor / rows.len() as f64);
            Isa::best().vectorize(
                #[inline(always)]
                || loss.to_slopes(slopes, shape, &self.targets, share),
            );
            for (slopes, ratio) in slopes.chunks_exact_mut(shape.1).zip(ratios) {
                slopes.iter_mut().for_each(|slope| *slope *= ratio);
            }
        }
        let (linear, [slopes, more]) = (&self.problem.linear, &mut self.scores);
        if terms.points().len() == 2 {
            add_scaled(1.0, more, slopes);
        }
        let (weights, intercepts) = out.split_at_mut(linear.architecture().weight_count());
        add_rows(linear.matrix(), rows, slopes, weights);
        terms.add_ridge(linear.penalties().l2, weights);
        for (k, intercept) in intercepts.iter_mut().enumerate() {
            *intercept += slopes[k..].iter().step_by(shape.1).sum::<f64>();
        }
    }

    /// ln(c·eʸ + m − c·m_old) for the means m of e to the heights at the `points`, and c = `carry`.
    /// Noise can leave nothing to take the logarithm of. It then starts again from ln m.
    fn log_recursion(&mut self, rows: &[u32], points: &[&[f64]], (y, carry): (f64, f64)) -> f64 {
        self.measure(rows, points);
        let mut logarithms = [0.0; 2];
        for (point, logarithm) in logarithms.iter_mut().enumerate().take(points.len()) {
            let top = self.heights[point].iter().copied().fold(f64::MIN, f64::max);
            *logarithm = top + mean(self.weigh(point, top)).ln();
        }
        let (now, old) = (logarithms[0], logarithms[points.len() - 1]);
        if carry == 0.0 {
            return now;
        }
        let top = y.max(now).max(old);
        let sum = carry * ((y - top).exp() - (old - top).exp()) + (now - top).exp();
        if sum > 0.0 { top + sum.ln() } else { now }
    }
}

impl<F: Float> Game for Levelled<'_, '_, F> {
    type Batch = Vec<u32>;

    fn draw(&mut self, _: Player, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.sampler.draw(generator, size, batch);
    }

    fn add_gradient(
        &mut self,
        of: Player,
        rows: &Vec<u32>,
        at: Pair,
        weight: f64,
        out: &mut [f64],
    ) {
        match of {
            Player::Min => self.add_descent(rows, &Terms::one(at, weight), out),
            Player::Max => self.add_ascent(rows, &Terms::one(at, weight), out),
        }
    }

    fn add_difference(
        &mut self,
        of: Player,
        rows: &Vec<u32>,
        at: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        match of {
            Player::Min => self.add_descent(rows, &Terms::difference(at, carry), out),
            Player::Max => self.add_ascent(rows, &Terms::difference(at, carry), out),
        }
    }

    fn terms(&self) -> Option<usize> {
        Some(self.problem.linear.rows())
    }

    fn exact_gradient(&mut self, player: Player, at: Pair, out: &mut [f64]) -> bool {
        let total = self.play(at);
        match player {
            Player::Min => self.problem.gradient(at.0, out),
            Player::Max => out[0] = total - 1.0,
        }
        true
    }

    fn review(&mut self, x: &[f64], depth: Depth, answer: &mut [f64]) -> Option<(Assessment, u64)> {
        let found = self.assess(x, depth);
        answer[0] = self.visit(x);
        Some((found, review_cost(depth, self.problem.linear.rows())))
    }
}

impl<F: Float> Composition for Levelled<'_, '_, F> {
    type Batch = Vec<u32>;

    fn inner_length(&self) -> usize {
        1
    }

    fn draw(&mut self, _: Part, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.sampler.draw(generator, size, batch);
    }

    fn add_inner(&mut self, rows: &Vec<u32>, x: &[f64], weight: f64, out: &mut [f64]) {
        out[0] += weight * self.log_recursion(rows, &[x], (0.0, 0.0));
    }

    fn update_inner(
        &mut self,
        rows: &Vec<u32>,
        points: [&[f64]; 2],
        carry: f64,
        y: &mut Estimator,
    ) {
        let count = if carry == 0.0 || std::ptr::eq(points[0], points[1]) { 1 } else { 2 };
        y.set(&[self.log_recursion(rows, &points[..count], (y.value()[0], carry))]);
    }

    fn add_product(&mut self, rows: &Vec<u32>, at: Pair, weight: f64, out: &mut [f64]) {
        self.add_descent(rows, &Terms::one(at, weight), out);
    }

    fn add_product_difference(
        &mut self,
        rows: &Vec<u32>,
        at: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        self.add_descent(rows, &Terms::difference(at, carry), out);
    }

    /// No loss is negative, so neither is τ.
    fn confine(&mut self, y: &mut [f64]) {
        y[0] = y[0].max(-self.first_level / self.problem.rho);
    }

    fn terms(&self) -> Option<usize> {
        Some(self.problem.linear.rows())
    }

    fn exact_inner(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out[0] = self.visit(x);
        true
    }

    /// It follows [`exact_inner`](Self::exact_inner), so y is the level of the best answer.
    fn exact_product(&mut self, (x, _): Pair, out: &mut [f64]) -> bool {
        self.visit(x);
        self.problem.gradient(x, out);
        true
    }

    fn review(&mut self, x: &[f64], depth: Depth) -> Option<(Assessment, u64)> {
        Some((self.assess(x, depth), review_cost(depth, self.problem.linear.rows())))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use vr_finite_sum::{LinearProblem, Penalties};
    use vr_matrix::{Dense, Matrix};
    use vr_models::{Loss, Samples};

    use super::*;

    #[rstest]
    fn a_batch_of_all_rows_keeps_the_estimates_exact(
        #[values(Divergence::Chi2, Divergence::Kl)] divergence: Divergence,
        #[values(1e-4, 0.3, 1e3)] rho: f64,
    ) {
        let matrix = Matrix::from(Dense::new(3, 1, vec![1.0, -2.0, 0.5]).unwrap());
        let samples = Samples::new(&matrix, &[1.0, 1.0, -1.0], None).unwrap();
        let linear = LinearProblem::new(samples, Loss::Logistic, 1, true, Penalties::l2(0.1));
        let mut problem = RobustProblem::new(linear.unwrap(), divergence, rho);
        let (old, x, rows) = ([0.3, 0.1], [0.9, -0.4], vec![0, 1, 2]);
        let mut oracle = Levelled::new(&mut problem, &[0.0; 2]).unwrap();
        let levels = [x, old].map(|x| [oracle.visit(&x)]);
        let points: [Pair; 2] = [(&x, &levels[0]), (&old, &levels[1])];
        let mut excess = [0.0];
        oracle.add_gradient(Player::Max, &rows, points[0], 1.0, &mut excess);
        assert!(excess[0].abs() < 1e-9, "the weights must sum to 1, not to 1 + {excess:?}");

        let (mut h, mut exact) = ([0.0; 2], [0.0; 2]);
        match divergence {
            Divergence::Chi2 => oracle.exact_gradient(Player::Min, points[1], &mut h),
            Divergence::Kl => oracle.exact_product(points[1], &mut h),
        };
        oracle.add_product_difference(&rows, points, 1.0, &mut h);
        oracle.problem.objective(&x);
        oracle.problem.gradient(&x, &mut exact);
        assert!(h.iter().zip(exact).all(|(h, exact)| (h - exact).abs() < 1e-9), "{h:?}");

        if divergence == Divergence::Kl {
            let y = oracle.log_recursion(&rows, &[&x, &old], (levels[1][0], 0.9));
            assert!((y - levels[0][0]).abs() < 1e-9, "{y}");
        }
    }
}
