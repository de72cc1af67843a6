//! Rewrites the few things in Lua 5.1's source that LuaJIT reads otherwise. Every token stays on
//! its line, so that errors name the right one.

mod escapes;
mod lists;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use self::lists::List;
use self::tokens::{Class, Token, tokens};

/// The hidden global that makes an exactly sized table of its arguments.
pub(crate) const LIST: &str = "__redkite_list";
/// The one that also gives the table a field `n`.
pub(crate) const COUNTED_LIST: &str = "__redkite_arg";

/// Deeper than this the compiler gives up, and so there is nothing to adapt.
const MAX_NESTING: usize = 1000;

/// What replaces a part of the source.
type Edit = (Range<usize>, String);

pub(crate) fn adapt(source: &[u8]) -> Cow<'_, [u8]> {
    let mut edits = edits(source);
    if edits.is_empty() {
        return source.into();
    }
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut adapted, mut done) = (Vec::with_capacity(source.len()), 0);
    for (span, text) in edits {
        adapted.extend(source[done..span.start].iter().chain(text.as_bytes()));
        done = span.end;
    }
    adapted.extend(&source[done..]);
    adapted.into()
}

fn edits(source: &[u8]) -> Vec<Edit> {
    let (mut edits, mut lists, mut blocks) = (Vec::new(), Vec::<List>::new(), Blocks::default());
    let (mut tokens, mut previous) = (tokens(source).peekable(), None::<Token<'_>>);
    while let Some(token) = tokens.next() {
        if lists.len().max(blocks.open.len()) > MAX_NESTING {
            return Vec::new();
        }
        if token.class == Class::Quoted {
            let places = escapes::needless_backslashes(token.text).into_iter();
            edits.extend(
                places.map(|at| token.span.start + at).map(|at| (at..at + 1, String::new())),
            );
        }
        blocks.read(&token, previous.as_ref(), &mut edits);
        if token.text == b"}" {
            // The `(` of a next statement would call the result.
            let is_last = tokens.peek().is_none_or(|next| next.text != b"(");
            if let Some(list) = lists.pop().filter(|_| is_last) {
                list.close(&token, &mut edits);
            }
        } else if let Some(list) = lists.last_mut() {
            list.read(&token);
        }
        if token.text == b"{" {
            let could_misread = previous.as_ref().is_some_and(|previous| {
                let gap = &source[previous.span.end..token.span.start];
                may_be_called(previous) && gap.iter().any(|byte| b"\r\n".contains(byte))
            });
            lists.push(List::open(&token, could_misread));
        }
        previous = Some(token);
    }
    edits
}

fn may_be_called(token: &Token<'_>) -> bool {
    match token.class {
        Class::Symbol => matches!(token.text, b")" | b"]" | b"}"),
        _ => !matches!(token.text, b"return" | b"and" | b"or"),
    }
}

/// Follows blocks, to give a vararg function its implicit `arg`: a table of its extra arguments,
/// or nil if its body uses `...`.
#[derive(Default)]
struct Blocks {
    /// Whether each is a function.
    open: Vec<bool>,
    functions: Vec<Function>,
}

#[derive(Default)]
struct Function {
    /// Where its body starts, once its parameters have ended.
    body: Option<usize>,
    is_vararg: bool,
    uses_dots: bool,
    names_arg: bool,
    has_own_arg: bool,
}

impl Blocks {
    fn read(&mut self, token: &Token<'_>, previous: Option<&Token<'_>>, edits: &mut Vec<Edit>) {
        let is_field = previous.is_some_and(|previous| matches!(previous.text, b"." | b":"));
        match (token.text, self.functions.last_mut()) {
            (b"function", _) => {
                self.open.push(true);
                self.functions.push(Function::default());
            }
            (b"do" | b"if" | b"repeat", _) => self.open.push(false),
            (b"end" | b"until", _) if self.open.pop() == Some(true) => self.end_function(edits),
            (b")", Some(function)) => _ = function.body.get_or_insert(token.span.end),
            (b"...", Some(function)) if function.body.is_none() => function.is_vararg = true,
            (b"...", Some(function)) => function.uses_dots = true,
            (b"arg", Some(function)) if !is_field => {
                function.names_arg = true;
                function.has_own_arg |=
                    function.body.is_none() && previous.is_some_and(|it| it.text != b"function");
            }
            _ => {}
        }
    }

    fn end_function(&mut self, edits: &mut Vec<Edit>) {
        let Some(function) = self.functions.pop().filter(|it| it.names_arg && !it.has_own_arg)
        else {
            return;
        };
        match (function.body.filter(|_| function.is_vararg), self.functions.last_mut()) {
            (Some(at), _) if function.uses_dots => edits.push((at..at, " local arg;".into())),
            (Some(at), _) => edits.push((at..at, format!(" local arg = {COUNTED_LIST}(...);"))),
            (None, Some(outer)) => outer.names_arg = true,
            (None, None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn comments_long_strings_and_other_constructors_are_left_alone() {
        for source in [
            "-- it's {...} '\\.'\nreturn [==[ ]] {...} '\\.' ]==] --[[ {...} ]]",
            "return {1, 2, 3}, {a, b, c}, {n = 1, ...}, {function() return f() end, g()}",
            "local t = {...} (f)() f\n{...}",
            r"return '\x41\u{41}\z  \065\\.\''",
            "local function f(...) return t.arg end local function g(arg, ...) return arg end",
        ] {
            assert_eq!(String::from_utf8_lossy(&adapt(source.as_bytes())), source);
        }
    }

    #[test]
    fn any_jumble_keeps_its_lines() {
        let pieces: Vec<_> =
            "function ( ) ... arg { } , ; end do ' \\ . [[ ]] [= -- \n 1 x".split(' ').collect();
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..5000 {
            let jumble: Vec<_> = (0..14).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
            for source in [jumble.join(" "), jumble.concat()] {
                let lines = adapt(source.as_bytes()).split(|&byte| byte == b'\n').count();
                assert_eq!(lines, source.split('\n').count(), "{source}");
            }
        }
    }
}
