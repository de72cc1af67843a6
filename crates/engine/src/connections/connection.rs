//! The commands with which a client sets up its own connection.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::{Reply, Version};

use crate::client::{Modes, Role};
use crate::context::{Command, Context};
use crate::{REDIS_VERSION, acl, modules};

pub(crate) const COMMANDS: &[Command] =
    &[PING, ECHO, SELECT, HELLO, RESET, QUIT, ID, INFO, GETNAME, SETNAME, SETINFO, REPLY, NO_TOUCH];

/// What every CLIENT subcommand has.
pub(crate) const fn about_clients(spec: Spec) -> Spec {
    spec.flags(&[Flag::NoScript, Flag::Loading, Flag::Stale]).acl(&[Acl::Connection])
}

const fn always_allowed(spec: Spec) -> Spec {
    about_clients(spec).flags(&[Flag::Fast, Flag::NoAuth, Flag::AllowBusy])
}

pub(crate) const ON_OFF: &[(&str, bool)] = &[("ON", true), ("OFF", false)];
const ON_EVERY_NODE: &[&str] = &["request_policy:all_nodes", "response_policy:all_succeeded"];

const PING: Command = Command {
    spec: Spec::new("ping", -1, "[message]", "Checks that the server answers.")
        .flags(&[Flag::Fast])
        .acl(&[Acl::Connection])
        .tips(&["request_policy:all_shards", "response_policy:all_succeeded"]),
    run: ping,
};

fn ping(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let message = args.optional_bytes();
    if !args.is_empty() {
        return Err(CommandError::arity("ping"));
    }
    if cx.core.client_mut().modes.contains(Modes::SUBSCRIBED) && !out.is_resp3() {
        out.array(2);
        out.bulk(b"pong");
        out.bulk(message.unwrap_or_default());
    } else if let Some(message) = message {
        out.bulk(message);
    } else {
        out.raw(b"+PONG\r\n");
    }
    Ok(())
}

const ECHO: Command = Command {
    spec: Spec::new("echo", 2, "message", "Answers with its argument.")
        .flags(&[Flag::Loading, Flag::Stale, Flag::Fast])
        .acl(&[Acl::Connection]),
    run: |_, mut args, out| args.bytes().map(|message| out.bulk(message)),
};

const SELECT: Command = Command {
    spec: Spec::new("select", 2, "index", "Chooses the database for this connection.")
        .flags(&[Flag::Loading, Flag::Stale, Flag::Fast])
        .acl(&[Acl::Connection]),
    run: |cx, mut args, out| {
        let index = args.next()?;
        if cx.core.config.cluster_enabled && index != 0 {
            return Err(CommandError::new("ERR SELECT is not allowed in cluster mode"));
        }
        cx.core.client_mut().db = cx.core.database_index(index)?;
        out.ok();
        Ok(())
    },
};

const HELLO: Command = Command {
    spec: always_allowed(Spec::new(
        "hello",
        -1,
        "[protover [AUTH username password] [SETNAME clientname]]",
        "Chooses the protocol, and describes the server.",
    )),
    run: hello,
};

fn hello(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let not_integer = CommandError::new("ERR Protocol version is not an integer or out of range");
    let version = match args.optional::<i64>().map_err(|_| not_integer)? {
        None => out.version(),
        Some(2) => Version::Resp2,
        Some(3) => Version::Resp3,
        Some(_) => return Err(CommandError::new("NOPROTO unsupported protocol version")),
    };
    let (mut credentials, mut name) = (None, None);
    while let Some(option) = args.keyword() {
        match &*option {
            b"AUTH" if args.len() >= 2 => credentials = Some((args.bytes()?, args.bytes()?)),
            b"SETNAME" if !args.is_empty() => name = Some(label(args.bytes()?, "Client names")?),
            _ => {
                return Err(CommandError::formatted(format_args!(
                    "ERR Syntax error in HELLO option '{}'",
                    String::from_utf8_lossy(option.original())
                )));
            }
        }
    }
    if let Some((user, password)) = credentials {
        acl::authenticate(core, user, password)?;
    }
    if core.client_mut().modes.contains(Modes::LOCKED_OUT) {
        return Err(CommandError::new(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
             HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
             select the RESP protocol version at the same time",
        ));
    }
    if let Some(name) = name {
        core.client_mut().name = name;
    }
    core.set_version(version, out);

    let words =
        |out: &mut Reply, words: &[&str]| words.iter().for_each(|it| out.bulk(it.as_bytes()));
    out.map(7);
    words(out, &["server", "redis", "version", REDIS_VERSION, "proto"]);
    out.integer(if out.is_resp3() { 3 } else { 2 });
    words(out, &["id"]);
    out.integer(core.caller.number() as i64);
    let role = if core.status.replica { "replica" } else { "master" };
    words(out, &["mode", core.mode(), "role", role, "modules"]);
    modules::list(&core.table, out);
    Ok(())
}

/// Text that may stand in CLIENT LIST, whose fields are split on spaces.
fn label(text: &[u8], what: &str) -> Result<String, CommandError> {
    if !text.iter().all(u8::is_ascii_graphic) {
        return Err(CommandError::formatted(format_args!(
            "ERR {what} cannot contain spaces, newlines or special characters."
        )));
    }
    Ok(String::from_utf8_lossy(text).into_owned())
}

const RESET: Command = Command {
    spec: always_allowed(Spec::new("reset", 1, "", "Makes the connection as it was when new.")),
    run: |cx, _, out| {
        if cx.core.client_mut().peer.role != Role::Normal {
            return Err(CommandError::new("ERR can only reset normal client connections"));
        }
        cx.core.reset_client(cx.core.caller, out);
        out.simple("RESET");
        Ok(())
    },
};

const QUIT: Command = Command {
    spec: always_allowed(Spec::new("quit", -1, "", "Closes the connection.")),
    run: |cx, _, out| {
        cx.core.close(cx.core.caller);
        out.ok();
        Ok(())
    },
};

const ID: Command = Command {
    spec: about_clients(Spec::new("client|id", 2, "", "Gives this connection's number.")),
    run: |cx, _, out| {
        out.integer(cx.core.caller.number() as i64);
        Ok(())
    },
};

const INFO: Command = Command {
    spec: about_clients(Spec::new("client|info", 2, "", "Describes this connection."))
        .tips(&["nondeterministic_output"]),
    run: |cx, _, out| {
        out.verbatim(cx.core.describe_client(&cx.core.clients[cx.core.caller]) + "\n");
        Ok(())
    },
};

const GETNAME: Command = Command {
    spec: about_clients(Spec::new("client|getname", 2, "", "Gives this connection's name.")),
    run: |cx, _, out| {
        let name = cx.core.client_mut().name.as_bytes();
        out.optional_bulk(Some(name).filter(|name| !name.is_empty()));
        Ok(())
    },
};

const SETNAME: Command = Command {
    spec: about_clients(Spec::new(
        "client|setname",
        3,
        "connection-name",
        "Names this connection.",
    ))
    .tips(ON_EVERY_NODE),
    run: |cx, mut args, out| {
        cx.core.client_mut().name = label(args.bytes()?, "Client names")?;
        out.ok();
        Ok(())
    },
};

const SETINFO: Command = Command {
    spec: about_clients(Spec::new(
        "client|setinfo",
        4,
        "<LIB-NAME libname | LIB-VER libver>",
        "Says which client library this connection uses.",
    ))
    .tips(ON_EVERY_NODE),
    run: |cx, mut args, out| {
        let client = cx.core.client_mut();
        let attribute = String::from_utf8_lossy(args.bytes()?);
        let field = match &*attribute.to_ascii_uppercase() {
            "LIB-NAME" => &mut client.library_name,
            "LIB-VER" => &mut client.library_version,
            _ => {
                return Err(CommandError::formatted(format!(
                    "ERR Unrecognized option '{attribute}'"
                )));
            }
        };
        *field = label(args.bytes()?, &attribute)?;
        out.ok();
        Ok(())
    },
};

const REPLY: Command = Command {
    spec: about_clients(Spec::new(
        "client|reply",
        3,
        "<ON | OFF | SKIP>",
        "Turns this connection's replies on or off, or skips the next.",
    )),
    run: |cx, mut args, out| {
        let choices =
            [("ON", None), ("OFF", Some(Modes::REPLY_OFF)), ("SKIP", Some(Modes::SKIP_REPLY))];
        let silence = args.one_of(&choices)?;
        let is_nested = cx.core.is_nested();
        let modes = &mut cx.core.client_mut().modes;
        match silence {
            Some(silence) => modes.insert(silence),
            None => modes.remove(Modes::REPLY_OFF | Modes::SKIP_REPLY),
        }
        // EXEC has promised a reply for each of its commands.
        if silence.is_none() || is_nested {
            out.ok();
        }
        Ok(())
    },
};

const NO_TOUCH: Command = Command {
    spec: about_clients(Spec::new(
        "client|no-touch",
        3,
        "<ON | OFF>",
        "Keeps this connection's commands from counting as uses of keys, for eviction.",
    )),
    run: |cx, args, out| switch(cx, Modes::NO_TOUCH, args, out),
};

pub(super) fn switch(
    cx: &mut Context<'_>,
    mode: Modes,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    cx.core.client_mut().modes.set(mode, args.one_of(ON_OFF)?);
    out.ok();
    Ok(())
}
