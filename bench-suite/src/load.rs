//! Sending many commands quickly, and timing round trips.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::ops::Range;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use redkite_harness::{Client, Value};
use redkite_protocol::{write_array_header, write_bulk};

/// Little enough that a server's buffers stay small beside its data.
const BATCH_BYTES: usize = 32 << 10;

/// Commands that are encoded and waiting to be sent.
#[derive(Default)]
pub struct Pipeline {
    wire: Vec<u8>,
    line: String,
    commands: usize,
}

impl Pipeline {
    /// Adds a command whose arguments are separated by single spaces.
    pub fn push(&mut self, command: fmt::Arguments<'_>) {
        self.line.clear();
        self.line.write_fmt(command).expect("a string takes any text");
        write_array_header(&mut self.wire, self.line.split(' ').count());
        self.line.split(' ').for_each(|word| write_bulk(&mut self.wire, word.as_bytes()));
        self.commands += 1;
    }

    /// Adds a command whose arguments may be any bytes.
    pub fn push_bytes(&mut self, words: &[&[u8]]) {
        write_array_header(&mut self.wire, words.len());
        words.iter().for_each(|word| write_bulk(&mut self.wire, word));
        self.commands += 1;
    }

    /// Sends the commands, and returns their replies. An error reply is a failure.
    pub fn exchange(&mut self, client: &mut Client) -> Result<Vec<Value>> {
        (0..self.send(client)?).map(|_| unless_error(client.read()?)).collect()
    }

    /// Sends the commands, and returns how long it took until the last reply.
    pub fn round_trip(&mut self, client: &mut Client) -> Result<Duration> {
        Ok(timed(|| self.exchange(client))?.1)
    }

    fn send(&mut self, client: &Client) -> Result<usize> {
        client.socket().write_all(&self.wire)?;
        self.wire.clear();
        Ok(std::mem::take(&mut self.commands))
    }
}

fn unless_error(reply: Value) -> Result<Value> {
    match reply {
        Value::Error(_) => bail!("a command gave {reply}"),
        reply => Ok(reply),
    }
}

/// Sends what `command` pushes for each of `items`. An error reply is a failure.
pub fn load(
    client: &mut Client,
    items: Range<usize>,
    command: impl FnMut(&mut Pipeline, usize),
) -> Result<()> {
    stream(client, items, command, |reply| unless_error(reply).map(drop))
}

/// As [`load`], with each reply given to `check`. The server always has a batch waiting.
pub fn stream(
    client: &mut Client,
    items: Range<usize>,
    mut command: impl FnMut(&mut Pipeline, usize),
    mut check: impl FnMut(Value) -> Result<()>,
) -> Result<()> {
    let (mut pipeline, mut unread) = (Pipeline::default(), 0);
    let mut read = |client: &mut Client, count| (0..count).try_for_each(|_| check(client.read()?));
    for item in items {
        command(&mut pipeline, item);
        if pipeline.wire.len() >= BATCH_BYTES {
            let sent = pipeline.send(client)?;
            read(client, unread)?;
            unread = sent;
        }
    }
    unread += pipeline.send(client)?;
    read(client, unread)
}

/// Fills a sorted set with members that are 16 bytes long, in no order of score.
pub fn load_sorted_set(client: &mut Client, key: &str, members: Range<usize>) -> Result<()> {
    load(client, members, |out, n| {
        out.push(format_args!("ZADD {key} {} mem:{n:012}", scatter(n) % 1_000_000_000))
    })
}

/// A number that looks random, and is the same for `n` on every server.
pub fn scatter(n: usize) -> usize {
    let mixed = (n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

/// Sends `command` every millisecond until `is_done` accepts a reply, and returns the worst wait.
pub fn worst_wait(
    client: &mut Client,
    command: &[&str],
    mut is_done: impl FnMut(&Value) -> bool,
) -> Result<Duration> {
    let mut worst = Duration::ZERO;
    loop {
        let (reply, wait) = timed(|| client.ok(command))?;
        worst = worst.max(wait);
        if is_done(&reply) {
            return Ok(worst);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The time since the Unix epoch.
pub fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
