//! The functions that an expression may call.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use chrono::Datelike;

use super::calendar::{self, part, start_of};
use crate::Result;
use crate::args::is;
use crate::error::{refusal, refuse, shown};
use crate::geometry::Point;
use crate::value::Value;
use crate::words::lowercase;

/// `format` is the one function whose result can be many times its arguments.
const MAX_FORMATTED_BYTES: usize = 16 << 20;

pub(crate) struct Function {
    name: &'static str,
    arity: RangeInclusive<usize>,
    /// `None` stands for an argument of the wrong type.
    run: fn(&[Value]) -> Option<Value>,
}

const fn function(
    name: &'static str,
    arity: RangeInclusive<usize>,
    run: fn(&[Value]) -> Option<Value>,
) -> Function {
    Function { name, arity, run }
}

static FUNCTIONS: &[Function] = &[
    function("exists", 1..=1, |it| Some((!it[0].is_absent()).into())),
    function("abs", 1..=1, |it| maths(it, f64::abs)),
    function("ceil", 1..=1, |it| maths(it, f64::ceil)),
    function("floor", 1..=1, |it| maths(it, f64::floor)),
    function("exp", 1..=1, |it| maths(it, f64::exp)),
    function("log", 1..=1, |it| maths(it, f64::ln)),
    function("log2", 1..=1, |it| maths(it, f64::log2)),
    function("sqrt", 1..=1, |it| maths(it, f64::sqrt)),
    function("to_number", 1..=1, |it| it[0].to_number().map(Value::Number)),
    function("to_str", 1..=1, |it| it[0].to_text().map(Value::text)),
    function("lower", 1..=1, |it| Some(Value::text(lowercase(&it[0].to_text()?)))),
    function("upper", 1..=1, |it| Some(Value::text(string(&it[0])?.to_uppercase()))),
    function("strlen", 1..=1, |it| Some(Value::Number(it[0].to_text()?.len() as f64))),
    function("startswith", 2..=2, |it| {
        Some(it[0].to_text()?.starts_with(&it[1].to_text()?).into())
    }),
    function("contains", 2..=2, |it| {
        let (text, part) = (it[0].to_text()?, it[1].to_text()?);
        Some(Value::Number(memchr::memmem::find_iter(&text, &part).count() as f64))
    }),
    function("substr", 3..=3, substring),
    function("format", 1..=usize::MAX, format),
    function("split", 1..=3, split),
    function("timefmt", 1..=2, |it| {
        let pattern = it.get(1).map_or(Some("%FT%TZ".into()), string)?;
        Some(calendar::format(&it[0], &pattern).unwrap_or(Value::Null))
    }),
    function("parsetime", 2..=2, |it| {
        Some(calendar::parse(&string(&it[0])?, &string(&it[1])?).unwrap_or(Value::Null))
    }),
    function("minute", 1..=1, |it| Some(part(&it[0], |date| start_of(date, 60)))),
    function("hour", 1..=1, |it| Some(part(&it[0], |date| start_of(date, 3600)))),
    function("day", 1..=1, |it| Some(part(&it[0], |date| start_of(date, 86_400)))),
    function("month", 1..=1, |it| Some(part(&it[0], calendar::start_of_month))),
    function("year", 1..=1, |it| Some(part(&it[0], |date| date.year().into()))),
    function("monthofyear", 1..=1, |it| Some(part(&it[0], |date| date.month0().into()))),
    function("dayofyear", 1..=1, |it| Some(part(&it[0], |date| date.ordinal0().into()))),
    function("dayofmonth", 1..=1, |it| Some(part(&it[0], |date| date.day().into()))),
    function("dayofweek", 1..=1, |it| {
        Some(part(&it[0], |date| date.weekday().num_days_from_sunday().into()))
    }),
    function("geodistance", 2..=4, |it| Some(Value::Number(distance(it).unwrap_or(f64::NAN)))),
];

impl Function {
    pub(super) fn named(name: &[u8], arguments: usize) -> Result<&'static Self> {
        match FUNCTIONS.iter().find(|function| is(name, function.name)) {
            Some(function) if function.arity.contains(&arguments) => Ok(function),
            Some(function) => {
                refuse!("Invalid number of arguments for function '{}'", function.name)
            }
            None => refuse!("Unknown function name '{}'", shown(name)),
        }
    }

    pub(super) fn call(&self, arguments: &[Value]) -> Result<Value> {
        (self.run)(arguments)
            .or_else(|| arguments.iter().any(Value::is_nothing).then_some(Value::Null))
            .ok_or_else(|| refusal!("Invalid argument for function '{}'", self.name))
    }
}

fn maths(arguments: &[Value], compute: fn(f64) -> f64) -> Option<Value> {
    Some(Value::Number(arguments[0].to_number().map_or(f64::NAN, compute)))
}

fn string(value: &Value) -> Option<String> {
    Some(String::from_utf8_lossy(&value.to_text()?).into_owned())
}

/// A negative start counts from the end, and a negative length leaves that much off the end.
fn substring(arguments: &[Value]) -> Option<Value> {
    let text = arguments[0].to_text()?;
    let within = |number: f64, len: usize| {
        (if number < 0.0 { len as f64 + number.trunc() } else { number } as usize).min(len)
    };
    let rest = &text[within(arguments[1].to_number()?, text.len())..];
    Some(Value::text(&rest[..within(arguments[2].to_number()?, rest.len())]))
}

fn format(arguments: &[Value]) -> Option<Value> {
    let (pattern, mut values) = (arguments[0].to_text()?, arguments[1..].iter());
    let (mut pattern, mut text) = (pattern.iter(), Vec::new());
    while let Some(&byte) = pattern.next() {
        match (byte == b'%').then(|| pattern.next()) {
            None | Some(Some(b'%')) => text.push(byte),
            Some(Some(b's')) => text.extend(&*values.next()?.to_text().unwrap_or(b"(null)".into())),
            Some(_) => return None,
        }
        if text.len() > MAX_FORMATTED_BYTES {
            return None;
        }
    }
    Some(Value::text(text))
}

fn split(arguments: &[Value]) -> Option<Value> {
    const MAX_PIECES: usize = 1024;
    let set = |at: usize, usual: &'static [u8]| {
        arguments.get(at).map_or(Some(Cow::Borrowed(usual)), Value::to_text)
    };
    let (text, separators, padding) = (arguments[0].to_text()?, set(1, b",")?, set(2, b" ")?);
    let pieces = text.split(|byte| separators.contains(byte)).filter_map(|piece| {
        let is_kept = |byte| !padding.contains(byte);
        Some(Value::text(
            &piece[piece.iter().position(is_kept)?..=piece.iter().rposition(is_kept)?],
        ))
    });
    Some(Value::List(pieces.take(MAX_PIECES).collect()))
}

/// Each of the two points is `longitude,latitude`, or two numbers.
fn distance(arguments: &[Value]) -> Option<f64> {
    let mut arguments = arguments.iter();
    let mut point = || {
        let first = arguments.next()?;
        match first.to_number() {
            Some(longitude) => Point::new(longitude, arguments.next()?.to_number()?),
            None => Point::parse(&first.to_text()?),
        }
    };
    Some((point()?.metres_to(point()?) * 100.0).round() / 100.0)
}
