//! The edges of a layered graph.
//!
//! A row is a count and then room for a node's links in one layer. The bottom layer's rows, which
//! every node has, are packed in pages. The few nodes that reach higher keep those rows together.

use redkite_pages::{Arc, PagedVec, allocated};

use super::points::Slot;

const PAGE_WORDS: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Links {
    /// The most links of a node in an upper layer. The bottom allows twice as many.
    m: usize,
    /// A page has two to this power of rows.
    page_shift: u32,
    bottom: PagedVec<Arc<[Slot]>>,
    upper: PagedVec<Arc<Box<[Slot]>>>,
    row_bytes: usize,
}

impl Links {
    pub fn new(m: usize) -> Self {
        let page_shift = (PAGE_WORDS / m / 2).max(1).ilog2();
        Self { m, page_shift, bottom: PagedVec::new(), upper: PagedVec::new(), row_bytes: 0 }
    }

    pub fn m(&self) -> usize {
        self.m
    }

    pub fn capacity(&self, layer: usize) -> usize {
        if layer == 0 { 2 * self.m } else { self.m }
    }

    pub fn heap_bytes(&self) -> usize {
        self.bottom.heap_bytes() + self.upper.heap_bytes() + self.row_bytes
    }

    /// The highest layer that a node is in.
    pub fn level(&self, slot: Slot) -> usize {
        self.upper.get(slot as usize).map_or(0, |rows| rows.len() / (self.m + 1))
    }

    /// Whether a node reaches `layer`.
    #[inline]
    pub fn reaches(&self, slot: Slot, layer: usize) -> bool {
        layer == 0 || !self.row(slot, layer).is_empty()
    }

    /// A node of the highest level, if any is above the bottom.
    pub fn highest(&self) -> Option<Slot> {
        self.upper.iter().max_by_key(|(_, rows)| rows.len()).map(|(slot, _)| slot as Slot)
    }

    #[inline]
    fn place(&self, slot: Slot) -> (usize, usize) {
        let row = slot as usize & ((1 << self.page_shift) - 1);
        (slot as usize >> self.page_shift, row * (2 * self.m + 1))
    }

    /// A node's row and whatever follows it. It is empty if the node is not in that layer.
    #[inline]
    pub fn row(&self, slot: Slot, layer: usize) -> &[Slot] {
        let (page, start) = self.place(slot);
        let row = match layer {
            0 => self.bottom.get(page).and_then(|page| page.get(start..)),
            _ => (self.upper.get(slot as usize))
                .and_then(|all| all.get((layer - 1) * (self.m + 1)..)),
        };
        row.unwrap_or_default()
    }

    #[inline]
    pub fn get(&self, slot: Slot, layer: usize) -> &[Slot] {
        self.row(slot, layer).split_first().map_or(&[], |(&count, rest)| &rest[..count as usize])
    }

    /// Sets the links of a node in a layer that it is in. The excess is left out.
    pub fn set(&mut self, slot: Slot, layer: usize, links: impl IntoIterator<Item = Slot>) {
        let ((page, start), capacity) = (self.place(slot), self.capacity(layer));
        let row = if layer == 0 {
            let page = &mut self.bottom[page];
            if !page.is_unique() {
                *page = Arc::from(&page[..]);
            }
            &mut Arc::get_mut(page).expect("the page was just made unique")[start..]
        } else {
            &mut Arc::make_mut(&mut self.upper[slot as usize])[(layer - 1) * (self.m + 1)..]
        };
        let places = row[1..=capacity].iter_mut().zip(links);
        row[0] = places.fold(0, |count, (place, link)| {
            *place = link;
            count + 1
        });
    }

    /// Makes room for a node with no links.
    pub fn add(&mut self, slot: Slot, level: usize) {
        let (page, start) = self.place(slot);
        let (old, width) = (self.bottom.get(page).map_or(&[][..], |page| page), 2 * self.m + 1);
        if old.len() <= start {
            // The first page grows by steps, so that a small index stays small.
            let rows = if page == 0 { slot as usize + 1 } else { 1 << self.page_shift };
            let mut words = old.to_vec();
            words.resize(rows.next_power_of_two() * width, 0);
            self.row_bytes += page_bytes(&words);
            self.row_bytes -= self.bottom.set(page, words.into()).map_or(0, |old| page_bytes(&old));
        }
        if level > 0 {
            let rows = vec![0; level * (self.m + 1)];
            self.row_bytes += upper_bytes(&rows);
            self.upper.set(slot as usize, Arc::new(rows.into()));
        }
    }

    /// Drops a node's own links, and its page if `is_live` holds for no node in it.
    pub fn remove(&mut self, slot: Slot, is_live: impl Fn(Slot) -> bool) {
        self.row_bytes -= self.upper.take(slot as usize).map_or(0, |rows| upper_bytes(&rows));
        let (page, mask) = (self.place(slot).0, (1 << self.page_shift) - 1);
        if (slot & !mask..=slot | mask).any(is_live) {
            self.set(slot, 0, []);
        } else {
            self.row_bytes -= self.bottom.take(page).map_or(0, |page| page_bytes(&page));
        }
    }
}

fn page_bytes(words: &[Slot]) -> usize {
    allocated(size_of::<usize>() + size_of_val(words))
}

fn upper_bytes(words: &[Slot]) -> usize {
    allocated(size_of::<usize>() + size_of::<Box<[Slot]>>()) + allocated(size_of_val(words))
}
