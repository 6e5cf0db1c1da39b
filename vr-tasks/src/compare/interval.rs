//! Means with their confidence intervals, and quantiles.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// A mean over seeds, with Student's 95% confidence interval.
///
/// ```
/// use vr_tasks::compare::Interval;
///
/// let first = Interval::of(&[1.0, 2.0, 3.0]).unwrap();
/// assert!(first.mean == 2.0 && (first.high - 4.484).abs() < 1e-3);
/// assert!(first.is_below(&Interval::of(&[7.0, 8.0, 9.0]).unwrap()));
/// assert!(!first.is_below(&Interval::of(&[4.0, 5.0, 6.0]).unwrap()));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// The arithmetic mean of two or more finite values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975);
        let (mean, reach) = (values.mean(), quantile * (values.variance() / count).sqrt());
        reach.is_finite().then_some(Self { mean, low: mean - reach, high: mean + reach })
    }

    /// The geometric mean, which suits errors that differ by orders of magnitude. One zero would
    /// hide all the others, so then it is the arithmetic mean.
    pub(crate) fn geometric(values: &[f64]) -> Option<Self> {
        if values.iter().any(|&value| value <= 0.0) {
            return Self::of(values);
        }
        let logarithms: Vec<_> = values.iter().map(|value| value.ln()).collect();
        let Self { mean, low, high } = Self::of(&logarithms)?;
        Some(Self { mean: mean.exp(), low: low.exp(), high: high.exp() })
    }

    /// Whether it lies wholly below `other`. If neither does, the two tie.
    pub fn is_below(&self, other: &Self) -> bool {
        self.high < other.low
    }
}

/// The lower quartile, the median and the upper quartile. Values may be infinite.
pub(crate) fn quartiles(mut values: Vec<f64>) -> Option<[f64; 3]> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    let between = |quarters: usize| {
        let position = quarters * last;
        0.5 * values[position / 4] + 0.5 * values[position.div_ceil(4)]
    };
    Some([1, 2, 3].map(between))
}
