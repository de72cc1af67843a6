//! The keys that a client watches.

use std::collections::BTreeMap;

use crate::registry::Name;

/// The keys that one client watches.
#[derive(Default)]
pub(crate) struct Watched {
    /// Whether each was live when first watched. Removing one that had already expired is no
    /// change, and one that was live has changed once it expires, removed or not.
    pub keys: BTreeMap<(usize, Name), bool>,
    pub is_touched: bool,
    pub bytes: usize,
}

impl Watched {
    pub fn len(&self) -> usize {
        self.keys.len()
    }
}
