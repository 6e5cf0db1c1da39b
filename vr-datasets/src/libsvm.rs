//! LIBSVM and svmlight text: `label [qid:n] index:value ... [# comment]`.

use memchr::{memchr, memchr_iter, memmem};
use vr_matrix::{Csr, Element};

use crate::cell::{self, Notation};
use crate::error::excerpt;
use crate::limits::{MAX_COLUMNS, extend};
use crate::targets::{TargetColumn, TargetRule};
use crate::text::{Block, Text};
use crate::{Cause, Dataset, Options, ReadError, Schema};

/// The comment with which scikit-learn declares its default base.
const ZERO_BASED_COMMENT: &[u8] = b"# Column indices are zero-based";

/// Whether at least half of what follows the labels in `head` is `index:value`. Lone labels count
/// only where LIBSVM is `expected`, since a table of one column looks the same.
pub(crate) fn recognise(head: &[u8], expected: bool) -> bool {
    let is_pair = |token: &[u8]| {
        let (key, value) = token.split_at(memchr(b':', token).unwrap_or(0));
        let is_index = !key.is_empty() && key.iter().all(u8::is_ascii_digit);
        (is_index || key == b"qid") && !value[1..].contains(&b':')
    };
    let (mut pairs, mut others) = (0, 0);
    for (_, line) in lines(head) {
        let (label, rest) = split_label(line);
        // Such a start belongs to a table, whose times of day would pass for pairs.
        let is_cells = (cell::is_date(label) && !label.contains(&b','))
            || (label.iter().any(|byte| b",;|".contains(byte))
                && !label.iter().all(|byte| byte.is_ascii_digit() || b",+-".contains(byte)));
        let tokens = rest.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty());
        for token in tokens.take(8) {
            let is_time = label.is_empty() && token.iter().any(|byte| b",;|".contains(byte));
            *(if is_pair(token) && !is_cells && !is_time { &mut pairs } else { &mut others }) += 1;
        }
        others += usize::from(rest.is_empty() && (is_cells || label.contains(&b',')));
    }
    pairs >= others && (pairs > 0 || expected)
}

pub(crate) fn read<F: Element>(
    text: Text,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let labels = || lines(text.head()).map(|(_, line)| split_label(line).0);
    let rule = TargetRule {
        is_text: TargetRule::holds_text(schema, labels()),
        required: schema.is_none() && labels().any(|label| !label.is_empty()),
        notation: Notation::PLAIN,
    };
    let declared = memmem::find(text.head(), ZERO_BASED_COMMENT).map(|_| 0);
    let known_base = match schema {
        Some(schema) => Some(schema.index_base.unwrap_or(1).min(1)),
        None => options.zero_based.map(|zero_based| u32::from(!zero_based)).or(declared),
    };
    let end = schema.map_or(usize::MAX, |s| s.width.saturating_add(known_base.unwrap_or(1) as _));
    let parser = Parser { rule, refuse_zero: known_base == Some(1), end };

    let mut rows = Rows::<F>::default();
    text.parse_blocks(<[u8]>::len, |block| parser.block(block), |part| Ok(rows.append(part)?))?;

    let mut notices = Vec::new();
    let base = known_base.unwrap_or(u32::from(!rows.has_index_zero));
    if known_base.is_none() && base == 0 {
        notices.push("index 0 appears, so indices are read as zero-based".to_owned());
    }
    if rows.beyond > 0 {
        let count = rows.beyond;
        notices.push(format!("values past the training file's last column are left out: {count}"));
    }
    let targets = rows.targets.finish(schema, &mut notices);
    let width = schema.map_or(rows.index_end.saturating_sub(base as usize), |schema| schema.width);
    rows.indices.iter_mut().for_each(|index| *index -= base);
    rows.ends.insert(0, 0);
    rows.indices.shrink_to_fit();
    rows.values.shrink_to_fit();
    let features = Csr::new(width, rows.ends, rows.indices, rows.values)?.into();
    let mut dataset = Dataset { notices, ..Dataset::new(features, targets) };
    dataset.schema.index_base = Some(base);
    Ok(dataset)
}

/// The lines that hold data, without their comments, each with its offset.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr_iter(b'\n', bytes).filter_map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        let line = &bytes[start..end];
        // A `#` inside a label, as in `C#`, starts no comment.
        let in_label = |at: usize| at > 0 && line[at - 1].is_ascii_alphabetic();
        let comment = memchr_iter(b'#', line).find(|&at| !in_label(at));
        let line = line[..comment.unwrap_or(line.len())].trim_ascii_end();
        (!line.is_empty()).then_some((start, line))
    })
}

fn first_token(bytes: &[u8]) -> &[u8] {
    bytes.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The label, empty if the line starts with a pair, and what follows it.
fn split_label(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii_start();
    let token = first_token(line);
    let is_pair = token.contains(&b':') && (token[0].is_ascii_digit() || token.starts_with(b"qid"));
    line.split_at(if is_pair { 0 } else { token.len() })
}

/// Consecutive rows, with indices as the file writes them.
#[derive(Default)]
struct Rows<F> {
    ends: Vec<u64>,
    indices: Vec<u32>,
    values: Vec<F>,
    targets: TargetColumn,
    has_index_zero: bool,
    /// One past the largest index, counting explicit zeros.
    index_end: usize,
    /// How many values lie past the training file's width.
    beyond: usize,
}

impl<F: Element> Rows<F> {
    fn append(&mut self, mut later: Self) -> Result<(), Cause> {
        later.ends.iter_mut().for_each(|end| *end += self.values.len() as u64);
        extend(&mut self.ends, &later.ends)?;
        extend(&mut self.indices, &later.indices)?;
        extend(&mut self.values, &later.values)?;
        self.has_index_zero |= later.has_index_zero;
        self.index_end = self.index_end.max(later.index_end);
        self.beyond += later.beyond;
        self.targets.append(later.targets)
    }

    /// Adds a row, without its zeros and its indices from `end` on.
    fn push(&mut self, pairs: &mut [(u32, F)], end: usize) -> Result<(), Cause> {
        if !pairs.is_sorted_by(|a, b| a.0 < b.0) {
            pairs.sort_unstable_by_key(|pair| pair.0);
            if let Some(twins) = pairs.windows(2).find(|twins| twins[0].0 == twins[1].0) {
                return Err(Cause::RepeatedIndex(twins[0].0));
            }
        }
        if let (Some(first), Some(last)) = (pairs.first(), pairs.last()) {
            self.has_index_zero |= first.0 == 0;
            self.index_end = self.index_end.max(last.0 as usize + 1);
        }
        for &(index, value) in pairs.iter().filter(|pair| !pair.1.is_zero()) {
            if (index as usize) < end {
                self.indices.push(index);
                self.values.push(value);
            } else {
                self.beyond += 1;
            }
        }
        self.ends.push(self.values.len() as u64);
        Ok(())
    }
}

struct Parser {
    rule: TargetRule,
    refuse_zero: bool,
    /// One past the last index to keep.
    end: usize,
}

impl Parser {
    fn block<F: Element>(&self, block: &Block) -> Result<Rows<F>, ReadError> {
        let most = memchr_iter(b':', &block.bytes).count();
        let (indices, values) = (Vec::with_capacity(most), Vec::with_capacity(most));
        let (mut rows, mut pairs) = (Rows { indices, values, ..Rows::default() }, Vec::new());
        for (start, line) in lines(&block.bytes) {
            let parsed = self.line(line, &mut rows, &mut pairs);
            parsed.map_err(|error| error.on_line(block.line_at(start)))?;
        }
        Ok(rows)
    }

    fn line<F: Element>(
        &self,
        line: &[u8],
        rows: &mut Rows<F>,
        pairs: &mut Vec<(u32, F)>,
    ) -> Result<(), ReadError> {
        let at = |rest: &[u8], cause| ReadError::from(cause).in_column(line.len() - rest.len());
        let (label, rest) = split_label(line);
        let pushed = match label.contains(&b',') {
            true => Err(Cause::SeveralLabels(excerpt(label))),
            false => rows.targets.push(label, self.rule),
        };
        pushed.map_err(|cause| at(line.trim_ascii_start(), cause))?;

        let mut rest = rest.trim_ascii_start();
        if rest.starts_with(b"qid:") {
            rest = rest[first_token(rest).len()..].trim_ascii_start();
        }
        pairs.clear();
        while !rest.is_empty() {
            let (pair, after) = self.pair(rest).map_err(|cause| at(rest, cause))?;
            pairs.push(pair);
            rest = after.trim_ascii_start();
        }
        Ok(rows.push(pairs, self.end)?)
    }

    /// The `index:value` at the start of `bytes`, and what follows it.
    #[inline(always)]
    fn pair<'a, F: Element>(&self, bytes: &'a [u8]) -> Result<((u32, F), &'a [u8]), Cause> {
        let (mut index, mut digits) = (0, 0);
        while let Some(digit) = bytes.get(digits).filter(|byte| byte.is_ascii_digit()) {
            (index, digits) = (10 * index + u32::from(digit - b'0'), digits + 1);
            if index as usize > MAX_COLUMNS {
                let written = first_token(bytes).split(|&byte| byte == b':').next();
                return Err(Cause::IndexLimit(excerpt(written.unwrap_or_default())));
            }
        }
        let (1.., Some(rest)) = (digits, bytes[digits..].strip_prefix(b":")) else {
            return Err(Cause::NotAPair(excerpt(first_token(bytes))));
        };
        if index == 0 && self.refuse_zero {
            return Err(Cause::ZeroIndex);
        }
        match fast_float2::parse_partial(rest) {
            Ok((value, used)) if rest.get(used).is_none_or(u8::is_ascii_whitespace) => {
                Ok(((index, cell::finite(value, &rest[..used])?), &rest[used..]))
            }
            _ => Err(Cause::NotANumber(excerpt(first_token(rest)))),
        }
    }
}
