//! The `.npy` header: a magic string, a version, a length, and a Python dictionary.

use std::io::Read;

use serde::Deserialize;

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
    if dictionary.contains(&b'[') {
        return Err(Cause::ElementType("with fields or units".to_owned()));
    }
    let Fields { descr, fortran_order: column_major, shape } = fields(&dictionary)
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

#[derive(Deserialize)]
struct Fields {
    descr: String,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// A plain array's dictionary is JSON but for its spelling. The crates that parse Python
/// literals need a C compiler.
fn fields(dictionary: &[u8]) -> Option<Fields> {
    const AS_JSON: [(&str, &str); 9] = [
        (" ", ""),
        ("'", "\""),
        ("L", ""),
        (",)", ")"),
        (",}", "}"),
        ("(", "["),
        (")", "]"),
        ("True", "true"),
        ("False", "false"),
    ];
    let python = str::from_utf8(dictionary).ok()?.to_owned();
    let json = AS_JSON.iter().fold(python, |text, (from, to)| text.replace(from, to));
    serde_json::from_str(&json).ok()
}
