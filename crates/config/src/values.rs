//! The types of the settings that have a syntax of their own.

use std::ops::Deref;

use redkite_protocol::{parse_f64, parse_i64};

use super::syntax::{Own, Syntax, not_one_of, parse_memory, shown, utf8};

fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect()
}

fn joined(parts: impl IntoIterator<Item = impl ToString>) -> Vec<u8> {
    shown(parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(" "))
}

fn unsigned<T: TryFrom<i64>>(text: &[u8]) -> Option<T> {
    parse_i64(text)?.try_into().ok()
}

/// One reason to save a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveRule {
    /// The least time since the last save.
    pub seconds: u64,
    /// The least number of changes since the last save.
    pub changes: u64,
}

/// The `save` rules, any one of which starts a snapshot.
pub type SaveRules = Vec<SaveRule>;

impl Syntax<SaveRules> for Own {
    fn parse(&self, text: &[u8], _: Option<&SaveRules>) -> Result<SaveRules, String> {
        let rule = |pair: &[&[u8]]| {
            let seconds = unsigned(pair[0]).filter(|seconds| *seconds > 0)?;
            Some(SaveRule { seconds, changes: unsigned(pair.get(1)?)? })
        };
        let rules: Option<_> = words(text).chunks(2).map(rule).collect();
        rules.ok_or_else(|| "Invalid save parameters".into())
    }

    fn show(&self, rules: &SaveRules) -> Vec<u8> {
        joined(rules.iter().flat_map(|rule| [rule.seconds, rule.changes]))
    }
}

/// How much output may wait for one client. Zero bytes means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    /// The bytes at which the client is closed at once.
    pub hard: usize,
    /// The bytes at which the client is closed after `soft_seconds`.
    pub soft: usize,
    /// How long the client may stay over `soft`.
    pub soft_seconds: u64,
}

/// The output limit of each class of client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputLimits {
    /// For clients in no other class.
    pub normal: OutputLimit,
    /// For replicas.
    pub replica: OutputLimit,
    /// For subscribers.
    pub pubsub: OutputLimit,
}

impl Syntax<OutputLimits> for Own {
    fn parse(&self, text: &[u8], current: Option<&OutputLimits>) -> Result<OutputLimits, String> {
        let mut limits = current.copied().unwrap_or_default();
        let words = words(text);
        let (groups, []) = words.as_chunks() else {
            return Err("Wrong number of arguments in buffer limit configuration.".into());
        };
        for [class, hard, soft, seconds] in groups {
            let limit = match &class.to_ascii_lowercase()[..] {
                b"normal" => &mut limits.normal,
                b"replica" | b"slave" => &mut limits.replica,
                b"pubsub" => &mut limits.pubsub,
                _ => Err("Invalid client class specified in buffer limit configuration.")?,
            };
            let bytes = |text| parse_memory(text)?.try_into().ok();
            let (Some(hard), Some(soft), Some(soft_seconds)) =
                (bytes(hard), bytes(soft), unsigned(seconds))
            else {
                Err("Error in hard, soft or soft_seconds setting in buffer limit configuration.")?
            };
            *limit = OutputLimit { hard, soft, soft_seconds };
        }
        Ok(limits)
    }

    fn show(&self, limits: &OutputLimits) -> Vec<u8> {
        let classes =
            [("normal", limits.normal), ("slave", limits.replica), ("pubsub", limits.pubsub)];
        joined(classes.map(|(class, OutputLimit { hard, soft, soft_seconds })| {
            format!("{class} {hard} {soft} {soft_seconds}")
        }))
    }
}

/// The memory that all clients together may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientMemory {
    /// This many bytes.
    Bytes(usize),
    /// This percentage of `maxmemory`.
    Percent(usize),
}

impl ClientMemory {
    /// The limit in bytes, or 0 for none.
    pub fn bytes(self, maxmemory: usize) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => (maxmemory as u128 * percent as u128 / 100) as usize,
        }
    }
}

impl Syntax<ClientMemory> for Own {
    fn parse(&self, text: &[u8], _: Option<&ClientMemory>) -> Result<ClientMemory, String> {
        let limit = match text.strip_suffix(b"%") {
            Some(percent) => unsigned(percent).map(ClientMemory::Percent),
            None => parse_memory(text).and_then(|n| n.try_into().ok()).map(ClientMemory::Bytes),
        };
        match limit.ok_or("argument must be a memory or percent value")? {
            ClientMemory::Percent(101..) => {
                Err("percentage argument must be less or equal to 100".into())
            }
            limit => Ok(limit),
        }
    }

    fn show(&self, limit: &ClientMemory) -> Vec<u8> {
        match limit {
            ClientMemory::Bytes(bytes) => shown(bytes),
            ClientMemory::Percent(percent) => shown(format_args!("{percent}%")),
        }
    }
}

/// The letters of `notify-keyspace-events`, with `A` expanded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyspaceEvents(u128);

impl KeyspaceEvents {
    /// What `A` stands for.
    const ALL: &str = "g$lshzxetda";
    /// The classes that `A` leaves out.
    const RARE: &str = "noc";
    const REST: &str = "KEmSTIV";

    /// Whether `letter` is set, such as `b'K'` or `b'x'`.
    #[inline]
    pub fn contains(self, letter: u8) -> bool {
        letter.is_ascii() && self.0 >> letter & 1 == 1
    }

    /// Whether no letter is set.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn letters() -> impl Iterator<Item = u8> {
        [Self::ALL, Self::RARE, Self::REST].into_iter().flat_map(str::bytes)
    }
}

impl Syntax<KeyspaceEvents> for Own {
    fn parse(&self, text: &[u8], _: Option<&KeyspaceEvents>) -> Result<KeyspaceEvents, String> {
        let bits = text.iter().try_fold(0, |bits, &letter| match letter {
            b'A' => Ok(KeyspaceEvents::ALL.bytes().fold(bits, |bits, letter| bits | 1 << letter)),
            _ if KeyspaceEvents::letters().any(|known| known == letter) => Ok(bits | 1 << letter),
            _ => Err("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'."),
        })?;
        Ok(KeyspaceEvents(bits))
    }

    fn show(&self, events: &KeyspaceEvents) -> Vec<u8> {
        let set = KeyspaceEvents::letters().filter(|letter| events.contains(*letter));
        let set: Vec<_> = set.collect();
        // Unlike Redis, this keeps the rare classes beside `A`, so that a rewrite cannot lose them.
        set.strip_prefix(KeyspaceEvents::ALL.as_bytes())
            .map_or_else(|| set.clone(), |rest| [b"A", rest].concat())
    }
}

/// Percentiles, each from 0 to 100.
#[derive(Clone, Debug, PartialEq)]
pub struct Percentiles(Vec<f64>);

impl Deref for Percentiles {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl Syntax<Percentiles> for Own {
    fn parse(&self, text: &[u8], _: Option<&Percentiles>) -> Result<Percentiles, String> {
        let percentile = |word| match parse_f64(word) {
            Some(value @ 0.0..=100.0) => Ok(value),
            Some(_) => {
                Err("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
            }
            None => Err("Invalid latency-tracking-info-percentiles parameters"),
        };
        Ok(Percentiles(words(text).into_iter().map(percentile).collect::<Result<_, _>>()?))
    }

    fn show(&self, percentiles: &Percentiles) -> Vec<u8> {
        joined(percentiles.iter())
    }
}

/// The options of `SHUTDOWN`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShutdownFlags {
    /// Whether to save a snapshot, or `None` to save if there are `save` rules.
    pub save: Option<bool>,
    /// Do not wait for replicas.
    pub now: bool,
    /// Exit even if saving fails.
    pub force: bool,
}

impl Syntax<ShutdownFlags> for Own {
    const CHOICES: &'static [&'static str] = &["default", "save", "nosave", "now", "force"];

    fn parse(&self, text: &[u8], _: Option<&ShutdownFlags>) -> Result<ShutdownFlags, String> {
        let mut flags = ShutdownFlags::default();
        for word in words(&text.to_ascii_lowercase()) {
            match word {
                b"default" => {}
                b"now" => flags.now = true,
                b"force" => flags.force = true,
                b"save" | b"nosave" => {
                    let save = word == b"save";
                    if flags.save.replace(save) == Some(!save) {
                        Err("shutdown options SAVE and NOSAVE can't be used simultaneously")?;
                    }
                }
                _ => return Err(not_one_of(<Self as Syntax<ShutdownFlags>>::CHOICES)),
            }
        }
        Ok(flags)
    }

    fn show(&self, flags: &ShutdownFlags) -> Vec<u8> {
        let words = [
            ("default", *flags == ShutdownFlags::default()),
            ("save", flags.save == Some(true)),
            ("nosave", flags.save == Some(false)),
            ("now", flags.now),
            ("force", flags.force),
        ];
        joined(words.into_iter().filter_map(|(word, is_set)| is_set.then_some(word)))
    }
}

/// The server that a replica follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Primary {
    /// Its name or address.
    pub host: String,
    /// Its port.
    pub port: u16,
}

impl Syntax<Option<Primary>> for Own {
    fn parse(&self, text: &[u8], _: Option<&Option<Primary>>) -> Result<Option<Primary>, String> {
        match words(text)[..] {
            [] => Ok(None),
            [no, one] if no.eq_ignore_ascii_case(b"no") && one.eq_ignore_ascii_case(b"one") => {
                Ok(None)
            }
            [host, port] => {
                let port = unsigned(port).ok_or("Invalid master port")?;
                Ok(Some(Primary { host: utf8(host)?.into(), port }))
            }
            _ => Err("wrong number of arguments".into()),
        }
    }

    fn show(&self, primary: &Option<Primary>) -> Vec<u8> {
        joined(primary.iter().map(|Primary { host, port }| format!("{host} {port}")))
    }
}
