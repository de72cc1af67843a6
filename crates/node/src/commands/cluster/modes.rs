//! The commands with which a client bends the routing of its requests.

use redkite_commands::{Acl, Flag, Outcome, Spec};
use redkite_engine::{Client, Core};
use redkite_protocol::Reply;

use crate::NodeHost;
use crate::commands::Command;

pub(crate) const COMMANDS: &[Command] = &[ASKING, READONLY, READWRITE];

const fn of_connection(name: &'static str, summary: &'static str) -> Spec {
    Spec::new(name, 1, "", summary).flags(&[Flag::Fast]).acl(&[Acl::Connection])
}

const ASKING: Command = Command {
    spec: of_connection("asking", "Lets the next command reach a slot that is being imported."),
    run: |host, core, _, out| set_mode(host, core, out, Client::set_asking),
};

const READONLY: Command = Command {
    spec: of_connection("readonly", "Lets this connection read from a cluster replica.")
        .flags(&[Flag::Loading, Flag::Stale]),
    run: |host, core, _, out| set_mode(host, core, out, |client| client.set_readonly(true)),
};

const READWRITE: Command = Command {
    spec: of_connection("readwrite", "Undoes READONLY.").flags(&[Flag::Loading, Flag::Stale]),
    run: |host, core, _, out| set_mode(host, core, out, |client| client.set_readonly(false)),
};

fn set_mode(
    host: &mut NodeHost,
    core: &mut Core,
    out: &mut Reply,
    set: fn(&mut Client),
) -> Outcome {
    host.cluster()?;
    set(core.client_mut());
    out.ok();
    Ok(())
}
