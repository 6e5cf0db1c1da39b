//! The IDX header: two zeros, an element type, a rank, and the big-endian size of each dimension.

use std::io::Read;

use super::{Header, Number, header_bytes};
use crate::Cause;

pub(super) fn header(stream: &mut impl Read) -> Result<Header, Cause> {
    let magic = header_bytes(stream, 4)?;
    let (number, element_bytes) = match magic[2] {
        0x08 => (Number::Unsigned, 1),
        0x09 => (Number::Signed, 1),
        0x0b => (Number::Signed, 2),
        0x0c => (Number::Signed, 4),
        0x0d => (Number::Float, 4),
        0x0e => (Number::Float, 8),
        code => return Err(Cause::ElementType(format!("{code:#04x}"))),
    };
    let sizes = header_bytes(stream, 4 * usize::from(magic[3]))?;
    let shape = sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    let bytes = magic.len() + sizes.len();
    Ok(Header { number, element_bytes, big_endian: true, column_major: false, shape, bytes })
}
