//! Going on with a stream after a restart, from the place that the data files record.
//!
//! A stream's ID and an offset must name one state of the data for ever. A primary that crashed may
//! have sent its replicas more than it saved, so it never adds to a restored stream: it branches
//! first. A replica at the very offset then resumes, and one that is further on does not.

use redkite_engine::Core;
use redkite_persistence::StreamPlace;
use redkite_replication::{History, StreamId};

use super::{Replication, new_id};

impl Replication {
    /// Where the data stands, if it is part of a stream. The finished effects must have been
    /// appended.
    pub(crate) fn place(&self, core: &Core) -> Option<StreamPlace> {
        self.history.backlog()?;
        let effects = &core.store.effects;
        // With none selected, the stream's next command is a SELECT.
        let db = if self.is_replica { self.stream_db } else { effects.selected().unwrap_or(0) };
        let place = StreamPlace::new(*self.history.id().as_bytes(), self.history.offset(), db);
        (effects.pending_len() == effects.finished().len()).then_some(place)
    }

    /// Takes the last place that the loaded files record. The data is there if it `is_exact`, and
    /// otherwise further on.
    pub(crate) fn restore(&mut self, core: &Core, place: StreamPlace, is_exact: bool) {
        let Some(id) = StreamId::parse(&place.id) else { return };
        self.loaded_position = Some((id, place.offset));
        if is_exact && place.database < core.store.keyspace.databases().len() {
            tracing::info!("The data is at offset {} of replication stream {id}", place.offset);
            (self.history, self.stream_db) = (History::recording(id, place.offset), place.database);
            (self.is_restored, self.needed_backlog_at) = (!self.is_replica, core.now());
        }
    }

    /// The stream that the data files came from, and an offset that their data had reached.
    pub(crate) fn loaded_position(&self) -> Option<(StreamId, u64)> {
        self.loaded_position
    }

    /// Whether this is a primary whose data is still just as it was loaded, under the old ID. It
    /// could itself resume as a replica.
    pub(crate) fn is_restored(&self) -> bool {
        self.is_restored
    }

    /// Call it before a primary adds to its stream, or names it to a replica.
    #[inline]
    pub fn take_over_stream(&mut self) {
        if std::mem::take(&mut self.is_restored) {
            self.history.branch(new_id());
        }
    }
}
