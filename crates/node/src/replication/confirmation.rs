//! What the gate asks of the replicas.

use redkite_engine::ClientId;
use redkite_replication::Phase;

use super::Replication;

impl Replication {
    pub(crate) fn is_replica(&self) -> bool {
        self.is_replica
    }

    /// How many replicas, `among` those if given, can confirm writes, and have confirmed the ones
    /// up to `position` if given.
    pub(crate) fn voters_at(&self, position: Option<u64>, among: Option<&[ClientId]>) -> usize {
        let offset = position.map(|position| self.positions.offset_of(position));
        let voters = self.replicas.all.iter().filter(|replica| {
            let follower = &replica.follower;
            among.is_none_or(|among| among.contains(&replica.client))
                && follower.phase() == Phase::Streaming
                && follower.acknowledges()
                && follower.applied() >= offset
        });
        // A replica's own replicas follow another's stream.
        if self.is_replica { 0 } else { voters.count() }
    }

    /// The stream from the effects at `position` on, if it is all still known.
    pub(crate) fn stream_since(&self, position: u64) -> Option<Vec<u8>> {
        let (backlog, offset) = (self.history.backlog()?, self.positions.start_of(position)?);
        (offset >= backlog.start()).then(|| backlog.copy_from(offset))
    }
}
