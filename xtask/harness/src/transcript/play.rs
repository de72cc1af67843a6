//! Plays a case on a server, to record its replies or to check them.

use std::fmt;

use anyhow::{Context, Result};

use super::{Action, Case, Mark, Step};
use crate::{BIG_ENCODINGS, Protocol, Value};

/// A fresh server that a case can be played on: a real process, or an engine with no socket.
pub trait Stage {
    /// One client's connection.
    type Connection;

    /// Opens a RESP2 connection.
    fn connect(&mut self) -> Result<Self::Connection>;

    /// Sends a command, and returns once the server has done all that it causes.
    fn send(&mut self, connection: &mut Self::Connection, command: &[Vec<u8>]) -> Result<()>;

    /// What has arrived since the last call, and whether the server then closed the connection.
    fn receive(&mut self, connection: &mut Self::Connection) -> Result<(Vec<Value>, bool)>;

    /// Lets time pass.
    fn sleep(&mut self, milliseconds: u64) -> Result<()>;

    /// Closes a connection from the client's side.
    fn close(&mut self, connection: Self::Connection) -> Result<()>;
}

/// A step whose replies are not the recorded ones.
#[derive(Debug)]
pub struct Mismatch {
    /// Where the step is in its file.
    pub line_number: usize,
    source: String,
    expected: Vec<String>,
    actual: Vec<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (expected, actual) = (self.expected.join(" | "), self.actual.join(" | "));
        write!(f, "{}\n  recorded: {expected}\n       got: {actual}", self.source)
    }
}

impl Case {
    /// Replaces the expected replies with those of two fresh servers, one for each protocol.
    pub fn record<S: Stage>(&mut self, resp2: S, resp3: S) -> Result<()> {
        let resp2 = self.play(resp2, Protocol::Resp2, false)?;
        let resp3 = self.play(resp3, Protocol::Resp3, false)?;
        for ((step, resp2), resp3) in self.steps.iter_mut().zip(resp2).zip(resp3) {
            step.resp2 = resp2;
            step.resp3 = (resp3 != step.implied_resp3()).then_some(resp3);
        }
        Ok(())
    }

    /// Plays the case, with [`BIG_ENCODINGS`] if `big`, and returns the steps that differ.
    pub fn check(&self, stage: impl Stage, protocol: Protocol, big: bool) -> Result<Vec<Mismatch>> {
        let played = self.steps.iter().zip(self.play(stage, protocol, big)?);
        let compared = played.filter(|(step, _)| !(big && step.depends_on_encoding()));
        let mismatches = compared.filter_map(|(step, actual)| {
            let expected = match protocol {
                Protocol::Resp2 => step.resp2.clone(),
                Protocol::Resp3 => step.resp3.clone().unwrap_or_else(|| step.implied_resp3()),
            };
            let (line_number, source) = (step.line_number, step.source.clone());
            (actual != expected).then_some(Mismatch { line_number, source, expected, actual })
        });
        Ok(mismatches.collect())
    }

    fn play<S: Stage>(&self, stage: S, protocol: Protocol, big: bool) -> Result<Vec<Vec<String>>> {
        let mut player = Player { stage, protocol, clients: Vec::new() };
        if big {
            let mut connection = player.stage.connect()?;
            for (name, value) in BIG_ENCODINGS {
                player.prepare(&mut connection, &["CONFIG", "SET", name, value])?;
            }
            player.stage.close(connection)?;
        }
        let play = |step: &Step| {
            player.take(step).with_context(|| format!("line {}: {}", step.line_number, step.source))
        };
        self.steps.iter().map(play).collect()
    }
}

struct Player<S: Stage> {
    stage: S,
    protocol: Protocol,
    clients: Vec<(String, S::Connection)>,
}

impl<S: Stage> Player<S> {
    /// Takes a step, and returns a line for everything that any client received.
    fn take(&mut self, step: &Step) -> Result<Vec<String>> {
        let mut sender = None;
        match &step.action {
            Action::Remark => return Ok(Vec::new()),
            Action::Sleep(milliseconds) => self.stage.sleep(*milliseconds)?,
            Action::Close(client) => {
                let index = self.position(client).context("that client is not connected")?;
                self.stage.close(self.clients.remove(index).1)?;
            }
            Action::Send { client, command, .. } => {
                let index = self.position(client).map_or_else(|| self.connect(client), Ok)?;
                self.stage.send(&mut self.clients[index].1, command)?;
                sender = Some(client);
            }
        }
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (name, mut connection) in std::mem::take(&mut self.clients) {
            let (values, closed) = self.stage.receive(&mut connection)?;
            let lines = values.into_iter().map(|value| step.show(value));
            let lines = lines.chain(closed.then(|| "(closed)".to_owned()));
            match sender == Some(&name) {
                true => own.extend(lines),
                false => others.extend(lines.map(|line| format!("{name}< {line}"))),
            }
            match closed {
                true => self.stage.close(connection)?,
                false => self.clients.push((name, connection)),
            }
        }
        Ok([own, others].concat())
    }

    fn position(&self, client: &str) -> Option<usize> {
        self.clients.iter().position(|(name, _)| name == client)
    }

    fn connect(&mut self, client: &str) -> Result<usize> {
        let mut connection = self.stage.connect()?;
        if self.protocol == Protocol::Resp3 {
            // Once a case has set a password this is refused, and the client stays on RESP2.
            self.stage.send(&mut connection, &["HELLO".into(), "3".into()])?;
            self.stage.receive(&mut connection)?;
        }
        self.clients.push((client.to_owned(), connection));
        Ok(self.clients.len() - 1)
    }

    fn prepare(&mut self, connection: &mut S::Connection, command: &[&str]) -> Result<()> {
        self.stage.send(connection, &command.iter().map(|&arg| arg.into()).collect::<Vec<_>>())?;
        let (replies, _) = self.stage.receive(connection)?;
        anyhow::ensure!(replies == [Value::Simple("OK".into())], "{command:?} gave {replies:?}");
        Ok(())
    }
}

impl Step {
    fn depends_on_encoding(&self) -> bool {
        let Action::Send { command, marks, .. } = &self.action else { return false };
        marks.contains(&Mark::Compact)
            || matches!(&command[..], [object, encoding, ..]
                if object.eq_ignore_ascii_case(b"OBJECT") && encoding.eq_ignore_ascii_case(b"ENCODING"))
    }

    fn show(&self, mut value: Value) -> String {
        value.visit(&mut |part| {
            if let Value::Set(members) = part {
                members.sort();
            }
        });
        if let Action::Send { command, marks, .. } = &self.action {
            value.sort_if_unordered(command);
            marks.iter().for_each(|mark| mark.loosen(&mut value));
        }
        abridge(value.to_string())
    }
}

impl Mark {
    fn loosen(self, value: &mut Value) {
        match self {
            Self::Unordered => value.sort_elements(),
            Self::Pairs => value.sort_pairs(),
            Self::Round => value.visit(&mut |part| {
                if let Value::Integer(number @ 500..) = part {
                    *number = number.saturating_add(500) / 1000 * 1000;
                }
            }),
            Self::Shape => value.visit(&mut |part| match part {
                Value::Integer(_) => *part = Value::Simple("<integer>".into()),
                Value::Bulk(bytes) | Value::Verbatim(bytes) => *bytes = "<any>".into(),
                Value::Double(digits) => *digits = "<any>".into(),
                Value::Error(text) => {
                    text.truncate(text.iter().take_while(|&&byte| byte != b' ').count());
                }
                _ => {}
            }),
            Self::Compact => {}
        }
    }
}

/// A very long reply is kept as its start, its length and an FNV-1a hash.
fn abridge(line: String) -> String {
    if line.len() <= 1000 {
        return line;
    }
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = line.bytes().fold(0x811c_9dc5, mix);
    format!("{}... ({} characters, hash {hash:08x})", &line[..80], line.len())
}
