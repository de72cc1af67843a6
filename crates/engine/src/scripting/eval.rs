//! EVAL, EVALSHA and the script cache.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;
use redkite_scripting::Retention;

use super::refusal;
use super::run::{Invocation, runner};
use crate::context::{Command, Context};
use crate::state::scripting::Kind;

const BY_SOURCE: &str = "script numkeys [key [key ...]] [arg [arg ...]]";
const BY_DIGEST: &str = "sha1 numkeys [key [key ...]] [arg [arg ...]]";
const ON_ALL_NODES: &[&str] = &["request_policy:all_nodes", "response_policy:all_succeeded"];
const NO_SCRIPT: CommandError = CommandError::new("NOSCRIPT No matching script. Please use EVAL.");

pub(super) const EVAL: Command = Command {
    spec: runner(Spec::new("eval", -3, BY_SOURCE, "Runs a Lua script."), false),
    run: |cx, args, out| eval(cx, args, out, false),
};

pub(super) const EVAL_RO: Command = Command {
    spec: runner(
        Spec::new("eval_ro", -3, BY_SOURCE, "Runs a Lua script that may only read."),
        true,
    ),
    run: |cx, args, out| eval(cx, args, out, true),
};

fn eval(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply, read_only: bool) -> Outcome {
    let source = args.bytes()?;
    let invocation = Invocation::parse(Kind::Script, read_only, args)?;
    let sha = cx.core.scripting.scripts.get()?.load(source, Retention::Recent).map_err(refusal)?;
    run_cached(cx, sha.as_bytes(), invocation, out)
}

pub(super) const EVALSHA: Command = Command {
    spec: runner(Spec::new("evalsha", -3, BY_DIGEST, "Runs a cached script."), false),
    run: |cx, args, out| eval_sha(cx, args, out, false),
};

pub(super) const EVALSHA_RO: Command = Command {
    spec: runner(
        Spec::new("evalsha_ro", -3, BY_DIGEST, "Runs a cached script that may only read."),
        true,
    ),
    run: |cx, args, out| eval_sha(cx, args, out, true),
};

fn eval_sha(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply, read_only: bool) -> Outcome {
    let sha = args.bytes()?;
    if sha.len() != 40 {
        return Err(NO_SCRIPT);
    }
    run_cached(cx, sha, Invocation::parse(Kind::Script, read_only, args)?, out)
}

fn run_cached(
    cx: &mut Context<'_>,
    sha: &[u8],
    invocation: Invocation<'_>,
    out: &mut Reply,
) -> Outcome {
    let mut scripts = cx.core.scripting.scripts.lend()?;
    let outcome =
        scripts.find(sha).map_or(Err(NO_SCRIPT), |script| invocation.run(cx, script, out));
    cx.core.scripting.scripts.store = Some(scripts);
    outcome
}

const fn subcommand(spec: Spec) -> Spec {
    spec.flags(&[Flag::NoScript]).acl(&[Acl::Scripting])
}

pub(super) const LOAD: Command = Command {
    spec: subcommand(Spec::new(
        "script|load",
        3,
        "script",
        "Caches a script and returns its SHA-1.",
    ))
    .flags(&[Flag::Stale])
    .tips(ON_ALL_NODES),
    run: load,
};

fn load(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let sha = cx.core.scripting.scripts.get()?.load(args.bytes()?, Retention::Kept);
    out.bulk(sha.map_err(refusal)?.as_bytes());
    Ok(())
}

pub(super) const EXISTS: Command = Command {
    spec: subcommand(Spec::new(
        "script|exists",
        -3,
        "sha1 [sha1 ...]",
        "Says which scripts are cached.",
    ))
    .tips(&["request_policy:all_shards", "response_policy:agg_logical_and"]),
    run: exists,
};

fn exists(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let scripts = cx.core.scripting.scripts.get()?;
    out.array(args.len());
    args.rest().for_each(|sha| out.integer(scripts.contains(sha).into()));
    Ok(())
}

pub(super) const FLUSH: Command = Command {
    spec: subcommand(Spec::new("script|flush", -2, "[ASYNC | SYNC]", "Empties the script cache."))
        .tips(ON_ALL_NODES),
    run: flush,
};

fn flush(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    _ = args.eat("SYNC") || args.eat("ASYNC");
    if !args.is_empty() {
        return Err(CommandError::new("ERR SCRIPT FLUSH only support SYNC|ASYNC option"));
    }
    cx.core.scripting.scripts.get()?.flush();
    out.ok();
    Ok(())
}

pub(super) const DEBUG: Command = Command {
    spec: subcommand(Spec::new(
        "script|debug",
        3,
        "<YES | SYNC | NO>",
        "Accepts NO only, as there is no script debugger.",
    )),
    run: debug,
};

fn debug(_: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    match args.one_of(&[("YES", true), ("SYNC", true), ("NO", false)]) {
        Ok(false) => out.ok(),
        Ok(true) => return Err(CommandError::new("ERR This server has no Lua debugger")),
        Err(_) => return Err(CommandError::new("ERR Use SCRIPT DEBUG YES/SYNC/NO")),
    }
    Ok(())
}
