//! Every user, and the rules that say what each may do. Nothing here knows of clients.

mod databases;
pub(crate) mod denial;
pub(crate) mod file;
mod foreign;
pub(crate) mod log;
pub(crate) mod password;
pub(crate) mod rights;
mod rules;
pub(crate) mod selector;
pub(crate) mod user;

use std::borrow::Cow;
use std::collections::BTreeMap;

use self::denial::Reason;
use self::file::{Declared, has_file};
use self::log::Log;
use self::selector::Selector;
use self::user::{DEFAULT, User};
use crate::Info;
use crate::config::Config;
use crate::table::Table;

/// Never reused, so a client that outlives its user cannot become another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UserId(u64);

const DEFAULT_ID: UserId = UserId(0);

pub(crate) struct Users {
    users: BTreeMap<UserId, User>,
    ids: BTreeMap<Vec<u8>, UserId>,
    last_id: UserId,
    pub(super) log: Log,
}

impl Users {
    /// The users that the configuration declares. Those of `aclfile` are loaded later.
    pub fn new(config: &Config, table: &Table) -> Result<Self, String> {
        if let Some(line) = config.users.first().filter(|_| has_file(config)) {
            return Err(format!("{}: 'user' lines cannot be combined with 'aclfile'", line.origin));
        }
        let mut users = Self {
            users: BTreeMap::new(),
            ids: BTreeMap::from([(DEFAULT.into(), DEFAULT_ID)]),
            last_id: DEFAULT_ID,
            log: Log::default(),
        };
        users.replace_all(file::declare(config.users.iter().cloned().map(Ok), config, table)?);
        Ok(users)
    }

    pub fn default_user(&self) -> UserId {
        DEFAULT_ID
    }

    /// Whether a new client is logged in without asking.
    pub fn default_is_open(&self) -> bool {
        self.get(DEFAULT_ID).is_some_and(|user| user.is_enabled && user.is_passwordless)
    }

    /// Whether no check could refuse this user anything.
    pub fn is_unrestricted(&self, id: UserId) -> bool {
        self.get(id).is_some_and(|user| user.all_selectors().any(Selector::allows_everything))
    }

    pub fn find(&self, name: &[u8]) -> Option<UserId> {
        self.ids.get(name).copied()
    }

    /// Empty for a deleted user.
    pub fn name(&self, id: UserId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.get(id).map_or(&[], |user| &user.name))
    }

    /// Adds to the `stats` section.
    pub fn info(&self, info: &mut Info) {
        for (field, reason) in [
            ("acl_access_denied_auth", Reason::Auth),
            ("acl_access_denied_cmd", Reason::Command),
            ("acl_access_denied_key", Reason::Key),
            ("acl_access_denied_channel", Reason::Channel),
            ("acl_access_denied_tls_cert", Reason::Certificate),
        ] {
            info.field(field, self.log.totals[reason as usize]);
        }
    }

    pub fn reset_stats(&mut self) {
        self.log.totals = Default::default();
    }

    pub(super) fn get(&self, id: UserId) -> Option<&User> {
        self.users.get(&id)
    }

    pub(super) fn named(&self, name: &[u8]) -> Option<&User> {
        self.get(self.find(name)?)
    }

    pub(super) fn default_mut(&mut self) -> &mut User {
        self.users.get_mut(&DEFAULT_ID).expect("the default user is never removed")
    }

    /// By name.
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &User> {
        self.ids.values().map(|id| &self.users[id])
    }

    /// Adds a user, or replaces the one of its name, whose clients stay logged in.
    pub(super) fn put(&mut self, user: User) {
        let id = self.ids.entry(user.name.clone()).or_insert_with(|| {
            self.last_id.0 += 1;
            self.last_id
        });
        self.users.insert(*id, user);
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        self.ids.remove(name).and_then(|id| self.users.remove(&id)).is_some()
    }

    pub(super) fn replace_all(&mut self, declared: Declared) {
        self.ids.retain(|name, _| declared.contains_key(name));
        self.users.clear();
        declared.into_values().for_each(|user| self.put(user));
    }
}
