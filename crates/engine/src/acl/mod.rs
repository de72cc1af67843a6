//! Access control: who a client is, and what it may run, touch and listen to.
//!
//! Dispatch comes here only for clients marked `RESTRICTED`, so a user who may do everything
//! costs nothing. Every change to users must therefore end in [`settle`].

mod certificate;
mod commands;
mod keys;
#[cfg(test)]
mod tests;

use redkite_commands::{CommandError, Outcome};
use redkite_protocol::Request;

use crate::client::subscriptions::Scope;
use crate::client::{Client, Modes};
use crate::config::{Config, UserLine};
use crate::context::Origin;
use crate::table::Entry;
use crate::users::UserId;
use crate::users::denial::{Denial, Reason};
use crate::users::file::{self, has_file};
use crate::users::log::Refusal;
use crate::users::password::PasswordHash;
use crate::users::user::{DEFAULT, User};
use crate::{Core, Host};
pub(crate) use commands::COMMANDS;
pub(crate) use keys::key_rights;
pub(crate) use keys::user_name;

fn verdict(core: &Core, entry: Entry, request: Request<'_>) -> Result<(), Denial> {
    let client = &core.clients[core.caller];
    core.users.get(client.user).ok_or(Denial::COMMAND)?.check(entry, request, client.db)
}

/// Whether the caller may run `request`. A refusal is not logged.
pub(crate) fn permits(core: &Core, entry: Entry, request: Request<'_>) -> bool {
    !core.clients[core.caller].modes.contains(Modes::RESTRICTED)
        || verdict(core, entry, request).is_ok()
}

/// Refuses, and logs, a request that the caller's user may not run.
pub(crate) fn check(
    core: &mut Core,
    entry: Entry,
    request: Request<'_>,
    origin: Origin,
) -> Outcome {
    let Err(denial) = verdict(core, entry, request) else { return Ok(()) };
    let user = core.clients[core.caller].user;
    let name = core.users.get(user).map(|user| user.name.clone()).unwrap_or_default();
    log_refusal(core, denial.reason, Some(origin), denial.object(entry, request), &name);

    let (name, command) = (String::from_utf8_lossy(&name), entry.spec.name);
    let (brief, in_transaction) = match denial.reason {
        Reason::Key => ("No permissions to access a key".into(), "touch the specified keys"),
        Reason::Channel => (
            "No permissions to access a channel".into(),
            "access one of the channels used as arguments",
        ),
        _ => (
            format!("User {name} has no permissions to run the '{command}' command"),
            "execute the command or subcommand",
        ),
    };
    let is_queuing = core.client_mut().modes.contains(Modes::MULTI);
    Err(CommandError::formatted(match origin {
        Origin::Script => format!("ERR ACL failure in script: {brief}"),
        Origin::Transaction if !is_queuing => format!(
            "NOPERM ACLs rules changed between the moment the transaction was accumulated and the \
             EXEC call. This command is no longer allowed for the following reason: no permission \
             to {in_transaction}"
        ),
        _ => format!("NOPERM {brief}"),
    }))
}

/// Whether a selector that allows `request` can also read every key, as SORT's patterns need.
pub(crate) fn may_read_any_key(core: &Core, entry: Entry, request: Request<'_>) -> bool {
    let client = &core.clients[core.caller];
    core.users.get(client.user).is_some_and(|user| {
        user.all_selectors()
            .any(|it| it.reads_any_key() && it.check(entry, request, client.db).is_ok())
    })
}

/// The patterns of the keys that the caller may read in this command.
pub(crate) fn readable_keys(core: &Core, entry: Entry, request: Request<'_>) -> Vec<Vec<u8>> {
    let client = &core.clients[core.caller];
    let selectors = core.users.get(client.user).into_iter().flat_map(|user| user.all_selectors());
    let selectors = selectors.filter(|it| it.check(entry, request, client.db).is_ok());
    selectors.flat_map(|it| it.readable_patterns().cloned()).collect()
}

/// Logs the caller in, for AUTH and HELLO.
pub(crate) fn authenticate(core: &mut Core, name: &[u8], password: &[u8]) -> Outcome {
    // Hashed first, so that the time taken does not tell which users exist.
    let hash = PasswordHash::of(password);
    let accepts = |&id: &UserId| core.users.get(id).is_some_and(|user| user.accepts(&hash));
    let Some(user) = core.users.find(name).filter(accepts) else {
        log_refusal(core, Reason::Auth, None, b"AUTH", name);
        return Err(CommandError::new(
            "WRONGPASS invalid username-password pair or user is disabled.",
        ));
    };
    let client = core.client_mut();
    (client.user, client.is_authenticated) = (user, true);
    core.refresh_access_of(core.caller);
    Ok(())
}

#[cold]
fn log_refusal(
    core: &mut Core,
    reason: Reason,
    origin: Option<Origin>,
    object: &[u8],
    user: &[u8],
) {
    let client = &core.clients[core.caller];
    let context = match origin {
        Some(Origin::Script) => "lua",
        Some(Origin::Transaction) => "multi",
        _ if client.modes.contains(Modes::MULTI) => "multi",
        _ => "toplevel",
    };
    let (client, refusal) =
        (core.describe_client(client), Refusal::new(reason, context, object, user));
    core.users.log.record(refusal, client, core.time.millis, core.config.acllog_max_len);
}

/// Brings clients into line with their users. It disconnects those whose user is gone, or who
/// listen to a channel that is no longer allowed.
fn settle(core: &mut Core) {
    let must_leave = |client: &&Client| {
        let Some(user) = core.users.get(client.user) else { return true };
        Scope::ALL.into_iter().any(|scope| {
            client.subscriptions.names(scope).any(|name| {
                !user.all_selectors().any(|it| it.allows_channel(name, scope == Scope::Pattern))
            })
        })
    };
    let leaving: Vec<_> = core.clients.iter().filter(must_leave).map(Client::id).collect();
    leaving.into_iter().for_each(|id| core.kill(id));
    core.refresh_access();
}

/// Follows a change of `requirepass`.
pub(crate) fn apply_config(core: &mut Core, old: &Config) {
    if core.config.requirepass != old.requirepass {
        core.users.default_mut().require(&core.config.requirepass);
        settle(core);
    }
}

/// The `user` lines for CONFIG REWRITE.
pub(crate) fn config_lines(core: &Core) -> Vec<UserLine> {
    if has_file(&core.config) {
        return Vec::new();
    }
    // Written out, an untouched default user would override later edits to `requirepass`.
    let stock = User::stock_default(&core.config, &core.table).rules();
    let line = |user: &User| UserLine {
        name: user.name.clone(),
        rules: user.rules(),
        origin: "ACL".into(),
    };
    let lines = core.users.iter().map(line);
    lines.filter(|line| line.name != DEFAULT || line.rules != stock).collect()
}

/// Replaces all users with those of `aclfile`, if one is set. An error changes nothing.
pub(crate) fn load_file(core: &mut Core, host: &dyn Host) -> Result<(), String> {
    if has_file(&core.config) {
        let path = &core.config.aclfile;
        let text = host.read_file(path).map_err(|error| {
            format!("Error loading ACLs, opening file '{}': {error}", path.display())
        })?;
        core.users.replace_all(file::parse(&text, &core.config, &core.table)?);
        settle(core);
    }
    Ok(())
}
