//! Binary arrays. The first dimension counts rows, and the others are flattened into columns.

mod idx;
mod npy;

use std::any::type_name;
use std::io::{self, Read};

use vr_matrix::{Dense, Element, MatrixError};

use crate::limits::{MAX_COLUMNS, allocate};
use crate::source::Source;
use crate::{Cause, Format};

/// A multiple of every element size that stays in cache.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
enum Number {
    Unsigned,
    Signed,
    Float,
}

/// What a header says of the data behind it.
struct Header {
    number: Number,
    element_bytes: usize,
    big_endian: bool,
    column_major: bool,
    shape: Vec<usize>,
    /// The length of the header itself.
    bytes: usize,
}

/// The array format that a file's first bytes announce.
pub(crate) fn recognise(magic: &[u8]) -> Option<Format> {
    match magic {
        [0, 0, 0x08..=0x0e, ..] => Some(Format::Idx),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Format::Npy),
        _ => None,
    }
}

pub(crate) fn read<F: Element>(
    mut source: Source,
    format: Format,
) -> Result<Dense<'static, F>, Cause> {
    let header = match format {
        Format::Idx => idx::header(&mut source.stream)?,
        _ => npy::header(&mut source.stream)?,
    };
    let (&rows, row_shape) = header.shape.split_first().ok_or(Cause::Empty)?;
    let columns = row_shape.iter().fold(1, |product: usize, &size| product.saturating_mul(size));
    if rows == 0 || columns == 0 {
        return Err(Cause::Empty);
    }
    let count = rows.saturating_mul(columns);
    let expected = (count as u64).saturating_mul(header.element_bytes as u64);
    let held = source.length.map(|length| length.saturating_sub(header.bytes as u64));
    if let Some(found) = held.filter(|&found| found < expected) {
        return Err(Cause::Truncated { expected, found });
    }
    if columns > MAX_COLUMNS {
        return Err(Cause::IndexLimit(columns.to_string()));
    }

    let decode = decoder(&header)?;
    let (mut values, mut chunk) = (allocate(count)?, Vec::with_capacity(CHUNK_BYTES));
    let mut found = 0;
    while found < expected {
        chunk.clear();
        let wanted = (expected - found).min(CHUNK_BYTES as u64);
        found += (&mut source.stream).take(wanted).read_to_end(&mut chunk)? as u64;
        if (chunk.len() as u64) < wanted {
            return Err(Cause::Truncated { expected, found });
        }
        decode(&chunk, &mut values);
    }
    // Reading to the end also makes a decompressor verify its checksum.
    if source.stream.read(&mut [0])? > 0 {
        return Err(Cause::Trailing(expected));
    }
    if header.column_major && columns > 1 {
        values = to_row_major(&values, rows, row_shape)?;
    }
    Dense::new(rows, columns, values).map_err(|error| match error {
        MatrixError::NotFinite { row, column, .. } => {
            Cause::ArrayValue { row: row + 1, column: column + 1, float: type_name::<F>() }
        }
        other => other.into(),
    })
}

/// Appends the values that some bytes hold.
type Decoder<F> = fn(&[u8], &mut Vec<F>);

fn decoder<F: Element>(header: &Header) -> Result<Decoder<F>, Cause> {
    macro_rules! from {
        ($type:ty) => {
            if header.big_endian {
                from!($type, from_be_bytes)
            } else {
                from!($type, from_le_bytes)
            }
        };
        ($type:ty, $convert:ident) => {
            |bytes, values| {
                let elements = bytes.as_chunks().0.iter();
                values.extend(elements.map(|&raw| F::nearest(<$type>::$convert(raw) as f64)));
            }
        };
    }
    Ok(match (header.number, header.element_bytes) {
        (Number::Unsigned, 1) => from!(u8),
        (Number::Unsigned, 2) => from!(u16),
        (Number::Unsigned, 4) => from!(u32),
        (Number::Unsigned, 8) => from!(u64),
        (Number::Signed, 1) => from!(i8),
        (Number::Signed, 2) => from!(i16),
        (Number::Signed, 4) => from!(i32),
        (Number::Signed, 8) => from!(i64),
        (Number::Float, 4) => from!(f32),
        (Number::Float, 8) => from!(f64),
        (Number::Float, 2) => return Err(Cause::ElementType("float16".to_owned())),
        (_, bytes) => return Err(Cause::ElementType(format!("of {bytes} bytes"))),
    })
}

/// Reorders values whose first index varies fastest into values whose last index does.
fn to_row_major<F: Element>(
    values: &[F],
    rows: usize,
    row_shape: &[usize],
) -> Result<Vec<F>, Cause> {
    let (mut column_starts, mut stride) = (vec![0], rows);
    for &size in row_shape {
        let steps = |&start: &usize| (0..size).map(move |index| start + index * stride);
        column_starts = column_starts.iter().flat_map(steps).collect();
        stride *= size;
    }
    let mut reordered = allocate(values.len())?;
    for row in 0..rows {
        reordered.extend(column_starts.iter().map(|start| values[start + row]));
    }
    Ok(reordered)
}

fn header_bytes(stream: &mut impl Read, count: usize) -> Result<Vec<u8>, Cause> {
    let mut bytes = vec![0; count];
    match stream.read_exact(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(Cause::Header("the file ends inside it"))
        }
        Err(error) => Err(error.into()),
    }
}
