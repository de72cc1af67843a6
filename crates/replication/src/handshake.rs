//! A replica's opening conversation: one request at a time, each answered by one line.

use std::collections::VecDeque;
use std::mem;

use redkite_protocol::{parse_i64, write_command};

use crate::error::excerpt;
use crate::{Framing, LinkError, StreamId};

/// The `REPLCONF capa` of a replica that reads Redkite's own snapshots.
pub const SNAP_CAPABILITY: &str = "redkite-snap-1";

const LONGEST_LINE: usize = 4096;

/// What a replica says about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Introduction {
    /// The user to log in as, or empty for the default one.
    pub user: String,
    /// Its password, or empty for no login.
    pub password: Vec<u8>,
    /// The port at which the replica serves clients.
    pub port: u16,
    /// Its address, or empty for the one that it connects from.
    pub ip: String,
    /// [`History::resume_request`](crate::History::resume_request).
    pub resume: Option<(StreamId, u64)>,
    /// Whether the other server is a replica, which is asked to take over as the primary.
    pub hands_over: bool,
    /// A word that tells its primary who it is, or empty. It goes as a capability, since every
    /// server passes over one that it does not know.
    pub name: String,
}

/// How the primary will bring the replica up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// The commands that it missed follow, in the stream of this name.
    Partial(StreamId),
    /// A snapshot follows, and then commands.
    Full {
        /// The stream's name.
        id: StreamId,
        /// The snapshot's place in it.
        offset: u64,
        /// The snapshot's envelope, whose header has been read.
        framing: Framing,
    },
}

#[derive(Clone, Copy, Debug)]
enum Awaited {
    Ping,
    Auth,
    Option,
    Psync,
    Snapshot(StreamId, u64),
}

/// The replica's side of the conversation.
#[derive(Debug)]
pub struct Handshake {
    awaited: Awaited,
    unsent: Vec<u8>,
    later: VecDeque<(Awaited, Vec<u8>)>,
    line: Vec<u8>,
    resumed: Option<StreamId>,
}

impl Handshake {
    /// A conversation whose first request is ready to [send](Self::take_output).
    pub fn new(replica: &Introduction) -> Self {
        let Introduction { user, password, port, ip, resume, hands_over, name } = replica;
        let mut later = VecDeque::new();
        if !password.is_empty() {
            let words = [b"AUTH", user.as_bytes(), password];
            later.push_back((Awaited::Auth, encoded(words.into_iter().filter(|w| !w.is_empty()))));
        }
        let mut option = |words: &[&str]| {
            later.push_back((Awaited::Option, encoded(["REPLCONF"].iter().chain(words))));
        };
        option(&["listening-port", &port.to_string()]);
        if !ip.is_empty() {
            option(&["ip-address", ip]);
        }
        option(&["capa", "eof", "capa", "psync2", "capa", SNAP_CAPABILITY]);
        if !name.is_empty() {
            option(&["capa", name]);
        }
        // Valkey sends its own version of RDB only to a replica that claims to be recent enough.
        option(&["version", "9.0.0"]);
        let [id, offset] = resume
            .map_or(["?".into(), "-1".into()], |(id, offset)| [id.to_string(), offset.to_string()]);
        let psync = ["PSYNC", &id, &offset].into_iter().chain(hands_over.then_some("FAILOVER"));
        later.push_back((Awaited::Psync, encoded(psync)));
        let (unsent, resumed) = (encoded(["PING"]), resume.map(|(id, _)| id));
        Self { awaited: Awaited::Ping, unsent, later, line: Vec::new(), resumed }
    }

    /// What to send now.
    pub fn take_output(&mut self) -> Vec<u8> {
        mem::take(&mut self.unsent)
    }

    /// Whether the primary has accepted PSYNC, and is getting a snapshot ready.
    pub fn awaits_snapshot(&self) -> bool {
        matches!(self.awaited, Awaited::Snapshot(..))
    }

    /// Takes up to one line from the front of `input`. After an agreement, the rest of it is the
    /// snapshot or the stream.
    pub fn receive(&mut self, input: &mut &[u8]) -> Result<Option<Agreement>, LinkError> {
        let end = input.iter().position(|&byte| byte == b'\n');
        let (line, rest) = input.split_at(end.map_or(input.len(), |end| end + 1));
        self.line.extend_from_slice(line);
        *input = rest;
        if self.line.len() > LONGEST_LINE {
            return Err(self.objection(&self.line));
        }
        if end.is_none() {
            return Ok(None);
        }
        match mem::take(&mut self.line).trim_ascii_end() {
            // A primary sends blank lines to show that it is alive.
            [] => Ok(None),
            line => self.answer(line),
        }
    }

    fn answer(&mut self, line: &[u8]) -> Result<Option<Agreement>, LinkError> {
        let words: Vec<_> = line.split(|&byte| byte == b' ').collect();
        match (self.awaited, &words[..]) {
            // A locked server is alive, and not every server knows every option.
            (Awaited::Ping, [[b'+', ..] | b"-NOAUTH" | b"-NOPERM", ..])
            | (Awaited::Auth, [[b'+', ..], ..])
            | (Awaited::Option, [[b'+' | b'-', ..], ..]) => {
                (self.awaited, self.unsent) = self.later.pop_front().expect("PSYNC comes last");
                Some(None)
            }
            (Awaited::Psync, [b"+CONTINUE"]) => self.resumed.map(Agreement::Partial).map(Some),
            (Awaited::Psync, [b"+CONTINUE", id]) => {
                self.resumed.and(StreamId::parse(id)).map(Agreement::Partial).map(Some)
            }
            (Awaited::Psync, [b"+FULLRESYNC", id, offset]) => {
                let offset = parse_i64(offset).and_then(|offset| offset.try_into().ok());
                StreamId::parse(id).zip(offset).map(|(id, offset)| {
                    self.awaited = Awaited::Snapshot(id, offset);
                    None
                })
            }
            (Awaited::Snapshot(id, offset), _) => {
                Framing::parse(line).map(|framing| Some(Agreement::Full { id, offset, framing }))
            }
            _ => None,
        }
        .ok_or_else(|| self.objection(line))
    }

    fn objection(&self, line: &[u8]) -> LinkError {
        let request = match self.awaited {
            Awaited::Ping => "PING",
            Awaited::Auth => "AUTH",
            Awaited::Option => "REPLCONF",
            Awaited::Psync | Awaited::Snapshot(..) => "PSYNC",
        };
        match line {
            [b'-', error @ ..] => LinkError::Refused { request, reply: excerpt(error) },
            _ => LinkError::Unexpected { request, reply: excerpt(line) },
        }
    }
}

fn encoded(words: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_command(&mut bytes, words.into_iter().collect::<Vec<_>>());
    bytes
}
