//! The grammar of a query: how its parts combine, and words.
//!
//! ```text
//! query     = expression ["=>" "[" KNN ... "]" ["=>" "{" attributes "}"]]
//! dialect 2:  expression = sequence ("|" sequence)*     sequence = part+
//! dialect 1:  expression = choice+                      choice = run ("|" run)*    run = word+ | part
//! part      = ("-" | "~") part | "@" field ":" clause | "(" expression ")" | phrase | word | "*"
//! ```
//! In dialect 1, `-` and `~` take all that follows, and a field takes a whole choice.
//!
//! A part that is only stop words is `None`, and drops out of whatever holds it.

use super::{Bytes, Node, Query, Spacing, Word};
use crate::Result;
use crate::error::{refusal, refuse, shown};
use crate::scanner::Scanner;
use crate::schema::{FieldSet, Schema, option};
use crate::words::{is_in_word, lowercase, term, unescape, words};

pub(crate) type Parameters<'a> = foldhash::HashMap<&'a [u8], &'a [u8]>;
pub(super) type Part<'a> = Result<Option<Node<'a>>>;

/// What decides how a query reads.
#[derive(Clone, Copy)]
pub(crate) struct Grammar<'a, 'g> {
    pub schema: &'g Schema,
    pub parameters: &'g Parameters<'a>,
    pub dialect: u8,
    /// The text fields of a word that names none.
    pub fields: FieldSet,
    pub is_verbatim: bool,
    pub keeps_stop_words: bool,
}

impl<'a> Grammar<'a, '_> {
    pub fn parse(self, text: &'a [u8]) -> Result<Query<'a>> {
        let mut parser = Parser { input: Scanner::new(text), grammar: self };
        if parser.peek().is_none() {
            return Ok(Query { root: Node::Nothing, nearest: None });
        }
        let root = parser.expression(self.fields)?.unwrap_or(Node::Nothing);
        let has_nearest = self.dialect > 1 && parser.input.eat("=>");
        let nearest = has_nearest.then(|| parser.nearest()).transpose()?;
        parser.peek();
        parser.input.finish()?;
        Ok(Query { root, nearest })
    }

    pub fn parameter(&self, name: &[u8]) -> Result<&'a [u8]> {
        let value = self.parameters.get(name).copied();
        value.ok_or_else(|| refusal!("No such parameter `{}`", shown(name)))
    }
}

pub(super) struct Parser<'a, 'g> {
    pub input: Scanner<'a>,
    pub grammar: Grammar<'a, 'g>,
}

fn all(parts: Vec<Node<'_>>) -> Option<Node<'_>> {
    gather(parts, |parts| Node::All(parts, Spacing::default()))
}

fn gather<'a>(mut parts: Vec<Node<'a>>, join: fn(Vec<Node<'a>>) -> Node<'a>) -> Option<Node<'a>> {
    if parts.len() > 1 { Some(join(parts)) } else { parts.pop() }
}

impl<'a> Parser<'a, '_> {
    /// The next byte that means something. Other punctuation only separates words.
    fn peek(&mut self) -> Option<u8> {
        self.input.skip_while(|it| it <= b' ' || b"!#&+,./<>?^`\x7f".contains(&it));
        self.input.peek()
    }

    fn has_more(&mut self) -> bool {
        !matches!(self.peek(), None | Some(b')' | b'|')) && !self.input.sees("=>")
    }

    fn is_first_dialect(&self) -> bool {
        self.grammar.dialect == 1
    }

    fn expression(&mut self, fields: FieldSet) -> Part<'a> {
        match self.is_first_dialect() {
            true => self.sequence(|it| it.choice(|it| it.run(fields))),
            false => self.choice(|it| it.sequence(|it| it.part(fields))),
        }
    }

    fn sequence(&mut self, part: impl Fn(&mut Self) -> Part<'a>) -> Part<'a> {
        let mut parts = Vec::from_iter(part(self)?);
        while self.has_more() {
            parts.extend(part(self)?);
        }
        Ok(all(parts))
    }

    fn choice(&mut self, part: impl Fn(&mut Self) -> Part<'a>) -> Part<'a> {
        let mut parts = Vec::from_iter(part(self)?);
        while self.peek() == Some(b'|') {
            self.input.take(1);
            parts.extend(part(self)?);
        }
        Ok(gather(parts, Node::Any))
    }

    fn run(&mut self, fields: FieldSet) -> Part<'a> {
        let mut parts = Vec::new();
        loop {
            let is_plain = self.sees_plain_word();
            parts.extend(self.part(fields)?);
            if !is_plain || !self.sees_plain_word() {
                return Ok(all(parts));
            }
        }
    }

    fn sees_plain_word(&mut self) -> bool {
        let starts_word = self.peek().is_some_and(|byte| is_in_word(byte) || byte == b'\\');
        let mut ahead = self.input;
        starts_word && ahead.word().is_ok() && !ahead.eat_adjacent("*")
    }

    /// What follows `@field:`.
    pub fn scoped(&mut self, fields: FieldSet) -> Part<'a> {
        if self.is_first_dialect() { self.choice(|it| it.run(fields)) } else { self.part(fields) }
    }

    fn part(&mut self, fields: FieldSet) -> Part<'a> {
        self.input.descend()?;
        let mut part = self.bare_part(fields)?;
        let mut ahead = self.input;
        if ahead.eat("=>") && ahead.eat("{") {
            self.input = ahead;
            part = self.attributes(part)?;
        }
        self.input.ascend();
        Ok(part)
    }

    fn bare_part(&mut self, fields: FieldSet) -> Part<'a> {
        let Some(first) = self.peek() else { return Err(self.input.error()) };
        let second = self.input.rest().get(1).copied().unwrap_or(b' ');
        match first {
            b'-' | b'~' if first == b'~' || !second.is_ascii_digit() => {
                self.input.take(1);
                // As in Redis, a negated word rules out only itself, and not its other forms.
                let was_verbatim = self.grammar.is_verbatim;
                self.grammar.is_verbatim |= first == b'-';
                let inner = if self.is_first_dialect() {
                    self.expression(fields)
                } else {
                    self.part(fields)
                };
                self.grammar.is_verbatim = was_verbatim;
                Ok(inner?.map(Box::new).map(if first == b'-' { Node::Not } else { Node::Optional }))
            }
            b'(' => {
                self.input.take(1);
                let inner = self.expression(fields)?;
                self.peek();
                self.input.expect(")").map(|()| inner)
            }
            b'@' => self.field_clause(fields),
            b'"' => self.phrase(fields),
            b'\'' if !self.is_first_dialect() && self.input.clone().quoted().is_ok() => {
                self.phrase(fields)
            }
            b'\'' => {
                self.input.take(1);
                Ok(None)
            }
            b'*' if !is_in_word(second) && !b"\\$".contains(&second) => {
                self.input.take(1);
                Ok(Some(Node::Everything))
            }
            _ => {
                let mut ahead = self.input;
                if !self.is_first_dialect() && ahead.eat_keyword("ismissing") && ahead.eat("(") {
                    self.input = ahead;
                    return self.missing().map(Some);
                }
                Ok(self.word()?.map(|word| Node::Word { word, fields }))
            }
        }
    }

    fn is_stop_word(&self, word: &[u8]) -> bool {
        !self.grammar.keeps_stop_words && self.grammar.schema.stop_words.contains(word)
    }

    fn word(&mut self) -> Result<Option<Word<'a>>> {
        if let Some(pattern) = self.wildcard()? {
            return Ok(Some(Word::Wildcard(lowercase(pattern))));
        }
        let distance = (0..3).take_while(|_| self.input.eat("%")).count();
        let is_suffix = self.input.eat("*");
        let text = self.term()?;
        if distance > 0 {
            (0..distance).try_for_each(|_| self.input.expect("%"))?;
            return Ok(Some(Word::Fuzzy(text, distance)));
        }
        Ok(match (is_suffix, self.input.eat_adjacent("*")) {
            (true, true) => Some(Word::Infix(text)),
            (true, false) => Some(Word::Suffix(text)),
            (false, true) => Some(Word::Prefix(text)),
            _ if self.is_stop_word(&text) => None,
            _ if self.grammar.is_verbatim => Some(Word::Exact(text)),
            _ => Some(Word::Expanded(text)),
        })
    }

    /// The pattern of `w'pattern'`.
    pub fn wildcard(&mut self) -> Result<Option<&'a [u8]>> {
        let mut ahead = self.input;
        if self.is_first_dialect() || !ahead.eat("w") || !ahead.rest().starts_with(b"'") {
            return Ok(None);
        }
        let Ok(Some(pattern)) = ahead.quoted() else { return Ok(None) };
        self.input = ahead;
        pattern.strip_prefix(b"$").map_or(Ok(pattern), |it| self.grammar.parameter(it)).map(Some)
    }

    fn term(&mut self) -> Result<Bytes<'a>> {
        if let Some(value) = self.parameter()? {
            return Ok(lowercase(value));
        }
        // A document's numbers lose their signs, as its words lose any punctuation.
        self.input.eat("-");
        self.input.word().map(term)
    }

    /// The value of `$name`.
    pub fn parameter(&mut self) -> Result<Option<&'a [u8]>> {
        if self.is_first_dialect() || !self.input.eat("$") {
            return Ok(None);
        }
        self.grammar.parameter(&unescape(self.input.word()?)).map(Some)
    }

    fn phrase(&mut self, fields: FieldSet) -> Part<'a> {
        let text = self.input.quoted()?.unwrap_or_default();
        let exact = |word| Node::Word { word: Word::Exact(word), fields };
        if text.is_empty() {
            self.require_empty(
                self.grammar.schema.texts_where(|it| it.has(option::INDEXEMPTY)) & fields != 0,
            )?;
            return Ok(Some(exact(text.into())));
        }
        let mut parts = Vec::new();
        for word in words(text).map(|word| term(&text[word])) {
            self.input.count_part()?;
            parts.extend((!self.is_stop_word(&word)).then(|| exact(word)));
        }
        Ok(Some(if parts.is_empty() { Node::Nothing } else { Node::All(parts, Spacing::PHRASE) }))
    }

    pub fn require_empty(&self, is_indexed: bool) -> Result {
        if !is_indexed {
            refuse!(
                "Use `INDEXEMPTY` in field creation in order to index and query for empty strings"
            );
        }
        Ok(())
    }
}
