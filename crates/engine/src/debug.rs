//! The few DEBUG subcommands that test suites and client libraries use.

use std::time::Duration;

use redkite_commands::{
    Args, CommandError, Count, Event, EventClass, Expiry, Keyword, Outcome, Spec, glob,
};
use redkite_protocol::Reply;

use crate::configure::for_operators;
use crate::context::{Command, Context, Origin};
use crate::{Core, describe};

pub(crate) const COMMANDS: &[Command] = &[DEBUG];

const HELP: &[&str] = &[
    "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
    "ERROR message",
    "    Answers with that error.",
    "LOG message",
    "    Writes to the server's log.",
    "OBJECT key",
    "    Says how a value is held.",
    "POPULATE count [prefix [size]]",
    "    Makes string keys.",
    "PROTOCOL type",
    "    Answers with a reply of that type, such as map, double or push.",
    "SET-ACTIVE-EXPIRE <0 | 1>",
    "    Turns expiry in the background off or on.",
    "SLEEP seconds",
    "    Stops the server for a while.",
    "STRINGMATCH pattern text",
    "    Tries a glob pattern.",
];

const DEBUG: Command = Command {
    spec: for_operators(Spec::new(
        "debug",
        -2,
        "subcommand [arg [arg ...]]",
        "Helps to test the server and its clients.",
    )),
    run: debug,
};

fn debug(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let is_local = core.client_mut().peer.is_local();
    if !core.config.enable_debug_command.allows(is_local) {
        return Err(CommandError::new(
            "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", \
             you can run it from a local connection, otherwise you need to set this option in the \
             configuration file, and then restart the server.",
        ));
    }
    let subcommand: Keyword = args.next()?;
    let hosted = core.table.find(&[b"debug|", subcommand.original()].concat());
    if let Some(entry) = hosted.filter(|entry| entry.spec.accepts(args.request().len())) {
        return cx.run(entry, args.request(), out, Origin::Client);
    }
    match (&*subcommand, args.len()) {
        (b"HELP", 0) => {
            let debug = core.table.find(b"debug");
            let hosted: Vec<_> =
                debug.into_iter().flat_map(|it| core.table.subcommands(it)).collect();
            out.array(HELP.len() + 2 * hosted.len());
            HELP.iter().for_each(|line| out.simple(line));
            hosted.into_iter().for_each(|entry| describe::write_help_lines(entry, out));
            return Ok(());
        }
        (b"ERROR", 1) => {
            return Err(CommandError::formatted(String::from_utf8_lossy(args.bytes()?)));
        }
        (b"OBJECT", 1) => return object(core, args.key()?, out),
        (b"PROTOCOL", 1) => return protocol(args, out),
        (b"STRINGMATCH", 2) => {
            out.count(glob::matches(args.bytes()?, args.bytes()?).into());
            return Ok(());
        }
        (b"LOG", 1) => tracing::warn!("DEBUG LOG: {}", args.bytes()?.escape_ascii()),
        (b"POPULATE", 1..=3) => populate(core, args)?,
        (b"SET-ACTIVE-EXPIRE", 1) => core.upkeep.expires_actively = args.next::<i64>()? != 0,
        (b"SLEEP", 1) => {
            let duration = Duration::try_from_secs_f64(args.next()?);
            cx.host.sleep(duration.map_err(|_| CommandError::OUT_OF_RANGE)?);
        }
        _ => return Err(CommandError::subcommand_syntax("debug", subcommand.original())),
    }
    out.ok();
    Ok(())
}

fn object(core: &mut Core, key: &[u8], out: &mut Reply) -> Outcome {
    let db = core.db();
    let item = db.database().get(key).ok_or(CommandError::NO_SUCH_KEY)?;
    out.simple(&format!(
        "Value at:0x0 refcount:1 encoding:{} serializedlength:{} lru:0 lru_seconds_idle:{}",
        item.encoding(),
        item.heap_bytes(),
        item.stamp().idle_seconds(db.now())
    ));
    Ok(())
}

fn populate(core: &mut Core, mut args: Args<'_>) -> Outcome {
    let count = args.next::<Count>()?.get();
    let prefix = args.optional_bytes().unwrap_or(b"key");
    let size = args.optional::<Count>()?.map(|size| size.get());
    if size.is_some_and(|size| size > core.config.proto_max_bulk_len) {
        return Err(CommandError::STRING_TOO_LONG);
    }
    let mut db = core.db();
    for number in 0..count {
        let key = [prefix, format!(":{number}").as_bytes()].concat();
        let mut value = format!("value:{number}").into_bytes();
        value.resize(size.unwrap_or(value.len()), 0);
        if db.peek(&key).is_none() {
            db.set_string(&key, &value, Expiry::Clear, Event::new(EventClass::String, "set"));
        }
    }
    Ok(())
}

/// The values are those that client libraries' tests expect.
fn protocol(mut args: Args<'_>, out: &mut Reply) -> Outcome {
    match &*args.next::<Keyword>()? {
        b"STRING" => out.bulk(b"Hello World"),
        b"INTEGER" => out.integer(12345),
        b"DOUBLE" => out.double(3141.0 / 1000.0),
        b"BIGNUM" => out.big_number(b"1234567999999999999999999999999999999"),
        b"NULL" => out.null(),
        b"TRUE" => out.boolean(true),
        b"FALSE" => out.boolean(false),
        b"VERBATIM" => out.verbatim("This is a verbatim\nstring"),
        kind @ (b"ARRAY" | b"SET") => {
            if kind == b"SET" {
                out.set(3)
            } else {
                out.array(3)
            }
            (0..3).for_each(|number| out.integer(number));
        }
        b"MAP" => {
            out.map(3);
            for number in 0..3 {
                out.integer(number);
                out.boolean(number == 1);
            }
        }
        b"ATTRIB" => {
            if out.is_resp3() {
                out.attribute(1);
                out.bulk(b"key-popularity");
                out.array(2);
                out.bulk(b"key:123");
                out.integer(90);
            }
            out.bulk(b"Some real reply following the attribute");
        }
        b"PUSH" if !out.is_resp3() => {
            return Err(CommandError::new("ERR RESP2 is not supported by this command"));
        }
        b"PUSH" => {
            out.bulk(b"Some real reply following the push reply");
            out.push(2);
            out.bulk(b"server-cpu-usage");
            out.integer(42);
        }
        _ => {
            return Err(CommandError::new(
                "ERR Wrong protocol type name. Please use one of the following: \
                 string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false",
            ));
        }
    }
    Ok(())
}
