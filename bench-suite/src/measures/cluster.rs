//! How soon a cluster recovers from a killed primary, how fast it reshards, and what cluster mode costs a node.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use redkite_harness::cluster::{Cluster, SLOTS, View, wait_for};
use redkite_harness::{Client, Etcd};

use crate::case::{Case, Cases, Running};
use crate::load::{load, timed};
use crate::options::Contender;
use crate::process::{self, Cores};
use crate::report::{Metric, OURS, median};
use crate::workload::{GET, SET, VALUE, Workload, load_strings};

const NODE_TIMEOUT: Duration = Duration::from_secs(3);
const KEYS: usize = 5_000_000;
/// Long enough for a server to finish starting, or rehashing in the background.
const SETTLING: Duration = Duration::from_millis(500);

pub fn cases(cases: &mut Cases) {
    cases.add("failover", failover);
    cases.add("overhead", overhead);
    cases.add("reshard", reshard);
    cases.add("tagged-keys", tagged_keys);
}

fn empty_cluster(contender: &Contender, settings: &[&str]) -> Result<Cluster> {
    let etcd = (contender.name == OURS).then(|| Etcd::start(1)).transpose()?;
    Ok(Cluster::new(&contender.program, etcd, settings))
}

fn failover(case: &mut Case<'_>) -> Result<()> {
    let rounds = case.rounds(3);
    for round in 0..rounds {
        for contender in case.contenders {
            // Each round kills at another point between two heartbeats.
            let delay = NODE_TIMEOUT.mul_f64(round as f64 / rounds as f64 / 2.0);
            let (value, outage) = outage(contender, delay).context(contender.name.clone())?;
            let metric = Metric::lower("until writes resume", "s").times(1.0);
            case.record(&contender.name, metric, outage.as_secs_f64());
            case.agree(&contender.name, "the counter after the failover", value)?;
        }
    }
    Ok(())
}

/// Kills a counter's primary after `delay`. Returns its next value, and how long that took to get.
fn outage(contender: &Contender, delay: Duration) -> Result<(i64, Duration)> {
    let timeout = NODE_TIMEOUT.as_millis().to_string();
    let mut cluster = empty_cluster(contender, &["--cluster-node-timeout", &timeout])?;
    cluster.create(3, 1)?;
    let (mut router, view) = (cluster.router(), View::of(cluster.admin().port)?);
    let slot = router.ok(&["CLUSTER", "KEYSLOT", "counter"])?.integer()?;
    let primary = view.owner(slot.try_into()?)?;
    router.ok(&["INCR", "counter"])?;
    router.ok(&["WAIT", "1", "30000"])?;
    thread::sleep(delay);

    // Asking the heir directly leaves out the time that a client takes to find it.
    let mut heir = cluster.node(view.replica_of(primary)?.port)?.connect()?;
    cluster.node(primary.port)?.kill()?;
    timed(|| wait_for("writes to resume", || heir.ok(["INCR", "counter"])?.integer()))
}

/// Moves slots there and back with `redis-cli --cluster`, when they hold few keys and many.
fn reshard(case: &mut Case<'_>) -> Result<()> {
    const MOVED: usize = 100;
    for (keys_per_slot, replicas) in [(10, 0), (300, 0), (300, 1)] {
        let figure = format!("a slot of {keys_per_slot} keys, {replicas} replicas");
        for contender in case.contenders {
            let mut cluster = empty_cluster(contender, &[])?;
            cluster.create(3, replicas)?;
            let view = View::of(cluster.admin().port)?;
            let (mut from, mut to) = (view.owner(0)?, view.owner(16_383)?);
            let mut client = Client::connect(from.port)?;
            let tags = tags_of_first_slots(&mut client, MOVED)?;
            load(&mut client, 0..MOVED * keys_per_slot, |out, n| {
                out.push(format_args!("SET {{{}}}:{n} {VALUE}", tags[n % MOVED]));
            })?;
            for _ in 0..case.rounds(3) {
                let ((), time) = timed(|| cluster.admin().reshard(from, to, MOVED))?;
                let metric = Metric::lower(&figure, "ms").times(1.0);
                case.record(&contender.name, metric, time.as_secs_f64() * 1e3 / MOVED as f64);
                cluster.settle()?;
                let moved = Client::connect(to.port)?.ok(["DBSIZE"])?.integer()?;
                case.agree(&contender.name, &format!("the keys moved, {figure}"), moved)?;
                (from, to) = (to, from);
            }
        }
    }
    Ok(())
}

/// A hash tag for each of the `count` lowest slots, which are the ones that a reshard takes.
fn tags_of_first_slots(client: &mut Client, count: usize) -> Result<Vec<usize>> {
    let (mut tags, mut next) = (BTreeMap::new(), 0);
    while tags.len() < count {
        let names =
            (next..next + SLOTS).map(|tag| ["CLUSTER".into(), "KEYSLOT".into(), tag.to_string()]);
        for (tag, slot) in (next..).zip(client.pipeline(names)?) {
            tags.extend(Some((slot.integer()?, tag)).filter(|&(slot, _)| slot < count as i64));
        }
        next += SLOTS;
    }
    Ok(tags.into_values().collect())
}

/// KEYS for the ten keys of one hash tag, among many others.
fn tagged_keys(case: &mut Case<'_>) -> Result<()> {
    for contender in case.contenders {
        let ((mut node, _etcd), mut loaded) = (sole_node(contender)?, 0);
        load(&mut node.client, 0..10, |out, n| out.push(format_args!("SET {{user}}:{n} {VALUE}")))?;
        for keys in [200_000, 2_000_000].map(|keys| case.scaled(keys)) {
            load_strings(&mut node.client, loaded..keys, VALUE)?;
            loaded = keys;
            let workload = Workload { requests: 32_000, ..Workload::new("KEYS {user}*") };
            let metric = Metric::lower(format!("CPU among {keys} keys"), "us").times(1.0);
            case.record(&contender.name, metric, workload.run(&node, Cores::Client)?.cpu);
        }
        let found = node.client.ok(["KEYS", "{user}*"])?.items().len();
        case.agree(&contender.name, "the keys found", found as i64)?;
    }
    Ok(())
}

/// Sets one node that owns every slot, ours under a lease from etcd, beside a standalone one.
fn overhead(case: &mut Case<'_>) -> Result<()> {
    let (keys, requests) = (case.scaled(KEYS), case.scaled(1_280_000));
    for contender in case.contenders {
        let name = &contender.name;
        let (node, _etcd) = sole_node(contender)?;
        let mut pair = [contender.start(Cores::Server, &[])?, node];

        let [standalone, clustered] = pair.each_mut().map(|it| bytes_per_key(it, keys));
        record(case, name, ("resident per key", "bytes"), [standalone?, clustered?]);
        pair.iter_mut().try_for_each(|running| case.agree_on(running, &["DBSIZE"]))?;

        for (figure, command) in [("GET CPU", GET), ("SET CPU", SET)] {
            let workload = Workload { keys, requests, ..Workload::new(command) };
            let mut costs = [Vec::new(), Vec::new()];
            for round in 0..case.rounds(3) {
                for mode in [round % 2, 1 - round % 2] {
                    costs[mode].push(workload.run(&pair[mode], Cores::Client)?.cpu);
                }
            }
            record(case, name, (figure, "us"), costs.map(|costs| median(&costs)));
        }
    }
    Ok(())
}

fn sole_node(contender: &Contender) -> Result<(Running, Option<Etcd>)> {
    let mut cluster = empty_cluster(contender, &[])?;
    process::on_cores(Cores::Server, || cluster.start_node(&[]))?;
    let mut client = cluster.nodes[0].connect()?;
    let last = (SLOTS - 1).to_string();
    wait_for("the node to join", || client.ok(["CLUSTER", "ADDSLOTSRANGE", "0", &last]))?;
    cluster.settle()?;
    let server = cluster.nodes.remove(0);
    Ok((Running { name: contender.name.clone(), server, client }, cluster.etcd))
}

fn bytes_per_key(running: &mut Running, keys: usize) -> Result<f64> {
    let pid = running.server.pid();
    thread::sleep(SETTLING);
    let empty = process::resident(pid)?;
    load_strings(&mut running.client, 0..keys, VALUE)?;
    thread::sleep(SETTLING);
    Ok((process::resident(pid)? - empty) / keys as f64)
}

fn record(case: &mut Case<'_>, server: &str, (figure, unit): (&str, &str), costs: [f64; 2]) {
    let [standalone, clustered] = costs;
    case.record(server, Metric::lower(format!("{figure}, standalone"), unit).detail(), standalone);
    case.record(server, Metric::lower(format!("{figure}, cluster"), unit), clustered);
    let growth = Metric::lower(format!("{figure}, cluster over standalone"), "times");
    case.record(server, growth.at_most(1.1), clustered / standalone);
}
