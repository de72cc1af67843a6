//! Makes sequences of commands: mostly sensible, some damaged, none that depend on the clock.

use fastrand::Rng;

use super::grammar::Grammar;
use super::{Command, documents, has_word, name_of};

/// Runs the command in `ARGV`, to exercise the conversions between replies and Lua values.
const RELAYS: [&str; 3] = [
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.pcall(unpack(ARGV))",
];
/// The arguments before the relayed command: `EVAL`, the script and `0`.
const RELAY_LEN: usize = 3;

/// Commands that stay together while a sequence is shrunk.
#[derive(Clone)]
pub struct Step {
    pub commands: Vec<Command>,
    /// `EXEC` or `DISCARD`, if the commands follow a `MULTI`.
    pub ending: Option<&'static str>,
}

pub fn flatten(steps: &[Step]) -> Vec<Command> {
    let mut all = Vec::new();
    for step in steps {
        all.extend(step.ending.map(|_| vec!["MULTI".into()]));
        for command in &step.commands {
            all.push(command.clone());
            // The servers pop different members, so what is left must go.
            if let inner @ [_, key, ..] = relayed(command)
                && name_of(inner) == "SPOP"
            {
                all.push(vec!["DEL".into(), key.clone()]);
            }
        }
        all.extend(step.ending.map(|ending| vec![ending.into()]));
    }
    all
}

/// The command that a relay script runs, or else `command` itself.
pub fn relayed(command: &[Vec<u8>]) -> &[Vec<u8>] {
    match command.get(1) {
        Some(script) if RELAYS.iter().any(|relay| relay.as_bytes() == script) => {
            &command[RELAY_LEN..]
        }
        _ => command,
    }
}

pub struct Generator<'a> {
    pub grammar: &'a Grammar,
    /// The families that may be drawn from.
    pub families: &'a [&'a str],
    pub rng: Rng,
}

impl Generator<'_> {
    /// A sequence that dwells on one family, so that its values grow.
    pub fn sequence(&mut self, length: usize) -> Vec<Step> {
        let main = self.any_family();
        (0..length).map(|position| self.step(main, 1 + position / 6)).collect()
    }

    fn any_family(&mut self) -> usize {
        self.rng.usize(..self.families.len())
    }

    fn step(&mut self, main: usize, clock: usize) -> Step {
        let one_in = if self.families[main] == "transactions" { 3 } else { 40 };
        if self.families.contains(&"transactions") && self.rng.u8(..one_in) == 0 {
            let commands = (0..self.rng.u8(..5)).map(|_| self.command(main, clock));
            // These would end the transaction early, and let a later command block.
            let commands = commands.filter(|one| !["EXEC", "DISCARD"].contains(&&*name_of(one)));
            let commands = commands.collect();
            let ending = if self.rng.u8(..8) == 0 { "DISCARD" } else { "EXEC" };
            return Step { commands, ending: Some(ending) };
        }
        let command = self.command(main, clock);
        // Inside a transaction a blocking command answers at once.
        Step { ending: may_block(&command).then_some("EXEC"), commands: vec![command] }
    }

    fn command(&mut self, main: usize, clock: usize) -> Command {
        loop {
            let family = if self.rng.u8(..6) == 0 { self.any_family() } else { main };
            let mut command = self.grammar.draw(self.families[family], clock, &mut self.rng);
            if self.rng.u8(..8) == 0 {
                self.damage(&mut command);
            }
            if !is_comparable(&command) || !documents::is_comparable(&name_of(&command), &command) {
                continue;
            }
            if self.families.contains(&"scripting") && self.rng.u8(..25) == 0 {
                // In RESP3 these reply with a map, whose order is lost in a Lua table.
                let name = name_of(&command);
                let is_map = ["LCS", "XINFO", "XREAD", "XREADGROUP"].contains(&&*name)
                    || name.ends_with(".INFO")
                    || name.starts_with("TS.M")
                    || name == "TS.QUERYINDEX";
                let relay = RELAYS[self.rng.usize(..RELAYS.len() - usize::from(is_map))];
                command.splice(..0, ["EVAL".into(), relay.into(), "0".into()]);
            }
            return command;
        }
    }

    fn damage(&mut self, command: &mut Command) {
        let junk = self.grammar.draw("junk", 0, &mut self.rng).concat();
        if command.len() == 1 {
            return command.push(junk);
        }
        // A script's text stays whole: LuaJIT words its syntax errors differently.
        let first = if name_of(command).starts_with("EVAL") { 2 } else { 1 };
        let [at, other] = [(); 2].map(|()| self.rng.usize(first..command.len()));
        match self.rng.u8(..8) {
            0 => drop(command.remove(at)),
            1 => command.truncate(at),
            2 => command.push(junk),
            3 => command.swap(at, other),
            4 => command.extend_from_within(at..),
            5 => command[0].make_ascii_lowercase(),
            _ => command[at] = junk,
        }
    }
}

fn may_block(command: &[Vec<u8>]) -> bool {
    let name = name_of(command);
    ["BL", "BR", "BZ"].iter().any(|start| name.starts_with(start)) || has_word(command, "BLOCK")
}

/// Whether two correct servers must be left alike by a command, and cheaply.
fn is_comparable(command: &[Vec<u8>]) -> bool {
    let number = |at: usize| str::from_utf8(command.get(at)?).ok()?.parse::<i64>().ok();
    let within = |at, low, high| number(at).is_some_and(|number| (low..high).contains(&number));
    let after = |word: &'static str| {
        (1..command.len()).filter(move |&at| command[at - 1].eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_soon = |at| within(at, 1, 1_000_000);
    let is_far_bit = |at| within(at, 1 << 20, 1 << 32);
    let stores = has_word(command, "STORE") || has_word(command, "STOREDIST");
    if after("EX").chain(after("PX")).chain(after("IDLE")).chain(after("CLAIM")).any(is_soon) {
        return false;
    }
    match name_of(command).as_str() {
        "EXPIRE" | "PEXPIRE" | "SETEX" | "PSETEX" | "HEXPIRE" | "HPEXPIRE" => !is_soon(2),
        "XCLAIM" | "XAUTOCLAIM" => !is_soon(4),
        // Redis forgets CLAIM once it has read one stream's history.
        "XREADGROUP" if has_word(command, "CLAIM") => {
            !after("CLAIM").any(|at| number(at) == Some(0))
                && after("STREAMS").all(|at| command[at..].len() < 4 || command[at + 2] == b">")
        }
        // Ranges by member mean something only when all the scores are equal.
        "ZADD" if has_word(command, "zlex") => {
            command[2..].iter().step_by(2).all(|score| score == b"0")
        }
        name if name.ends_with("BYLEX") || name == "ZLEXCOUNT" || has_word(command, "BYLEX") => {
            let source = command.get(if name == "ZRANGESTORE" { 2 } else { 1 });
            source.is_none_or(|key| [&b"zlex"[..], b"nolex"].contains(&&key[..]))
        }
        "ZRANGESTORE" if command.get(1).is_some_and(|key| key == b"zlex") => false,
        // Given GET and a malformed digest, Redis replies twice.
        "SET" if has_word(command, "GET") => {
            after("IFDEQ").chain(after("IFDNE")).all(|at| command[at].len() == 16)
        }
        // Redis cuts the index to 32 bits.
        "LSET" => number(2).is_none_or(|index| i32::try_from(index).is_ok()),
        // After a bad increment RedisBloom sends fewer replies than it has promised.
        "TOPK.INCRBY" => (3..command.len()).step_by(2).all(|at| within(at, 0, 100_001)),
        // Any other decay is left to chance.
        "TOPK.RESERVE" => command.len() != 3 && command.get(5).is_none_or(|decay| decay == b"1"),
        // RedisBloom has no answers for a digest of one observation.
        "TDIGEST.ADD" => {
            command.len() != 3 && (2..command.len()).all(|at| !command[..at].contains(&command[at]))
        }
        // Equal centroids merge in no set order, so no observation may come in twice.
        "TDIGEST.MERGE" => {
            has_word(command, "OVERRIDE")
                && command[1] == b"td3"
                && command[2..].iter().all(|it| it != b"td3")
        }
        name if name.starts_with("TS.") && !series_options_are_in_place(command) => false,
        // Redis repeats a bucket when it fills gaps backwards, and takes ALIGN for a label's name.
        name if name.starts_with("TS.") && name.ends_with("RANGE") => {
            let has_both = |one, other| has_word(command, one) && has_word(command, other);
            !has_both("TWA", "EMPTY") && !has_both("SELECTED_LABELS", "ALIGN")
        }
        "TS.CREATERULE" => {
            command.len() < 5 || command[3] == b"AGGREGATION" && command[1] == b"rising"
        }
        // Any other time would be the clock's.
        "TS.INCRBY" | "TS.DECRBY" => {
            command.len() == 5 && command[3] == b"TIMESTAMP" && number(4) >= Some(0)
        }
        "TS.ADD" if command.get(1).is_some_and(|key| key == b"rising") => {
            number(2).is_none_or(|time| time >= 10 && time % 10 == 0)
        }
        "XADD" => !has_word(command, "*"),
        "SETBIT" | "SETRANGE" => !is_far_bit(2),
        "BITFIELD" => !after("SET").chain(after("INCRBY")).any(|at| is_far_bit(at + 1)),
        "SRANDMEMBER" | "HRANDFIELD" | "ZRANDMEMBER" => !within(2, i64::MIN + 1, -1000),
        "SORT" => !(stores && super::replies::sort_may_tie(command)),
        "GEOSEARCHSTORE" => !has_word(command, "ANY"),
        _ => !(stores && has_word(command, "ANY")),
    }
}

/// RedisTimeSeries takes a key or a value for an option of that name, and wants two options to
/// follow AGGREGATION directly.
fn series_options_are_in_place(command: &[Vec<u8>]) -> bool {
    let place = |word: &str| command.iter().position(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    let follows = |word, gaps: [usize; 2]| {
        let gap = place(word).map(|at| at.wrapping_sub(place("AGGREGATION").unwrap_or(at)));
        gap.is_none_or(|gap| gaps.contains(&gap))
    };
    let is_keyword = |word: &Vec<u8>| word.len() > 3 && word[0].is_ascii_uppercase();
    let fixed = if name_of(command) == "TS.ADD" { 3 } else { 1 };
    !command.iter().skip(1).take(fixed).any(is_keyword)
        && follows("EMPTY", [3, 5])
        && follows("BUCKETTIMESTAMP", [3, 4])
}
