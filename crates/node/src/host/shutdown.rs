//! Stopping with the data safe.

use redkite_commands::CommandError;
use redkite_engine::config::ShutdownFlags;
use redkite_engine::{ClientId, Core};

use crate::{NodeError, NodeHost};

pub(crate) const SHUTDOWN_FAILED: CommandError =
    CommandError::new("ERR Errors trying to SHUTDOWN. Check logs.");

/// A shutdown that holds back writes while replicas catch up.
pub(crate) struct Stopping {
    flags: ShutdownFlags,
    deadline: i64,
    /// The clients that asked for it.
    pub(crate) clients: Vec<ClientId>,
}

impl NodeHost {
    /// Shuts down now, or starts to wait for replicas.
    pub(crate) fn shut_down(
        &mut self,
        core: &mut Core,
        flags: ShutdownFlags,
    ) -> Result<(), NodeError> {
        self.pass_on_effects(core);
        let timeout = core.config().shutdown_timeout as i64 * 1000;
        // Nothing ticks while a script overruns, so no wait could end.
        let may_wait = !flags.now && timeout > 0 && !self.storage.is_mid_script;
        if !may_wait || !self.replication.has_laggards(self.storage.log.appended()) {
            return self.stop(core, flags).inspect_err(|_| _ = self.abort_shutdown(core));
        }
        tracing::info!("Waiting for replicas before shutting down");
        let deadline = core.now() + timeout;
        self.stopping.get_or_insert(Stopping { flags, deadline, clients: Vec::new() }).flags =
            flags;
        self.replication.ask_for_acknowledgement();
        self.update_hold_on_writes(core);
        Ok(())
    }

    pub(crate) fn advance_shutdown(&mut self, core: &mut Core) {
        let Some(Stopping { flags, deadline, .. }) = self.stopping else { return };
        if self.replication.has_laggards(self.storage.log.appended()) {
            if core.now() < deadline {
                return;
            }
            tracing::warn!("Shutting down although a replica lacks the latest writes");
        }
        if self.stop(core, flags).is_err() {
            self.abort_shutdown(core);
        }
    }

    /// Returns whether a shutdown was waiting.
    pub(crate) fn abort_shutdown(&mut self, core: &mut Core) -> bool {
        let Some(stopping) = self.stopping.take() else { return false };
        for client in stopping.clients {
            core.unpark(client, |out| out.error(SHUTDOWN_FAILED));
        }
        self.update_hold_on_writes(core);
        true
    }

    fn stop(&mut self, core: &mut Core, flags: ShutdownFlags) -> Result<(), NodeError> {
        // Half-loaded data must never replace the files that it came from.
        if self.load.is_none() && !self.is_shut_down {
            let saves = flags.save.unwrap_or(!core.config().save.is_empty());
            self.pass_on_effects(core);
            self.replication.flush(core);
            self.storage.cancel_save(core);
            let logged = self.storage.settle_log(core).map_err(NodeError::Log);
            let saved = if saves { self.storage.save_now(core) } else { Ok(()) };
            match logged.and(saved.map_err(NodeError::File)) {
                Err(error) if flags.force => tracing::warn!("Exiting anyway, after: {error}"),
                Err(error) => {
                    tracing::warn!("Cannot shut down without losing data: {error}");
                    return Err(error);
                }
                Ok(()) => {}
            }
        }
        self.is_shut_down = true;
        self.cluster.iter_mut().for_each(|cluster| cluster.leave(core));
        self.publish_status(core);
        Ok(())
    }
}
