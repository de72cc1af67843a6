//! Putting values in and taking them out.

use redkite_json::{Document, Location, Path, Precision, View};
use redkite_protocol::Reply;

use super::access::{self, NO_KEY, change_all, edits, event, grows, refusal};
use crate::{Access, Args, Command, CommandError, Db, Event, Keys, Outcome, Spec};

const NOT_AT_ROOT: CommandError = CommandError::new("ERR new objects must be created at the root");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Set,
    /// `NX`
    Add,
    /// `XX`
    Replace,
    Merge,
}

/// Where a value is to go.
enum Plan<'p> {
    Matches(Vec<Location>),
    NewMember(Location, &'p str),
    Nowhere,
}

fn plan<'p>(document: &Document, path: &'p Path, mode: Mode) -> Result<Plan<'p>, CommandError> {
    let matches = path.locate(document.root()).map_err(refusal)?;
    if !matches.is_empty() && mode != Mode::Add {
        return Ok(Plan::Matches(matches));
    }
    if mode != Mode::Replace && !path.is_single() {
        return Err(CommandError::new("Err wrong static path"));
    }
    if mode == Mode::Replace || !matches.is_empty() {
        return Ok(Plan::Nowhere);
    }
    let (parent, name) =
        path.split_name().ok_or(CommandError::new("ERR array index out of range"))?;
    let parent = parent.locate(document.root()).map_err(refusal)?.pop();
    let object = parent.filter(|at| document.get(at).is_some_and(|it| it.as_object().is_some()));
    Ok(object.map_or(Plan::Nowhere, |object| Plan::NewMember(object, name)))
}

/// Puts `value` at a path of a document, and says whether it went anywhere.
fn put(
    document: &mut Document,
    path: &Path,
    value: Document,
    mode: Mode,
    limit: usize,
) -> Result<bool, CommandError> {
    if path.is_root() && matches!(mode, Mode::Set | Mode::Replace) {
        *document = value;
        return Ok(true);
    }
    match plan(document, path, mode)? {
        Plan::Nowhere => return Ok(false),
        Plan::NewMember(object, name) => {
            document.set_member(&object, name, value).map_err(refusal)?;
        }
        Plan::Matches(matches) => {
            access::check_copies(matches.len(), value.root().stored_bytes(), limit)?;
            change_all(document, &matches, |document, at| {
                let outcome = match mode {
                    Mode::Merge => document.merge(at, value.root()),
                    _ => document.replace(at, value.clone()),
                };
                outcome.map(Some).map_err(refusal)
            })?;
        }
    }
    Ok(true)
}

/// As [`put`], at a key that may be new.
fn store(
    db: &mut Db<'_>,
    (key, path): (&[u8], &[u8]),
    value: Document,
    mode: Mode,
    event: Event,
) -> Result<bool, CommandError> {
    let limit = db.longest_string();
    if let Some(mut document) = access::write(db, key)? {
        let is_stored = put(&mut document, &access::path(path)?, value, mode, limit)?;
        document.commit(event, is_stored.into());
        return Ok(is_stored);
    }
    if mode != Mode::Replace {
        require_root(path)?;
        db.write_or_insert_with(key, || value)?.commit(event, 1);
    }
    Ok(mode != Mode::Replace)
}

fn require_root(path: &[u8]) -> Outcome {
    if matches!(path, b"$" | b".") { Ok(()) } else { Err(NOT_AT_ROOT) }
}

fn ok_or_null(out: &mut Reply, is_stored: bool) {
    if is_stored { out.ok() } else { out.null() }
}

/// Reads the word after FORMAT. Both of them mean JSON text.
fn input_format(args: &mut Args<'_>, command: &str) -> Outcome {
    args.peek().ok_or_else(|| CommandError::arity(command))?;
    args.one_of(&[("JSON", ()), ("STRING", ())]).map_err(|_| CommandError::new("ERR wrong format"))
}

pub(super) const SET: Command = Command {
    spec: grows(Spec::new(
        "json.set",
        -4,
        "key path value [NX | XX] [FPHA <FP16 | BF16 | FP32 | FP64>]",
        "Sets the values at a path in a JSON document, or the whole document.",
    ))
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: set,
};

fn set(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    const PRECISIONS: &[(&str, Precision)] = &[
        ("FP16", Precision::F16),
        ("BF16", Precision::BF16),
        ("FP32", Precision::F32),
        ("FP64", Precision::F64),
    ];
    let (target, text) = (access::key_and_path(&mut args)?, args.bytes()?);
    let (mut mode, mut precision) = (Mode::Set, None);
    while let Some(word) = args.keyword() {
        match &*word {
            b"NX" if mode == Mode::Set => mode = Mode::Add,
            b"XX" if mode == Mode::Set => mode = Mode::Replace,
            b"FORMAT" => input_format(&mut args, "json.set")?,
            b"FPHA" if args.is_empty() => return Err(CommandError::arity("json.set")),
            b"FPHA" => {
                let unknown = CommandError::new("ERR invalid FPHA type");
                precision = Some(args.one_of(PRECISIONS).map_err(|_| unknown)?);
            }
            _ => return Err(CommandError::SYNTAX),
        }
    }
    let value = match precision {
        Some(precision) => Document::parse_rounding(text, precision).map_err(refusal),
        None => access::value(text, refusal),
    };
    ok_or_null(out, store(db, target, value?, mode, event("json.set"))?);
    Ok(())
}

pub(super) const MERGE: Command = Command {
    spec: grows(Spec::new(
        "json.merge",
        -4,
        "key path value",
        "Applies a merge patch to the values at a path in a JSON document.",
    ))
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, mut args, out| {
        let (target, text) = (access::key_and_path(&mut args)?, args.bytes()?);
        while args.eat("FORMAT") {
            input_format(&mut args, "json.merge")?;
        }
        args.finish()?;
        let patch = access::value(text, refusal)?;
        ok_or_null(out, store(db, target, patch, Mode::Merge, event("json.merge"))?);
        Ok(())
    },
};

pub(super) const MSET: Command = Command {
    spec: grows(Spec::new(
        "json.mset",
        -4,
        "key path value [key path value ...]",
        "Sets values in several JSON documents at once.",
    ))
    .keys(&[Keys::range(1, -1, 3, Access::RW_UPDATE)]),
    run: mset,
};

fn mset(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if !args.len().is_multiple_of(3) {
        return Err(CommandError::arity("json.mset"));
    }
    // Each is first tried on its document as that is now, so that an error leaves all unchanged.
    let mut writes = Vec::with_capacity(args.len() / 3);
    while !args.is_empty() {
        let ((key, path), text) = (access::key_and_path(&mut args)?, args.bytes()?);
        let old = access::peek(db, key)?;
        if old.is_none() {
            require_root(path)?;
        }
        let (parsed, value) = (access::path(path)?, access::value(text, refusal));
        if let Some(old) = old.filter(|_| !parsed.is_root()) {
            plan(old, &parsed, Mode::Set)?;
            put(&mut old.clone(), &parsed, value.clone()?, Mode::Set, db.longest_string())?;
        }
        writes.push(((key, path), value?));
    }
    for (target, value) in writes {
        // An earlier write may have taken its place away, and then it is passed over.
        _ = store(db, target, value, Mode::Set, event("json.mset"));
    }
    out.ok();
    Ok(())
}

const DELETES: &[Keys] = &[Keys::at(1, Access::RW_DELETE)];

pub(super) const DEL: Command = Command {
    spec: edits(Spec::new(
        "json.del",
        -2,
        "key [path]",
        "Deletes the values at a path in a JSON document, or the whole document.",
    ))
    .keys(DELETES),
    run: del,
};

pub(super) const FORGET: Command = Command {
    spec: edits(Spec::new("json.forget", -2, "key [path]", "Does as JSON.DEL does.")).keys(DELETES),
    run: del,
};

fn del(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    const EVENT: Event = event("json.del");
    let (key, path) = access::key_and_path(&mut args)?;
    let Some(mut document) = access::write(db, key)? else {
        out.count(0);
        return Ok(());
    };
    let path = access::path(path)?;
    let matches = path.locate(document.root()).map_err(refusal)?;
    let count = if path.is_root() { 1 } else { document.remove(matches) };
    if path.is_root() || count > 0 && is_empty(document.root().view()) {
        drop(document);
        db.slot(key).delete(EVENT);
    } else {
        document.commit(EVENT, count);
    }
    out.count(count);
    Ok(())
}

fn is_empty(view: View<'_>) -> bool {
    matches!(view, View::Array(array) if array.is_empty())
        || matches!(view, View::Object(object) if object.is_empty())
}

pub(super) const CLEAR: Command = Command {
    spec: edits(Spec::new(
        "json.clear",
        -2,
        "key [path]",
        "Empties the containers and zeroes the numbers at a path in a JSON document.",
    ))
    .keys(DELETES),
    run: clear,
};

fn clear(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, path) = access::key_and_path(&mut args)?;
    args.finish().map_err(|_| CommandError::arity("json.clear"))?;
    let mut document = access::write(db, key)?.ok_or(NO_KEY)?;
    let mut matches = access::path(path)?.locate(document.root()).map_err(refusal)?;
    matches.sort_unstable();
    matches.dedup_by(|inner, outer| outer.contains(inner));
    let results = change_all(&mut document, &matches, |document, at| {
        let Some(value) = document.get(at) else { return Ok(None) };
        let outcome = match (value.view(), value.as_f64()) {
            (view @ (View::Array(_) | View::Object(_)), _) if !is_empty(view) => document.clear(at),
            (_, Some(number)) if number != 0.0 => document.replace(at, 0_i64.into()),
            _ => return Ok(None),
        };
        outcome.map(Some).map_err(refusal)
    })?;
    let count = results.iter().flatten().count();
    document.commit(event("json.clear"), count);
    out.count(count);
    Ok(())
}
