//! A node whose disk, clock and background work are in the test's hands.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use redkite_engine::config::Config;
use redkite_engine::{ClientId, Peer};
use redkite_node::{Node, NodeError, Options};
use redkite_persistence::fs::{FileSystem, SimulatedDisk};
use redkite_protocol::split_words;

pub const START: i64 = 1_800_000_000_000;
pub const ALWAYS: &[(&str, &str)] = &[("appendonly", "yes"), ("appendfsync", "always")];
pub const INCREMENT: &str = "data/appendonlydir/appendonly.aof.1.incr.aof";

pub struct Rig {
    pub node: Node,
    pub client: ClientId,
    pub disk: SimulatedDisk,
    pub now: Rc<Cell<i64>>,
}

pub fn config(settings: &[(&str, &str)]) -> Config {
    let mut config = Config::default();
    let usual = [("save", ""), ("dir", "data"), ("enable-debug-command", "yes")];
    for (name, value) in usual.iter().chain(settings) {
        config.set(name, value).unwrap();
    }
    config
}

impl Rig {
    pub fn new(settings: &[(&str, &str)]) -> Self {
        Self::open(SimulatedDisk::new(0), config(settings), START).unwrap()
    }

    pub fn open(disk: SimulatedDisk, config: Config, now: i64) -> Result<Self, NodeError> {
        let now = Rc::new(Cell::new(now));
        let clock = now.clone();
        let options = Options::default().file_system(disk.clone()).clock(move || clock.get());
        let mut node = Node::start(config, options.seed(now.get() as u64).without_threads())?;
        let client = node.engine.core.connect(Peer::default());
        Ok(Self { node, client, disk, now })
    }

    /// Another node with the same settings, on what a power cut now would leave.
    pub fn after_power_cut(&self) -> Self {
        let config = self.node.engine.core.config().clone();
        Self::open(self.disk.after_power_cut(), config, self.now.get()).unwrap()
    }

    /// The reply in RESP, with spaces for its line ends.
    pub fn call(&mut self, command: &str) -> String {
        let words = split_words(command.as_bytes()).unwrap();
        let reply = self.node.call(self.client, words.as_request()).unwrap();
        String::from_utf8_lossy(&reply).replace("\r\n", " ").trim_end().to_owned()
    }

    #[track_caller]
    pub fn check(&mut self, command: &str, expected: &str) {
        assert_eq!(self.call(command), expected, "{command}");
    }

    #[track_caller]
    pub fn run(&mut self, commands: &[&str]) {
        for command in commands {
            let reply = self.call(command);
            assert!(!reply.is_empty() && !reply.starts_with('-'), "{command}: {reply}");
        }
    }

    pub fn reconnect(&mut self) {
        self.node.engine.disconnect(self.client);
        self.client = self.node.engine.core.connect(Peer::default());
    }

    pub fn info(&mut self, field: &str) -> String {
        let info = self.node.engine.info(&["persistence", "memory", "replication", "stats"]);
        let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap().to_owned()
    }

    /// Lets time pass, and all background work finish.
    pub fn pass(&mut self, millis: i64) {
        self.now.set(self.now.get() + millis);
        loop {
            self.node.tick().unwrap();
            self.node.before_write();
            if !(0..3).any(|worker| self.node.run_background_job(worker)) {
                break;
            }
        }
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        self.disk.list(Path::new(folder)).unwrap()
    }
}
