//! Clients that read, write and lock, and record what they were told and when.
//!
//! Each stays with one node whatever its role, so that a deposed primary is still asked.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use redkite_harness::cluster::wait_for;
use redkite_harness::{Client, Value};
use serde_json::json;

const UNLOCK: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";
/// After this a client reconnects and sends anew, so a stopped node wakes to a fresh request.
const REPLY_LIMIT: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(15);
/// The clients end by themselves, should a check hang.
const LONGEST_RUN: Duration = Duration::from_secs(3600);

pub struct Recorder {
    start: Instant,
    is_over: AtomicBool,
    /// Each fault has keys of its own, which keeps the checker's search small.
    round: AtomicUsize,
    writes: AtomicUsize,
    operations: Mutex<Vec<serde_json::Value>>,
}

/// Runs `faults` while the nodes on `ports` are in use, and returns the history as JSON.
pub fn record(
    ports: &[u16],
    seed: u64,
    faults: impl FnOnce(&Recorder) -> Result<()>,
) -> Result<Vec<serde_json::Value>> {
    let recorder = Recorder {
        start: Instant::now(),
        is_over: false.into(),
        round: 0.into(),
        writes: 0.into(),
        operations: Mutex::default(),
    };
    thread::scope(|scope| {
        // A client whose write is held up cannot read, so each node has one that only reads.
        let roles = ports.iter().flat_map(|&port| [(port, true), (port, true), (port, false)]);
        for (number, (port, writes)) in roles.enumerate() {
            let (recorder, rng) = (&recorder, Rng::with_seed(seed + number as u64));
            scope.spawn(move || User { recorder, number, port, writes, rng, sent: 0 }.run());
        }
        let outcome = faults(&recorder);
        recorder.is_over.store(true, SeqCst);
        outcome
    })?;
    Ok(recorder.operations.into_inner().unwrap_or_else(PoisonError::into_inner))
}

impl Recorder {
    /// Waits for enough writes that anything lost would have shown.
    pub fn await_writes(&self) -> Result<()> {
        let wanted = self.writes.load(SeqCst) + 10;
        wait_for("writes to be acknowledged", || {
            ensure!(self.writes.load(SeqCst) >= wanted, "there were too few");
            Ok(())
        })
    }

    pub fn next_round(&self) {
        self.round.fetch_add(1, SeqCst);
    }
}

struct User<'a> {
    recorder: &'a Recorder,
    number: usize,
    port: u16,
    writes: bool,
    rng: Rng,
    sent: u64,
}

impl User<'_> {
    fn run(mut self) {
        let mut client = None;
        while !self.recorder.is_over.load(SeqCst) && self.recorder.start.elapsed() < LONGEST_RUN {
            client = client.or_else(|| connect(self.port).ok()).and_then(|it| self.act(it));
            thread::sleep(PAUSE);
        }
    }

    /// Returns the connection, unless the outcome is unknown.
    fn act(&mut self, mut client: Client) -> Option<Client> {
        self.sent += 1;
        let round = self.recorder.round.load(SeqCst);
        let (register, lock) = (format!("register{round}"), format!("lock{round}"));
        let (unique, token) = (format!("{}-{}", self.number, self.sent), self.number.to_string());
        // A write returns the value before it, so that it cannot cover up the loss of that one.
        let (kind, key, value, command) = match if self.writes { self.rng.u8(..5) } else { 0 } {
            0 => ("read", &register, "", vec!["GET", &register]),
            1 | 2 => ("write", &register, &*unique, vec!["SET", &register, &unique, "GET"]),
            3 => ("lock", &lock, &*token, vec!["SET", &lock, &token, "NX"]),
            _ => ("unlock", &lock, &*token, vec!["EVAL", UNLOCK, "1", &lock, &token]),
        };
        let clock = || self.recorder.start.elapsed().as_nanos() as u64;
        let (call, reply, end) = (clock(), client.call(command), clock());
        let output = match reply {
            // A refusal has changed nothing.
            Ok(Value::Error(_)) => return Some(client),
            Ok(Value::Integer(number)) => Some(number.to_string()),
            Ok(reply) => Some(reply.text().unwrap_or_default()),
            Err(_) => None,
        };
        self.recorder.writes.fetch_add(usize::from(kind == "write" && output.is_some()), SeqCst);
        let operation = json!({
            "client": self.number, "kind": kind, "key": key, "value": value,
            "call": call, "return": end, "output": output,
        });
        self.recorder.operations.lock().unwrap_or_else(PoisonError::into_inner).push(operation);
        output.map(|_| client)
    }
}

fn connect(port: u16) -> Result<Client> {
    let client = Client::connect(port)?;
    client.socket().set_read_timeout(Some(REPLY_LIMIT))?;
    Ok(client)
}
