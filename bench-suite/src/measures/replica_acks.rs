//! Writes that a replica has confirmed: `min-replicas-to-ack 1`, against the peers' SET and WAIT.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use redkite_protocol::write_command;

use super::replication::{SETTINGS, start_replica, sync};
use crate::case::{Case, Cases, Running};
use crate::load::{scatter, timed};
use crate::process::{self, Cores};
use crate::report::{Metric, OURS};
use crate::workload::VALUE;

const CLIENTS: usize = 50;

/// What a client sends for one write. Each step waits for its replies before the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Set,
    Wait,
    SetAndWait,
}

pub fn cases(cases: &mut Cases) {
    let ways: [(_, &[Step], _); 2] = [
        ("set-then-wait", &[Step::Set, Step::Wait], 1.5),
        ("set-and-wait-pipelined", &[Step::SetAndWait], 1.0),
    ];
    for (name, peers_steps, target) in ways {
        cases.add(name, move |case| {
            case.each_fresh(Cores::Server, SETTINGS, 3, |case, primary| {
                confirmed_writes(case, primary, peers_steps, target)
            })
        });
    }
}

fn confirmed_writes(
    case: &mut Case<'_>,
    primary: &mut Running,
    mut steps: &[Step],
    target: f64,
) -> Result<()> {
    let mut replica = start_replica(primary, Cores::Client)?;
    sync(primary, &mut replica)?;
    primary.client.ok(["SET", "marker", "1"])?;
    primary.client.ok(["WAIT", "1", "10000"])?;
    if primary.name == OURS {
        primary.client.ok(["CONFIG", "SET", "min-replicas-to-ack", "1"])?;
        steps = &[Step::Set];
    }
    let (port, writes) = (primary.server.port(), case.scaled(100_000));
    let ((), time) = process::on_cores(Cores::Client, || timed(|| drive(port, steps, writes)))?;
    let rate = Metric::higher("confirmed writes", "1/s").times(target);
    case.record(&primary.name, rate, writes as f64 / time.as_secs_f64());
    case.agree_on(&mut replica, &["DBSIZE"])
}

struct Writer {
    socket: TcpStream,
    step: usize,
    /// The part of the expected replies that has not come.
    awaited: &'static [u8],
}

impl Writer {
    fn send(&mut self, step: Step, write: usize) -> Result<()> {
        let mut wire = Vec::new();
        if step != Step::Wait {
            write_command(&mut wire, ["SET", &format!("key:{}", scatter(write)), VALUE]);
        }
        if step != Step::Set {
            write_command(&mut wire, ["WAIT", "1", "0"]);
        }
        self.awaited = match step {
            Step::Set => b"+OK\r\n",
            Step::Wait => b":1\r\n",
            Step::SetAndWait => b"+OK\r\n:1\r\n",
        };
        Ok(self.socket.write_all(&wire)?)
    }
}

fn drive(port: u16, steps: &[Step], writes: usize) -> Result<()> {
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(CLIENTS));
    let mut writers = Vec::new();
    for index in 0..CLIENTS.min(writes) {
        let socket = std::net::TcpStream::connect(SocketAddr::from(([127, 0, 0, 1], port)))?;
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        let mut writer = Writer { socket: TcpStream::from_std(socket), step: 0, awaited: b"" };
        poll.registry().register(&mut writer.socket, Token(index), Interest::READABLE)?;
        writer.send(steps[0], index)?;
        writers.push(writer);
    }
    let (mut begun, mut ended, mut buffer) = (writers.len(), 0, [0; 64]);
    while ended < writes {
        poll.poll(&mut events, Some(Duration::from_secs(30)))?;
        ensure!(!events.is_empty(), "the server has stopped answering");
        for event in &events {
            let writer = &mut writers[event.token().0];
            let len = match writer.socket.read(&mut buffer) {
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => continue,
                read => read?,
            };
            let reply = &buffer[..len];
            ensure!(len > 0 && writer.awaited.starts_with(reply), "got {}", reply.escape_ascii());
            writer.awaited = &writer.awaited[len..];
            if writer.awaited.is_empty() {
                writer.step = (writer.step + 1) % steps.len();
                ended += usize::from(writer.step == 0);
                if writer.step > 0 || begun < writes {
                    writer.send(steps[writer.step], begun)?;
                    begun += usize::from(writer.step == 0);
                }
            }
        }
    }
    Ok(())
}
