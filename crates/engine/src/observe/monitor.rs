//! MONITOR: every command, as it runs.

use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::{Reply, Request, quote};

use super::redact::redacted;
use crate::client::Modes;
use crate::configure::for_operators;
use crate::context::{Command, Context, Origin};
use crate::table::Entry;
use crate::{Core, Role};

pub(super) const MONITOR: Command = Command {
    spec: for_operators(Spec::new("monitor", 1, "", "Shows every command as it runs.")),
    run: monitor,
};

fn monitor(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    if core.is_nested() {
        return Err(CommandError::new("ERR MONITOR isn't allowed for DENY BLOCKING client"));
    }
    let client = core.client_mut();
    if !client.modes.contains(Modes::MONITOR) && client.peer.role == Role::Normal {
        client.modes.insert(Modes::MONITOR);
        core.monitors.push(core.caller);
        core.refresh();
        out.ok();
    }
    Ok(())
}

impl Core {
    pub(super) fn show_to_monitors(&mut self, entry: Entry, request: Request<'_>, origin: Origin) {
        let client = &self.clients[self.caller];
        let is_hidden = entry.spec.has(Flag::Admin) || client.peer.role == Role::Log;
        if self.monitors.is_empty() || is_hidden || origin == Origin::Retry {
            return;
        }
        let source = match (origin, client.peer.addr.strip_suffix(":0")) {
            (Origin::Script, _) => "lua",
            (_, Some(path)) if client.peer.unix => &format!("unix:{path}"),
            _ => &client.peer.addr,
        };
        let (seconds, micros) = (self.time.micros / 1_000_000, self.time.micros % 1_000_000);
        let mut line = format!("{seconds}.{micros:06} [{} {source}]", client.db);
        for argument in redacted(entry, request) {
            line.push(' ');
            line += &quote(argument);
        }
        for &id in &self.monitors {
            self.clients.send(id, self.time.millis, |out| out.simple(&line));
        }
    }
}
