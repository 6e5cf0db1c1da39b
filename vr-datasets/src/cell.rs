//! What one cell of a table, or one label, means.

use std::any::type_name;
use std::borrow::Cow;

use vr_matrix::Element;

use crate::error::excerpt;
use crate::{Cause, DecimalMark};

/// How people and programs write "no value" among numbers, compared without case.
const MISSING: [&str; 10] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-"];
const SUMMARIES: [&str; 4] = ["total", "totals", "grand total", "sum"];
pub(crate) const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// Group thousands under either decimal mark.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// How a file writes its numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Notation {
    pub decimal: DecimalMark,
    /// The decimal mark is beyond doubt, so the other mark can only group thousands.
    pub certain: bool,
}

impl Notation {
    pub const PLAIN: Self = Self { decimal: DecimalMark::Point, certain: false };

    /// The notation that most cells prove, or `usual` where they prove nothing.
    pub fn detect<'a>(cells: impl Iterator<Item = &'a [u8]>, usual: DecimalMark) -> Self {
        let (mut points, mut commas) = (0, 0);
        for cell in cells.filter(|cell| memchr::memchr2(b'.', b',', cell).is_some()) {
            match readings(cell) {
                [Some(_), None] => points += 1,
                [None, Some(_)] => commas += 1,
                _ => {}
            }
        }
        let decimal = match points.cmp(&commas) {
            std::cmp::Ordering::Greater => DecimalMark::Point,
            std::cmp::Ordering::Less => DecimalMark::Comma,
            std::cmp::Ordering::Equal => usual,
        };
        Self { decimal, certain: (points == 0) != (commas == 0) }
    }

    /// The finite value of a cell, or NaN if it is missing.
    #[inline(always)]
    pub fn number<F: Element>(self, cell: &[u8]) -> Result<F, Cause> {
        match small_integer(cell) {
            Some(integer) => Ok(F::nearest(integer.into())),
            None => self.any_number(cell),
        }
    }

    fn any_number<F: Element>(self, cell: &[u8]) -> Result<F, Cause> {
        let plain = (self.decimal == DecimalMark::Point).then(|| fast_float2::parse(cell).ok());
        let plain = plain.flatten().filter(|value: &f64| !value.is_nan());
        match plain.or_else(|| self.formatted(cell)) {
            Some(value) => finite(value, cell),
            None if is_missing(cell) => Ok(F::nan()),
            None if is_number(cell) => Err(Cause::DecimalMark(excerpt(cell))),
            None => Err(Cause::NotANumber(excerpt(cell))),
        }
    }

    /// A number as a spreadsheet shows it: `1 234,5`, `-$3.50`, `(12)`, `7%`.
    fn formatted(self, cell: &[u8]) -> Option<f64> {
        let (decimal, other) = match self.decimal {
            DecimalMark::Point => ('.', ','),
            DecimalMark::Comma => (',', '.'),
        };
        let is_padding = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
        let shown = text(cell).ok()?.trim_matches(is_padding);
        let bracketed = shown.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let negated = bracketed.or(shown.strip_prefix(['-', '−'])).or(shown.strip_suffix('-'));
        let (sign, shown) = match negated {
            Some(rest) => ("-", rest.trim_matches(is_padding)),
            None => ("", shown.strip_prefix('+').unwrap_or(shown)),
        };
        let (shown, exponent) = shown.strip_suffix('%').map_or((shown, ""), |s| (s.trim(), "e-2"));
        let (whole, fraction) = shown.split_once(decimal).unwrap_or((shown, ""));
        if whole.contains(other) && !self.certain {
            return None;
        }
        let whole = ungroup(whole, |c| c == other || SPACERS.contains(&c))?;
        let point = if fraction.is_empty() { "" } else { "." };
        let plain = [sign, &whole, point, fraction, exponent].concat();
        fast_float2::parse(plain).ok().filter(|value: &f64| !value.is_nan())
    }
}

/// Drops the marks between groups of three digits, and refuses marks elsewhere.
fn ungroup(whole: &str, is_mark: impl Fn(char) -> bool + Copy) -> Option<String> {
    let mut groups = whole.split(is_mark);
    let first = groups.next()?;
    let is_regular = first.len() == whole.len()
        || (matches!(first.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.len() < 3)
            && groups.all(|group| group.len() == 3 && small_integer(group.as_bytes()).is_some()));
    is_regular.then(|| whole.split(is_mark).collect())
}

#[inline(always)]
pub(crate) fn small_integer(cell: &[u8]) -> Option<u32> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u32::from(byte - b'0'));
    match *cell {
        [only] => digit(only),
        _ if (2..=9).contains(&cell.len()) => {
            cell.iter().try_fold(0, |value, &byte| Some(10 * value + digit(byte)?))
        }
        _ => None,
    }
}

/// `value` as an `F`, unless it is out of range. `written` is for the error.
#[inline(always)]
pub(crate) fn finite<F: Element>(value: f64, written: &[u8]) -> Result<F, Cause> {
    let value = F::nearest(value);
    if value.is_finite() {
        Ok(value)
    } else {
        Err(Cause::NotFinite(excerpt(written), type_name::<F>()))
    }
}

/// A cell's value under a decimal point, and under a decimal comma.
fn readings(cell: &[u8]) -> [Option<f64>; 2] {
    [DecimalMark::Point, DecimalMark::Comma]
        .map(|decimal| Notation { decimal, certain: true }.formatted(cell))
}

/// A cell without its padding, or the quotes that padding hid from the tokeniser.
pub(crate) fn text(cell: &[u8]) -> Result<&str, Cause> {
    let text = str::from_utf8(cell).map_err(|_| Cause::Encoding)?.trim();
    Ok(text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text))
}

/// Text pasted from a web page has no-break spaces, which look like any other.
pub(crate) fn with_plain_spaces(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace(['\u{a0}', '\u{202f}'], " ").into() }
}

pub(crate) fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

pub(crate) fn is_missing(cell: &[u8]) -> bool {
    text(cell).is_ok_and(|text| MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)))
}

/// Whether a cell is a number in any notation.
pub(crate) fn is_number(cell: &[u8]) -> bool {
    fast_float2::parse(cell).is_ok_and(|value: f64| !value.is_nan()) || readings(cell) != [None; 2]
}

pub(crate) fn is_word(cell: &[u8]) -> bool {
    !is_number(cell) && !is_missing(cell)
}

/// Whether a cell starts like `2024-01-31`, `31.01.2024`, `1/31/24` or `Jan 31, 2024`.
pub(crate) fn is_date(cell: &[u8]) -> bool {
    // Each part becomes its number of digits, `m` for the name of a month, or `?`.
    let shape = |part: &[u8]| {
        let starts_with = |month: &str| part[..3].eq_ignore_ascii_case(month.as_bytes());
        let digits = part.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &part[digits..] {
            [] | [b'T', ..] if (1..=4).contains(&digits) => b'0' + digits as u8,
            [_, _, _, ..] if MONTHS.split(' ').any(starts_with) => b'm',
            _ => b'?',
        }
    };
    let parts = cell.split(|byte| b"-/., ".contains(byte)).filter(|part| !part.is_empty());
    matches!(
        parts.take(3).map(shape).collect::<Vec<_>>()[..],
        [b'4', b'1' | b'2' | b'm', b'1' | b'2']
            | [b'1' | b'2' | b'm', b'1' | b'2', b'2' | b'4']
            | [b'1' | b'2', b'm', b'2' | b'4']
    )
}

/// Whether a cell is how a spreadsheet labels a row of sums.
pub(crate) fn is_summary(cell: &[u8]) -> bool {
    let label = cell.strip_suffix(b":").unwrap_or(cell).trim_ascii();
    SUMMARIES.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(label))
}

/// Whether words outnumber numbers. In a tie the words are strays, which get an error.
pub(crate) fn mostly_words<'a>(cells: impl Iterator<Item = &'a [u8]>) -> bool {
    cells.map(|cell| if is_number(cell) { -1 } else { i64::from(!is_missing(cell)) }).sum::<i64>()
        > 0
}
