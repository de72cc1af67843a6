//! Reading values.

use std::collections::HashSet;

use redkite_json::{Path, Style, Value};
use redkite_protocol::Reply;

use super::access::{self, NO_PATH, ROOT, reads, refusal};
use super::replies::{self, Format, print_matches, printed};
use crate::{Access, Args, Command, CommandError, Db, Keys, Outcome, Spec};

pub(super) const GET: Command = Command {
    spec: reads(Spec::new(
        "json.get",
        -2,
        "key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT <STRING | EXPAND1 | EXPAND>] [path [path ...]]",
        "Returns the values at paths in a JSON document.",
    )),
    run: get,
};

fn get(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let (mut style, mut format, mut paths) = (Style::default(), Format::Text, Vec::new());
    let arity = || CommandError::arity("json.get");
    while let Some(argument) = args.peek() {
        match args.keyword().as_deref() {
            Some(b"INDENT") => style.indent = args.optional_bytes().ok_or_else(arity)?,
            Some(b"NEWLINE") => style.newline = args.optional_bytes().ok_or_else(arity)?,
            Some(b"SPACE") => style.space = args.optional_bytes().ok_or_else(arity)?,
            Some(b"FORMAT") => {
                Format::require_resp3(out)?;
                args.peek().ok_or_else(arity)?;
                format = Format::parse(&mut args, "STRING", out)?;
            }
            Some(b"NOESCAPE") => {}
            _ => paths.push(argument),
        }
    }
    let Some(document) = access::read(db, key)? else {
        out.null();
        return Ok(());
    };
    let root = document.root();
    match (format, &paths[..]) {
        (Format::Text, [] | [b"."]) => printed(out, style, |printer| root.print(printer)),
        (Format::Text, [path]) => get_one(root, &access::path(path)?, style, out),
        (Format::Text, _) => get_several(root, &paths, style, out),
        (_, []) => get_expanded(root, &[ROOT], format, out),
        _ => get_expanded(root, &paths, format, out),
    }
}

fn get_one(root: Value<'_>, path: &Path, style: Style<'_>, out: &mut Reply) -> Outcome {
    let matches = path.select(root).map_err(refusal)?;
    printed(out, style, |printer| print_matches(printer, &matches, path.is_legacy()))
}

/// Replies with an object that has a member for each path. Redis leaves out a malformed one.
fn get_several(root: Value<'_>, paths: &[&[u8]], style: Style<'_>, out: &mut Reply) -> Outcome {
    let is_legacy = paths.iter().all(|path| Path::is_legacy_text(path));
    let mut seen = HashSet::new();
    let members = paths.iter().filter(|&path| seen.insert(path)).filter_map(|path| {
        let text = access::text(path).ok()?;
        Some((text, Path::parse(text).ok()?))
    });
    printed(out, style, |printer| {
        printer
            .object(members, |printer, path| print_matches(printer, &path.select(root)?, is_legacy))
    })
}

fn get_expanded(root: Value<'_>, paths: &[&[u8]], format: Format, out: &mut Reply) -> Outcome {
    out.array(paths.len());
    for path in paths {
        let matches = access::path(path).map_or(Ok(Vec::new()), |path| path.select(root));
        let matches = matches.map_err(refusal)?;
        out.array(matches.len());
        matches.into_iter().try_for_each(|value| format.reply(out, value))?;
    }
    Ok(())
}

pub(super) const MGET: Command = Command {
    spec: reads(Spec::new(
        "json.mget",
        -3,
        "key [key ...] path",
        "Returns the values at one path in several JSON documents.",
    ))
    .keys(&[Keys::range(1, -2, 1, Access::RO_ACCESS)]),
    run: mget,
};

fn mget(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let keys = args.take(args.len() - 1)?;
    let path = Path::parse(access::text(args.bytes()?)?).ok();
    out.array(keys.len());
    for key in keys {
        let outcome = match (access::read(db, key), &path) {
            (Ok(Some(document)), Some(path)) => {
                get_one(document.root(), path, Style::default(), out)
            }
            _ => Err(NO_PATH),
        };
        match outcome {
            Err(error) if error == NO_PATH => out.null(),
            other => other?,
        }
    }
    Ok(())
}

pub(super) const RESP: Command = Command {
    spec: reads(Spec::new(
        "json.resp",
        -2,
        "key [path]",
        "Returns the values at a path in a JSON document, as nested replies.",
    )),
    run: resp,
};

fn resp(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, path) = access::key_and_path(&mut args)?;
    let Some(document) = access::read(db, key)? else {
        out.null();
        return Ok(());
    };
    let path = access::path(path)?;
    let matches = path.select(document.root()).map_err(refusal)?;
    if path.is_legacy() {
        replies::resp(out, *matches.first().ok_or(NO_PATH)?);
    } else {
        replies::each(out, matches.into_iter().map(Some), replies::resp);
    }
    Ok(())
}
