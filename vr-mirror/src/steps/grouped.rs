//! Quadratic generators with the group lasso.

use std::marker::PhantomData;
use std::ops::Range;

use vr_core::{Error, Real, Step};

use super::{refill, widen};
use crate::GroupLasso;
use crate::metric::{Metric, Quadratic};
use crate::search::{norm, shrink_into_ball};

/// The step that shrinks whole groups. With zᵢ = dᵢxᵢ − α·hᵢ, each group has
///
/// > xᵢ⁺ = ν·wᵢ,  wᵢ = zᵢ/(1 + ν·dᵢ),
///
/// for the least ν ≥ 0 with ‖w‖ ≤ αλ. So it is exactly zero where ‖z‖ ≤ αλ, and w/α is a
/// subgradient of r at x⁺.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Euclidean, Everywhere, GroupLasso, pair};
///
/// let mut step = pair(Euclidean, GroupLasso { strength: 2.5, sizes: vec![2, 1] }, Everywhere)?;
/// let mut x = [3.0, 4.0, 2.0];
/// step.apply(&mut x, &[0.0; 3], 1.0);
/// assert_eq!(x, [1.5, 2.0, 0.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Grouped<F = f64> {
    metric: Metric,
    strength: f64,
    groups: Vec<Range<usize>>,
    /// One group's z, and then its w.
    dual: Vec<f64>,
    weights: Vec<f64>,
    precision: PhantomData<F>,
}

impl<F: Real> Grouped<F> {
    pub(crate) fn new(generator: impl Quadratic, penalty: GroupLasso) -> Result<Self, Error> {
        let strength = Error::unless_nonnegative("the group lasso's strength", penalty.strength)?;
        let groups = penalty.sizes.iter().scan(0_usize, |end, &size| {
            let start = std::mem::replace(end, end.saturating_add(size));
            Some(start..*end)
        });
        let (metric, groups) = (Metric::new(generator)?, groups.collect());
        let (dual, weights, precision) = Default::default();
        Ok(Self { metric, strength, groups, dual, weights, precision })
    }

    /// Sets z and d for the group with this number, and returns its coordinates.
    fn load<H: Real>(&mut self, number: usize, x: &[F], h: &[H], alpha: f64) -> Range<usize> {
        let group = within(&self.groups[number], x.len().min(h.len()));
        refill(&mut self.weights, group.clone().map(|i| self.metric.weights.at(i)));
        let dual =
            group.clone().zip(&self.weights).map(|(i, d)| d * x[i].wide() - alpha * h[i].wide());
        refill(&mut self.dual, dual);
        group
    }
}

/// Cuts `group` short, for a step that was never prepared.
fn within(group: &Range<usize>, length: usize) -> Range<usize> {
    group.start.min(length)..group.end.min(length)
}

impl<F: Real> Step<F> for Grouped<F> {
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let radius = alpha.wide() * self.strength;
        for number in 0..self.groups.len() {
            let group = self.load(number, x, h, alpha.wide());
            let Self { dual, weights, .. } = self;
            if radius == 0.0 {
                dual.iter_mut().zip(&*weights).for_each(|(dual, weight)| *dual /= weight);
            } else {
                let multiplier = shrink_into_ball(dual, weights, radius);
                // Adding 0 turns −0 into +0.
                dual.iter_mut().for_each(|dual| *dual = multiplier * *dual + 0.0);
            }
            x[group].iter_mut().zip(&*dual).for_each(|(x, &next)| *x = F::of(next));
        }
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        self.metric.check_length(start.len())?;
        let covered = self.groups.last().map_or(0, |group| group.end);
        Error::unless_length("the union of the groups", start.len(), covered)?;
        let longest = self.groups.iter().map(Range::len).max().unwrap_or(0);
        self.dual.resize(longest, 0.0);
        self.weights.resize(longest, 0.0);
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        let norms = self.groups.iter().map(|group| norm(widen(&x[within(group, x.len())]), 2.0));
        self.strength * norms.sum::<f64>()
    }

    /// The gradient plus the subgradient w/α.
    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        if self.strength == 0.0 {
            return;
        }
        for number in 0..self.groups.len() {
            let group = self.load(number, x, gradient, alpha);
            shrink_into_ball(&mut self.dual, &self.weights, alpha * self.strength);
            gradient[group].iter_mut().zip(&self.dual).for_each(|(g, dual)| *g += dual / alpha);
        }
    }
}
