//! Streams, in the five versions of their encoding. `[n: ...]` is there from version `n` on.
//!
//! ```text
//! stream    = count | (base: 16-byte string | node: string)* | entries | last id
//!             | [2: first id | highest deleted id | entries added] | count | group* | [4: producers]
//! group     = name | last id | [2: entries read] | count | (raw id | time | deliveries)*
//!             | count | consumer* | [5: count | raw id*]
//! consumer  = name | seen: time | [3: active: time] | count | raw id*
//! producers = seconds | entries | count | (name | count | (message | id)*)* | added | duplicates
//! ```
//! An id is two lengths, and a raw id is a u128 BE.

use std::collections::BTreeMap;

use redkite_keyspace::stream::{Group, Id, Producers, Retention};
use redkite_keyspace::{Limits, Stream, Value};

use super::stream_node;
use super::tag::{STREAM_1, STREAM_2, STREAM_3, STREAM_4, STREAM_5};
use crate::error::Result;
use crate::wire::{Input, Output, saturated};

/// Stands for an unknown count of entries read.
const UNKNOWN: u64 = u64::MAX;
/// Stands for the time of something that has not happened.
const NEVER: i64 = -1;

/// The oldest encoding that loses nothing of `stream`, from the one that Valkey has too.
pub(super) fn tag_for(stream: &Stream) -> u8 {
    let Producers { retention, added, duplicates, .. } = &stream.producers;
    if stream.groups.iter().any(|(_, group)| group.released_len() > 0) {
        STREAM_5
    } else if *retention != Retention::default()
        || (*added, *duplicates) != (0, 0)
        || !stream.producers.is_empty()
    {
        STREAM_4
    } else {
        STREAM_3
    }
}

/// As [`tag_for`], from the very first encoding.
pub(super) fn oldest_tag_for(stream: &Stream) -> u8 {
    let (log, tag) = (&stream.log, tag_for(stream));
    if tag > STREAM_3 || stream.groups.iter().any(|(_, group)| group.consumer_count() > 0) {
        tag
    } else if stream.groups.iter().next().is_some()
        || (log.entries_added, log.max_deleted_id) != (log.len() as u64, Id::MIN)
    {
        STREAM_2
    } else {
        STREAM_1
    }
}

pub(super) fn write(out: &mut Output<'_>, stream: Stream, tag: u8) {
    let Stream { log, groups, producers, .. } = stream;
    let (last_id, more_ids) = (log.last_id(), [log.first_id(), log.max_deleted_id]);
    let (len, entries_added) = (log.len(), log.entries_added);
    out.count(log.run_count());
    log.drain(|entries| {
        let (base, node) = stream_node::pack(entries);
        out.string(&raw(base));
        out.string(&node);
    });
    out.count(len);
    write_id(out, last_id);
    if tag >= STREAM_2 {
        more_ids.into_iter().for_each(|id| write_id(out, id));
        out.length(entries_added);
    }
    out.count(groups.len());
    for (name, group) in groups.iter() {
        out.string(name);
        write_group(out, group, tag);
    }
    if tag >= STREAM_4 {
        write_producers(out, &producers);
    }
}

fn write_group(out: &mut Output<'_>, group: &Group, tag: u8) {
    write_id(out, group.last_delivered);
    if tag >= STREAM_2 {
        out.length(group.entries_read.unwrap_or(UNKNOWN));
    }
    out.count(group.pending_len());
    for (id, pending) in group.pending_from(Id::MIN) {
        out.bytes(&raw(id));
        out.time(pending.delivered_at);
        out.length(pending.deliveries);
    }
    out.count(group.consumer_count());
    for (name, consumer) in group.consumers() {
        out.string(name);
        out.time(consumer.seen_at);
        if tag >= STREAM_3 {
            out.time(consumer.active_at.unwrap_or(NEVER));
        }
        out.count(consumer.pending_len());
        consumer.pending_from(Id::MIN).for_each(|id| out.bytes(&raw(id)));
    }
    if tag >= STREAM_5 {
        out.count(group.released_len());
        group.pending_by_age().take(group.released_len()).for_each(|(id, _)| out.bytes(&raw(id)));
    }
}

fn write_producers(out: &mut Output<'_>, producers: &Producers) {
    out.length(producers.retention.seconds);
    out.count(producers.retention.entries);
    out.count(producers.len());
    for (name, producer) in producers.iter() {
        out.string(name);
        out.count(producer.record_count());
        for (message, id) in producer.records() {
            out.string(message);
            write_id(out, id);
        }
    }
    out.length(producers.added);
    out.length(producers.duplicates);
}

pub(super) fn read(input: &mut Input<'_>, tag: u8, limits: &Limits) -> Result<Value> {
    let (mut stream, mut scratch) = (Stream::default(), Vec::new());
    for _ in 0..input.length()? {
        let base = input.string(&mut scratch)?.try_into().ok().map(from_raw);
        let node = input.string(&mut scratch)?;
        let unpacked = base.and_then(|base| stream_node::unpack(base, node, &mut stream, limits));
        input.require(unpacked.is_some(), "a stream's entries are malformed")?;
    }
    let (len, last_id) = (input.length()?, read_id(input)?);
    let agrees = len == stream.len() as u64 && stream.log.set_last_id(last_id).is_ok();
    input.require(agrees, "a stream's length or last id disagrees with its entries")?;
    if tag >= STREAM_2 {
        let _first_id = read_id(input)?;
        stream.log.max_deleted_id = read_id(input)?;
        stream.log.entries_added = read_counter(input)?.max(len);
    }
    for _ in 0..input.length()? {
        let (name, mut group) = (input.owned_string()?, read_group(input, tag)?);
        if tag < STREAM_2 {
            group.estimate_entries_read(&stream.log);
        }
        input.require(stream.groups.insert(&name, group), "a stream's group comes twice")?;
    }
    if tag >= STREAM_4 {
        stream.producers = read_producers(input)?;
    } else {
        stream.producers.retention =
            Retention { seconds: limits.stream_idmp_seconds, entries: limits.stream_idmp_entries };
    }
    Ok(stream.into())
}

fn read_group(input: &mut Input<'_>, tag: u8) -> Result<Group> {
    const DISAGREE: &str = "a group and its consumers disagree on what is pending";
    let last_delivered = read_id(input)?;
    let entries_read = if tag >= STREAM_2 { input.length()? } else { UNKNOWN };
    let mut group = Group::new(last_delivered, i64::try_from(entries_read).ok().map(|n| n as u64));
    let mut unowned = BTreeMap::new();
    for _ in 0..input.length()? {
        let (id, delivery) = (from_raw(input.array()?), (input.time()?, input.length()?));
        input.require(unowned.insert(id, delivery).is_none(), DISAGREE)?;
    }
    let (mut names, mut owned) = (Vec::new(), Vec::new());
    for _ in 0..input.length()? {
        let (name, seen_at) = (input.owned_string()?, input.time()?);
        let active_at = if tag >= STREAM_3 { input.time()? } else { seen_at };
        input.require(group.add_consumer(&name, seen_at), "a group's consumer comes twice")?;
        if let Some(consumer) = group.consumer_mut(&name) {
            consumer.active_at = Some(active_at).filter(|&time| time != NEVER);
        }
        for _ in 0..input.length()? {
            let pending = unowned.remove_entry(&from_raw(input.array()?));
            owned.push((pending.ok_or_else(|| input.damaged(DISAGREE))?, names.len()));
        }
        names.push(name);
    }
    // Entries delivered in the same millisecond are claimed in the order of their assignment.
    owned.sort_unstable();
    for ((id, (delivered_at, deliveries)), owner) in owned {
        group.assign(id, &names[owner], delivered_at, deliveries);
    }
    for _ in 0..if tag >= STREAM_5 { input.length()? } else { 0 } {
        let pending = unowned.remove_entry(&from_raw(input.array()?));
        let (id, (_, deliveries)) = pending.ok_or_else(|| input.damaged(DISAGREE))?;
        group.release(id, deliveries);
    }
    input.require(unowned.is_empty(), DISAGREE)?;
    Ok(group)
}

fn read_producers(input: &mut Input<'_>) -> Result<Producers> {
    let (seconds, entries) = (input.length()?, saturated(input.length()?));
    let is_valid = (1..=Retention::MAX_SECONDS).contains(&seconds)
        && (1..=Retention::MAX_ENTRIES).contains(&entries);
    input.require(is_valid, "a stream's limits on idempotent ids are out of range")?;
    let mut producers = Producers::default();
    producers.retention = Retention { seconds, entries };
    for _ in 0..input.length()? {
        let name = input.owned_string()?;
        for _ in 0..input.length()? {
            producers.record(&name, &input.owned_string()?, read_id(input)?);
        }
    }
    (producers.added, producers.duplicates) = (read_counter(input)?, read_counter(input)?);
    Ok(producers)
}

/// Reads a counter, which stops at the highest number that a reply can hold.
fn read_counter(input: &mut Input<'_>) -> Result<u64> {
    Ok(input.length()?.min(i64::MAX as u64))
}

fn write_id(out: &mut Output<'_>, id: Id) {
    out.length(id.ms);
    out.length(id.seq);
}

fn read_id(input: &mut Input<'_>) -> Result<Id> {
    Ok(Id::new(input.length()?, input.length()?))
}

fn raw(id: Id) -> [u8; 16] {
    u128::from(id).to_be_bytes()
}

fn from_raw(bytes: [u8; 16]) -> Id {
    u128::from_be_bytes(bytes).into()
}
