//! A cursor over a command's arguments.

use std::str::FromStr;

use redkite_protocol::Request;

use crate::Result;
use crate::error::{refusal, refuse, shown};

#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    rest: Request<'a>,
}

impl<'a> Args<'a> {
    pub fn new(rest: Request<'a>) -> Self {
        Self { rest }
    }

    pub fn len(&self) -> usize {
        self.rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Option<&'a [u8]> {
        self.rest.get(0)
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.peek().is_some_and(|next| is(next, keyword)) && self.next().is_some()
    }

    /// The next argument, and the same in upper case, for a `match`.
    pub fn keyword(&mut self) -> Option<(&'a [u8], String)> {
        let word = self.next()?;
        Some((word, shown(word).to_string().to_ascii_uppercase()))
    }

    /// The value of `option`.
    pub fn bytes(&mut self, option: &str) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| {
            refusal!("Bad arguments for {option}: Expected an argument, but none provided")
        })
    }

    pub fn parsed<T: FromStr>(&mut self, option: &str) -> Result<T> {
        parse(self.bytes(option)?).ok_or_else(|| {
            refusal!("Bad arguments for {option}: Could not convert argument to expected type")
        })
    }

    /// A finite number that is not negative.
    pub fn amount(&mut self, option: &str) -> Result<f64> {
        match self.parsed(option)? {
            amount @ 0.0..=f64::MAX => Ok(amount),
            _ => refuse!("Bad arguments for {option}: Value is outside acceptable bounds"),
        }
    }

    /// A count, and that many arguments.
    pub fn counted(&mut self, option: &str) -> Result<Self> {
        let count = self.parsed(option)?;
        if count > self.len() {
            refuse!("Bad arguments for {option}: Expected an argument, but none provided");
        }
        let taken = self.rest.take(count);
        self.rest = self.rest.skip(count);
        Ok(Self::new(taken))
    }

    pub fn finish(mut self) -> Result {
        self.next().map_or(Ok(()), |extra| Err(unknown(extra)))
    }
}

impl<'a> Iterator for Args<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let next = self.peek()?;
        self.rest = self.rest.skip(1);
        Some(next)
    }
}

pub(crate) fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

pub(crate) fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// A number, which may be infinite.
pub(crate) fn number(text: &[u8]) -> Option<f64> {
    parse(text.trim_ascii()).filter(|number: &f64| !number.is_nan())
}

/// The choice that `word` names.
pub(crate) fn choose<T: Copy>(word: &[u8], choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| is(word, name)).map(|&(_, choice)| choice)
}

/// The name of one of `choices`.
pub(crate) fn name_of<T: PartialEq>(choice: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, it)| *it == choice).map_or("", |&(name, _)| name)
}

pub(crate) fn unknown(argument: &[u8]) -> crate::Error {
    refusal!("Unknown argument `{}`", shown(argument))
}
