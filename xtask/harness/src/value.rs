//! A reply as a tree that keeps every distinction the wire makes.

use std::fmt;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};

use crate::quote;

/// Fields of `XINFO STREAM` that tell of the clock or the layout, not of the data.
const INCIDENTAL: [&[u8]; 6] = [
    b"radix-tree-keys",
    b"radix-tree-nodes",
    b"seen-time",
    b"active-time",
    b"pids-tracked",
    b"iids-tracked",
];

/// A RESP2 or RESP3 reply. Two values are equal only if their bytes were.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// `+OK`
    Simple(Vec<u8>),
    /// `-ERR ...`
    Error(Vec<u8>),
    /// `:1`
    Integer(i64),
    /// `$3 abc`
    Bulk(Vec<u8>),
    /// RESP2's `$-1`.
    Nil,
    /// RESP2's `*-1`.
    NilArray,
    /// RESP3's `_`.
    Null,
    /// `#t`
    Boolean(bool),
    /// `,1.5`, with the digits as sent.
    Double(String),
    /// `(123`
    BigNumber(String),
    /// `=7 txt:abc`, with its format prefix.
    Verbatim(Vec<u8>),
    /// `*n`
    Array(Vec<Value>),
    /// `~n`
    Set(Vec<Value>),
    /// `%n`, as keys and values in turn.
    Map(Vec<Value>),
    /// `>n`
    Push(Vec<Value>),
}

impl Value {
    /// Reads one whole value. Attributes are skipped.
    pub fn read(input: &mut impl BufRead) -> Result<Self> {
        let mut line = Vec::new();
        ensure!(input.read_until(b'\n', &mut line)? > 0, "the server closed the connection");
        let malformed = || format!("malformed reply line {}", quote(&line));
        let [kind, rest @ .., b'\r', b'\n'] = line.as_slice() else { bail!(malformed()) };
        let text = || str::from_utf8(rest).with_context(malformed);
        let length = || text()?.parse::<usize>().with_context(malformed);
        Ok(match (kind, rest) {
            (b'+', _) => Self::Simple(rest.to_vec()),
            (b'-', _) => Self::Error(rest.to_vec()),
            (b':', _) => Self::Integer(text()?.parse().with_context(malformed)?),
            (b'$', b"-1") => Self::Nil,
            (b'*', b"-1") => Self::NilArray,
            (b'_', b"") => Self::Null,
            (b'#', b"t" | b"f") => Self::Boolean(rest == b"t"),
            (b',', _) => Self::Double(text()?.to_owned()),
            (b'(', _) => Self::BigNumber(text()?.to_owned()),
            (b'$', _) => Self::Bulk(read_payload(input, length()?)?),
            (b'=', _) => Self::Verbatim(read_payload(input, length()?)?),
            (b'*', _) => Self::Array(read_items(input, length()?)?),
            (b'~', _) => Self::Set(read_items(input, length()?)?),
            (b'>', _) => Self::Push(read_items(input, length()?)?),
            (b'%', _) => Self::Map(read_items(input, 2 * length()?)?),
            (b'|', _) => read_items(input, 2 * length()?).and_then(|_| Self::read(input))?,
            _ => bail!(malformed()),
        })
    }

    /// Appends the bytes that [`read`](Self::read) made this value from.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut line = |kind: u8, text: &[u8]| out.extend([&[kind], text, b"\r\n"].concat());
        let count = |count: usize| count.to_string().into_bytes();
        let payload = |bytes: &[u8]| [&count(bytes.len()), b"\r\n".as_slice(), bytes].concat();
        match self {
            Self::Simple(text) => line(b'+', text),
            Self::Error(text) => line(b'-', text),
            Self::Integer(number) => line(b':', number.to_string().as_bytes()),
            Self::Bulk(bytes) => line(b'$', &payload(bytes)),
            Self::Nil => line(b'$', b"-1"),
            Self::NilArray => line(b'*', b"-1"),
            Self::Null => line(b'_', b""),
            Self::Boolean(truth) => line(b'#', if *truth { b"t" } else { b"f" }),
            Self::Double(digits) => line(b',', digits.as_bytes()),
            Self::BigNumber(digits) => line(b'(', digits.as_bytes()),
            Self::Verbatim(bytes) => line(b'=', &payload(bytes)),
            Self::Array(items) => line(b'*', &count(items.len())),
            Self::Set(items) => line(b'~', &count(items.len())),
            Self::Map(items) => line(b'%', &count(items.len() / 2)),
            Self::Push(items) => line(b'>', &count(items.len())),
        }
        self.items().iter().for_each(|item| item.write(out));
    }

    /// The content of a string of any kind.
    pub fn bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Simple(bytes) | Self::Bulk(bytes) => Ok(bytes),
            Self::Verbatim(bytes) => bytes.get(4..).context("a verbatim string has no format"),
            Self::Double(digits) | Self::BigNumber(digits) => Ok(digits.as_bytes()),
            _ => bail!("expected a string, got {self}"),
        }
    }

    /// The content of a string of any kind, as text.
    pub fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }

    /// The number in an integer reply.
    pub fn integer(&self) -> Result<i64> {
        let Self::Integer(number) = self else { bail!("expected an integer, got {self}") };
        Ok(*number)
    }

    /// The elements of an aggregate. A scalar has none.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Map(items) | Self::Push(items) => items,
            _ => &[],
        }
    }

    /// The elements of an aggregate, to change. A scalar has none.
    pub fn items_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Array(items) | Self::Set(items) | Self::Map(items) | Self::Push(items) => items,
            _ => &mut [],
        }
    }

    /// Calls `change` on every value in the tree, parents first.
    pub fn visit(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        self.items_mut().iter_mut().for_each(|item| item.visit(change));
    }

    /// Sorts every aggregate that holds only scalars.
    pub fn sort_elements(&mut self) {
        self.visit(&mut |value| {
            if value.items().iter().all(|item| item.items().is_empty()) {
                value.items_mut().sort();
            }
        });
    }

    /// Sorts every list of pairs, whether it is flat, nested or a map.
    pub fn sort_pairs(&mut self) {
        let is_map = matches!(self, Self::Map(_));
        let items = self.items_mut();
        if is_map || items.iter().all(|item| matches!(item, Self::Bulk(_))) {
            items.as_chunks_mut::<2>().0.sort();
        } else if items.iter().all(|item| item.items().len() == 2) {
            items.sort();
        } else {
            items.iter_mut().for_each(Self::sort_pairs);
        }
    }

    /// Blanks the parts of an `XINFO STREAM` reply that tell of the clock or the layout.
    pub fn forget_stream_timing(&mut self) {
        self.visit(&mut |value| {
            for [name, field] in value.items_mut().as_chunks_mut().0 {
                match name.bytes() {
                    Ok(name) if INCIDENTAL.contains(&name) => *field = Self::Nil,
                    // The delivery time is the last but one part of a pending entry.
                    Ok(b"pending") => field
                        .items_mut()
                        .iter_mut()
                        .filter_map(|entry| entry.items_mut().iter_mut().nth_back(1))
                        .for_each(|time| *time = Self::Nil),
                    _ => {}
                }
            }
        });
    }

    /// Sorts the reply to `command`, if that command promises no order.
    pub fn sort_if_unordered(&mut self, command: &[Vec<u8>]) {
        let has_values = !command.iter().any(|arg| arg.eq_ignore_ascii_case(b"NOVALUES"));
        match command[0].to_ascii_uppercase().as_slice() {
            b"HSCAN" if !has_values => self.sort_elements(),
            b"HGETALL" | b"HSCAN" | b"ZSCAN" => self.sort_pairs(),
            b"HKEYS" | b"HVALS" | b"KEYS" | b"SCAN" | b"SDIFF" | b"SINTER" | b"SMEMBERS"
            | b"SSCAN" | b"SUNION" => self.sort_elements(),
            _ => {}
        }
    }
}

fn read_payload(input: &mut impl BufRead, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length + 2);
    input.take(length as u64 + 2).read_to_end(&mut bytes)?;
    ensure!(bytes.get(length..) == Some(b"\r\n"), "a string of {length} bytes ends badly");
    bytes.truncate(length);
    Ok(bytes)
}

fn read_items(input: &mut impl BufRead, count: usize) -> Result<Vec<Value>> {
    (0..count).map(|_| Value::read(input)).collect()
}

/// One line, in the notation of transcripts.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |items: &[Self]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        let line = |text: &[u8]| text.escape_ascii().to_string().replace("\\'", "'");
        match self {
            Self::Simple(text) => write!(f, "+{}", line(text)),
            Self::Error(text) => write!(f, "(error) {}", line(text)),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Bulk(bytes) => write!(f, "{}", quote(bytes)),
            Self::Nil => write!(f, "(nil)"),
            Self::NilArray => write!(f, "(nil array)"),
            Self::Null => write!(f, "(null)"),
            Self::Boolean(truth) => write!(f, "{truth}"),
            Self::Double(digits) => write!(f, "double({digits})"),
            Self::BigNumber(digits) => write!(f, "big({digits})"),
            Self::Verbatim(bytes) => write!(f, "verbatim({})", quote(bytes)),
            Self::Array(items) => write!(f, "[{}]", list(items)),
            Self::Set(items) => write!(f, "set[{}]", list(items)),
            Self::Push(items) => write!(f, "push[{}]", list(items)),
            Self::Map(items) => {
                let pairs =
                    items.as_chunks().0.iter().map(|[key, value]| format!("{key}: {value}"));
                write!(f, "{{{}}}", pairs.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encode;

    #[test]
    fn every_type_is_written_as_it_was_read() {
        let wire = b"*6\r\n%1\r\n+a\r\n,1.5\r\n~2\r\n#t\r\n_\r\n$-1\r\n*-1\r\n\
                     >2\r\n$2\r\n\r\n\r\n:-7\r\n=5\r\ntxt:x\r\n";
        let value = Value::read(&mut wire.as_slice()).unwrap();
        assert_eq!(
            value.to_string(),
            r#"[{+a: double(1.5)}, set[true, (null)], (nil), (nil array), push["\r\n", -7], verbatim("txt:x")]"#
        );
        let mut written = Vec::new();
        value.write(&mut written);
        assert_eq!(written, wire);
    }

    #[test]
    fn sorting_pairs_keeps_each_value_with_its_field() {
        let mut wire = Vec::new();
        encode(&mut wire, ["b", "1", "a", "2"]);
        let mut value = Value::read(&mut wire.as_slice()).unwrap();
        value.sort_pairs();
        assert_eq!(value.to_string(), r#"["a", "2", "b", "1"]"#);
    }
}
