//! `compat monitoring`: the shipped dashboard and alert rules, in a real Prometheus that scrapes a
//! loaded primary, its replica, and a cluster node that cannot reach etcd.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Client, Server, free_port, output, wait_until, workspace_root};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Subject;
use crate::Tally;

const PATIENCE: Duration = Duration::from_secs(60);

pub fn run(subject: &Subject) -> Result<()> {
    let folder = workspace_root()?.join("crates/server/dist/monitoring");
    let (ports, no_etcd) =
        ([free_port()?, free_port()?, free_port()?], TcpListener::bind("127.0.0.1:0")?);
    let start = |port: u16, settings: &str| {
        let settings = format!("--metrics-port {port} {settings}");
        Server::start(&subject.program, &settings.split(' ').collect::<Vec<_>>())
    };
    let primary = start(ports[0], "--appendonly yes --maxmemory 1gb --min-replicas-to-ack 1")?;
    let replica = start(ports[1], &format!("--replicaof 127.0.0.1 {}", primary.port()))?;
    let _node = start(
        ports[2],
        &format!("--cluster-enabled yes --cluster-etcd http://{}", no_etcd.local_addr()?),
    )?;
    let prometheus = Prometheus::start(&ports, &folder.join("alerts.yml"))?;
    let mut client = primary.connect()?;
    wait_until("the replica follows", PATIENCE, || {
        Ok(replica.connect()?.info("master_link_status")? == "up")
    })?;

    let mut tally = Tally::default();
    let dashboard: Value = serde_json::from_slice(&fs::read(folder.join("dashboard.json"))?)?;
    for panel in dashboard["panels"].as_array().context("the dashboard has no panels")? {
        let targets = panel["targets"].as_array().context("a panel has no queries")?;
        let outcome = targets.iter().try_for_each(|target| {
            let query = target["expr"].as_str().context("a query has no text")?;
            let query = query.replace("$instance", ".+").replace("$__rate_interval", "1m");
            wait_until(&query, PATIENCE, || work(&mut client).and(prometheus.has_data(&query)))
        });
        tally.add(&format!("panel {}", panel["title"]), outcome);
    }

    let rules = fs::read_to_string(folder.join("alerts.yml"))?;
    let words = rules.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let exists = |metric| {
        ensure!(prometheus.has_data(metric)?, "there is no {metric}");
        Ok(())
    };
    let mut metrics = words.filter(|word| word.starts_with("redkite_"));
    tally.add("every metric in the alert rules exists", metrics.try_for_each(exists));
    drop(primary);
    for alert in ["RedkiteDown", "RedkiteReplicaLinkDown", "RedkiteWithoutClusterLease"] {
        let query = format!("ALERTS{{alertname='{alert}'}}");
        let outcome = wait_until(&query, PATIENCE, || prometheus.has_data(&query));
        tally.add(&format!("{alert} is raised"), outcome);
    }
    let failures = prometheus.has_data(
        "ALERTS{alertname!~'Redkite(Down|ReplicaLinkDown|WithoutClusterLease|Stalling|SlowDisk)'}",
    );
    tally.add(
        "no alert is raised without cause",
        failures.and_then(|is_raised| {
            ensure!(!is_raised, "one is");
            Ok(())
        }),
    );
    tally.finish()
}

fn work(client: &mut Client) -> Result<()> {
    let requests = ["SET k v EX 100", "GET k", "GET absent", "INCR k"];
    client.pipeline(requests.map(|request| request.split(' '))).map(drop)
}

/// Dropping it ends the process.
struct Prometheus {
    child: Child,
    address: String,
    _dir: TempDir,
}

impl Prometheus {
    fn start(ports: &[u16], rules: &Path) -> Result<Self> {
        output(Command::new("promtool").args(["check", "rules"]).arg(rules))
            .context("this check needs prometheus and promtool")?;
        let (dir, address) = (TempDir::new()?, format!("127.0.0.1:{}", free_port()?));
        let targets: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let config = json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "rule_files": [rules],
            "scrape_configs": [{ "job_name": "redkite", "static_configs": [{ "targets": targets }] }],
        });
        fs::write(dir.path().join("prometheus.yml"), config.to_string())?;
        let child = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(&dir)
            .stderr(File::create(dir.path().join("log"))?)
            .spawn()?;
        let prometheus = Self { child, address, _dir: dir };
        wait_until("Prometheus scrapes", PATIENCE, || {
            Ok(prometheus.has_data("up").unwrap_or(false))
        })?;
        Ok(prometheus)
    }

    /// Whether the query gives a number.
    fn has_data(&self, query: &str) -> Result<bool> {
        let url = format!("http://{}", self.address);
        let text =
            output(Command::new("promtool").args(["query", "instant", "-o", "json", &url, query]))?;
        let samples: Vec<Value> = serde_json::from_str(&text)?;
        Ok(samples.iter().any(|sample| sample["value"][1] != "NaN"))
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        if let Err(error) = self.child.kill().and_then(|()| self.child.wait()) {
            eprintln!("cannot stop Prometheus: {error}");
        }
    }
}
