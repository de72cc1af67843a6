//! Compressing a big hash's long values.
//!
//! A field has no access stamp, so every long value is a candidate, and a hot one stays open in
//! place of becoming plain.

use redkite_compression::Compressed;
use redkite_encodings::table::Position;
use redkite_pages::Block;

use super::long::Long;
use super::{Hash, Repr};
use crate::Aim;
use crate::promising::is_promising;

impl Hash {
    pub(crate) fn has_long_values(&self) -> bool {
        matches!(&self.0, Repr::Big(hash) if hash.attached_bytes > 0)
    }

    /// Visits the candidates among one page of fields, lists those to [`cool`](Self::cool), and
    /// returns the next cursor.
    pub(crate) fn survey(
        &self,
        cursor: u64,
        aim: Aim,
        opened: &mut Vec<Position>,
        mut visit: impl FnMut(&[u8], &Block),
    ) -> u64 {
        let Repr::Big(hash) = &self.0 else { return 0 };
        hash.table.scan(cursor, |entry| match entry.attachment() {
            Some(Long::Plain(value))
                if !aim.expands() && is_promising(value.bytes(), aim.is_forced) =>
            {
                visit(entry.key(), value);
            }
            Some(Long::Compressed(value)) if aim.verdict_on(value) == Some(aim.expands()) => {
                opened.push(entry.position());
            }
            _ => {}
        })
    }

    pub(crate) fn cool(&mut self, opened: &[Position], aim: Aim) {
        for &position in opened {
            self.alter(position, |long| match long {
                Long::Compressed(value) if aim.expands() => {
                    *long = Long::Plain(Block::copy_of(&value.to_vec()));
                }
                Long::Compressed(value) => value.close(),
                Long::Plain(_) => {}
            });
        }
    }

    /// Whether the field called `name` still has this very `value`.
    pub(crate) fn holds(&self, name: &[u8], value: &Block) -> bool {
        let Repr::Big(hash) = &self.0 else { return false };
        let held = hash.table.get(name).and_then(|entry| entry.attachment());
        matches!(held, Some(Long::Plain(held)) if held.address() == value.address())
    }

    pub(crate) fn install(&mut self, name: &[u8], value: Compressed) {
        if let Repr::Big(hash) = &self.0
            && let Some(position) = hash.table.find(name)
        {
            self.alter(position, |long| *long = Long::Compressed(value));
        }
    }

    fn alter(&mut self, position: Position, change: impl FnOnce(&mut Long)) {
        let Repr::Big(hash) = &mut self.0 else { return };
        let Some(long) = hash.table.attachment_mut(position) else { return };
        hash.attached_bytes -= long.heap_bytes();
        change(long);
        hash.attached_bytes += long.heap_bytes();
    }
}
