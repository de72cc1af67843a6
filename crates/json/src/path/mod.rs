//! JSONPath as Redis has it, which is older than RFC 9535 and differs from it in places.

mod parser;
mod pattern;
mod syntax;
mod walk;

use self::syntax::Step;
use self::walk::walk;
use crate::error::Error;
use crate::location::Location;
use crate::value::Value;

/// A query for values in a document.
///
/// Evaluating one takes time in proportion to the document at worst: a path that would need more
/// fails with [`Error::TooCostly`].
#[derive(Clone, Debug)]
pub struct Path {
    steps: Vec<Step>,
    is_legacy: bool,
}

impl Path {
    /// Parses JSONPath, such as `$.a[0]`, or a legacy path, such as `.a[0]`, `a[0]` or `.`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let is_legacy = Self::is_legacy_text(text.as_bytes());
        let steps = match text {
            "$" | "." => Vec::new(),
            _ if !is_legacy => parser::parse(&text[1..])?,
            _ if text.starts_with('.') => parser::parse(text)?,
            _ => parser::parse(&format!(".{text}"))?,
        };
        Ok(Self { steps, is_legacy })
    }

    /// Whether `text`, well-formed or not, is in the legacy dialect.
    pub fn is_legacy_text(text: &[u8]) -> bool {
        !matches!(text, [b'$'] | [b'$', b'.' | b'[', ..])
    }

    /// Whether it was written in the legacy dialect, whose callers expect one value and no list.
    pub fn is_legacy(&self) -> bool {
        self.is_legacy
    }

    /// Whether it names the whole document.
    pub fn is_root(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether each step is one name or one index, so that at most one value matches.
    pub fn is_single(&self) -> bool {
        self.steps.iter().all(|step| match step {
            Step::Name(_) => true,
            Step::Indexes(indexes) => indexes.len() == 1,
            _ => false,
        })
    }

    /// If the last step is one name: the path without it, and the name.
    pub fn split_name(&self) -> Option<(Self, &str)> {
        let (Step::Name(name), parent) = self.steps.split_last()? else { return None };
        Some((Self { steps: parent.to_vec(), is_legacy: self.is_legacy }, name))
    }

    /// The values that match.
    pub fn select<'a>(&self, root: Value<'a>) -> Result<Vec<Value<'a>>, Error> {
        let mut values = Vec::new();
        walk(&self.steps, root, |value, _| values.push(value)).map(|()| values)
    }

    /// Where the values that match are, in the same order.
    pub fn locate(&self, root: Value<'_>) -> Result<Vec<Location>, Error> {
        let mut locations = Vec::new();
        walk(&self.steps, root, |_, trail| locations.push(trail.location())).map(|()| locations)
    }
}
