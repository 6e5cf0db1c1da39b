//! From a history with gaps to complete returns.

use super::Quoted;
use crate::Cause;
use crate::error::listing;
use crate::limits::allocate;

/// Prices or returns, a row of `assets` after another, with NaN where one is missing.
pub(super) struct History {
    pub assets: Vec<String>,
    pub values: Vec<f64>,
}

impl History {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.assets.len()..][..self.assets.len()]
    }

    /// The percent returns over these `rows`, oldest first. `date` names a row in a notice.
    pub fn returns(
        &self,
        mut rows: Vec<usize>,
        quoted: Quoted,
        date: impl Fn(usize) -> String,
        notices: &mut Vec<String>,
    ) -> Result<Self, Cause> {
        let has = |row: usize, asset: usize| !self.row(row)[asset].is_nan();
        let (kept, empty): (Vec<usize>, Vec<usize>) =
            (0..self.assets.len()).partition(|&asset| rows.iter().any(|&row| has(row, asset)));
        let names = |assets: &[usize]| assets.iter().map(|&at| self.assets[at].clone()).collect();
        if kept.is_empty() {
            return Err(Cause::NoAssets);
        }
        if !empty.is_empty() {
            let empty: Vec<String> = names(&empty);
            notices.push(format!("empty columns are left out: {}", listing(&empty)));
        }

        // A missing return cannot be made up for by the next, as a missing price is.
        let (given, fewest) = (rows.len(), if quoted == Quoted::Prices { 1 } else { kept.len() });
        rows.retain(|&row| kept.iter().filter(|&&asset| has(row, asset)).count() >= fewest);
        if rows.len() < given {
            let lack =
                if quoted == Quoted::Prices { "without prices" } else { "that lack a return" };
            notices.push(format!("rows {lack} are left out: {}", given - rows.len()));
        }
        let span = |&asset: &usize| {
            let is_there = |&row: &usize| has(row, asset);
            Some((rows.iter().position(is_there)?, rows.iter().rposition(is_there)?, asset))
        };
        let spans: Vec<_> = kept.iter().filter_map(span).collect();
        let latest = spans.iter().map(|&(first, _, asset)| (first, asset)).max();
        let earliest = spans.iter().map(|&(_, last, asset)| (last, asset)).min();
        let ((first, newcomer), (last, leaver)) =
            latest.zip(earliest).ok_or(Cause::FewReturns(0))?;
        let [newcomer, leaver] = [newcomer, leaver].map(|asset| self.assets[asset].clone());
        let (start, end) = (date(rows[first]), date(rows[last]));
        if first >= last && rows.len() > 1 {
            return Err(Cause::NoCommonPeriod { newcomer, start, leaver, end });
        }
        if first > 0 {
            notices.push(format!(
                "{newcomer} has no price before {start}, so the history starts there"
            ));
        }
        if last + 1 < rows.len() {
            notices.push(format!("{leaver} has no price after {end}, so the history ends there"));
        }

        let mut values = allocate((last + 1 - first) * kept.len())?;
        let (mut held, mut gaps) = (vec![f64::NAN; kept.len()], vec![0_usize; kept.len()]);
        for (position, &row) in rows[..=last].iter().enumerate() {
            for ((&asset, held), gaps) in kept.iter().zip(&mut held).zip(&mut gaps) {
                let value = self.row(row)[asset];
                let price = if value.is_nan() { *held } else { value };
                if quoted == Quoted::Returns {
                    values.push(value);
                } else if position > first {
                    values.push(100.0 * (price / *held - 1.0));
                }
                *gaps += usize::from(value.is_nan() && position >= first);
                *held = price;
            }
        }
        let filled = kept.iter().zip(gaps).filter(|&(_, gaps)| gaps > 0);
        let filled: Vec<_> =
            filled.map(|(&at, gaps)| format!("{gaps} of {}", self.assets[at])).collect();
        if !filled.is_empty() {
            notices
                .push(format!("a missing price is taken to be the last one: {}", listing(&filled)));
        }
        match values.len() / kept.len() {
            count @ ..2 => Err(Cause::FewReturns(count)),
            _ => Ok(Self { assets: names(&kept), values }),
        }
    }
}
