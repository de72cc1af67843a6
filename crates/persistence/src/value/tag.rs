//! The type bytes of RDB, and the one that `.snap` adds.

pub(crate) const STRING: u8 = 0;
pub(crate) const LIST: u8 = 1;
pub(crate) const SET: u8 = 2;
/// Scores are text.
pub(crate) const SORTED_SET_TEXT: u8 = 3;
pub(crate) const HASH: u8 = 4;
pub(crate) const SORTED_SET: u8 = 5;
pub(crate) const MODULE_UNTAGGED: u8 = 6;
pub(crate) const MODULE: u8 = 7;
pub(crate) const HASH_ZIPMAP: u8 = 9;
pub(crate) const LIST_ZIPLIST: u8 = 10;
pub(crate) const SET_INTSET: u8 = 11;
pub(crate) const SORTED_SET_ZIPLIST: u8 = 12;
pub(crate) const HASH_ZIPLIST: u8 = 13;
pub(crate) const LIST_OF_ZIPLISTS: u8 = 14;
pub(crate) const STREAM_1: u8 = 15;
pub(crate) const HASH_LISTPACK: u8 = 16;
pub(crate) const SORTED_SET_LISTPACK: u8 = 17;
pub(crate) const LIST_OF_LISTPACKS: u8 = 18;
/// Adds the counters that a group's lag comes from.
pub(crate) const STREAM_2: u8 = 19;
pub(crate) const SET_LISTPACK: u8 = 20;
/// Adds when each consumer was last active.
pub(crate) const STREAM_3: u8 = 21;
/// Valkey's hash with deadlines. In Redis's files, that of the previews of 7.4.
pub(crate) const TIMED_HASH_ABSOLUTE: u8 = 22;
pub(crate) const TIMED_HASH_LISTPACK_PREVIEW: u8 = 23;
pub(crate) const TIMED_HASH: u8 = 24;
pub(crate) const TIMED_HASH_LISTPACK: u8 = 25;
/// Adds idempotent producers.
pub(crate) const STREAM_4: u8 = 26;
/// Adds pending entries that no consumer owns.
pub(crate) const STREAM_5: u8 = 27;
pub(crate) const ARRAY: u8 = 28;
pub(crate) const TEMPLATE_HASH_LISTPACK: u8 = 29;
pub(crate) const TEMPLATE_HASH_LISTPACK_BY_ID: u8 = 30;
pub(crate) const TEMPLATE_HASH: u8 = 31;
pub(crate) const TEMPLATE_HASH_BY_ID: u8 = 32;
/// A string's pages that are not all zero. Only in `.snap`.
pub(crate) const SPARSE_STRING: u8 = 128;

/// The lowest version of RDB that has `tag`, from the one that both Redis and Valkey load.
pub(crate) fn version_for(tag: u8) -> u16 {
    match tag {
        TIMED_HASH_ABSOLUTE => super::VALKEY_VERSION,
        TIMED_HASH => 12,
        STREAM_4 => 13,
        STREAM_5 | ARRAY => 14,
        _ => super::COMMON_VERSION,
    }
}

/// As [`version_for`], from the oldest version that is ever written.
pub(crate) fn oldest_version_for(tag: u8) -> u16 {
    match (tag, version_for(tag)) {
        (STREAM_2, _) => 10,
        (STREAM_3, _) => 11,
        (_, super::COMMON_VERSION) => super::OLDEST_VERSION,
        (_, newer) => newer,
    }
}
