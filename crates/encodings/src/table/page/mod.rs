//! One page of the table: up to 64 entries in one allocation.
//!
//! ```text
//! header: tags: 64 x u8 | offsets: 64 x u16 | masks and counts        four cache lines
//! bytes:  key length: u8 | value length: u8 | key | value | ...       in order of arrival
//! words:  per slot, [stamp] [deadline, high] [deadline, low]          only the columns in use
//! ```
//! A tag is a hash's top byte, and 0 marks a free slot. The three bits that an offset does not need
//! hold more of the hash, so that a lookup seldom reads an entry in vain. A removal leaves its
//! bytes dead until the page is next repacked. Snapshots go through iterators, so this layout
//! never reaches disk.

mod absorb;
mod attachment;
mod columns;

use redkite_pages::{Block, Page as Shared, allocated, prefetch, roomy};

use super::tags;
pub(super) use attachment::Attachment;
use attachment::Held;
pub(super) use columns::words_to_hold;

pub(super) const MAX_SLOTS: usize = 64;
pub(super) const MAX_BYTES: usize = 1 << OFFSET_BITS;
pub(super) const MAX_INLINE_KEY: usize = 255;
const OFFSET_BITS: u32 = 13;
const LENGTH_BYTES: usize = 2;

#[derive(Clone)]
#[repr(C)]
struct Header<X> {
    /// The slots that have a deadline.
    timed: u64,
    /// The slots that have an attachment, which is found by its rank among them.
    attached: u64,
    /// No deadline here is earlier.
    earliest: i64,
    used_bytes: u16,
    dead_bytes: u16,
    slots: u8,
    len: u8,
    /// Words a slot: one for a stamp, if the table has them, and then the deadline's.
    row: u8,
    deadline_words: u8,
    attachments: Box<[Held<X>]>,
    tags: [u8; MAX_SLOTS],
    offsets: [u16; MAX_SLOTS],
}

const _: () = assert!(Block::<Header<()>>::OVERHEAD <= 256);

/// An amount of content: what a page holds, or what it must make room for.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub(super) slots: usize,
    pub(super) bytes: usize,
    pub(super) deadline_words: u8,
}

impl Room {
    #[inline]
    pub(super) fn for_entry(key: &[u8], value: &[u8], timed: bool) -> Self {
        Self {
            slots: 1,
            bytes: LENGTH_BYTES + key.len() + value.len(),
            deadline_words: timed.into(),
        }
    }

    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        let deadline_words = self.deadline_words.max(other.deadline_words);
        Self { slots: self.slots + other.slots, bytes: self.bytes + other.bytes, deadline_words }
    }

    fn row(self, stamped: bool) -> usize {
        usize::from(stamped) + usize::from(self.deadline_words)
    }
}

/// The slots of a mask, lowest first.
#[derive(Clone, Copy)]
pub(super) struct Slots(pub(super) u64);

impl Iterator for Slots {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let slot = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        slot
    }
}

/// How many slots of `mask` come before `slot`.
#[inline]
pub(super) fn rank(mask: u64, slot: usize) -> usize {
    // Baseline x86-64 has no instruction for the count, and most often there is nothing to count.
    match mask & ((1 << slot) - 1) {
        0 => 0,
        before => before.count_ones() as usize,
    }
}

/// Most keys are two overlapping words, which is quicker than a call to `memcmp`.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            8..=16 => {
                a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
            }
            17..=32 => {
                a.first_chunk::<16>() == b.first_chunk() && a.last_chunk::<16>() == b.last_chunk()
            }
            _ => a == b,
        }
}

#[inline]
fn tag_of(hash: u64) -> u8 {
    ((hash >> 56) as u8).max(1)
}

#[inline]
fn check_bits_of(hash: u64) -> u16 {
    (hash >> 40) as u16 >> OFFSET_BITS << OFFSET_BITS
}

#[derive(Clone)]
pub(super) struct Page<X>(Block<Header<X>>);

impl<X> Shared for Page<X> {
    fn is_unique(&self) -> bool {
        self.0.is_unique()
    }
}

impl<X: Clone> Page<X> {
    /// An empty page for `room`. Its room to grow is shared out between slots and
    /// bytes, so that both run out at about the same time.
    pub(super) fn with_room(room: Room, stamped: bool) -> Self {
        let row_bytes = room.row(stamped) * 4;
        let needed = room.bytes.next_multiple_of(4) + room.slots * row_bytes;
        let size = roomy(Block::<Header<X>>::OVERHEAD + needed) - Block::<Header<X>>::OVERHEAD;
        let slots = match row_bytes {
            0 => MAX_SLOTS,
            _ => MAX_SLOTS.min(room.slots * size / needed),
        };
        let header = Header {
            timed: 0,
            attached: 0,
            earliest: i64::MAX,
            used_bytes: 0,
            dead_bytes: 0,
            slots: slots as u8,
            len: 0,
            row: room.row(stamped) as u8,
            deadline_words: room.deadline_words,
            attachments: Box::default(),
            tags: [0; MAX_SLOTS],
            offsets: [0; MAX_SLOTS],
        };
        let bytes = MAX_BYTES.min(size - slots * row_bytes);
        Self(Block::with_bytes(header, &[], bytes, slots * room.row(stamped)))
    }

    #[inline]
    pub(super) fn live(&self) -> u64 {
        !tags::matches(&self.0.header().tags, 0)
    }

    #[inline]
    pub(super) fn timed(&self) -> u64 {
        self.0.header().timed
    }

    #[inline]
    pub(super) fn content(&self) -> Room {
        let header = self.0.header();
        let bytes = usize::from(header.used_bytes - header.dead_bytes);
        let deadline_words = if header.timed == 0 { 0 } else { header.deadline_words };
        Room { slots: header.len.into(), bytes, deadline_words }
    }

    pub(super) fn content_of(&self, slots: u64) -> Room {
        let bytes = Slots(slots).map(|slot| self.record(slot).len()).sum();
        Room {
            slots: slots.count_ones() as usize,
            bytes,
            deadline_words: words_to_hold(self.deadlines(slots)),
        }
    }

    /// Whether `room` can be added with no repacking.
    #[inline]
    pub(super) fn has(&self, room: Room) -> bool {
        let header = self.0.header();
        usize::from(header.len) + room.slots <= header.slots.into()
            && usize::from(header.used_bytes) + room.bytes <= self.0.bytes().len()
            && header.deadline_words >= room.deadline_words
    }

    /// Whether a smaller allocation would hold the content with an eighth to spare.
    #[inline]
    pub(super) fn is_oversized(&self, stamped: bool) -> bool {
        let content = self.content();
        let needed = content.bytes + content.slots * content.row(stamped) * 4;
        roomy(Block::<Header<X>>::OVERHEAD + needed + needed / 8) < self.0.heap_bytes()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.0.heap_bytes() + allocated(size_of_val(&*self.0.header().attachments))
    }

    pub(super) fn share_of_heap(&self, slot: usize) -> usize {
        let content = self.content();
        let long_key = self.attachment(slot).and_then(Held::long_key);
        let shared = (self.heap_bytes() - content.bytes) / content.slots.max(MAX_SLOTS / 2);
        self.record(slot).len() + long_key.map_or(0, Block::heap_bytes) + shared
    }

    /// The slots whose keys may have `hash`.
    #[inline(always)]
    pub(super) fn candidates(&self, hash: u64) -> impl Iterator<Item = usize> {
        let Header { tags, offsets, .. } = self.0.header();
        let passes_check = move |&slot: &usize| {
            (offsets[slot % MAX_SLOTS] ^ check_bits_of(hash)) >> OFFSET_BITS == 0
        };
        Slots(tags::matches(tags, tag_of(hash))).filter(passes_check)
    }

    #[inline(always)]
    pub(super) fn find(&self, hash: u64, key: &[u8]) -> Option<usize> {
        self.candidates(hash).find(|&slot| are_equal(self.key(slot), key))
    }

    #[inline]
    pub(super) fn prefetch_header(&self) {
        self.0.prefetch_header();
    }

    #[inline]
    pub(super) fn prefetch_entry(&self, hash: u64) {
        let header = self.0.header();
        let (slot, offset) = match self.candidates(hash).next() {
            Some(slot) => (slot, self.offset(slot)),
            None => (header.len.into(), header.used_bytes.into()),
        };
        let record = self.0.bytes().as_ptr().wrapping_add(offset);
        prefetch(record);
        prefetch(record.wrapping_add(63));
        prefetch(self.0.words().as_ptr().wrapping_add(slot * usize::from(header.row)));
    }

    #[inline]
    fn offset(&self, slot: usize) -> usize {
        usize::from(self.0.header().offsets[slot % MAX_SLOTS]) % MAX_BYTES
    }

    #[inline]
    fn record(&self, slot: usize) -> &[u8] {
        let bytes = &self.0.bytes()[self.offset(slot)..];
        &bytes[..LENGTH_BYTES + usize::from(bytes[1]) + usize::from(bytes[0])]
    }

    #[inline]
    pub(super) fn inline_key(&self, slot: usize) -> &[u8] {
        let bytes = &self.0.bytes()[self.offset(slot)..];
        &bytes[LENGTH_BYTES..LENGTH_BYTES + usize::from(bytes[0])]
    }

    #[inline(always)]
    pub(super) fn key(&self, slot: usize) -> &[u8] {
        match self.inline_key(slot) {
            [] => self.long_key(slot),
            key => key,
        }
    }

    #[cold]
    fn long_key(&self, slot: usize) -> &[u8] {
        self.attachment(slot).and_then(Held::long_key).map_or(&[], Block::bytes)
    }

    #[inline]
    pub(super) fn value(&self, slot: usize) -> &[u8] {
        let record = self.record(slot);
        &record[LENGTH_BYTES + usize::from(record[0])..]
    }

    #[inline]
    pub(super) fn attachment(&self, slot: usize) -> Option<&Held<X>> {
        let Header { attached, attachments, .. } = self.0.header();
        (attached >> slot & 1 == 1).then(|| &attachments[rank(*attached, slot)])
    }

    #[inline]
    pub(super) fn attachment_mut(&mut self, slot: usize) -> Option<&mut X> {
        let Header { attached, attachments, .. } = self.0.make_mut().0;
        (*attached >> slot & 1 == 1).then(|| attachments[rank(*attached, slot)].parts_mut().1)?
    }

    /// Adds an entry, for which the page must have room, and returns its slot.
    #[inline]
    pub(super) fn push(&mut self, hash: u64, key: &[u8], value: &[u8]) -> usize {
        let slot = self.live().trailing_ones() as usize;
        let (header, bytes) = self.0.make_mut();
        let record =
            &mut bytes[header.used_bytes.into()..][..LENGTH_BYTES + key.len() + value.len()];
        record[..LENGTH_BYTES].copy_from_slice(&[key.len() as u8, value.len() as u8]);
        record[LENGTH_BYTES..][..key.len()].copy_from_slice(key);
        record[LENGTH_BYTES + key.len()..].copy_from_slice(value);
        header.tags[slot] = tag_of(hash);
        header.offsets[slot] = check_bits_of(hash) | header.used_bytes;
        header.used_bytes += record.len() as u16;
        header.len += 1;
        slot
    }

    /// Writes `value` over the old one if it fits there and the entry has no attachment.
    #[inline(always)]
    pub(super) fn overwrite(&mut self, slot: usize, value: &[u8]) -> bool {
        let (offset, old_len) = (self.offset(slot), self.value(slot).len());
        if value.len() > old_len || self.0.header().attached >> slot & 1 == 1 {
            return false;
        }
        let (header, bytes) = self.0.make_mut();
        let record = &mut bytes[offset..];
        let start = LENGTH_BYTES + usize::from(record[0]);
        record[1] = value.len() as u8;
        record[start..start + value.len()].copy_from_slice(value);
        header.dead_bytes += (old_len - value.len()) as u16;
        true
    }

    /// The long key and the attached value of each entry that has either.
    pub(super) fn attachments_mut(
        &mut self,
    ) -> impl Iterator<Item = (Option<&mut Block>, Option<&mut X>)> {
        self.0.make_mut().0.attachments.iter_mut().map(Held::parts_mut)
    }

    /// Where the page's own allocations are.
    pub(super) fn addresses(&self) -> [Option<*const u8>; 2] {
        let attachments = self.0.header().attachments.first();
        [Some(self.0.address()), attachments.map(|first| std::ptr::from_ref(first).cast())]
    }

    pub(super) fn attach(&mut self, slot: usize, attachment: Attachment<X>) {
        let header = self.0.make_mut().0;
        let mut attachments = std::mem::take(&mut header.attachments).into_vec();
        attachments.reserve_exact(1);
        attachments.insert(rank(header.attached, slot), attachment.into());
        header.attachments = attachments.into();
        header.attached |= 1 << slot;
    }

    /// Frees a slot that has no deadline.
    pub(super) fn remove(&mut self, slot: usize) -> Attachment<X> {
        let (offset, len) = (self.offset(slot) as u16, self.record(slot).len() as u16);
        let header = self.0.make_mut().0;
        header.tags[slot] = 0;
        header.len -= 1;
        if offset + len == header.used_bytes {
            header.used_bytes = offset;
        } else {
            header.dead_bytes += len;
        }
        if header.attached >> slot & 1 == 0 {
            return Attachment { long_key: None, value: None };
        }
        let mut attachments = std::mem::take(&mut header.attachments).into_vec();
        let attachment = attachments.remove(rank(header.attached, slot));
        header.attachments = attachments.into();
        header.attached &= !(1 << slot);
        attachment.into()
    }
}
