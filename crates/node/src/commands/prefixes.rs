//! MEMORY PREFIXES.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::Core;
use redkite_protocol::Reply;

use super::Command;
use crate::{NodeHost, PrefixOptions};

pub(super) const COMMANDS: &[Command] = &[PREFIXES];

const MAX_DEPTH: i64 = 16;

const PREFIXES: Command = Command {
    spec: Spec::new(
        "memory|prefixes",
        -2,
        "[COUNT count] [DEPTH depth] [DELIMITERS characters] [MATCH pattern] [DB index]",
        "Sums the keys and their bytes by prefix, largest first.",
    )
    .flags(&[Flag::ReadOnly, Flag::NoScript, Flag::NoMulti])
    .acl(&[Acl::Keyspace, Acl::Dangerous])
    .tips(&["nondeterministic_output", "request_policy:all_shards", "response_policy:special"]),
    run: prefixes,
};

fn prefixes(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, _: &mut Reply) -> Outcome {
    let mut options = PrefixOptions::default();
    while let Some(word) = args.keyword() {
        match &*word {
            b"COUNT" => options.count = args.integer_in(1..=i64::MAX)? as usize,
            b"DEPTH" => options.depth = args.integer_in(1..=MAX_DEPTH)? as usize,
            b"DELIMITERS" => options.delimiters = args.bytes()?.into(),
            b"MATCH" => options.pattern = Some(args.bytes()?.into()),
            b"DB" => {
                let indexes = 0..=core.store.keyspace.databases().len() as i64 - 1;
                let index = args.integer_in_or(indexes, CommandError::DB_OUT_OF_RANGE)?;
                options.database = Some(index as usize);
            }
            _ => return Err(CommandError::SYNTAX),
        }
    }
    if !core.may_block() {
        return Err(CommandError::new("ERR MEMORY PREFIXES is not allowed in this context"));
    }
    host.surveys.request(core, options).map_err(|error| {
        CommandError::formatted(format_args!("ERR cannot start a thread: {error}"))
    })
}
