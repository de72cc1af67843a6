//! Values as replies.

use std::cell::Cell;

use redkite_json::{Error, Printer, Style, Value, View};
use redkite_protocol::Reply;

use super::access::{Edited, refusal};
use crate::{Args, CommandError, Outcome};

/// The longest text of one reply.
const LONGEST_TEXT: usize = 2 << 30;
/// The largest buffer that is kept between commands.
const KEPT_BUFFER: usize = 16 << 10;

thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// Replies with a string that `print` fills.
pub(super) fn printed(
    out: &mut Reply,
    style: Style<'_>,
    print: impl FnOnce(&mut Printer<'_>) -> Result<(), Error>,
) -> Outcome {
    let mut text = BUFFER.take();
    print(&mut Printer::new(&mut text, style, out.room().min(LONGEST_TEXT))).map_err(refusal)?;
    if text.capacity() <= KEPT_BUFFER {
        out.bulk(&text);
        text.clear();
        BUFFER.set(text);
    } else {
        out.begin_bulk(text.len());
        out.shared(text);
        out.end_bulk();
    }
    Ok(())
}

/// Prints a legacy path's first match, or an array of a JSONPath's matches.
pub(super) fn print_matches(
    printer: &mut Printer<'_>,
    matches: &[Value<'_>],
    is_legacy: bool,
) -> Result<(), Error> {
    if is_legacy {
        matches.first().ok_or(Error::NoSuchPlace)?.print(printer)
    } else {
        printer.array(matches, |printer, value| value.print(printer))
    }
}

/// The argument of FORMAT.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    /// Values are JSON text.
    Text,
    /// Strings and containers are JSON text, and the rest are RESP3's own.
    ExpandOnce,
    /// Everything is RESP3's own.
    Expand,
}

impl Format {
    /// Reads what follows the keyword. `text` is this command's word for [`Self::Text`].
    pub fn parse(args: &mut Args<'_>, text: &str, out: &Reply) -> Result<Self, CommandError> {
        let choices = [(text, Self::Text), ("EXPAND1", Self::ExpandOnce), ("EXPAND", Self::Expand)];
        let format = args.one_of(&choices).map_err(|_| CommandError::new("ERR wrong reply format"));
        format.and_then(|format| Self::require_resp3(out).map(|()| format))
    }

    pub fn require_resp3(out: &Reply) -> Outcome {
        let refusal = CommandError::new("ERR FORMAT argument is not supported on RESP2");
        out.is_resp3().then_some(()).ok_or(refusal)
    }

    pub fn reply(self, out: &mut Reply, value: Value<'_>) -> Outcome {
        match (self, value.view()) {
            (Self::Text, _)
            | (Self::ExpandOnce, View::String(_) | View::Array(_) | View::Object(_)) => {
                printed(out, Style::default(), |printer| value.print(printer))?;
            }
            (_, View::Bool(value)) => out.boolean(value),
            (_, View::Array(array)) => {
                out.array(array.len());
                array.iter().try_for_each(|element| self.reply(out, element))?;
            }
            (_, View::Object(object)) => {
                out.map(object.len());
                for (name, member) in object.iter() {
                    out.bulk(name.as_bytes());
                    self.reply(out, member)?;
                }
            }
            _ => resp(out, value),
        }
        if out.is_over_limit() { Err(CommandError::REPLY_TOO_LARGE) } else { Ok(()) }
    }
}

/// A value as JSON.RESP gives it.
pub(super) fn resp(out: &mut Reply, value: Value<'_>) {
    match value.view() {
        View::Null => out.null(),
        View::Bool(value) => out.simple(if value { "true" } else { "false" }),
        View::Int(number) => out.integer(number),
        View::UInt(number) => out.double(number as f64),
        View::Float(number) => out.double(number),
        View::String(text) => out.bulk(text.as_bytes()),
        View::Array(array) => {
            out.array(1 + array.len());
            out.simple("[");
            array.iter().for_each(|element| resp(out, element));
        }
        View::Object(object) => {
            out.array(1 + 2 * object.len());
            out.simple("{");
            for (name, member) in object.iter() {
                out.bulk(name.as_bytes());
                resp(out, member);
            }
        }
    }
}

/// An array with a reply for each result, and null for each `None`.
pub(super) fn each<T>(
    out: &mut Reply,
    results: impl ExactSizeIterator<Item = Option<T>>,
    mut reply: impl FnMut(&mut Reply, T),
) {
    out.array(results.len());
    for result in results {
        match result {
            Some(result) => reply(out, result),
            None => out.null(),
        }
    }
}

impl<T> Edited<T> {
    /// Replies with each result, or for a legacy path with the last one, or else `if_none`.
    pub fn reply(
        self,
        out: &mut Reply,
        if_none: CommandError,
        mut reply: impl FnMut(&mut Reply, T),
    ) -> Outcome {
        if self.is_legacy {
            reply(out, self.results.into_iter().flatten().next_back().ok_or(if_none)?);
        } else {
            each(out, self.results.into_iter(), reply);
        }
        Ok(())
    }
}
