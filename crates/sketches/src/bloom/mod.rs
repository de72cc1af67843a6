//! A Bloom filter that grows by adding layers, in either of two layouts.
//!
//! New items go to the last layer, and a lookup asks every layer.

mod blocked;
mod settings;
mod spread;

use redkite_pages::Structure;

use self::blocked::Blocked;
pub use self::settings::{BloomError, BloomSettings};
use self::spread::Spread;
use crate::{FieldReader, FieldWriter};

/// A set that may claim an item it never saw, but never denies one that it did.
///
/// Pages are allocated when first written. A clone shares them until either side writes.
#[derive(Clone, Debug)]
pub struct BloomFilter(Layout);

#[derive(Clone, Debug)]
enum Layout {
    Blocked(Blocked),
    Spread(Spread),
}

macro_rules! either {
    ($layout:expr, $filter:ident => $body:expr) => {
        match $layout {
            Layout::Blocked($filter) => $body,
            Layout::Spread($filter) => $body,
        }
    };
}

impl BloomFilter {
    /// An empty filter that keeps all the bits of an item in one page, which is the faster layout.
    ///
    /// # Errors
    /// [`BloomError::InvalidSettings`] or [`BloomError::TooLarge`].
    pub fn new(settings: BloomSettings) -> Result<Self, BloomError> {
        Blocked::new(settings).map(|filter| Self(Layout::Blocked(filter)))
    }

    /// An empty filter whose bits are those that RedisBloom would set.
    ///
    /// # Errors
    /// [`BloomError::InvalidSettings`], or [`BloomError::TooLarge`] if it would start over 4 GiB.
    pub fn portable(settings: BloomSettings) -> Result<Self, BloomError> {
        Spread::new(settings).map(|filter| Self(Layout::Spread(filter)))
    }

    /// Whether it has RedisBloom's layout.
    pub fn is_portable(&self) -> bool {
        matches!(self.0, Layout::Spread(_))
    }

    /// Whether `item` may have been inserted.
    pub fn contains(&self, item: &[u8]) -> bool {
        either!(&self.0, filter => filter.contains(item))
    }

    /// Adds `item`, and returns whether the filter did not already claim it.
    ///
    /// # Errors
    /// [`BloomError::Full`] or [`BloomError::TooLarge`], if there is no room for a new item.
    pub fn insert(&mut self, item: &[u8]) -> Result<bool, BloomError> {
        either!(&mut self.0, filter => filter.insert(item))
    }

    /// How many insertions found their item new.
    pub fn len(&self) -> u64 {
        either!(&self.0, filter => filter.len())
    }

    /// Whether nothing has been inserted.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items that the present layers hold when full.
    pub fn capacity(&self) -> u64 {
        either!(&self.0, filter => filter.capacity())
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        either!(&self.0, filter => filter.layers())
    }

    /// How many times larger each new layer is, if the filter grows.
    pub fn expansion(&self) -> Option<u32> {
        either!(&self.0, filter => filter.expansion())
    }

    /// The size of the layers' bits, allocated yet or not.
    pub fn reserved_bytes(&self) -> u64 {
        either!(&self.0, filter => filter.reserved_bytes())
    }

    /// The memory that the filter owns now. A shared page counts in full.
    pub fn heap_bytes(&self) -> usize {
        either!(&self.0, filter => filter.heap_bytes())
    }

    /// Writes a [portable](Self::is_portable) filter as RedisBloom stores it, in version 4. For
    /// any other it writes nothing, and returns false.
    pub fn save(&self, out: &mut impl FieldWriter) -> bool {
        let Layout::Spread(filter) = &self.0 else { return false };
        filter.save(out);
        true
    }

    /// Reads what RedisBloom stored in `version` 2, 3 or 4, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader, version: u64) -> Option<Self> {
        Spread::load(fields, version).map(|filter| Self(Layout::Spread(filter)))
    }
}

/// # The byte form, version 1
///
/// ```text
/// header: "RKBF" | 01 | error rate: f64 | expansion: u32 | layer, layer, ...
/// layer:  capacity: u64 | items: u64 | pages: u32 | page bytes: u32 | probes: u32
/// ```
/// Numbers are little-endian. The bits are the pages of all the layers, end to end. A chunk is one
/// or more whole pages at an offset in them, and a page that no chunk gives is all zeroes.
///
/// With `h(seed)` the MurmurHash64A of an item, its page is `h(0x9e3779b97f4a7c15) * pages >> 64`.
/// For its bits, start from `s = h(0x6a09e667f3bcc908)`. Each probe steps to
/// `s * 6364136223846793005 + 1` modulo 2^64 and takes bit `(s >> 32) * page bits >> 32`, where
/// bit 0 is the least significant of the page's first byte.
///
/// A [portable](Self::is_portable) filter has the header of RedisBloom's `BF.SCANDUMP` instead,
/// and its chunks may start and end anywhere within a layer.
impl BloomFilter {
    /// Everything about the filter but its bits.
    pub fn header(&self) -> Vec<u8> {
        either!(&self.0, filter => filter.header())
    }

    /// The pages that have been written and start at `offset` or later, in order, with their
    /// offsets.
    pub fn chunks_from(&self, offset: u64) -> impl Iterator<Item = (u64, &[u8])> {
        either!(&self.0, filter => Box::new(filter.chunks_from(offset)) as Box<dyn Iterator<Item = _> + Send + Sync>)
    }

    /// The end of a run of about `most` bytes at or after `offset`, and those bytes, which
    /// [`load_chunk`](Self::load_chunk) takes. `None` if no bit is set from there on.
    pub fn run_from(&self, offset: u64, most: usize) -> Option<(u64, Vec<u8>)> {
        if let Layout::Spread(filter) = &self.0 {
            return filter.run_from(offset, most);
        }
        let (mut end, mut run) = (None, Vec::new());
        for (start, page) in self.chunks_from(offset) {
            if run.len() >= most || end.is_some_and(|end| end != start) {
                break;
            }
            run.extend_from_slice(page);
            end = Some(start + page.len() as u64);
        }
        Some((end?, run))
    }

    /// Gives `visit` every chunk with its offset, in any order, releasing each page as it goes.
    ///
    /// # Errors
    /// Stops at the first error from `visit`.
    pub fn drain<E>(self, mut visit: impl FnMut(u64, &[u8]) -> Result<(), E>) -> Result<(), E> {
        match self.0 {
            Layout::Blocked(filter) => filter.drain(visit),
            Layout::Spread(filter) => {
                filter.chunks_from(0).try_for_each(|(at, run)| visit(at, run))
            }
        }
    }

    /// The filter that `header` describes, with no bit set until its chunks are loaded.
    ///
    /// # Errors
    /// [`BloomError::InvalidHeader`].
    pub fn from_header(header: &[u8]) -> Result<Self, BloomError> {
        let blocked = Blocked::parse_header(header).map(Layout::Blocked);
        let layout = blocked.or_else(|| Spread::parse_header(header).map(Layout::Spread));
        layout.map(Self).ok_or(BloomError::InvalidHeader)
    }

    /// Restores one chunk, or several adjacent ones joined together.
    ///
    /// # Errors
    /// [`BloomError::InvalidChunk`].
    pub fn load_chunk(&mut self, offset: u64, bytes: &[u8]) -> Result<(), BloomError> {
        either!(&mut self.0, filter => filter.load_chunk(offset, bytes))
    }
}

impl Structure for BloomFilter {
    const NAME: &'static str = "MBbloom--";

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn length(&self) -> usize {
        self.len() as usize
    }
}
