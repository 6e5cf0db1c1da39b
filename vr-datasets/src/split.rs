//! Seeded splits of rows.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::SettingError;
use crate::error::require;

/// Two disjoint sets of rows that together hold every row, for
/// [`Dataset::select`](crate::Dataset::select). Each is in rising order and never empty.
///
/// ```
/// let split = vr_datasets::Split::holdout(10, 0.2, 7)?;
/// assert_eq!((split.train.len(), split.test.len()), (8, 2));
/// # Ok::<(), vr_datasets::SettingError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The rows to fit on.
    pub train: Vec<u32>,
    /// The rows held out.
    pub test: Vec<u32>,
}

impl Split {
    /// Holds out a random `fraction` of the rows, rounded to the nearest row.
    ///
    /// # Errors
    /// Unless `fraction` is strictly between 0 and 1 and there are two rows or more.
    pub fn holdout(rows: usize, fraction: f64, seed: u64) -> Result<Self, SettingError> {
        let is_proper = fraction > 0.0 && fraction < 1.0;
        require(is_proper, "the held-out fraction", "between 0 and 1", fraction)?;
        let order = shuffled(rows, seed)?;
        let held_out = ((rows as f64 * fraction).round() as usize).clamp(1, rows - 1);
        Ok(Self::holding_out(&order, 0, held_out))
    }

    /// Splits whose test sets hold each row once, and differ in size by at most one.
    ///
    /// # Errors
    /// Unless `count` is from 2 to `rows`.
    pub fn folds(
        rows: usize,
        count: usize,
        seed: u64,
    ) -> Result<impl ExactSizeIterator<Item = Self>, SettingError> {
        let fits = (2..=rows).contains(&count);
        require(fits, "the number of folds", "from 2 to the number of rows", count as f64)?;
        let order = shuffled(rows, seed)?;
        let start = move |fold: usize| (fold as u64 * rows as u64 / count as u64) as usize;
        Ok((0..count).map(move |fold| Self::holding_out(&order, start(fold), start(fold + 1))))
    }

    fn holding_out(order: &[u32], start: usize, end: usize) -> Self {
        let mut train = [&order[..start], &order[end..]].concat();
        let mut test = order[start..end].to_vec();
        train.sort_unstable();
        test.sort_unstable();
        Self { train, test }
    }
}

fn shuffled(rows: usize, seed: u64) -> Result<Vec<u32>, SettingError> {
    let fits = (2..=u32::MAX as usize).contains(&rows);
    require(fits, "the number of rows to split", "from 2 to 2³² − 1", rows as f64)?;
    let mut order: Vec<u32> = (0..rows as u32).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    Ok(order)
}
