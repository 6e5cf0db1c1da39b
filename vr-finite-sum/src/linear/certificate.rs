//! The duality gap, and the gradient norm that stands in where there is none.
//!
//! Take dual variables uᵢ in the domain of the conjugate ℓ*, with Σ pᵢuᵢ = 0 if there is an
//! intercept, where pᵢ = sᵢ / Σ s. Let v = Σ pᵢuᵢxᵢ, and r be the penalty. Then
//!
//! > F(w, b) − min F ≤ Σ pᵢ [ℓ(zᵢ) + ℓ*(uᵢ) − uᵢzᵢ] + [r(w) + r*(−v) + w·v].

use std::borrow::Cow;

use vr_core::{Assessment, Depth};
use vr_matrix::{Isa, Stretch, dot};
use vr_models::{ColumnScale, Float, Loss};

use super::{Evaluation, LinearProblem, stretches};

impl<F: Float> LinearProblem<'_, F> {
    /// The objective at `x` and, at [`Depth::Gradient`], a certificate: the duality gap if the
    /// problem [has one](Self::has_gap), and else the norm of the smallest subgradient on
    /// standardised columns. It takes one pass, or two for a gap with an intercept.
    ///
    /// A point that proves that there is no minimiser gets its whole objective as its gap, and
    /// so is never taken for converged.
    pub fn assess(&self, x: &[f64], depth: Depth) -> Assessment {
        let with_gradient = depth == Depth::Gradient && !(self.has_gap() && self.has_intercept());
        self.assess_evaluated(x, &self.evaluate(x, with_gradient, Vec::new()), depth)
    }

    /// Like [`assess`](Self::assess), but builds the gap from a solver's own estimates of the
    /// slopes, which is often far tighter. `duals` holds a padded row for each sample, each a
    /// weighted mean of slopes of that sample's loss, or zero. Giving their
    /// [`correlations`](Self::correlate) saves a pass if there is no intercept.
    pub fn assess_with_duals(
        &self,
        x: &[f64],
        duals: &[f64],
        correlations: Option<&[f64]>,
    ) -> Assessment {
        if !self.has_gap() {
            return self.assess(x, Depth::Gradient);
        }
        let at = self.evaluate(x, false, Vec::new());
        let gap = self.gap(x, &at, duals.into(), correlations.filter(|_| !self.has_level()));
        self.with_gap(self.assess_evaluated(x, &at, Depth::Objective), gap)
    }

    pub(crate) fn assess_evaluated(&self, x: &[f64], at: &Evaluation, depth: Depth) -> Assessment {
        let objective = at.loss + self.penalties.value(self.split(x).0);
        let found = Assessment { objective: Some(objective), ..Assessment::default() };
        if depth < Depth::Gradient {
            found
        } else if self.has_gap() {
            self.with_gap(
                found,
                self.gap(
                    x,
                    at,
                    self.slopes(&at.scores).into(),
                    Some(&at.gradient[..]).filter(|all| !all.is_empty()),
                ),
            )
        } else {
            let found = Assessment { gradient_norm: Some(self.gradient_norm(x, at)), ..found };
            if self.has_no_minimiser(&at.scores) { self.with_gap(found, objective) } else { found }
        }
    }

    /// No objective is below zero, so the objective itself is always a gap.
    fn with_gap(&self, found: Assessment, gap: f64) -> Assessment {
        // These losses reach zero only by underflow, on the way to infinity.
        let floor = if self.loss.falls_for_ever() { 1e-250 } else { 0.0 };
        Assessment { gap: found.objective.map(|objective| gap.min(objective).max(floor)), ..found }
    }

    /// `known` are the centred correlations of the `duals`.
    fn gap(&self, x: &[f64], at: &Evaluation, mut duals: Cow<[f64]>, known: Option<&[f64]>) -> f64 {
        let is_feasible = |known: &&[f64]| {
            !self.has_level() || !self.is_tied() && self.are_balanced(&duals, self.split(known).1)
        };
        if let Some(correlations) = known.filter(is_feasible) {
            return self.feasible_gap(x, at, &duals, correlations);
        }
        let mut sums = vec![0.0; self.width()];
        if self.is_tied() {
            sums = self.multipliers(x, &self.correlate_centred(&duals));
        }
        if self.has_level() {
            self.balance(duals.to_mut(), &mut sums);
        }
        // Far centres would magnify the rounding error of the sums, so they get the exact ones.
        let mut correlations = self.correlate_centred(&duals);
        self.add_centres(&sums, &mut correlations);
        self.feasible_gap(x, at, &duals, &correlations)
    }

    /// The gap of balanced `duals`.
    fn feasible_gap(&self, x: &[f64], at: &Evaluation, duals: &[f64], correlations: &[f64]) -> f64 {
        self.least_gap(x, correlations, |shrink| at.loss - self.tangents(duals, shrink, &at.scores))
    }

    /// The gap, given the loss's part as a function of a factor on the duals. Under a lasso they
    /// are also shrunk until |v| ≤ l1, which is needed without a ridge and better with a faint one.
    fn least_gap(&self, x: &[f64], correlations: &[f64], loss_gap: impl Fn(f64) -> f64) -> f64 {
        let (weights, penalties) = (self.split(x).0, self.penalties);
        let correlations = &correlations[..weights.len()];
        let gap = |shrink: f64| loss_gap(shrink) + penalties.gap(weights, correlations, shrink);
        let plain = if penalties.l2 > 0.0 { gap(1.0) } else { f64::INFINITY };
        if penalties.l1 == 0.0 {
            return plain;
        }
        let larger = |top: f64, v: &f64| if v.abs() > top { v.abs() } else { top };
        plain.min(gap(penalties.l1 / correlations.iter().fold(penalties.l1, larger)))
    }

    /// About the gap, or the gradient norm where there is none, at no cost in rows.
    pub(crate) fn estimated_error(&self, x: &[f64], at: &Evaluation) -> f64 {
        if self.has_gap() {
            // The loss's part is exact for least squares.
            let loss_gap = |shrink: f64| (1.0 - shrink).powi(2) * at.loss;
            self.least_gap(x, &self.free_gradient(x, &at.gradient), loss_gap)
        } else {
            self.gradient_norm(x, at)
        }
    }

    /// The penalty's part of the gap, as if the duals behind `correlations` were balanced.
    pub(crate) fn penalty_gap(&self, x: &[f64], correlations: &[f64]) -> f64 {
        self.least_gap(x, correlations, |_| 0.0)
    }

    /// Σ pᵢ (uᵢzᵢ − ℓ*(uᵢ)) at `shrink` times the `duals`.
    fn tangents(&self, duals: &[f64], shrink: f64, scores: &[f64]) -> f64 {
        let (outputs, width) = (self.outputs(), self.width());
        let mut values = [0.0; Stretch::<f64>::MAX_ROWS];
        let sums = stretches(0..self.rows(), values.len()).map(|rows| {
            let (targets, values) = (&self.targets[rows.clone()], &mut values[..rows.len()]);
            let (duals, scores) = (&duals[rows.start * width..], &scores[rows.start * width..]);
            row_tangents(self.loss, (outputs, width), (duals, shrink), scores, targets, values);
            dot(values, &self.shares[rows])
        });
        sums.sum()
    }

    /// Whether `scores` put every row strictly in its class, under a loss that then falls for
    /// ever as they are scaled up.
    pub(crate) fn has_no_minimiser(&self, scores: &[f64]) -> bool {
        let is_right = |scores: &[f64], y| self.loss.separates(&scores[..self.outputs()], y);
        let mut rows = scores.chunks_exact(self.width()).zip(self.targets()).zip(&self.shares);
        self.may_lack_a_minimiser()
            && rows.all(|((scores, &y), &share)| share == 0.0 || is_right(scores, y))
    }

    /// Whether the loss falls for ever along some direction, if classes are even partly separable.
    pub(crate) fn may_lack_a_minimiser(&self) -> bool {
        self.loss.falls_for_ever() && self.penalties == Default::default()
    }

    /// The norm of the smallest subgradient, with respect to the weights of standardised columns.
    pub(crate) fn gradient_norm(&self, x: &[f64], at: &Evaluation) -> f64 {
        let gradient = self.raw_gradient(&at.gradient);
        let (width, (slopes, intercept_slopes)) = (self.width(), self.split(&gradient));
        let ridge = self.penalties.smooth().curvature() / self.loss.curvature();
        let mut sum = dot(intercept_slopes, intercept_slopes);
        let columns = x.chunks_exact(width).zip(slopes.chunks_exact(width));
        for ((weights, slopes), column) in columns.zip(self.standard()) {
            for (k, (&w, slope)) in weights.iter().zip(slopes).enumerate() {
                let centred =
                    slope - intercept_slopes.get(k).map_or(0.0, |slope| column.centre * slope);
                sum += self.penalties.residual(w, centred).powi(2) / (column.divisor() + ridge);
            }
        }
        if let Some(slack) = self.slack() {
            // Scaled by its distance from zero, a far column hides the slope of its deviations.
            let centred = if slack.binds {
                self.free_gradient(x, &at.gradient)
            } else {
                at.gradient[..].into()
            };
            let terms = centred.chunks_exact(width).zip(&slack.squares);
            let varying = terms.filter(|(_, square)| **square > 0.0);
            sum = sum.max(varying.map(|(slopes, square)| dot(slopes, slopes) / square).sum());
        }
        // A start that is already optimal has no larger gradient to be compared with.
        let rounding = (16.0 * f64::EPSILON).powi(2) * at.loss;
        if sum <= rounding { 0.0 } else { sum.sqrt() }
    }

    /// The centre and the scale of each column, from all rows.
    pub(crate) fn standard(&self) -> &[ColumnScale] {
        self.standard.get_or_init(|| {
            let moments = self.matrix().column_moments(self.samples.weights());
            ColumnScale::of::<f64>(&moments, self.has_intercept().then_some(0.0))
        })
    }
}

fn row_tangents(
    loss: Loss,
    (outputs, width): (usize, usize),
    (duals, shrink): (&[f64], f64),
    scores: &[f64],
    targets: &[f64],
    out: &mut [f64],
) {
    Isa::best().vectorize(
        #[inline(always)]
        || {
            if width > 1 {
                let rows = duals.chunks_exact(width).zip(scores.chunks_exact(width));
                for ((out, (duals, scores)), &y) in out.iter_mut().zip(rows).zip(targets) {
                    *out = loss.row_tangent(&duals[..outputs], shrink, scores, y);
                }
                return;
            }
            loss.specialised(
                #[inline(always)]
                |loss| {
                    for (((out, u), &z), &y) in out.iter_mut().zip(duals).zip(scores).zip(targets) {
                        *out = loss.tangent(shrink * u, z, y);
                    }
                },
            );
        },
    );
}
