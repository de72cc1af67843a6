//! `compat upgrade`: the steps of `docs/upgrading.md`, from the last release, while a client writes.

use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::cluster::{Cluster, Router};
use redkite_harness::{Contents, Etcd, Server, released_server, wait_until};

use super::Subject;
use super::persistence::data::{self, Features};
use super::promises::{add_bloom_filter, take_bloom_filter};
use crate::Tally;

const PATIENCE: Duration = Duration::from_secs(60);
const LOG: [&str; 2] = ["--appendonly", "yes"];
const SNAPSHOTS: [&str; 2] = ["--save", "3600 1"];
/// These fall in all parts of a cluster.
const COUNTERS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
/// How many writes must be acknowledged at each stage, before the next step is taken.
const WRITES_PER_STAGE: u64 = 200;

pub(super) fn run(subject: &Subject) -> Result<()> {
    let (old, new, mut tally) = (&*released_server()?, &*subject.program, Tally::default());
    tally.add("one server with a log", one_server(old, new, &LOG));
    tally.add("one server with snapshots", one_server(old, new, &SNAPSHOTS));
    tally.add("a replicated pair", pair(old, new));
    tally.add("a cluster", cluster(old, new));
    tally.finish()
}

/// It is upgraded, rolled back, and upgraded again.
fn one_server(old: &Path, new: &Path, settings: &[&str]) -> Result<()> {
    let mut server = Server::start(old, settings)?;
    data::fill(&mut server.connect()?, Features::RedisStreams)?;
    let expected = Contents::read(&mut server.connect()?)?;
    add_bloom_filter(&server)?;
    while_writing(vec![server.port()], |serve_a_while| {
        for program in [new, old, new] {
            serve_a_while()?;
            replace(&mut server, program)?;
        }
        Ok(())
    })?;
    server.connect()?.ok([&["DEL"][..], &COUNTERS].concat())?;
    take_bloom_filter(&server)?;
    let difference = Contents::read(&mut server.connect()?)?.first_difference(&expected);
    ensure!(difference.is_none(), "the data has changed: {difference:?}");
    Ok(())
}

fn pair(old: &Path, new: &Path) -> Result<()> {
    let (mut first, mut second) = (Server::start(old, &LOG)?, Server::start(old, &LOG)?);
    data::fill(&mut first.connect()?, Features::RedisStreams)?;
    // Each server's config would say this, once CONFIG REWRITE has run.
    let follow = |replica: &mut Server, program, primary: u16| {
        replica.add_settings(&["--replicaof", "127.0.0.1", &primary.to_string()]);
        replace(replica, program)?;
        await_link(replica)
    };
    follow(&mut second, old, first.port())?;
    while_writing(vec![first.port(), second.port()], |serve_a_while| {
        serve_a_while()?;
        replace(&mut second, new)?;
        await_link(&second)?;
        serve_a_while()?;
        first.connect()?.ok(["FAILOVER", "TIMEOUT", "30000"])?;
        await_link(&first)?;
        serve_a_while()?;
        follow(&mut first, new, second.port())
    })?;
    let contents = |server: &Server| Contents::read(&mut server.connect()?);
    wait_until("both hold the same", PATIENCE, || Ok(contents(&first)? == contents(&second)?))
}

fn cluster(old: &Path, new: &Path) -> Result<()> {
    let mut cluster = Cluster::new(old, Some(Etcd::start(1)?), &LOG);
    cluster.create(3, 1)?;
    let role = |node: &Server| node.connect()?.info("role");
    let outcome = while_writing(cluster.ports(), |serve_a_while| {
        for must_take_over in [true, false] {
            let mut replicas = cluster.ports();
            replicas.retain(|&port| {
                cluster.node(port).is_ok_and(|it| role(it).is_ok_and(|it| it == "slave"))
            });
            ensure!(replicas.len() == 3, "there are {} replicas", replicas.len());
            for port in replicas {
                serve_a_while()?;
                replace(cluster.node(port)?, new)?;
                await_link(cluster.node(port)?)?;
                cluster.settle()?;
                if must_take_over {
                    serve_a_while()?;
                    let node = cluster.node(port)?;
                    node.connect()?.ok(["CLUSTER", "FAILOVER"])?;
                    wait_until("the replica has taken over", PATIENCE, || {
                        Ok(role(node)? == "master")
                    })?;
                    cluster.settle()?;
                }
            }
        }
        ensure!(cluster.nodes.iter().all(|node| node.program() == new), "a node was left out");
        Ok(())
    });
    outcome.with_context(|| cluster.logs())
}

fn replace(server: &mut Server, program: &Path) -> Result<()> {
    ensure!(server.terminate()?.success(), "it did not stop cleanly:\n{}", server.log_tail());
    server.restart_as(program)
}

fn await_link(replica: &Server) -> Result<()> {
    let mut client = replica.connect()?;
    wait_until("the replica's link is up", PATIENCE, || {
        Ok(client.info("master_link_status").is_ok_and(|status| status == "up"))
    })
    .with_context(|| replica.log_tail())
}

/// Runs `steps` beside a client of the servers on `ports`, and fails if it loses a write. `steps`
/// gets a function that waits until the client has been served for a while.
fn while_writing(
    ports: Vec<u16>,
    steps: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (is_done, writes) = (AtomicBool::new(false), AtomicU64::new(0));
    thread::scope(|scope| {
        let client = scope.spawn(|| count(Router::new(ports), &writes, &is_done));
        let serve_a_while = || {
            let enough = writes.load(SeqCst) + WRITES_PER_STAGE;
            let is_over = || Ok(writes.load(SeqCst) >= enough || client.is_finished());
            wait_until("the client is served", PATIENCE, is_over)
        };
        let outcome = steps(&serve_a_while).and_then(|()| serve_a_while());
        is_done.store(true, SeqCst);
        client.join().expect("the client panicked").and(outcome)
    })
}

fn count(mut router: Router, writes: &AtomicU64, is_done: &AtomicBool) -> Result<()> {
    // The last count that each key gave, and how many writes since then have had no answer.
    let mut known = COUNTERS.map(|_| (0, 0));
    while !is_done.load(SeqCst) {
        for (key, (last, unanswered)) in COUNTERS.into_iter().zip(&mut known) {
            if let Ok(reply) = router.ok(&["INCR", key]) {
                let count = reply.integer()?;
                let is_next = (*last + 1..=*last + 1 + *unanswered).contains(&count);
                ensure!(is_next, "counter {key} went from {last} to {count}");
                (*last, *unanswered) = (count, 0);
                writes.fetch_add(1, SeqCst);
            } else {
                *unanswered += 1;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
    Ok(())
}
