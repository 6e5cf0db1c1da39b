//! Tables of prices, as finance sites export them, read into returns.
//!
//! The table's [`Layout`] is found as for any other. Then its [`columns`] are told apart, its rows
//! are put in order of their [`dates`], and its [`gaps`] are closed.

mod columns;
mod dates;
mod gaps;

use std::path::Path;

pub use dates::DateOrder;
use vr_matrix::{Dense, Element};

use self::columns::{Columns, bare, is_gap};
use self::dates::{Date, Stamp};
use self::gaps::History;
use super::dialect::{self, Record};
use super::layout::Layout;
use crate::cell::{self, Notation};
use crate::error::excerpt;
use crate::limits::extend;
use crate::read::{Input, open};
use crate::text::{Block, Text, count_lines};
use crate::{Cause, Options, ReadError, array};

/// What the numbers of a table of assets are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Quoted {
    /// Prices, which are positive.
    #[default]
    Prices,
    /// Returns, in percent. A cell `1.5%` is 1.5.
    Returns,
}

/// How to read a table of assets. The default expects prices, and works the rest out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PriceOptions {
    /// What its numbers are.
    pub input: Quoted,
    /// How to read dates that do not say it themselves.
    pub date_order: Option<DateOrder>,
    /// Of these, `ignore`, `header`, `delimiter` and `decimal` apply.
    pub table: Options,
}

/// The returns of some assets over at least two periods.
#[derive(Debug, Clone, PartialEq)]
pub struct Returns<F: Element = f64> {
    /// The name of each column, or else its position from 1.
    pub assets: Vec<String>,
    /// In percent: a row for each period, oldest first, and a column for each asset.
    pub percent: Dense<'static, F>,
    /// What the reader decided or changed, as sentences for the user.
    pub notices: Vec<String>,
}

/// Reads a table or an array with a column for each asset, or standard input for `-`.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("prices.csv");
/// let table = "Date,Gold\n\"Jan 4, 2024\",\"$1,500.00\"\n1/3/2024,$750\n1/2/2024,$500\n";
/// std::fs::write(&path, table)?;
/// let returns = vr_datasets::read_returns::<f64>(&path, &Default::default())?;
/// assert_eq!((&returns.assets[0][..], returns.percent.values()), ("Gold", &[50.0, 100.0][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`read`](crate::read), and if a price is not positive or the order of the dates is in
/// doubt.
pub fn read_returns<F: Element>(
    path: impl AsRef<Path>,
    options: &PriceOptions,
) -> Result<Returns<F>, ReadError> {
    let read = || match open(path.as_ref())? {
        Input::Text(text) => read_table(text, options),
        Input::Array(_, format) if !options.table.ignore.is_empty() => {
            Err(Cause::Inapplicable { option: "ignore", format }.into())
        }
        Input::Array(source, format) => {
            let array = array::read::<f64>(source, format)?;
            let assets = (1..=array.row(0).len()).map(|at| at.to_string()).collect();
            Ok(Returns::new(assets, array.into_values(), options.input)?)
        }
    };
    read().map_err(|error| error.in_file(path.as_ref()))
}

impl<F: Element> Returns<F> {
    /// From prices or returns in memory: a row of `assets` after another, oldest first, with NaN
    /// for a missing value.
    ///
    /// # Errors
    /// If a price is not positive, or fewer than two returns remain.
    pub fn new(assets: Vec<String>, values: Vec<f64>, input: Quoted) -> Result<Self, Cause> {
        let columns = assets.len();
        let rows = values.len().checked_div(columns).ok_or(Cause::NoAssets)?;
        if rows * columns != values.len() {
            return Err(Cause::Ragged { expected: columns, found: values.len() % columns });
        }
        let is_bad = |&price: &f64| input == Quoted::Prices && price <= 0.0;
        if let Some(at) = values.iter().position(is_bad) {
            let (asset, row) = (&assets[at % columns], at / columns + 1);
            return Err(Cause::Price(format!("{} of asset {asset} in row {row}", values[at])));
        }
        let (history, mut notices) = (History { assets, values }, Vec::new());
        let row_name = |row: usize| format!("row {}", row + 1);
        let returns = history.returns((0..rows).collect(), input, row_name, &mut notices)?;
        Self::complete(returns, input, notices)
    }

    fn complete(returns: History, input: Quoted, mut notices: Vec<String>) -> Result<Self, Cause> {
        let History { assets, values } = returns;
        if input == Quoted::Returns && values.iter().all(|&value| value > 0.0) {
            notices.push("no return is negative; if these are prices, change `input`".into());
        } else if input == Quoted::Returns && mean_size(&values) < 0.1 {
            notices.push(
                "the returns are small for percents; if they are fractions, a risk \
                aversion counts a hundredth as much as it does for prices"
                    .into(),
            );
        }
        let values: Vec<F> = values.into_iter().map(F::nearest).collect();
        let percent = Dense::new(values.len() / assets.len(), assets.len(), values)?;
        Ok(Self { assets, percent, notices })
    }
}

fn mean_size(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64
}

fn read_table<F: Element>(mut text: Text, options: &PriceOptions) -> Result<Returns<F>, ReadError> {
    let mut notices = Vec::new();
    let mut layout = Layout::detect(text.head(), None, &options.table, &mut notices)?;
    let columns = Columns::find(text.head(), &mut layout, &options.table, &mut notices)?;
    if options.table.decimal.is_none() {
        // Dates and the codes of currencies must not vote on the decimal mark.
        let cells = columns.assets.iter().flat_map(|&(at, _)| layout.sample_of(at).map(bare));
        layout.notation = Notation::detect(cells, layout.notation.decimal);
    }
    text.take(layout.sample[0].offset);
    let (table, mut rows) = (Table { layout, columns, input: options.input }, Rows::default());
    text.parse_blocks(
        |lines| dialect::whole_records(lines, table.layout.delimiter),
        |block| table.parse(block),
        |part| {
            rows.stamps.extend(part.stamps);
            rows.remarks += part.remarks;
            Ok(extend(&mut rows.values, &part.values)?)
        },
    )?;

    let Rows { stamps, values, remarks } = rows;
    if remarks > 0 {
        notices.push(format!("lines of text alone are skipped: {remarks}"));
    }
    let assets = table.columns.assets.into_iter().map(|(_, name)| name).collect();
    let history = History { assets, values };
    let count = history.values.len().checked_div(history.assets.len()).ok_or(Cause::NoAssets)?;
    let order = match table.columns.date.filter(|_| count > 0) {
        Some(column) => {
            let bits = |row| history.row(row).iter().map(|value| value.to_bits());
            let alike = |a, b| bits(a).eq(bits(b));
            dates::oldest_first(&stamps, options.date_order, alike, &mut notices)
                .map_err(|error| error.in_column(column))?
        }
        None => {
            if options.input == Quoted::Prices {
                notices.push("there are no dates, so the first row is taken for the oldest".into());
            }
            (0..count).collect()
        }
    };
    let date =
        |row: usize| stamps.get(row).map_or(format!("row {}", row + 1), |at| at.text.clone());
    let returns = history.returns(order, options.input, date, &mut notices)?;
    Ok(Returns::complete(returns, options.input, notices)?)
}

struct Table {
    layout: Layout,
    columns: Columns,
    input: Quoted,
}

/// Consecutive rows, as the file has them.
#[derive(Default)]
struct Rows {
    /// Empty if there are no dates.
    stamps: Vec<Stamp>,
    values: Vec<f64>,
    /// Lines such as `Source: …`.
    remarks: usize,
}

impl Table {
    fn parse(&self, block: &Block) -> Result<Rows, ReadError> {
        let (mut rows, mut line, mut counted) = (Rows::default(), block.line_at(0), 0);
        for record in dialect::records(&block.bytes, self.layout.delimiter) {
            line += count_lines(&block.bytes[counted..record.offset]) as u64;
            counted = record.offset;
            self.push(&record, line, &mut rows).map_err(|error| error.on_line(line))?;
        }
        Ok(rows)
    }

    fn push(&self, record: &Record, line: u64, rows: &mut Rows) -> Result<(), ReadError> {
        let (width, first) = (self.layout.width, record.cell(0));
        let is_phrase = record.extent() == 1 && width > 1 && cell::is_word(bare(first));
        if (is_phrase && Date::parse(first).is_none())
            || (record.is_comment() && record.cells.len() < width)
        {
            rows.remarks += 1;
            return Ok(());
        }
        if record.cells.len() < width || record.extent() > width {
            return Err(Cause::Ragged { expected: width, found: record.cells.len() }.into());
        }
        if let Some(at) = self.columns.date {
            let text = excerpt(record.cell(at).trim_ascii());
            let Some(date) = Date::parse(record.cell(at)) else {
                return Err(ReadError::from(Cause::NotADate(text)).in_column(at));
            };
            rows.stamps.push(Stamp { date, text, line });
        } else if cell::is_summary(first) {
            return Err(Cause::NotADate(excerpt(first)).into());
        }
        for (at, name) in &self.columns.assets {
            let value = self.value(bare(record.cell(*at)), name);
            rows.values.push(value.map_err(|cause| ReadError::from(cause).in_column(*at))?);
        }
        Ok(())
    }

    fn value(&self, cell: &[u8], asset: &str) -> Result<f64, Cause> {
        let percent = cell.strip_suffix(b"%").filter(|_| self.input == Quoted::Returns);
        match self.layout.notation.number(percent.unwrap_or(cell)) {
            Ok(price) if self.input == Quoted::Prices && (price <= 0.0 || cell.ends_with(b"%")) => {
                Err(Cause::Price(format!("{:?} of {asset}", excerpt(cell))))
            }
            Err(_) if is_gap(cell) => Ok(f64::NAN),
            read => read,
        }
    }
}
