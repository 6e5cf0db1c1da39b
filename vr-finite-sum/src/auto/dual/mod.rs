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

mod centre;
mod scales;

use centre::stiffness_for;
pub(super) use scales::hardness;
use scales::{softness, square, typical_square};
use serde::{Deserialize, Serialize};
use vr_core::rand::seq::SliceRandom;
use vr_core::{Assessment, Buffer, Generator};
use vr_matrix::{Isa, Matrix, add_scaled, dot, prefetch_value};
use vr_mirror::soft_threshold;
use vr_models::{DualStep, Float, Loss};

use crate::LinearProblem;

/// How many rows ahead of its turn a row is fetched. Where it lies is fetched twice as early.
const LOOK_AHEAD: usize = 3;
/// One row in this many adds its loss to the estimate of the objective.
const LOSS_STRIDE: usize = 16;
/// One pass in this many visits the rows that are at rest.
const WAKE_EVERY: u32 = 3;
/// The intercept acts as a column whose square is this share of a typical row's.
const LEVER: f64 = 0.3;
/// Below this [`hardness`], and without an intercept, a step hardly moves other rows' scores.
/// Otherwise rows that always follow each other cost up to twice the passes.
const LOOSE: f64 = 0.1;

/// What the steps of a pass have seen, each before its own update.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
struct Tally {
    gap: f64,
    loss: f64,
    /// `gap` times the stiffness at which the steps that close it would go half way.
    curvature: f64,
}

/// The state of the ascent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct DualAscent {
    x: Buffer,
    /// A padded row for each sample.
    duals: Buffer,
    /// Each row's [`square`], from its first visit.
    squares: Vec<f64>,
    /// The rows that this pass visits, and how far it has come.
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
    /// The passes since the momentum was last dropped.
    streak: u32,

    tally: Tally,
    /// From the tally of the last pass.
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
        let (rows, penalties, mut softness) =
            (problem.rows(), problem.penalties(), softness(problem));
        if penalties.l1 > 0.0 {
            softness.resize(problem.matrix().columns(), 1.0);
        }
        let typical = Some(typical_square(problem, &softness))
            .filter(|&square| square > 1e-300)
            .unwrap_or(1.0);
        let lever = if problem.has_intercept() { LEVER * typical } else { 0.0 };
        let crowding = dot(problem.shares(), problem.shares());
        let mut ascent = Self {
            x: x.into(),
            duals: Buffer::zeros(rows * problem.width()),
            squares: vec![0.0; rows],
            order: Vec::new(),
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
            error: f64::MAX,
        };
        if ascent.stiffness > penalties.l2 || lever > 0.0 || !ascent.pulls.is_empty() {
            (ascent.centre, ascent.previous) = (x.to_vec(), x.to_vec());
        }
        ascent.draw_order(problem);
        ascent
    }

    pub(super) fn point(&self) -> &[f64] {
        &self.x
    }

    /// The rows that the next step visits: at most a hundredth of a pass, so that a budget is
    /// met closely.
    pub(super) fn next_rows(&self) -> u64 {
        let (rows, left) = (self.squares.len(), self.order.len() - self.position);
        (if self.is_warm { rows } else { (rows / 100).clamp(1, 256).min(left) }) as u64
    }

    /// Takes one step, and says whether it ended a pass over all rows.
    pub(super) fn step<F: Float>(&mut self, problem: &LinearProblem<F>) -> bool {
        if std::mem::take(&mut self.is_warm) {
            let at = problem.evaluate(&self.x, true, Vec::new());
            self.duals.copy_from_slice(&problem.slopes(&at.scores));
            self.set_point(problem, &problem.raw_gradient(&at.gradient));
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
        let is_whole = self.position == 0 && self.order.len() == problem.rows();
        if self.position == 0 {
            if is_whole {
                self.estimate_error(problem);
            }
            self.end_pass(problem);
        }
        is_whole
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
        let is_scattered = matches!(matrix, Matrix::Csr(_)) || run_length(problem) == 1;
        for position in self.position..end {
            if let Some(&[near, .., far]) = self.order[position..].get(LOOK_AHEAD..=2 * LOOK_AHEAD)
            {
                if is_scattered {
                    matrix.prefetch_row(near as usize);
                }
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

    fn estimate_error<F: Float>(&mut self, problem: &LinearProblem<F>) {
        // The tally describes the pass as it went. Its end is most of a pass further on.
        let rate = (self.tally.gap / self.last_gap).min(1.0);
        let mut gap = self.tally.gap * rate.powf(0.9);
        if !self.centre.is_empty() {
            gap += problem.penalty_gap(&self.x, &self.correlations(problem));
        }
        let rows = problem.rows();
        let loss = self.tally.loss * rows as f64 / rows.div_ceil(LOSS_STRIDE) as f64;
        let objective = loss + problem.penalties().value(problem.split(&self.x).0);
        self.error = (gap / objective).min(f64::MAX);
    }

    fn end_pass<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let tally = std::mem::take(&mut self.tally);
        (self.last_gap, self.curvature) = (tally.gap, tally.curvature / tally.gap.max(1e-300));
        self.passes += 1;
        self.draw_order(problem);
    }

    /// Shuffles the rows. Those beyond a hinge's kink have no slope and seldom come back, so they
    /// are left out of most passes.
    fn draw_order<F: Float>(&mut self, problem: &LinearProblem<F>) {
        let (rows, run, width) = (problem.rows(), run_length(problem), problem.width());
        self.order.clear();
        self.order.extend((0..rows as u32).step_by(run));
        self.order.shuffle(&mut self.generator);
        if run > 1 {
            let mut order = Vec::with_capacity(rows);
            for first in self.order.iter().map(|&first| first as usize) {
                order.extend(problem.in_order(first..rows.min(first + run)).map(|row| row as u32));
            }
            self.order = order;
        }
        let may_rest = self.passes > 2 && !self.passes.is_multiple_of(WAKE_EVERY);
        let is_busy =
            |&row: &u32| self.duals[row as usize * width..][..width].iter().any(|&u| u != 0.0);
        if may_rest && problem.loss() == Loss::SquaredHinge && self.order.iter().any(is_busy) {
            self.order.retain(is_busy);
        }
    }
}

/// How many consecutive rows stay together in the order. A large dense matrix read row by row
/// at random would wait on address translation for half the time. Short sparse rows stay with
/// others of their length, whose loops are then predicted, if they are [`LOOSE`].
#[inline(always)]
fn run_length<F: Float>(problem: &LinearProblem<F>) -> usize {
    match problem.matrix() {
        Matrix::Dense(dense)
            if size_of_val(dense.values()) > 1 << 28 && problem.rows() > 1 << 15 =>
        {
            32
        }
        Matrix::Csr(_)
            if problem.has_short_rows()
                && problem.rows() > 1 << 13
                && !problem.has_intercept()
                && hardness(problem) < LOOSE =>
        {
            8
        }
        _ => 1,
    }
}
