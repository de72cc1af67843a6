//! Holds a redirect back until the replicas know that keys have left.
//!
//! Otherwise a client could be sent to the target with ASK and write there, while a replica that
//! still has the old value takes over here and serves it again. Writes pause only once there is
//! such a redirect to give, so a reshard of keys that nobody is using holds nothing up.

use std::time::Duration;

use redkite_commands::CommandError;
use redkite_engine::Core;

use crate::NodeHost;

/// Deletions that the replicas may not have yet.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    /// Where they end in the feed, once they have been passed on.
    position: Option<u64>,
    /// When the replicas are given up on.
    ends: i64,
    pub pauses_writes: bool,
}

impl NodeHost {
    pub(crate) fn note_migration(&mut self, core: &Core) {
        self.migration_hold = Some(Hold {
            position: None,
            ends: core.now() + REPLICA_PATIENCE.as_millis() as i64,
            pauses_writes: self.migration_hold.is_some_and(|hold| hold.pauses_writes),
        });
    }

    /// While writes are paused, the engine puts off one that would get ASK.
    #[cold]
    pub(crate) fn hold_redirect(&mut self, core: &mut Core, redirect: &CommandError) {
        if let Some(hold) = self.migration_hold.as_mut().filter(|hold| !hold.pauses_writes)
            && redirect.as_str().starts_with("ASK ")
        {
            hold.pauses_writes = true;
            self.replication.ask_for_acknowledgement();
            self.update_hold_on_writes(core);
        }
    }

    /// The effects must have been passed on.
    pub(crate) fn end_migration_hold(&mut self, core: &mut Core) {
        let is_over = |hold: &mut Hold| {
            let position = *hold.position.get_or_insert(self.storage.log.appended());
            core.now() >= hold.ends || !self.replication.has_laggards(position)
        };
        if self.migration_hold.take_if(is_over).is_some_and(|hold| hold.pauses_writes) {
            self.update_hold_on_writes(core);
        }
    }
}

/// The longest that all clients are held up for the sake of either side's replicas.
pub(crate) const REPLICA_PATIENCE: Duration = Duration::from_secs(2);
