//! Finding values to compress, swapping the results in, and undoing that for those that turn hot.
//!
//! None of this is a write: deadlines, access stamps and what any reader sees stay as they are.

use redkite_compression::Compressor;
use redkite_pages::Arc;

use super::{Database, Place};
use crate::candidate::{Candidate, Source};
use crate::stored::{self, Object};
use crate::{Aim, Hash};

/// How far [`Database::survey`] has got.
#[derive(Clone, Debug, Default)]
pub struct SurveyCursor {
    keys: u64,
    is_past_keys: bool,
    /// The big hashes of the last page of keys, and how far the last of them has got.
    hashes: Vec<Box<[u8]>>,
    fields: u64,
}

impl Database {
    /// Looks at one page of keys, or of a big hash's fields. Adds to `found` what `aim` would have
    /// compressed, closes what reads have opened, and makes plain what is hot. Returns `false`, and
    /// starts over, at the end.
    pub fn survey(
        &mut self,
        cursor: &mut SurveyCursor,
        aim: Aim,
        found: &mut Vec<Candidate>,
    ) -> bool {
        if let Some(key) = cursor.hashes.last() {
            cursor.fields = self.survey_fields(key, cursor.fields, aim, found);
            if cursor.fields == 0 {
                cursor.hashes.pop();
            }
            return true;
        }
        if cursor.is_past_keys {
            *cursor = SurveyCursor::default();
            return false;
        }
        let mut opened = Vec::new();
        cursor.keys = self.scan_places(cursor.keys, |place| {
            let item = self.item(place);
            match item.0.attachment() {
                Some(Object::Compressed(value)) => {
                    opened.extend(aim.verdict_on(value).map(|is_hot| (place, is_hot)));
                }
                Some(Object::Hash(hash)) if hash.has_long_values() => {
                    cursor.hashes.push(item.key().into());
                }
                Some(object) if aim.is_idle(item.stamp()) && object.is_promising(aim.is_forced) => {
                    found.push(Candidate::of(item.key(), Source::Value(object.clone())));
                }
                _ => {}
            }
        });
        cursor.is_past_keys = cursor.keys == 0;
        opened.into_iter().for_each(|(place, is_hot)| self.cool(place, is_hot));
        true
    }

    /// Closes a compressed value, or makes it plain. Neither moves any entry.
    fn cool(&mut self, place: Place, is_hot: bool) {
        self.alter(place, |object| match object {
            Object::Compressed(value) if is_hot => *object = stored::expanded(value),
            Object::Compressed(value) => value.close(),
            _ => {}
        });
    }

    fn survey_fields(
        &mut self,
        key: &[u8],
        cursor: u64,
        aim: Aim,
        found: &mut Vec<Candidate>,
    ) -> u64 {
        let (location, Some(item)) = self.search(key) else { return 0 };
        let (Some(Object::Hash(hash)), Some(place)) = (item.0.attachment(), location.place())
        else {
            return 0;
        };
        let mut opened = Vec::new();
        let next = hash.survey(cursor, aim, &mut opened, |name, value| {
            found.push(Candidate::of(
                key,
                Source::Field { name: name.into(), value: value.clone() },
            ));
        });
        if !opened.is_empty() {
            self.alter_hash(place, |hash| hash.cool(&opened, aim));
        }
        next
    }

    /// Swaps in what `candidate` was compressed to, unless the key has changed since. Returns the
    /// bytes that this saves.
    pub fn install(&mut self, candidate: Candidate) -> usize {
        let plain_bytes = candidate.heap_bytes();
        let Candidate { key, source, result: Some(result) } = candidate else { return 0 };
        let (location, Some(item)) = self.search(&key) else { return 0 };
        let (Some(object), Some(place)) = (item.0.attachment(), location.place()) else { return 0 };
        let saved = plain_bytes.saturating_sub(result.heap_bytes());
        match (source, object) {
            (Source::Value(source), _) if source.is_same(object) => {
                self.alter(place, |object| *object = Object::Compressed(result));
            }
            (Source::Field { name, value }, Object::Hash(hash)) if hash.holds(&name, &value) => {
                self.alter_hash(place, |hash| hash.install(&name, result));
            }
            _ => return 0,
        }
        saved
    }

    /// Compresses the value at `place` on this thread, however large or recently used it is.
    pub fn compress(&mut self, place: Place, compressor: &mut Compressor) {
        let (item, mut found) = (self.item(place), Vec::new());
        match item.0.attachment() {
            Some(Object::Hash(hash)) if hash.has_long_values() => {
                let (key, mut cursor) = (item.key().to_vec(), None);
                while cursor != Some(0) {
                    cursor = Some(self.survey_fields(
                        &key,
                        cursor.unwrap_or(0),
                        Aim::idle_for(0, 0),
                        &mut found,
                    ));
                    self.compress_all(&mut found, compressor);
                }
            }
            Some(object) if object.is_promising(false) => {
                found.push(Candidate::of(item.key(), Source::Value(object.clone())));
                self.compress_all(&mut found, compressor);
            }
            _ => {}
        }
    }

    /// Compresses and installs `candidates` on this thread. Returns the bytes that this saves.
    pub fn compress_all(
        &mut self,
        candidates: &mut Vec<Candidate>,
        compressor: &mut Compressor,
    ) -> usize {
        let install = |mut candidate: Candidate| {
            candidate.compress(compressor);
            self.install(candidate)
        };
        candidates.drain(..).map(install).sum()
    }

    fn alter_hash(&mut self, place: Place, change: impl FnOnce(&mut Hash)) {
        self.alter(place, |object| {
            if let Object::Hash(hash) = object {
                change(Arc::make_mut(hash));
            }
        });
    }

    fn alter(&mut self, place: Place, change: impl FnOnce(&mut Object)) {
        let object = self.object_mut(place);
        let before = object.heap_bytes();
        change(object);
        let after = object.heap_bytes();
        self.bytes = self.bytes - before + after;
    }
}
