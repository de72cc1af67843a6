//! CONFIG.

use std::mem;

use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use crate::acl;
use crate::context::{Command, Context};

pub(crate) const COMMANDS: &[Command] = &[GET, SET, REWRITE, RESETSTAT];

/// What most commands for operators have.
pub(crate) const fn for_operators(spec: Spec) -> Spec {
    spec.flags(&[Flag::Admin, Flag::NoScript, Flag::Loading, Flag::Stale])
}

const ON_EVERY_NODE: &[&str] = &["request_policy:all_nodes", "response_policy:all_succeeded"];

const GET: Command = Command {
    spec: for_operators(Spec::new(
        "config|get",
        -3,
        "parameter [parameter ...]",
        "Gives the settings whose names match patterns.",
    )),
    run: |cx, mut args, out| {
        let settings = cx.core.config.matching(args.rest());
        out.map(settings.len());
        for (name, value) in settings {
            out.bulk(name.as_bytes());
            out.bulk(&value);
        }
        Ok(())
    },
};

const SET: Command = Command {
    spec: for_operators(Spec::new(
        "config|set",
        -4,
        "parameter value [parameter value ...]",
        "Changes settings: all of them, or none.",
    ))
    .tips(ON_EVERY_NODE),
    run: set,
};

pub(crate) fn set(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    if !args.len().is_multiple_of(2) {
        return Err(CommandError::SYNTAX);
    }
    let is_local = core.client_mut().peer.is_local();
    let changed = core.config.with_changes(args.rest().pairs(), is_local);
    // It holds the new settings until the swap, and the old ones after.
    let mut other =
        changed.map_err(|error| CommandError::formatted(format_args!("ERR {error}")))?;
    core.update_config(|config| mem::swap(config, &mut other));
    if let Err(error) = cx.host.apply_config(core, &other) {
        core.update_config(|config| *config = other);
        return Err(CommandError::formatted(error));
    }
    acl::apply_config(core, &other);
    out.ok();
    Ok(())
}

const REWRITE: Command = Command {
    spec: for_operators(Spec::new(
        "config|rewrite",
        2,
        "",
        "Writes the present settings into the configuration file.",
    ))
    .tips(ON_EVERY_NODE),
    run: |cx, _, out| {
        cx.core.config.users = acl::config_lines(cx.core);
        cx.host.rewrite_config(cx.core).map_err(CommandError::formatted)?;
        out.ok();
        Ok(())
    },
};

const RESETSTAT: Command = Command {
    spec: for_operators(Spec::new("config|resetstat", 2, "", "Zeroes the counters of INFO."))
        .tips(ON_EVERY_NODE),
    run: |cx, _, out| {
        cx.core.reset_stats();
        cx.host.reset_stats();
        out.ok();
        Ok(())
    },
};
