//! SHUTDOWN.

use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::Core;
use redkite_engine::config::ShutdownFlags;
use redkite_protocol::Reply;

use super::Command;
use crate::NodeHost;
use crate::host::shutdown::SHUTDOWN_FAILED;

pub(super) const COMMANDS: &[Command] = &[SHUTDOWN];

const SHUTDOWN: Command = Command {
    spec: Spec::new(
        "shutdown",
        -1,
        "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
        "Syncs the log, saves a snapshot if there are save rules, and stops the server.",
    )
    .flags(&[
        Flag::Admin,
        Flag::NoScript,
        Flag::Loading,
        Flag::Stale,
        Flag::NoMulti,
        Flag::AllowBusy,
    ]),
    run: shutdown,
};

fn shutdown(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (mut flags, mut aborts) = (ShutdownFlags::default(), false);
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"SAVE" if flags.save != Some(false) => flags.save = Some(true),
            b"NOSAVE" if flags.save != Some(true) => flags.save = Some(false),
            b"NOW" => flags.now = true,
            b"FORCE" => flags.force = true,
            b"ABORT" => aborts = true,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    if aborts && flags != ShutdownFlags::default() {
        return Err(CommandError::SYNTAX);
    }
    if aborts {
        let was_waiting = host.abort_shutdown(core).then(|| out.ok());
        return was_waiting.ok_or(CommandError::new("ERR No shutdown in progress."));
    }
    tracing::info!("A client asked for a shutdown");
    host.shut_down(core, flags).map_err(|_| SHUTDOWN_FAILED)?;
    if let Some(stopping) = &mut host.stopping {
        stopping.clients.push(core.caller());
    }
    // The only answer is that the connection closes.
    core.park(None);
    Ok(())
}
