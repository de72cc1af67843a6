//! What a cluster's in-sync set needs of replication: who each replica is, and a link that stops.

use redkite_cluster::Process;
use redkite_engine::{ClientId, Core};
use redkite_replication::StreamId;

use super::Replication;

/// This node as a replica in a cluster.
#[derive(Default)]
pub(crate) struct Membership {
    /// How it names itself to its primary.
    pub process: Option<Process>,
    pub stands_still: bool,
}

impl Replication {
    pub(crate) fn stream_id(&self) -> StreamId {
        self.history.id()
    }

    /// The replicas that have named themselves, and how much each has acknowledged.
    pub(crate) fn members(&self) -> impl Iterator<Item = (Process, ClientId, u64)> {
        let replicas = self.replicas.all.iter();
        replicas.filter_map(|it| Some((it.traits.process?, it.client, it.follower.applied()?)))
    }

    /// While it stands still, a replica neither applies nor acknowledges anything.
    pub(crate) fn stand_still(&mut self, core: &mut Core, stands_still: bool) {
        self.membership.stands_still = stands_still;
        if let Some(mut link) = self.link.take_if(|_| stands_still) {
            link.hang_up(self, core);
            self.link = Some(link);
        }
    }
}
