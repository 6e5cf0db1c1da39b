//! The coordinates of second-order steps: weights w, and the level b′ = b + c·w, which is the
//! score of a typical row c.
//!
//! Any centres c give the same model, so they come from a few rows. They keep a column far from
//! zero from looking like the intercept's. Such columns also look like each other, so with them
//! even a model without an intercept gets a level, which is then *tied* to its weights: b′ = c·w.

use std::borrow::Cow;

use vr_matrix::{Dense, Isa, Matrix, Row, add_scaled};
use vr_models::{ColumnScale, Float};

use super::{LinearProblem, Penalties};
use crate::auto::newton::slack::Slack;

/// A mean of this many deviations needs nine entries in ten, so centring keeps sparse rows sparse.
pub(crate) const OFF_CENTRE: f64 = 3.0;
/// A mean of this many deviations costs a product with the raw rows too many digits.
const FAR: f64 = 1e4;

#[derive(Debug, Clone, Default)]
pub(super) struct Centres {
    /// The columns that are centred, in rising order, with their centres.
    list: Vec<(u32, f64)>,
    is_far: bool,
}

impl Centres {
    pub(super) fn find<F: Float>(matrix: &Matrix<F>, rows: &[u32], intercept: bool) -> Self {
        // A column that is off centre is in nearly every row, so one row names them all.
        let (mut columns, mut values) = (Vec::new(), Vec::new());
        rows.first().inspect(|&&row| matrix.row(row as usize).for_each(|j, _| columns.push(j)));
        for &row in rows {
            let row = matrix.row(row as usize);
            values.extend(columns.iter().map(|&j| entry(row, j)));
        }
        let Ok(sample) = Dense::new(rows.len(), columns.len(), values) else {
            return Self::default();
        };
        let least = if matches!(matrix, Matrix::Dense(_)) { 0.0 } else { OFF_CENTRE };
        let scales =
            ColumnScale::of::<f64>(&Matrix::from(sample).column_moments(None), Some(least));
        // A constant column, such as one of ones, is far only if it is large.
        let is_far = |scale: &ColumnScale| {
            scale.centre.abs() > FAR * if scale.spread > 0.0 { scale.spread.sqrt() } else { 1.0 }
        };
        let any_is_far = scales.iter().any(is_far);
        let matters = |scale: &ColumnScale| match matrix {
            // Any constant column would look like a tied level.
            _ if !intercept => {
                is_far(scale) || any_is_far && scale.spread == 0.0 && scale.centre != 0.0
            }
            Matrix::Dense(_) => true,
            Matrix::Csr(_) => scale.centre != 0.0,
        };
        let list = columns.iter().zip(&scales).filter(|(_, scale)| matters(scale));
        Self {
            list: list.map(|(&j, scale)| (j as u32, scale.centre)).collect(),
            is_far: any_is_far,
        }
    }
}

/// The value of `row` in one column.
#[inline(always)]
pub(super) fn entry<F: Float>(row: Row<F>, column: usize) -> f64 {
    match row {
        Row::Dense(values) => values[column].wide(),
        Row::Sparse(indices, values) => {
            indices.binary_search(&(column as u32)).map_or(0.0, |at| values[at].wide())
        }
    }
}

impl<F: Float> LinearProblem<'_, F> {
    /// The columns that are centred, in rising order, with their centres.
    #[inline(always)]
    pub(crate) fn centres(&self) -> &[(u32, f64)] {
        &self.centres.list
    }

    /// The centre of one column.
    pub(crate) fn centre(&self, column: usize) -> Option<f64> {
        let at = self.centres().binary_search_by_key(&column, |&(j, _)| j as usize);
        at.ok().map(|at| self.centres()[at].1)
    }

    /// Whether passes must subtract the centres before they multiply.
    #[inline(always)]
    pub(crate) fn is_far(&self) -> bool {
        self.centres.is_far
    }

    #[inline(always)]
    pub(crate) fn is_tied(&self) -> bool {
        self.is_far() && !self.has_intercept()
    }

    #[inline(always)]
    pub(crate) fn has_level(&self) -> bool {
        self.is_far() || self.has_intercept()
    }

    /// The number of columns, and one for the level.
    #[inline(always)]
    pub(crate) fn terms(&self) -> usize {
        self.architecture.inputs() + usize::from(self.has_level())
    }

    /// A point, with levels in place of intercepts.
    pub(crate) fn centred(&self, mut x: Vec<f64>) -> Vec<f64> {
        let levels = self.shifted(&x, 1.0);
        x.truncate(self.architecture.weight_count());
        x.extend(levels);
        x
    }

    /// The point nearest to a [centred](Self::centred) one, unless that is the same.
    pub(crate) fn uncentred(&self, x: &[f64]) -> Option<Vec<f64>> {
        let intercepts = if self.is_tied() { Vec::new() } else { self.shifted(x, -1.0) };
        (!self.centres().is_empty()).then(|| [self.split(x).0, &intercepts].concat())
    }

    /// What follows the weights in `x`, plus `sign` · c·w. The terms may cancel, so each rounding
    /// error is kept and added at the end (Ogita, Rump and Oishi).
    pub(super) fn shifted(&self, x: &[f64], sign: f64) -> Vec<f64> {
        let ((weights, rest), width) = (self.split(x), self.width());
        let mut sums = rest.to_vec();
        sums.resize(if self.has_level() { width } else { 0 }, 0.0);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (output, sum) in sums.iter_mut().enumerate().take(self.outputs()) {
                    let mut lost = 0.0;
                    for &(j, centre) in self.centres() {
                        let w = sign * weights[j as usize * width + output];
                        let (term, before) = (centre * w, *sum);
                        *sum += term;
                        let kept = *sum - before;
                        lost += centre.mul_add(w, -term) + (before - (*sum - kept)) + (term - kept);
                    }
                    *sum += lost;
                }
            },
        );
        sums
    }

    /// Adds c · `factors`ᵀ to the weights' part of a `gradient`.
    pub(super) fn add_centres(&self, factors: &[f64], gradient: &mut [f64]) {
        for &(j, centre) in self.centres() {
            add_scaled(centre, factors, &mut gradient[j as usize * self.width()..][..self.width()]);
        }
    }

    /// Centres a gradient that has a slope for each level.
    pub(super) fn centre_gradient(&self, gradient: &mut [f64]) {
        let negated: Vec<f64> = self.split(gradient).1.iter().map(|slope| -slope).collect();
        self.add_centres(&negated, gradient);
    }

    /// The inverse of [`raw_gradient`](Self::raw_gradient), up to what ties hold in check.
    pub(crate) fn centred_gradient(&self, raw: &[f64]) -> Vec<f64> {
        let mut centred = raw.to_vec();
        centred.resize(self.terms() * self.width(), 0.0);
        self.centre_gradient(&mut centred);
        centred
    }

    /// A centred gradient as one with respect to the weights and intercepts.
    pub(crate) fn raw_gradient<'g>(&self, centred: &'g [f64]) -> Cow<'g, [f64]> {
        let mut raw = Cow::from(&centred[..self.architecture.dimension()]);
        if !self.centres().is_empty() {
            self.add_centres(self.split(centred).1, raw.to_mut());
        }
        raw
    }

    /// The slope μ that each tied level has at the optimum, estimated by least squares from the
    /// conditions on the weights. Its slope in the centred `gradient` is far less accurate.
    pub(super) fn multipliers(&self, x: &[f64], gradient: &[f64]) -> Vec<f64> {
        let of_output = |(output, &slope): (usize, &f64)| {
            let (mut sum, mut squares) = (slope, 1.0);
            for &(j, centre) in self.centres() {
                let at = j as usize * self.width() + output;
                if x[at] != 0.0 || self.penalties.l1 == 0.0 {
                    sum -= centre * self.penalties.residual(x[at], gradient[at]);
                    squares += centre * centre;
                }
            }
            sum / squares
        };
        self.split(gradient).1.iter().enumerate().map(of_output).collect()
    }

    /// A centred `gradient`, less the part that ties hold in check. No move that keeps the ties
    /// can tell the two apart, but this one shows how far `x` is from the optimum.
    pub(crate) fn free_gradient<'g>(&self, x: &[f64], gradient: &'g [f64]) -> Cow<'g, [f64]> {
        let mut free = Cow::from(gradient);
        if self.is_tied() {
            let multipliers = self.multipliers(x, gradient);
            self.add_centres(&multipliers, free.to_mut());
            add_scaled(-1.0, &multipliers, &mut free.to_mut()[self.architecture.weight_count()..]);
        }
        free
    }

    /// What the columns can do about the tie, if there is one and no penalty holds them back.
    pub(super) fn slack(&self) -> Option<&Slack> {
        (self.is_tied() && self.penalties == Penalties::default())
            .then(|| self.slack.get_or_init(|| Slack::find(self)))
    }

    /// A move that meets the tie and leaves the objective as it is.
    pub(crate) fn flat_direction(&self) -> Option<&[f64]> {
        self.slack()?.direction.as_deref()
    }

    /// The normal of a tie at one term: moves keep Σ normal · move at zero.
    pub(crate) fn tie_normal(&self, term: usize) -> f64 {
        if term == self.architecture.inputs() { -1.0 } else { self.centre(term).unwrap_or(0.0) }
    }

    /// Undoes what rounding has done to the ties of a centred point. A far weight takes up the
    /// slack, because that hardly changes the scores.
    pub(crate) fn retie(&self, x: &mut [f64]) {
        if !self.is_tied() {
            return;
        }
        for (output, slack) in self.shifted(x, -1.0).into_iter().enumerate() {
            let terms =
                self.centres().iter().map(|&(j, c)| (j as usize * self.width() + output, c));
            let size = |&(at, centre): &(usize, f64)| (x[at] * centre).abs();
            match terms.max_by(|a, b| size(a).total_cmp(&size(b))) {
                Some((at, centre)) if x[at] != 0.0 => x[at] += slack / centre,
                _ => x[self.architecture.weight_count() + output] = 0.0,
            }
        }
    }
}
