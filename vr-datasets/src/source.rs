//! Opening a file or standard input, and unpacking it if its first bytes say so.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;

pub(crate) type Stream = Box<dyn Read + Send>;

/// The unpacked bytes of an input.
pub(crate) struct Source {
    /// The first bytes, which `stream` also gives.
    pub magic: Vec<u8>,
    pub stream: Stream,
    /// The number of bytes, where it is known without reading them.
    pub length: Option<u64>,
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Self::unpack(Box::new(io::stdin()), None);
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Self::unpack(Box::new(file), metadata.is_file().then_some(metadata.len()))
    }

    pub fn unpack(stream: Stream, length: Option<u64>) -> io::Result<Self> {
        let raw = Self::peek(stream, length)?;
        match raw.magic[..] {
            [0x1f, 0x8b, ..] => Self::peek(Box::new(MultiGzDecoder::new(raw.stream)), None),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => {
                Self::peek(Box::new(MultiBzDecoder::new(raw.stream)), None)
            }
            _ => Ok(raw),
        }
    }

    fn peek(mut stream: Stream, length: Option<u64>) -> io::Result<Self> {
        let mut magic = Vec::new();
        stream.by_ref().take(8).read_to_end(&mut magic)?;
        Ok(Self { stream: Box::new(Cursor::new(magic.clone()).chain(stream)), magic, length })
    }
}
