//! Cuckoo filters, count-min sketches, top-k lists and t-digests, with RedisBloom's replies.

pub(crate) mod count_min;
pub(crate) mod cuckoo;
pub(crate) mod t_digest;
pub(crate) mod top_k;

use redkite_keyspace::ValueType;
use redkite_protocol::Reply;

use crate::{Access, Acl, Db, Flag, Keys, Outcome, Spec};

/// A chunk of SCANDUMP ends at the first page boundary past this, so that no call stalls the server.
pub(crate) const CHUNK_BYTES: usize = 1 << 20;

const fn reads(category: Acl, spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec.flags(&[Flag::ReadOnly, Flag::Fast]).acl(&[category]).keys(KEY)
}

/// A write that needs no memory.
const fn shrinks(category: Acl, spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_UPDATE)];
    spec.flags(&[Flag::Write]).acl(&[category]).keys(KEY)
}

const fn writes(category: Acl, spec: Spec) -> Spec {
    shrinks(category, spec).flags(&[Flag::DenyOom])
}

/// The keys of a merge: a destination, and a counted list of sources.
const MERGED_KEYS: &[Keys] =
    &[Keys::at(1, Access::RW_ACCESS_UPDATE), Keys::counted(2, Access::RO_ACCESS)];

/// Stores `sketch` at a key that is known to be free, and answers OK.
fn create<T: ValueType>(db: &mut Db<'_>, key: &[u8], sketch: T, out: &mut Reply) -> Outcome {
    db.write_or_insert_with(key, || sketch)?.commit_silently(1);
    out.ok();
    Ok(())
}

/// The reply of an INFO command.
fn describe(out: &mut Reply, figures: &[(&str, u64)]) {
    out.map(figures.len());
    for &(label, figure) in figures {
        out.simple(label);
        out.integer(figure as i64);
    }
}
