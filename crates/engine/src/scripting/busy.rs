//! A script that has passed `busy-reply-threshold`, and the commands that others may use on it.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use crate::context::{Command, Context};
use crate::state::scripting::Kind;

const fn while_busy(name: &'static str, summary: &'static str) -> Spec {
    Spec::new(name, 2, "", summary).flags(&[Flag::NoScript, Flag::AllowBusy]).acl(&[Acl::Scripting])
}

const ON_ONE_SHARD: &[&str] = &["request_policy:all_shards", "response_policy:one_succeeded"];

pub(super) const SCRIPT_KILL: Command = Command {
    spec: while_busy("script|kill", "Stops a script that has overrun, unless it has written.")
        .tips(ON_ONE_SHARD),
    run: |cx, _, out| kill(cx, Kind::Script, out),
};

pub(super) const FUNCTION_KILL: Command = Command {
    spec: while_busy("function|kill", "Stops a function that has overrun, unless it has written.")
        .tips(ON_ONE_SHARD),
    run: |cx, _, out| kill(cx, Kind::Function, out),
};

fn kill(cx: &mut Context<'_>, kind: Kind, out: &mut Reply) -> Outcome {
    let running = cx.core.running_script.as_mut();
    let running = running.ok_or(CommandError::new("NOTBUSY No scripts in execution right now."))?;
    if running.has_written {
        return Err(CommandError::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You \
             can either wait the script termination or kill the server in a hard way using the \
             SHUTDOWN NOSAVE command.",
        ));
    }
    if running.kind != kind {
        return Err(running.busy_error());
    }
    running.is_killed = true;
    out.ok();
    Ok(())
}

pub(super) const FUNCTION_STATS: Command = Command {
    spec: while_busy("function|stats", "Describes the running function, and counts the libraries.")
        .tips(&["nondeterministic_output", "request_policy:all_shards", "response_policy:special"]),
    run: stats,
};

pub(crate) fn stats(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    out.map(2);
    out.bulk(b"running_script");
    match &cx.core.running_script {
        None => out.null(),
        Some(running) if running.kind == Kind::Script => return Err(running.busy_error()),
        Some(running) => {
            let request = running.request.as_request();
            out.map(3);
            out.bulk(b"name");
            out.bulk(&request[1]);
            out.bulk(b"command");
            out.array(request.len());
            request.iter().for_each(|argument| out.bulk(argument));
            out.bulk(b"duration_ms");
            out.integer(running.elapsed_ms as i64);
        }
    }
    out.bulk(b"engines");
    out.map(1);
    out.bulk(b"LUA");
    out.map(2);
    out.bulk(b"libraries_count");
    out.count(cx.core.scripting.sources.len());
    out.bulk(b"functions_count");
    out.count(cx.core.scripting.functions.usage().count);
    Ok(())
}
