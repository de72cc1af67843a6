//! Lua source as tokens. Any bytes give some tokens; the compiler is the judge of their sense.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A name or a keyword.
    Word,
    Number,
    /// A string between quotes, in which escapes count.
    Quoted,
    /// A string between long brackets.
    Bracketed,
    Symbol,
}

#[derive(Clone)]
pub(super) struct Token<'a> {
    pub class: Class,
    pub text: &'a [u8],
    pub span: Range<usize>,
}

pub(super) fn tokens(source: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let start = end;
            let (class, len) = first(source.get(start..).filter(|rest| !rest.is_empty())?);
            end = (start + len).min(source.len());
            if let Some(class) = class {
                return Some(Token { class, text: &source[start..end], span: start..end });
            }
        }
    })
}

/// What `text` starts with, and its length. White space and comments have no class.
fn first(text: &[u8]) -> (Option<Class>, usize) {
    let run = |belongs: fn(&u8) -> bool| text.iter().take_while(|byte| belongs(byte)).count();
    let (class, len) = match text {
        [b'-', b'-', comment @ ..] => {
            let line = || run(|byte| !b"\r\n".contains(byte));
            return (None, bracketed_len(comment).map_or_else(line, |len| 2 + len));
        }
        [b' ' | b'\t'..=b'\r', ..] => return (None, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            (Class::Number, run(|byte| is_in_word(byte) || *byte == b'.'))
        }
        [byte, ..] if is_in_word(byte) => (Class::Word, run(is_in_word)),
        [b'"' | b'\'', ..] => (Class::Quoted, quoted_len(text)),
        [b'.', ..] => {
            (Class::Symbol, text.iter().take(3).take_while(|&&byte| byte == b'.').count())
        }
        [b'=' | b'~' | b'<' | b'>', b'=', ..] => (Class::Symbol, 2),
        _ => bracketed_len(text).map_or((Class::Symbol, 1), |len| (Class::Bracketed, len)),
    };
    (Some(class), len)
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != text[0]) {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at + 1
}

/// The length of the `[==[ ... ]==]` that `text` starts with, if it does.
fn bracketed_len(text: &[u8]) -> Option<usize> {
    let level_at = |at: usize| text[at + 1..].iter().take_while(|&&byte| byte == b'=').count();
    let level = text.starts_with(b"[").then(|| level_at(0))?;
    text.get(level + 1).filter(|&&byte| byte == b'[')?;
    let closes = |&at: &usize| {
        text[at] == b']' && level_at(at) == level && text.get(at + level + 1) == Some(&b']')
    };
    Some((level + 2..text.len()).find(closes).map_or(text.len(), |at| at + level + 2))
}
