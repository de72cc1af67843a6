//! The requests of a pipeline, parsed ahead so that their keys can be prefetched.

use std::ops::Range;
use std::sync::Arc;

use crate::Request;

/// Beyond this many argument ranges, a batch gives its memory back when it is cleared.
const KEPT_SPANS: usize = 4096;

/// What one call of [`Parser::parse`](crate::Parser::parse) found. Reuse it to avoid allocating.
///
/// A batch holds offsets, so reading a request takes the input that was parsed.
#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) entries: Vec<Entry>,
    pub(crate) spans: Vec<Range<usize>>,
    /// The arguments of inline commands, which differ from the input once they are unquoted.
    pub(crate) unquoted: Vec<u8>,
    pub(crate) consumed: usize,
    shared_input: Option<Arc<Vec<u8>>>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub spans: Range<usize>,
    pub end: usize,
    pub inline: bool,
}

impl Batch {
    /// The most requests that a batch holds.
    pub const CAPACITY: usize = 64;

    /// The number of requests.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no request.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The request at `index`.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    #[inline]
    pub fn request<'a>(&'a self, index: usize, input: &'a [u8]) -> Request<'a> {
        let entry = &self.entries[index];
        let bytes = if entry.inline { &self.unquoted } else { input };
        let buffer = self.shared_input.as_ref();
        Request { bytes, spans: &self.spans[entry.spans.clone()], buffer }
    }

    /// Names the buffer in which the input lies, so that [`Request::shared`] can give out a large
    /// argument without copying it. The batch holds the buffer until it is cleared.
    pub fn share_input(&mut self, buffer: Arc<Vec<u8>>) {
        self.shared_input = Some(buffer);
    }

    /// Every request, in order.
    #[inline]
    pub fn requests<'a>(
        &'a self,
        input: &'a [u8],
    ) -> impl ExactSizeIterator<Item = Request<'a>> + Clone {
        (0..self.len()).map(move |index| self.request(index, input))
    }

    /// The input bytes that the whole batch covers. Blank lines count, so an empty batch may have
    /// consumed some; zero means that the parser needs more input.
    #[inline]
    pub fn consumed(&self) -> usize {
        self.consumed
    }

    /// The input bytes that the first `count` requests cover, for a caller that stops early.
    #[inline]
    pub fn consumed_by(&self, count: usize) -> usize {
        match count {
            _ if count >= self.len() => self.consumed,
            0 => 0,
            _ => self.entries[count - 1].end,
        }
    }

    /// Forgets every request.
    #[inline]
    pub fn clear(&mut self) {
        if self.spans.capacity() > KEPT_SPANS {
            self.spans = Vec::new();
        }
        self.entries.clear();
        self.spans.clear();
        self.unquoted.clear();
        self.consumed = 0;
        self.shared_input = None;
    }
}
