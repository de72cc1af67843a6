//! Finding out what a replica that is not Redkite can take.
//!
//! Valkey tells its version, but Redis does not. So it is asked, at the address that it announces,
//! for one command of each release and module, with no arguments. Redis says whether it knows a
//! command before it asks for a password, so this needs none, and none is sent.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use redkite_engine::config::{Config, RedisRelease};
use redkite_persistence::Recipient;
use redkite_protocol::write_command;

use crate::dial::{Destination, Dialer};
use crate::worker::Waker;

const STEP_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_WAIT_MS: i64 = 3000;
const LONGEST_ANSWER: u64 = 8 << 10;

/// Whatever knows this command is not Redis, and whatever hides that it does not tells nothing.
const OUR_OWN: &str = "GETLEASE";
const LANDMARKS: [(&str, RedisRelease); 8] = [
    ("SINTERCARD", RedisRelease::V7_0),
    ("WAITAOF", RedisRelease::V7_2),
    ("HPEXPIRETIME", RedisRelease::V7_4),
    ("HGETEX", RedisRelease::V8_0),
    ("XDELEX", RedisRelease::V8_2),
    ("DIGEST", RedisRelease::V8_4),
    ("XIDMPRECORD", RedisRelease::V8_6),
    ("XNACK", RedisRelease::V8_8),
];
const MODULES: [(&str, &str); 5] = [
    ("JSON.GET", "ReJSON"),
    ("CF.EXISTS", "bf"),
    ("TS.GET", "timeseries"),
    ("FT.INFO", "search"),
    ("VCARD", "vectorset"),
];

/// What another kind of server understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Abilities {
    /// The Redis whose writes it knows.
    pub release: RedisRelease,
    pub is_valkey: bool,
    /// Whether its RDB went Valkey's own way after version 11, as from Valkey 9 on.
    pub has_valkey_rdb: bool,
    modules: [bool; MODULES.len()],
}

/// A tool that taps the stream is trusted to know what it has asked for.
impl Default for Abilities {
    fn default() -> Self {
        Self::of_redis(RedisRelease::V8_8)
    }
}

impl Abilities {
    pub fn of_redis(release: RedisRelease) -> Self {
        Self { release, is_valkey: false, has_valkey_rdb: false, modules: Default::default() }
    }

    pub fn of_valkey(major: i64) -> Self {
        let release = if major < 9 { RedisRelease::V7_2 } else { RedisRelease::V7_4 };
        Self { is_valkey: true, has_valkey_rdb: major >= 9, ..Self::of_redis(release) }
    }

    /// The newest of Redis's versions of RDB that it reads.
    pub fn rdb_version(self) -> u16 {
        match self.release {
            _ if self.has_valkey_rdb => 11,
            RedisRelease::V6_2 => 9,
            RedisRelease::V7_0 => 10,
            RedisRelease::V7_2 => 11,
            RedisRelease::V7_4 | RedisRelease::V8_0 | RedisRelease::V8_2 | RedisRelease::V8_4 => 12,
            RedisRelease::V8_6 => 13,
            _ => 14,
        }
    }

    pub fn recipient(self) -> Recipient {
        let mut recipient = Recipient::default();
        let present = MODULES.iter().zip(self.modules).filter(|(_, is_there)| *is_there);
        recipient.modules.extend(present.map(|((_, name), _)| (*name).to_owned()));
        recipient.rdb_version = self.rdb_version();
        recipient
    }
}

/// A question that is on its way to a replica, on a thread of its own.
pub(crate) struct Probe {
    answer: Receiver<io::Result<Abilities>>,
    started_at: i64,
}

impl Probe {
    pub fn start(dialer: Dialer, config: Config, to: (String, u16), wake: Waker, now: i64) -> Self {
        let ((host, port), (tell, answer)) = (to, mpsc::channel());
        let destination =
            Destination { host, port, tls: config.tls_replication, timeout: STEP_TIMEOUT };
        // A thread that cannot start drops `tell`, which is an answer too.
        _ = thread::Builder::new().name("probe".into()).spawn(move || {
            crate::panics::fail_only_this_job();
            _ = tell.send(ask(&dialer, &config, &destination));
            wake();
        });
        Self { answer, started_at: now }
    }

    pub fn poll(&self, now: i64) -> Option<io::Result<Abilities>> {
        match self.answer.try_recv() {
            Ok(answer) => Some(answer),
            Err(TryRecvError::Empty) if now - self.started_at < LONGEST_WAIT_MS => None,
            Err(_) => Some(Err(io::Error::other("there was no answer"))),
        }
    }
}

fn ask(dialer: &Dialer, config: &Config, destination: &Destination) -> io::Result<Abilities> {
    let (mut wire, mut questions) = (dialer.dial(config, destination)?, Vec::new());
    let names = [OUR_OWN].into_iter().chain(LANDMARKS.map(|it| it.0)).chain(MODULES.map(|it| it.0));
    names.for_each(|name| write_command(&mut questions, [name]));
    let abilities = wire.writer.write_all(&questions).and_then(|()| interpret(&mut wire.reader));
    (wire.close)();
    abilities
}

fn interpret(answers: impl Read) -> io::Result<Abilities> {
    let mut lines = BufReader::new(answers.take(LONGEST_ANSWER)).split(b'\n');
    let not_redis = || io::Error::other("what answers there does not answer as Redis does");
    let mut is_known = || match lines.next().transpose()? {
        Some(line) if line.starts_with(b"-") => Ok(!line.starts_with(b"-ERR unknown command")),
        _ => Err(not_redis()),
    };
    if is_known()? {
        return Err(not_redis());
    }
    let mut abilities = Abilities::of_redis(RedisRelease::V6_2);
    let mut knows_all = true;
    for (_, release) in LANDMARKS {
        knows_all &= is_known()?;
        if knows_all {
            abilities.release = release;
        }
    }
    for has_module in &mut abilities.modules {
        *has_module = is_known()?;
    }
    Ok(abilities)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interpreted(answers: &str) -> io::Result<Abilities> {
        let line = |answer| match answer {
            'k' => "-ERR wrong number of arguments for 'x' command\r\n",
            'u' => "-ERR unknown command 'X', with args beginning with: \r\n",
            _ => "-NOAUTH Authentication required.\r\n",
        };
        interpret(answers.replace(' ', "").chars().map(line).collect::<String>().as_bytes())
    }

    #[test]
    fn a_release_is_the_last_whose_landmarks_are_all_known() {
        assert_eq!(interpreted("u uuuuuuuu uuuuu").unwrap().release, RedisRelease::V6_2);
        assert_eq!(interpreted("u kkkukuuu uuuuu").unwrap().release, RedisRelease::V7_4);
        let newest = interpreted("u kkkkkkkk nuunu").unwrap().recipient();
        assert_eq!(
            (newest.rdb_version, newest.modules),
            (14, vec!["ReJSON".into(), "search".into()])
        );
    }

    #[test]
    fn ourselves_a_locked_door_and_a_short_answer_tell_nothing() {
        for answers in ["k kkkkkkkk kkkkk", "n nnnnnnnn nnnnn", "u kk"] {
            assert!(interpreted(answers).is_err());
        }
    }
}
