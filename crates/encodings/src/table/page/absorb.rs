//! Copying entries from one page into a fresh one, for a repack, a split or a merge.

use redkite_pages::Page as _;

use super::{OFFSET_BITS, Page, Slots, rank};

impl<X: Clone> Page<X> {
    /// Appends the given slots of `source`, in order, to a page that has had no removal. Their
    /// attachments are moved if they can be, which spares a cache miss on each reference count.
    pub(in crate::table) fn absorb(&mut self, source: &mut Self, slots: u64) {
        let first = usize::from(self.0.header().len);
        self.copy_records(source, slots);
        self.copy_rows(source, slots, first);
        let attached = source.0.header().attached;
        if attached & slots == 0 {
            return;
        }
        let header = self.0.make_mut().0;
        let mut attachments = std::mem::take(&mut header.attachments).into_vec();
        attachments.reserve_exact((attached & slots).count_ones() as usize);
        for slot in Slots(attached & slots) {
            let index = rank(attached, slot);
            header.attached |= 1 << (first + rank(slots, slot));
            attachments.push(if source.is_unique() {
                std::mem::take(&mut source.0.make_mut().0.attachments[index])
            } else {
                source.0.header().attachments[index].clone()
            });
        }
        header.attachments = attachments.into();
    }

    fn copy_records(&mut self, source: &Self, slots: u64) {
        let (from, (to, bytes)) = (source.0.header(), self.0.make_mut());
        let is_whole_and_dense = from.dead_bytes == 0 && slots.trailing_ones() == from.len.into();
        if to.len == 0 && is_whole_and_dense {
            let used = usize::from(from.used_bytes);
            bytes[..used].copy_from_slice(&source.0.bytes()[..used]);
            (to.tags, to.offsets) = (from.tags, from.offsets);
            (to.len, to.used_bytes) = (from.len, from.used_bytes);
            return;
        }
        for slot in Slots(slots) {
            let record = source.record(slot);
            bytes[to.used_bytes.into()..][..record.len()].copy_from_slice(record);
            to.tags[usize::from(to.len)] = from.tags[slot];
            let check_bits = from.offsets[slot] >> OFFSET_BITS << OFFSET_BITS;
            to.offsets[usize::from(to.len)] = check_bits | to.used_bytes;
            to.used_bytes += record.len() as u16;
            to.len += 1;
        }
    }

    fn copy_rows(&mut self, source: &Self, slots: u64, first: usize) {
        if self.0.header().row == 0 {
            return;
        }
        for (to, from) in (first..).zip(Slots(slots)) {
            self.update_stamp(to, |_| source.stamp(from));
            if let Some(deadline) = source.deadline(from) {
                self.set_deadline(to, Some(deadline));
            }
        }
    }
}
