//! An engine with a manual clock, driven by lines of text.

use std::time::Duration;

use redkite_engine::config::Config;
use redkite_engine::{ClientId, Engine, Host, ManualClock, Peer, Role, Status};
use redkite_protocol::split_words;

pub const START_MS: i64 = 1_800_000_000_000;

pub struct Rig<H = ManualClock> {
    pub engine: Engine<H>,
}

pub fn config(settings: &[(&str, &str)]) -> Config {
    let mut config = Config::default();
    settings.iter().for_each(|(name, value)| config.set(name, value).unwrap());
    config
}

/// The default status, after `change`.
pub fn status(change: impl FnOnce(&mut Status)) -> Status {
    let mut status = Status::default();
    change(&mut status);
    status
}

impl Rig {
    pub fn new(settings: &[(&str, &str)]) -> Self {
        Self::hosted(config(settings), ManualClock::new(START_MS))
    }

    /// Moves the clock, and does all that has become due.
    pub fn pass(&mut self, milliseconds: u64) {
        self.engine.host.advance(Duration::from_millis(milliseconds));
        while self.engine.tick().is_zero() {}
    }
}

impl<H: Host> Rig<H> {
    pub fn hosted(config: Config, host: H) -> Self {
        Self { engine: Engine::new(config, host, 1).unwrap() }
    }

    pub fn connect(&mut self) -> ClientId {
        self.connect_as(Role::Normal)
    }

    pub fn connect_as(&mut self, role: Role) -> ClientId {
        let mut peer = Peer::new(role);
        peer.addr = "127.0.0.1:5000".into();
        self.engine.core.connect(peer)
    }

    /// Leaves the reply unread. Returns whether the request was taken.
    pub fn send(&mut self, client: ClientId, line: &str) -> bool {
        self.engine.call(client, split_words(line.as_bytes()).unwrap().as_request())
    }

    /// The client's output, with a space for each line end.
    pub fn read(&mut self, client: ClientId) -> String {
        let bytes = self.engine.core.output(client).take_bytes();
        self.engine.core.note_output(client, bytes.len());
        String::from_utf8_lossy(&bytes).replace("\r\n", " ").trim_end().into()
    }

    pub fn ask(&mut self, client: ClientId, line: &str) -> String {
        assert!(self.send(client, line), "{line} was not taken");
        self.read(client)
    }

    pub fn info(&mut self, field: &str) -> String {
        let text = self.engine.info(&["everything"]);
        let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_else(|| panic!("INFO has no {field}")).into()
    }
}

/// A host whose wall clock can be set, apart from the time that passes.
#[derive(Default)]
pub struct SettableClock {
    passed_ms: u64,
    offset_ms: i64,
}

impl Host for SettableClock {
    fn now_micros(&self) -> i64 {
        (START_MS + self.passed_ms as i64 + self.offset_ms) * 1000
    }

    fn nanos(&self) -> u64 {
        self.passed_ms * 1_000_000
    }
}

impl Rig<SettableClock> {
    /// Lets time pass while the clock is also set forward or back, and does what is due.
    pub fn pass_and_jump(&mut self, passed_ms: u64, jump_ms: i64) {
        self.engine.host.passed_ms += passed_ms;
        self.engine.host.offset_ms += jump_ms;
        while self.engine.tick().is_zero() {}
    }
}

impl<H: Host> Rig<H> {
    /// The effects since the last call, as their words. Recording starts with the first call.
    pub fn effects(&mut self) -> String {
        let effects = &mut self.engine.core.store.effects;
        let text = String::from_utf8_lossy(effects.finished()).into_owned();
        effects.clear();
        effects.enable(true);
        text.lines().filter(|line| !line.starts_with(['*', '$'])).collect::<Vec<_>>().join(" ")
    }
}
