//! The keys that a user may touch, for commands that find their keys in an index.

use redkite_protocol::Request;

use crate::Core;
use crate::client::Modes;
use crate::users::rights::{KeyRight, KeyRights};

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
