//! Clusters on loopback: Redkite's with its etcd, or a peer's with its gossip.
//!
//! ```no_run
//! use redkite_harness::cluster::Cluster;
//! use redkite_harness::{Etcd, Profile, redkite_server};
//!
//! let mut cluster = Cluster::new(&redkite_server(Profile::Debug)?, Some(Etcd::start(1)?), &[]);
//! cluster.create(3, 1)?;
//! cluster.router().ok(&["SET", "greeting", "hello"])?;
//! # anyhow::Ok(())
//! ```

mod admin;
mod router;
mod view;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use self::admin::Admin;
pub use self::router::{Redirect, Router};
pub use self::view::{Member, SLOTS, View, wait_for};
use crate::{Etcd, Server, free_port};

/// Nodes that stop when this is dropped.
#[derive(Debug)]
pub struct Cluster {
    /// In the order in which they were started.
    pub nodes: Vec<Server>,
    /// A peer's cluster has none.
    pub etcd: Option<Etcd>,
    program: PathBuf,
    settings: Vec<String>,
}

impl Cluster {
    /// A cluster with no nodes yet. Each will be given `settings`.
    pub fn new(program: &Path, etcd: Option<Etcd>, settings: &[&str]) -> Self {
        let settings = settings.iter().map(|&setting| setting.to_owned()).collect();
        Self { nodes: Vec::new(), etcd, program: program.to_owned(), settings }
    }

    /// Starts a node that has joined nothing, and returns its port. `settings` win over the usual.
    pub fn start_node(&mut self, settings: &[&str]) -> Result<u16> {
        let (flag, value) = match &self.etcd {
            Some(etcd) => ("--cluster-etcd", etcd.urls()),
            None => ("--cluster-port", free_port()?.to_string()),
        };
        let mut args = vec!["--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0"];
        args.extend([flag, &value]);
        args.extend(self.settings.iter().map(String::as_str));
        args.extend(settings);
        let node = Server::start(&self.program, &args)?;
        let port = node.port();
        self.nodes.push(node);
        Ok(port)
    }

    /// Starts the nodes that are missing, joins them with `redis-cli --cluster create`, and waits
    /// until the cluster is whole. The first nodes become the primaries.
    pub fn create(&mut self, primaries: usize, replicas_each: usize) -> Result<()> {
        while self.nodes.len() < primaries * (1 + replicas_each) {
            self.start_node(&[])?;
        }
        for node in &self.nodes {
            // This changes nothing, but succeeds only once the node has reached etcd.
            let probe = || node.connect()?.ok(["CLUSTER", "SETSLOT", "0", "STABLE"]);
            wait_for("a node to take changes", probe).with_context(|| self.logs())?;
        }
        let others = self.ports().into_iter().skip(1).map(|port| format!(" 127.0.0.1:{port}"));
        let rest = format!("--cluster-replicas {replicas_each}{}", String::from_iter(others));
        let created = self.admin().run("create", &rest).and_then(|_| self.settle());
        created.with_context(|| self.logs())
    }

    /// Waits until every node serves, and they agree. See [`Admin::settle`].
    pub fn settle(&self) -> Result<()> {
        self.admin().settle(self.nodes.len())
    }

    /// Every node's port.
    pub fn ports(&self) -> Vec<u16> {
        self.nodes.iter().map(Server::port).collect()
    }

    /// The node on `port`.
    pub fn node(&mut self, port: u16) -> Result<&mut Server> {
        let node = self.nodes.iter_mut().find(|node| node.port() == port);
        node.with_context(|| format!("no node has port {port}"))
    }

    /// `redis-cli --cluster`, aimed at the first node.
    pub fn admin(&self) -> Admin {
        Admin { port: self.nodes[0].port() }
    }

    /// A client that follows redirects.
    pub fn router(&self) -> Router {
        Router::new(self.ports())
    }

    /// The end of each node's log, to explain a failure.
    pub fn logs(&self) -> String {
        let log = |node: &Server| format!("\n--- port {}\n{}", node.port(), node.log_tail());
        self.nodes.iter().map(log).chain(["\n---".into()]).collect()
    }
}
