//! A user: how it logs in, and its selectors.

use redkite_protocol::Request;

use super::denial::Denial;
use super::password::PasswordHash;
use super::rules::{BadRule, RuleError, join_selectors, words};
use super::selector::Selector;
use crate::config::{ChannelDefault, Config};
use crate::table::{Entry, Table};

pub(crate) const DEFAULT: &[u8] = b"default";

/// What rules mean on this server.
#[derive(Clone, Copy)]
pub(crate) struct Vocabulary<'a> {
    table: &'a Table,
    channels: ChannelDefault,
}

impl<'a> Vocabulary<'a> {
    pub fn new(config: &Config, table: &'a Table) -> Self {
        Self { table, channels: config.acl_pubsub_default }
    }

    fn selector(self) -> Selector {
        Selector::new(self.table, self.channels)
    }
}

#[derive(Clone)]
pub(crate) struct User {
    pub name: Vec<u8>,
    pub is_enabled: bool,
    /// `nopass`: any password will do.
    pub is_passwordless: bool,
    /// Only reported: payloads are always checked.
    skips_sanitizing: bool,
    pub passwords: Vec<PasswordHash>,
    pub root: Selector,
    pub selectors: Vec<Selector>,
}

impl User {
    /// A user who can do nothing.
    pub fn new(name: &[u8], vocabulary: Vocabulary<'_>) -> Self {
        Self {
            name: name.into(),
            is_enabled: false,
            is_passwordless: false,
            skips_sanitizing: false,
            passwords: Vec::new(),
            root: vocabulary.selector(),
            selectors: Vec::new(),
        }
    }

    /// The default user, when no rule mentions it.
    pub fn stock_default(config: &Config, table: &Table) -> Self {
        let vocabulary = Vocabulary::new(config, table);
        let rules = Self::new(DEFAULT, vocabulary).with(words(b"on ~* &* +@all"), vocabulary);
        let mut user = rules.expect("these rules are valid");
        user.require(&config.requirepass);
        user
    }

    /// Acts on `requirepass`.
    pub fn require(&mut self, password: &[u8]) {
        self.is_passwordless = password.is_empty();
        self.passwords = Vec::from_iter((!password.is_empty()).then(|| PasswordHash::of(password)));
    }

    /// This user, after these rules.
    pub fn with<'a>(
        mut self,
        words: impl IntoIterator<Item = &'a [u8]>,
        vocabulary: Vocabulary<'_>,
    ) -> Result<Self, BadRule> {
        for (number, rule) in (1..).zip(join_selectors(words)?) {
            self.apply(&rule, vocabulary).map_err(|error| BadRule { rule, number, error })?;
        }
        Ok(self)
    }

    /// Every rule that would be refused, were the other refused ones left out.
    pub fn bad_rules<'a>(
        mut self,
        words: impl IntoIterator<Item = &'a [u8]>,
        vocabulary: Vocabulary<'_>,
    ) -> Vec<BadRule> {
        let apply = |(number, rule): (usize, Vec<u8>)| {
            self.apply(&rule, vocabulary).err().map(|error| BadRule { rule, number, error })
        };
        join_selectors(words)
            .map_or_else(|bad| vec![bad], |rules| (1..).zip(rules).filter_map(apply).collect())
    }

    fn apply(&mut self, rule: &[u8], vocabulary: Vocabulary<'_>) -> Result<(), RuleError> {
        match &rule.to_ascii_lowercase()[..] {
            b"" => {}
            b"on" => self.is_enabled = true,
            b"off" => self.is_enabled = false,
            b"nopass" => self.require(b""),
            b"resetpass" => (self.is_passwordless, self.passwords) = (false, Vec::new()),
            b"sanitize-payload" => self.skips_sanitizing = false,
            b"skip-sanitize-payload" => self.skips_sanitizing = true,
            b"clearselectors" => self.selectors.clear(),
            b"reset" => *self = Self::new(&self.name, vocabulary),
            [b'>', ..] => self.add_password(PasswordHash::of(&rule[1..])),
            [b'#', ..] => self.add_password(PasswordHash::parse(&rule[1..])?),
            [b'<', ..] => self.remove_password(PasswordHash::of(&rule[1..]))?,
            [b'!', ..] => self.remove_password(PasswordHash::parse(&rule[1..])?)?,
            [b'(', .., b')'] => {
                let mut selector = vocabulary.selector();
                for word in words(&rule[1..rule.len() - 1]) {
                    // Saved and read back, such a word would end the selector early.
                    if word.ends_with(b")") {
                        return Err(RuleError::Syntax);
                    }
                    selector.apply(word, vocabulary.table)?;
                }
                self.selectors.push(selector);
            }
            _ => self.root.apply(rule, vocabulary.table)?,
        }
        Ok(())
    }

    fn add_password(&mut self, hash: PasswordHash) {
        self.is_passwordless = false;
        if !self.passwords.contains(&hash) {
            self.passwords.push(hash);
        }
    }

    fn remove_password(&mut self, hash: PasswordHash) -> Result<(), RuleError> {
        let position = self.passwords.iter().position(|known| *known == hash);
        self.passwords.remove(position.ok_or(RuleError::NoSuchPassword)?);
        Ok(())
    }

    pub fn accepts(&self, password: &PasswordHash) -> bool {
        self.is_enabled & (self.is_passwordless | password.is_among(&self.passwords))
    }

    pub fn all_selectors(&self) -> impl Iterator<Item = &Selector> {
        [&self.root].into_iter().chain(&self.selectors)
    }

    /// Of the selectors' refusals, reports the one that got furthest.
    pub fn check(&self, entry: Entry, request: Request<'_>, db: usize) -> Result<(), Denial> {
        let mut furthest = Denial::COMMAND;
        for selector in self.all_selectors() {
            let Err(denial) = selector.check(entry, request, db) else { return Ok(()) };
            furthest = furthest.max(denial);
        }
        Err(furthest)
    }

    pub fn flags(&self) -> Vec<&'static str> {
        let mut flags = vec![if self.is_enabled { "on" } else { "off" }];
        flags.extend(self.is_passwordless.then_some("nopass"));
        flags.push(if self.skips_sanitizing {
            "skip-sanitize-payload"
        } else {
            "sanitize-payload"
        });
        flags
    }

    /// Rules that rebuild this user. A selector is one rule.
    pub fn rules(&self) -> Vec<Vec<u8>> {
        let flags = self.flags().into_iter().map(Vec::from);
        let passwords = self.passwords.iter().map(|hash| [b"#", &hash.0[..]].concat());
        let selectors =
            self.selectors.iter().map(|it| [b"(", &it.rules().join(&b' ')[..], b")"].concat());
        flags.chain(passwords).chain(self.root.rules()).chain(selectors).collect()
    }

    /// Its line in ACL LIST and in an ACL file.
    pub fn line(&self) -> Vec<u8> {
        [b"user", &self.name[..], &self.rules().join(&b' ')].join(&b' ')
    }
}

pub(crate) fn check_name(name: &[u8]) -> Result<(), &'static str> {
    match name {
        [] => Err("Usernames can't be empty"),
        _ if super::rules::is_one_word(name) => Ok(()),
        _ => Err("Usernames can't contain spaces or null characters"),
    }
}
