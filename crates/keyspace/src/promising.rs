//! Which bytes are worth offering to a compressor.

use redkite_compression::{LENGTHS, looks_random};

pub(crate) fn is_promising(bytes: &[u8], may_be_random: bool) -> bool {
    LENGTHS.contains(&bytes.len()) && (may_be_random || !looks_random(bytes))
}
