//! The robust objective, and its certificate.
//!
//! > Φ(x) = max over q of F_q(x) − ρ·D(q), where F_q = Σ qᵢℓᵢ + (l2/2)‖w‖².
//!
//! Any q proves that min Φ ≥ min F_q − ρ·D(q). F_q is a linear model's objective with other
//! sample weights, so its own duality gap bounds min F_q, with or without an intercept.

use std::borrow::Cow;

use vr_core::{Assessment, Budget, Depth, Limits, Outcome};
use vr_finite_sum::{AutoSettings, LinearProblem};
use vr_matrix::{Isa, add_scaled, dot};
use vr_models::{Float, Loss};

use super::divergence::{Adversary, Divergence, Risk, largest};

/// The most that is spent on tightening one certificate.
const TIGHTENING_PASSES: f64 = 30.0;

/// Φ for a convex loss. A point is laid out as for the `linear` problem.
pub(crate) struct RobustProblem<'a, F: Float> {
    /// The rows, the loss and the ridge, without the adversary.
    pub(crate) linear: LinearProblem<'a, F>,
    pub(crate) divergence: Divergence,
    pub(crate) rho: f64,
    /// What follows describes the point of the last [`visit`](Self::visit).
    scores: Vec<f64>,
    losses: Vec<f64>,
    penalty: f64,
    adversary: Adversary,
    duals: Vec<f64>,
}

impl<'a, F: Float> RobustProblem<'a, F> {
    pub(crate) fn new(linear: LinearProblem<'a, F>, divergence: Divergence, rho: f64) -> Self {
        let (scores, duals, adversary) = Default::default();
        let losses = vec![0.0; linear.rows()];
        Self { linear, divergence, rho, scores, losses, penalty: 0.0, adversary, duals }
    }

    /// The better of zero and the best constant model. It reads no features.
    pub(crate) fn start(&mut self) -> Vec<f64> {
        let constant = self.linear.constant_model();
        let zero = vec![0.0; constant.len()];
        let is_better = constant == zero || self.objective(&constant) < self.objective(&zero);
        if is_better { constant } else { zero }
    }

    /// Φ(x), in one pass.
    pub(crate) fn objective(&mut self, x: &[f64]) -> f64 {
        self.visit(x);
        self.answer(self.rho).value
    }

    /// Φ(x) and, at [`Depth::Gradient`], a certificate in two more passes: the duality gap, or
    /// without a ridge the gradient's norm on standardised columns.
    pub(crate) fn assess(&mut self, x: &[f64], depth: Depth) -> Assessment {
        let objective = Some(self.objective(x));
        let found = match depth {
            Depth::Gradient => self.reweighted().assess(x, depth),
            _ => Assessment::default(),
        };
        Assessment { objective, ..found }
    }

    /// Finds every row's loss at `x`, in one pass.
    pub(super) fn visit(&mut self, x: &[f64]) {
        let Self { linear, scores, losses, .. } = self;
        *scores = linear.scores(x, std::mem::take(scores));
        let shape = (linear.outputs(), linear.width());
        Isa::best().vectorize(
            #[inline(always)]
            || {
                linear.loss().values(scores, shape, linear.targets(), losses);
                for (loss, &share) in losses.iter_mut().zip(linear.shares()) {
                    *loss = if share > 0.0 { *loss } else { 0.0 };
                }
            },
        );
        self.penalty = self.linear.penalties().value(self.linear.split(x).0);
    }

    /// Lets the adversary answer the visited point at this `rho`. The value includes the ridge.
    pub(super) fn answer(&mut self, rho: f64) -> Risk {
        let shares = self.linear.shares();
        let risk = self.adversary.answer((self.divergence, rho), &self.losses, shares);
        Risk { value: risk.value + self.penalty, ..risk }
    }

    /// Takes the `ratio` of each visited loss as the answer, best or not, and returns Σ qᵢ.
    pub(super) fn impose(&mut self, ratio: impl Fn(f64) -> f64) -> f64 {
        let Self { adversary: Adversary { ratios, .. }, losses, linear, .. } = self;
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (u, &loss) in ratios.iter_mut().zip(&*losses) {
                    *u = ratio(loss);
                }
                dot(ratios, linear.shares())
            },
        )
    }

    /// Each row's loss at the visited point.
    pub(super) fn losses(&self) -> &[f64] {
        &self.losses
    }

    pub(super) fn largest_loss(&self) -> f64 {
        largest(&self.losses)
    }

    /// The qᵢ of the last answer.
    pub(super) fn worst_weights(&self) -> impl Iterator<Item = f64> {
        self.adversary.ratios.iter().zip(self.linear.shares()).map(|(ratio, share)| ratio * share)
    }

    /// F_q, for the last answer q.
    pub(super) fn reweighted(&self) -> LinearProblem<'a, F> {
        self.linear.clone().reweighted(|row, _| self.adversary.ratios[row])
    }

    /// A bound on F_q(x) − min F_q under a ridge, in two passes. If that is more than is `wanted`,
    /// a short solve of F_q tightens it, and the rows that this visits are returned too.
    pub(super) fn reweighted_gap(&self, x: &[f64], wanted: f64) -> (f64, u64) {
        let mut weighted = self.reweighted();
        let here = weighted.assess(x, Depth::Gradient);
        let (value, gap) = here.objective.zip(here.gap).unwrap_or((0.0, f64::INFINITY));
        if gap <= wanted {
            return (gap, 0);
        }
        let tolerance = 0.5 * wanted / value;
        let settings = AutoSettings { tolerance, start: Some(x), ..AutoSettings::default() };
        let limits = Limits::new(Budget::Passes(TIGHTENING_PASSES));
        let Ok(Outcome { assessment, work, .. }) = weighted.solve(&settings, &limits) else {
            return (gap, 0);
        };
        let tighter =
            assessment.objective.zip(assessment.gap).map(|(least, gap)| value - least + gap);
        (gap.min(tighter.unwrap_or(gap)), work.samples + work.extra_gradients)
    }

    /// ∇F_q at the visited point `x`, for the last answer q. It is also the gradient of the
    /// maximum that q attains.
    pub(super) fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) {
        self.weigh_slopes(|ratio| ratio);
        gradient.copy_from_slice(&self.linear.correlate(&self.duals));
        let weights = self.linear.split(x).0;
        add_scaled(self.linear.penalties().l2, weights, &mut gradient[..weights.len()]);
    }

    /// Sets the duals to the loss's slopes, times a `factor` of each row's ratio.
    #[inline(always)]
    fn weigh_slopes(&mut self, factor: impl Fn(f64) -> f64) {
        let Self { linear, scores, duals, adversary, .. } = self;
        let (outputs, width) = (linear.outputs(), linear.width());
        duals.clone_from(scores);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                linear.loss().to_slopes(duals, (outputs, width), linear.targets(), 1.0);
                if width == 1 {
                    let rows = duals.iter_mut().zip(&adversary.ratios);
                    return rows.for_each(|(slope, &ratio)| *slope *= factor(ratio));
                }
                for (slopes, &ratio) in duals.chunks_exact_mut(width).zip(&adversary.ratios) {
                    slopes.iter_mut().for_each(|slope| *slope *= factor(ratio));
                }
            },
        );
    }

    /// Σ (∂q/∂ℓ)ᵢ ∇ℓᵢ / √Σ (∂q/∂ℓ)ᵢ, in half a pass. The weights sum to 1, so losses that rise
    /// together move none of them, and the Hessian is the bends' less this vector's square.
    pub(super) fn common_rise(&mut self, rho: f64) -> Vec<f64> {
        let divergence = self.divergence;
        let rows = self.adversary.ratios.iter().zip(self.linear.shares());
        let total: f64 = rows.map(|(&ratio, share)| share * divergence.sensitivity(ratio)).sum();
        let factor = (total * rho).sqrt().recip();
        self.weigh_slopes(|ratio| factor * divergence.sensitivity(ratio));
        self.linear.correlate(&self.duals).to_vec()
    }

    /// For each output, each row's weight in the Hessian at the visited point: qℓ″ + (∂q/∂ℓ)·ℓ′².
    /// The last answer must have been at this `rho`.
    ///
    /// A row with next to no weight curves as under a barrier of height `caution`. That keeps a
    /// step from raising the losses of rows that it cannot see.
    pub(super) fn bends(&mut self, rho: f64, caution: f64) -> Vec<Vec<f64>> {
        self.weigh_slopes(|_| 1.0);
        let Self { linear, scores, losses, duals, adversary, divergence, .. } = &*self;
        let (outputs, width, heat) = (linear.outputs(), linear.width(), rho.recip());
        // The logistic loss curves most at zero, so a first step would otherwise fall well short.
        let is_steepest = linear.loss() == Loss::Logistic && scores.iter().all(|&z| z == 0.0);
        let easing = match divergence {
            _ if !is_steepest => 1.0,
            Divergence::Chi2 => 0.5,
            // A row that the step overshoots gains weight exponentially.
            Divergence::Kl => 0.8,
        };
        let (rows, edge) = (linear.rows(), adversary.edge);
        let (ratios, losses) = (&adversary.ratios[..rows], &losses[..rows]);
        let (shares, targets) = (&linear.shares()[..rows], &linear.targets()[..rows]);
        let of_output = |output: usize| {
            let (slopes, scores) = (column(duals, output, width), column(scores, output, width));
            let (slopes, mut bends) = (&slopes[..rows], scores.into_owned());
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    linear.loss().specialised(
                        #[inline(always)]
                        |loss| {
                            for ((z, &slope), &y) in bends.iter_mut().zip(slopes).zip(targets) {
                                let y = Loss::output_target(y, output, outputs);
                                *z = loss.bend(slope, *z, y, 0.0);
                            }
                        },
                    );
                    for (row, bend) in (0..rows).zip(&mut bends) {
                        let distance = (edge - losses[row]).max(0.0);
                        let barrier = heat.min(caution / (distance * distance));
                        let barrier = if caution > 0.0 { barrier } else { 0.0 };
                        let stiffness = barrier.max(divergence.sensitivity(ratios[row]) * heat);
                        let whole = ratios[row] * *bend + stiffness * slopes[row] * slopes[row];
                        *bend = easing * shares[row] * whole;
                    }
                },
            );
            bends
        };
        (0..outputs).map(of_output).collect()
    }
}

/// One `output`'s entry of each padded row.
fn column(rows: &[f64], output: usize, width: usize) -> Cow<'_, [f64]> {
    if width == 1 { rows.into() } else { rows[output..].iter().step_by(width).copied().collect() }
}
