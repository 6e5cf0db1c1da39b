//! Which column of a price table holds the dates, and which hold the assets.

use super::dates::Date;
use crate::error::listing;
use crate::table::dialect::{self, Record};
use crate::table::layout::Layout;
use crate::{Cause, Options, ReadError, cell};

/// Names of a column whose numbers are dates.
const DATE_NAMES: [&str; 12] = [
    "date",
    "dates",
    "datetime",
    "datum",
    "day",
    "fecha",
    "month",
    "period",
    "time",
    "timestamp",
    "week",
    "year",
];
const ROW_NUMBER_NAMES: [&str; 3] = ["#", "no.", "row"];
/// The fields of a quote that stand for its price, best first.
const CLOSING: [&str; 7] =
    ["adj close", "adjusted close", "adjusted", "close/last", "close", "last", "price"];
/// Its other fields. Some are tickers too, so one alone proves nothing.
const OTHER_FIELDS: [&str; 5] = ["open", "high", "low", "volume", "vol"];

pub(super) struct Columns {
    pub date: Option<usize>,
    /// Each asset's position and name.
    pub assets: Vec<(usize, String)>,
}

impl Columns {
    /// Also takes further rows of the header out of the layout's sample.
    pub fn find(
        head: &[u8],
        layout: &mut Layout,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<Self, ReadError> {
        let ignored = options.ignore.iter().map(|name| layout.find(name));
        let ignored = ignored.collect::<Result<Vec<_>, _>>()?;
        let mut free: Vec<usize> = (0..layout.width).filter(|at| !ignored.contains(at)).collect();
        let date = date_column(layout, &free)?;
        let labels = take_labels(head, layout, date, options);
        let counts_rows = |label: &str| {
            ROW_NUMBER_NAMES.iter().any(|name| name.eq_ignore_ascii_case(label))
                || (layout.has_index() && matches!(label, "" | "Unnamed: 0"))
        };
        free.retain(|&at| Some(at) != date && !(at == 0 && counts_rows(&labels[0])));

        let is_text = |&at: &usize| {
            let cells = || layout.sample_of(at).map(bare);
            cells().any(|cell| cell::is_word(cell) && !is_gap(cell))
                && !cells().any(cell::is_number)
        };
        let (texts, numbers): (Vec<usize>, Vec<usize>) = free.into_iter().partition(is_text);
        let name = |at: usize| match labels[at].as_str() {
            "" => (at + 1).to_string(),
            label => label.to_owned(),
        };
        let all = numbers.iter().map(|&at| (at, name(at))).collect();
        let assets = closing_prices(all, notices);
        if !texts.is_empty() {
            let names: Vec<String> = texts.into_iter().map(name).collect();
            notices.push(format!("columns of text are left out: {}", listing(&names)));
        }
        Ok(Self { date, assets })
    }
}

/// A cell without the code of its currency: `USD 12`, `R$ 12`, `12 EUR`.
pub(super) fn bare(cell: &[u8]) -> &[u8] {
    let cell = cell.trim_ascii();
    let leading = cell.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let trailing = cell.iter().rev().take_while(|byte| byte.is_ascii_uppercase()).count();
    let rest = match (leading, trailing) {
        (1..=2, 0) if cell.get(leading) == Some(&b'$') => &cell[leading..],
        (3, 0) => &cell[3..],
        (0, 3) => &cell[..cell.len() - 3],
        _ => return cell,
    };
    if cell::is_number(rest) { rest.trim_ascii() } else { cell }
}

/// Whether a cell says "no price", also as FRED, Bloomberg and the Federal Reserve do.
pub(super) fn is_gap(cell: &[u8]) -> bool {
    cell::is_missing(cell) || matches!(cell, b"." | b"--" | b"#N/A N/A" | b"ND")
}

fn date_column(layout: &Layout, free: &[usize]) -> Result<Option<usize>, ReadError> {
    let mostly = |at: usize, test: &dyn Fn(&[u8]) -> bool| {
        let cells = layout.sample_of(at).filter(|cell| !cell::is_blank(cell)).take(50);
        let (passed, count) =
            cells.fold((0, 0), |(p, n), cell| (p + usize::from(test(cell)), n + 1));
        passed > 0 && 2 * passed >= count
    };
    let is_calendar = |cell: &[u8]| Date::parse(cell).is_some_and(|date| date.is_on_the_calendar());
    let is_spelt = |cell: &[u8]| !cell::is_number(bare(cell)) && is_calendar(cell);
    let mut spelt = free.iter().copied().filter(|&at| mostly(at, &is_spelt));
    if let Some(first) = spelt.next() {
        return match spelt.next() {
            Some(second) => Err(ReadError::from(Cause::SecondDates).in_column(second)),
            None => Ok(Some(first)),
        };
    }
    let is_named = |&at: &usize| {
        let name = layout.name(at).map_or("", |name| name.trim_matches(['<', '>']));
        DATE_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
    };
    // A price may be 202401 too, so such a column must be the first, and all of it dates.
    let is_compact = |&at: &usize| {
        let is_date =
            |cell: &[u8]| cell::small_integer(cell.trim_ascii()).is_some() && is_calendar(cell);
        at == 0
            && layout.sample_of(at).filter(|cell| cell::is_number(cell)).all(is_date)
            && mostly(at, &is_date)
    };
    Ok(free.iter().copied().find(is_named).or_else(|| free.iter().copied().find(is_compact)))
}

/// What the header says about each column. It may have several rows, as yfinance writes it, and
/// numbers as tickers. Such rows have no date, and were taken for data.
fn take_labels(
    head: &[u8],
    layout: &mut Layout,
    date: Option<usize>,
    options: &Options,
) -> Vec<String> {
    let has_names = layout.names.is_some();
    let is_header = |row: &&Record| {
        let has_prices = has_names && row.cells.iter().map(bare).any(cell::is_number);
        let is_dated = |at| row.cell(at).iter().any(u8::is_ascii_digit);
        options.header != Some(false) && !has_prices && !date.is_none_or(is_dated)
    };
    let further = layout.sample[..layout.sample.len() - 1].iter().take_while(is_header).count();
    let Some(first_data) = layout.sample.get(further).map(|row| row.offset).filter(|_| further > 0)
    else {
        return layout.names.clone().unwrap_or_else(|| vec![String::new(); layout.width]);
    };
    layout.sample.drain(..further);
    let above: Vec<Record> = dialect::records(&head[..first_data], layout.delimiter).collect();
    let rows = &above[above.len().saturating_sub(further + usize::from(has_names))..];
    let label = |at: usize| {
        let words = rows.iter().filter_map(|row| cell::text(row.cell(at)).ok());
        words.filter(|word| word.contains(char::is_alphanumeric)).collect::<Vec<_>>().join(" ")
    };
    (0..layout.width).map(label).collect()
}

/// The rest of `label`, if it begins or ends with the name of a `field`.
fn without_field<'a>(label: &'a str, field: &str) -> Option<&'a str> {
    let is_joint = |c: char| " ._-*".contains(c);
    let label = label.trim_matches(['<', '>', '*', '.']);
    let is_field = |text: &str| text.replace('_', " ").eq_ignore_ascii_case(field);
    let before = label
        .split_at_checked(field.len())
        .filter(|(start, rest)| is_field(start) && rest.chars().next().is_none_or(is_joint));
    let after = label.split_at_checked(label.len().saturating_sub(field.len()));
    let after = after.filter(|(rest, end)| is_field(end) && rest.ends_with(is_joint));
    before.map(|(_, rest)| rest).or(after.map(|(rest, _)| rest)).map(|r| r.trim_matches(is_joint))
}

/// Of a table of whole quotes, only the closing prices are assets. Any other table stays whole.
fn closing_prices(all: Vec<(usize, String)>, notices: &mut Vec<String>) -> Vec<(usize, String)> {
    let count = |field: &str| all.iter().filter(|(_, n)| without_field(n, field).is_some()).count();
    let others = OTHER_FIELDS.iter().filter(|field| count(field) > 0).count();
    let is_quotes = others >= 2 || count("volume") > 0 || count("close") == all.len();
    let Some(field) = CLOSING.into_iter().find(|field| is_quotes && count(field) > 0) else {
        return all;
    };
    if count(field) < all.len() {
        notices.push(format!("the table holds whole quotes, of which only {field:?} is read"));
    }
    let closing = all.iter().filter_map(|(at, label)| {
        let name = without_field(label, field)?;
        Some((*at, if name.is_empty() { label } else { name }.to_owned()))
    });
    closing.collect()
}
