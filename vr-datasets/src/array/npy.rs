//! The `.npy` header: a magic string, a version, a length, and a Python dictionary.

use std::io::Read;

use py_literal::Value;

use super::{Header, Number, header_bytes};
use crate::Cause;

/// NumPy's own limit.
const MOST_DICTIONARY_BYTES: usize = 10_000;

pub(super) fn header(stream: &mut impl Read) -> Result<Header, Cause> {
    let magic = header_bytes(stream, 8)?;
    let length_bytes = match magic[6] {
        1 => 2,
        2 | 3 => 4,
        _ => return Err(Cause::Header("its version is not 1, 2 or 3")),
    };
    let length = header_bytes(stream, length_bytes)?;
    let length = length.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte));
    if length > MOST_DICTIONARY_BYTES {
        return Err(Cause::Header("it claims to be longer than 10,000 bytes"));
    }
    let dictionary = header_bytes(stream, length)?;
    // A plain array has one dictionary and one tuple. Deep nesting would stall the parser.
    if dictionary.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(Cause::ElementType("with fields or units".to_owned()));
    }
    let (descr, column_major, shape) = fields(&dictionary)
        .ok_or(Cause::Header("it does not give a type, an order and a shape"))?;

    let unsupported = || Cause::ElementType(format!("{descr:?}"));
    let [order, kind, size @ b'1'..=b'8'] = *descr.as_bytes() else { return Err(unsupported()) };
    let number = match kind {
        b'u' | b'b' => Number::Unsigned,
        b'i' => Number::Signed,
        b'f' => Number::Float,
        _ => return Err(unsupported()),
    };
    let (element_bytes, bytes) = (usize::from(size - b'0'), magic.len() + length_bytes + length);
    Ok(Header { number, element_bytes, big_endian: order == b'>', column_major, shape, bytes })
}

fn fields(dictionary: &[u8]) -> Option<(String, bool, Vec<usize>)> {
    let dictionary: Value = str::from_utf8(dictionary).ok()?.trim().parse().ok()?;
    let field = |name: &str| {
        let mut entries = dictionary.as_dict()?.iter();
        entries
            .find(|(key, _)| key.as_string().is_some_and(|key| key == name))
            .map(|entry| &entry.1)
    };
    let sizes = field("shape")?.as_tuple()?.iter();
    let shape = sizes.map(|size| size.as_integer()?.try_into().ok()).collect::<Option<_>>()?;
    Some((field("descr")?.as_string()?.clone(), field("fortran_order")?.as_boolean()?, shape))
}
