//! Questions about values: their types, sizes, members and places.

use redkite_json::{Array, Object, Path, Value, View};
use redkite_protocol::Reply;

use super::access::{self, NO_ARRAY, NO_KEY, NO_PATH, NOT_A_STRING, coded, reads, refusal};
use super::replies::each;
use crate::{Access, Args, Command, CommandError, Db, Keys, Outcome, Spec};

const NO_OBJECT: CommandError = CommandError::new("ERR Path does not exist or not an object");

/// How a command answers where it finds nothing to answer about. `None` is a null.
struct Misses {
    /// For a JSONPath, when there is no key.
    key: Option<CommandError>,
    /// For a legacy path: when there is no key, no match, or a match of another type.
    legacy: [Option<CommandError>; 3],
}

/// Replies about each match that `applies`, or for a legacy path about the first match.
fn answer<T>(
    db: &Db<'_>,
    (key, path): (&[u8], &[u8]),
    out: &mut Reply,
    misses: Misses,
    applies: impl Fn(Value<'_>) -> Option<T>,
    mut reply: impl FnMut(&mut Reply, T),
) -> Outcome {
    let Misses { key: no_key, legacy: [no_legacy_key, no_match, other_type] } = misses;
    let is_legacy = Path::is_legacy_text(path);
    let miss = match (access::read(db, key)?, access::path(path)) {
        (None, _) if is_legacy => no_legacy_key,
        (None, _) => no_key,
        (_, Err(_)) if is_legacy && no_match.is_none() => None,
        (Some(document), path) => {
            let matches = path?.select(document.root()).map_err(refusal)?;
            if !is_legacy {
                each(out, matches.into_iter().map(applies), reply);
                return Ok(());
            }
            match matches.first().copied().map(applies) {
                Some(Some(result)) => {
                    reply(out, result);
                    return Ok(());
                }
                Some(None) => other_type,
                None => no_match,
            }
        }
    };
    miss.map_or(Ok(()), Err)?;
    out.null();
    Ok(())
}

pub(super) const TYPE: Command = Command {
    spec: reads(Spec::new(
        "json.type",
        -2,
        "key [path]",
        "Returns the types of the values at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        if out.is_resp3() {
            out.array(1);
        }
        let misses = Misses { key: None, legacy: [None, None, None] };
        let name = |value: Value<'_>| Some(type_name(value).as_bytes());
        answer(db, access::key_and_path(&mut args)?, out, misses, name, Reply::bulk)
    },
};

fn type_name(value: Value<'_>) -> &'static str {
    match value.view() {
        View::Null => "null",
        View::Bool(_) => "boolean",
        View::Int(_) | View::UInt(_) => "integer",
        View::Float(_) => "number",
        View::String(_) => "string",
        View::Array(_) => "array",
        View::Object(_) => "object",
    }
}

pub(super) const STRLEN: Command = Command {
    spec: reads(Spec::new(
        "json.strlen",
        -2,
        "key [path]",
        "Returns the lengths in bytes of the strings at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let misses =
            Misses { key: Some(NO_KEY), legacy: [None, Some(NO_PATH), Some(NOT_A_STRING)] };
        let len = |value: Value<'_>| value.as_str().map(str::len);
        answer(db, access::key_and_path(&mut args)?, out, misses, len, Reply::count)
    },
};

pub(super) const ARRLEN: Command = Command {
    spec: reads(Spec::new(
        "json.arrlen",
        -2,
        "key [path]",
        "Returns the lengths of the arrays at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let misses = Misses { key: Some(NO_KEY), legacy: [None, Some(NO_PATH), Some(NO_ARRAY)] };
        let len = |value: Value<'_>| value.as_array().map(Array::len);
        answer(db, access::key_and_path(&mut args)?, out, misses, len, Reply::count)
    },
};

pub(super) const OBJLEN: Command = Command {
    spec: reads(Spec::new(
        "json.objlen",
        -2,
        "key [path]",
        "Counts the members of the objects at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let other = CommandError::new("WRONGTYPE wrong type of path value - expected object");
        let misses = Misses { key: Some(NO_OBJECT), legacy: [None, None, Some(other)] };
        let len = |value: Value<'_>| value.as_object().map(Object::len);
        answer(db, access::key_and_path(&mut args)?, out, misses, len, Reply::count)
    },
};

pub(super) const OBJKEYS: Command = Command {
    spec: reads(Spec::new(
        "json.objkeys",
        -2,
        "key [path]",
        "Returns the members' names of the objects at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let misses = Misses { key: Some(NO_KEY), legacy: [None, None, Some(NO_OBJECT)] };
        let names = |value: Value<'_>| -> Option<Vec<_>> {
            Some(value.as_object()?.iter().map(|(name, _)| name.to_owned()).collect())
        };
        answer(db, access::key_and_path(&mut args)?, out, misses, names, |out, names| {
            out.array(names.len());
            names.iter().for_each(|name| out.bulk(name.as_bytes()));
        })
    },
};

pub(super) const ARRINDEX: Command = Command {
    spec: reads(Spec::new(
        "json.arrindex",
        -4,
        "key path value [start [stop]]",
        "Finds a value in the arrays at a path in a JSON document.",
    )),
    run: arrindex,
};

fn arrindex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let target = access::key_and_path(&mut args)?;
    let wanted = access::value(args.bytes()?, coded)?;
    let mut bound = || args.optional_bytes().map_or(Ok(0), access::integer);
    let (start, stop) = (bound()?, bound()?);
    args.finish().map_err(|_| CommandError::arity("json.arrindex"))?;
    let find = |array: Array<'_>| {
        let len = array.len() as i64;
        // A start past the end means the last element, and a stop of 0 means the end.
        let start = if start < 0 { len + start } else { start.min(len - 1) }.max(0) as usize;
        let stop = if stop <= 0 { len + stop } else { stop }.max(0) as usize;
        let mut elements = (start..stop).zip(array.iter_from(start));
        elements.find(|(_, element)| *element == wanted.root()).map_or(-1, |(at, _)| at as i64)
    };
    let other = CommandError::new("WRONGTYPE wrong type of path value - expected array");
    let misses = Misses { key: Some(NO_PATH), legacy: [Some(NO_PATH), Some(NO_PATH), Some(other)] };
    answer(db, target, out, misses, |value| value.as_array().map(find), Reply::integer)
}

pub(super) const DEBUG: Command = Command {
    spec: reads(Spec::new(
        "json.debug",
        -2,
        "<HELP | MEMORY key [path]>",
        "Returns the bytes that the values at a path in a JSON document take.",
    ))
    .keys(&[Keys::after("MEMORY", 1, Access::RO)]),
    run: debug,
};

fn debug(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.eat("HELP") {
        out.array(2);
        out.bulk(b"MEMORY <key> [path] - reports memory usage");
        out.bulk(b"HELP                - this message");
        return Ok(());
    }
    let unknown = CommandError::new("ERR unknown subcommand - try `JSON.DEBUG HELP`");
    args.expect("MEMORY").map_err(|_| unknown)?;
    let (key, path) =
        access::key_and_path(&mut args).map_err(|_| CommandError::arity("json.debug"))?;
    if access::peek(db, key)?.is_none() {
        if Path::is_legacy_text(path) {
            out.count(0)
        } else {
            out.array(0)
        }
        return Ok(());
    }
    let misses = Misses { key: None, legacy: [None, Some(NO_PATH), None] };
    answer(db, (key, path), out, misses, |value| Some(value.stored_bytes()), Reply::count)
}
