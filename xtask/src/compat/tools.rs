//! `compat tools`: runs the stock command-line tools and the Prometheus exporter.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Peer, Server, Value, free_port, make_certificates, output, wait_until};
use tempfile::TempDir;

use super::Subject;
use crate::Tally;

const PATIENCE: Duration = Duration::from_secs(60);

type Check = fn(&Subject) -> Result<()>;

const CHECKS: [(&str, Check); 9] = [
    ("redis-cli hints", hints),
    ("redis-cli --bigkeys and --memkeys", biggest_keys),
    ("redis-cli --hotkeys", hot_keys),
    ("redis-cli --stat", stat),
    ("redis-cli --pipe", pipe),
    ("redis-cli --tls", tls),
    ("redis-cli --tls, with each kind of certificate", certificates),
    ("redis-benchmark", benchmark),
    ("prometheus-redis-exporter", exporter),
];

pub fn run(subject: &Subject) -> Result<()> {
    let mut tally = Tally::default();
    CHECKS.iter().for_each(|(name, check)| tally.add(name, check(subject)));
    tally.finish()
}

/// The hints at the prompt are made from the server's `COMMAND DOCS`.
fn hints(subject: &Subject) -> Result<()> {
    let server = Server::start(&subject.program, &[])?;
    let hint = |typed| output(tool("cli", &server)?.args(["--test_hint", typed]));
    contains(
        &hint("zadd board ")?,
        &["[NX|XX]", "[GT|LT]", "[CH]", "score member [score member ...]"],
    )?;
    contains(&hint("xgroup create orders ")?, &["group", "[MKSTREAM]"])
}

fn biggest_keys(subject: &Subject) -> Result<()> {
    let server = filled(subject, &[])?;
    let by_length = output(tool("cli", &server)?.arg("--bigkeys"))?;
    contains(&by_length, &["Sampled 7 keys", "\"page\" has 5000 bytes", "\"jobs\" has 3 items"])?;
    contains(
        &by_length,
        &["\"user\" has 1 fields", "\"tags\" has 2 members", "\"log\" has 1 entries"],
    )?;
    contains(&output(tool("cli", &server)?.arg("--memkeys"))?, &["string found \"page\" has"])
}

fn hot_keys(subject: &Subject) -> Result<()> {
    let server = filled(subject, &["--maxmemory-policy", "allkeys-lfu"])?;
    server.connect()?.pipeline([["GET", "hits"]; 2000])?;
    let report = output(tool("cli", &server)?.arg("--hotkeys"))?;
    let hottest = report.lines().find(|line| line.starts_with("hot key found"));
    contains(hottest.unwrap_or(&report), &["keyname: \"hits\""])
}

fn stat(subject: &Subject) -> Result<()> {
    let server = filled(subject, &[])?;
    let path = server.dir().join("stat.txt");
    let mut cli = tool("cli", &server)?;
    let _cli = Background(cli.args(["--stat", "-i", "0.01"]).stdout(File::create(&path)?).spawn()?);
    wait_until("--stat shows 7 keys, some memory and no blocked client", PATIENCE, || {
        Ok(fs::read_to_string(&path)?.lines().any(|line| {
            let columns: Vec<_> = line.split_whitespace().collect();
            matches!(columns[..], ["7", memory, _, "0", ..] if memory != "0B")
        }))
    })
}

fn pipe(subject: &Subject) -> Result<()> {
    let server = Server::start(&subject.program, &[])?;
    let path = server.dir().join("commands.txt");
    fs::write(&path, (0..20_000).map(|n| format!("SET key:{n} \"a b\"\r\n")).collect::<String>())?;
    let report = output(tool("cli", &server)?.arg("--pipe").stdin(File::open(path)?))?;
    contains(&report, &["errors: 0, replies: 20000"])?;
    let keys = server.connect()?.ok(["DBSIZE"])?;
    ensure!(keys == Value::Integer(20_000), "{keys} keys arrived");
    Ok(())
}

fn tls(subject: &Subject) -> Result<()> {
    let dir = TempDir::with_prefix("redkite-")?;
    make_certificates(dir.path())?;
    let port = free_port()?.to_string();
    let settings = format!(
        "--tls-port {port} --tls-ca-cert-file ca.crt --tls-cert-file server.crt --tls-key-file server.key"
    );
    let server = Server::start_in(dir, &subject.program, &settings.split(' ').collect::<Vec<_>>())?;
    let ping = |identity: &[&str]| {
        let secure = ["-p", &port, "--tls", "--cacert", "ca.crt"];
        output(tool("cli", &server)?.args(secure).args(identity).arg("PING"))
    };
    contains(&ping(&["--cert", "client.crt", "--key", "client.key"])?, &["PONG"])?;
    let anonymous = ping(&[]).unwrap_or_default();
    ensure!(!anonymous.contains("PONG"), "a client with no certificate was let in");
    Ok(())
}

/// OpenSSL as the client, on the files of the server's own tests. Each holds a certificate and its key.
fn certificates(subject: &Subject) -> Result<()> {
    let folder = redkite_harness::workspace_root()?.join("crates/server/tests/certificates");
    let path = |name| folder.join(format!("{name}.pem")).display().to_string();
    for (own, trusted, trusted_by_client) in [
        ("self-signed", "self-signed", "self-signed"),
        ("version-1", "trusted", "root"),
        ("p-521", "root", "root"),
        ("leaf", "bundle", "root"),
    ] {
        let (own, trusted, port) = (path(own), path(trusted), free_port()?.to_string());
        let files =
            ["--tls-cert-file", &own, "--tls-key-file", &own, "--tls-ca-cert-file", &trusted];
        let settings = ["--tls-port", &port, "--tls-ciphers", "DEFAULT:!MEDIUM"];
        let server = Server::start(&subject.program, &[&files[..], &settings].concat())?;
        for protocol in ["TLSv1.2", "TLSv1.3"] {
            server.connect()?.ok(["CONFIG", "SET", "tls-protocols", protocol])?;
            let secure = ["-p", &port, "--tls", "--cacert", &path(trusted_by_client)];
            let ping = ["--cert", &own, "--key", &own, "PING"];
            let reply = output(tool("cli", &server)?.args(secure).args(ping));
            contains(&reply.with_context(|| format!("{own} in {protocol}"))?, &["PONG"])?;
        }
    }
    Ok(())
}

/// The default run, made short. It stops at the first error reply.
fn benchmark(subject: &Subject) -> Result<()> {
    let server = Server::start(&subject.program, &[])?;
    let report = output(tool("benchmark", &server)?.args(["-n", "1000", "--csv"]))?;
    ensure!(!report.contains("WARNING"), "{report}");
    contains(&report, &["\"PING_INLINE\"", "\"ZPOPMIN\"", "\"LRANGE_600", "\"XADD\""])
}

fn exporter(subject: &Subject) -> Result<()> {
    let server = filled(subject, &[])?;
    let address = format!("127.0.0.1:{}", free_port()?);
    let exporter = Command::new("prometheus-redis-exporter")
        .args(["-redis.addr", &format!("redis://127.0.0.1:{}", server.port())])
        .args(["-web.listen-address", &address, "-check-keys", "jobs"])
        .stderr(Stdio::null())
        .spawn();
    let _exporter = Background(exporter.context("install prometheus-redis-exporter")?);
    wait_until("the exporter listens", PATIENCE, || Ok(TcpStream::connect(&address).is_ok()))?;
    let (mut socket, mut metrics) = (TcpStream::connect(&address)?, String::new());
    socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    socket.read_to_string(&mut metrics)?;
    let expected = [
        "\nredis_up 1",
        "\nredis_exporter_last_scrape_error{err=\"\"} 0",
        "\nredis_db_keys{db=\"db0\"} 7",
        "\nredis_db_keys_expiring{db=\"db0\"} 1",
        "\nredis_commands_total{cmd=\"set\"} 2",
        "\nredis_key_size{db=\"db0\",key=\"jobs\"} 3",
        "\nredis_memory_used_bytes ",
        "\nredis_config_maxclients ",
        "\nredis_slowlog_length ",
        "role=\"master\"",
    ];
    contains(&metrics, &expected)
}

/// A server with seven keys, among them one of each type.
fn filled(subject: &Subject, args: &[&str]) -> Result<Server> {
    let server = Server::start(&subject.program, args)?;
    let mut client = server.connect()?;
    let page = format!("SET page {} EX 1000", "x".repeat(5000));
    let lines = [
        &page,
        "SET hits 1",
        "RPUSH jobs a b c",
        "HSET user name kite",
        "SADD tags a b",
        "ZADD board 1 a",
        "XADD log * a b",
    ];
    for line in lines {
        client.ok(line.split(' '))?;
    }
    Ok(server)
}

/// One of Redis's tools, aimed at `server` and working in its folder.
fn tool(name: &str, server: &Server) -> Result<Command> {
    let mut command = Command::new(Peer::Redis.tool(name)?);
    command.args(["-h", "127.0.0.1", "-p", &server.port().to_string()]).current_dir(server.dir());
    Ok(command)
}

fn contains(text: &str, parts: &[&str]) -> Result<()> {
    let missing: Vec<_> = parts.iter().filter(|part| !text.contains(**part)).collect();
    ensure!(missing.is_empty(), "{missing:?} not found in:\n{text:.3000}");
    Ok(())
}

/// A program that runs until this is dropped.
struct Background(Child);

impl Drop for Background {
    fn drop(&mut self) {
        if let Err(error) = self.0.kill().and_then(|()| self.0.wait()) {
            eprintln!("cannot stop process {}: {error}", self.0.id());
        }
    }
}
