//! COMMAND and HELP: the declarations, as clients read them.

mod docs;
mod syntax;

use redkite_commands::{
    Access, Acl, Args, Begin, CommandError, Find, Flag, Keys, Outcome, Spec, glob,
};
use redkite_protocol::Reply;

use crate::context::{Command, Context};
use crate::table::{Entry, Table, Unresolved};

const fn about_commands(spec: Spec) -> Spec {
    spec.flags(&[Flag::Loading, Flag::Stale]).acl(&[Acl::Connection])
}

const ANY_ORDER: &[&str] = &["nondeterministic_output_order"];

pub(crate) const COMMANDS: &[Command] =
    &[COMMAND, COUNT, INFO, DOCS, LIST, GETKEYS, GETKEYSANDFLAGS];

const COMMAND: Command = Command {
    spec: about_commands(Spec::new("command", -1, "", "Describes every command.")).tips(ANY_ORDER),
    run: info,
};

const INFO: Command = Command {
    spec: about_commands(Spec::new(
        "command|info",
        -2,
        "[command-name [command-name ...]]",
        "Gives the arity, flags and key positions of commands.",
    ))
    .tips(ANY_ORDER),
    run: info,
};

fn info(cx: &mut Context<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let table = &cx.core.table;
    let entries = named_or_all(table, args);
    out.array(entries.len());
    for entry in entries {
        match entry {
            Some(entry) => write_info(table, entry, out),
            None => out.null(),
        }
    }
    Ok(())
}

fn top_level(table: &Table) -> impl Iterator<Item = Entry> {
    table.entries().filter(|&entry| entry.parent.is_none() && table.is_listed(entry))
}

fn named_or_all(table: &Table, mut names: Args<'_>) -> Vec<Option<Entry>> {
    if names.is_empty() {
        return top_level(table).map(Some).collect();
    }
    names.rest().map(|name| table.find(name).filter(|&entry| table.is_listed(entry))).collect()
}

fn write_info(table: &Table, entry: Entry, out: &mut Reply) {
    let spec = entry.spec;
    out.array(10);
    out.bulk(spec.name.as_bytes());
    out.integer(spec.arity.into());
    write_names(spec.flags.without(Flag::MayReplicate).iter().map(Flag::name), out);
    let (first, last, step) = fixed_keys(spec);
    out.count(first);
    out.integer(last.into());
    out.count(step);
    write_names(spec.categories().iter().map(|category| format!("@{}", category.name())), out);
    out.set(spec.tips.len());
    spec.tips.iter().for_each(|tip| out.bulk(tip.as_bytes()));
    out.set(spec.keys.len());
    spec.keys.iter().for_each(|keys| write_key_spec(keys, out));
    if entry.is_container {
        out.array(table.subcommands(entry).len());
        table.subcommands(entry).for_each(|subcommand| write_info(table, subcommand, out));
    } else {
        out.set(0);
    }
}

/// The first, last and step of the keys whose positions are fixed and adjacent.
fn fixed_keys(spec: &Spec) -> (usize, i32, usize) {
    let ranges = spec.keys.iter().filter_map(Keys::fixed_range);
    let joined = ranges.reduce(|so_far @ (first, last, _), (next, next_last, step)| {
        if step == 1 && last + 1 == next as i32 { (first, next_last, 1) } else { so_far }
    });
    joined.unwrap_or_default()
}

fn write_names(names: impl Iterator<Item: AsRef<str>>, out: &mut Reply) {
    let start = out.defer();
    let count = names.map(|name| out.simple(name.as_ref())).count();
    out.finish_set(start, count);
}

fn write_access(access: Access, out: &mut Reply) {
    let spelt =
        |(name, _): (&str, _)| if name.len() > 2 { name.to_lowercase() } else { name.into() };
    write_names(access.iter_names().map(spelt), out);
}

fn write_key_spec(keys: &Keys, out: &mut Reply) {
    let method = |out: &mut Reply, step: &str, kind: &str, fields: usize| {
        out.bulk(step.as_bytes());
        out.map(2);
        [b"type", kind.as_bytes(), b"spec"].into_iter().for_each(|word| out.bulk(word));
        out.map(fields);
    };
    let number = |out: &mut Reply, name: &str, value: i64| {
        out.bulk(name.as_bytes());
        out.integer(value);
    };
    out.map(3);
    out.bulk(b"flags");
    write_access(keys.access, out);
    match keys.begin {
        Begin::Index(index) => {
            method(out, "begin_search", "index", 1);
            number(out, "index", index as i64);
        }
        Begin::Keyword(keyword, from) => {
            method(out, "begin_search", "keyword", 2);
            out.bulk(b"keyword");
            out.bulk(keyword.as_bytes());
            number(out, "startfrom", from.into());
        }
        Begin::Unknown => method(out, "begin_search", "unknown", 0),
    }
    match keys.find {
        Find::Range { last, step, limit } => {
            method(out, "find_keys", "range", 3);
            number(out, "lastkey", last.into());
            number(out, "keystep", step as i64);
            number(out, "limit", limit as i64);
        }
        Find::Counted { step } => {
            method(out, "find_keys", "keynum", 3);
            number(out, "keynumidx", 0);
            number(out, "firstkey", 1);
            number(out, "keystep", step as i64);
        }
        Find::Unknown => method(out, "find_keys", "unknown", 0),
    }
}

const COUNT: Command = Command {
    spec: about_commands(Spec::new("command|count", 2, "", "Counts the commands.")),
    run: |cx, _, out| {
        out.count(top_level(&cx.core.table).count());
        Ok(())
    },
};

const DOCS: Command = Command {
    spec: about_commands(Spec::new(
        "command|docs",
        -2,
        "[command-name [command-name ...]]",
        "Gives the summary and the arguments of commands.",
    ))
    .tips(ANY_ORDER),
    run: |cx, args, out| {
        let table = &cx.core.table;
        docs::write_all(table, named_or_all(table, args).into_iter().flatten(), out);
        Ok(())
    },
};

const LIST: Command = Command {
    spec: about_commands(Spec::new(
        "command|list",
        -2,
        "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
        "Lists the names of commands.",
    ))
    .tips(ANY_ORDER),
    run: list,
};

fn list(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    type Filter = fn(&Spec, &[u8]) -> bool;
    const FILTERS: &[(&str, Filter)] = &[
        ("MODULE", crate::modules::provides),
        ("ACLCAT", |spec, name| {
            Acl::from_name(name).is_some_and(|it| spec.categories().contains(it))
        }),
        ("PATTERN", |spec, pattern| glob::matches_ignoring_case(pattern, spec.name.as_bytes())),
    ];
    let filter =
        if args.eat("FILTERBY") { Some((args.one_of(FILTERS)?, args.bytes()?)) } else { None };
    args.finish()?;
    let table = &cx.core.table;
    let listed = table.entries().filter(|&entry| {
        table.is_listed(entry) && filter.is_none_or(|(passes, value)| passes(entry.spec, value))
    });
    let start = out.defer();
    let count = listed.map(|entry| out.bulk(entry.spec.name.as_bytes())).count();
    out.finish_array(start, count);
    Ok(())
}

const GETKEYS: Command = Command {
    spec: about_commands(Spec::new(
        "command|getkeys",
        -3,
        "command [arg [arg ...]]",
        "Picks the keys out of a request.",
    )),
    run: |cx, args, out| write_keys(&cx.core.table, args, out, |key, _, out| out.bulk(key)),
};

const GETKEYSANDFLAGS: Command = Command {
    spec: about_commands(Spec::new(
        "command|getkeysandflags",
        -3,
        "command [arg [arg ...]]",
        "Picks the keys out of a request, with what it does to each.",
    )),
    run: |cx, args, out| {
        write_keys(&cx.core.table, args, out, |key, access, out| {
            out.array(2);
            out.bulk(key);
            write_access(access, out);
        })
    },
};

fn write_keys(
    table: &Table,
    args: Args<'_>,
    out: &mut Reply,
    write: fn(&[u8], Access, &mut Reply),
) -> Outcome {
    let request = args.request().skip(args.position());
    let resolved = table.resolve(request);
    let entry = resolved.ok().or_else(|| resolved.err().and_then(Unresolved::entry));
    let spec = entry.ok_or(CommandError::new("ERR Invalid command specified"))?.spec;
    if spec.keys.iter().all(|keys| keys.access.contains(Access::NOT_KEY)) {
        return Err(CommandError::new("ERR The command has no key arguments"));
    }
    if resolved.is_err() {
        return Err(CommandError::new("ERR Invalid number of arguments specified for command"));
    }
    let mut keys = Vec::new();
    if !spec.for_each_key(request, |position, access| keys.push((&request[position], access))) {
        keys.clear();
    }
    if keys.is_empty() && !spec.has(Flag::NoMandatoryKeys) {
        return Err(CommandError::new("ERR Invalid arguments specified for command"));
    }
    out.array(keys.len());
    keys.into_iter().for_each(|(key, access)| write(key, access, out));
    Ok(())
}

/// Answers HELP for the container of `entry`.
pub(crate) fn help(table: &Table, entry: Entry, out: &mut Reply) {
    let container = table.get(entry.parent.unwrap_or(entry.id));
    let mut subcommands: Vec<_> = table.subcommands(container).collect();
    subcommands.sort_by_key(|entry| (entry.own_name() == "help", entry.spec.name));
    out.array(1 + 2 * subcommands.len());
    let name = container.spec.name.to_uppercase();
    out.simple(&format!("{name} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"));
    subcommands.into_iter().for_each(|entry| write_help_lines(entry, out));
}

/// A subcommand's two lines of HELP.
pub(crate) fn write_help_lines(entry: Entry, out: &mut Reply) {
    out.simple(format!("{} {}", entry.own_name().to_uppercase(), entry.spec.syntax).trim_end());
    out.simple(&format!("    {}", entry.spec.summary));
}
