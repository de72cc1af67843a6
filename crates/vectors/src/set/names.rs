//! A set's members apart from their vectors: by id, and in the order of their names.

use redkite_pages::{Block, PagedVec, Sequence};

/// What is known of a member. Its bytes are its name and then its attributes.
pub(super) type Record = Block<Header>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    name_len: usize,
    pub norm: f32,
    pub range: f32,
}

pub(super) fn record(name: &[u8], attributes: &[u8], norm: f32, range: f32) -> Record {
    let header = Header { name_len: name.len(), norm, range };
    let mut record = Block::with_bytes(header, name, name.len() + attributes.len(), 0);
    record.make_mut().1[name.len()..].copy_from_slice(attributes);
    record
}

/// The name and the attributes.
pub(super) fn parts(record: &Record) -> (&[u8], &[u8]) {
    record.bytes().split_at(record.header().name_len)
}

#[derive(Clone, Debug)]
pub(super) struct Names {
    records: PagedVec<Record>,
    sorted: Sequence<Vec<u32>>,
    record_bytes: usize,
    with_attributes: usize,
}

impl Names {
    pub fn new() -> Self {
        let (records, sorted) = (PagedVec::new(), Sequence::new(Vec::new()));
        Self { records, sorted, record_bytes: 0, with_attributes: 0 }
    }

    pub fn heap_bytes(&self) -> usize {
        self.records.heap_bytes() + self.sorted.heap_bytes() + self.record_bytes
    }

    pub fn with_attributes(&self) -> usize {
        self.with_attributes
    }

    pub fn record(&self, id: u32) -> &Record {
        &self.records[id as usize]
    }

    /// How many names come before `name`.
    pub fn rank(&self, name: &[u8]) -> usize {
        self.sorted.partition_point(|&id| parts(self.record(id)).0 < name)
    }

    pub fn at(&self, rank: usize) -> Option<u32> {
        self.sorted.get(rank).copied()
    }

    pub fn find(&self, name: &[u8]) -> Option<u32> {
        self.at(self.rank(name)).filter(|&id| parts(self.record(id)).0 == name)
    }

    /// Adds a record with a new name, or replaces the record of a name that has this id.
    pub fn put(&mut self, id: u32, record: Record) {
        if self.take_record(id).is_none() {
            self.sorted.insert(self.rank(parts(&record).0), id);
        }
        self.record_bytes += record.heap_bytes();
        self.with_attributes += usize::from(!parts(&record).1.is_empty());
        self.records.set(id as usize, record);
    }

    pub fn remove(&mut self, id: u32) {
        self.sorted.remove(self.rank(parts(self.record(id)).0));
        self.take_record(id);
    }

    fn take_record(&mut self, id: u32) -> Option<Record> {
        let record = self.records.take(id as usize)?;
        self.record_bytes -= record.heap_bytes();
        self.with_attributes -= usize::from(!parts(&record).1.is_empty());
        Some(record)
    }
}
