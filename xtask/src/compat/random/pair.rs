//! Redis and the server under test, side by side.

use std::mem::discriminant;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::{BIG_ENCODINGS, Client, Contents, Peer, Protocol, Server, Value};

use super::sequence::{Step, flatten, relayed};
use super::{Command, Subject, name_of, replies};

/// How a sequence is run.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub protocol: Protocol,
    pub encodings: Encodings,
}

#[derive(Clone, Copy, Debug)]
pub enum Encodings {
    Default,
    /// Collections convert at their fifth element, so in the middle of a sequence.
    Converting,
    Big,
}

pub struct Difference {
    /// The same for differences that probably have one cause.
    pub kind: String,
    /// The reply or key that differs.
    pub place: String,
    pub redis: String,
    pub subject: String,
}

pub struct Pair {
    redis: Side,
    subject: Side,
}

impl Pair {
    pub fn start(subject: &Subject) -> Result<Self> {
        let redis = Side::start(&Peer::Redis.server()?)?;
        Ok(Self { redis, subject: Side::start(&subject.program)? })
    }

    /// Whether Redis has loaded this module.
    pub fn has_module(&mut self, module: &str) -> Result<bool> {
        self.redis.inspector.has_module(module)
    }

    /// Runs the steps on both, from empty, and returns the differences that can be trusted: the
    /// first, and those after it while the data cannot have drifted apart.
    pub fn compare(&mut self, steps: &[Step], setup: Setup) -> Result<Vec<Difference>> {
        let commands = flatten(steps);
        let (expected, contents) = match self.redis.run(&commands, setup) {
            Ok(outcome) => outcome,
            Err(error) => return Ok(vec![self.redis.recover("Redis", &error)?]),
        };
        let (actual, subject_contents) = match self.subject.run(&commands, setup) {
            Ok(outcome) => outcome,
            Err(error) => return Ok(vec![self.subject.recover("the server", &error)?]),
        };
        let mut differences = Vec::new();
        let expected = replies::normalise(&commands, expected);
        for ((command, redis), (_, subject)) in
            expected.iter().zip(&replies::normalise(&commands, actual))
        {
            if redis != subject {
                differences.push(reply_difference(command, redis, subject));
                if !matches!((redis, subject), (Value::Error(_), Value::Error(_))) {
                    return Ok(differences);
                }
            }
        }
        differences.extend(contents.first_difference(&subject_contents).map(
            |(place, redis, subject)| Difference {
                kind: format!("contents of a {}", redis.items().first().unwrap_or(&redis)),
                place: format!("{place}, as [type, deadline, value]"),
                redis: redis.to_string(),
                subject: subject.to_string(),
            },
        ));
        Ok(differences)
    }
}

fn reply_difference(command: &Command, redis: &Value, subject: &Value) -> Difference {
    let summary = |reply: &Value| match reply {
        Value::Error(_) => format!("{:.32}", reply.to_string()),
        _ if discriminant(redis) == discriminant(subject) => "value".into(),
        _ => "type".into(),
    };
    Difference {
        kind: format!("{}: {} / {}", name_of(relayed(command)), summary(redis), summary(subject)),
        place: redkite_harness::show_command(command),
        redis: redis.to_string(),
        subject: subject.to_string(),
    }
}

struct Side {
    server: Server,
    client: Client,
    /// Stays on RESP2, to prepare the server and read its contents.
    inspector: Client,
    default_limits: Vec<String>,
}

impl Side {
    fn start(program: &Path) -> Result<Self> {
        let is_redis = program == Peer::Redis.server()?;
        let start = if is_redis { Server::start_with_modules } else { Server::start };
        let server = start(program, &[])?;
        let (client, mut inspector) = (server.connect()?, server.connect()?);
        client.socket().set_read_timeout(Some(Duration::from_secs(20)))?;
        let default = |(name, _)| {
            let reply = inspector.ok(["CONFIG", "GET", name])?;
            reply.items().get(1).with_context(|| format!("there is no setting {name}"))?.text()
        };
        let default_limits = BIG_ENCODINGS.into_iter().map(default).collect::<Result<_>>()?;
        Ok(Self { server, client, inspector, default_limits })
    }

    /// Replaces a server that died, hung or lost step, and describes that as a difference.
    fn recover(&mut self, who: &str, error: &anyhow::Error) -> Result<Difference> {
        self.server.kill()?;
        let log = self.server.log_tail();
        let panic: Vec<_> = log.lines().skip_while(|line| !line.contains("panicked")).collect();
        let site = panic.first().and_then(|line| line.split_once("panicked"));
        *self = Self::start(self.server.program())?;
        Ok(Difference {
            kind: format!("{who} fails{}", site.map_or("", |(_, site)| site)),
            place: "the connection".into(),
            redis: "(a reply to each command)".into(),
            subject: format!("{error:#} {}", panic.join(" ")),
        })
    }

    fn run(&mut self, commands: &[Command], setup: Setup) -> Result<(Vec<Value>, Contents)> {
        let mut configure = vec!["CONFIG", "SET"];
        for ((name, big), default) in BIG_ENCODINGS.into_iter().zip(&self.default_limits) {
            configure.push(name);
            configure.push(match setup.encodings {
                Encodings::Default => default,
                Encodings::Converting => "4",
                Encodings::Big => big,
            });
        }
        self.inspector.ok(configure)?;
        self.inspector.ok(["FLUSHALL"])?;
        if setup.protocol == Protocol::Resp3 {
            self.client.ok(["HELLO", "3"])?;
        }
        let replies = self.client.pipeline(commands)?;
        let last = self.client.call(["RESET"])?;
        ensure!(last == Value::Simple("RESET".into()), "there was a reply too many: {last}");
        let mut contents = Contents::read(&mut self.inspector)?;
        contents.visit(&mut replies::normalise_item);
        Ok((replies, contents))
    }
}
