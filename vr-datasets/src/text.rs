//! Text as a stream of blocks of whole lines, parsed in parallel and merged in order.

use std::io::Read;
use std::mem;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;

use crate::limits::{MAX_LINE_BYTES, reserve};
use crate::source::Stream;
use crate::{Cause, ReadError};

/// Small enough that a block and its numbers stay in cache.
const BLOCK_BYTES: usize = 128 << 10;
/// Bounds the memory in flight on machines with many threads.
const MOST_BLOCKS_AT_ONCE: usize = 24;
/// The head has this many lines, unless the file is shorter or they are very long.
const HEAD_LINES: usize = 100;
const FEWEST_HEAD_LINES: usize = 3;
const LONG_HEAD_BYTES: usize = 2 << 20;

/// Whole lines, each ending in a line feed.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    first_line: u64,
}

impl Block {
    pub fn line_at(&self, offset: usize) -> u64 {
        self.first_line + count_lines(&self.bytes[..offset]) as u64
    }
}

pub(crate) struct Text {
    stream: Stream,
    /// Read, but not yet handed out.
    pending: Vec<u8>,
    next_line: u64,
    ended: bool,
}

impl Text {
    pub fn new(stream: Stream) -> Result<Self, ReadError> {
        let stream =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let mut text =
            Self { stream: Box::new(stream), pending: Vec::new(), next_line: 1, ended: false };
        while !text.ended && !text.has_sample() {
            text.fill()?;
            if memchr(0, text.head()).is_some() {
                return Err(Cause::Unsupported("a binary file").into());
            }
        }
        Ok(text)
    }

    fn has_sample(&self) -> bool {
        let lines = count_lines(&self.pending);
        lines >= HEAD_LINES || (lines >= FEWEST_HEAD_LINES && self.pending.len() >= LONG_HEAD_BYTES)
    }

    /// The whole lines that are waiting: at first, the sample from which a layout is worked out.
    pub fn head(&self) -> &[u8] {
        &self.pending[..memrchr(b'\n', &self.pending).map_or(0, |last| last + 1)]
    }

    /// Makes the whole text the head.
    pub fn buffer_all(&mut self) -> Result<&[u8], ReadError> {
        while !self.ended {
            self.fill()?;
        }
        Ok(self.head())
    }

    /// Removes the first `length` bytes of the head.
    pub fn take(&mut self, length: usize) -> Block {
        let rest = self.pending.split_off(length);
        let bytes = mem::replace(&mut self.pending, rest);
        let first_line = self.next_line;
        self.next_line += count_lines(&bytes) as u64;
        Block { bytes, first_line }
    }

    fn fill(&mut self) -> Result<(), ReadError> {
        let held = self.pending.len();
        if held - self.head().len() > MAX_LINE_BYTES {
            let line = self.next_line + count_lines(&self.pending) as u64;
            return Err(ReadError::from(Cause::LongLine).on_line(line));
        }
        // Doubling keeps the rescans of one long line linear.
        let wanted = held.clamp(BLOCK_BYTES, MAX_LINE_BYTES / 8);
        reserve(&mut self.pending, wanted + 1)?;
        self.ended =
            (&mut self.stream).take(wanted as u64).read_to_end(&mut self.pending)? < wanted;
        if self.ended && !self.pending.ends_with(b"\n") {
            self.pending.push(b'\n');
        }
        replace_lone_returns(&mut self.pending[held.saturating_sub(1)..]);
        Ok(())
    }

    fn next_block(&mut self, cut: impl Fn(&[u8]) -> usize) -> Result<Option<Block>, ReadError> {
        loop {
            match cut(self.head()) {
                0 if !self.ended && self.head().len() <= MAX_LINE_BYTES => self.fill()?,
                0 if self.pending.is_empty() => return Ok(None),
                0 => return Err(ReadError::from(Cause::OpenQuote).on_line(self.next_line)),
                length => return Ok(Some(self.take(length))),
            }
        }
    }

    /// Parses every block and hands the results to `merge` in the file's order, so that neither
    /// the result nor the first error depends on the number of threads. `cut` gives the length
    /// of the whole records at the start of some lines.
    pub fn parse_blocks<T: Send>(
        mut self,
        cut: impl Fn(&[u8]) -> usize + Sync,
        parse: impl Fn(&Block) -> Result<T, ReadError> + Sync,
        mut merge: impl FnMut(T) -> Result<(), ReadError> + Send,
    ) -> Result<(), ReadError> {
        // A lone thread takes one block at a time, which then stays in its cache.
        let at_once = (1 + 8 * (rayon::current_num_threads() - 1)).min(MOST_BLOCKS_AT_ONCE);
        let mut read = || {
            let blocks = std::iter::from_fn(|| self.next_block(&cut).transpose());
            blocks.take(at_once).collect::<Vec<_>>()
        };
        let (mut blocks, mut parsed) = (read(), Vec::<Result<T, ReadError>>::new());
        while !(blocks.is_empty() && parsed.is_empty()) {
            // Reading and merging are serial, so each runs beside the parsing of other blocks.
            let (merged, next) = rayon::join(
                || parsed.into_iter().try_for_each(|part| merge(part?)),
                || rayon::join(|| blocks.into_par_iter().map(|b| parse(&b?)).collect(), &mut read),
            );
            merged?;
            (parsed, blocks) = next;
        }
        Ok(())
    }
}

pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

/// Spreadsheets on a Mac end lines with a carriage return alone.
fn replace_lone_returns(mut bytes: &mut [u8]) {
    while let Some(at) = memchr(b'\r', bytes) {
        if bytes.get(at + 1).is_some_and(|&next| next != b'\n') {
            bytes[at] = b'\n';
        }
        bytes = &mut bytes[at + 1..];
    }
}
