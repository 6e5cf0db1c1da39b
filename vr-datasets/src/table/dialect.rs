//! Cutting text into records and cells.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use csv::ByteRecord;
use csv_core::ReadFieldResult;
use memchr::{memchr, memchr_iter};

use crate::limits::MAX_TABLE_COLUMNS;
use crate::{Cause, ReadError, cell};

/// In order of preference: commas and spaces also occur inside cells.
const DELIMITERS: [u8; 5] = *b"\t;|, ";
/// How many rows, and how many cells of each, decide the delimiter.
const TRIAL_SIZE: usize = 50;

/// A row that is not blank.
pub(super) struct Record {
    pub cells: ByteRecord,
    /// Where it starts in the text.
    pub offset: usize,
}

impl Record {
    /// The cell at a position; empty past the end.
    pub fn cell(&self, position: usize) -> &[u8] {
        self.cells.get(position).unwrap_or_default()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell::is_blank(cell)).count()
    }

    /// The number of cells up to the last that is not blank.
    pub fn extent(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell::is_blank(cell)).count()
    }

    pub fn is_comment(&self) -> bool {
        self.cell(0).starts_with(b"#")
    }
}

pub(super) fn records(bytes: &[u8], delimiter: u8) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes);
    // Reading a slice into rows of any length cannot fail.
    let records = reader.into_byte_records().map_while(Result::ok).map(move |mut cells| {
        let offset = record_start(bytes, cells.position().map_or(0, |at| at.byte() as usize));
        if delimiter == b' ' {
            cells = without_padding(&cells);
        }
        Record { cells, offset }
    });
    records.filter(|record| record.extent() > 0)
}

/// Makes a run of spaces one delimiter, and keeps a comment's `#` with the word after it.
fn without_padding(cells: &ByteRecord) -> ByteRecord {
    let mut words = cells.iter().filter(|cell| !cell.is_empty()).peekable();
    let mut record = ByteRecord::new();
    if words.next_if(|word| *word == b"#").is_some() {
        record.push_field(&[b"# ", words.next().unwrap_or_default()].concat());
    }
    record.extend(words);
    record
}

/// A tokeniser's position lies before the empty lines that it is about to skip.
pub(super) fn record_start(bytes: &[u8], position: usize) -> usize {
    position + bytes[position..].iter().take_while(|byte| b"\r\n".contains(byte)).count()
}

/// The length of the whole records at the start of `lines`: a quoted cell may span several.
pub(super) fn whole_records(lines: &[u8], delimiter: u8) -> usize {
    if memchr(b'"', lines).is_none() {
        return lines.len();
    }
    let mut reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let (mut position, mut end, mut discarded) = (0, 0, [0; 1024]);
    while position < lines.len() {
        let (result, used, _) = reader.read_field(&lines[position..], &mut discarded);
        position += used;
        if result == (ReadFieldResult::Field { record_end: true }) {
            end = position;
        }
    }
    record_start(lines, end)
}

/// Refuses a line with too many cells before any memory is spent on them.
pub(super) fn check_width(head: &[u8]) -> Result<(), ReadError> {
    let is_wide = |line: &[u8]| {
        line.len() >= MAX_TABLE_COLUMNS
            && DELIMITERS.iter().any(|&mark| memchr_iter(mark, line).count() >= MAX_TABLE_COLUMNS)
    };
    match head.split(|&byte| byte == b'\n').position(is_wide) {
        Some(index) => Err(ReadError::from(Cause::WideTable).on_line(index as u64 + 1)),
        None => Ok(()),
    }
}

/// The commonest number of cells in a row, the earliest in a tie, and how many rows have it.
pub(super) fn usual_length(records: &[Record]) -> (usize, usize) {
    let mut tally = BTreeMap::new();
    for (index, record) in records.iter().enumerate() {
        // A lone cell, such as a title, loses every tie.
        let length = record.cells.len();
        tally.entry(length).or_insert((0, length > 1, Reverse(index))).0 += 1;
    }
    let usual = tally.into_iter().max_by_key(|&(_, rank)| rank);
    usual.map_or((0, 0), |(length, (count, ..))| (length, count))
}

/// The delimiter that gives the most rows of one length, and then the largest share of numbers.
pub(super) fn detect_delimiter(head: &[u8]) -> u8 {
    let score = |delimiter: u8| {
        memchr(delimiter, head)?;
        let rows = records(head, delimiter).filter(|record| !record.is_comment());
        let rows: Vec<_> = rows.take(TRIAL_SIZE).collect();
        let (length, regular) = usual_length(&rows);
        let cells = || rows.iter().flat_map(|row| row.cells.iter().take(TRIAL_SIZE));
        let numbers = cells().filter(|cell| cell::is_number(cell)).count();
        let percent = 100 * numbers / cells().count().max(1);
        // Spaces between words make a phrase, not a table.
        let is_phrase = delimiter == b' ' && percent < 30;
        (length > 1 && !is_phrase).then_some((regular, percent))
    };
    let scored = DELIMITERS.into_iter().rev().filter_map(|d| Some((score(d)?, d)));
    scored.max_by_key(|&(score, _)| score).map_or(b',', |(_, delimiter)| delimiter)
}
