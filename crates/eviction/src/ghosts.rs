//! A lossy memory of the ids that were dropped lately, and from which queue, at two bytes each.
//!
//! An id's fingerprint overwrites whatever shared its slot, so ghosts fade at random and not in
//! order; on average one lasts as many drops as there are slots.

/// The queue that dropped an id. It is the low bit of the id's slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Small,
    Main,
}

#[derive(Debug, Default)]
pub(crate) struct Ghosts {
    /// Zero where there is none.
    slots: Vec<u16>,
    by_origin: [usize; 2],
}

impl Ghosts {
    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.slots)
    }

    pub(crate) fn count(&self, origin: Origin) -> usize {
        self.by_origin[origin as usize]
    }

    /// Remembers `id`. The table starts afresh when `items` has drifted far from its size.
    pub(crate) fn add(&mut self, id: u64, origin: Origin, items: usize) {
        if !(items / 2 + 1..=items * 2 + 1).contains(&self.slots.len()) {
            *self = Self { slots: vec![0; items + 1], by_origin: [0; 2] };
        }
        let (slot, fingerprint) = self.place_of(id);
        self.clear(slot);
        self.slots[slot] = fingerprint | origin as u16;
        self.by_origin[origin as usize] += 1;
    }

    /// The queue that dropped `id`, if that is remembered. It is then forgotten.
    pub(crate) fn take(&mut self, id: u64) -> Option<Origin> {
        let (slot, fingerprint) = self.place_of(id);
        if self.slots.get(slot)? & !1 == fingerprint { self.clear(slot) } else { None }
    }

    fn clear(&mut self, slot: usize) -> Option<Origin> {
        let origin = match std::mem::take(&mut self.slots[slot]) {
            0 => return None,
            ghost if ghost & 1 == 0 => Origin::Small,
            _ => Origin::Main,
        };
        self.by_origin[origin as usize] -= 1;
        Some(origin)
    }

    fn place_of(&self, id: u64) -> (usize, u16) {
        let mixed = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (u128::from(mixed) * self.slots.len() as u128) >> 64;
        (slot as usize, ((mixed >> 16) as u16 & !1).max(2))
    }
}
