//! One command under `redis-benchmark`, priced in the server's CPU time.
//!
//! The client saturates first, so throughput says little about a server. Its CPU time per command
//! does, with every thread and the kernel's share counted.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use redkite_harness::{Client, Peer};

use crate::case::Running;
use crate::load::load;
use crate::process::{self, Cores};

pub const VALUE: &str = "0123456789abcdefghijklmnopqrstuv";
pub const GET: &str = "GET key:__rand_int__";
pub const SET: &str = "SET key:__rand_int__ 0123456789abcdefghijklmnopqrstuv";

#[derive(Clone, Copy)]
pub struct Workload<'a> {
    /// Arguments separated by spaces. Each `__rand_int__` becomes 12 digits below `keys`.
    pub command: &'a str,
    /// The length of one more argument, if not 0.
    pub payload: usize,
    pub keys: usize,
    pub requests: usize,
    pub clients: usize,
    pub pipeline: usize,
    /// Further options of `redis-benchmark`, which win over the others.
    pub options: &'a [&'a str],
}

/// What a run cost the server for each command, in microseconds, and what the client saw.
pub struct Cost {
    pub cpu: f64,
    pub main_thread_cpu: f64,
    pub per_second: f64,
    /// p50, p99 and p99.9, in milliseconds.
    pub latencies: [f64; 3],
}

impl<'a> Workload<'a> {
    pub const fn new(command: &'a str) -> Self {
        Self {
            command,
            payload: 0,
            keys: 1_000_000,
            requests: 1_280_000,
            clients: 50,
            pipeline: 32,
            options: &[],
        }
    }

    /// Runs it with the client on `cores`. The seed is fixed, so every server gets the same keys.
    pub fn run(&self, running: &Running, cores: Cores) -> Result<Cost> {
        let requests = self.requests.next_multiple_of(self.pipeline);
        let mut command = Command::new(Peer::Redis.tool("benchmark")?);
        command.args(["-h", "127.0.0.1", "--seed", "1", "--precision", "3"]);
        let port = running.server.port().into();
        for (flag, value) in [
            ("-p", port),
            ("-n", requests),
            ("-r", self.keys),
            ("-c", self.clients),
            ("-P", self.pipeline),
        ] {
            command.args([flag, &value.to_string()]);
        }
        command.args(self.options);
        command.args((self.payload > 0).then_some("-x")).args(self.command.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let pid = running.server.pid();
        let clocks = || anyhow::Ok([process::cpu_time(pid)?, process::thread_cpu_time(pid, pid)?]);
        let before = clocks()?;
        let mut child = process::on_cores(cores, || Ok(command.spawn()?))?;
        child
            .stdin
            .take()
            .context("no pipe to redis-benchmark")?
            .write_all(&vec![b'x'; self.payload])?;
        let output = child.wait_with_output()?;
        let after = clocks()?;
        // It stops at the first error reply.
        ensure!(
            output.status.success(),
            "redis-benchmark: {}",
            String::from_utf8_lossy(&output.stderr)
        );

        let per_command =
            |at: usize| after[at].saturating_sub(before[at]).as_secs_f64() * 1e6 / requests as f64;
        let (per_second, latencies) = parse_report(&String::from_utf8_lossy(&output.stdout))
            .context("cannot read the report of redis-benchmark")?;
        Ok(Cost { cpu: per_command(0), main_thread_cpu: per_command(1), per_second, latencies })
    }
}

/// Gives a value to each key in the range that [`GET`] and [`SET`] may name.
pub fn load_strings(client: &mut Client, keys: std::ops::Range<usize>, value: &str) -> Result<()> {
    load(client, keys, |out, n| out.push(format_args!("SET key:{n:012} {value}")))
}

fn parse_report(report: &str) -> Option<(f64, [f64; 3])> {
    let number = |text: &str, at| text.split_whitespace().nth(at)?.parse::<f64>().ok();
    let per_second = number(report.split_once("throughput summary:")?.1, 0)?;
    let summary = report.split_once("latency summary")?.1.lines().nth(2)?;
    let mut percentiles = report.lines().filter_map(|line| line.split_once("% <="));
    let (_, tail) = percentiles.find(|(share, _)| number(share, 0) >= Some(99.9))?;
    Some((per_second, [number(summary, 2)?, number(summary, 4)?, number(tail, 0)?]))
}

#[test]
fn the_report_gives_throughput_and_percentiles() {
    let report = "Latency by percentile distribution:\n\
        99.805% <= 1.903 milliseconds (cumulative count 9981)\n\
        99.902% <= 2.207 milliseconds (cumulative count 9991)\n\
        Summary:\n  throughput summary: 90909.09 requests per second\n  latency summary (msec):\n\
        avg min p50 p95 p99 max\n  0.311 0.088 0.279 0.503 0.927 2.511\n";
    assert_eq!(parse_report(report), Some((90909.09, [0.279, 0.927, 2.207])));
}
