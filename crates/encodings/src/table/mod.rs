//! A copy-on-write hash table of byte strings, packed into pages.
//!
//! Extendible hashing: a page of depth `d` holds the keys whose hashes end in its `d`-bit id. A
//! full page splits alone and a sparse one merges with its buddy, so there is never a global
//! rehash, and a [`Table::scan`] cursor survives both. The directory is one depth byte per slot.
//!
//! An entry has a key of any length, a short inline value, and optionally an attachment (for what
//! is too long to be inline), a deadline and an access stamp.
//!
//! ```
//! use redkite_encodings::table::Table;
//!
//! let mut sessions = Table::<()>::new(0x5eed);
//! let position = sessions.insert(b"token", b"alice", None).position;
//! sessions.set_deadline(position, Some(1_000));
//!
//! let snapshot = sessions.clone();
//! while let Some(due) = sessions.next_due(2_000) {
//!     sessions.remove_at(due);
//! }
//! assert!(sessions.is_empty());
//! assert_eq!(snapshot.get(b"token").unwrap().value(), b"alice");
//! ```

mod agenda;
mod compact;
mod deadlines;
mod directory;
mod entry;
mod page;
mod prefetch;
mod reshape;
mod stagger;
mod tags;
#[cfg(test)]
mod tests;
mod walk;

use std::fmt;
use std::hash::Hasher;

use foldhash::{SharedSeed, quality::FoldHasher};
use redkite_pages::{Arc, Block, PagedVec};

use deadlines::Deadlines;
use directory::Directory;
pub use entry::{Contents, Entry, Inserted, Position, Vacancy};
use page::{Attachment, MAX_INLINE_KEY, Page, Room};
pub use prefetch::prefetch;
pub use walk::{EntryPage, FrozenTable};

/// The longest value that an entry holds inline.
pub const MAX_INLINE_VALUE: usize = 255;

/// The table. `X` is the type of an attachment, and should be cheap to clone.
#[derive(Clone)]
pub struct Table<X = ()> {
    directory: Directory,
    /// Indexed by page id. A page with no entries is vacant.
    pages: PagedVec<Page<X>>,
    seed: SharedSeed,
    /// The pages that hold a deadline.
    deadlines: Option<Arc<Deadlines>>,
    len: usize,
    /// The bytes of the pages and long keys.
    page_bytes: usize,
    stamped: bool,
}

impl<X: Clone> Table<X> {
    /// An empty table. Keep `seed` secret from whoever chooses the keys.
    pub fn new(seed: u64) -> Self {
        Self {
            directory: Directory::default(),
            pages: PagedVec::new(),
            seed: SharedSeed::from_u64(seed),
            deadlines: None,
            len: 0,
            page_bytes: 0,
            stamped: false,
        }
    }

    /// An empty table that spends four bytes an entry on [`Entry::stamp`].
    pub fn with_stamps(seed: u64) -> Self {
        Self { stamped: true, ..Self::new(seed) }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that the table occupies, apart from what its attachments own.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let deadlines = self.deadlines.as_ref().map_or(0, |it| it.heap_bytes());
        self.page_bytes + self.pages.heap_bytes() + self.directory.heap_bytes() + deadlines
    }

    /// This table's hash of `key`.
    #[inline]
    pub fn hash(&self, key: &[u8]) -> u64 {
        let mut hasher = FoldHasher::with_seed(0x243f_6a88_85a3_08d3, &self.seed);
        hasher.write(key);
        stagger::stagger(hasher.finish())
    }

    /// Where `key` is, or where it would go.
    #[inline]
    pub fn locate(&self, key: &[u8]) -> Result<Position, Vacancy> {
        self.search(key).map(|entry| entry.position())
    }

    /// The entry of `key`, or where it would go.
    #[inline(always)]
    pub fn search(&self, key: &[u8]) -> Result<Entry<'_, X>, Vacancy> {
        let hash = self.hash(key);
        let id = self.directory.page_of(hash);
        let page = self.pages.get(id).ok_or(Vacancy { hash })?;
        Ok(Entry::new(page, id, page.find(hash, key).ok_or(Vacancy { hash })?))
    }

    /// The entries whose keys may have this [`hash`](Self::hash); nearly always at most one.
    #[inline]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = Entry<'_, X>> {
        let id = self.directory.page_of(hash);
        let entries =
            move |page| Page::candidates(page, hash).map(move |slot| Entry::new(page, id, slot));
        self.pages.get(id).into_iter().flat_map(entries)
    }

    /// Where `key` is.
    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<Position> {
        self.locate(key).ok()
    }

    /// The entry of `key`.
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<Entry<'_, X>> {
        self.search(key).ok()
    }

    /// The entry at `position`.
    #[inline(always)]
    pub fn entry(&self, position: Position) -> Entry<'_, X> {
        Entry::new(&self.pages[position.page()], position.page(), position.slot())
    }

    /// The attachment at `position`, for writing.
    #[inline]
    pub fn attachment_mut(&mut self, position: Position) -> Option<&mut X> {
        self.pages[position.page()].attachment_mut(position.slot())
    }

    /// Adds `key` or replaces its value and attachment. An existing deadline and stamp stay.
    ///
    /// # Panics
    /// Like every method that takes a value, if that is longer than [`MAX_INLINE_VALUE`].
    pub fn insert(&mut self, key: &[u8], value: &[u8], attachment: Option<X>) -> Inserted<X> {
        match self.locate(key) {
            Ok(position) => self.replace(position, value, attachment),
            Err(vacancy) => {
                let contents = Contents { value, attachment, deadline: None, stamp: 0 };
                let position = self.insert_new(vacancy, key, contents);
                Inserted { position, is_new: true, old_attachment: None }
            }
        }
    }

    /// Adds a key that [`locate`](Self::locate) found absent.
    pub fn insert_new(&mut self, at: Vacancy, key: &[u8], contents: Contents<'_, X>) -> Position {
        let (inline_key, long_key) = match key.len() {
            0..=MAX_INLINE_KEY => (key, None),
            _ => (&[][..], Some(Block::copy_of(key))),
        };
        self.page_bytes += long_key.as_ref().map_or(0, Block::heap_bytes);
        self.len += 1;
        self.place(at.hash, inline_key, long_key, contents)
    }

    /// Replaces the value and attachment at `position`. The deadline and stamp stay.
    #[inline]
    pub fn replace(&mut self, at: Position, value: &[u8], attachment: Option<X>) -> Inserted<X> {
        if attachment.is_none() && self.overwrite(at, value) {
            return Inserted { position: at, is_new: false, old_attachment: None };
        }
        self.reinsert(at, value, attachment)
    }

    /// Replaces the value at `position` if that moves nothing: the entry has no attachment, and
    /// `value` is no longer than the old one.
    #[inline(always)]
    pub fn overwrite(&mut self, at: Position, value: &[u8]) -> bool {
        self.pages[at.page()].overwrite(at.slot(), value)
    }

    /// Removes `key`. The inner option is its attachment.
    pub fn remove(&mut self, key: &[u8]) -> Option<Option<X>> {
        Some(self.remove_at(self.find(key)?))
    }

    /// Removes the entry at `position` and returns its attachment.
    pub fn remove_at(&mut self, position: Position) -> Option<X> {
        let Attachment { long_key, value } = self.vacate(position);
        self.page_bytes -= long_key.as_ref().map_or(0, Block::heap_bytes);
        self.len -= 1;
        self.shrink(position.page());
        value
    }

    fn reinsert(&mut self, at: Position, value: &[u8], attachment: Option<X>) -> Inserted<X> {
        let entry = self.entry(at);
        let hash = self.hash(entry.key());
        let (deadline, stamp) = (entry.deadline(), entry.stamp());
        let mut buffer = [0; MAX_INLINE_KEY];
        let inline_key = self.pages[at.page()].inline_key(at.slot());
        let key = &mut buffer[..inline_key.len()];
        key.copy_from_slice(inline_key);
        let old = self.vacate(at);
        let contents = Contents { value, attachment, deadline, stamp };
        let position = self.place(hash, key, old.long_key, contents);
        Inserted { position, is_new: false, old_attachment: old.value }
    }

    fn place(
        &mut self,
        hash: u64,
        key: &[u8],
        long_key: Option<Block>,
        contents: Contents<'_, X>,
    ) -> Position {
        let Contents { value, attachment, deadline, stamp } = contents;
        assert!(value.len() <= MAX_INLINE_VALUE, "a long value belongs in an attachment");
        let id = self.make_room(hash, Room::for_entry(key, value, deadline.is_some()));
        let page = &mut self.pages[id];
        let slot = page.push(hash, key, value);
        page.update_stamp(slot, |_| stamp);
        if long_key.is_some() || attachment.is_some() {
            let attachment = Attachment { long_key, value: attachment };
            self.page_bytes = self.page_bytes + attachment.extra_bytes() - page.heap_bytes();
            page.attach(slot, attachment);
            self.page_bytes += page.heap_bytes();
        }
        let position = Position::new(id, slot);
        if deadline.is_some() { self.set_deadline(position, deadline) } else { position }
    }

    /// Frees a slot, but leaves its page in place and at its size.
    fn vacate(&mut self, position: Position) -> Attachment<X> {
        self.set_deadline(position, None);
        let page = &mut self.pages[position.page()];
        self.page_bytes -= page.heap_bytes();
        let attachment = page.remove(position.slot());
        self.page_bytes = self.page_bytes + page.heap_bytes() - attachment.extra_bytes();
        attachment
    }
}

impl<X> fmt::Debug for Table<X> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Table").field("len", &self.len).finish_non_exhaustive()
    }
}
