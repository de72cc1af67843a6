//! Splits a command line into arguments and marks.

use anyhow::{Context, Result, bail, ensure};

use super::Mark;

/// The arguments on a line, with their quotes and escapes resolved.
pub fn split_words(line: &str) -> Result<Vec<Vec<u8>>> {
    Ok(split(line)?.0)
}

pub(super) fn split(line: &str) -> Result<(Vec<Vec<u8>>, Vec<Mark>)> {
    let (mut command, mut marks) = (Vec::new(), Vec::new());
    let mut rest = line.trim();
    while !rest.is_empty() {
        let quoted = match rest.split_at_checked(1) {
            Some(("\"", tail)) => Some(unescape(tail)?),
            Some(("'", tail)) => {
                let (text, tail) = tail.split_once('\'').context("a quote is not closed")?;
                Some((text.into(), tail))
            }
            _ => None,
        };
        rest = quoted.as_ref().map_or(rest, |(_, tail)| tail);
        let (word, tail) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        rest = tail.trim_start();
        match (quoted, word) {
            (Some((bytes, _)), "") => command.push(bytes),
            (Some((bytes, _)), _) => {
                let times = word.strip_prefix('*').context("text follows a closing quote")?;
                command.push(bytes.repeat(times.parse()?));
            }
            (None, "~unordered") => marks.push(Mark::Unordered),
            (None, "~pairs") => marks.push(Mark::Pairs),
            (None, "~round") => marks.push(Mark::Round),
            (None, "~shape") => marks.push(Mark::Shape),
            (None, "~compact") => marks.push(Mark::Compact),
            (None, _) => command.extend(expand_range(word).unwrap_or_else(|| vec![word.into()])),
        }
    }
    ensure!(!command.is_empty(), "the command is empty");
    Ok((command, marks))
}

/// `m{1..3}` is `m1 m2 m3`.
fn expand_range(word: &str) -> Option<Vec<Vec<u8>>> {
    let (prefix, range) = word.strip_suffix('}')?.split_once('{')?;
    let (first, last) = range.split_once("..")?;
    let numbers = first.parse::<i64>().ok()?..=last.parse().ok()?;
    Some(numbers.map(|number| format!("{prefix}{number}").into()).collect())
}

/// The bytes up to the closing double quote, and the text after it.
fn unescape(mut rest: &str) -> Result<(Vec<u8>, &str)> {
    let mut bytes = Vec::new();
    loop {
        let (plain, tail) = rest.split_at(rest.find(['"', '\\']).context("a quote is not closed")?);
        bytes.extend_from_slice(plain.as_bytes());
        let (byte, length) = match tail.as_bytes() {
            [b'"', ..] => return Ok((bytes, &tail[1..])),
            [_, b'n', ..] => (b'\n', 2),
            [_, b'r', ..] => (b'\r', 2),
            [_, b't', ..] => (b'\t', 2),
            [_, b'x', ..] => (u8::from_str_radix(tail.get(2..4).unwrap_or_default(), 16)?, 4),
            [_, byte @ (b'"' | b'\'' | b'\\'), ..] => (*byte, 2),
            _ => bail!("unknown escape at {tail}"),
        };
        bytes.push(byte);
        rest = &tail[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::show_command;

    #[test]
    fn quotes_repeats_ranges_and_marks() {
        let (command, marks) =
            split(r#" X "a \"\x00" 'b\n' "ab"*2 m{1..2} {tag} "" ~ ~shape"#).unwrap();
        assert_eq!(show_command(command), r#"X "a \"\x00" "b\\n" abab m1 m2 "{tag}" "" ~"#);
        assert_eq!(marks, [Mark::Shape]);
    }
}
