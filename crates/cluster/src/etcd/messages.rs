//! etcd's messages as JSON: bytes are base64, 64-bit numbers are strings, and zeros are left out.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn decode(value: &Value) -> String {
    let bytes = BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn number(value: &Value) -> i64 {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or(0)
}

pub(super) fn prefix_range(prefix: &str) -> Value {
    let mut end = prefix.as_bytes().to_vec();
    // UTF-8 has no byte 0xff, so this never carries.
    end.last_mut().into_iter().for_each(|last| *last += 1);
    json!({ "key": encode(prefix), "range_end": encode(end) })
}

/// An operation that counts the keys with a prefix, at a revision or with 0 at the latest.
pub(super) fn count(prefix: &str, revision: i64) -> Value {
    let mut range = prefix_range(prefix);
    (range["count_only"], range["revision"]) = (true.into(), revision.to_string().into());
    json!({ "request_range": range })
}

/// A key as it was written or deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub key: String,
    pub value: Option<String>,
    pub revision: i64,
}

impl Entry {
    pub(super) fn parse(kv: &Value, is_deleted: bool) -> Self {
        Self {
            key: decode(&kv["key"]),
            value: (!is_deleted).then(|| decode(&kv["value"])),
            revision: number(&kv["mod_revision"]),
        }
    }
}

/// Something that must hold for a transaction to go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    /// The key was last written at this revision, or is absent if that is 0.
    WrittenAt(String, i64),
    NotWrittenAfter(String, i64),
    /// The same, of every key that has this prefix.
    NoneWrittenAfter(String, i64),
    Exists(String),
    Holds(String, String),
}

impl Condition {
    /// A linearizable read of the condition's key.
    pub(super) fn read(&self) -> Value {
        json!({ "request_range": { "key": self.to_json()["key"], "count_only": true } })
    }

    pub(super) fn to_json(&self) -> Value {
        let (key, target, result, field, operand) = match self {
            Self::WrittenAt(key, at) => (key, "MOD", "EQUAL", "mod_revision", at.to_string()),
            Self::NotWrittenAfter(key, at) | Self::NoneWrittenAfter(key, at) => {
                (key, "MOD", "LESS", "mod_revision", (at + 1).to_string())
            }
            Self::Exists(key) => (key, "MOD", "GREATER", "mod_revision", "0".into()),
            Self::Holds(key, value) => (key, "VALUE", "EQUAL", "value", encode(value)),
        };
        let mut compare =
            json!({ "key": encode(key), "target": target, "result": result, field: operand });
        if matches!(self, Self::NoneWrittenAfter(..)) {
            compare["range_end"] = prefix_range(key)["range_end"].take();
        }
        compare
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// A `lease` of 0 is none.
    Put {
        key: String,
        value: String,
        lease: i64,
    },
    Delete(String),
}

impl Operation {
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Put { key, value, lease } => json!({ "request_put": {
                "key": encode(key), "value": encode(value), "lease": lease.to_string(),
            }}),
            Self::Delete(key) => json!({ "request_delete_range": { "key": encode(key) } }),
        }
    }
}
