//! Conditions on a member's attributes, in the language of `VSIM ... FILTER`.

mod evaluate;
mod parse;
mod term;

use redkite_json::Document;

use self::term::Term;
use crate::error::Error;

/// A condition on the top-level fields of a JSON object, such as `.year > 1980 and "a" in .tags`.
#[derive(Clone, Debug)]
pub struct Filter {
    /// In postfix order, so that nothing recurses.
    terms: Vec<Term>,
}

impl Filter {
    /// Parses an expression.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        parse::parse(text)
            .map(|terms| Self { terms })
            .map_err(|position| Error::Filter { position })
    }

    /// Whether `attributes` satisfy it. They do not if they lack any field that it names.
    pub fn passes(&self, attributes: &[u8]) -> bool {
        let document = Document::parse(attributes).ok();
        let fields = document.as_ref().and_then(|document| document.root().as_object());
        evaluate::evaluate(&self.terms, fields).unwrap_or(false)
    }
}
