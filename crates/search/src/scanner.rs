//! Reading the text of a query or an expression, within limits of depth and size.

use crate::error::{refusal, refuse, shown};
use crate::words::{is_in_word, word_end};
use crate::{Error, Result, args};

const MAX_DEPTH: usize = 64;
const MAX_PARTS: usize = 100_000;

/// Each method first passes over white space, unless it says otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    text: &'a [u8],
    pub at: usize,
    depth: usize,
    parts: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, depth: 0, parts: 0 }
    }

    /// What is left, white space and all.
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&mut self) -> Option<u8> {
        self.skip_while(|byte| byte.is_ascii_whitespace());
        self.rest().first().copied()
    }

    pub fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    pub fn take(&mut self, len: usize) -> &'a [u8] {
        self.at += len;
        &self.text[self.at - len..self.at]
    }

    pub fn sees(&mut self, symbol: &str) -> bool {
        self.peek().is_some() && self.rest().starts_with(symbol.as_bytes())
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        self.peek();
        self.eat_adjacent(symbol)
    }

    /// With no white space before it.
    pub fn eat_adjacent(&mut self, symbol: &str) -> bool {
        let is_next = self.rest().starts_with(symbol.as_bytes());
        self.at += if is_next { symbol.len() } else { 0 };
        is_next
    }

    /// A whole word, in any letter case.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let is_next = ahead.word().is_ok_and(|word| args::is(word, keyword));
        self.at = if is_next { ahead.at } else { self.at };
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Result {
        if self.eat(symbol) { Ok(()) } else { Err(self.error()) }
    }

    /// With its backslashes.
    pub fn word(&mut self) -> Result<&'a [u8]> {
        self.peek();
        match word_end(self.rest(), 0) {
            0 => Err(self.error()),
            len => Ok(self.take(len)),
        }
    }

    /// A decimal number or an infinity, with any sign, that is not the start of a longer word.
    pub fn number(&mut self) -> Option<f64> {
        self.peek();
        let rest = self.rest();
        let is_part = |&(at, &byte): &(usize, &u8)| match byte {
            b'+' | b'-' => at == 0 || rest[at - 1].eq_ignore_ascii_case(&b'e'),
            _ => byte == b'.' || is_in_word(byte),
        };
        // The bound keeps a long run of words and dots from being read once for each word.
        let len = rest.iter().enumerate().take(400).take_while(is_part).count();
        args::number(&rest[..len]).inspect(|_| self.at += len)
    }

    /// What lies between single or double quotes, with its backslashes.
    pub fn quoted(&mut self) -> Result<Option<&'a [u8]>> {
        let Some(quote @ (b'"' | b'\'')) = self.peek() else { return Ok(None) };
        let opening = *self;
        self.at += 1;
        let inside = self.until(&[quote]).ok_or_else(|| opening.error())?;
        self.at += 1;
        Ok(Some(inside))
    }

    /// Everything before the first of `ends` that has no backslash before it.
    pub fn until(&mut self, ends: &[u8]) -> Option<&'a [u8]> {
        let mut len = 0;
        loop {
            match self.rest().get(len)? {
                byte if ends.contains(byte) => return Some(self.take(len)),
                byte => len += if *byte == b'\\' { 2 } else { 1 },
            }
        }
    }

    /// Counts one more part, such as a term.
    pub fn count_part(&mut self) -> Result {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            refuse!("Syntax error at offset {}: more than {MAX_PARTS} parts", self.at);
        }
        Ok(())
    }

    /// Starts a part that may hold others.
    pub fn descend(&mut self) -> Result {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            refuse!("Syntax error at offset {}: nested more than {MAX_DEPTH} deep", self.at);
        }
        self.count_part()
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn finish(&mut self) -> Result {
        if self.peek().is_none() { Ok(()) } else { Err(self.error()) }
    }

    pub fn error(&self) -> Error {
        self.complain("Syntax error")
    }

    /// Names the position and the word there, or the last word if the text has ended.
    pub fn complain(&self, what: &str) -> Error {
        let end = self.text.trim_ascii_end().len();
        let last_word = self.text[..end].iter().rev().take_while(|&&it| is_in_word(it)).count();
        let at = if self.at < end { self.at } else { end.saturating_sub(last_word.max(1)) };
        let near = &self.text[at..word_end(self.text, at).max(at + 1).min(self.text.len())];
        refusal!("{what} at offset {at} near {}", shown(near))
    }
}
