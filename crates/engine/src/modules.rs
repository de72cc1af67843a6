//! The families that Redis has as modules. They are built in, and are listed under the modules'
//! names because clients decide by those.

use redkite_commands::{Flag, Spec};
use redkite_protocol::Reply;

use crate::Info;
use crate::context::Command;
use crate::table::Table;

pub(crate) const COMMANDS: &[Command] = &[LIST];

struct Module {
    name: &'static str,
    /// The release whose replies we give, as `major * 10000 + minor * 100 + patch`.
    version: i64,
    /// What the names of its commands start with.
    prefixes: &'static [&'static str],
    /// One of its commands, by which to tell that the engine has the family.
    witness: &'static str,
}

const MODULES: &[Module] = &[
    Module {
        name: "bf",
        version: 80800,
        prefixes: &["bf.", "cf.", "cms.", "topk.", "tdigest."],
        witness: "bf.add",
    },
    Module { name: "ReJSON", version: 80800, prefixes: &["json."], witness: "json.get" },
    Module { name: "search", version: 80800, prefixes: &["ft."], witness: "ft.search" },
    Module { name: "timeseries", version: 80800, prefixes: &["ts."], witness: "ts.add" },
    Module { name: "vectorset", version: 1, prefixes: &["v"], witness: "vadd" },
];

fn present(table: &Table) -> impl Iterator<Item = &'static Module> {
    MODULES.iter().filter(|module| table.find(module.witness.as_bytes()).is_some())
}

const LIST: Command = Command {
    spec: Spec::new("module|list", 2, "", "Lists the built-in families that Redis has as modules.")
        .flags(&[Flag::Admin, Flag::NoScript])
        .tips(&["nondeterministic_output_order"]),
    run: |cx, _, out| {
        list(&cx.core.table, out);
        Ok(())
    },
};

/// The reply of MODULE LIST, which is also a part of HELLO's.
pub(crate) fn list(table: &Table, out: &mut Reply) {
    out.array(present(table).count());
    for module in present(table) {
        out.map(4);
        ["name", module.name, "ver"].iter().for_each(|word| out.bulk(word.as_bytes()));
        out.integer(module.version);
        ["path", "", "args"].iter().for_each(|word| out.bulk(word.as_bytes()));
        out.array(0);
    }
}

/// The Modules section of INFO.
pub(crate) fn describe(table: &Table, info: &mut Info) {
    for Module { name, version, .. } in present(table) {
        let rest = "api=1,filters=0,usedby=[],using=[],options=[]";
        info.field("module", format_args!("name={name},ver={version},{rest}"));
    }
}

/// Whether the module of this name has the command.
pub(crate) fn provides(spec: &Spec, name: &[u8]) -> bool {
    let module = MODULES.iter().find(|module| module.name.as_bytes() == name);
    module.is_some_and(|module| module.prefixes.iter().any(|prefix| spec.name.starts_with(prefix)))
}
