//! `redkite-server ceiling`: how many requests a second the owner thread can run on this machine.
//!
//! The reactors, the hand-over and the owner's turn are those of a server. Only the sockets are
//! missing: clients in the reactors' memory send one request at a time, and check each reply.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_engine::config::Config;
use redkite_engine::{Engine, Peer, SystemClock};
use redkite_net::{Hub, Understudy};
use redkite_protocol::{OwnedRequest, write_command};
use rustix::time::{ClockId, clock_gettime};

use crate::network::Network;

pub const USUAL_KEYS: u32 = 1_000_000;
const CONNECTIONS: usize = 800;
const RUN_TIME: Duration = Duration::from_secs(2);
const VALUE: &[u8] = b"0123456789abcdefghijklmnopqrstuv";

/// A command's name, the arguments after its key, and its reply.
type Trial = (&'static str, &'static [&'static [u8]], &'static [u8]);

const TRIALS: [Trial; 2] =
    [("GET", &[], b"$32\r\n0123456789abcdefghijklmnopqrstuv\r\n"), ("SET", &[VALUE], b"+OK\r\n")];

#[derive(Default)]
struct Tally {
    right: AtomicU64,
    wrong: AtomicU64,
}

struct Clients {
    trial: Trial,
    keys: u32,
    random: SmallRng,
    /// Counted apart until the end, so that the reactors share no cache line.
    replies: [u64; 2],
    tally: Arc<Tally>,
}

impl Understudy for Clients {
    fn ask(&mut self, request: &mut Vec<u8>) {
        let ((name, rest, _), key) = (self.trial, key(self.random.random_range(0..self.keys)));
        let arguments = [name.as_bytes(), &key, rest.first().copied().unwrap_or_default()];
        write_command(request, &arguments[..2 + rest.len()]);
    }

    fn hear(&mut self, reply: &[u8]) {
        self.replies[usize::from(reply != self.trial.2)] += 1;
    }
}

impl Drop for Clients {
    fn drop(&mut self) {
        self.tally.right.fetch_add(self.replies[0], Ordering::Relaxed);
        self.tally.wrong.fetch_add(self.replies[1], Ordering::Relaxed);
    }
}

fn key(mut number: u32) -> [u8; 16] {
    let mut key = *b"key:000000000000";
    for digit in key[4..].iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    key
}

/// Measures GET and SET on `keys` keys, and returns a table.
pub fn measure(keys: u32) -> Result<String> {
    ensure!(keys > 0, "the number of keys must be at least 1");
    let mut config = Config::default();
    config.io_threads = 0;
    let reactors = (redkite_net::thread_count(&config) - 1).max(1);
    let mut engine = Engine::new(config, SystemClock::default(), SmallRng::from_os_rng().random())?;
    let loader = engine.core.connect(Peer::default());
    for number in 0..keys {
        engine
            .call(loader, OwnedRequest::from_iter([b"SET", &key(number)[..], VALUE]).as_request());
        engine.core.output(loader).clear();
    }

    let mut table = format!(
        "{keys} keys, {CONNECTIONS} connections in memory, no pipelining, io-threads {}\n\n\
         command  owner's us  reactors' us  ceiling a second  reached a second\n",
        reactors + 1
    );
    for trial in TRIALS {
        let (requests, [owner, all, wall]) = run(&mut engine, trial, keys, reactors)?;
        writeln!(
            table,
            "{:7}  {:10.3}  {:12.3}  {:16.0}  {:16.0}",
            trial.0,
            owner * 1e6 / requests,
            (all - owner) * 1e6 / requests,
            requests / owner,
            requests / wall
        )?;
    }
    Ok(table)
}

/// The requests that were answered, and the seconds of the owner, of all threads and of the clock.
fn run(
    engine: &mut Engine<SystemClock>,
    trial: Trial,
    keys: u32,
    reactors: usize,
) -> Result<(f64, [f64; 3])> {
    let tally = Arc::new(Tally::default());
    let clients = |_| -> Box<dyn Understudy> {
        let random = SmallRng::from_os_rng();
        Box::new(Clients { trial, keys, random, replies: [0; 2], tally: tally.clone() })
    };
    let mut network = Network::new(Hub::rehearse((0..reactors).map(clients), CONNECTIONS)?);
    let (start, before, mut idle) = (Instant::now(), cpu_seconds(), Duration::ZERO);
    while start.elapsed() < RUN_TIME {
        network.wait(&mut engine.core, idle)?;
        network.receive(engine);
        idle = engine.tick();
        network.send(&mut engine.core);
    }
    let (after, wall) = (cpu_seconds(), start.elapsed().as_secs_f64());
    drop(network);

    let wrong = tally.wrong.load(Ordering::Relaxed);
    ensure!(wrong == 0, "{wrong} replies to {} were wrong", trial.0);
    let requests = tally.right.load(Ordering::Relaxed) as f64;
    Ok((requests, [after[0] - before[0], after[1] - before[1], wall]))
}

fn cpu_seconds() -> [f64; 2] {
    let clocks = [ClockId::ThreadCPUTime, ClockId::ProcessCPUTime].map(clock_gettime);
    clocks.map(|time| time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
}
