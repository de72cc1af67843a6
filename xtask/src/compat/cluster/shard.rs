//! One shard that owns every slot, with a proxy on each path that a network could cut.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use redkite_harness::cluster::{Cluster, View, wait_for};
use redkite_harness::{Client, Etcd, Server};

use super::Subject;
use super::proxy::Proxy;

/// Its nodes are known by their index. The first starts as the primary.
pub struct Shard {
    pub cluster: Cluster,
    /// In front of each node. This is the port that it announces.
    doors: Vec<Proxy>,
    /// From each node to each member of etcd.
    uplinks: Vec<Vec<Proxy>>,
    waits_for_acks: bool,
}

/// The loopback address from which a node replicates, so that a proxy can tell it from others.
fn source_ip(node: usize) -> Ipv4Addr {
    Ipv4Addr::new(127, 0, 0, 10 + node as u8)
}

impl Shard {
    /// Node `n` starts with member `n` of etcd, if there is one.
    pub fn start(
        subject: &Subject,
        etcd: Etcd,
        replicas: usize,
        settings: &[&str],
    ) -> Result<Self> {
        let members: Vec<_> = etcd.ports().collect();
        let cluster = Cluster::new(&subject.program, Some(etcd), settings);
        let waits_for_acks = settings.contains(&"--min-replicas-to-ack");
        let mut shard = Self { cluster, doors: Vec::new(), uplinks: Vec::new(), waits_for_acks };
        for node in 0..=replicas {
            let in_turn = members.iter().cycle().skip(node).take(members.len());
            let uplinks = in_turn.map(|&port| Proxy::start(port)).collect::<Result<Vec<_>>>()?;
            let urls: Vec<_> = uplinks.iter().map(Proxy::url).collect();
            let door = Proxy::start(0)?;
            door.aim(
                shard.cluster.start_node(
                    [
                        ["--cluster-etcd", &urls.join(",")],
                        ["--cluster-announce-port", &door.port().to_string()],
                        ["--bind-source-addr", &source_ip(node).to_string()],
                    ]
                    .as_flattened(),
                )?,
            );
            shard.doors.push(door);
            shard.uplinks.push(uplinks);
        }
        shard.join().with_context(|| shard.cluster.logs())?;
        Ok(shard)
    }

    fn join(&self) -> Result<()> {
        let change = |node, words: String| {
            wait_for("a change to reach etcd", || self.connect(node)?.ok(words.split(' ')))
        };
        change(0, "CLUSTER SETSLOT 0 STABLE".into())?;
        change(0, "CLUSTER ADDSLOTSRANGE 0 16383".into())?;
        for node in 1..self.len() {
            change(node, format!("CLUSTER MEET 127.0.0.1 {}", self.doors[0].port()))?;
            change(node, format!("CLUSTER REPLICATE {}", self.id(0)?))?;
        }
        self.settle().map(drop)
    }

    /// Runs `check`, and adds the nodes' logs to a failure.
    pub fn check<T>(mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check(&mut self).with_context(|| self.cluster.logs())
    }

    pub fn len(&self) -> usize {
        self.doors.len()
    }

    pub fn node(&mut self, node: usize) -> &mut Server {
        &mut self.cluster.nodes[node]
    }

    /// The node's own port, which no cut affects.
    pub fn port(&self, node: usize) -> u16 {
        self.cluster.nodes[node].port()
    }

    pub fn announced_ports(&self) -> impl Iterator<Item = u16> {
        self.doors.iter().map(Proxy::port)
    }

    pub fn connect(&self, node: usize) -> Result<Client> {
        Client::connect(self.port(node))
    }

    pub fn id(&self, node: usize) -> Result<String> {
        self.connect(node)?.ok(["CLUSTER", "MYID"])?.text()
    }

    pub fn etcd(&self) -> &Etcd {
        self.cluster.etcd.as_ref().expect("a shard is started with one")
    }

    /// The way to the member of etcd that `node` tries `nth`.
    pub fn uplink_to(&self, node: usize, nth: usize) -> &Proxy {
        &self.uplinks[node][nth]
    }

    /// The primary, as `observer` sees it.
    pub fn primary_seen_by(&self, observer: usize) -> Result<usize> {
        let port = View::of(self.port(observer))?.owner(0)?.port;
        self.announced_ports().position(|it| it == port).context("the owner is a stranger")
    }

    /// Waits until all the nodes serve, and any in-sync set has every replica. Returns the primary.
    pub fn settle(&self) -> Result<usize> {
        wait_for("every replica to be in sync", || {
            self.cluster.settle()?;
            let primary = self.primary_seen_by(0)?;
            if self.waits_for_acks {
                let count = self.connect(primary)?.info("cluster_in_sync_replicas")?;
                ensure!(count == (self.len() - 1).to_string(), "the set has {count} members");
            }
            Ok(primary)
        })
    }

    /// Waits until a node other than `old` is the primary, and returns it.
    pub fn await_successor(&self, old: usize) -> Result<usize> {
        wait_for("a takeover", || {
            let mut others = (0..self.len()).filter(|&node| node != old);
            let heir = others.find(|&node| self.primary_seen_by(node).is_ok_and(|it| it == node));
            heir.context("there was none")
        })
    }

    /// Stops all replication to and from `node`.
    pub fn cut_from_peers(&self, node: usize) {
        for other in (0..self.len()).filter(|&other| other != node) {
            self.doors[node].cut_from(source_ip(other));
            self.doors[other].cut_from(source_ip(node));
        }
    }

    pub fn cut_from_etcd(&self, node: usize) {
        self.uplinks[node].iter().for_each(Proxy::cut);
    }

    pub fn mend(&self) {
        self.doors.iter().chain(self.uplinks.iter().flatten()).for_each(Proxy::mend);
    }

    /// Ends the lease of the node with this id early, as an operator or a fault in etcd can.
    pub fn revoke_lease(&self, id: &str) -> Result<()> {
        wait_for("a lease to revoke", || {
            let key = self.etcd().control(&format!("get /redkite/alive/{id} --write-out=json"))?;
            let key: serde_json::Value = serde_json::from_str(&key)?;
            match key["kvs"][0]["lease"].as_i64() {
                Some(lease) => self.etcd().control(&format!("lease revoke {lease:x}")).map(drop),
                None => Ok(()),
            }
        })
    }
}
