//! FCALL and the function libraries.

use std::ops::ControlFlow;

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec, glob};
use redkite_protocol::{Reply, Request};
use redkite_scripting::{Collision, Host, Library, LogLevel};

use super::run::{Invocation, runner, write_log};
use super::{ON_ALL_SHARDS, refusal};
use crate::context::{Command, Context};
use crate::state::scripting::Kind;

const CALL: &str = "function numkeys [key [key ...]] [arg [arg ...]]";

pub(super) const FCALL: Command = Command {
    spec: runner(Spec::new("fcall", -3, CALL, "Calls a function."), false),
    run: |cx, args, out| call(cx, args, out, false),
};

pub(super) const FCALL_RO: Command = Command {
    spec: runner(Spec::new("fcall_ro", -3, CALL, "Calls a function that may only read."), true),
    run: |cx, args, out| call(cx, args, out, true),
};

fn call(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply, read_only: bool) -> Outcome {
    let name = args.bytes()?;
    let mut functions = cx.core.scripting.functions.lend()?;
    let function = functions.find(name).ok_or(CommandError::new("ERR Function not found"));
    let outcome = function.and_then(|function| {
        Invocation::parse(Kind::Function, read_only, args)?.run(cx, function, out)
    });
    cx.core.scripting.functions.store = Some(functions);
    outcome
}

/// The host of a library's top-level code, which gets half a second if a client sent it.
pub(super) struct Loading<'a> {
    clock_and_deadline: Option<(&'a dyn crate::Host, u64)>,
}

impl Loading<'_> {
    pub fn untimed() -> Self {
        Self { clock_and_deadline: None }
    }
}

impl Host for Loading<'_> {
    fn call(&mut self, _: Request<'_>, reply: &mut Reply) {
        reply.error("ERR Commands cannot run while a library loads");
    }

    fn tick(&mut self) -> ControlFlow<&'static str> {
        match self.clock_and_deadline {
            Some((clock, deadline)) if clock.nanos() > deadline => {
                ControlFlow::Break("FUNCTION LOAD timeout (0.50s)")
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn log(&mut self, level: LogLevel, message: &[u8]) {
        write_log(level, message);
    }
}

fn load_all<'a>(
    cx: &mut Context<'_>,
    sources: impl IntoIterator<Item = &'a [u8]>,
    collision: Collision,
) -> Result<Vec<String>, CommandError> {
    const TIME_LIMIT_NANOS: u64 = 500_000_000;

    let clock: &dyn crate::Host = cx.host;
    let is_timed = !cx.core.client_mut().peer.role.is_replayed();
    let clock_and_deadline = is_timed.then(|| (clock, clock.nanos() + TIME_LIMIT_NANOS));
    cx.core.scripting.change_libraries(|functions| {
        functions.load(sources, collision, &mut Loading { clock_and_deadline }).map_err(refusal)
    })
}

const fn reader(spec: Spec) -> Spec {
    spec.flags(&[Flag::NoScript]).acl(&[Acl::Scripting])
}

const fn writer(spec: Spec) -> Spec {
    reader(spec).flags(&[Flag::Write]).tips(ON_ALL_SHARDS)
}

fn naming(problem: &str, argument: &[u8]) -> CommandError {
    CommandError::formatted(format_args!("ERR {problem} {}", String::from_utf8_lossy(argument)))
}

pub(super) const LOAD: Command = Command {
    spec: writer(Spec::new("function|load", -3, "[REPLACE] function-code", "Loads a library."))
        .flags(&[Flag::DenyOom]),
    run: load,
};

fn load(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let mut collision = Collision::Refuse;
    while args.len() > 1 {
        if !args.eat("REPLACE") {
            return Err(naming("Unknown option given:", args.bytes()?));
        }
        collision = Collision::Replace;
    }
    let names = load_all(cx, [args.bytes()?], collision)?;
    cx.core.propagate(args.request());
    out.optional_bulk(names.first().map(String::as_bytes));
    Ok(())
}

pub(super) const DELETE: Command = Command {
    spec: writer(Spec::new("function|delete", 3, "library-name", "Removes a library.")),
    run: delete,
};

fn delete(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let name = args.bytes()?;
    cx.core.scripting.change_libraries(|functions| {
        functions.delete(name).then_some(()).ok_or(CommandError::new("ERR Library not found"))
    })?;
    changed(cx, args, out)
}

fn changed(cx: &mut Context<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    cx.core.propagate(args.request());
    out.ok();
    Ok(())
}

fn check_at_most(count: usize, args: Args<'_>) -> Outcome {
    match args.len() > count {
        true => Err(CommandError::subcommand_syntax("function", &args.request()[1])),
        false => Ok(()),
    }
}

pub(super) const FLUSH: Command = Command {
    spec: writer(Spec::new("function|flush", -2, "[ASYNC | SYNC]", "Removes every library.")),
    run: flush,
};

fn flush(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    check_at_most(1, args)?;
    if !(args.is_empty() || args.eat("SYNC") || args.eat("ASYNC")) {
        return Err(CommandError::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"));
    }
    cx.core.scripting.change_libraries(|functions| {
        functions.flush();
        Ok(())
    })?;
    changed(cx, args, out)
}

pub(super) const DUMP: Command = Command {
    spec: reader(Spec::new("function|dump", 2, "", "Returns every library as one payload.")),
    run: dump,
};

fn dump(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let sources: Vec<_> = cx.core.function_libraries().iter().map(|source| &source[..]).collect();
    let payload = cx.host.encode_functions(&sources);
    out.bulk(&payload.ok_or(CommandError::new("ERR This host cannot serialise functions"))?);
    Ok(())
}

pub(super) const RESTORE: Command = Command {
    spec: writer(Spec::new(
        "function|restore",
        -3,
        "serialized-value [FLUSH | APPEND | REPLACE]",
        "Loads the libraries in a payload from FUNCTION DUMP.",
    ))
    .flags(&[Flag::DenyOom]),
    run: restore,
};

fn restore(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    const POLICIES: &[(&str, Collision)] = &[
        ("FLUSH", Collision::Flush),
        ("APPEND", Collision::Refuse),
        ("REPLACE", Collision::Replace),
    ];

    check_at_most(2, args)?;
    let payload = args.bytes()?;
    let collision = if args.is_empty() { Ok(Collision::Refuse) } else { args.one_of(POLICIES) };
    let collision = collision.or(Err(CommandError::new(
        "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
    )))?;
    let sources = cx.host.decode_functions(payload)?;
    load_all(cx, sources.iter().map(Vec::as_slice), collision).map_err(|error| {
        // Redis quotes a library's name in FUNCTION LOAD, and not here.
        match error.as_str().starts_with("ERR Library '") {
            true => CommandError::formatted(error.as_str().replace('\'', "")),
            false => error,
        }
    })?;
    changed(cx, args, out)
}

pub(super) const LIST: Command = Command {
    spec: reader(Spec::new(
        "function|list",
        -2,
        "[LIBRARYNAME library-name-pattern] [WITHCODE]",
        "Describes the libraries and their functions.",
    ))
    .tips(&["nondeterministic_output_order"]),
    run: list,
};

fn list(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (mut pattern, mut with_code) = (None, false);
    while !args.is_empty() {
        if !with_code && args.eat("WITHCODE") {
            with_code = true;
        } else if pattern.is_none() && args.eat("LIBRARYNAME") {
            let missing = CommandError::new("ERR library name argument was not given");
            pattern = Some(args.optional_bytes().ok_or(missing)?);
        } else {
            return Err(naming("Unknown argument", args.bytes()?));
        }
    }
    let libraries = cx.core.scripting.functions.get()?.libraries().filter(|library| {
        pattern
            .is_none_or(|pattern| glob::matches_ignoring_case(pattern, library.name().as_bytes()))
    });
    out.array(libraries.clone().count());
    libraries.for_each(|library| describe(library, with_code, out));
    Ok(())
}

fn describe(library: &Library, with_code: bool, out: &mut Reply) {
    out.map(3 + usize::from(with_code));
    for text in ["library_name", library.name(), "engine", "LUA", "functions"] {
        out.bulk(text.as_bytes());
    }
    out.array(library.functions().len());
    for function in library.functions() {
        out.map(3);
        for text in ["name", function.name(), "description"] {
            out.bulk(text.as_bytes());
        }
        out.optional_bulk(function.description());
        out.bulk(b"flags");
        out.set(function.flags().iter().count());
        function.flags().iter().for_each(|flag| out.simple(flag.name()));
    }
    if with_code {
        out.bulk(b"library_code");
        out.bulk(library.source());
    }
}
