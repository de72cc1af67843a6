//! Commands whose cost could grow with the data, each at a usual size and at ten times it.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use redkite_harness::{Client, wait_until};

use crate::case::{Case, Cases, Running};
use crate::load::{Pipeline, load, load_sorted_set, scatter};
use crate::process::{self, Cores};
use crate::report::Metric;

/// Builds the data at a size, and returns the CPU time of a command on it, in microseconds.
type Trial = fn(&mut Case<'_>, &mut Running, usize) -> Result<f64>;

/// Name, the usual size, and what that counts.
const TRIALS: [(&str, usize, &str, Trial); 9] = [
    ("hget-on-a-replica", 30_000, "fields", hget_among_lapsed_fields),
    ("lrem-at-the-head", 40_000, "elements", |case, running, size| {
        load(&mut running.client, 0..size, |out, n| out.push(format_args!("RPUSH l job:{n:020}")))?;
        cost(case, running, 200_000, |out, n| {
            let command = ["LPUSH l", "LREM l 1"][n % 2];
            out.push(format_args!("{command} new:{:020}", n / 2));
        })
    }),
    ("sort-a-window-of-a-list", 40_000, "elements", |case, running, size| {
        load(&mut running.client, 0..size, |out, n| out.push(format_args!("RPUSH l mem:{n:012}")))?;
        sort_window(case, running, size)
    }),
    ("sort-a-window-of-a-zset", 40_000, "members", |case, running, size| {
        load_sorted_set(&mut running.client, "l", 0..size)?;
        sort_window(case, running, size)
    }),
    ("hrandfield-a-tenth", 20_000, "fields", |case, running, size| {
        load_hash(&mut running.client, size)?;
        cost(case, running, 100, |out, _| out.push(format_args!("HRANDFIELD h {}", size / 10)))
    }),
    ("xinfo-stream", 2000, "producers", xinfo_with_lapsed_producers),
    ("acl-setuser", 500, "clients", |case, running, size| {
        let _clients = connect_all(running, size)?;
        cost(case, running, 20_000, |out, n| {
            out.push(format_args!("ACL SETUSER user{} reset on nopass ~app:* +get", n % 100));
        })
    }),
    ("set-among-databases", 1000, "databases", set_among_databases),
    ("xadd-under-blocked-readers", 200, "readers", xadd_under_blocked_readers),
];

pub fn cases(cases: &mut Cases) {
    for (name, usual, counted, trial) in TRIALS {
        cases.add(name, move |case| {
            [usual, 10 * usual].into_iter().try_for_each(|size| {
                let metric = Metric::lower(format!("CPU, {size} {counted}"), "us").times(1.0);
                let size = case.scaled(size);
                let databases = if counted == "databases" { size } else { 16 }.to_string();
                case.each_fresh(Cores::All, &["--databases", &databases], 1, |case, running| {
                    let micros = trial(case, running, size)?;
                    case.record(&running.name, metric.clone(), micros);
                    Ok(())
                })
            })
        });
    }
}

/// The server's CPU time for each command that `command` pushes, pipelined.
fn cost(
    case: &Case<'_>,
    running: &mut Running,
    commands: usize,
    command: impl FnMut(&mut Pipeline, usize),
) -> Result<f64> {
    let commands = case.scaled(commands);
    cpu_each(running, commands, |running| load(&mut running.client, 0..commands, command))
}

fn cpu_each(
    running: &mut Running,
    count: usize,
    work: impl FnOnce(&mut Running) -> Result<()>,
) -> Result<f64> {
    let before = process::cpu_time(running.server.pid())?;
    work(running)?;
    let spent = process::cpu_time(running.server.pid())?.saturating_sub(before);
    Ok(spent.as_secs_f64() * 1e6 / count as f64)
}

fn connect_all(running: &Running, count: usize) -> Result<Vec<Client>> {
    let connect = |_| running.server.connect().and_then(|mut it| it.ok(["PING"]).map(|_| it));
    (0..count).map(connect).collect()
}

pub fn load_hash(client: &mut Client, fields: usize) -> Result<()> {
    load(client, 0..fields, |out, n| out.push(format_args!("HSET h field:{n} value:{n}")))
}

fn hget_among_lapsed_fields(
    case: &mut Case<'_>,
    running: &mut Running,
    size: usize,
) -> Result<f64> {
    load_hash(&mut running.client, size)?;
    load(&mut running.client, 0..size / 100, |out, n| {
        out.push(format_args!("HPEXPIRE h 500 FIELDS 1 field:{}", n * 100));
    })?;
    // A primary that never answers sends no deletions.
    let primary = TcpListener::bind("127.0.0.1:0")?;
    running.client.ok(["REPLICAOF", "127.0.0.1", &primary.local_addr()?.port().to_string()])?;
    thread::sleep(Duration::from_millis(600));
    case.agree_on(running, &["HMGET", "h", "field:0", "field:1"])?;
    cost(case, running, 300_000, |out, n| {
        out.push(format_args!("HGET h field:{}", scatter(n) % size))
    })
}

fn sort_window(case: &mut Case<'_>, running: &mut Running, size: usize) -> Result<f64> {
    let command = format!("SORT l BY nosort LIMIT {} 10", size / 40 * 39);
    case.agree_on(running, &command.split(' ').collect::<Vec<_>>())?;
    cost(case, running, 20_000, |out, _| out.push(format_args!("{command}")))
}

fn xinfo_with_lapsed_producers(
    case: &mut Case<'_>,
    running: &mut Running,
    size: usize,
) -> Result<f64> {
    running.client.ok(["XADD", "s", "*", "f", "v"])?;
    // Valkey has no idempotent appends, and so gets plain ones.
    let has_producers = running.client.ok(["XCFGSET", "s", "IDMP-DURATION", "1"]).is_ok();
    load(&mut running.client, 0..size, |out, n| match has_producers {
        true => out.push(format_args!("XADD s IDMP producer:{n} message * f v")),
        false => out.push(format_args!("XADD s * f v")),
    })?;
    thread::sleep(Duration::from_millis(1100));
    case.agree(&running.name, &format!("entries of {size}"), running.client.ok(["XLEN", "s"])?)?;
    cost(case, running, 50_000, |out, _| out.push(format_args!("XINFO STREAM s")))
}

/// With no pipeline and under a limit, so that each command pays for a whole turn of the server.
fn set_among_databases(case: &mut Case<'_>, running: &mut Running, size: usize) -> Result<f64> {
    running.client.ok(["CONFIG", "SET", "maxmemory", "1gb"])?;
    load(&mut running.client, 0..size, |out, n| {
        out.push(format_args!("SELECT {n}"));
        out.push(format_args!("SET key value EX 3600"));
    })?;
    let commands = case.scaled(20_000);
    cpu_each(running, commands, |running| {
        (0..commands).try_for_each(|_| running.client.ok(["SET", "key", "value"]).map(drop))
    })
}

fn xadd_under_blocked_readers(
    case: &mut Case<'_>,
    running: &mut Running,
    size: usize,
) -> Result<f64> {
    running.client.ok(["XGROUP", "CREATE", "s", "g", "$", "MKSTREAM"])?;
    let mut readers = connect_all(running, size)?;
    for (n, reader) in readers.iter_mut().enumerate() {
        reader.send(format!("XREADGROUP GROUP g c{n} COUNT 1 BLOCK 0 STREAMS s >").split(' '))?;
    }
    wait_until("every reader is blocked", Duration::from_secs(30), || {
        Ok(running.client.info("blocked_clients")? == size.to_string())
    })?;
    let entries = size.div_ceil(2);
    let micros = cpu_each(running, entries, |running| {
        (0..entries).try_for_each(|_| running.client.ok(["XADD", "s", "*", "f", "v"]).map(drop))
    })?;
    let blocked = running.client.info("blocked_clients")?;
    case.agree(&running.name, &format!("still blocked of {size}"), blocked)?;
    Ok(micros)
}
