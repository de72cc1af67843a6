//! What `min-replicas-to-ack` promises of a takeover, in the cases that chance would seldom reach.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use redkite_harness::cluster::{Redirect, View, wait_for};
use redkite_harness::{Etcd, Signal, Value};

use super::data::{SLOT_OF_B, expect, open_migration};
use super::shard::Shard;
use super::{ONE_ACK, SHORT_LEASE, Subject, with_logs};

fn shard(subject: &Subject, replicas: usize, settings: &[&str]) -> Result<Shard> {
    Shard::start(subject, Etcd::start(1)?, replicas, &[SHORT_LEASE, ONE_ACK, settings].concat())
}

/// The primary is offered 40 MB, far more than the sockets to a stopped replica can hold.
pub fn stopped_replica(subject: &Subject) -> Result<()> {
    shard(subject, 1, &[])?.check(|shard| {
        let value = "v".repeat(100_000);
        let offer = |shard: &Shard, keys: std::ops::Range<usize>| {
            let port = shard.port(0);
            thread::scope(|scope| {
                let writers: Vec<_> = (keys.map(|n| format!("key{n}")))
                    .map(|key| {
                        let command = format!("SET {key} {value}");
                        scope.spawn(move || expect(port, &command, "+OK").is_ok().then_some(key))
                    })
                    .collect();
                Vec::from_iter(writers.into_iter().filter_map(|writer| writer.join().ok()?))
            })
        };
        let mut acknowledged = offer(shard, 0..20);
        ensure!(!acknowledged.is_empty(), "no write was acknowledged with the replica running");
        shard.node(1).signal(Signal::STOP)?;
        acknowledged.extend(offer(shard, 20..420));
        shard.node(0).kill()?;
        shard.node(1).signal(Signal::CONT)?;
        shard.await_successor(0)?;
        acknowledged.iter().try_for_each(|key| {
            wait_for(key, || expect(shard.port(1), &format!("STRLEN {key}"), "100000"))
        })
    })
}

/// The only replica with the last write is out of reach, and the primary is back with nothing.
pub fn waits_for_the_member(subject: &Subject) -> Result<()> {
    shard(subject, 2, &[])?.check(|shard| {
        shard.cut_from_peers(2);
        wait_for("a write", || expect(shard.port(0), "SET k last", "+OK"))?;
        shard.node(1).signal(Signal::STOP)?;
        shard.node(0).restart()?;
        shard.mend();
        // Twice the lease, and so past any takeover that was going to happen.
        thread::sleep(Duration::from_secs(6));
        [0, 2].into_iter().try_for_each(|node| expect(shard.port(node), "GET k", "(error) "))?;
        shard.node(1).signal(Signal::CONT)?;
        expect(shard.port(shard.settle()?), "GET k", "\"last\"")
    })
}

/// A dead replica leaves the set, so that the other can take over alone.
pub fn set_shrinks(subject: &Subject) -> Result<()> {
    shard(subject, 2, &[])?.check(|shard| {
        shard.node(1).kill()?;
        wait_for("the set to shrink", || {
            let key = format!("get /redkite/nodes/{} --print-value-only", shard.id(0)?);
            let record: serde_json::Value = serde_json::from_str(&shard.etcd().control(&key)?)?;
            let members = record["in_sync"]["members"].as_object();
            ensure!(members.is_some_and(|members| members.len() == 1), "the record is {record}");
            Ok(())
        })?;
        wait_for("a write", || expect(shard.port(0), "SET k last", "+OK"))?;
        shard.node(0).kill()?;
        shard.await_successor(0)?;
        wait_for("a read", || expect(shard.port(2), "GET k", "\"last\""))?;
        shard.node(1).restart()?;
        wait_for("writes to resume", || expect(shard.port(2), "SET k next", "+OK"))
    })
}

/// The old primary believes in its lease for seconds yet, and must not show the old value.
pub fn no_stale_read(subject: &Subject) -> Result<()> {
    shard(subject, 2, &["--cluster-node-timeout", "12000"])?.check(|shard| {
        expect(shard.port(0), "SET k old", "+OK")?;
        shard.cut_from_etcd(0);
        shard.cut_from_peers(0);
        shard.revoke_lease(&shard.id(0)?)?;
        let heir = shard.await_successor(0)?;
        wait_for("a write", || expect(shard.port(heir), "SET k new", "+OK"))?;
        let reply = shard.connect(0)?.call(["GET", "k"]);
        ensure!(!matches!(reply, Ok(Value::Bulk(_))), "the old primary answered {reply:?}");
        Ok(())
    })
}

/// A client must not be sent after a key while the replica that could take over still has it.
pub fn no_early_redirect(subject: &Subject) -> Result<()> {
    let settings = ["--min-replicas-to-ack", "1", "--replica-ack-timeout", "4000"];
    with_logs(subject.cluster(1, &settings)?, |cluster| {
        let view = View::of(cluster.admin().port)?;
        let (source, target) = (view.owner(SLOT_OF_B)?, view.owner(16_383)?);
        wait_for("a write", || expect(source.port, "SET {b} old", "+OK"))?;
        wait_for("a write", || expect(target.port, "SET {a} any", "+OK"))?;
        let (mut early, mut late) =
            (cluster.node(source.port)?.connect()?, cluster.node(source.port)?.connect()?);
        let replica = cluster.node(view.replica_of(source)?.port)?;
        replica.signal(Signal::STOP)?;
        thread::scope(|scope| {
            let migration = scope.spawn(|| open_migration(source, target, &["{b}".into()]));
            let count = format!("CLUSTER COUNTKEYSINSLOT {SLOT_OF_B}");
            wait_for("the key to leave", || expect(source.port, &count, "0"))?;
            // The first waits until the timeout closes it, and the second comes after that.
            for client in [&mut early, &mut late] {
                let reply = client.call(["SET", "{b}", "new"]).ok();
                ensure!(reply.as_ref().and_then(Redirect::of).is_none(), "it gave {reply:?}");
            }
            ensure!(migration.join().is_ok_and(|it| it.is_err()), "MIGRATE was acknowledged");
            Ok(())
        })?;
        replica.signal(Signal::CONT)?;
        wait_for("the redirect", || expect(source.port, "GET {b}", "(error) ASK "))
    })
}
