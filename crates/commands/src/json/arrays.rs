//! Edits of arrays.

use redkite_json::{Array, Document, Location, Path, Value};
use redkite_protocol::{Reply, parse_i64};

use super::access::{self, NO_ARRAY, edit, edits, grows, refusal};
use super::replies::Format;
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

fn len_at(document: &Document, location: &Location) -> Option<usize> {
    document.get(location).and_then(Value::as_array).map(Array::len)
}

/// An index that may count from the end, as one from the start. It may be out of range.
fn from_start(index: i64, len: usize) -> i64 {
    if index < 0 { index + len as i64 } else { index }
}

pub(super) const ARRAPPEND: Command = Command {
    spec: grows(Spec::new(
        "json.arrappend",
        -3,
        "key path value [value ...]",
        "Appends values to the arrays at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let target = access::key_and_path(&mut args)?;
        args.peek().ok_or_else(|| CommandError::arity("json.arrappend"))?;
        insert(db, target, None, args, "json.arrappend", out)
    },
};

pub(super) const ARRINSERT: Command = Command {
    spec: grows(Spec::new(
        "json.arrinsert",
        -5,
        "key path index value [value ...]",
        "Inserts values into the arrays at a path in a JSON document.",
    )),
    run: |db, mut args, out| {
        let (target, index) = (access::key_and_path(&mut args)?, access::integer(args.bytes()?)?);
        insert(db, target, Some(index), args, "json.arrinsert", out)
    },
};

fn insert(
    db: &mut Db<'_>,
    target: (&[u8], &[u8]),
    index: Option<i64>,
    mut values: Args<'_>,
    name: &'static str,
    out: &mut Reply,
) -> Outcome {
    let values = values.rest().map(|text| access::value(text, refusal));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let growth = values.iter().map(|value| value.root().stored_bytes()).sum();
    let edited = edit(db, target, name, growth, |document, array| {
        let Some(len) = len_at(document, array) else { return Ok(None) };
        let at = index.map_or(Ok(len), |index| usize::try_from(from_start(index, len)));
        let at = at.ok().filter(|&at| at <= len);
        let at = at.ok_or(CommandError::new("ERR index out of bounds"))?;
        document.splice(array, at..at, &values).map_err(refusal)?;
        Ok(Some(len + values.len()))
    })?;
    edited.reply(out, NO_ARRAY, Reply::count)
}

pub(super) const ARRPOP: Command = Command {
    spec: edits(Spec::new(
        "json.arrpop",
        -2,
        "key [FORMAT <STRINGS | EXPAND1 | EXPAND>] [path [index]]",
        "Removes and returns an element of each array at a path in a JSON document.",
    )),
    run: arrpop,
};

fn arrpop(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let mut format = Format::Text;
    if args.len() > 1 && args.eat("FORMAT") {
        format = Format::parse(&mut args, "STRINGS", out)?;
    }
    let path = args.optional_bytes().unwrap_or(access::ROOT);
    let index = args.optional_bytes().and_then(parse_i64).unwrap_or(-1);
    if format != Format::Text && Path::is_legacy_text(path) {
        return Err(CommandError::new("Legacy paths are supported only with FORMAT STRINGS"));
    }
    let mut has_array = false;
    let edited = edit(db, (key, path), "json.arrpop", 0, |document, array| {
        let Some(elements) = document.get(array).and_then(Value::as_array) else { return Ok(None) };
        has_array = true;
        let len = elements.len();
        let at = from_start(index, len).min(len as i64 - 1).max(0) as usize;
        let Some(popped) = elements.get(at).map(Document::from) else { return Ok(None) };
        document.splice(array, at..at + 1, &[]).map_err(refusal)?;
        Ok(Some(popped))
    })?;
    if edited.is_legacy && has_array && edited.results.iter().all(Option::is_none) {
        out.null();
        return Ok(());
    }
    let mut outcome = Ok(());
    edited.reply(out, NO_ARRAY, |out, popped| {
        outcome = outcome.clone().and_then(|()| format.reply(out, popped.root()));
    })?;
    outcome
}

pub(super) const ARRTRIM: Command = Command {
    spec: edits(Spec::new(
        "json.arrtrim",
        5,
        "key path start stop",
        "Keeps only a range of the arrays at a path in a JSON document.",
    )),
    run: arrtrim,
};

fn arrtrim(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let target = access::key_and_path(&mut args)?;
    let (start, stop) = (access::integer(args.bytes()?)?, access::integer(args.bytes()?)?);
    let edited = edit(db, target, "json.arrtrim", 0, |document, array| {
        let Some(len) = len_at(document, array) else { return Ok(None) };
        let end = (from_start(stop, len).max(0) as usize + 1).min(len);
        let start = (from_start(start, len).max(0) as usize).min(end);
        document.splice(array, end..len, &[]).map_err(refusal)?;
        document.splice(array, 0..start, &[]).map_err(refusal)?;
        Ok(Some(end - start))
    })?;
    edited.reply(out, NO_ARRAY, Reply::count)
}
