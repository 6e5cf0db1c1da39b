//! Inequalities between expectations, judged by independent runs.

use std::fmt;

/// How many standard errors a verdict must be clear by.
const MARGIN: f64 = 4.0;

/// The evidence on a claim E left ≤ E right. It may be too weak for either verdict, and a run
/// that is not finite gives neither.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparison {
    /// The mean of the left side.
    pub left: f64,
    /// The mean of the right side.
    pub right: f64,
    /// The standard error of their difference.
    pub standard_error: f64,
}

/// Judges N claims at once, on seeds `0..runs`. `run` returns the (left, right) of each, with
/// negative terms moved to the other side.
///
/// ```
/// use vr_core::{generator, rand::RngExt};
///
/// let [loose, tight, wrong] = vr_testkit::compare(1000, |seed| {
///     let uniform: f64 = generator(seed, 0).random();
///     [(uniform, 0.6), (uniform, 0.5), (uniform, 0.4)]
/// });
/// assert!(loose.accepted() && !loose.rejected());
/// assert!(!tight.accepted() && !tight.rejected());
/// assert!(!wrong.accepted() && wrong.rejected());
/// ```
pub fn compare<const N: usize>(
    runs: u64,
    run: impl FnMut(u64) -> [(f64, f64); N],
) -> [Comparison; N] {
    assert!(runs >= 2, "a standard error needs two runs");
    let sides: Vec<_> = (0..runs).map(run).collect();
    std::array::from_fn(|claim| {
        let mean = |of: &dyn Fn((f64, f64)) -> f64| {
            sides.iter().map(|run| of(run[claim])).sum::<f64>() / runs as f64
        };
        let (left, right) = (mean(&|(left, _)| left), mean(&|(_, right)| right));
        let variance = mean(&|(l, r)| (l - r - (left - right)).powi(2));
        Comparison { left, right, standard_error: (variance / (runs - 1) as f64).sqrt() }
    })
}

impl Comparison {
    /// Left over right: at most 1 where the claim holds.
    pub fn ratio(&self) -> f64 {
        self.left / self.right
    }

    /// Whether the claim holds by four standard errors.
    pub fn accepted(&self) -> bool {
        self.left - self.right + MARGIN * self.standard_error <= 0.0
    }

    /// Whether the claim fails by four standard errors.
    pub fn rejected(&self) -> bool {
        self.left - self.right - MARGIN * self.standard_error > 0.0
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3} ± {:.3}", self.ratio(), self.standard_error / self.right)
    }
}
