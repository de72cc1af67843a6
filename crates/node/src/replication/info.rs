//! INFO and ROLE, in the words that Sentinel and clients parse.

use redkite_engine::config::Primary;
use redkite_engine::{Core, Info};
use redkite_protocol::Reply;
use redkite_replication::{Phase, StreamId};

use super::Replication;
use super::link::{Link, Stage};

impl Replication {
    pub(crate) fn info(&self, core: &Core, section: &str, info: &mut Info) {
        let stats = &self.replicas.stats;
        match section {
            "replication" => {
                match core.config().replicaof.as_ref().zip(self.link.as_ref()) {
                    Some((primary, link)) => self.write_link(core, primary, link, info),
                    None => info.field("role", "master"),
                }
                self.write_replicas(core, info);
                self.write_history(core, info);
            }
            "stats" => {
                info.field("sync_full", stats.full_syncs);
                info.field("sync_partial_ok", stats.partial_syncs);
                info.field("sync_partial_err", stats.refused_partial_syncs);
                info.field("total_net_repl_input_bytes", stats.bytes_received);
                info.field("total_net_repl_output_bytes", stats.bytes_sent);
            }
            "memory" => {
                info.field("mem_replication_backlog", core.process.host_bytes);
                info.field("mem_total_replication_buffers", self.backlog_bytes());
            }
            _ => {}
        }
    }

    fn write_link(&self, core: &Core, primary: &Primary, link: &Link, info: &mut Info) {
        let (config, connection) = (core.config(), link.connection.as_ref());
        let seconds_since = |time: Option<i64>| time.map_or(-1, |time| (core.now() - time) / 1000);
        let heard_at = connection.filter(|_| link.is_up()).map(|connection| connection.heard_at);
        let unrecorded = link.stream().map_or(0, |stream| stream.inbox.unrecorded());
        let sync = connection.and_then(|connection| match connection.stage {
            Stage::Syncing { total_bytes } => Some((total_bytes, connection.progress.bytes())),
            _ => None,
        });
        info.field("role", "slave");
        info.field("master_host", &primary.host);
        info.field("master_port", primary.port);
        info.field("master_link_status", if link.is_up() { "up" } else { "down" });
        info.field("master_last_io_seconds_ago", seconds_since(heard_at));
        info.field("master_sync_in_progress", u8::from(sync.is_some()));
        info.field("slave_read_repl_offset", self.offset() + unrecorded as u64);
        info.field("slave_repl_offset", self.offset());
        if let Some((total, read)) = sync {
            info.field("master_sync_total_bytes", total.unwrap_or(0));
            info.field("master_sync_read_bytes", read);
        }
        if !link.is_up() {
            info.field("master_link_down_since_seconds", seconds_since(link.down_since));
        }
        if let Some(error) = &link.last_error {
            info.field("master_link_last_error", error);
        }
        info.field("master_total_sync_attempts", link.attempts);
        info.field("slave_priority", config.replica_priority);
        info.field("slave_read_only", u8::from(config.replica_read_only));
        info.field("replica_announced", u8::from(config.replica_announced));
    }

    fn write_replicas(&self, core: &Core, info: &mut Info) {
        info.field("connected_slaves", self.replicas.all.len());
        if let Some(good) = self.good_replicas(core) {
            info.field("min_slaves_good_slaves", good);
        }
        for (index, replica) in self.replicas.all.iter().enumerate() {
            let (ip, port, follower) = (&replica.ip, replica.traits.port, &replica.follower);
            let state = match follower.phase() {
                Phase::Queued => "wait_bgsave",
                Phase::Snapshot | Phase::Loading => "send_bulk",
                Phase::Streaming => "online",
            };
            let (offset, lag) = (follower.applied().unwrap_or(0), follower.lag(core.now()));
            let line = format_args!("ip={ip},port={port},state={state},offset={offset},lag={lag}");
            info.field(format_args!("slave{index}"), line);
        }
        if let Some(error) = &self.replicas.last_error {
            info.field("replica_last_error", error);
        }
    }

    fn write_history(&self, core: &Core, info: &mut Info) {
        let (parent, backlog) = (self.history.parent(), self.history.backlog());
        // Writes of this very turn are about to join the stream.
        let pending = if self.is_listening() { core.store.effects.finished().len() } else { 0 };
        info.field("master_failover_state", self.failover_state());
        info.field("master_replid", self.history.id());
        info.field("master_replid2", parent.map_or(StreamId::NONE, |(id, _)| id));
        info.field("master_repl_offset", self.offset() + pending as u64);
        info.field("second_repl_offset", parent.map_or(-1, |(_, offset)| i128::from(offset) + 1));
        info.field("repl_backlog_active", u8::from(backlog.is_some()));
        info.field("repl_backlog_size", core.config().repl_backlog_size);
        info.field("repl_backlog_first_byte_offset", backlog.map_or(0, |it| it.start() + 1));
        info.field("repl_backlog_histlen", self.backlog_bytes() + pending);
    }

    pub fn write_role(&self, core: &Core, out: &mut Reply) {
        if let Some((primary, link)) = core.config().replicaof.as_ref().zip(self.link.as_ref()) {
            out.array(5);
            out.bulk(b"slave");
            out.bulk(primary.host.as_bytes());
            out.integer(primary.port.into());
            out.bulk(match link.connection.as_ref().map(|connection| &connection.stage) {
                None => b"connect",
                Some(Stage::Connecting) => b"connecting",
                Some(Stage::Handshake) => b"handshake",
                Some(Stage::Syncing { .. }) => b"sync",
                Some(Stage::Streaming(_)) => b"connected",
            });
            return out.integer(if link.is_up() { self.offset() as i64 } else { -1 });
        }
        out.array(3);
        out.bulk(b"master");
        out.integer(self.offset() as i64);
        out.array(self.replicas.online().count());
        for replica in self.replicas.all.iter().filter(|it| it.follower.phase() == Phase::Streaming)
        {
            out.array(3);
            out.bulk(replica.ip.as_bytes());
            out.bulk_integer(replica.traits.port.into());
            out.bulk_integer(replica.follower.applied().unwrap_or(0) as i64);
        }
    }
}
