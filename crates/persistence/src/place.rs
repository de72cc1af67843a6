//! Where in a replication stream some saved data stands.

use std::collections::BTreeMap;

use redkite_protocol::parse_i64;

/// The attributes that Redis and Valkey use too.
pub(crate) const ID: &str = "repl-id";
const OFFSET: &str = "repl-offset";
const DATABASE: &str = "repl-stream-db";

/// One exact state of the data, from which a replica or a primary can go on after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamPlace {
    /// The stream's name, in hex digits.
    pub id: [u8; 40],
    /// How many of its bytes the data reflects.
    pub offset: u64,
    /// The database that it has selected there.
    pub database: usize,
}

impl StreamPlace {
    /// The place `offset` bytes along stream `id`.
    pub fn new(id: [u8; 40], offset: u64, database: usize) -> Self {
        Self { id, offset, database }
    }

    pub(crate) fn parse(id: &[u8], offset: &[u8], database: &[u8]) -> Option<Self> {
        let (offset, database) = (parse_i64(offset)?, parse_i64(database)?);
        Some(Self::new(id.try_into().ok()?, offset.try_into().ok()?, database.try_into().ok()?))
    }

    pub(crate) fn from_attributes(attributes: &BTreeMap<Vec<u8>, Vec<u8>>) -> Option<Self> {
        let [id, offset, database] = [ID, OFFSET, DATABASE].map(|it| attributes.get(it.as_bytes()));
        Self::parse(id?, offset?, database?)
    }

    pub(crate) fn attributes(self) -> [(&'static str, Vec<u8>); 3] {
        let [offset, database] = [self.offset, self.database as u64].map(|it| it.to_string());
        [(DATABASE, database.into()), (ID, self.id.into()), (OFFSET, offset.into())]
    }
}
