//! Saving, rewriting and reloading on request.

use std::fmt::Display;

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::Core;
use redkite_protocol::Reply;

use super::Command;
use crate::NodeHost;
use crate::load::{Reload, ReloadFrom};
use crate::storage::Purpose;

pub(super) const COMMANDS: &[Command] =
    &[SAVE, BGSAVE, BGREWRITEAOF, LASTSAVE, DEBUG_RELOAD, DEBUG_LOADAOF];

const ADMIN: &[Flag] = &[Flag::Admin, Flag::NoScript, Flag::NoAsyncLoading];
const ALREADY_SAVING: CommandError = CommandError::new("ERR Background save already in progress");

fn failed(cause: impl Display) -> CommandError {
    CommandError::formatted(format_args!("ERR {cause}"))
}

const SAVE: Command = Command {
    spec: Spec::new("save", 1, "", "Writes a snapshot, and serves nobody until it is on disk.")
        .flags(ADMIN)
        .flags(&[Flag::NoMulti]),
    run: save,
};

fn save(host: &mut NodeHost, core: &mut Core, _: Args<'_>, out: &mut Reply) -> Outcome {
    if host.storage.busy_with() == Some(Purpose::Snapshot) {
        return Err(ALREADY_SAVING);
    }
    host.pass_on_effects(core);
    host.storage.save_now(core).map_err(failed)?;
    host.publish_status(core);
    out.ok();
    Ok(())
}

const BGSAVE: Command = Command {
    spec: Spec::new(
        "bgsave",
        -1,
        "[SCHEDULE]",
        "Writes a snapshot of this moment in the background.",
    )
    .flags(ADMIN),
    run: bgsave,
};

fn bgsave(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let may_wait = args.eat("SCHEDULE");
    args.finish()?;
    // A snapshot must not hold half a transaction.
    let is_in_transaction = core.is_nested();
    match host.storage.busy_with() {
        Some(Purpose::Snapshot) => return Err(ALREADY_SAVING),
        Some(_) if !may_wait && !is_in_transaction => {
            return Err(CommandError::new(
                "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE \
                 SCHEDULE in order to schedule a BGSAVE whenever possible.",
            ));
        }
        None if !is_in_transaction => {
            host.pass_on_effects(core);
            host.storage.start_save(core).map_err(failed)?;
            out.simple("Background saving started");
        }
        _ => {
            host.storage.snapshots.is_scheduled = true;
            out.simple("Background saving scheduled");
        }
    }
    Ok(())
}

const BGREWRITEAOF: Command = Command {
    spec: Spec::new("bgrewriteaof", 1, "", "Replaces the log with a snapshot, in the background.")
        .flags(ADMIN),
    run: bgrewriteaof,
};

fn bgrewriteaof(host: &mut NodeHost, core: &mut Core, _: Args<'_>, out: &mut Reply) -> Outcome {
    match host.storage.busy_with() {
        Some(Purpose::Rewrite) => {
            return Err(failed("Background append only file rewriting already in progress"));
        }
        None if !core.is_nested() => {
            host.pass_on_effects(core);
            host.storage.start_rewrite(core).map_err(failed)?;
            out.simple("Background append only file rewriting started");
        }
        _ => {
            host.storage.log.is_scheduled = true;
            out.simple("Background append only file rewriting scheduled");
        }
    }
    Ok(())
}

const LASTSAVE: Command = Command {
    spec: Spec::new(
        "lastsave",
        1,
        "",
        "Returns the Unix time at which the last snapshot was saved.",
    )
    .flags(&[Flag::Loading, Flag::Stale, Flag::Fast])
    .acl(&[Acl::Admin, Acl::Dangerous])
    .tips(&["nondeterministic_output"]),
    run: |host, _, _, out| {
        out.integer(host.storage.snapshots.saved_at / 1000);
        Ok(())
    },
};

const DEBUG_RELOAD: Command = Command {
    spec: Spec::new(
        "debug|reload",
        -2,
        "[NOSAVE]",
        "Saves a snapshot, and loads it in place of the data.",
    )
    .flags(ADMIN)
    .flags(&[Flag::NoMulti]),
    run: |host, core, mut args, _| {
        let from =
            if args.eat("NOSAVE") { ReloadFrom::OldSnapshot } else { ReloadFrom::NewSnapshot };
        args.finish()?;
        reload(host, core, from)
    },
};

const DEBUG_LOADAOF: Command = Command {
    spec: Spec::new("debug|loadaof", 2, "", "Loads the append-only log in place of the data.")
        .flags(ADMIN)
        .flags(&[Flag::NoMulti]),
    run: |host, core, _, _| reload(host, core, ReloadFrom::Log),
};

fn reload(host: &mut NodeHost, core: &mut Core, from: ReloadFrom) -> Outcome {
    if host.reload.is_some() {
        return Err(failed("A reload is already in progress"));
    }
    host.reload = Some(Reload { client: core.caller(), from });
    core.park(None);
    Ok(())
}
