//! Blocks, and runs of them.
//!
//! ```text
//! block = kind: u8 | stored size: u32 LE | raw size: u32 LE | CRC-32: u32 LE | LZ4, or raw bytes
//! ```
//! The kind's top bit says that the run goes on. The bytes are raw when the sizes are equal. The
//! sum covers the block's offset in the file too, so a block in the wrong place is damage.

use std::borrow::Cow;
use std::io::{self, BufRead, ErrorKind, Read};

use crate::error::{Error, Result};
use crate::fs::Mapping;
use crate::wire::{Input, saturated};

pub(super) const HEAD: u8 = 1;
pub(super) const KEYS: u8 = 2;
pub(super) const FOOTER: u8 = 3;
pub(super) const CONTINUES: u8 = 0x80;

/// The most that a block holds before compression.
pub(super) const LARGEST: usize = 256 << 10;
const SUMMED_HEADER: usize = 9;
const HEADER: usize = SUMMED_HEADER + 4;

/// Makes a block of `raw`, complete but for its [`seal`].
pub(super) fn compress(kind: u8, raw: &[u8]) -> Vec<u8> {
    let mut block = vec![0; HEADER + lz4_flex::block::get_maximum_output_size(raw.len())];
    let (header, body) = block.split_at_mut(HEADER);
    let stored_len = match lz4_flex::block::compress_into(raw, body) {
        Ok(len) if len < raw.len() => len,
        _ => {
            body[..raw.len()].copy_from_slice(raw);
            raw.len()
        }
    };
    header[0] = kind;
    header[1..5].copy_from_slice(&(stored_len as u32).to_le_bytes());
    header[5..9].copy_from_slice(&(raw.len() as u32).to_le_bytes());
    block.truncate(HEADER + stored_len);
    block
}

/// Adds the sum, once the block's offset is known.
pub(super) fn seal(block: &mut [u8], offset: u64) {
    let (header, stored) = block.split_at_mut(HEADER);
    let sum = sum(offset, header, stored);
    header[SUMMED_HEADER..].copy_from_slice(&sum);
}

fn sum(offset: u64, header: &[u8], stored: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    for part in [&offset.to_le_bytes(), &header[..SUMMED_HEADER], stored] {
        hasher.update(part);
    }
    hasher.finalize().to_le_bytes()
}

/// Where a snapshot's bytes come from.
pub(crate) enum Source<'a> {
    Mapped(&'a dyn Mapping),
    Stream(&'a mut (dyn Read + Send)),
}

/// Takes runs from a source, and nothing past them.
pub(super) struct Cursor<'a> {
    pub(super) source: Source<'a>,
    /// Only a mapped source may have this moved.
    pub(super) offset: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn take(&mut self, len: usize) -> Result<Cow<'a, [u8]>> {
        let cut_short = Error::Damaged { offset: self.offset, reason: "the data ends too soon" };
        let bytes = match &mut self.source {
            Source::Mapped(mapping) => {
                let start = saturated(self.offset);
                let end = start.checked_add(len).filter(|&end| end <= mapping.size());
                Cow::Borrowed(mapping.read(start..end.ok_or(cut_short)?)?)
            }
            Source::Stream(stream) => {
                let mut bytes = vec![0; len];
                match stream.read_exact(&mut bytes) {
                    Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                        return Err(cut_short);
                    }
                    outcome => outcome?,
                }
                Cow::Owned(bytes)
            }
        };
        self.offset += len as u64;
        Ok(bytes)
    }

    pub(super) fn run(&mut self) -> Result<Run<'a>> {
        let (start, mut blocks) = (self.offset, Vec::new());
        loop {
            let offset = self.offset;
            let header = self.take(HEADER)?;
            let size_at =
                |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|n| header[at + n])) as usize;
            let (kind, stored_len, raw_len) = (header[0], size_at(1), size_at(5));
            if raw_len > LARGEST || stored_len > raw_len {
                return Err(Error::Damaged { offset, reason: "a block's size is impossible" });
            }
            let stored = self.take(stored_len)?;
            // A fuzzer would never get past the sum.
            if sum(offset, &header, &stored) != header[SUMMED_HEADER..] && !cfg!(fuzzing) {
                return Err(Error::Damaged { offset, reason: "a block's checksum is wrong" });
            }
            blocks.push(Block { offset, raw_len, stored });
            if kind & CONTINUES == 0 {
                return Ok(Run { kind, start, end: self.offset, blocks });
            }
        }
    }
}

struct Block<'a> {
    offset: u64,
    raw_len: usize,
    stored: Cow<'a, [u8]>,
}

/// Blocks whose sums are right, still compressed.
pub(super) struct Run<'a> {
    pub(super) kind: u8,
    pub(super) start: u64,
    pub(super) end: u64,
    blocks: Vec<Block<'a>>,
}

impl Run<'_> {
    pub(super) fn first_raw_len(&self) -> usize {
        self.blocks[0].raw_len
    }

    /// Lets `decode` read the contents. A fault is reported at the offset of its block.
    pub(super) fn decode<T>(
        self,
        kind: u8,
        buffer: &mut Vec<u8>,
        decode: impl FnOnce(&mut Input<'_>) -> Result<T>,
    ) -> Result<T> {
        let offset = self.start;
        if self.kind != kind {
            return Err(Error::Damaged { offset, reason: "a block is of the wrong kind" });
        }
        let mut contents =
            Contents { blocks: self.blocks.into_iter(), buffer, at: 0, len: 0, offset };
        let mut decoded = decode(&mut Input::from_stream(&mut contents));
        if let Err(Error::Damaged { offset, .. } | Error::Unsupported { offset, .. }) = &mut decoded
        {
            *offset = contents.offset;
        }
        decoded
    }
}

/// The raw bytes of a run, a block at a time.
struct Contents<'a, 'b> {
    blocks: std::vec::IntoIter<Block<'a>>,
    buffer: &'b mut Vec<u8>,
    at: usize,
    len: usize,
    offset: u64,
}

impl BufRead for Contents<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.at == self.len
            && let Some(Block { offset, raw_len, stored }) = self.blocks.next()
        {
            (self.offset, self.at, self.len) = (offset, 0, raw_len);
            self.buffer.resize(raw_len.max(self.buffer.len()), 0);
            let raw = &mut self.buffer[..raw_len];
            if stored.len() == raw_len {
                raw.copy_from_slice(&stored);
            } else if lz4_flex::block::decompress_into(&stored, raw).ok() != Some(raw_len) {
                let reason = "a block does not decompress";
                return Err(io::Error::other(Error::Damaged { offset, reason }));
            }
        }
        Ok(&self.buffer[self.at..self.len])
    }

    fn consume(&mut self, len: usize) {
        self.at += len;
    }
}

impl Read for Contents<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(into)?;
        self.consume(len);
        Ok(len)
    }
}
