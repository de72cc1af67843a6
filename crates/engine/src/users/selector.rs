//! One set of permissions. A request is allowed if a single selector allows all of it.

use std::collections::BTreeSet;

use redkite_commands::{Access, Acl, Flag, glob};
use redkite_protocol::Request;

use super::databases::Databases;
use super::denial::{Denial, Reason};
use super::foreign;
use super::rights::KeyRight;
use super::rules::{RuleError, is_one_word};
use crate::config::ChannelDefault;
use crate::table::{Entry, Table};

#[derive(Clone)]
struct KeyPattern {
    glob: Vec<u8>,
    read: bool,
    write: bool,
}

#[derive(Clone)]
pub(crate) struct Selector {
    /// By command id.
    allowed: Vec<bool>,
    /// Commands that are allowed with just one first argument, which is in lower case.
    allowed_with: BTreeSet<(usize, Vec<u8>)>,
    /// The rules that led to the two above, from `+@all` or `-@all` on, to describe them with.
    command_rules: Vec<Vec<u8>>,
    /// `None` allows all.
    keys: Option<Vec<KeyPattern>>,
    /// `None` allows all.
    channels: Option<Vec<Vec<u8>>>,
    databases: Databases,
}

impl Selector {
    pub fn new(table: &Table, channels: ChannelDefault) -> Self {
        Self {
            allowed: vec![false; table.len()],
            allowed_with: BTreeSet::new(),
            command_rules: vec![b"-@all".into()],
            keys: Some(Vec::new()),
            channels: (channels != ChannelDefault::AllChannels).then(Vec::new),
            databases: Databases::All,
        }
    }

    pub fn apply(&mut self, rule: &[u8], table: &Table) -> Result<(), RuleError> {
        if !is_one_word(rule) {
            return Err(RuleError::Syntax);
        }
        let lower_case = rule.to_ascii_lowercase();
        match &lower_case[..] {
            b"allkeys" | b"~*" => self.keys = None,
            b"resetkeys" => self.keys = Some(Vec::new()),
            b"allchannels" | b"&*" => self.channels = None,
            b"resetchannels" => self.channels = Some(Vec::new()),
            b"alldbs" => self.databases = Databases::All,
            b"resetdbs" => self.databases = Databases::Only(BTreeSet::new()),
            [b'd', b'b', b'=', list @ ..] => self.databases = Databases::parse(list)?,
            b"allcommands" | b"+@all" => self.set_all_commands(true),
            b"nocommands" | b"-@all" => self.set_all_commands(false),
            [b'~' | b'%', ..] => self.add_key_pattern(rule)?,
            [b'&', ..] => {
                let channels = self.channels.as_mut().ok_or(RuleError::AfterAllChannels)?;
                if !channels.iter().any(|glob| *glob == rule[1..]) {
                    channels.push(rule[1..].into());
                }
            }
            [sign @ (b'+' | b'-'), name @ ..] => {
                match self.set_commands(name, *sign == b'+', table) {
                    Err(RuleError::UnknownCommand) if foreign::is_known(name) => {}
                    outcome => outcome?,
                }
                let is_overridden =
                    |old: &[u8]| matches!(old[1..].strip_prefix(name), Some([] | [b'|', ..]));
                self.command_rules.retain(|old| !is_overridden(old));
                self.command_rules.push(lower_case);
            }
            _ => return Err(RuleError::Syntax),
        }
        Ok(())
    }

    fn add_key_pattern(&mut self, rule: &[u8]) -> Result<(), RuleError> {
        let patterns = self.keys.as_mut().ok_or(RuleError::AfterAllKeys)?;
        let mut parts = rule.splitn(2, |&byte| byte == b'~');
        let (read, write) = match &parts.next().unwrap_or_default().to_ascii_uppercase()[..] {
            [] => (true, true),
            [b'%', modes @ ..] if !modes.is_empty() && modes.iter().all(|m| b"RW".contains(m)) => {
                (modes.contains(&b'R'), modes.contains(&b'W'))
            }
            _ => return Err(RuleError::Syntax),
        };
        let glob = parts.next().unwrap_or_default();
        match patterns.iter_mut().find(|pattern| pattern.glob == glob) {
            Some(old) => (old.read, old.write) = (old.read || read, old.write || write),
            None => patterns.push(KeyPattern { glob: glob.into(), read, write }),
        }
        Ok(())
    }

    fn set_all_commands(&mut self, allow: bool) {
        self.allowed.fill(allow);
        self.allowed_with.clear();
        self.command_rules = vec![if allow { b"+@all" } else { b"-@all" }.into()];
    }

    /// `name` is `@category`, `command`, `command|subcommand` or `command|first-argument`.
    fn set_commands(&mut self, name: &[u8], allow: bool, table: &Table) -> Result<(), RuleError> {
        if let Some(category) = name.strip_prefix(b"@") {
            let category = Acl::from_name(category).ok_or(RuleError::UnknownCommand)?;
            let members = table.entries().filter(|it| it.spec.categories().contains(category));
            members.for_each(|entry| self.set_command(entry, allow));
        } else if let Some(entry) = table.find(name) {
            self.set_command(entry, allow);
            table.subcommands(entry).for_each(|entry| self.set_command(entry, allow));
        } else {
            let bar = name.iter().rposition(|&byte| byte == b'|').filter(|_| allow);
            let bar = bar.ok_or(RuleError::UnknownCommand)?;
            let entry = table.find(&name[..bar]).ok_or(RuleError::UnknownCommand)?;
            match &name[bar + 1..] {
                _ if entry.parent.is_some() => return Err(RuleError::SubcommandArgument),
                [] => return Err(RuleError::Syntax),
                _ if entry.is_container => return Err(RuleError::UnknownCommand),
                argument => self.allowed_with.insert((entry.id, argument.into())),
            };
        }
        Ok(())
    }

    fn set_command(&mut self, entry: Entry, allow: bool) {
        self.allowed[entry.id] = allow;
        self.allowed_with.retain(|(id, _)| *id != entry.id);
    }

    pub fn allows_everything(&self) -> bool {
        self.keys.is_none()
            && self.channels.is_none()
            && matches!(self.databases, Databases::All)
            && !self.allowed.contains(&false)
    }

    /// The patterns of the keys to which it gives `right`, unless it gives that to all.
    pub fn key_globs(&self, right: KeyRight) -> Option<impl Iterator<Item = Vec<u8>>> {
        let gives =
            move |it: &&KeyPattern| if let KeyRight::Read = right { it.read } else { it.write };
        Some(self.keys.as_ref()?.iter().filter(gives).map(|pattern| pattern.glob.clone()))
    }

    pub fn reads_any_key(&self) -> bool {
        let is_total = |pattern: &KeyPattern| pattern.read && pattern.glob == b"*";
        self.keys.as_ref().is_none_or(|patterns| patterns.iter().any(is_total))
    }

    pub fn readable_patterns(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.keys.iter().flatten().filter(|pattern| pattern.read).map(|pattern| &pattern.glob)
    }

    /// A subscription to a pattern needs that very pattern, since one glob cannot vouch for another.
    pub fn allows_channel(&self, name: &[u8], is_pattern: bool) -> bool {
        let covers =
            |glob: &Vec<u8>| if is_pattern { glob == name } else { glob::matches(glob, name) };
        self.channels.as_ref().is_none_or(|globs| globs.iter().any(covers))
    }

    /// Whether it has every channel pattern that `other` has, or allows all channels.
    pub fn has_channels_of(&self, other: &Self) -> bool {
        self.channels.as_ref().is_none_or(|own| {
            other.channels.as_ref().is_some_and(|globs| globs.iter().all(|glob| own.contains(glob)))
        })
    }

    pub fn check(&self, entry: Entry, request: Request<'_>, db: usize) -> Result<(), Denial> {
        let is_allowed = self.allowed[entry.id]
            || entry.spec.has(Flag::NoAuth)
            || request.get(1).is_some_and(|first| {
                let is_match =
                    |(id, with): &(_, Vec<u8>)| *id == entry.id && with.eq_ignore_ascii_case(first);
                self.allowed_with.iter().any(is_match)
            });
        if !is_allowed || !self.databases.allow(entry.spec, request, db) {
            return Err(Denial::COMMAND);
        }
        if let Some(position) = self.first_denied_key(entry, request) {
            return Err(Denial { reason: Reason::Key, position });
        }
        match self.first_denied_channel(entry, request) {
            Some(position) => Err(Denial { reason: Reason::Channel, position }),
            None => Ok(()),
        }
    }

    fn first_denied_key(&self, entry: Entry, request: Request<'_>) -> Option<usize> {
        let (patterns, mut denied) = (self.keys.as_ref()?, None);
        // A request whose keys cannot be told is one that its command will refuse.
        entry.spec.for_each_key(request, |position, access| {
            let reads = access.contains(Access::ACCESS);
            let writes = access.intersects(Access::INSERT | Access::UPDATE | Access::DELETE);
            let covers = |pattern: &KeyPattern| {
                (pattern.read || !reads)
                    && (pattern.write || !writes)
                    && glob::matches(&pattern.glob, &request[position])
            };
            if denied.is_none() && !access.contains(Access::NOT_KEY) && !patterns.iter().any(covers)
            {
                denied = Some(position);
            }
        });
        denied
    }

    fn first_denied_channel(&self, entry: Entry, request: Request<'_>) -> Option<usize> {
        let (mut positions, is_pattern) = match entry.spec.name {
            "publish" | "spublish" => (1..2, false),
            "subscribe" | "ssubscribe" => (1..request.len(), false),
            "psubscribe" => (1..request.len(), true),
            _ => return None,
        };
        positions.find(|&position| !self.allows_channel(&request[position], is_pattern))
    }

    pub fn command_rules(&self) -> &[Vec<u8>] {
        &self.command_rules
    }

    pub fn key_rules(&self) -> Vec<Vec<u8>> {
        let Some(patterns) = &self.keys else { return vec![b"~*".into()] };
        let rule = |pattern: &KeyPattern| {
            let prefix = match (pattern.read, pattern.write) {
                (true, false) => "%R~",
                (false, true) => "%W~",
                _ => "~",
            };
            [prefix.as_bytes(), &pattern.glob].concat()
        };
        patterns.iter().map(rule).collect()
    }

    pub fn channel_rules(&self) -> Vec<Vec<u8>> {
        let Some(globs) = &self.channels else { return vec![b"&*".into()] };
        globs.iter().map(|glob| [b"&", &glob[..]].concat()).collect()
    }

    pub fn database_rule(&self) -> Option<Vec<u8>> {
        self.databases.rule()
    }

    /// Rules that rebuild this selector, whatever `acl-pubsub-default` is by then.
    pub fn rules(&self) -> Vec<Vec<u8>> {
        let mut rules = self.key_rules();
        // No pattern may follow `~*`, which the others add nothing to.
        if rules.iter().any(|rule| rule == b"~*") {
            rules = vec![b"~*".into()];
        }
        rules.extend(self.channels.is_some().then(|| b"resetchannels".into()));
        rules.extend(self.channel_rules());
        rules.extend(self.database_rule());
        rules.extend_from_slice(&self.command_rules);
        rules
    }
}
