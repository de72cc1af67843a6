//! Constructors such as `{...}` and `{1, x, 3}`, whose length counts the nils inside them.
//!
//! In Lua 5.1 such a table's array has exactly one slot for each value, and `#` and `unpack` give
//! all of them if the last is not nil. LuaJIT finds lengths the same way, but often leaves spare
//! slots. So those constructors become calls of a function that leaves none.

use std::ops::Range;

use super::tokens::{Class, Token};
use super::{Edit, LIST};

/// A call needs a register for each value, and Lua 5.1 itself holds no more than this at once.
const MAX_VALUES: usize = 50;

/// A constructor whose end has yet to come.
pub(super) struct List {
    brace: Range<usize>,
    separators: Vec<Range<usize>>,
    /// Whether it has only values, no function among them, and can be written as a call.
    is_plain: bool,
    values: usize,
    /// Those that are a literal other than nil.
    constants: usize,
    /// The tokens of the value so far, and whether the first was a literal.
    value: (usize, bool),
    ends_with_many: bool,
    /// How many round and square brackets are open inside it.
    depth: usize,
}

impl List {
    /// A call's `(` may not start a line, as the `{` of `f {...}` may; that is `could_misread`.
    pub fn open(brace: &Token<'_>, could_misread: bool) -> Self {
        Self {
            brace: brace.span.clone(),
            separators: Vec::new(),
            is_plain: !could_misread,
            values: 0,
            constants: 0,
            value: (0, false),
            ends_with_many: false,
            depth: 0,
        }
    }

    /// Takes a token from between its braces. Of a nested constructor it takes only the `{`.
    pub fn read(&mut self, token: &Token<'_>) {
        match token.text {
            b"," | b";" if self.depth == 0 => {
                self.separators.push(token.span.clone());
                return self.end_value();
            }
            b"=" | b"function" if self.depth == 0 => self.is_plain = false,
            b"(" | b"[" => self.depth += 1,
            b")" | b"]" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        let is_literal = matches!(token.class, Class::Number | Class::Quoted | Class::Bracketed)
            || matches!(token.text, b"true" | b"false");
        self.value = (self.value.0 + usize::from(token.text != b"-"), is_literal);
        self.ends_with_many = matches!(token.text, b"..." | b")");
    }

    fn end_value(&mut self) {
        self.values += usize::from(self.value.0 > 0);
        self.constants += usize::from(self.value == (1, true));
        self.value = (0, false);
    }

    pub fn close(mut self, brace: &Token<'_>, edits: &mut Vec<Edit>) {
        self.end_value();
        // With no constants LuaJIT sizes the array exactly, and with only constants none is nil.
        let may_hide_nil = self.values >= 3 && (1..self.values).contains(&self.constants);
        if !self.is_plain || self.values > MAX_VALUES || !(self.ends_with_many || may_hide_nil) {
            return;
        }
        edits.push((self.brace, format!("({LIST}(")));
        for (count, separator) in (1..).zip(self.separators) {
            edits.push((separator, if count == self.values { " " } else { "," }.into()));
        }
        edits.push((brace.span.clone(), "))".into()));
    }
}
