//! Dates in their many spellings, read only as far as it takes to put rows in order.

use std::str::FromStr;

use crate::error::excerpt;
use crate::{Cause, ReadError, cell};

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// Words that a date may hold beside its parts: `2nd of May`, `2024Q1`, `2024-01-31T09:30`.
const FILLERS: [&str; 8] = ["st", "nd", "rd", "th", "of", "at", "q", "t"];
const DAYS_IN_MONTH: [u32; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/// How to read a date like `01/02/03`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// `dmy`: the 1st of February 2003.
    DayFirst,
    /// `mdy`: January 2nd, 2003.
    MonthFirst,
    /// `ymd`: the 3rd of February 2001.
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err("the order of a date is dmy, mdy or ymd"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    /// One or two digits.
    Short(u32),
    Year(u32),
    Month(u32),
}

/// A cell that is some date, though perhaps not known which.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Date {
    /// None for a count of days or seconds.
    parts: Vec<Part>,
    /// The time of day, or that count.
    seconds: f64,
}

/// The date of a row, and where it stands.
pub(super) struct Stamp {
    pub date: Date,
    pub text: String,
    pub line: u64,
}

/// Sorts as time runs.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
struct Moment {
    year: u32,
    month: u32,
    day: u32,
    seconds: f64,
}

impl Date {
    pub fn parse(cell: &[u8]) -> Option<Self> {
        let text = cell::text(cell).ok()?.to_lowercase();
        let whole = text.split('.').next()?;
        let is_digits = !whole.is_empty() && whole.bytes().all(|byte| byte.is_ascii_digit());
        // Spreadsheets count days in five digits, and Unix counts seconds in nine or more.
        let is_count = matches!(whole.len(), 5 | 9..) || (whole.len() < 5 && whole == text);
        if is_digits && is_count {
            return Some(Self { parts: Vec::new(), seconds: text.parse().ok()? });
        }
        let hour = |colon: usize| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
        let (day, time) = text.split_at(text.find(':').map_or(text.len(), |at| hour(at).len()));
        let date = Self { parts: parts(day)?, seconds: seconds(time)? };
        ORDERS.iter().any(|&order| date.moment(order).is_some()).then_some(date)
    }

    /// Whether it names a year and a month, as a mere count does not.
    pub fn is_on_the_calendar(&self) -> bool {
        !self.parts.is_empty()
    }

    /// A spelling that has only one reading gets it under every `order`.
    fn moment(&self, order: DateOrder) -> Option<Moment> {
        use DateOrder::{DayFirst, MonthFirst, YearFirst};
        use Part::{Month, Short, Year};
        let (year, month, day) = match (&self.parts[..], order) {
            ([], _) => (0, 1, 1),
            (&[Year(y), Short(m) | Month(m)] | &[Short(m) | Month(m), Year(y)], _)
            | (&[Month(m), Short(y)] | &[Short(y), Month(m)], _) => (y, m, 1),
            (&[Year(y), Short(m) | Month(m), Short(d)], _)
            | (&[Short(y), Short(m) | Month(m), Short(d)], YearFirst)
            | (&[Month(m), Short(d), Year(y) | Short(y)], _)
            | (&[Short(d), Month(m), Year(y) | Short(y)], _)
            | (&[Short(d), Short(m), Year(y) | Short(y)], DayFirst)
            | (&[Short(m), Short(d), Year(y) | Short(y)], MonthFirst) => (y, m, d),
            _ => return None,
        };
        let days = DAYS_IN_MONTH.get(month.checked_sub(1)? as usize)?;
        (1..=*days).contains(&day).then_some(Moment { year, month, day, seconds: self.seconds })
    }
}

fn parts(text: &str) -> Option<Vec<Part>> {
    let (characters, mut parts) = (text.as_bytes(), Vec::new());
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    for token in characters.chunk_by(|a, b| kind(a) == kind(b)) {
        let starts = |name: &str| token.starts_with(name.as_bytes());
        if token[0].is_ascii_digit() {
            let number = cell::small_integer(token)?;
            let year = |year: u32| (1600..2400).contains(&year).then_some(Part::Year(year));
            let short = |number: u32| Part::Short(number % 100);
            match token.len() {
                1 | 2 => parts.push(short(number)),
                4 => parts.push(year(number)?),
                6 => parts.extend([year(number / 100)?, short(number)]),
                8 => parts.extend([year(number / 10_000)?, short(number / 100), short(number)]),
                _ => return None,
            }
        } else if let Some(month) = cell::MONTHS.split(' ').position(starts) {
            parts.push(Part::Month(month as u32 + 1));
        } else if token[0].is_ascii_alphabetic() {
            let is_filler = FILLERS.iter().any(|filler| filler.as_bytes() == token);
            (is_filler || WEEKDAYS.into_iter().any(starts)).then_some(())?;
        }
    }
    (!parts.is_empty()).then_some(parts)
}

/// The seconds since midnight of `9:30`, `09:30:15.5-05:00` or `4:00 pm`. A zone is ignored.
fn seconds(time: &str) -> Option<f64> {
    let end = time.find(|c: char| !(c.is_ascii_digit() || ":.".contains(c))).unwrap_or(time.len());
    let (clock, rest) = time.split_at(end);
    let mut total = 0.0;
    for (number, unit) in clock.split_terminator(':').zip([3600.0, 60.0, 1.0]) {
        total += unit * number.parse::<f64>().ok()?;
    }
    let noon = 12.0 * 3600.0;
    Some(match rest.trim_start().get(..2) {
        Some("am") => total % noon,
        Some("pm") => total % noon + noon,
        _ => total,
    })
}

const ORDERS: [DateOrder; 3] = [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst];

/// The rows in order of time, under one reading of their dates.
struct Sequence {
    rows: Vec<usize>,
    moments: Vec<Moment>,
    /// Whether the file has them in this order or its reverse.
    is_as_written: bool,
}

impl Sequence {
    /// Fails with the first row that `order` cannot read.
    fn under(order: DateOrder, stamps: &[Stamp]) -> Result<Self, usize> {
        let moments = stamps.iter().enumerate().map(|(row, at)| at.date.moment(order).ok_or(row));
        let mut moments = moments.collect::<Result<Vec<_>, _>>()?;
        add_centuries(&mut moments);
        let mut rows: Vec<usize> = (0..moments.len()).collect();
        rows.sort_by(|&a, &b| moments[a].partial_cmp(&moments[b]).expect("times are finite"));
        let is_as_written = moments.is_sorted() || moments.iter().rev().is_sorted();
        Ok(Self { rows, moments, is_as_written })
    }
}

/// Years of two digits begin after the widest gap between them, so 99 comes before 00.
fn add_centuries(moments: &mut [Moment]) {
    let mut years: Vec<u32> = moments.iter().map(|moment| moment.year % 100).collect();
    years.sort_unstable();
    let before = years.iter().cycle().skip(years.len() - 1);
    let widest = years.iter().zip(before).max_by_key(|&(year, before)| (year + 100 - before) % 100);
    let first = widest.map_or(0, |(&year, _)| year);
    let century = if first < 50 { 2000 } else { 1900 };
    for Moment { year, .. } in moments.iter_mut().filter(|moment| moment.year < 100) {
        *year += if *year < first { century + 100 } else { century };
    }
}

/// The rows of `stamps`, which is not empty, from the oldest on. Rows of one date must be
/// `alike`, and only one of them is kept.
pub(super) fn oldest_first(
    stamps: &[Stamp],
    given: Option<DateOrder>,
    alike: impl Fn(usize, usize) -> bool,
    notices: &mut Vec<String>,
) -> Result<Vec<usize>, ReadError> {
    let blame = |row: usize, cause: &dyn Fn(String) -> Cause| {
        ReadError::from(cause(excerpt(stamps[row].text.as_bytes()))).on_line(stamps[row].line)
    };
    let (mut readings, mut furthest) = (Vec::new(), 0);
    for order in ORDERS.into_iter().filter(|&order| given.is_none_or(|given| given == order)) {
        match Sequence::under(order, stamps) {
            Ok(sequence) => readings.push(sequence),
            Err(row) => furthest = furthest.max(row),
        }
    }
    // A reading under which the file is in order is no accident.
    if readings.iter().any(|reading| reading.is_as_written) {
        readings.retain(|reading| reading.is_as_written);
    }
    let Some((Sequence { rows, moments, is_as_written }, others)) = readings.split_first() else {
        return Err(blame(furthest, &Cause::DateOrder));
    };
    if let Some(other) = others.iter().find(|other| other.rows != *rows) {
        let row = (0..stamps.len()).find(|&row| other.moments[row] != moments[row]);
        return Err(blame(row.unwrap_or(0), &Cause::AmbiguousDate));
    }
    if !is_as_written {
        // `Jan 24` may as well be a day as a month, and only the file's order could tell.
        if let Some(row) = stamps.iter().position(|at| lacks_a_year(&at.date)) {
            return Err(blame(row, &Cause::NoYear));
        }
        notices.push("the rows are sorted by date".into());
    } else if moments.first() > moments.last() {
        notices.push("the newest row is first, so the rows are read from the last".into());
    }
    let mut kept: Vec<usize> = Vec::with_capacity(rows.len());
    for &row in rows {
        match kept.last().filter(|&&last| moments[last] == moments[row]) {
            None => kept.push(row),
            Some(&last) if alike(last, row) => {}
            Some(&last) => {
                let line = stamps[last].line;
                return Err(blame(row, &|date| Cause::RepeatedDate { date, line }));
            }
        }
    }
    if kept.len() < rows.len() {
        notices.push(format!("rows that repeat another are left out: {}", rows.len() - kept.len()));
    }
    Ok(kept)
}

fn lacks_a_year(date: &Date) -> bool {
    date.parts.len() == 2 && !date.parts.iter().any(|part| matches!(part, Part::Year(_)))
}
