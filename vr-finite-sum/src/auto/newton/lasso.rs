//! Directions under an L1 penalty: coordinate descent on a quadratic model, over a working set.
//!
//! The model is g·Δ + ½ΔᵀHΔ + l1‖w + Δ‖₁. Tall data keep H as a small matrix. Other data apply
//! it through their columns, at the cost of the working set's entries.

mod descent;
mod support;
mod working_set;

use serde::{Deserialize, Serialize};
use vr_core::Generator;
use vr_models::{Float, Loss};
pub(super) use working_set::working_set;

use super::curvature::Curvature;
use super::output_of;
use crate::LinearProblem;
use crate::auto::cost::Costs;

const MAX_SWEEPS: usize = 2000;

/// One weight or intercept of the working set.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Coordinate {
    term: usize,
    start: f64,
    /// Of the smooth part, at the start.
    slope: f64,
    /// The second derivatives of the smooth penalty, and of that and the loss together.
    ridge: f64,
    bend: f64,
    /// The column's mean under the loss's curvature: how far the intercept moves back when this
    /// weight moves by 1. `bend` allows for that.
    centre: f64,
    l1: f64,
    /// Its part in a tie. Unless that is zero, it can move only in an active-set step.
    normal: f64,
    /// About the entries that a visit reads.
    cost: f64,
}

/// The state of the descent on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Lasso {
    /// The working set of each output.
    sets: Vec<Vec<Coordinate>>,
    /// The order in which each set's weights are visited.
    orders: Vec<Vec<usize>>,
    now: Guess,
    /// The guesses since the last extrapolation.
    history: Vec<Vec<f64>>,
    /// For softmax, the probabilities of each class.
    probabilities: Vec<Vec<f64>>,
    first_progress: f64,
    sweeps: usize,
    /// The entries that a sweep reads, and that as a share of the data.
    read: usize,
    read_share: f64,
    /// The sweeps before the latest active-set step, and whether the next step is another.
    settled: usize,
    is_support_due: bool,
    /// What the next step reads, as a share of the data.
    pub(super) sweep_share: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Guess {
    /// w + Δ on the working sets, one after another.
    values: Vec<f64>,
    /// For each output.
    images: Vec<Vec<f64>>,
}

impl Lasso {
    /// The model on the `positions` of `x`, where the loss has the given `scores` and `gradient`.
    pub(super) fn new<F: Float>(
        problem: &LinearProblem<F>,
        curvature: Curvature,
        (x, scores, gradient): (&[f64], &[f64], &[f64]),
        mut positions: Vec<usize>,
    ) -> Self {
        let (outputs, width, penalties) = (problem.outputs(), problem.width(), problem.penalties());
        let (mut sets, mut read) = (vec![Vec::new(); outputs], 0);
        // The intercepts come last in the set, and their curvature is needed first.
        let mut totals = vec![f64::MAX; outputs];

        while let Some(at) = positions.pop() {
            positions.last().inspect(|&next| curvature.prefetch(problem, next / width));
            let (term, output) = (at / width, at % width);
            let is_weight = at < problem.architecture().weight_count();
            let (ridge, l1) =
                if is_weight { (penalties.smooth().bend(x[at]), penalties.l1) } else { (0.0, 0.0) };
            let (sum, square, entries) = curvature.moments(problem, (output, term));
            read += entries + 8;
            let (start, slope) = (x[at], gradient[at] + ridge * x[at]);
            // Where the loss is flat, this keeps the step finite for the line search to cut.
            let ridge = if square + ridge > 1e-300 { ridge } else { 1e-6 };
            let centre =
                if problem.has_intercept() && is_weight { sum / totals[output] } else { 0.0 };
            let bend = (square - centre * sum).max(1e-9 * square) + ridge;
            if !is_weight {
                totals[output] = bend;
            }
            let normal = if problem.is_tied() { problem.tie_normal(term) } else { 0.0 };
            sets[output].push(Coordinate {
                term,
                start,
                slope,
                ridge,
                bend,
                centre,
                l1,
                normal,
                cost: (entries + 8) as f64,
            });
        }
        sets.iter_mut().for_each(|set| set.reverse());
        let weights_of = |set: &Vec<Coordinate>| {
            let weights = 0..set.len() - usize::from(problem.has_level());
            weights.filter(|&index| set[index].normal == 0.0).collect()
        };
        let length = match curvature {
            Curvature::Grams(_) => problem.terms(),
            Curvature::Bends(_) => problem.rows(),
        };
        let values: Vec<f64> = sets.iter().flatten().map(|coordinate| coordinate.start).collect();
        let read_share = read as f64 / Costs::of(problem).entries;
        Self {
            orders: sets.iter().map(weights_of).collect(),
            sets,
            history: Vec::new(),
            now: Guess { values, images: vec![vec![0.0; length]; outputs] },
            probabilities: probabilities(problem, scores),
            first_progress: 0.0,
            sweeps: 0,
            read,
            read_share,
            settled: 0,
            is_support_due: problem.is_tied(),
            sweep_share: read_share,
        }
    }

    /// Eases each weight's L1 strength in proportion to its column's scale, at a cost of about
    /// `allowance` to the relative gap. A gap needs |slope| ≤ l1 in every column, and in a huge one
    /// rounding alone would break an equality.
    pub(super) fn leave_margins(&mut self, objective: f64, allowance: f64) {
        let weights = self.sets.iter().flatten().filter(|at| at.l1 > 0.0);
        let size: f64 = weights.map(|at| at.bend.sqrt() * at.start.abs()).sum();
        let unit = allowance * objective / size.max(objective.sqrt());
        for at in self.sets.iter_mut().flatten() {
            at.l1 -= (unit * at.bend.sqrt()).min(0.9 * at.l1);
        }
    }

    /// Takes a sweep or an active-set step, and says whether the model is solved well enough.
    pub(super) fn sweep<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        generator: &mut Generator,
    ) -> bool {
        if std::mem::take(&mut self.is_support_due) {
            self.solve_support(problem, curvature);
            (self.settled, self.sweep_share) = (self.sweeps, self.read_share);
            return false;
        }
        let is_solved = self.descend(problem, curvature, generator);
        let Some(cost) = self.support_cost(curvature) else { return is_solved };
        // Waiting until the sweeps have cost as much at most doubles the work on an easy model.
        self.is_support_due =
            (self.sweeps - self.settled) as f64 >= cost && self.sweeps < MAX_SWEEPS;
        if self.is_support_due {
            self.sweep_share = cost * self.read_share;
        }
        is_solved && !self.is_support_due
    }

    /// How much less the L1 term rises along Δ than it would without the margins.
    pub(super) fn discount(&self, l1: f64) -> f64 {
        let weights = self.coordinates().zip(&self.now.values).filter(|((_, at), _)| at.l1 > 0.0);
        weights.map(|((_, at), value)| (l1 - at.l1) * (value.abs() - at.start.abs())).sum()
    }

    /// Δ, laid out like a centred point.
    pub(super) fn direction<F: Float>(&self, problem: &LinearProblem<F>) -> Vec<f64> {
        let mut direction = vec![0.0; problem.terms() * problem.width()];
        for ((output, at), value) in self.coordinates().zip(&self.now.values) {
            direction[at.term * problem.width() + output] = value - at.start;
        }
        direction
    }

    fn coordinates(&self) -> impl Iterator<Item = (usize, &Coordinate)> {
        self.sets
            .iter()
            .enumerate()
            .flat_map(|(output, set)| set.iter().map(move |at| (output, at)))
    }

    fn value<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        guess: &Guess,
    ) -> f64 {
        let mut sum = 0.0;
        for ((output, at), value) in self.coordinates().zip(&guess.values) {
            let change = value - at.start;
            sum += change * (at.slope + 0.5 * at.ridge * change);
            sum += at.l1 * (value.abs() - at.start.abs());
            if let Curvature::Grams(_) = curvature {
                sum += 0.5 * change * guess.images[output][at.term];
            }
        }
        let Curvature::Bends(bends) = curvature else { return sum };
        let mean = mean_change(&self.probabilities, &guess.images);
        for (output, image) in guess.images.iter().enumerate() {
            let squares =
                image.iter().enumerate().map(|(row, z)| match self.probabilities.get(output) {
                    Some(own) => {
                        // Caution may have raised a bend above p(1 − p).
                        let weight = problem.shares()[row] * own[row];
                        let caution = bends[output][row] - weight * (1.0 - own[row]);
                        weight * (z - mean[row]).powi(2) + caution * z * z
                    }
                    None => bends[output][row] * z * z,
                });
            sum += 0.5 * squares.sum::<f64>();
        }
        sum
    }
}

/// For softmax, each class's probability in each row; for other losses, nothing.
fn probabilities<F: Float>(problem: &LinearProblem<F>, scores: &[f64]) -> Vec<Vec<f64>> {
    if problem.loss() != Loss::Softmax {
        return Vec::new();
    }
    let mut slopes = problem.slopes(scores);
    for (row, &y) in slopes.chunks_exact_mut(problem.width()).zip(problem.targets()) {
        row[y as usize] += 1.0;
    }
    (0..problem.outputs()).map(|class| output_of(&slopes, class, problem.width())).collect()
}

/// Each row's change of scores, averaged under its class probabilities.
fn mean_change(probabilities: &[Vec<f64>], images: &[Vec<f64>]) -> Vec<f64> {
    let mut mean = vec![0.0; probabilities.first().map_or(0, Vec::len)];
    probabilities
        .iter()
        .zip(images)
        .for_each(|(own, image)| add_products(1.0, own, image, &mut mean));
    mean
}

/// What the other classes' part of the mean change takes off one class's slope in each row.
fn coupling<F: Float>(problem: &LinearProblem<F>, own: &[f64], others: &[f64]) -> Vec<f64> {
    let rows = own.iter().zip(others).zip(problem.shares());
    rows.map(|((p, mean), share)| share * p * mean).collect()
}

fn add_products(factor: f64, a: &[f64], b: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out += factor * a * b);
}
