//! How nodes use etcd: sharing it, logging in to it, and doing without it.

use anyhow::{Result, ensure};
use redkite_harness::cluster::{Cluster, View, wait_for};
use redkite_harness::{Etcd, Signal, make_certificates};
use tempfile::TempDir;

use super::data::{SLOT_OF_B, Strings, await_log, expect};
use super::proxy::Proxy;
use super::{SHORT_LEASE, Subject, etcd_of, first_port, with_logs};

const DOWN: &str = "(error) CLUSTERDOWN ";
pub const LOGIN: &[&str] = &["--cluster-etcd-user", "kite", "--cluster-etcd-password", "right"];

/// Turns authentication on, with a user for [`LOGIN`] who may touch only the cluster's prefix.
pub fn allow_login(etcd: &Etcd) -> Result<()> {
    let lines = [
        "user add root:unused",
        "user add kite:right",
        "role add nodes",
        "role grant-permission nodes --prefix=true readwrite /redkite/",
        "user grant-role kite nodes",
        "auth enable",
    ];
    lines.into_iter().try_for_each(|line| etcd.control(line).map(drop))
}

/// Two clusters keep apart in one etcd, even if one's prefix starts with the other's.
pub fn shared(subject: &Subject) -> Result<()> {
    let mut etcd = Some(Etcd::start(1)?);
    let mut clusters = Vec::new();
    for prefix in ["/shop", "/shop2"] {
        let mut cluster = Cluster::new(&subject.program, etcd, &["--cluster-etcd-prefix", prefix]);
        cluster.create(3, 0)?;
        let strings = Strings::write(cluster.admin().port, prefix, 100, 0)?;
        etcd = cluster.etcd.take();
        clusters.push((cluster, strings));
    }
    clusters.iter().try_for_each(|(cluster, strings)| {
        cluster.settle().and_then(|()| strings.verify(cluster.admin().port))
    })
}

/// TLS with a client's certificate, and a user who may touch only the cluster's prefix.
pub fn secure(subject: &Subject) -> Result<()> {
    let certificates = TempDir::with_prefix("redkite-")?;
    make_certificates(certificates.path())?;
    let etcd = Etcd::start_secure(certificates.path())?;
    allow_login(&etcd)?;
    let file = |name| certificates.path().join(name).display().to_string();
    let settings = [
        ["--cluster-etcd-ca-cert-file", &file("ca.crt")],
        ["--cluster-etcd-cert-file", &file("client.crt")],
        ["--cluster-etcd-key-file", &file("client.key")],
    ];
    let mut cluster =
        Cluster::new(&subject.program, Some(etcd), &[LOGIN, settings.as_flattened()].concat());
    cluster.create(3, 0)?;
    with_logs(cluster, |cluster| {
        let (admin, view) = (cluster.admin(), View::of(cluster.admin().port)?);
        let strings = Strings::write(admin.port, "key:", 1000, 0)?;
        // A restart makes etcd forget the nodes' tokens.
        etcd_of(cluster)?.restart(0)?;
        let (first, last) = (view.owner(0)?, view.owner(16_383)?);
        wait_for("a change to reach etcd", || {
            expect(first.port, &format!("CLUSTER SETSLOT 0 MIGRATING {}", last.id), "+OK")
        })?;
        expect(first.port, "CLUSTER SETSLOT 0 STABLE", "+OK")?;
        cluster.settle()?;
        admin.reshard(first, last, 5)?;
        cluster.settle()?;
        strings.verify(admin.port)?;

        let stranger = cluster.start_node(&["--cluster-etcd-password", "wrong"])?;
        await_log(cluster.node(stranger)?, "authentication failed")?;
        expect(stranger, "SET a 1", DOWN)?;

        let mismatched = cluster.start_node(&["--cluster-etcd-key-file", &file("server.key")]);
        let is_explained = mismatched.is_err_and(|error| error.to_string().contains("cannot use"));
        ensure!(is_explained, "a key that is not the certificate's did not stop the start");
        Ok(())
    })
}

/// Without etcd, writes stop. They resume when it returns, with no primary changed.
pub fn outage(subject: &Subject) -> Result<()> {
    with_logs(subject.cluster(1, SHORT_LEASE)?, |cluster| {
        let port = cluster.admin().port;
        let (before, strings) = (View::of(port)?, Strings::write(port, "key:", 1000, 1)?);
        let primary = before.owner(SLOT_OF_B)?;
        etcd_of(cluster)?.kill(0)?;
        wait_for("writes to stop", || expect(primary.port, "SET {b} 1", DOWN))?;
        await_log(cluster.node(primary.port)?, "etcd")?;
        expect(primary.port, "PING", "+PONG")?;

        // A node that starts meanwhile waits for etcd too.
        let replica = before.replica_of(primary)?.port;
        cluster.node(replica)?.restart()?;
        expect(replica, "SET {b} 1", "(error) ")?;

        etcd_of(cluster)?.restart(0)?;
        cluster.settle()?;
        expect(primary.port, "SET {b} 1", "+OK")?;
        let after = View::of(port)?;
        ensure!(after == before, "the cluster changed from {before:?} to {after:?}");
        strings.verify(port)
    })
}

/// A node that was away while etcd dropped its history still learns what changed.
pub fn compaction(subject: &Subject) -> Result<()> {
    let etcd = Etcd::start(1)?;
    let proxy = Proxy::start(first_port(&etcd)?)?;
    let mut cluster =
        Cluster::new(&subject.program, Some(etcd), &["--cluster-node-timeout", "60000"]);
    let absent = cluster.start_node(&["--cluster-etcd", &proxy.url()])?;
    cluster.create(3, 0)?;
    with_logs(cluster, |cluster| {
        let view = View::of(absent)?;
        let (source, target) = (view.owner(8000)?, view.owner(16_383)?);
        // Paused, so that it cannot reconnect before its watch has become too old.
        cluster.node(absent)?.signal(Signal::STOP)?;
        proxy.hang_up();
        for slot in 8000..8003 {
            expect(target.port, &format!("CLUSTER SETSLOT {slot} IMPORTING {}", source.id), "+OK")?;
            expect(source.port, &format!("CLUSTER SETSLOT {slot} MIGRATING {}", target.id), "+OK")?;
            for node in [target, source] {
                expect(node.port, &format!("CLUSTER SETSLOT {slot} NODE {}", target.id), "+OK")?;
            }
        }
        let etcd = etcd_of(cluster)?;
        etcd.control("put other value")?;
        etcd.control(&format!("compaction --physical {}", etcd.revision()?))?;
        cluster.node(absent)?.signal(Signal::CONT)?;
        cluster.settle()?;
        ensure!(View::of(absent)?.owner(8000)?.id == target.id, "the slot did not move");
        Ok(())
    })
}
