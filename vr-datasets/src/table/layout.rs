//! Where a table's header and data are, and how its numbers are written.

use std::collections::{HashMap, HashSet};

use super::dialect::{self, Record};
use crate::cell::{self, Notation};
use crate::error::{excerpt, listing};
use crate::text::count_lines;
use crate::{Cause, DecimalMark, Options, ReadError, Role, Schema};

/// How many rows of the head decide the layout and the columns' types.
const SAMPLE_ROWS: usize = 1000;
/// How far down a header is looked for.
const MOST_TITLE_ROWS: usize = 20;

pub(super) struct Layout {
    pub delimiter: u8,
    pub notation: Notation,
    /// The number of columns, without empty ones at the end.
    pub width: usize,
    /// Distinct names, if there is a header.
    pub names: Option<Vec<String>>,
    /// The first rows of data; never empty.
    pub sample: Vec<Record>,
}

impl Layout {
    pub fn detect(
        head: &[u8],
        schema: Option<&Schema>,
        options: &Options,
        notices: &mut Vec<String>,
    ) -> Result<Self, ReadError> {
        dialect::check_width(head)?;
        let line = |record: &Record| count_lines(&head[..record.offset]) as u64 + 1;
        let delimiter = options.delimiter.unwrap_or_else(|| dialect::detect_delimiter(head));
        let mut rows: Vec<_> = dialect::records(head, delimiter).take(SAMPLE_ROWS).collect();
        let length = dialect::usual_length(&rows).0;
        let top = Top::new(&rows, length, schema);
        let titles = top.count_titles();
        let first = rows.get(titles).ok_or(Cause::Empty)?;
        let has_header = match options.header {
            Some(given) => given,
            None => top.is_header(titles).map_err(|e| ReadError::from(e).on_line(line(first)))?,
        };
        if titles > 0 {
            notices.push(format!("the text above line {} is skipped as a title", line(first)));
        }
        if options.header.is_none() && counts_up(first, 3) {
            let (line, reading) = (line(first), if has_header { "names" } else { "data" });
            notices.push(format!("line {line} is read as {reading}; set `header` to change that"));
        }

        let mut sample = rows.split_off(titles + usize::from(has_header));
        sample.retain(|row| !(row.is_comment() && row.extent() < length));
        let extent = sample.iter().map(Record::extent).max().ok_or(Cause::Empty)?.min(length);
        let names = match rows.get(titles) {
            Some(header) => Some(names(header, &sample).map_err(|e| e.on_line(line(header)))?),
            None => None,
        };
        let width = names.as_ref().map_or(extent, Vec::len);
        let usual = if delimiter == b';' { DecimalMark::Comma } else { DecimalMark::Point };
        let notation = match options.decimal {
            Some(decimal) => Notation { decimal, certain: true },
            None => Notation::detect(sample.iter().flat_map(|row| &row.cells), usual),
        };
        Ok(Self { delimiter, notation, width, names, sample })
    }

    pub fn sample_of(&self, position: usize) -> impl Iterator<Item = &[u8]> {
        self.sample.iter().map(move |row| row.cell(position))
    }

    pub fn name(&self, position: usize) -> Option<&String> {
        self.names.as_ref()?.get(position)
    }

    /// How messages refer to a column.
    pub fn describe(&self, position: usize) -> String {
        let name = self.name(position).filter(|name| !name.is_empty());
        name.map_or((position + 1).to_string(), |name| format!("{:?}", excerpt(name.as_bytes())))
    }

    /// Whether the first column holds the row labels that pandas and R write.
    pub fn has_index(&self) -> bool {
        self.width > 1 && self.name(0).is_some_and(|name| name.is_empty() || name == "Unnamed: 0")
    }

    /// The one column whose name differs from `name` only in case, spaces and underscores.
    pub fn find_loosely(&self, name: &str) -> Option<usize> {
        let wanted = fold(name);
        let mut matches =
            (0..self.width).filter(|&at| self.name(at).is_some_and(|n| fold(n) == wanted));
        matches.next().filter(|_| matches.next().is_none())
    }

    /// The column that a user means by a name or a position.
    pub fn find(&self, wanted: &str) -> Result<usize, Cause> {
        let by_name = (0..self.width).find(|&at| self.name(at).is_some_and(|name| name == wanted));
        let by_position = || match wanted.parse::<isize>().ok()? {
            from_end @ ..0 => self.width.checked_add_signed(from_end),
            from_one => (from_one as usize).checked_sub(1).filter(|&at| at < self.width),
        };
        by_name.or_else(by_position).or_else(|| self.find_loosely(wanted)).ok_or_else(|| {
            let available = match &self.names {
                Some(names) => listing(names),
                None => format!("unnamed, from 1 to {}", self.width),
            };
            Cause::NoSuchColumn { wanted: wanted.to_owned(), available }
        })
    }
}

fn fold(name: &str) -> String {
    name.to_lowercase().replace(' ', "_")
}

/// The first rows of a table, from which titles, header and data are told apart.
struct Top<'a> {
    rows: &'a [Record],
    /// The usual number of cells in a row.
    length: usize,
    /// The positions of the columns that hold numbers further down.
    numeric: Vec<usize>,
    schema: Option<&'a Schema>,
}

impl<'a> Top<'a> {
    fn new(rows: &'a [Record], length: usize, schema: Option<&'a Schema>) -> Self {
        let lower = &rows[(rows.len() / 2).min(MOST_TITLE_ROWS)..];
        let column = |at: usize| lower.iter().map(move |row| row.cell(at));
        let is_numeric =
            |&at: &usize| column(at).any(cell::is_number) && !cell::mostly_words(column(at));
        Self { rows, length, numeric: (0..length).filter(is_numeric).collect(), schema }
    }

    /// The first cell of `row` in a numeric column that passes `test`.
    fn find_above_numbers(&self, row: &'a Record, test: fn(&[u8]) -> bool) -> Option<&'a [u8]> {
        self.numeric.iter().map(|&at| row.cell(at)).find(|cell| test(cell))
    }

    fn is_all_names(&self, row: &'a Record) -> bool {
        self.find_above_numbers(row, cell::is_word).is_some()
            && self.find_above_numbers(row, cell::is_number).is_none()
    }

    fn count_titles(&self) -> usize {
        let is_title = |&(index, row): &(usize, &'a Record)| {
            let is_phrase = self.length > 1 && row.extent() == 1 && cell::is_word(row.cell(0));
            // NumPy writes its header as a comment just above the data.
            let next = self.rows.get(index + 1);
            let is_last_text = next.is_none_or(|next| !self.is_all_names(next));
            is_phrase || (row.is_comment() && !(row.cells.len() == self.length && is_last_text))
        };
        let plain = self.rows.iter().enumerate().take_while(is_title).count();
        // Rows like `Exported,2024-01-31` are titles only if a much fuller header follows.
        let rest = &self.rows[plain..];
        let is_header_below_titles = |&index: &usize| {
            let (header, filled) = (&rest[index], rest[index].filled());
            let is_slight = |row: &Record| {
                row.cells.iter().any(cell::is_word)
                    && (2 * row.filled() <= filled || row.cells.len() < filled)
            };
            self.is_all_names(header) && rest[..index].iter().all(is_slight)
        };
        plain + (1..rest.len().min(MOST_TITLE_ROWS)).find(is_header_below_titles).unwrap_or(0)
    }

    fn is_header(&self, index: usize) -> Result<bool, Cause> {
        let (row, below) = (&self.rows[index], &self.rows[index + 1..]);
        let trained = self.schema.map_or(&[][..], |schema| &schema.columns);
        let is_trained_name = |name: &String| {
            cell::is_word(name.as_bytes())
                && row.cells.iter().any(|cell| cell.trim_ascii() == name.as_bytes())
        };
        let mut names = trained.iter().filter(|column| column.role.width() > 0).take(8);
        if names.any(|column| column.name.as_ref().is_some_and(is_trained_name)) {
            return Ok(true);
        }
        if self.numeric.is_empty() {
            return Ok(!self.repeats_as_data(row, below));
        }
        // pandas numbers the columns from 0 by default, and years head columns too.
        let has_fractions = |row: &Record| {
            row.cells.iter().any(|cell| cell.contains(&b'.') && cell::is_number(cell))
        };
        match self.find_above_numbers(row, cell::is_word) {
            Some(_) if self.is_all_names(row) || counts_up(row, 2) => Ok(true),
            Some(word) => Err(Cause::AmbiguousHeader(excerpt(word))),
            None if cell::is_blank(row.cell(0)) => Ok(counts_up(row, 2)),
            None => Ok(counts_up(row, 3) && below.iter().any(has_fractions)),
        }
    }

    /// In a table of text alone, a row is data if one of its cells is a value seen elsewhere.
    fn repeats_as_data(&self, row: &Record, below: &[Record]) -> bool {
        let trained = self.schema.iter().flat_map(|schema| {
            let levels = schema.columns.iter().flat_map(|column| match &column.role {
                Role::Category { levels } => &levels[..],
                _ => &[],
            });
            levels.chain(&schema.text_labels)
        });
        let mut trained = trained.map(String::as_bytes);
        let mut cells = row.cells.iter().enumerate().filter(|(_, cell)| !cell::is_blank(cell));
        cells.any(|(at, cell)| below.iter().any(|other| other.cell(at) == cell))
            || trained.any(|level| row.cells.iter().any(|cell| cell.trim_ascii() == level))
    }
}

/// Whether a row's numbers, at least `fewest` of them, count up from 0 or from a year.
fn counts_up(row: &Record, fewest: usize) -> bool {
    let numbers = row.cells.iter().filter(|cell| cell::is_number(cell));
    let numbers: Option<Vec<_>> = numbers.map(|n| cell::small_integer(n.trim_ascii())).collect();
    numbers.is_some_and(|numbers| {
        numbers.len() >= fewest
            && matches!(numbers[0], 0 | 1900..=2100)
            && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1)
    })
}

/// R writes no name above its row names, which are distinct and either words or a count.
fn lacks_index_name(header: &Record, sample: &[Record]) -> bool {
    let row_names: HashSet<_> = sample.iter().map(|row| row.cell(0)).collect();
    let first = sample[0].cell(0);
    sample.iter().all(|row| row.extent() == header.cells.len() + 1)
        && row_names.len() == sample.len()
        && (first == b"1" || cell::is_word(first))
}

/// A header's names, with repeats numbered `x`, `x.1`, `x.2`.
fn names(header: &Record, sample: &[Record]) -> Result<Vec<String>, ReadError> {
    let mut names = vec![String::new(); usize::from(lacks_index_name(header, sample))];
    let mut seen = HashMap::new();
    let used = sample.iter().map(Record::extent).max().unwrap_or(0).max(header.extent());
    for (position, cell) in header.cells.iter().take(used).enumerate() {
        let name = cell::text(cell).map_err(|e| ReadError::from(e).in_column(position))?;
        let name = name.strip_prefix("# ").filter(|_| position == 0).unwrap_or(name);
        names.push(match *seen.entry(name).and_modify(|repeats| *repeats += 1).or_insert(0) {
            0 => name.to_owned(),
            repeats => format!("{name}.{repeats}"),
        });
    }
    Ok(names)
}
