//! One compressed value.
//!
//! ```text
//! block = references | lengths | dictionary | plain copy, if opened | label: u8 | zstd frame
//! ```

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use once_cell::race::OnceBox;
use redkite_pages::{Block, Page, ShouldMove, allocated};

use crate::dictionary::Decoder;
use crate::tally::Counter;

/// A value that reads as plain bytes. A clone shares it.
///
/// The first [read](Self::bytes) *opens* it: a plain copy stays beside it, so that readers can
/// borrow the bytes and later ones pay nothing. Its owner [closes](Self::close) it again.
#[derive(Clone)]
pub struct Compressed(Block<Header>);

struct Header {
    decoder: Arc<Decoder>,
    opened: OnceBox<Opened>,
    plain_len: u32,
    heap_bytes: u32,
}

struct Opened {
    plain: Box<[u8]>,
    reads: AtomicU32,
    decoder: Arc<Decoder>,
}

impl Header {
    fn new(decoder: Arc<Decoder>, plain_len: u32, heap_bytes: u32) -> Self {
        let header = Self { decoder, opened: OnceBox::new(), plain_len, heap_bytes };
        header.counts().into_iter().for_each(|(counter, n)| header.decoder.tally.add(counter, n));
        header
    }

    fn counts(&self) -> [(Counter, usize); 3] {
        [
            (Counter::Values, 1),
            (Counter::PlainBytes, self.plain_len as usize),
            (Counter::CompressedBytes, self.heap_bytes as usize),
        ]
    }
}

/// A copy starts closed.
impl Clone for Header {
    fn clone(&self) -> Self {
        Self::new(self.decoder.clone(), self.plain_len, self.heap_bytes)
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        self.counts().into_iter().for_each(|(counter, n)| self.decoder.tally.subtract(counter, n));
    }
}

impl Opened {
    fn heap_bytes(&self) -> usize {
        allocated(size_of::<Self>()) + allocated(self.plain.len())
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.decoder.tally.subtract(Counter::OpenedBytes, self.heap_bytes());
    }
}

impl Compressed {
    /// The memory of a value with a label and frame of `len` bytes.
    pub(crate) fn bytes_for(len: usize) -> usize {
        allocated((Block::<Header>::OVERHEAD + len).next_multiple_of(4))
    }

    pub(crate) fn new(decoder: Arc<Decoder>, labelled_frame: &[u8], plain_len: usize) -> Self {
        let len = labelled_frame.len();
        let header = Header::new(decoder, plain_len as u32, Self::bytes_for(len) as u32);
        Self(Block::with_bytes(header, labelled_frame, len, 0))
    }

    /// The byte that was given with the value.
    #[inline]
    pub fn label(&self) -> u8 {
        self.0.bytes()[0]
    }

    /// The length of the plain bytes.
    pub fn plain_len(&self) -> usize {
        self.0.header().plain_len as usize
    }

    /// Its memory, without any plain copy.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.0.header().heap_bytes as usize
    }

    /// The plain bytes. This opens it.
    pub fn bytes(&self) -> &[u8] {
        let header = self.0.header();
        let opened = header.opened.get_or_init(|| {
            let (plain, decoder) = (self.decode().into(), header.decoder.clone());
            let opened = Opened { plain, reads: AtomicU32::new(0), decoder };
            header.decoder.tally.add(Counter::OpenedBytes, opened.heap_bytes());
            Box::new(opened)
        });
        opened.reads.store(opened.reads.load(Relaxed).saturating_add(1), Relaxed);
        &opened.plain
    }

    /// A copy of the plain bytes. This does not open it.
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.header().opened.get().map_or_else(|| self.decode(), |it| it.plain.to_vec())
    }

    fn decode(&self) -> Vec<u8> {
        let mut plain = vec![0; self.plain_len()];
        self.0.header().decoder.decode(&self.0.bytes()[1..], &mut plain);
        plain
    }

    /// If it is open, about how often it has been read since the last call.
    #[inline]
    pub fn take_reads(&self) -> Option<u32> {
        self.0.header().opened.get().map(|opened| opened.reads.swap(0, Relaxed))
    }

    /// Drops the plain copy, or leaves it to the clones that share it.
    pub fn close(&mut self) {
        self.0.make_mut().0.opened = OnceBox::new();
    }

    /// Reallocates it if `should_move` its address, and no clone shares it.
    pub fn relocate(&mut self, should_move: ShouldMove<'_>) {
        if self.0.is_unique() && should_move(self.0.address()) {
            self.0 =
                Block::with_bytes(self.0.header().clone(), self.0.bytes(), self.0.bytes().len(), 0);
        }
    }
}

impl fmt::Debug for Compressed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Compressed({} bytes in {})", self.plain_len(), self.heap_bytes())
    }
}
