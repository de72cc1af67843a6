//! Synonyms and dictionaries.

use redkite_commands::Spec;

use super::define::change;
use super::{grows, reads, refused, writes};
use crate::context::Command;

pub(super) const COMMANDS: &[Command] = &[SYNUPDATE, SYNDUMP, DICTADD, DICTDEL, DICTDUMP];

const SYNUPDATE: Command = Command {
    spec: grows(Spec::new(
        "ft.synupdate",
        -4,
        "name group [SKIPINITIALSCAN] term [term ...]",
        "Adds terms to a group of synonyms.",
    )),
    run: |cx, mut args, out| {
        if cx.core.spreads_change(&args, out)? {
            return Ok(());
        }
        let (name, group) = (args.bytes()?, args.bytes()?);
        args.eat("SKIPINITIALSCAN");
        let words = args.rest();
        change(cx.core, &args, |catalog, _| catalog.add_synonyms(name, group, words))
            .map(|()| out.ok())
    },
};

const SYNDUMP: Command = Command {
    spec: reads(Spec::new("ft.syndump", 2, "name", "Lists each synonym with its groups.")),
    run: |cx, mut args, out| {
        cx.core.search.catalog.write_synonyms(args.bytes()?, out).map_err(refused)
    },
};

const DICTADD: Command = Command {
    spec: grows(Spec::new(
        "ft.dictadd",
        -3,
        "dictionary term [term ...]",
        "Adds terms to a dictionary.",
    )),
    run: |cx, mut args, out| {
        if cx.core.spreads_change(&args, out)? {
            return Ok(());
        }
        let (name, words) = (args.bytes()?, args.rest());
        change(cx.core, &args, |catalog, _| Ok(catalog.add_words(name, words)))
            .map(|it| out.count(it))
    },
};

const DICTDEL: Command = Command {
    spec: writes(Spec::new(
        "ft.dictdel",
        -3,
        "dictionary term [term ...]",
        "Removes terms from a dictionary.",
    )),
    run: |cx, mut args, out| {
        if cx.core.spreads_change(&args, out)? {
            return Ok(());
        }
        let (name, words) = (args.bytes()?, args.rest());
        change(cx.core, &args, |catalog, _| Ok(catalog.remove_words(name, words)))
            .map(|it| out.count(it))
    },
};

const DICTDUMP: Command = Command {
    spec: reads(Spec::new("ft.dictdump", 2, "dictionary", "Lists the terms of a dictionary.")),
    run: |cx, mut args, out| {
        let words = Vec::from_iter(cx.core.search.catalog.words(args.bytes()?));
        out.set(words.len());
        words.iter().for_each(|word| out.bulk(word));
        Ok(())
    },
};
