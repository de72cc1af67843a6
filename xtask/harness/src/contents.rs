//! Everything a server holds, read through ordinary commands, to compare with another server.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::{Client, Value, quote};

/// Every key of every database, with its type, deadline and value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents(BTreeMap<(u32, Vec<u8>), Value>);

impl Contents {
    /// Reads it all over a RESP2 connection, which is left on the last database that has keys.
    pub fn read(client: &mut Client) -> Result<Self> {
        let mut contents = BTreeMap::new();
        let info = client.ok(["INFO", "KEYSPACE"])?.text()?;
        for (db, _) in info.lines().filter_map(|line| line.strip_prefix("db")?.split_once(':')) {
            client.ok(["SELECT", db])?;
            let keys = client.ok(["KEYS", "*"])?;
            let keys: Vec<_> = keys.items().iter().map(Value::bytes).collect::<Result<_>>()?;
            for keys in keys.chunks(10_000) {
                for (key, item) in keys.iter().zip(read_items(client, keys)?) {
                    contents.insert((db.parse()?, key.to_vec()), item);
                }
            }
        }
        Ok(Self(contents))
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Calls `change` on every part of every key's `[type, deadline, value, ...]`.
    pub fn visit(&mut self, change: &mut impl FnMut(&mut Value)) {
        self.0.values_mut().for_each(|item| item.visit(change));
    }

    /// The first key that differs, with what `self` and `other` hold there.
    pub fn first_difference(&self, other: &Self) -> Option<(String, Value, Value)> {
        let places: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let place @ (db, key) = places.into_iter().find(|at| self.0.get(at) != other.0.get(at))?;
        let item = |contents: &Self| contents.0.get(place).cloned().unwrap_or(Value::Nil);
        Some((format!("key {} of database {db}", quote(key)), item(self), item(other)))
    }
}

fn read_items(client: &mut Client, keys: &[&[u8]]) -> Result<Vec<Value>> {
    let kinds = client.pipeline(keys.iter().map(|&key| [b"TYPE", key]))?;
    let deadlines = client.pipeline(keys.iter().map(|&key| [b"PEXPIRETIME", key]))?;
    let reads = keys.iter().zip(&kinds).map(|(key, kind)| Ok(read_command(kind.bytes()?, key)));
    let values = client.pipeline(reads.collect::<Result<Vec<_>>>()?)?;
    let items = keys.iter().zip(kinds).zip(deadlines).zip(values);
    items
        .map(|(((key, kind), deadline), mut value)| {
            match kind.bytes()? {
                b"set" => value.sort_elements(),
                b"stream" => value.forget_stream_timing(),
                b"hash" => {
                    value.sort_pairs();
                    let field_deadlines = read_field_deadlines(client, key, &value)?;
                    value = Value::Array(vec![value, field_deadlines]);
                }
                b"string" if value.bytes().is_ok_and(|bytes| bytes.starts_with(b"HYLL")) => {
                    forget_cached_count(&mut value);
                }
                _ => {}
            }
            Ok(Value::Array(vec![kind, deadline, value]))
        })
        .collect()
}

fn read_command<'a>(kind: &[u8], key: &'a [u8]) -> Vec<&'a [u8]> {
    match kind {
        b"string" => vec![b"GET", key],
        b"list" => vec![b"LRANGE", key, b"0", b"-1"],
        b"set" => vec![b"SMEMBERS", key],
        b"hash" => vec![b"HGETALL", key],
        b"zset" => vec![b"ZRANGE", key, b"0", b"-1", b"WITHSCORES"],
        b"stream" => vec![b"XINFO", b"STREAM", key, b"FULL", b"COUNT", b"0"],
        b"ReJSON-RL" => vec![b"JSON.GET", key],
        b"vectorset" => vec![b"VRANGE", key, b"-", b"+"],
        b"MBbloom--" => vec![b"BF.INFO", key],
        b"MBbloomCF" => vec![b"CF.INFO", key],
        b"CMSk-TYPE" => vec![b"CMS.INFO", key],
        b"TopK-TYPE" => vec![b"TOPK.LIST", key, b"WITHCOUNT"],
        b"TDIS-TYPE" => vec![b"TDIGEST.QUANTILE", key, b"0", b"0.5", b"1"],
        b"TSDB-TYPE" => vec![b"TS.RANGE", key, b"-", b"+"],
        b"array" => vec![b"ARSCAN", key, b"0", b"18446744073709551614"],
        _ => vec![b"DUMP", key],
    }
}

fn read_field_deadlines(client: &mut Client, key: &[u8], hash: &Value) -> Result<Value> {
    let count = (hash.items().len() / 2).to_string();
    let mut command = vec![b"HPEXPIRETIME", key, b"FIELDS", count.as_bytes()];
    for field in hash.items().iter().step_by(2) {
        command.push(field.bytes()?);
    }
    client.call(command)
}

/// PFCOUNT keeps its last answer in the header, so reading a HyperLogLog changes those bytes.
fn forget_cached_count(value: &mut Value) {
    if let Value::Bulk(bytes) = value
        && let Some(cached) = bytes.get_mut(8..16)
    {
        cached.fill(0);
    }
}
