//! Weighted summaries of a list of numbers.

/// Values, each with its weight. Some weight must be positive.
pub(crate) struct Weighted(Vec<(f64, f64)>);

impl Weighted {
    pub(crate) fn new(values: impl Iterator<Item = f64>, weight: impl Fn(usize) -> f64) -> Self {
        let pairs = values.enumerate().map(|(row, value)| (value, weight(row)));
        Self(pairs.filter(|&(_, weight)| weight > 0.0).collect())
    }

    fn total(&self) -> f64 {
        self.0.iter().map(|(_, weight)| weight).sum()
    }

    /// The mean of `term(value)`.
    pub(crate) fn mean_of(&self, term: impl Fn(f64) -> f64) -> f64 {
        self.0.iter().map(|&(value, weight)| weight * term(value)).sum::<f64>() / self.total()
    }

    pub(crate) fn mean(&self) -> f64 {
        self.mean_of(|value| value)
    }

    /// Exactly 0 if all values are equal, because the mean is taken around one of them.
    pub(crate) fn variance(&self) -> f64 {
        let first = self.0.first().map_or(0.0, |&(value, _)| value);
        let mean = first + self.mean_of(|value| value - first);
        self.mean_of(|value| (value - mean).powi(2))
    }

    /// The least value with at least half of the weight at or below it, in linear time.
    pub(crate) fn median(&mut self) -> f64 {
        let mut wanted = self.total() / 2.0;
        let mut rest = &mut self.0[..];
        while rest.len() > 1 {
            let middle = rest.len() / 2;
            rest.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
            let (lower, upper) = rest.split_at_mut(middle);
            let below: f64 = lower.iter().map(|(_, weight)| weight).sum();
            (rest, wanted) =
                if below >= wanted { (lower, wanted) } else { (upper, wanted - below) };
        }
        rest.first().map_or(f64::NAN, |&(value, _)| value)
    }

    /// A deviation around `centre` that ignores outliers: the median distance, scaled to equal
    /// σ for Gaussian values. If most values are at the centre, it is the mean distance.
    pub(crate) fn robust_deviation(mut self, centre: f64) -> f64 {
        self.0.iter_mut().for_each(|(value, _)| *value = (*value - centre).abs());
        let median = self.median();
        if median > 0.0 { 1.4826 * median } else { self.mean() }
    }
}
