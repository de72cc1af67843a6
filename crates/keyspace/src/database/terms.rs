//! Finding keys by the [terms](redkite_pages::Structure::terms) of their values, such as a time
//! series' labels. The index is kept where values come and go, so no command need know of it.

use std::collections::{BTreeMap, BTreeSet};

use redkite_pages::{Arc, allocated};

use super::{Database, Place};
use crate::stored::Object;
use crate::{Extension, Item};

/// About what the trees take for each term, and for each key under a term.
const TERM_BYTES: usize = 288;
const POSTING_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Terms {
    keys: BTreeMap<Box<[u8]>, BTreeSet<Arc<[u8]>>>,
    bytes: usize,
}

impl Terms {
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    pub fn add(&mut self, key: &[u8], value: &Extension) {
        let mut shared: Option<Arc<[u8]>> = None;
        value.terms(&mut |term| {
            let keys = self.keys.entry(term.into()).or_insert_with(|| {
                self.bytes += TERM_BYTES + allocated(term.len());
                BTreeSet::new()
            });
            if keys.insert(shared.get_or_insert_with(|| key.into()).clone()) {
                self.bytes += POSTING_BYTES;
            }
        });
        self.bytes += shared.map_or(0, |_| key_bytes(key));
    }

    fn remove(&mut self, key: &[u8], value: &Extension) {
        let mut was_listed = false;
        value.terms(&mut |term| {
            let Some(keys) = self.keys.get_mut(term) else { return };
            if keys.remove(key) {
                self.bytes -= POSTING_BYTES;
                was_listed = true;
            }
            if keys.is_empty() {
                self.keys.remove(term);
                self.bytes -= TERM_BYTES + allocated(term.len());
            }
        });
        self.bytes -= if was_listed { key_bytes(key) } else { 0 };
    }
}

fn key_bytes(key: &[u8]) -> usize {
    allocated(size_of::<usize>() + key.len())
}

impl Database {
    /// The keys whose values have `term`, in order. Some may have expired.
    pub fn keys_with_term(&self, term: &[u8]) -> impl ExactSizeIterator<Item = &[u8]> + use<'_> {
        self.terms.keys.get(term).map(BTreeSet::iter).unwrap_or_default().map(|key| &key[..])
    }

    #[inline]
    pub(super) fn forget_terms(&mut self, place: Place) {
        if self.terms.keys.is_empty() {
            return;
        }
        let entry = self.tables[usize::from(place.table)].entry(place.position);
        if let Some(Object::Extension(value)) = entry.attachment() {
            self.terms.remove(Item(entry).key(), value);
        }
    }
}
