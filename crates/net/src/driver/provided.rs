//! The buffers that the kernel receives into, and the ring through which it takes them.
//!
//! ```text
//! one allocation:  [ COUNT ring entries, page-aligned ] [ buffer 0 ] [ buffer 1 ] ...
//! ```
//! Invariant: a buffer is the kernel's from when the tail passes its entry until a completion
//! names it. It is then ours, until [`Provided::read`] has put it in the ring again.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::{io, slice};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;

/// The name by which a receive asks for these buffers.
pub const GROUP: u16 = 0;
/// A power of two. When they run out, the reactor reads for itself.
const COUNT: u16 = 512;
/// A page and a cache line, so that the buffers' starts do not all fall in one set of the cache.
const SIZE: usize = 4096 + 64;
const ENTRIES_BYTES: usize = COUNT as usize * size_of::<BufRingEntry>();
/// Aligned to the largest page that Linux uses.
const LAYOUT: Layout = match Layout::from_size_align(ENTRIES_BYTES + COUNT as usize * SIZE, 1 << 16)
{
    Ok(layout) => layout,
    Err(_) => panic!("the size is small, and the alignment a power of two"),
};

pub struct Provided {
    memory: NonNull<u8>,
    tail: u16,
}

impl Provided {
    /// # Safety
    /// No receive on `ring` may be in progress when the result is dropped, or start afterwards.
    pub unsafe fn register(ring: &IoUring) -> io::Result<Self> {
        // Like the kernel's own socket buffers, these are not counted toward `maxmemory`.
        // SAFETY: the layout is not empty.
        let memory = NonNull::new(unsafe { System.alloc(LAYOUT) });
        let mut provided = Self { memory: memory.ok_or(io::ErrorKind::OutOfMemory)?, tail: 0 };
        // SAFETY: the entries start the allocation, which is aligned to a page. The kernel reads
        // them only to receive, which by our own contract it does not do once they are freed.
        unsafe {
            provided.memory.write_bytes(0, ENTRIES_BYTES);
            let address = provided.memory.as_ptr() as u64;
            ring.submitter().register_buf_ring_with_flags(address, COUNT, GROUP, 0)?;
        }
        (0..COUNT).for_each(|id| provided.provide(id));
        Ok(provided)
    }

    /// Shows what a buffer has received, and gives the buffer back to the kernel.
    ///
    /// # Safety
    /// `id` and `len` must come from one completion, and be used once.
    #[inline]
    pub unsafe fn read(&mut self, id: u16, len: usize, show: impl FnOnce(&[u8])) {
        assert!(len <= SIZE);
        // SAFETY: the kernel has written `len` bytes there, and leaves the buffer alone until it is
        // provided again, which the slice does not outlive.
        show(unsafe { slice::from_raw_parts(self.buffer(id), len) });
        self.provide(id);
    }

    #[inline]
    fn buffer(&self, id: u16) -> *mut u8 {
        assert!(id < COUNT);
        self.memory.as_ptr().wrapping_add(ENTRIES_BYTES + usize::from(id) * SIZE)
    }

    #[inline]
    fn provide(&mut self, id: u16) {
        let entries = self.memory.cast::<BufRingEntry>().as_ptr();
        // SAFETY: the index is within the entries. There are as many entries as buffers and this
        // buffer is in none, so the one at the tail is free. The setters leave alone the field of
        // entry 0 in which the tail lives.
        unsafe {
            let entry = &mut *entries.add(usize::from(self.tail % COUNT));
            entry.set_addr(self.buffer(id) as u64);
            entry.set_len(SIZE as u32);
            entry.set_bid(id);
            self.tail = self.tail.wrapping_add(1);
            BufRingEntry::publish_tail(entries, self.tail);
        }
    }
}

impl Drop for Provided {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and `register`'s caller has ended its use.
        unsafe { System.dealloc(self.memory.as_ptr(), LAYOUT) }
    }
}
