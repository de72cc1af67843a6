//! What a store needs to know of a structure in order to hold it.

use std::fmt::Debug;

/// A structure that a store can hold without knowing what it is.
///
/// Its `Clone` must share whatever is large, so that a snapshot costs little and a later write
/// copies only the pages that it touches.
pub trait Structure: Clone + Debug + Send + Sync + 'static {
    /// The name of its type, as users are told it.
    const NAME: &'static str;

    /// The name of its layout, as users are told it.
    const ENCODING: &'static str = "raw";

    /// The memory that it owns, with [allocator rounding](crate::allocated). A store asks before
    /// and after every edit, so a large structure keeps a running count.
    fn heap_bytes(&self) -> usize;

    /// How many elements it has, in whatever unit is natural to it.
    fn length(&self) -> usize;

    /// Whether a store should drop it, as it drops an emptied list.
    fn is_void(&self) -> bool {
        false
    }

    /// Gives `visit` each term by which a store is to find it. A store asks only when it takes
    /// the structure in and when it lets it go, so an edit in place must not change them.
    fn terms(&self, _visit: &mut dyn FnMut(&[u8])) {}

    /// How much work dropping it takes, in bytes of small allocations.
    fn free_effort(&self) -> usize {
        self.heap_bytes()
    }

    /// Reallocates what `should_move` the address of, in a bounded amount of work.
    fn compact(&mut self, _should_move: &mut dyn FnMut(*const u8) -> bool) {}
}
