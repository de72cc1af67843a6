//! The order in which a saver gives up the pages of a frozen vector.
//!
//! A page that a write has superseded is held by the frozen view alone, so it is pure extra
//! memory. Taking those first keeps that memory near zero; in plain index order, uniform writes
//! would come close to doubling the data.

use crate::paged_vec::{CHUNK, Chunk, unshare};
use crate::{Arc, PagedVec};

/// A reference-counted handle to a page.
pub trait Page {
    /// Whether this handle is the only one.
    fn is_unique(&self) -> bool;
}

impl<T: ?Sized> Page for Arc<T> {
    fn is_unique(&self) -> bool {
        Arc::is_unique(self)
    }
}

/// Indexes that the search for superseded pages checks for each page given up. Each check may
/// miss the cache, so this trades the saver's speed against how long a superseded page waits.
const CHECKS_PER_PAGE: usize = 16;

/// The iterator of [`PagedVec::into_pages`].
pub struct IntoPages<T> {
    chunks: Vec<Option<Chunk<T>>>,
    /// Every index below this has been given up.
    next: usize,
    /// Circles over the remaining indexes.
    search: usize,
}

impl<T: Page + Clone> PagedVec<T> {
    /// Gives up the items with their indexes, favouring those that no other clone still holds.
    pub fn into_pages(self) -> IntoPages<T> {
        IntoPages { chunks: self.chunks, next: 0, search: 0 }
    }
}

impl<T: Page + Clone> IntoPages<T> {
    fn find_superseded(&mut self) -> Option<(usize, T)> {
        for _ in 0..CHECKS_PER_PAGE {
            if !(self.next..self.chunks.len() * CHUNK).contains(&self.search) {
                self.search = self.next;
            }
            let index = self.search;
            // While the live vector shares a chunk, it has written none of that chunk's pages.
            match self.chunks.get_mut(index / CHUNK)?.as_mut().and_then(Arc::get_mut) {
                None => self.search = (index / CHUNK + 1) * CHUNK,
                Some(slots) => {
                    self.search += 1;
                    let slot = slots.get_mut(index % CHUNK);
                    if let Some(page) = slot.and_then(|slot| slot.take_if(|page| page.is_unique()))
                    {
                        return Some((index, page));
                    }
                }
            }
        }
        None
    }

    fn next_in_order(&mut self) -> Option<(usize, T)> {
        loop {
            let index = self.next;
            let chunk = self.chunks.get_mut(index / CHUNK)?;
            let Some(slot) = chunk.as_mut().and_then(|chunk| unshare(chunk).get_mut(index % CHUNK))
            else {
                *chunk = None;
                self.next = (index / CHUNK + 1) * CHUNK;
                continue;
            };
            self.next += 1;
            if let Some(page) = slot.take() {
                return Some((index, page));
            }
        }
    }
}

impl<T: Page + Clone> Iterator for IntoPages<T> {
    type Item = (usize, T);

    fn next(&mut self) -> Option<(usize, T)> {
        self.find_superseded().or_else(|| self.next_in_order())
    }
}

#[test]
fn every_page_comes_once_and_superseded_ones_come_early() {
    let mut live: PagedVec<_> = (0..5000).map(Arc::new).collect();
    let frozen = live.clone();
    *Arc::make_mut(&mut live[4900]) = 0;
    let mut order: Vec<_> = frozen.into_pages().map(|(index, page)| (index, *page)).collect();
    assert!(order[..50].contains(&(4900, 4900)));
    order.sort_unstable();
    assert!(order.into_iter().eq((0..5000).map(|n| (n, n))));
}
