//! Valkey's limits on the databases that a selector covers: `alldbs`, `resetdbs` and `db=1,2`.

use std::collections::BTreeSet;

use redkite_commands::{Acl, Spec};
use redkite_protocol::{Request, parse_i64};

use super::rules::RuleError;

#[derive(Clone)]
pub(super) enum Databases {
    All,
    Only(BTreeSet<i64>),
}

impl Databases {
    /// Reads what follows `db=`.
    pub fn parse(list: &[u8]) -> Result<Self, RuleError> {
        let numbers = list.split(|&byte| byte == b',').map(|number| match parse_i64(number) {
            Some(number) if (0..=i32::MAX.into()).contains(&number) => Ok(number),
            Some(_) => Err(RuleError::DatabaseOutOfRange),
            None => Err(RuleError::Syntax),
        });
        numbers.collect::<Result<_, _>>().map(Self::Only)
    }

    /// Whether all that `request` reaches from database `selected` is covered.
    pub fn allow(&self, spec: &Spec, request: Request<'_>, selected: usize) -> bool {
        let Self::Only(allowed) = self else { return true };
        // What is no number, the command itself refuses.
        let names_allowed = |position| {
            request.get(position).and_then(parse_i64).is_none_or(|db| allowed.contains(&db))
        };
        let is_here = allowed.contains(&(selected as i64));
        match spec.name {
            "flushall" | "memory|prefixes" => false,
            "select" => names_allowed(1),
            "swapdb" => names_allowed(1) && names_allowed(2),
            "move" => is_here && names_allowed(2),
            "copy" => is_here && (3..request.len()).all(names_allowed),
            _ => is_here || !reaches_data(spec),
        }
    }

    /// `None` for the default, which Redis has no word for.
    pub fn rule(&self) -> Option<Vec<u8>> {
        let Self::Only(allowed) = self else { return None };
        let numbers: Vec<_> = allowed.iter().map(i64::to_string).collect();
        Some(if allowed.is_empty() {
            "resetdbs".into()
        } else {
            format!("db={}", numbers.join(",")).into()
        })
    }
}

fn reaches_data(spec: &Spec) -> bool {
    let categories = spec.categories();
    let is_about_data = [Acl::Keyspace, Acl::Read, Acl::Write].map(|it| categories.contains(it));
    // A script's commands are checked one by one, and a shard channel is declared like a key.
    is_about_data.contains(&true)
        || !spec.keys.is_empty()
            && !categories.contains(Acl::PubSub)
            && !categories.contains(Acl::Scripting)
}
