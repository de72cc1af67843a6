//! The choice of a driver and of threads, and traffic that takes a reactor through all its ways.

use std::io::Write;
use std::process::Command;
use std::thread;

use anyhow::Result;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_harness::{Client, Server, encode, output};

use crate::support::{check, program, serve};

#[test]
#[cfg(target_os = "linux")]
fn where_io_uring_is_forbidden_the_server_does_without() -> Result<()> {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, apply_filter};
    const IO_URING_SETUP: i64 = 425;
    const IO_URING_ENTER: i64 = 426;

    // A filter binds the thread that applies it and that thread's children, as a container's does.
    let start_without = |call| {
        let (rules, refusal) = ([(call, Vec::new())].into(), SeccompAction::Errno(1));
        let machine = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, machine)?;
        apply_filter(&BpfProgram::try_from(filter)?)?;
        for threads in ["1", "3"] {
            let server =
                Server::start(&program(), &["--io-backend", "auto", "--io-threads", threads])?;
            assert_eq!(server.connect()?.info("multiplexing_api")?, "epoll");
            assert!(server.log_tail().contains("Doing without io_uring"), "{}", server.log_tail());
        }
        let refusal = Server::start(&program(), &["--io-backend", "uring"]).unwrap_err();
        assert!(format!("{refusal:#}").contains("cannot use io_uring"), "{refusal:#}");
        anyhow::Ok(())
    };
    [IO_URING_SETUP, IO_URING_ENTER]
        .into_iter()
        .try_for_each(|call| thread::spawn(move || start_without(call)).join().unwrap())
}

#[test]
#[cfg(target_os = "linux")]
fn automatic_threads_go_by_the_cores_that_the_process_may_use() -> Result<()> {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

    let start_on_one_core = || {
        let mut cores = CpuSet::new();
        cores.set(sched_getcpu());
        sched_setaffinity(None, &cores)?;
        Server::start(&program(), &["--io-threads", "auto"])
    };
    let server = thread::spawn(start_on_one_core).join().unwrap()?;
    let client = &mut server.connect()?;
    assert_eq!([client.info("io_threads")?, client.info("io_threads_active")?], ["1", "0"]);
    check(client, &[("CONFIG GET io-threads", r#"["io-threads", "auto"]"#)])
}

#[test]
fn the_ceiling_is_measured_on_right_replies() -> Result<()> {
    let table = output(Command::new(program()).args(["ceiling", "100"]))?;
    for command in ["GET", "SET"] {
        let row = table.lines().find_map(|line| line.strip_prefix(command)).unwrap_or_default();
        let figures: Vec<f64> = row.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        assert!(figures.len() == 4 && figures.iter().all(|it| it.is_normal()), "{table}");
    }
    Ok(())
}

/// Requests of every size, cut anywhere, with waits among them that stop an offer short.
#[test]
fn mixed_traffic_keeps_its_order_on_every_connection() -> Result<()> {
    serve(&[], |server| {
        thread::scope(|scope| {
            let talk = |seed| scope.spawn(move || converse(server.connect()?, seed));
            let talkers: Vec<_> = (0..8).map(talk).collect();
            talkers.into_iter().try_for_each(|talker| talker.join().unwrap())
        })
    })
}

fn converse(mut client: Client, seed: u64) -> Result<()> {
    let (mut random, key) = (SmallRng::seed_from_u64(seed), format!("key{seed}"));
    let pattern = (0..251).collect::<Vec<u8>>().repeat(2500);
    for _ in 0..12 {
        let (mut bytes, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..[1, 3, 30, 400][random.random_range(0..4)] {
            let longest = match random.random_range(0..200) {
                0 => 600_000,
                1..10 => 40_000,
                _ => 100,
            };
            let value = &pattern[random.random_range(0..251)..][..random.random_range(0..longest)];
            encode(&mut bytes, [b"SET", key.as_bytes(), value]);
            let waits = random.random_ratio(1, 100);
            if waits {
                encode(&mut bytes, ["BLPOP", "nothing", "0.001"]);
            }
            encode(&mut bytes, ["GET", &key]);
            expected.push((waits, value));
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let longest = [10, 5000, 1 << 20][random.random_range(0..3)];
            let (piece, later) = rest.split_at(random.random_range(1..longest).min(rest.len()));
            client.socket().write_all(piece)?;
            rest = later;
        }
        for (waits, value) in expected {
            assert_eq!(client.read()?.to_string(), "+OK");
            assert!(!waits || client.read()?.items().is_empty());
            assert!(client.read()?.bytes()? == value, "a value of {} bytes", value.len());
        }
    }
    Ok(())
}

/// More sockets are ready at once than the ring has buffers, or places in its queue.
#[test]
fn a_crowd_that_asks_at_once_is_all_answered() -> Result<()> {
    serve(&["--enable-debug-command", "yes", "--tcp-backlog", "1024"], |server| {
        let mut crowd: Vec<_> = (0..400).map(|_| server.connect()).collect::<Result<_>>()?;
        crowd.iter_mut().try_for_each(|client| check(client, &[("PING", "+PONG")]))?;
        let (mut sleeper, text) = (server.connect()?, |number| format!("{number:9000}"));
        sleeper.send(["DEBUG", "SLEEP", "0.2"])?;
        for (number, client) in crowd.iter_mut().enumerate() {
            client.send(["ECHO", &text(number)])?;
        }
        for (number, client) in crowd.iter_mut().enumerate() {
            assert!(client.read()?.text()? == text(number), "client {number}");
        }
        Ok(())
    })
}
