//! From infix text to postfix terms, with a stack of the operators that wait.

use super::term::{Operator, Term};

/// The most terms in an expression, a list's items included. Each is paid for by every member.
const MAX_TERMS: usize = 1 << 14;

/// Longer spellings come before their prefixes.
const OPERATORS: [(&[u8], Operator); 17] = [
    (b"||", Operator::Or),
    (b"or", Operator::Or),
    (b"&&", Operator::And),
    (b"and", Operator::And),
    (b"==", Operator::Equal),
    (b"!=", Operator::NotEqual),
    (b"<=", Operator::LessOrEqual),
    (b"<", Operator::Less),
    (b">=", Operator::GreaterOrEqual),
    (b">", Operator::Greater),
    (b"in", Operator::In),
    (b"+", Operator::Add),
    (b"-", Operator::Subtract),
    (b"**", Operator::Power),
    (b"*", Operator::Multiply),
    (b"/", Operator::Divide),
    (b"%", Operator::Remainder),
];

/// The terms, or the position to report.
pub(super) fn parse(text: &[u8]) -> Result<Vec<Term>, usize> {
    let mut parser = Parser { rest: text, room: MAX_TERMS, position: None };
    parser.expression().ok_or(parser.position.map_or(0, |left| text.len() - left))
}

struct Parser<'a> {
    rest: &'a [u8],
    room: usize,
    /// How much was left at a token that is none of the language's.
    position: Option<usize>,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Option<Vec<Term>> {
        // `None` is an open parenthesis.
        let (mut terms, mut waiting) = (Vec::new(), Vec::<Option<Term>>::new());
        loop {
            self.room = self.room.checked_sub(1)?;
            if self.eat(b"(") {
                waiting.push(None);
                continue;
            }
            if self.eat(b"!") || self.eat(b"not") {
                waiting.push(Some(Term::Not));
                continue;
            }
            terms.push(self.operand()?);
            while self.eat(b")") {
                while let Some(operator) = waiting.pop()? {
                    terms.push(operator);
                }
            }
            if self.rest.is_empty() {
                let rest = waiting.into_iter().rev().collect::<Option<Vec<_>>>()?;
                return Some([terms, rest].concat());
            }
            let Some(&(_, operator)) = OPERATORS.iter().find(|(token, _)| self.eat(token)) else {
                return self.unknown_token();
            };
            let floor = Term::Binary(operator).precedence() + u8::from(operator == Operator::Power);
            while let Some(earlier) =
                waiting.pop_if(|top| top.as_ref().is_some_and(|top| top.precedence() >= floor))
            {
                terms.extend(earlier);
            }
            waiting.push(Some(Term::Binary(operator)));
        }
    }

    /// Fails, and notes the place unless a sound token is merely out of place there.
    fn unknown_token<T>(&mut self) -> Option<T> {
        let is_sound = |byte: &u8| byte.is_ascii_digit() || b".\"'[()-+*/%<>!".contains(byte);
        self.position = self.rest.first().filter(|byte| !is_sound(byte)).map(|_| self.rest.len());
        None
    }

    /// A word must end where `token` does.
    fn eat(&mut self, token: &[u8]) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let is_word = token[0].is_ascii_alphabetic();
        let goes_on = |rest: &[u8]| is_word && rest.first().is_some_and(u8::is_ascii_alphabetic);
        let rest = self.rest.strip_prefix(token).filter(|rest| !goes_on(rest));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut belongs: impl FnMut(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take_while(|&&byte| belongs(byte)).count();
        self.rest.split_off(..len).unwrap_or_default()
    }

    fn operand(&mut self) -> Option<Term> {
        if self.eat(b".") {
            let name =
                self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            return Some(Term::Field(String::from_utf8_lossy(name).into_owned()));
        }
        if !self.eat(b"[") {
            return self.literal();
        }
        let mut items = Vec::new();
        while !self.eat(b"]") {
            self.room = self.room.checked_sub(1)?;
            let left = self.rest.len();
            let item = self.literal().or_else(|| self.fail_at(left))?;
            items.push(item);
            if !self.eat(b",") && !self.rest.starts_with(b"]") {
                return self.fail_at(self.rest.len());
            }
        }
        Some(Term::List(items))
    }

    fn fail_at<T>(&mut self, left: usize) -> Option<T> {
        self.position = Some(left);
        None
    }

    fn literal(&mut self) -> Option<Term> {
        let words = [
            (&b"null"[..], Term::Null),
            (b"true", Term::Number(1.0)),
            (b"false", Term::Number(0.0)),
        ];
        if let Some((_, term)) = words.into_iter().find(|(word, _)| self.eat(word)) {
            return Some(term);
        }
        match *self.rest {
            [quote @ (b'"' | b'\''), ..] => self.text(quote),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                let mut previous = b'e';
                let digits = self.take_while(|byte| {
                    let is_sign = b"+-".contains(&byte) && previous.eq_ignore_ascii_case(&b'e');
                    previous = byte;
                    is_sign || byte.is_ascii_digit() || b".eE".contains(&byte)
                });
                str::from_utf8(digits).ok()?.parse().ok().map(Term::Number)
            }
            _ => self.unknown_token(),
        }
    }

    /// A backslash keeps a quote from ending the text, and is itself kept, as in Redis.
    fn text(&mut self, quote: u8) -> Option<Term> {
        self.rest.split_off_first();
        let mut is_escaped = false;
        let text = self.take_while(|byte| {
            let belongs = is_escaped || byte != quote;
            is_escaped = !is_escaped && byte == b'\\';
            belongs
        });
        self.rest.split_off_first().map(|_| Term::Text(text.to_vec()))
    }
}
