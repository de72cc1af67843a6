//! The keys that a user may touch, for commands that find their keys in an index.

use redkite_protocol::{Request, glob};

use crate::Core;
use crate::client::Modes;

#[derive(Clone, Copy)]
pub(crate) enum KeyRight {
    Read,
    Write,
}

/// Glob patterns, which may outlive the user's rules and cross threads.
pub(crate) struct KeyRights(Vec<Vec<u8>>);

impl KeyRights {
    /// `None` if they cover every key.
    pub fn of(patterns: Vec<Vec<u8>>) -> Option<Self> {
        (!patterns.iter().any(|pattern| pattern == b"*")).then_some(Self(patterns))
    }

    pub fn patterns(&self) -> &[Vec<u8>] {
        &self.0
    }

    /// Whether they are sure to cover every key that starts with `prefix`.
    pub fn cover_all_of(&self, prefix: &[u8]) -> bool {
        let is_open = |pattern: &&Vec<u8>| pattern.ends_with(b"*") && !pattern.ends_with(b"\\*");
        self.0.iter().filter(is_open).any(|pattern| glob::matches(pattern, prefix))
    }

    pub fn covers(&self, key: &[u8]) -> bool {
        self.0.iter().any(|pattern| glob::matches(pattern, key))
    }
}

/// The keys of database 0 to which the selectors that allow `request` give the caller `right`, unless that is
/// every key.
pub(crate) fn key_rights(core: &Core, request: Request<'_>, right: KeyRight) -> Option<KeyRights> {
    let client = &core.clients[core.caller];
    if !client.modes.contains(Modes::RESTRICTED) {
        return None;
    }
    let mut patterns = Vec::new();
    if let (Some(user), Ok(entry)) = (core.users.get(client.user), core.table.resolve(request)) {
        for selector in user.all_selectors().filter(|it| it.check(entry, request, 0).is_ok()) {
            patterns.extend(selector.key_globs(right)?);
        }
    }
    KeyRights::of(patterns)
}

pub(crate) fn user_name(core: &Core) -> Vec<u8> {
    let user = core.users.get(core.clients[core.caller].user);
    user.map(|user| user.name.to_vec()).unwrap_or_default()
}
