//! What a client listens to.

use std::collections::BTreeSet;

use crate::registry::Name;

/// The three namespaces of subscriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Channel,
    Pattern,
    Shard,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

/// One client's subscriptions.
#[derive(Default)]
pub(crate) struct Subscriptions {
    pub names: [BTreeSet<Name>; 3],
    pub bytes: usize,
}

impl Subscriptions {
    pub fn count(&self, scope: Scope) -> usize {
        self.names[scope as usize].len()
    }

    pub fn names(&self, scope: Scope) -> impl Iterator<Item = &[u8]> {
        self.names[scope as usize].iter().map(|name| &**name)
    }

    /// The count in a confirmation. Channels and patterns share one.
    pub fn confirmed_count(&self, scope: Scope) -> usize {
        match scope {
            Scope::Shard => self.count(Scope::Shard),
            _ => self.count(Scope::Channel) + self.count(Scope::Pattern),
        }
    }
}
