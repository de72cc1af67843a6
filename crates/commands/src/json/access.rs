//! What the commands share: their arguments and errors, and the way to the values at a path.

use std::borrow::Cow;
use std::cmp::Reverse;

use redkite_json::{Document, Error, Location, Path};
use redkite_protocol::parse_i64;

use crate::{
    Access, Acl, Args, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Spec, Write,
};

pub(super) const NO_KEY: CommandError =
    CommandError::new("ERR could not perform this operation on a key that doesn't exist");
pub(super) const NO_PATH: CommandError = CommandError::new("ERR Path does not exist");
pub(super) const NO_ARRAY: CommandError =
    CommandError::new("ERR Path does not exist or not an array");
pub(super) const NOT_A_STRING: CommandError =
    CommandError::new("WRONGTYPE wrong type of path value - expected string");
const WRONG_TYPE: CommandError = CommandError::new("Existing key has wrong Redis type");

/// The path of a command that is given none.
pub(super) const ROOT: &[u8] = b".";

pub(super) const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec.flags(&[Flag::ReadOnly]).acl(&[Acl::Json]).keys(KEY)
}

pub(super) const fn edits(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_UPDATE)];
    spec.flags(&[Flag::Write]).acl(&[Acl::Json]).keys(KEY)
}

pub(super) const fn grows(spec: Spec) -> Spec {
    edits(spec).flags(&[Flag::DenyOom])
}

pub(super) const fn event(name: &'static str) -> Event {
    Event::new(EventClass::Module, name)
}

/// The reply for a refusal. RedisJSON gives no code to those of its parsers.
pub(super) fn refusal(error: Error) -> CommandError {
    match error {
        Error::Syntax(_) | Error::Path { .. } => CommandError::formatted(error),
        Error::TooLong => CommandError::REPLY_TOO_LARGE,
        Error::NoSuchPlace => NO_PATH,
        _ => coded(error),
    }
}

pub(super) fn coded(error: Error) -> CommandError {
    CommandError::formatted(format_args!("ERR {error}"))
}

pub(super) fn text(bytes: &[u8]) -> Result<&str, CommandError> {
    str::from_utf8(bytes).map_err(|_| CommandError::new("Couldn't parse as UTF-8 string"))
}

pub(super) fn integer(bytes: &[u8]) -> Result<i64, CommandError> {
    parse_i64(bytes).ok_or(CommandError::new("Couldn't parse as integer"))
}

pub(super) fn path(bytes: &[u8]) -> Result<Path, CommandError> {
    Path::parse(text(bytes)?).map_err(refusal)
}

/// Parses JSON, with `describe` to word a syntax error.
pub(super) fn value(
    bytes: &[u8],
    describe: fn(Error) -> CommandError,
) -> Result<Document, CommandError> {
    Document::parse(bytes).map_err(|error| text(bytes).err().unwrap_or_else(|| describe(error)))
}

/// A key, and the path after it if there is one.
pub(super) fn key_and_path<'a>(args: &mut Args<'a>) -> Result<(&'a [u8], &'a [u8]), CommandError> {
    Ok((args.key()?, args.optional_bytes().unwrap_or(ROOT)))
}

pub(super) fn read<'d>(
    db: &'d Db<'_>,
    key: &[u8],
) -> Result<Option<Cow<'d, Document>>, CommandError> {
    db.read(key).map_err(|_| WRONG_TYPE)
}

pub(super) fn peek<'d>(db: &'d Db<'_>, key: &[u8]) -> Result<Option<&'d Document>, CommandError> {
    let document = |item| redkite_keyspace::Item::extension(item)?.get::<Document>();
    db.peek(key).map(|item| document(item).ok_or(WRONG_TYPE)).transpose()
}

pub(super) fn write<'d, 'k>(
    db: &'d mut Db<'_>,
    key: &'k [u8],
) -> Result<Option<Write<'d, 'k, Document>>, CommandError> {
    db.write(key).map_err(|_| WRONG_TYPE)
}

/// Refuses to put so many copies of a value into a document that it would outgrow any string.
pub(super) fn check_copies(copies: usize, bytes: usize, limit: usize) -> Outcome {
    if copies > 1 && copies.saturating_mul(bytes) > limit {
        return Err(CommandError::new("ERR the copies would exceed proto-max-bulk-len"));
    }
    Ok(())
}

/// Applies `change` at every location or at none, and gives its results in their order.
///
/// The deepest go first, so that no change moves a value that is still to be changed.
pub(super) fn change_all<T>(
    document: &mut Document,
    locations: &[Location],
    mut change: impl FnMut(&mut Document, &Location) -> Result<Option<T>, CommandError>,
) -> Result<Vec<Option<T>>, CommandError> {
    if let [only] = locations {
        return Ok(vec![change(document, only)?]);
    }
    let mut order: Vec<_> = (0..locations.len()).collect();
    order.sort_by_key(|&at| Reverse(locations[at].depth()));
    let mut results: Vec<_> = locations.iter().map(|_| None).collect();
    let mut draft = document.clone();
    for at in order {
        results[at] = change(&mut draft, &locations[at])?;
    }
    *document = draft;
    Ok(results)
}

/// What an edit gave for each match: `None` where the value was not one that it applies to.
pub(super) struct Edited<T> {
    pub results: Vec<Option<T>>,
    pub is_legacy: bool,
}

/// Edits the values at a path of a key that must exist. Each edit adds at most `growth` bytes.
pub(super) fn edit<T>(
    db: &mut Db<'_>,
    (key, path_text): (&[u8], &[u8]),
    name: &'static str,
    growth: usize,
    change: impl FnMut(&mut Document, &Location) -> Result<Option<T>, CommandError>,
) -> Result<Edited<T>, CommandError> {
    let limit = db.longest_string();
    let mut document = write(db, key)?.ok_or(NO_KEY)?;
    let path = path(path_text)?;
    let locations = path.locate(document.root()).map_err(refusal)?;
    check_copies(locations.len(), growth, limit)?;
    let results = change_all(&mut document, &locations, change)?;
    document.commit(event(name), usize::from(results.iter().any(Option::is_some)));
    Ok(Edited { results, is_legacy: path.is_legacy() })
}
