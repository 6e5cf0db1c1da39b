//! Parsing a table's rows into numbers and codes.

use memchr::memchr;
use vr_matrix::Element;

use super::compressed::Compressed;
use super::dialect;
use super::layout::Layout;
use super::plan::{Input, Kind, Plan};
use crate::error::excerpt;
use crate::limits::{MAX_CLASSES, MAX_LEVELS, extend, reserve};
use crate::targets::{Dictionary, TargetColumn};
use crate::text::{Block, Text, count_lines};
use crate::{Cause, ReadError, cell};

/// Scales the terms of a sum exactly, so that 2³² finite values cannot overflow it.
const SUM_SCALE: f64 = 1.0 / (1u64 << 32) as f64;

/// Consecutive rows of a table.
#[derive(Default)]
pub(super) struct Rows<F> {
    pub count: usize,
    /// Row by row, for each input: a number or a code in its dictionary, and NaN if missing.
    pub values: Vec<F>,
    /// Takes the place of `values` if the zeros are left out.
    pub compressed: Option<Compressed<F>>,
    /// One for each input that holds text, with that input's index.
    pub dictionaries: Vec<(usize, Dictionary)>,
    pub targets: TargetColumn,
    /// NaN if missing.
    pub weights: Vec<f64>,
    /// For each input, the number of missing cells. Kept for the whole table, not for blocks.
    pub missing: Vec<usize>,
    scaled_sums: Vec<f64>,
    /// The first cell of the last row, if it announces a row of sums.
    summary: Option<String>,
}

impl<F: Element> Rows<F> {
    pub fn read(
        mut text: Text,
        layout: &Layout,
        plan: &Plan,
        compress: bool,
    ) -> Result<Self, ReadError> {
        text.take(layout.sample[0].offset);
        let inputs = plan.inputs.len();
        let mut rows =
            Self { missing: vec![0; inputs], scaled_sums: vec![0.0; inputs], ..Self::new(plan) };
        rows.compressed = compress.then(Compressed::default);
        text.parse_blocks(
            |lines| dialect::whole_records(lines, layout.delimiter),
            |block| Self::parse(block, layout, plan, compress),
            |part| Ok(rows.append(part, layout, plan)?),
        )?;
        let has_levels = |input: &Input| input.position == 0 && input.kind == Kind::Category;
        if let Some(label) = rows.summary.take().filter(|_| !plan.inputs.iter().any(has_levels)) {
            return Err(Cause::SummaryRow(label).into());
        }
        if rows.count == 0 { Err(Cause::Empty.into()) } else { Ok(rows) }
    }

    /// The mean of an input's cells that are not missing.
    pub fn mean(&self, input: usize) -> f64 {
        self.scaled_sums[input] / (self.count - self.missing[input]) as f64 / SUM_SCALE
    }

    pub fn dictionary(&self, input: usize) -> Option<&Dictionary> {
        let found = self.dictionaries.binary_search_by_key(&input, |entry| entry.0);
        found.ok().map(|at| &self.dictionaries[at].1)
    }

    fn new(plan: &Plan) -> Self {
        let texts = (0..plan.inputs.len()).filter(|&at| plan.inputs[at].kind != Kind::Number);
        Self {
            dictionaries: texts.map(|at| (at, Dictionary::default())).collect(),
            ..Self::default()
        }
    }

    fn parse(
        block: &Block,
        layout: &Layout,
        plan: &Plan,
        compress: bool,
    ) -> Result<Self, ReadError> {
        let (mut rows, bytes) = (Self::new(plan), &block.bytes[..]);
        let cells = (count_lines(bytes) * plan.inputs.len()).min(bytes.len());
        if compress {
            rows.compressed = Some(Compressed::for_cells(cells)?);
        } else {
            reserve(&mut rows.values, cells)?;
        }
        let locate = |error: ReadError, position| {
            error.on_line(block.line_at(dialect::record_start(bytes, position)))
        };
        if layout.delimiter == b' ' || memchr(b'"', bytes).is_some() {
            for record in dialect::records(bytes, layout.delimiter) {
                let pushed = rows.push(record.cells.len(), |at| record.cell(at), layout, plan);
                pushed.map_err(|error| locate(error, record.offset))?;
            }
            return Ok(rows);
        }
        // This tokeniser is faster, but would take an inch mark for an opening quote.
        let mut builder = simd_csv::ZeroCopyReaderBuilder::with_capacity(bytes.len());
        builder.delimiter(layout.delimiter).has_headers(false).flexible(true);
        let (mut reader, mut position) = (builder.from_reader(bytes), 0);
        while let Some(record) = reader.read_byte_record().map_err(std::io::Error::from)? {
            let cell = |at| record.get(at).unwrap_or_default();
            rows.push(record.len(), cell, layout, plan).map_err(|error| locate(error, position))?;
            position = reader.position() as usize;
        }
        Ok(rows)
    }

    /// Adds the row of `length` cells that `cell` gives, unless it is blank or a comment.
    #[inline(always)]
    fn push<'a>(
        &mut self,
        length: usize,
        cell: impl Fn(usize) -> &'a [u8],
        layout: &Layout,
        plan: &Plan,
    ) -> Result<(), ReadError> {
        let is_blank_from = |start| (start..length).all(|at| cell::is_blank(cell(at)));
        let is_ragged = length < layout.width || !is_blank_from(layout.width);
        if is_blank_from(0) || (cell(0).starts_with(b"#") && length < layout.width) {
            return Ok(());
        }
        if is_ragged {
            return Err(Cause::Ragged { expected: layout.width, found: length }.into());
        }
        self.push_inputs(&cell, layout, plan)?;
        if let Some((position, rule)) = plan.target {
            let pushed = self.targets.push(cell(position), rule);
            pushed.map_err(|cause| ReadError::from(cause).in_column(position))?;
        }
        if let Some(position) = plan.weight {
            let weight = layout.notation.number(cell(position)).and_then(|weight: f64| {
                if weight.is_nan() && plan.is_training {
                    Err(Cause::MissingWeight)
                } else {
                    Ok(weight)
                }
            });
            self.weights.push(weight.map_err(|cause| ReadError::from(cause).in_column(position))?);
        }
        let is_label = plan.target.is_some_and(|(position, _)| position == 0);
        self.summary = (!is_label && cell::is_summary(cell(0))).then(|| excerpt(cell(0)));
        self.count += 1;
        Ok(())
    }

    #[inline(always)]
    fn push_inputs<'a>(
        &mut self,
        cell: impl Fn(usize) -> &'a [u8],
        layout: &Layout,
        plan: &Plan,
    ) -> Result<(), ReadError> {
        let at = |position| move |cause| blame(cause, position);
        if let Some(compressed) = &mut self.compressed {
            return compressed.push(plan.inputs.iter().map(
                #[inline(always)]
                |&Input { position, .. }| match cell(position) {
                    b"0" => Ok(F::zero()),
                    text => layout.notation.number(text).map_err(at(position)),
                },
            ));
        }
        let start = self.values.len();
        self.values.resize(start + plan.inputs.len(), F::nan());
        let row = &mut self.values[start..];
        for (value, &Input { position, kind, .. }) in row.iter_mut().zip(&plan.inputs) {
            if kind == Kind::Number {
                *value = layout.notation.number(cell(position)).map_err(at(position))?;
            }
        }
        for (input, dictionary) in &mut self.dictionaries {
            let position = plan.inputs[*input].position;
            let text = cell::text(cell(position)).map_err(at(position))?;
            if !text.is_empty() {
                row[*input] = F::nearest(dictionary.code(&cell::with_plain_spaces(text)) as f64);
            }
        }
        Ok(())
    }

    fn append(&mut self, mut later: Self, layout: &Layout, plan: &Plan) -> Result<(), Cause> {
        let inputs = plan.inputs.len().max(1);
        for ((input, all), (_, new)) in self.dictionaries.iter_mut().zip(&later.dictionaries) {
            let Input { position, kind, .. } = plan.inputs[*input];
            if kind == Kind::Text && all.0.len() > MAX_LEVELS {
                continue; // Identifiers, which will be left out.
            }
            let codes = all.absorb(new);
            if kind == Kind::Category && all.0.len() > MAX_CLASSES {
                return Err(Cause::ManyLevels(layout.describe(position)));
            }
            let column = later.values.iter_mut().skip(*input).step_by(inputs);
            for code in column.filter(|code| !code.is_nan()) {
                *code = F::nearest(codes[code.as_() as usize] as f64);
            }
        }
        self.tally(&later.values, inputs);
        if let Some(part) = &later.compressed {
            self.tally_compressed(part);
            self.compressed.get_or_insert_default().append(part)?;
        }
        if later.count > 0 {
            self.summary = later.summary;
        }
        self.count += later.count;
        extend(&mut self.values, &later.values)?;
        extend(&mut self.weights, &later.weights)?;
        self.targets.append(later.targets)
    }

    /// Adds to the sums row by row, which keeps the means independent of where blocks end.
    fn tally(&mut self, values: &[F], inputs: usize) {
        for row in values.chunks_exact(inputs) {
            let mut has_gaps = false;
            for (value, sum) in row.iter().zip(&mut self.scaled_sums) {
                *sum += if value.is_nan() { 0.0 } else { value.as_() * SUM_SCALE };
                has_gaps |= value.is_nan();
            }
            if has_gaps {
                let counts = row.iter().zip(&mut self.missing);
                counts.for_each(|(value, missing)| *missing += usize::from(value.is_nan()));
            }
        }
    }

    fn tally_compressed(&mut self, part: &Compressed<F>) {
        for (input, value) in part.cells() {
            if value.is_nan() {
                self.missing[input] += 1;
            } else {
                self.scaled_sums[input] += value.as_() * SUM_SCALE;
            }
        }
    }
}

/// Points at a feature's cell, and says what can be done about a word among numbers.
#[cold]
fn blame(cause: Cause, position: usize) -> ReadError {
    let cause = match cause {
        Cause::NotANumber(word) => Cause::StrayWord(word),
        other => other,
    };
    ReadError::from(cause).in_column(position)
}
