//! A big hash's long value, which is held outside its pages.

use redkite_compression::Compressed;
use redkite_pages::{Block, ShouldMove};

#[derive(Clone, Debug)]
pub(super) enum Long {
    Plain(Block),
    Compressed(Compressed),
}

impl Long {
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Plain(block) => block.bytes(),
            Self::Compressed(value) => value.bytes(),
        }
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Plain(block) => block.heap_bytes(),
            Self::Compressed(value) => value.heap_bytes(),
        }
    }

    pub(super) fn relocate(&mut self, should_move: ShouldMove<'_>) {
        match self {
            Self::Plain(block) => block.relocate(should_move),
            Self::Compressed(value) => value.relocate(should_move),
        }
    }
}
