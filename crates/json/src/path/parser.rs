//! Redis's grammar of JSONPath. Spaces may come between any two tokens.
//!
//! ```text
//! steps     = (".." selector | "." selector | bracket)*
//! selector  = name | "*" | bracket
//! bracket   = "[" ("*" | strings | integers | slice | "?" any) "]"
//! any       = all ("||" all)*
//! all       = test ("&&" test)*
//! test      = "(" any ")" | operand (comparison operand)?
//! operand   = number | string | "true" | "false" | "null" | ("@" | "$") name? steps
//! ```

use super::syntax::{Comparison, Condition, Operand, Step};
use crate::document::Document;
use crate::error::Error;

/// How deep filters and parentheses may nest.
const MAX_NESTING: usize = 64;

const A_NAME: &str = "<string>, '*'";
const A_BRACKET: &str = "'<string>[,<string>,...]', '<number>', ['start:end:steps'], '*'";
const A_SLICE: &str = "['start:end:steps']";
const A_TEST: &str = "single_filter";
const A_CONNECTIVE: &str = "and, or";
const AN_OPERAND: &str = "decimal, from_current, from_root, number, string, boolean, null";

const COMPARISONS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
    ("=~", Comparison::Matches),
];

type Parsed<T> = Result<T, Error>;

/// Parses what follows a path's `$`.
pub(super) fn parse(text: &str) -> Parsed<Vec<Step>> {
    let mut parser = Parser { rest: text, end: text.len() + 1, nesting: 0 };
    let steps = parser.steps(Vec::with_capacity(4))?;
    if parser.rest.is_empty() { Ok(steps) } else { Err(parser.expected("EOI, '..'")) }
}

struct Parser<'a> {
    rest: &'a str,
    /// The position of the text's end.
    end: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, expected: &'static str) -> Error {
        Error::Path { position: self.end - self.rest.len(), expected }
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches(' ');
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_spaces();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str, expected: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(expected)) }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn steps(&mut self, mut steps: Vec<Step>) -> Parsed<Vec<Step>> {
        loop {
            if self.eat("..") {
                steps.push(Step::Descend);
            } else if !self.eat(".") && !self.rest.starts_with('[') {
                return Ok(steps);
            }
            steps.push(if self.eat("[") {
                self.bracket()?
            } else {
                self.bare_selector().ok_or_else(|| self.expected(A_NAME))?
            });
        }
    }

    fn bare_selector(&mut self) -> Option<Step> {
        if self.eat("*") {
            return Some(Step::Wildcard);
        }
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-$#%+/:^`~".contains(byte);
        let len = self.rest.bytes().take_while(is_name).count();
        (len > 0).then(|| Step::Name(self.take(len).to_owned()))
    }

    fn bracket(&mut self) -> Parsed<Step> {
        let (step, expected) = if self.eat("*") {
            (Step::Wildcard, A_BRACKET)
        } else if self.eat("?") {
            (Step::Filter(self.any()?), A_CONNECTIVE)
        } else if let Some(name) = self.string() {
            let mut names = self.list(name, Self::string, "<string>")?;
            let is_one = names.len() == 1;
            (if is_one { Step::Name(names.remove(0)) } else { Step::Names(names) }, A_BRACKET)
        } else {
            let start = self.integer();
            if self.eat(":") {
                (self.slice(start)?, A_SLICE)
            } else {
                let first = start.ok_or_else(|| self.expected(A_BRACKET))?;
                (Step::Indexes(self.list(first, Self::integer, "'<number>'")?), A_SLICE)
            }
        };
        self.require("]", expected).map(|()| step)
    }

    fn list<T>(
        &mut self,
        first: T,
        next: fn(&mut Self) -> Option<T>,
        expected: &'static str,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![first];
        while self.eat(",") {
            items.push(next(self).ok_or_else(|| self.expected(expected))?);
        }
        Ok(items)
    }

    fn slice(&mut self, start: Option<i64>) -> Parsed<Step> {
        let end = self.integer();
        let mut stride = 1;
        if self.eat(":") {
            self.skip_spaces();
            let refusal = self.expected("pos_number");
            stride = self.integer().unwrap_or(1);
            (stride > 0).then_some(()).ok_or(refusal)?;
        }
        Ok(Step::Slice { start, end, stride: stride as usize })
    }

    /// The length of the integer that comes next, which has no leading zero.
    fn integer_len(&mut self) -> Option<usize> {
        self.skip_spaces();
        let sign = usize::from(self.rest.starts_with('-'));
        let digits = &self.rest[sign..];
        let len = digits.bytes().take_while(u8::is_ascii_digit).count();
        (len > 0).then(|| sign + if digits.starts_with('0') { 1 } else { len })
    }

    fn integer(&mut self) -> Option<i64> {
        let len = self.integer_len()?;
        let text = self.take(len);
        Some(text.parse().unwrap_or(if text.starts_with('-') { i64::MIN } else { i64::MAX }))
    }

    fn number(&mut self) -> Option<Document> {
        let whole = self.integer_len()?;
        let fraction = self.rest[whole..].strip_prefix('.').unwrap_or_default();
        let places = fraction.bytes().take_while(u8::is_ascii_digit).count();
        let text = self.take(if places > 0 { whole + 1 + places } else { whole });
        let float = || Document::from_f64(text.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX));
        text.parse::<i64>().ok().map(Document::from).or_else(float)
    }

    /// A quoted string, in which only its own quote and the backslash are escaped.
    fn string(&mut self) -> Option<String> {
        self.skip_spaces();
        let mut characters = self.rest.chars();
        let quote = characters.next().filter(|quote| matches!(quote, '"' | '\''))?;
        let mut text = String::new();
        loop {
            match characters.next()? {
                '\\' => text.push(characters.next().filter(|&next| next == quote || next == '\\')?),
                end if end == quote => break,
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    fn any(&mut self) -> Parsed<Condition> {
        if self.nesting == MAX_NESTING {
            return Err(self.expected("a filter that is nested less deeply"));
        }
        self.nesting += 1;
        let all = |parser: &mut Self| parser.joined("&&", Self::test, Condition::All);
        let condition = self.joined("||", all, Condition::Any);
        self.nesting -= 1;
        condition
    }

    fn joined(
        &mut self,
        connective: &str,
        part: fn(&mut Self) -> Parsed<Condition>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Parsed<Condition> {
        let mut parts = vec![part(self)?];
        while self.eat(connective) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn test(&mut self) -> Parsed<Condition> {
        if self.eat("(") {
            let inner = self.any()?;
            return self.require(")", A_CONNECTIVE).map(|()| inner);
        }
        let left = self.operand(A_TEST)?;
        Ok(match COMPARISONS.iter().find(|(token, _)| self.eat(token)) {
            Some(&(_, how)) => Condition::Compare(left, how, self.operand(AN_OPERAND)?),
            None => Condition::Exists(left),
        })
    }

    fn operand(&mut self, expected: &'static str) -> Parsed<Operand> {
        let is_current = self.eat("@");
        if is_current || self.eat("$") {
            let first = Vec::from_iter(self.bare_selector());
            let steps = self.steps(first)?;
            return Ok(if is_current { Operand::Current(steps) } else { Operand::Root(steps) });
        }
        let literal = (self.number())
            .or_else(|| self.string().map(|text| text.as_str().into()))
            .or_else(|| self.eat("true").then(|| true.into()))
            .or_else(|| self.eat("false").then(|| false.into()))
            .or_else(|| self.eat("null").then(Document::default));
        literal.map(Operand::Literal).ok_or_else(|| self.expected(expected))
    }
}
