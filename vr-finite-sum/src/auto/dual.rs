//! Accelerated stochastic dual coordinate ascent.
//!
//! Each pass visits the rows in a fresh order, and works on the dual of
//!
//! > F(w) + ½ Σ κⱼ (wⱼ − cⱼ)².
//!
//! With one dual variable uᵢ for each row and v = Σ pᵢuᵢxᵢ, the weights are
//! wⱼ = soft(κⱼcⱼ − vⱼ, l1) / (l2 + κⱼ). A step improves one uᵢ, at the cost of its row's entries.
//! The κⱼ are zero where the ridge is strong enough. Otherwise they make one pass suffice, and the
//! centre c moves by Nesterov's extrapolation between passes (Catalyst). The intercept has no
//! ridge, so it always has a κ.

use serde::{Deserialize, Serialize};
use vr_core::rand::seq::SliceRandom;
use vr_core::{Assessment, Buffer, Generator};
use vr_matrix::{Isa, add_scaled, dot, prefetch_value};
use vr_mirror::soft_threshold;
use vr_models::{DualStep, Float};

use crate::LinearProblem;

/// Beyond this [`hardness`], columns get their own κⱼ.
pub(super) const HARD: f64 = 1000.0;
/// How many rows ahead of its turn a row is fetched. Where it lies is fetched twice as early.
const LOOK_AHEAD: usize = 3;
/// One row in this many adds its loss to the estimate of the objective.
const LOSS_STRIDE: usize = 16;

/// L/(n·l2), with L the mean curvature bound of a row. Plain ascent needs passes in proportion.
pub(super) fn hardness<F: Float>(problem: &LinearProblem<F>) -> f64 {
    let crowding = dot(problem.shares(), problem.shares());
    problem.loss().curvature() * typical_square(problem, &[]) * crowding / problem.penalties().l2
}

/// The mean of a few rows' [`square`]s.
fn typical_square<F: Float>(problem: &LinearProblem<F>, softness: &[f64]) -> f64 {
    let rows = problem.sampled_rows();
    let squares = rows.iter().map(|&row| square(problem, row as usize, softness));
    squares.sum::<f64>() / rows.len() as f64
}

/// Σ xⱼ² · `softness`ⱼ over one row. No softness stands for ones.
#[inline(always)]
fn square<F: Float>(problem: &LinearProblem<F>, row: usize, softness: &[f64]) -> f64 {
    let (row, mut sum) = (problem.matrix().row(row), 0.0);
    if softness.is_empty() {
        return dot(row.values(), row.values());
    }
    row.for_each(|j, x| sum += x.wide() * x.wide() * softness[j]);
    sum
}

/// What the steps of a pass have seen, each before its own update.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
struct Tally {
    gap: f64,
    loss: f64,
    /// The stiffness at which a typical step would go half way.
    curvature: f64,
}

/// The state of the ascent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct DualAscent {
    x: Buffer,
    duals: Buffer,
    /// Each row's [`square`], from its first visit.
    squares: Vec<f64>,
    order: Vec<u32>,
    position: usize,
    passes: u32,
    generator: Generator,
    /// Whether `x` is a warm start, whose duals are still to be found.
    is_warm: bool,

    /// l2 + κⱼ is `stiffness` / `softness`ⱼ, and the intercept's κ is `stiffness` / `lever`.
    stiffness: f64,
    softness: Vec<f64>,
    lever: f64,
    /// κⱼcⱼ − vⱼ. Like `softness`, it is empty where the weights are simply in proportion to it.
    pulls: Vec<f64>,
    /// c, and the point after the last pass; both are empty while no κ has been needed.
    centre: Vec<f64>,
    previous: Vec<f64>,
    streak: u32,

    tally: Tally,
    last_gap: f64,
    curvature: f64,
    /// About the relative duality gap after the last pass.
    pub(super) error: f64,
}

impl DualAscent {
    pub(super) fn new<F: Float>(
        problem: &LinearProblem<F>,
        x: &[f64],
        generator: Generator,
    ) -> Self {
        let (rows, penalties, hardness) = (problem.rows(), problem.penalties(), hardness(problem));
        let softness =
            if hardness <= HARD && penalties.l1 == 0.0 { Vec::new() } else { softness(problem) };
        let typical = Some(typical_square(problem, &softness))
            .filter(|&square| square > 1e-300)
            .unwrap_or(1.0);
        let lever = if problem.has_intercept() { 0.3 * typical } else { 0.0 };
        let crowding = dot(problem.shares(), problem.shares());
        let mut ascent = Self {
            x: x.into(),
            duals: Buffer::zeros(rows * problem.width()),
            squares: vec![0.0; rows],
            order: (0..rows as u32).collect(),
            position: 0,
            passes: 0,
            generator,
            is_warm: problem.split(x).0.iter().any(|&w| w != 0.0),
            stiffness: stiffness_for(
                problem,
                problem.loss().curvature() * (typical + lever) * crowding,
            ),
            lever,
            pulls: vec![0.0; softness.len() * problem.width()],
            softness,
            centre: Vec::new(),
            previous: Vec::new(),
            streak: 0,
            tally: Tally::default(),
            last_gap: 0.0,
            curvature: 0.0,
            error: 1.0,
        };
        if ascent.stiffness > penalties.l2 || lever > 0.0 || !ascent.pulls.is_empty() {
            (ascent.centre, ascent.previous) = (x.to_vec(), x.to_vec());
        }
        ascent.order.shuffle(&mut ascent.generator);
        ascent
    }

    pub(super) fn point(&self) -> &[f64] {
        &self.x
    }

    pub(super) fn passes(&self) -> u32 {
        self.passes
    }

    /// The rows that the next step visits: at most a hundredth of a pass, so that a budget is
    /// met closely.
    pub(super) fn next_rows(&self) -> u64 {
        let rows = self.order.len();
        (if self.is_warm { rows } else { (rows / 100).clamp(1, 256).min(rows - self.position) })
            as u64
    }

    /// Takes one step, and says whether it ended a pass.
    pub(super) fn step<F: Float>(&mut self, problem: &LinearProblem<F>) -> bool {
        if std::mem::take(&mut self.is_warm) {
            let at = problem.evaluate(&self.x, true, Vec::new());
            self.duals.copy_from_slice(&problem.slopes(&at.scores));
            self.set_point(problem, &at.gradient);
            return false;
        }
        if self.position == 0 && self.passes > 0 && !self.centre.is_empty() {
            self.extrapolate(problem);
        }
        let end = self.position + self.next_rows() as usize;
        Isa::best().vectorize(
            #[inline(always)]
            || match problem.width() {
                1 => self.visit::<F, true>(problem, end, &mut [0.0]),
                width => self.visit::<F, false>(problem, end, &mut vec![0.0; width]),
            },
        );
        self.position = end % self.order.len();
        if self.position == 0 {
            self.end_pass(problem);
        }
        self.position == 0
    }

    /// The gap of the ascent's own duals, once it has any.
    pub(super) fn assess<F: Float>(&self, problem: &LinearProblem<F>) -> Option<Assessment> {
        let correlations = || self.correlations(problem);
        (self.passes > 0)
            .then(|| problem.assess_with_duals(&self.x, &self.duals, Some(&correlations())))
    }

    /// Improves the duals of the rows up to `end` in the order.
    #[inline(always)]
    fn visit<F: Float, const SINGLE: bool>(
        &mut self,
        problem: &LinearProblem<F>,
        end: usize,
        scores: &mut [f64],
    ) {
        let (matrix, loss, l1) = (problem.matrix(), problem.loss(), problem.penalties().l1);
        let (targets, shares) = (problem.targets(), problem.shares());
        let (outputs, width) = if SINGLE { (1, 1) } else { (problem.outputs(), problem.width()) };
        let (weights, intercepts) = self.x.split_at_mut(problem.architecture().weight_count());
        let (give, mut tally) = (self.stiffness.recip(), self.tally);
        for position in self.position..end {
            if let Some(&[near, .., far]) = self.order[position..].get(LOOK_AHEAD..=2 * LOOK_AHEAD)
            {
                matrix.prefetch_row(near as usize);
                matrix.prefetch_bounds(far as usize);
                let far = far as usize;
                [&targets[far], &shares[far], &self.squares[far]]
                    .into_iter()
                    .for_each(prefetch_value);
                self.duals[far * width..][..width].iter().step_by(8).for_each(prefetch_value);
            }
            let row = self.order[position] as usize;
            let (y, share, duals) =
                (targets[row], shares[row], &mut self.duals[row * width..][..width]);
            if share == 0.0 {
                continue;
            }
            matrix.row_scores(row, weights, scores);
            scores.iter_mut().zip(&*intercepts).for_each(|(z, b)| *z += b);
            if self.passes == 0 {
                self.squares[row] = square(problem, row, &self.softness) + self.lever;
            }
            if position.is_multiple_of(LOSS_STRIDE) {
                tally.loss += share * loss.row_value(&scores[..outputs], y);
            }
            let reach = share * self.squares[row];
            let step: DualStep;
            if SINGLE {
                (scores[0], step) = loss.dual_step(duals[0], scores[0], y, reach * give);
            } else {
                step = loss.row_dual_step(&duals[..outputs], scores, y, reach * give);
            }
            tally.gap += share * step.gap;
            tally.curvature += share * step.gap * reach * step.curvature;
            if scores.iter().all(|&change| change == 0.0) {
                continue;
            }
            add_scaled(1.0, scores, duals);
            scores.iter_mut().for_each(|change| *change *= -share * give);
            intercepts.iter_mut().zip(&*scores).for_each(|(b, change)| *b += self.lever * change);
            if self.pulls.is_empty() {
                matrix.row_add_outer(row, scores, weights);
                continue;
            }
            matrix.row(row).for_each(|j, x| {
                for (at, change) in (j * width..).zip(&scores[..outputs]) {
                    self.pulls[at] += x.wide() * change * self.stiffness;
                    weights[at] = soft_threshold(self.pulls[at], l1) * self.softness[j] * give;
                }
            });
        }
        self.tally = tally;
    }

    /// Estimates the gap, and draws the next order.
    fn end_pass<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let tally = std::mem::take(&mut self.tally);
        self.order.shuffle(&mut self.generator);
        self.passes += 1;
        // The tally describes the middle of the pass. Its end is half a pass further on.
        let rate = (tally.gap / self.last_gap).min(1.0);
        let mut gap = tally.gap * rate.powf(0.9);
        self.last_gap = tally.gap;
        let rows = problem.rows();
        let objective = tally.loss * rows as f64 / rows.div_ceil(LOSS_STRIDE) as f64
            + problem.penalties().value(problem.split(&self.x).0);
        if !self.centre.is_empty() {
            gap += problem.penalty_gap(&self.x, &self.correlations(problem));
        }
        self.error = (gap / objective).min(1.0);
        self.curvature = tally.curvature / tally.gap.max(1e-300);
    }

    /// Moves the centre past the point, and suits the stiffness to the curvature last seen.
    fn extrapolate<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let (correlations, l2) = (self.correlations(problem), problem.penalties().l2);
        let mut uphill = 0.0;
        self.for_each_stiffness(problem, |at, stiffness, _| {
            uphill += stiffness * (self.centre[at] - self.x[at]) * (self.x[at] - self.previous[at]);
        });
        self.streak = if uphill > 0.0 { 0 } else { self.streak + 1 };
        self.stiffness = stiffness_for(problem, self.curvature).max(0.5 * self.stiffness);
        let root = if self.softness.is_empty() { (l2 / self.stiffness).sqrt() } else { 0.0 };
        let momentum = (f64::from(self.streak) / (f64::from(self.streak) + 2.0))
            .min((1.0 - root) / (1.0 + root));
        for ((centre, previous), &x) in self.centre.iter_mut().zip(&mut self.previous).zip(&*self.x)
        {
            (*centre, *previous) = (x + momentum * (x - *previous), x);
        }
        self.set_point(problem, &correlations);
    }

    /// Calls `visit` with each position of a point, its l2 + κ and its κ.
    #[inline(always)]
    fn for_each_stiffness<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        mut visit: impl FnMut(usize, f64, f64),
    ) {
        let (count, l2) = (problem.architecture().weight_count(), problem.penalties().l2);
        if self.softness.is_empty() {
            (0..count).for_each(|at| visit(at, self.stiffness, self.stiffness - l2));
        }
        for (column, softness) in self.softness.iter().enumerate() {
            let stiffness = self.stiffness / softness;
            let first = column * problem.width();
            (first..first + problem.width()).for_each(|at| visit(at, stiffness, stiffness - l2));
        }
        let stiffness = self.stiffness / self.lever;
        (count..self.x.len()).for_each(|at| visit(at, stiffness, stiffness));
    }

    /// v, read off the point.
    fn correlations<F: Float>(&self, problem: &LinearProblem<F>) -> Vec<f64> {
        let mut correlations = vec![0.0; self.x.len()];
        self.for_each_stiffness(problem, |at, stiffness, kappa| {
            let pull = self.pulls.get(at).copied().unwrap_or(stiffness * self.x[at]);
            correlations[at] = kappa * self.centre.get(at).unwrap_or(&0.0) - pull;
        });
        correlations
    }

    /// The point that goes with v and the centre.
    fn set_point<F: Float>(&mut self, problem: &LinearProblem<F>, correlations: &[f64]) {
        let (mut x, mut pulls) = (self.x.clone(), std::mem::take(&mut self.pulls));
        self.for_each_stiffness(problem, |at, stiffness, kappa| {
            let mut pull = kappa * self.centre.get(at).unwrap_or(&0.0) - correlations[at];
            if let Some(kept) = pulls.get_mut(at) {
                (*kept, pull) = (pull, soft_threshold(pull, problem.penalties().l1));
            }
            x[at] = pull / stiffness;
        });
        (self.x, self.pulls) = (x, pulls);
    }
}

/// The least l2 + κ at which one pass makes good progress on rows of this `curvature`.
fn stiffness_for<F: Float>(problem: &LinearProblem<F>, curvature: f64) -> f64 {
    (curvature).max(problem.penalties().l2).max(1e-300)
}

/// For each column, the factor that brings its mean square down to the smallest column's, or to
/// where the ridge can cope with it.
fn softness<F: Float>(problem: &LinearProblem<F>) -> Vec<f64> {
    let squares = problem.standard().iter().map(|(centre, spread)| centre * centre + spread);
    let bearable = problem.penalties().l2 * problem.rows() as f64 / squares.len() as f64;
    let level = squares.clone().fold(f64::MAX, f64::min).max(bearable);
    squares.map(|square| (level / square).clamp(1e-300, 1.0)).collect()
}
