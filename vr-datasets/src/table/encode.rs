//! From parsed rows to features: filling empty cells and one-hot encoding text.

use vr_matrix::{Csr, Dense, Element, Matrix};

use super::layout::Layout;
use super::plan::{Kind, Plan};
use super::rows::Rows;
use crate::error::{excerpt, listing};
use crate::limits::{MAX_COLUMNS, MAX_LEVELS, allocate};
use crate::targets::Dictionary;
use crate::{Cause, Column, Format, Role, Schema, cell};

/// A text column with more levels than this is identifiers if most of its cells differ.
const FEW_LEVELS: usize = 20;
/// A table is stored sparse once encoding has made it this many times wider.
const SPARSE_EXPANSION: usize = 4;

/// Decides each column's role from the whole training file.
pub(super) fn fit<F: Element>(
    rows: &Rows<F>,
    layout: &Layout,
    plan: &Plan,
    notices: &mut Vec<String>,
) -> Result<Schema, Cause> {
    let mut roles = vec![Role::Ignored; layout.width];
    let (mut empty, mut identifiers, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
    for (index, input) in plan.inputs.iter().enumerate() {
        let (name, filled) = (layout.describe(input.position), rows.count - rows.missing[index]);
        let is_identifiers = |levels: usize| {
            input.kind == Kind::Text && levels > (filled / 2).clamp(FEW_LEVELS, MAX_LEVELS)
        };
        let guessed_text = rows.dictionary(index).filter(|_| input.kind == Kind::Text);
        if let Some(word) = guessed_text.and_then(word_among_numbers) {
            return Err(Cause::MixedColumn { column: name, word });
        }
        match rows.dictionary(index) {
            _ if filled == 0 => empty.push(name),
            None => roles[input.position] = Role::Number { fill: rows.mean(index) },
            Some(levels) if is_identifiers(levels.0.len()) => identifiers.push(name),
            Some(levels) => {
                encoded.push(format!("{name} ({} levels)", levels.0.len()));
                roles[input.position] = Role::Category { levels: levels.sorted() };
            }
        }
    }
    note(notices, "empty columns are left out", &empty);
    note(notices, "text columns with too many distinct values are left out", &identifiers);
    note(notices, "text columns are one-hot encoded", &encoded);
    if let Some((position, _)) = plan.target {
        roles[position] = Role::Target;
    }
    if let Some(position) = plan.weight {
        roles[position] = Role::Weight;
    }

    let width: usize = roles.iter().map(Role::width).sum();
    match width {
        0 => return Err(Cause::NoFeatures),
        1..=MAX_COLUMNS => {}
        _ => return Err(Cause::IndexLimit(width.to_string())),
    }
    let sparse = width > SPARSE_EXPANSION * roles.iter().filter(|role| role.width() > 0).count();
    let column = |(at, role)| Column { name: layout.name(at).cloned(), role };
    let columns = roles.into_iter().enumerate().map(column).collect();
    Ok(Schema { format: Format::Table, sparse, columns, ..Schema::plain(width, false) })
}

/// A frequent word, such as `unknown`, makes a column of numbers look like text at first.
fn word_among_numbers(levels: &Dictionary) -> Option<String> {
    let levels = || levels.0.iter().map(String::as_bytes);
    let words = levels().filter(|level| cell::is_word(level)).count();
    let numbers = levels().filter(|level| cell::is_number(level)).count();
    levels().find(|level| cell::is_word(level)).filter(|_| numbers > words).map(excerpt)
}

/// How one input becomes features.
enum Encoder<F> {
    Skip,
    Number {
        feature: usize,
        fill: F,
    },
    /// The feature of each code; none for a level that training never saw.
    OneHot(Vec<Option<usize>>),
}

impl<F: Element> Encoder<F> {
    /// The one feature that a parsed cell sets, and its value.
    fn entry(&self, cell: F) -> Option<(usize, F)> {
        match self {
            &Self::Number { feature, fill } => {
                Some((feature, if cell.is_nan() { fill } else { cell }))
            }
            Self::OneHot(features) => Some((features[cell.to_usize()?]?, F::one())),
            Self::Skip => None,
        }
    }
}

/// Builds the matrix that `schema` describes.
pub(super) fn apply<F: Element>(
    rows: Rows<F>,
    layout: &Layout,
    plan: &Plan,
    schema: &Schema,
    notices: &mut Vec<String>,
) -> Result<Matrix<'static, F>, Cause> {
    let (mut encoders, mut width) = (Vec::new(), 0);
    let (mut filled, mut unseen) = (Vec::new(), Vec::new());
    for (index, input) in plan.inputs.iter().enumerate() {
        let (name, missing) = (layout.describe(input.position), rows.missing[index]);
        let role = match schema.columns.get(input.column) {
            Some(column) => &column.role,
            None if missing == 0 => &Role::Number { fill: 0.0 },
            None => return Err(Cause::NoFill(name)),
        };
        encoders.push(match (role, rows.dictionary(index)) {
            (&Role::Number { fill }, _) => {
                filled.extend((missing > 0).then(|| format!("{missing} in column {name}")));
                Encoder::Number { feature: width, fill: F::nearest(fill) }
            }
            (Role::Category { levels }, Some(found)) => {
                let levels: Dictionary = levels.iter().collect();
                let feature = |text: &String| {
                    let level = levels.0.get_index_of(text);
                    unseen.extend(level.is_none().then(|| format!("{text:?} in column {name}")));
                    Some(width + level?)
                };
                Encoder::OneHot(found.0.iter().map(feature).collect())
            }
            _ => Encoder::Skip,
        });
        width += role.width();
    }
    note(notices, "empty cells are filled with the training mean", &filled);
    note(notices, "levels that training never saw are encoded as zeros", &unseen);
    if encoders.is_empty() {
        return Err(Cause::NoFeatures);
    }

    let Rows { count, mut values, compressed, .. } = rows;
    if let Some(mut cells) = compressed {
        if width < encoders.len() || !filled.is_empty() {
            cells.encode(|input, cell| encoders[input].entry(cell));
        }
        return Ok(cells.into_csr(width)?.into());
    }
    if schema.sparse {
        return Ok(sparse(&values, &encoders, width)?.into());
    }
    if !encoders.iter().all(|encoder| matches!(encoder, Encoder::Number { .. })) {
        values = dense(&values, &encoders, width)?;
    } else if !filled.is_empty() {
        for (cell, encoder) in values.iter_mut().zip(encoders.iter().cycle()) {
            *cell = encoder.entry(*cell).map_or(*cell, |entry| entry.1);
        }
    }
    values.shrink_to_fit();
    Ok(Dense::new(count, width, values)?.into())
}

fn entries<F: Element>(row: &[F], encoders: &[Encoder<F>]) -> impl Iterator<Item = (usize, F)> {
    row.iter().zip(encoders).filter_map(|(&cell, encoder)| encoder.entry(cell))
}

fn dense<F: Element>(cells: &[F], encoders: &[Encoder<F>], width: usize) -> Result<Vec<F>, Cause> {
    let rows = cells.chunks_exact(encoders.len());
    let mut values = allocate(rows.len().saturating_mul(width))?;
    for row in rows {
        let start = values.len();
        values.resize(start + width, F::zero());
        entries(row, encoders).for_each(|(feature, value)| values[start + feature] = value);
    }
    Ok(values)
}

fn sparse<F: Element>(
    cells: &[F],
    encoders: &[Encoder<F>],
    width: usize,
) -> Result<Csr<'static, F>, Cause> {
    let rows = cells.chunks_exact(encoders.len());
    let nonzeros = |row| entries(row, encoders).filter(|entry| !entry.1.is_zero());
    let stored = rows.clone().flat_map(nonzeros).count();
    let (mut indices, mut values) = (allocate(stored)?, allocate(stored)?);
    let mut offsets = allocate(rows.len() + 1)?;
    offsets.push(0);
    for row in rows {
        for (feature, value) in nonzeros(row) {
            indices.push(feature as u32);
            values.push(value);
        }
        offsets.push(values.len() as u64);
    }
    Ok(Csr::new(width, offsets, indices, values)?)
}

fn note(notices: &mut Vec<String>, what: &str, items: &[String]) {
    if !items.is_empty() {
        notices.push(format!("{what}: {}", listing(items)));
    }
}
