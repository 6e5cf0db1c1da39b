//! Tables, as text and as CSV, and the spelling of their numbers.

use std::{fmt, io};

use super::printable;
use crate::compare::Interval;

/// Prose on the terminal is wrapped to this many characters.
pub(super) const WIDTH: usize = 100;

#[derive(Debug, Clone, Default)]
pub(crate) struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
    /// Its cells are sentences, so a terminal or a narrow page gives each a line of its own.
    pub(crate) is_prose: bool,
}

impl Table {
    pub(crate) fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl Into<Vec<String>>>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { header, rows: rows.into_iter().map(Into::into).collect(), is_prose: false }
    }

    pub(crate) fn without_empty_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.lines_mut().for_each(|line| drop(line.remove(column)));
            }
        }
        self
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        [&self.header].into_iter().chain(&self.rows)
    }

    fn lines_mut(&mut self) -> impl Iterator<Item = &mut Vec<String>> {
        [&mut self.header].into_iter().chain(&mut self.rows)
    }

    pub(super) fn write_csv(&self, file: &mut dyn io::Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(file);
        for line in self.lines() {
            writer.write_record(line.iter().map(|cell| inert(cell)))?;
        }
        writer.flush()
    }
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula.
fn inert(cell: &str) -> String {
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
    format!("{}{}", if is_formula { "'" } else { "" }, printable(cell))
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_prose {
            let indent = self.header.iter().map(|name| name.len() + 2).max().unwrap_or(0);
            let hanging = " ".repeat(indent);
            for (index, row) in self.rows.iter().enumerate() {
                formatter.write_str(if index == 0 { "" } else { "\n" })?;
                for (name, cell) in self.header.iter().zip(row) {
                    let name = format!("{name:indent$}");
                    let options = textwrap::Options::new(WIDTH).initial_indent(&name);
                    let text =
                        textwrap::fill(&printable(cell), options.subsequent_indent(&hanging));
                    writeln!(formatter, "{text}")?;
                }
            }
            return Ok(());
        }
        let width = |column: usize| self.lines().map(|line| line[column].chars().count()).max();
        for line in self.lines() {
            let pad = |(column, cell): (usize, &String)| {
                format!("{:1$}  ", printable(cell), width(column).unwrap_or(0))
            };
            writeln!(
                formatter,
                "{}",
                String::from_iter(line.iter().enumerate().map(pad)).trim_end()
            )?;
        }
        Ok(())
    }
}

/// `value` with this many significant digits, and an exponent only if it is far from 1.
pub(crate) fn digits(value: f64, count: usize) -> String {
    let exponent = value.abs().log10().floor();
    if (-3.0..5.0).contains(&exponent) {
        format!("{value:.*}", (count as f64 - 1.0 - exponent).max(0.0) as usize)
    } else if value == 0.0 {
        "0".into()
    } else {
        format!("{value:.*e}", count - 1)
    }
}

/// 1,234,567.
pub(crate) fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

impl Interval {
    /// The digits at which its ends differ from its mean, within reason.
    pub(crate) fn precision(&self) -> usize {
        let width = self.high - self.low;
        let needed = (3.0 * self.mean.abs() / width).log10().ceil() + 1.0;
        let most = if self.mean.abs() < 1e-3 { 3.0 } else { 7.0 };
        needed.max(2.0).min(most) as usize
    }
}

/// `mean [low, high]`, with as many digits as the interval calls for.
impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [mean, low, high] =
            [self.mean, self.low, self.high].map(|x| digits(x, self.precision()));
        if low == high {
            write!(formatter, "{mean}")
        } else {
            write!(formatter, "{mean} [{low}, {high}]")
        }
    }
}
