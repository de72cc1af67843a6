//! Giving the new nodes the old cluster's shape. Each step is one that a rerun finds done or redoes.

use anyhow::{Context, Result, bail, ensure};

use super::connection::Connections;
use super::layout::{Address, Line, describe};
use super::source::{Shard, Source, own_line};

/// One of the new nodes.
struct Target {
    /// Where the operator says that it is.
    address: Address,
    own: Line,
    /// The old primary that it copies.
    source: Option<Address>,
    has_keys: bool,
}

/// The new nodes of one shard.
pub struct Heirs {
    pub primary: Address,
    pub replicas: Vec<Address>,
    pub is_cut_over: bool,
}

/// Returns the heirs of each of the source's shards. Nothing is changed unless the nodes fit.
pub fn arrange(
    connections: &mut Connections,
    source: &Source,
    addresses: &[Address],
) -> Result<Vec<Heirs>> {
    let targets = addresses.iter().map(|address| Target::survey(connections, address));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    for (at, target) in targets.iter().enumerate() {
        let twin = targets[..at].iter().find(|other| other.own.id == target.own.id);
        ensure!(twin.is_none(), "{} is named twice", target.address);
    }
    let chosen = choose_primaries(connections, source, &targets)?;

    let hub = &targets[0].own.address;
    for target in &targets[1..] {
        if !connections.call(&target.address, "CLUSTER NODES")?.contains(&targets[0].own.id) {
            connections
                .call(&target.address, &format!("CLUSTER MEET {} {}", hub.host, hub.port))?;
        }
    }
    let is_settled = |at: usize| targets[at].source.is_some() || chosen.contains(&(at, true));
    for at in (0..targets.len()).filter(|&at| !targets[at].own.slots.is_empty() && !is_settled(at))
    {
        // Such as `redis-cli --cluster create` leaves.
        connections.call(&targets[at].address, "CLUSTER FLUSHSLOTS")?;
    }
    let mut heirs = Vec::new();
    for (shard, &(at, is_cut_over)) in source.shards.iter().zip(&chosen) {
        if !is_cut_over {
            targets[at].follow(connections, shard)?;
        }
        let is_replica = |it: &&Target| it.own.primary.as_ref() == Some(&targets[at].own.id);
        let replicas = targets.iter().filter(is_replica).map(|it| it.address.clone()).collect();
        heirs.push(Heirs { primary: targets[at].address.clone(), replicas, is_cut_over });
    }
    for (at, spare) in targets.iter().enumerate() {
        if spare.own.primary.is_none() && chosen.iter().all(|&(primary, _)| primary != at) {
            let shards = heirs.iter_mut().zip(&chosen);
            let (shard, &(primary, _)) = shards
                .min_by_key(|(it, _)| (it.replicas.len(), it.primary.host == spare.address.host))
                .context("there are no shards")?;
            let command = format!("CLUSTER REPLICATE {}", targets[primary].own.id);
            connections.call(&spare.address, &command)?;
            shard.replicas.push(spare.address.clone());
        }
    }
    Ok(heirs)
}

/// For each shard, the index of its new primary, and whether that has been cut over to.
fn choose_primaries(
    connections: &mut Connections,
    source: &Source,
    targets: &[Target],
) -> Result<Vec<(usize, bool)>> {
    let (mut chosen, mut fresh) = (vec![None; source.shards.len()], Vec::new());
    for (at, target) in targets.iter().enumerate().filter(|(_, it)| it.own.primary.is_none()) {
        let (address, slots) = (&target.address, &target.own.slots);
        match source.shards.iter().position(|shard| shard.slots == *slots) {
            Some(shard) if target.source.is_some() => chosen[shard] = Some((at, false)),
            Some(shard) if target.has_succeeded(connections, &source.shards[shard])? => {
                chosen[shard] = Some((at, true));
            }
            None if target.source.is_some() && !slots.is_empty() => bail!(
                "slots have moved since {address} began to copy {}; send CLUSTER RESET to each \
                 new node, and run this again",
                describe(slots)
            ),
            _ if target.has_keys && target.source.is_none() => bail!("{address} is not empty"),
            _ => fresh.push(at),
        }
    }
    let (wanted, mut fresh) = (source.shards.len(), fresh.into_iter());
    let filled = chosen.into_iter().map(|it| it.or_else(|| Some((fresh.next()?, false))));
    filled.collect::<Option<_>>().with_context(|| {
        format!("the old cluster has {wanted} shards, and each needs a new node that is no replica")
    })
}

impl Target {
    fn survey(connections: &mut Connections, address: &Address) -> Result<Self> {
        let info = connections.info(address, "cluster")?;
        ensure!(
            info.number("cluster_lease_remaining_ms") > 0,
            "{address} is not a Redkite cluster node that has a lease from etcd"
        );
        Ok(Self {
            address: address.clone(),
            own: own_line(connections, address)?,
            source: info.get("cluster_source").parse().ok(),
            has_keys: connections.call(address, "DBSIZE")? != "0",
        })
    }

    /// Whether an earlier run cut over to this node, which has the slots of `shard`.
    fn has_succeeded(&self, connections: &mut Connections, shard: &Shard) -> Result<bool> {
        Ok(shard.is_closed(connections)?
            && (self.has_keys || connections.call(&shard.primary, "DBSIZE")? == "0"))
    }

    /// It follows before it has slots, so that it never takes a write too early.
    fn follow(&self, connections: &mut Connections, shard: &Shard) -> Result<()> {
        if self.source.as_ref() != Some(&shard.primary) {
            let Address { host, port } = &shard.primary;
            connections.call(&self.address, &format!("CLUSTER FOLLOW {host} {port}"))?;
        }
        if self.source.is_none() || self.own.slots.is_empty() {
            let runs = shard.slots.ranges().map(|run| format!(" {} {}", run.start(), run.end()));
            let command = format!("CLUSTER ADDSLOTSRANGE{}", String::from_iter(runs));
            connections.call(&self.address, &command)?;
        }
        Ok(())
    }
}
