//! The sketches, as the values of RedisBloom's five module types. Each knows its own fields.

use redkite_keyspace::Structure;
use redkite_sketches::{BloomFilter, CountMin, CuckooFilter, TDigest, TopK};

use super::codecs::{Codec, Frame, Holders};
use super::fields::{Writer, inner, read};

macro_rules! codec {
    ($sketch:ty, $noun:literal, $prefix:literal, $oldest:literal..=$version:literal, $load:expr) => {
        Codec {
            type_name: <$sketch>::NAME,
            noun: $noun,
            frame: Frame::Module { name: <$sketch>::NAME, oldest: $oldest, version: $version },
            holders: Holders::WithModule("bf"),
            commands: &[$prefix],
            takes: |value| value.get::<$sketch>().is_some(),
            write: |out, value| {
                inner::<$sketch>(&value).save(&mut Writer(out));
            },
            read: |input, version, _| {
                read(input, concat!("a ", $noun, " is malformed"), version, $load)
            },
        }
    };
}

/// Comes after the codec of our own layout, which takes the filters that this one cannot.
pub(super) const BLOOM: Codec =
    codec!(BloomFilter, "Bloom filter", "BF.", 2..=4, |fields, version| BloomFilter::load(
        fields, version
    ));
pub(super) const CUCKOO: Codec =
    codec!(CuckooFilter, "cuckoo filter", "CF.", 4..=4, |fields, _| CuckooFilter::load(fields));
pub(super) const COUNT_MIN: Codec =
    codec!(CountMin, "count-min sketch", "CMS.", 0..=0, |fields, _| CountMin::load(fields));
pub(super) const TOP_K: Codec =
    codec!(TopK, "top-k list", "TOPK.", 0..=0, |fields, _| TopK::load(fields));
pub(super) const T_DIGEST: Codec =
    codec!(TDigest, "t-digest", "TDIGEST.", 0..=0, |fields, _| TDigest::load(fields));
