//! Why a file or a setting was refused.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use vr_matrix::MatrixError;

use crate::Format;
use crate::limits::{MAX_CLASSES, MAX_COLUMNS, MAX_LINE_BYTES, MAX_TABLE_COLUMNS};

/// A file that could not be read: where, and why.
#[derive(Debug, thiserror::Error)]
pub struct ReadError {
    /// The file, or `-` for standard input.
    pub file: PathBuf,
    /// The line, counted from one.
    pub line: Option<u64>,
    /// Counted from one: the cell of a table, or the byte of a LIBSVM line.
    pub column: Option<usize>,
    /// What is wrong there.
    pub cause: Box<Cause>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.to_str() {
            Some("-") => write!(f, "standard input")?,
            _ => write!(f, "{}", self.file.display())?,
        }
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(column) = self.column {
            write!(f, ", column {column}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl ReadError {
    pub(crate) fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn in_column(self, index: usize) -> Self {
        Self { column: Some(index + 1), ..self }
    }

    pub(crate) fn in_file(self, file: &Path) -> Self {
        Self { file: file.to_owned(), ..self }
    }
}

impl<C: Into<Cause>> From<C> for ReadError {
    fn from(cause: C) -> Self {
        Self { file: PathBuf::new(), line: None, column: None, cause: Box::new(cause.into()) }
    }
}

/// What is wrong with a file. Names in backticks are fields of [`Options`](crate::Options)
/// or [`PriceOptions`](crate::PriceOptions).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Matrix(#[from] MatrixError),
    #[error("there are no rows of data")]
    Empty,
    #[error("this looks like {0}; save the data as CSV, LIBSVM, IDX or .npy")]
    Unsupported(&'static str),
    #[error("the text is not UTF-8; save the file as UTF-8")]
    Encoding,
    #[error("the line is past the limit of {} MiB", MAX_LINE_BYTES >> 20)]
    LongLine,
    #[error("the data needs at least {} MiB of memory, which is not available", .0.div_ceil(1 << 20))]
    Memory(u64),
    #[error("the `{option}` option does not apply to {format}")]
    Inapplicable { option: &'static str, format: Format },
    #[error("the options `{0}` and `{1}` contradict each other")]
    Conflict(&'static str, &'static str),

    #[error("{0:?} is not a number")]
    NotANumber(String),
    #[error("{0:?} is not a finite {1} number")]
    NotFinite(String, &'static str),
    #[error("{0:?} may use another decimal mark than the rest; correct it, or set `decimal`")]
    DecimalMark(String),
    #[error(
        "{0:?} is not a number, unlike the rest of its column; \
         correct it, or list the column under `categorical` or `ignore`"
    )]
    StrayWord(String),

    #[error("expected index:value, found {0:?}")]
    NotAPair(String),
    #[error("index {0} is past the limit of {MAX_COLUMNS} columns")]
    IndexLimit(String),
    #[error("index {0} appears twice")]
    RepeatedIndex(u32),
    #[error("index 0 appears, but indices start at 1 (in the training file, or by `zero_based`)")]
    ZeroIndex,
    #[error("the label {0:?} has a comma; a row takes one label, with a decimal point if any")]
    SeveralLabels(String),

    #[error("a quote is never closed")]
    OpenQuote,
    #[error("expected {expected} cells, found {found}")]
    Ragged { expected: usize, found: usize },
    #[error("the table is past the limit of {MAX_TABLE_COLUMNS} columns")]
    WideTable,
    #[error("this row has both names and numbers, such as {0:?}; correct it, or set `header`")]
    AmbiguousHeader(String),
    #[error(
        "the last row, {0:?}, looks like sums; remove it, or list column 1 under `categorical`"
    )]
    SummaryRow(String),
    #[error("there is no column {wanted:?}; the columns are {available}")]
    NoSuchColumn { wanted: String, available: String },
    #[error("no column is left to use as a feature")]
    NoFeatures,
    #[error(
        "column {column} has many numbers, but also {word:?}; \
         correct it, or list the column under `categorical` or `ignore`"
    )]
    MixedColumn { column: String, word: String },
    #[error("column {0} has more than {MAX_CLASSES} distinct values")]
    ManyLevels(String),

    #[error("{0:?} is not a date")]
    NotADate(String),
    #[error(
        "{0:?} does not have the order of day, month and year of the other dates or of `date_order`"
    )]
    DateOrder(String),
    #[error(
        "{0:?} can be read as different dates, which changes the order of the rows; \
         set `date_order` to dmy, mdy or ymd"
    )]
    AmbiguousDate(String),
    #[error("the rows are not in order, and {0:?} has no full year to sort them by")]
    NoYear(String),
    #[error(
        "{date:?} is also the date of line {line}; give each date one row, and each asset a column"
    )]
    RepeatedDate { date: String, line: u64 },
    #[error(
        "a second column of dates; line the prices up on one, and list this one under `ignore`"
    )]
    SecondDates,
    #[error(
        "{0} is not a positive price; empty the cell if the price is unknown, \
         or set `input` if the table holds returns"
    )]
    Price(String),
    #[error("no column holds numbers")]
    NoAssets,
    #[error(
        "{newcomer} starts at {start}, but {leaver} ends at {end}; list one of them under `ignore`"
    )]
    NoCommonPeriod { newcomer: String, start: String, leaver: String, end: String },
    #[error("a variance needs two periods of returns, and there are {0}")]
    FewReturns(usize),

    #[error("the header is damaged: {0}")]
    Header(&'static str),
    #[error("the element type {0} is not supported; use integers, float32 or float64")]
    ElementType(String),
    #[error("{expected} data bytes were expected and {found} found")]
    Truncated { expected: u64, found: u64 },
    #[error("there is more than the {0} data bytes that the header announces")]
    Trailing(u64),
    #[error("the value in row {row}, column {column} is not a finite {float} number")]
    ArrayValue { row: usize, column: usize, float: &'static str },

    #[error("the target is missing")]
    MissingTarget,
    #[error("the weight is missing")]
    MissingWeight,
    #[error("the target is text with more than {MAX_CLASSES} distinct values; set `target`")]
    ManyClasses,
    #[error("expected one value a row, found {0}")]
    NotAVector(usize),
    #[error("there are {found} values for {expected} rows of data")]
    RowCount { expected: usize, found: usize },
    #[error("the weight of row {row} is {weight}, but weights must not be negative")]
    NegativeWeight { row: usize, weight: f64 },
    #[error("the weights must have a positive, finite sum, not {0}")]
    WeightSum(f64),

    #[error("the training file's feature {0:?} is missing")]
    MissingFeature(String),
    #[error("column {0} has empty cells, and the training file gave no mean to fill them with")]
    NoFill(String),
    #[error("there are {found} columns, but the training file gave {expected}")]
    Width { expected: usize, found: usize },
    #[error(
        "there is one column fewer than in the training file, and no name says whether the target \
         or the weights are missing; give both or neither"
    )]
    TargetOrWeights,
    #[error("{found} cannot be matched to the columns of the training file, which was {trained}")]
    OtherFormat { trained: Format, found: Format },
}

/// A split, scaler or generator that cannot be made or applied as asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum SettingError {
    #[error("{name} must be {range}, not {value}")]
    OutOfRange { name: &'static str, range: &'static str, value: f64 },
    #[error("the scaler was fitted on {fitted} columns, but the matrix has {found}")]
    ScalerWidth { fitted: usize, found: usize },
    #[error("there is no scaling {0:?}; choose none, standard, minmax or rows")]
    UnknownScaling(String),
    #[error("{rows} rows of {columns} values do not fit in memory")]
    Memory { rows: usize, columns: usize },
    #[error(transparent)]
    Matrix(#[from] MatrixError),
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    range: &'static str,
    value: f64,
) -> Result<(), SettingError> {
    if holds { Ok(()) } else { Err(SettingError::OutOfRange { name, range, value }) }
}

/// The start of a piece of input, short enough to quote.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 40;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    if bytes.len() > LONGEST { format!("{start}…") } else { start.into_owned() }
}

/// The first few items, and how many more there are.
pub(crate) fn listing(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
