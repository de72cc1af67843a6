//! The commands with which an operator sees and ends other clients.

use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use super::connection::{about_clients, switch};
use crate::Core;
use crate::client::{Class, Client, Modes};
use crate::context::{Command, Context};

pub(crate) const COMMANDS: &[Command] = &[LIST, KILL, UNBLOCK, NO_EVICT];

pub(super) const fn over_clients(spec: Spec) -> Spec {
    about_clients(spec).flags(&[Flag::Admin])
}

fn class(args: &mut Args<'_>) -> Result<Class, CommandError> {
    const CLASSES: &[(&str, Class)] = &[
        ("NORMAL", Class::Normal),
        ("MASTER", Class::Primary),
        ("REPLICA", Class::Replica),
        ("SLAVE", Class::Replica),
        ("PUBSUB", Class::PubSub),
    ];
    let name = String::from_utf8_lossy(args.peek().unwrap_or_default());
    let unknown = |_| CommandError::formatted(format_args!("ERR Unknown client type '{name}'"));
    args.one_of(CLASSES).map_err(unknown)
}

const LIST: Command = Command {
    spec: over_clients(Spec::new(
        "client|list",
        -2,
        "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
        "Describes connections, one a line.",
    ))
    .tips(&["nondeterministic_output"]),
    run: list,
};

fn list(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let clients = &cx.core.clients;
    let mut listed = Vec::new();
    if args.len() == 2 && args.eat("TYPE") {
        let class = class(&mut args)?;
        listed.extend(clients.iter().filter(|client| client.class() == class));
    } else if args.len() >= 2 && args.eat("ID") {
        while !args.is_empty() {
            let number = args.next_or(CommandError::new("ERR Invalid client ID"))?;
            listed.extend(clients.by_number(number));
        }
    } else {
        args.finish()?;
        listed.extend(clients.iter());
    }
    let lines = listed.into_iter().map(|client| cx.core.describe_client(client) + "\n");
    out.verbatim(lines.collect::<String>());
    Ok(())
}

const KILL: Command = Command {
    spec: over_clients(Spec::new(
        "client|kill",
        -3,
        "[ip:port] [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] \
         [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]",
        "Closes the connections that match every filter.",
    )),
    run: kill,
};

#[derive(Default)]
struct Filter<'a> {
    number: Option<u64>,
    class: Option<Class>,
    user: Option<&'a [u8]>,
    addr: Option<&'a [u8]>,
    local_addr: Option<&'a [u8]>,
    min_age: i64,
    skips_caller: bool,
}

impl<'a> Filter<'a> {
    fn parse(core: &Core, mut args: Args<'a>) -> Result<Self, CommandError> {
        let mut filter = Self { skips_caller: true, ..Self::default() };
        while let Some(option) = args.keyword() {
            match &*option {
                _ if args.is_empty() => return Err(CommandError::SYNTAX),
                b"ID" => {
                    let error = CommandError::new("ERR client-id should be greater than 0");
                    filter.number = Some(args.integer_in_or(1..=i64::MAX, error)? as u64);
                }
                b"MAXAGE" => {
                    let error = CommandError::new("ERR maxage is not an integer or out of range");
                    filter.min_age = args.next_or(error)?;
                    if filter.min_age <= 0 {
                        return Err(CommandError::new("ERR maxage should be greater than 0"));
                    }
                }
                b"USER" => {
                    let name = args.bytes()?;
                    if core.users.find(name).is_none() {
                        let name = String::from_utf8_lossy(name);
                        return Err(CommandError::formatted(format!("ERR No such user '{name}'")));
                    }
                    filter.user = Some(name);
                }
                b"TYPE" => filter.class = Some(class(&mut args)?),
                b"ADDR" => filter.addr = Some(args.bytes()?),
                b"LADDR" => filter.local_addr = Some(args.bytes()?),
                b"SKIPME" => filter.skips_caller = args.one_of(&[("YES", true), ("NO", false)])?,
                _ => return Err(CommandError::SYNTAX),
            }
        }
        Ok(filter)
    }

    fn matches(&self, core: &Core, client: &Client) -> bool {
        self.number.is_none_or(|number| number == client.id.number())
            && self.class.is_none_or(|class| class == client.class())
            && self.user.is_none_or(|name| core.users.find(name) == Some(client.user))
            && self.addr.is_none_or(|addr| addr == client.peer.addr.as_bytes())
            && self.local_addr.is_none_or(|addr| addr == client.peer.local_addr.as_bytes())
            && (core.time.millis - client.created).max(0) / 1000 >= self.min_age
            && !(self.skips_caller && client.id == core.caller)
    }
}

fn kill(cx: &mut Context<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let is_old_form = args.len() == 1;
    let filter = match is_old_form {
        true => Filter { addr: args.peek(), ..Filter::default() },
        false => Filter::parse(core, args)?,
    };
    let matching = core.clients.iter().filter(|client| filter.matches(core, client));
    let doomed: Vec<_> = matching.map(Client::id).collect();
    doomed.iter().for_each(|&id| core.kill(id));
    match (is_old_form, doomed.len()) {
        (true, 0) => return Err(CommandError::new("ERR No such client")),
        (true, _) => out.ok(),
        (false, count) => out.count(count),
    }
    Ok(())
}

const UNBLOCK: Command = Command {
    spec: over_clients(Spec::new(
        "client|unblock",
        -3,
        "client-id [TIMEOUT | ERROR]",
        "Ends a blocked client's wait.",
    )),
    run: unblock,
};

fn unblock(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::subcommand_syntax("client", &args.request()[1]));
    }
    let number = args.next();
    let with_error = args.eat("ERROR");
    if !args.is_empty() && !args.eat("TIMEOUT") {
        return Err(CommandError::new("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR"));
    }
    let client = cx.core.clients.by_number(number?);
    let blocked = client.filter(|client| client.is_blocked()).map(Client::id);
    match blocked {
        Some(id) if with_error => {
            cx.core
                .fail_wait(id, &CommandError::new("UNBLOCKED client unblocked via CLIENT UNBLOCK"));
        }
        Some(id) => cx.time_out(id),
        None => {}
    }
    out.count(blocked.is_some().into());
    Ok(())
}

const NO_EVICT: Command = Command {
    spec: over_clients(Spec::new(
        "client|no-evict",
        3,
        "<ON | OFF>",
        "Exempts this connection from maxmemory-clients.",
    )),
    run: |cx, args, out| switch(cx, Modes::NO_EVICT, args, out),
};
