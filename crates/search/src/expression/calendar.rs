//! The functions of dates, all in UTC and Unix seconds.

use std::fmt::Write;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveTime, Utc};

use crate::value::Value;

fn date(value: &Value) -> Option<DateTime<Utc>> {
    let seconds = value.to_number().filter(|&seconds| seconds >= 0.0)?;
    DateTime::from_timestamp(seconds as i64, 0)
}

pub(super) fn part(value: &Value, part: fn(DateTime<Utc>) -> i64) -> Value {
    date(value).map_or(Value::Null, |date| Value::Number(part(date) as f64))
}

pub(super) fn start_of(date: DateTime<Utc>, seconds: i64) -> i64 {
    date.timestamp() / seconds * seconds
}

pub(super) fn start_of_month(date: DateTime<Utc>) -> i64 {
    start_of(date, 86_400) - i64::from(date.day0()) * 86_400
}

pub(super) fn format(value: &Value, pattern: &str) -> Option<Value> {
    let mut text = String::new();
    write!(text, "{}", date(value)?.format(pattern)).ok()?;
    Some(Value::text(text))
}

pub(super) fn parse(text: &str, pattern: &str) -> Option<Value> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(pattern)).ok()?;
    let seconds = parsed.timestamp().or_else(|| {
        let time = parsed.to_naive_time().unwrap_or(NaiveTime::MIN);
        let local = parsed.to_naive_date().ok()?.and_time(time).and_utc().timestamp();
        Some(local - i64::from(parsed.offset().unwrap_or(0)))
    });
    Some(Value::Number(seconds? as f64))
}
