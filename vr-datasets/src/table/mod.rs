//! Delimited text, as programs, spreadsheets and people save it.
//!
//! The head of the file settles its [`dialect`], its [`layout`] and the [`plan`] for each column.
//! Then all [`rows`] are parsed in one pass, and [`encode`] fills gaps and expands text.

mod compressed;
mod dialect;
mod encode;
mod layout;
mod plan;
pub(crate) mod prices;
mod rows;

use vr_matrix::Element;

use self::compressed::Compressed;
use self::layout::Layout;
use self::plan::Plan;
use self::rows::Rows;
use crate::text::Text;
use crate::{Cause, Dataset, Options, ReadError, Schema, Targets, cell};

pub(crate) fn read<F: Element>(
    text: Text,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Dataset<F>, ReadError> {
    let mut notices = Vec::new();
    let layout = Layout::detect(text.head(), schema, options, &mut notices)?;
    let plan = match schema {
        Some(schema) => Plan::matching(&layout, schema, options, &mut notices)?,
        None => Plan::for_training(&layout, options, &mut notices)?,
    };
    // Later files get the schema's storage, so that a row's score cannot depend on its neighbours.
    let compress = schema.is_none() && Compressed::<F>::suits(&layout, &plan);
    let mut rows = Rows::<F>::read(text, &layout, &plan, compress)?;
    let targets = std::mem::take(&mut rows.targets).finish(schema, &mut notices);
    let weights = complete_weights(std::mem::take(&mut rows.weights), &mut notices);
    let schema = match schema {
        Some(schema) => schema.clone(),
        None => encode::fit(&rows, &layout, &plan, &mut notices)?,
    };
    let features = encode::apply(rows, &layout, &plan, &schema, &mut notices)?;
    Ok(Dataset { features, targets, weights, schema, notices })
}

/// The weights, if every row has one.
fn complete_weights(weights: Vec<f64>, notices: &mut Vec<String>) -> Option<Vec<f64>> {
    let missing = weights.iter().filter(|weight| weight.is_nan()).count();
    if 0 < missing && missing < weights.len() {
        notices.push(format!("rows without a weight: {missing}; no weight is used"));
    }
    (missing == 0 && !weights.is_empty()).then_some(weights)
}

/// Reads a table of labels or weights: one column, perhaps behind an unnamed index.
pub(crate) fn read_column(
    mut text: Text,
    expected_rows: usize,
    schema: Option<&Schema>,
    options: &Options,
) -> Result<Targets, ReadError> {
    let mut options = Options { decimal: options.decimal, ..Options::default() };
    let notices = &mut Vec::new();
    let mut layout = Layout::detect(text.head(), schema, &options, notices)?;
    // A name above text labels looks like one more label, so only the count can tell.
    if layout.width == 1 && cell::mostly_words(layout.sample_of(0)) {
        let lines = text.buffer_all()?.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| !cell::is_blank(line)).count();
        options.header = Some(layout.names.is_some() && lines > expected_rows);
        layout = Layout::detect(text.head(), schema, &options, notices)?;
    }
    let rows = Rows::<f64>::read(text, &layout, &Plan::single_column(&layout, schema)?, false)?;
    Ok(rows.targets.finish(schema, notices).ok_or(Cause::Empty)?)
}
