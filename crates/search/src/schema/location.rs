//! Where a value is in a document, and reading it for a result.

use redkite_json::{Path, View};

use crate::error::{refusal, shown};
use crate::value::Value;
use crate::{Content, Result};

/// A hash's field, or a path into JSON.
#[derive(Clone)]
pub(crate) struct Location {
    pub identifier: Box<[u8]>,
    pub path: Option<Path>,
}

impl Location {
    pub fn new(identifier: &[u8], is_json: bool) -> Result<Self> {
        let path = is_json.then(|| Path::parse(&String::from_utf8_lossy(identifier))).transpose();
        let path =
            path.map_err(|error| refusal!("Invalid JSONPath '{}': {error}", shown(identifier)))?;
        Ok(Self { identifier: identifier.into(), path })
    }

    pub fn select<'a>(
        &self,
        root: redkite_json::Value<'a>,
    ) -> Result<Vec<redkite_json::Value<'a>>> {
        let Some(path) = &self.path else { return Ok(Vec::new()) };
        path.select(root).map_err(|error| refusal!("{error}"))
    }

    /// The value there. In JSON that is the first match, or if `lists_matches`, the text of an array
    /// of them all.
    pub fn read(&self, content: Content<'_>, lists_matches: bool) -> Value {
        let root = match content {
            Content::Hash(hash) => {
                return hash.get(&self.identifier).map_or(Value::Absent, Value::text);
            }
            Content::Json(root) => root,
        };
        let matches = self.select(root).unwrap_or_default();
        let Some(first) = matches.first() else { return Value::Absent };
        let mut text = Vec::new();
        match first.view() {
            _ if lists_matches => {
                for value in &matches {
                    text.push(if text.is_empty() { b'[' } else { b',' });
                    value.write(&mut text);
                }
                text.push(b']');
            }
            View::Null => return Value::Null,
            View::Bool(is_true) => return is_true.into(),
            View::String(string) => return Value::text(string),
            _ => match first.as_f64() {
                Some(number) => return Value::Number(number),
                None => first.write(&mut text),
            },
        }
        Value::text(text)
    }
}
