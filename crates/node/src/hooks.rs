//! Where the engine meets the node's parts. Each hook only passes the call on.

use std::io;
use std::path::Path;

use redkite_commands::{CommandError, Family, Outcome, Spec};
use redkite_engine::config::Config;
use redkite_engine::{ClientId, Core, Host, HostRun, Info};
use redkite_persistence::dump;
use redkite_protocol::{Reply, Request};

use crate::gate::Feed;
use crate::load::Load;
use crate::worker::Patience;
use crate::{NodeHost, commands, text_file};

impl Host for NodeHost {
    fn now_micros(&self) -> i64 {
        self.clock.now_micros()
    }

    #[inline]
    fn nanos(&self) -> u64 {
        self.clock.nanos()
    }

    fn commands() -> &'static [Family<HostRun<Self>>] {
        commands::FAMILIES
    }

    fn info(&self, core: &Core, section: &str, info: &mut Info) {
        match section {
            "stats" => {
                info.field("migrate_cached_sockets", self.migration_links.len());
                self.gate.info(core, info);
            }
            "persistence" => {
                Load::info(self.load.as_ref(), core, info);
                self.storage.info(core, info);
            }
            "cluster" => self.cluster.iter().for_each(|cluster| cluster.info(info)),
            "memory" => self.storage.freer.info(info),
            _ => {}
        }
        self.replication.info(core, section, info);
    }

    fn apply_config(&mut self, core: &mut Core, old: &Config) -> Result<(), String> {
        let change = self.storage.prepare(core, old, self.load.is_some())?;
        (self.on_config)(old, core.config())?;
        self.pass_on_effects(core);
        self.storage.apply(core, change);
        self.cluster.iter_mut().for_each(|cluster| cluster.reconfigure(old, core.config()));
        self.publish_status(core);
        Ok(())
    }

    fn rewrite_config(&mut self, core: &Core) -> Result<(), String> {
        let mut config = core.config().clone();
        // In a cluster, etcd says whom to follow.
        config.replicaof.take_if(|_| config.cluster_enabled);
        let path = config.file.as_ref().ok_or("ERR The server is running without a config file")?;
        let old = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            old => old,
        };
        old.and_then(|old| text_file::replace(path, &config.rewrite(&old)))
            .map_err(|error| format!("ERR Rewriting config file: {error}"))
    }

    fn reset_stats(&mut self) {
        self.storage.reset_stats();
        self.replication.reset_stats();
        self.gate.reset_stats();
    }

    #[inline]
    fn route(&mut self, core: &mut Core, requests: &[(&Spec, Request<'_>)]) -> Outcome {
        let routed = self.cluster.as_mut().map_or(Ok(()), |cluster| cluster.route(core, requests));
        if let Err(redirect) = routed {
            self.hold_redirect(core, &redirect);
            return Err(self.gate.vet_redirect(redirect));
        }
        self.gate.check(requests)
    }

    fn write_position(&self, core: &Core) -> u64 {
        self.storage.log.appended() + core.store.effects.pending_len() as u64
    }

    fn wait_ended(&mut self, _: &mut Core, client: ClientId, out: &mut Reply) {
        self.surveys.forget(client);
        if !self.cluster.as_mut().is_some_and(|cluster| cluster.give_up(client, out)) {
            let feed = Feed { storage: &self.storage, replication: &self.replication };
            self.waits.give_up(client, feed, out);
        }
    }

    fn client_closed(&mut self, _: &mut Core, client: ClientId) {
        self.waits.forget(client);
        self.replication.client_closed(client);
        self.surveys.forget(client);
    }

    fn published(&mut self, core: &mut Core, request: Request<'_>) {
        self.replication.published(core, request);
        self.cluster.iter_mut().for_each(|it| it.published(core, &self.dialer, request));
    }

    fn busy_tick(&mut self, core: &mut Core) {
        self.storage.is_mid_script = true;
        self.cluster.iter().for_each(|cluster| cluster.pulse());
        self.commit(core, Patience::Poll);
    }

    fn encode_functions(&self, sources: &[&[u8]]) -> Option<Vec<u8>> {
        Some(dump::serialize_libraries(sources))
    }

    fn decode_functions(&self, payload: &[u8]) -> Result<Vec<Vec<u8>>, CommandError> {
        dump::deserialize_libraries(payload).map_err(commands::payload_error)
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        std::fs::read(path)
    }

    fn write_file(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        text_file::replace(path, contents)
    }
}
