//! `compat cluster`: real nodes and a real etcd, under operators, clients and faults.

mod acknowledged;
mod ailing_etcd;
mod coordination;
mod data;
mod faults;
mod history;
mod linearizable;
mod migration;
mod moving;
mod nemesis;
mod operations;
mod proxy;
mod recorder;
mod redisson;
mod releases;
mod resharder;
mod routing;
mod search;
mod shard;
mod staleness;
mod writers;

use anyhow::{Context, Result};
use pico_args::Arguments;
use redkite_harness::Etcd;
use redkite_harness::cluster::Cluster;

pub(super) use self::resharder::Resharder;
use super::Subject;
use crate::Tally;

/// Short, for the checks that wait for it to pass.
const SHORT_LEASE: &[&str] = &["--cluster-node-timeout", "3000"];
const SHORTEST_LEASE: &[&str] = &["--cluster-node-timeout", "2000"];
const ONE_ACK: &[&str] = &["--min-replicas-to-ack", "1", "--replica-ack-timeout", "2000"];

struct Check {
    name: &'static str,
    run: fn(&Subject) -> Result<()>,
    is_quick: bool,
    /// False if it needs etcd, or a promise that Redis Cluster does not make.
    suits_peers: bool,
}

impl Check {
    const fn new(name: &'static str, run: fn(&Subject) -> Result<()>) -> Self {
        Self { name, run, is_quick: false, suits_peers: true }
    }

    const fn quick(self) -> Self {
        Self { is_quick: true, ..self }
    }

    const fn ours(self) -> Self {
        Self { suits_peers: false, ..self }
    }
}

const CHECKS: &[Check] = &[
    Check::new("lone-node", routing::lone_node).quick().ours(),
    Check::new("redirects", routing::redirects).quick(),
    Check::new("migrate-with-peers", migration::with_peers).quick(),
    Check::new("migrate-over-tls", migration::over_tls).quick(),
    Check::new("migrate-awaits-replicas", migration::awaits_replicas).ours(),
    Check::new("operations", operations::grow_and_shrink).quick(),
    Check::new("search", search::covers_every_shard).quick().ours(),
    Check::new("series", search::labels_cover_every_shard).quick().ours(),
    Check::new("fix", operations::fix),
    Check::new("manual-failover", operations::manual_failover),
    Check::new("etcd-shared", coordination::shared).ours(),
    Check::new("etcd-secure", coordination::secure).ours(),
    Check::new("etcd-outage", coordination::outage).ours(),
    Check::new("etcd-compaction", coordination::compaction).ours(),
    Check::new("etcd-no-quorum", ailing_etcd::no_quorum).quick().ours(),
    Check::new("etcd-hung-member", ailing_etcd::hung_member).ours(),
    Check::new("etcd-no-space", ailing_etcd::no_space).ours(),
    Check::new("etcd-expired-token", ailing_etcd::expired_token).ours(),
    Check::new("etcd-busy-neighbour", ailing_etcd::busy_neighbour).ours(),
    Check::new("stale-out-of-touch", staleness::out_of_touch).ours(),
    Check::new("stale-more-on-disk", staleness::more_on_disk).ours(),
    Check::new("ack-stopped-replica", acknowledged::stopped_replica).quick().ours(),
    Check::new("ack-waits-for-member", acknowledged::waits_for_the_member).ours(),
    Check::new("ack-set-shrinks", acknowledged::set_shrinks).ours(),
    Check::new("ack-no-stale-read", acknowledged::no_stale_read).ours(),
    Check::new("ack-no-early-redirect", acknowledged::no_early_redirect).ours(),
    Check::new("history-short", linearizable::briefly).quick().ours(),
    Check::new("history-finds-loss", linearizable::not_without_acks).quick().ours(),
    Check::new("redisson-finds-overlap", redisson::not_without_acks).ours(),
    Check::new("mixed-releases", releases::side_by_side).ours(),
    Check::new("move-from-redis", moving::from_redis).ours(),
    Check::new("move-from-valkey", moving::from_valkey).quick().ours(),
    Check::new("move-refusals", moving::refusals).ours(),
    Check::new("fault-kill", faults::kill_primary).quick(),
    Check::new("fault-restart", faults::restart_primary).ours(),
    Check::new("fault-pause", faults::pause_primary),
    Check::new("fault-cut-off", faults::cut_off_primary).ours(),
    Check::new("fault-etcd-leader", faults::kill_etcd_leader).ours(),
    Check::new("fault-migration-source", faults::kill_migration_source).ours(),
    Check::new("fault-migration-target", faults::kill_migration_target).ours(),
];

pub fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let only_quick = args.contains("--quick");
    let faults = args.opt_value_from_str("--faults")?;
    let seed = args.opt_value_from_str("--seed")?.unwrap_or(1);
    let prefixes = crate::operands(args)?;
    let is_named = |name: &str| {
        prefixes.is_empty() || prefixes.iter().any(|prefix| name.starts_with(prefix.as_str()))
    };
    let mut tally = Tally::default();
    for check in CHECKS.iter().filter(|check| is_named(check.name)) {
        if (check.is_quick || !only_quick) && (check.suits_peers || subject.is_ours()) {
            tally.add(check.name, (check.run)(subject));
        }
    }
    if !only_quick && subject.is_ours() && is_named("history-long") {
        tally.add("history-long", linearizable::at_length(subject, faults.unwrap_or(200), seed));
    }
    if !only_quick && subject.is_ours() && is_named("redisson-lock") {
        let outcome = redisson::lock_is_exclusive(subject, faults.unwrap_or(50), seed);
        tally.add("redisson-lock", outcome);
    }
    if !only_quick && is_named("clients") {
        let deployment = Arguments::from_vec(vec!["cluster".into()]);
        tally.add("clients", super::clients::run(subject, deployment));
    }
    tally.finish()
}

impl Subject {
    fn is_ours(&self) -> bool {
        self.name == "redkite"
    }

    /// Three primaries with `replicas_each` replicas, and an etcd if the subject uses one.
    pub(super) fn cluster(&self, replicas_each: usize, settings: &[&str]) -> Result<Cluster> {
        let etcd = self.is_ours().then(|| Etcd::start(1)).transpose()?;
        let mut cluster = Cluster::new(&self.program, etcd, settings);
        cluster.create(3, replicas_each)?;
        Ok(cluster)
    }
}

/// Runs `check`, and adds the nodes' logs to a failure.
fn with_logs(mut cluster: Cluster, check: impl FnOnce(&mut Cluster) -> Result<()>) -> Result<()> {
    check(&mut cluster).with_context(|| cluster.logs())
}

fn etcd_of(cluster: &mut Cluster) -> Result<&mut Etcd> {
    cluster.etcd.as_mut().context("this cluster has no etcd")
}

fn first_port(etcd: &Etcd) -> Result<u16> {
    etcd.ports().next().context("etcd has no member")
}
