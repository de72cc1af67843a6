//! The keys that a user may touch, apart from the user.

use redkite_protocol::glob;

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
