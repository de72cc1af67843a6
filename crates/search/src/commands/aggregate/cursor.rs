//! The rows of an aggregation, waiting to be read.

use std::collections::VecDeque;

use redkite_protocol::Reply;

use super::run::{Record, record_bytes};
use crate::commands::envelope::{self, Warnings};

/// The results of an aggregation WITHCURSOR, for [`Catalog::open_cursor`](crate::Catalog::open_cursor).
pub struct Cursor {
    records: VecDeque<Record>,
    total: usize,
    warnings: Warnings,
    bytes: usize,
    /// The rows in each batch.
    pub(crate) batch: usize,
    pub(crate) max_idle: u64,
}

impl Cursor {
    pub(super) fn new((records, total): (VecDeque<Record>, usize), warnings: Warnings) -> Self {
        let bytes = records.iter().map(record_bytes).sum();
        Self { records, total, warnings, bytes, batch: usize::MAX, max_idle: 0 }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.records.is_empty()
    }

    pub(crate) fn write_batch(&mut self, out: &mut Reply) {
        let len = self.batch.min(self.records.len());
        envelope::open(out, self.total, len, 1);
        for record in self.records.drain(..len) {
            if out.is_resp3() {
                out.map(2);
                out.simple("extra_attributes");
            }
            write_record(&record, out);
            envelope::end_result(out);
            self.bytes -= record_bytes(&record);
        }
        envelope::close(out, self.warnings);
    }
}

pub(in crate::commands) fn write_record(record: &Record, out: &mut Reply) {
    out.map(record.len());
    for (name, value) in record {
        out.bulk(name);
        value.write(out);
    }
}
