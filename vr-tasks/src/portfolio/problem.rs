//! The mean-variance objective Φ(x) = γ·var(r·x) − mean(r·x), and its certificate.
//!
//! On the simplex, convexity gives Φ(x) − min Φ ≤ ∇Φ·x − minⱼ ∇ⱼΦ. Without a constraint the gap
//! of a quadratic is known exactly: it is ½ ∇ΦᵀH⁻¹∇Φ.

use vr_core::{Assessment, Buffer, Depth};
use vr_finite_sum::Factor;
use vr_matrix::{Batch, Dense, Isa, Matrix, Stretch, add_scaled, dot, padded_width};
use vr_models::Float;

use super::Holdings;
use crate::TaskError;

/// The rows that are multiplied at a time, so that they stay in the cache.
const PANEL_ROWS: usize = 64;
/// A return that varies by less than this share of its mean varies by rounding alone.
const CONSTANT: f64 = 1e-9;

/// Φ on a history of returns. A point holds a weight for each asset.
pub(crate) struct PortfolioProblem<'a, F: Float> {
    /// A row for each period.
    pub(crate) returns: Matrix<'a, F>,
    pub(crate) risk_aversion: f64,
    holdings: Holdings,
    /// Each asset's mean return.
    pub(crate) means: Vec<f64>,
    /// The whole Hessian, which only a problem without a constraint has and needs.
    unconstrained: Option<Factor>,
}

/// The mean and the variance of a portfolio's returns.
#[derive(Debug, Clone, Copy)]
pub(super) struct Performance {
    pub(super) mean: f64,
    pub(super) variance: f64,
}

impl<'a, F: Float> PortfolioProblem<'a, F> {
    pub(crate) fn new(returns: &'a Dense<'a, F>, risk_aversion: f64, holdings: Holdings) -> Self {
        let (returns, means) = (returns.view().into(), Vec::new());
        let mut problem = Self { returns, risk_aversion, holdings, means, unconstrained: None };
        let share = (problem.rows() as f64).recip();
        problem.means = problem.correlate(|_, slopes| slopes.fill(share));
        problem
    }

    /// Gets ready for gaps and Newton steps, and fails if there is no minimum. The `names` of the
    /// assets are for that message. It takes seconds on thousands of assets, and so gives up once
    /// `go_on` says no.
    pub(crate) fn factor(
        &mut self,
        names: &[String],
        go_on: &dyn Fn() -> bool,
    ) -> Result<(), TaskError> {
        if !self.is_long_only() {
            self.unconstrained = self.factor_if_bounded(names, go_on)?;
        }
        Ok(())
    }

    pub(crate) fn rows(&self) -> usize {
        self.returns.rows()
    }

    pub(crate) fn is_long_only(&self) -> bool {
        self.holdings == Holdings::LongOnly
    }

    /// Equal weights on the simplex, and otherwise none.
    pub(crate) fn start(&self) -> Vec<f64> {
        let assets = self.means.len();
        vec![if self.is_long_only() { (assets as f64).recip() } else { 0.0 }; assets]
    }

    /// Φ(x) and its duality gap, in one pass.
    pub(crate) fn assess(&self, x: &[f64], depth: Depth) -> Assessment {
        let (Performance { mean, variance }, gradient) = self.evaluate(x);
        let gap = (depth == Depth::Gradient).then(|| match self.newton_step(&gradient) {
            Some(step) => 0.5 * dot(&gradient, &step),
            None => {
                let least = gradient.iter().copied().fold(f64::INFINITY, f64::min);
                gradient.iter().zip(x).map(|(slope, x)| (slope - least) * x).sum()
            }
        });
        // The two terms may cancel, and the objective then understates its own rounding.
        let risk = self.risk_aversion * variance;
        let rounding = 16.0 * f64::EPSILON * (risk + mean.abs());
        let gap = gap.map(|gap| if gap <= rounding { 0.0 } else { gap });
        Assessment { objective: Some(risk - mean), gap, ..Assessment::default() }
    }

    /// The performance of `x` and ∇Φ, in one pass.
    pub(super) fn evaluate(&self, x: &[f64]) -> (Performance, Vec<f64>) {
        let (mean, share) = (dot(&self.means, x), (self.rows() as f64).recip());
        let (mut squares, mut gradient) = (0.0, vec![0.0; x.len()]);
        if x.iter().any(|&weight| weight != 0.0) {
            gradient = self.correlate(|stretch, slopes| {
                stretch.multiply(x, 1, slopes);
                slopes.iter_mut().for_each(|slope| *slope -= mean);
                squares += dot(slopes, slopes);
            });
        }
        for (slope, mean) in gradient.iter_mut().zip(&self.means) {
            *slope = 2.0 * self.risk_aversion * share * *slope - mean;
        }
        (Performance { mean, variance: share * squares }, gradient)
    }

    /// H⁻¹·`gradient`, if there is no constraint.
    pub(super) fn newton_step(&self, gradient: &[f64]) -> Option<Vec<f64>> {
        let (factor, mut step) = (self.unconstrained.as_ref()?, gradient.to_vec());
        factor.solve(&mut step);
        Some(step)
    }

    /// Σ sᵢrᵢ, for the slopes sᵢ that `fill` writes for each stretch of rows.
    #[inline(always)]
    fn correlate(&self, mut fill: impl FnMut(&Stretch<F>, &mut [f64])) -> Vec<f64> {
        let (mut sum, mut scratch) = (vec![0.0; self.returns.columns()], Vec::new());
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for first in (0..self.rows()).step_by(PANEL_ROWS) {
                    let rows = first..self.rows().min(first + PANEL_ROWS);
                    let slopes = &mut [0.0; PANEL_ROWS][..rows.len()];
                    let stretch = self.returns.stretch(rows, &mut scratch);
                    fill(&stretch, slopes);
                    stretch.add_transposed(slopes, 1, &mut sum);
                }
            },
        );
        sum
    }

    /// The Hessian 2γ·cov among some `assets`, in rising order, in full and row-major. It is
    /// of no use once `go_on` has said no.
    pub(super) fn hessian(&self, assets: &[usize], go_on: &dyn Fn() -> bool) -> Vec<f64> {
        let (size, width) = (assets.len(), padded_width::<f64>(assets.len()));
        let (mut panel, mut sums) =
            (Buffer::zeros(PANEL_ROWS * width), Buffer::zeros(width * width));
        let positions: [u32; PANEL_ROWS] = std::array::from_fn(|row| row as u32);
        let columns = self.means.len();
        for rows in self.returns.values().chunks(PANEL_ROWS * columns).take_while(|_| go_on()) {
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for (out, row) in panel.chunks_exact_mut(width).zip(rows.chunks_exact(columns))
                    {
                        if size == columns {
                            let centred =
                                row.iter().zip(&self.means).map(|(r, mean)| r.wide() - mean);
                            out.iter_mut().zip(centred).for_each(|(out, value)| *out = value);
                        } else {
                            let centred = assets.iter().map(|&j| row[j].wide() - self.means[j]);
                            out.iter_mut().zip(centred).for_each(|(out, value)| *out = value);
                        }
                    }
                },
            );
            let count = rows.len() / columns;
            let left = Batch::of_dense(&panel, width, &positions[..count]);
            left.add_transposed(&panel[..count * width], width, &mut sums);
        }
        let mut hessian = vec![0.0; size * size];
        let factor = 2.0 * self.risk_aversion / self.rows() as f64;
        for (out, sums) in hessian.chunks_exact_mut(size).zip(sums.chunks_exact(width)) {
            add_scaled(factor, &sums[..size], out);
        }
        hessian
    }

    /// Φ has no minimum if some mix of the assets earns without risk.
    fn factor_if_bounded(
        &self,
        names: &[String],
        go_on: &dyn Fn() -> bool,
    ) -> Result<Option<Factor>, TaskError> {
        let (assets, periods) = (self.means.len(), self.rows());
        if assets >= periods {
            return Err(TaskError::Riskless(format!(
                "some mix of {assets} assets over only {periods} periods"
            )));
        }
        super::check_hessian_memory(assets)?;
        let hessian = self.hessian(&Vec::from_iter(0..assets), go_on);
        let factor = Factor::cholesky_while(hessian.clone(), &vec![0.0; assets], go_on);
        if !go_on() {
            return Ok(None);
        }
        if !hessian.iter().all(|entry| entry.is_finite()) {
            return Err(TaskError::Overflow("f64"));
        }
        let diagonal = |j: usize| hessian[j * assets + j];
        let is_constant = |&j: &usize| {
            self.means[j] != 0.0
                && diagonal(j) <= self.risk_aversion * (CONSTANT * self.means[j]).powi(2)
        };
        if let Some(asset) = (0..assets).find(is_constant) {
            return Err(TaskError::Riskless(names[asset].clone()));
        }
        let mut x = self.means.clone();
        factor.solve(&mut x);
        // At a true minimum xᵀHx = mean·x. The factor's own jitter holds back a riskless mix.
        let rows = hessian.chunks_exact(assets).zip(&x);
        let curvature: f64 = rows.map(|(row, weight)| weight * dot(row, &x)).sum();
        if (curvature - dot(&self.means, &x)).abs() <= 1e-3 * curvature {
            return Ok(Some(factor));
        }
        let exposure = |j: usize| x[j].abs() * diagonal(j).sqrt();
        let largest = (0..assets).map(exposure).fold(0.0, f64::max);
        let involved = (0..assets).filter(|&j| exposure(j) > 0.01 * largest).take(8);
        let involved: Vec<&str> = involved.map(|j| &names[j][..]).collect();
        Err(TaskError::Riskless(format!("a mix of {}", involved.join(", "))))
    }
}
