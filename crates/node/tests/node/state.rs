//! All that a node holds, in a form that does not depend on encodings or on hash seeds.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use redkite_keyspace::stream::Id;
use redkite_keyspace::{Item, Stream, ValueRef};
use redkite_persistence::dump;

use crate::rig::Rig;

/// By database and key: the type, the deadline, and a line for each part of the value.
pub type State = BTreeMap<(usize, String), (&'static str, Option<i64>, Vec<String>)>;

/// What has expired by the node's clock is left out, whether or not it has been removed.
pub fn state_of(rig: &Rig) -> State {
    let now = rig.now.get();
    let live = items(rig).filter(|(_, item)| !item.is_expired(now));
    live.map(|(name, item)| (name, (item.type_name(), item.deadline(), lines(item, now))))
        .filter(|(_, (_, _, lines))| !lines.is_empty())
        .collect()
}

pub fn items(rig: &Rig) -> impl Iterator<Item = ((usize, String), Item<'_>)> {
    let databases = rig.node.engine.core.store.keyspace.databases().iter().enumerate();
    databases.flat_map(|(db, all)| all.iter().map(move |item| ((db, text(item.key())), item)))
}

fn text(bytes: &[u8]) -> String {
    match bytes.len() {
        ..200 => bytes.escape_ascii().to_string(),
        len => {
            format!("{len} bytes, {:?}", BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes))
        }
    }
}

fn lines(item: Item<'_>, now: i64) -> Vec<String> {
    let sorted = |mut lines: Vec<String>| {
        lines.sort_unstable();
        lines
    };
    match item.value() {
        ValueRef::String(string) => vec![text(&string.to_vec())],
        ValueRef::List(list) => list.iter().map(|element| text(element.as_ref())).collect(),
        ValueRef::Set(set) => sorted(set.iter().map(|member| text(member.as_ref())).collect()),
        // Whether a zero keeps its sign depends on the encoding, as in Redis.
        ValueRef::SortedSet(set) => {
            set.iter().map(|(member, score)| format!("{} {}", text(member), score + 0.0)).collect()
        }
        ValueRef::Hash(hash) => {
            let live = hash.iter().filter(|field| field.deadline.is_none_or(|at| at >= now));
            let line =
                |name: &[u8], value: &[u8], at| format!("{} {} {at:?}", text(name), text(value));
            sorted(live.map(|field| line(&field.name, &field.value, field.deadline)).collect())
        }
        ValueRef::Stream(stream) => stream_lines(stream),
        other => vec![text(&dump::serialize(other, false))],
    }
}

/// When a consumer was last seen is not logged, by Redis either.
fn stream_lines(Stream { log, groups, .. }: &Stream) -> Vec<String> {
    let mut lines = vec![format!("{} {} {}", log.last_id(), log.max_deleted_id, log.entries_added)];
    for entry in log.range(Id::MIN, Id::MAX) {
        lines.push(format!("{} {:?}", entry.id, entry.fields.collect::<Vec<_>>()));
    }
    for (name, group) in groups.iter() {
        lines.push(format!("{} {} {:?}", text(name), group.last_delivered, group.entries_read));
        lines.extend(group.consumers().map(|(name, _)| text(name)));
        for (id, it) in group.pending_from(Id::MIN) {
            lines.push(format!("{id} {:?} {} {}", it.owner, it.delivered_at, it.deliveries));
        }
    }
    lines
}
