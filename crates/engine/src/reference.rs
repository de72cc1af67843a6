//! The manual's page of commands, made from their declarations.

use redkite_commands::{Acl, Family, Spec};

use crate::families::{FAMILIES, table_for};
use crate::{Host, StartError};

const INTRODUCTION: &str = "\
# Commands

This page is generated from the commands' declarations by `redkite-server commands`. Replies and
errors are Redis's, apart from the listed [differences](differences.md). The last column has the
[ACL](acl.md) categories; a command that is not `fast` is `slow`. A command with subcommands also
has `HELP`.
";

/// The name of every command of an engine whose host is `H`, with `|` before a subcommand.
pub fn command_names<H: Host>() -> Result<Vec<&'static str>, StartError> {
    Ok(table_for::<H>(&[])?.entries().map(|entry| entry.spec.name).collect())
}

/// Every command of an engine whose host is `H`, as Markdown: its syntax, summary and categories.
pub fn command_reference<H: Host>() -> String {
    let all = specs(redkite_commands::FAMILIES).chain(specs(FAMILIES));
    let mut all: Vec<_> = all.chain(specs(H::commands())).collect();
    all.sort_by_key(|&(group, spec)| (group, spec.name.replace('|', " ")));
    let groups = all.chunk_by(|a, b| a.0 == b.0);

    let links = groups.clone().map(|group| format!("[{0}](#{0})", group[0].0));
    let mut page = format!("{INTRODUCTION}\nGroups: {}.\n", links.collect::<Vec<_>>().join(", "));
    for group in groups {
        page += &format!("\n## {}\n\n", group[0].0);
        page += "| Command | What it does | Categories |\n|---|---|---|\n";
        page.extend(group.iter().map(|&(_, spec)| row(spec)));
    }
    page
}

fn specs<R>(families: &'static [Family<R>]) -> impl Iterator<Item = (&'static str, &'static Spec)> {
    families.iter().flat_map(|family| family.commands.iter().map(|it| (family.group, &it.spec)))
}

fn row(spec: &Spec) -> String {
    let usage = format!("{} {}", spec.name.to_uppercase().replace('|', " "), spec.syntax);
    let categories = spec.categories().without(Acl::Slow).iter().map(Acl::name);
    let cells = [
        format!("`{}`", usage.trim_end()),
        spec.summary.to_owned(),
        categories.collect::<Vec<_>>().join(", "),
    ];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
