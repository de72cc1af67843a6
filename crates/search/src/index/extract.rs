//! Reading a field's values from a document. It all comes before any change to the index, so that
//! a document with one bad value is left out whole.

use std::borrow::Cow;

use redkite_json::View;
use redkite_pages::Arc;
use smallvec::{SmallVec, smallvec};

use crate::args::number;
use crate::error::{refusal, refuse, shown};
use crate::geometry::{Point, Shape};
use crate::schema::{Field, Kind, Vector};
use crate::{Content, Result};

pub(crate) type Few<T> = SmallVec<[T; 1]>;

pub(crate) enum Values<'a> {
    Missing,
    /// Texts, tags not yet split, or the blobs of vectors.
    Strings(Few<Cow<'a, [u8]>>),
    Numbers(Few<f64>),
    Points(Few<Point>),
    Shape(Arc<Shape>),
}

impl<'a> Values<'a> {
    pub fn of(field: &Field, content: Content<'a>) -> Result<Self> {
        match content {
            Content::Hash(hash) => match hash.get(&field.location.identifier) {
                Some(value) => Self::from_strings(field, smallvec![value]),
                None => Ok(Self::Missing),
            },
            Content::Json(root) => Self::from_json(field, field.location.select(root)?),
        }
    }

    pub fn strings(&self) -> &[Cow<'a, [u8]>] {
        if let Self::Strings(strings) = self { strings } else { &[] }
    }

    fn from_strings(field: &Field, strings: Few<Cow<'a, [u8]>>) -> Result<Self> {
        let invalid = |what, text: &[u8]| refusal!("Invalid {what}: '{}'", shown(text));
        Ok(match (field.kind, &strings[..]) {
            (Kind::Numeric, [text]) => Self::Numbers(smallvec![
                number(text).ok_or_else(|| invalid("numeric value", text))?
            ]),
            (Kind::Geo, _) => {
                let point =
                    |text: &Cow<_>| Point::parse(text).ok_or_else(|| invalid("geo string", text));
                Self::Points(strings.iter().map(point).collect::<Result<_>>()?)
            }
            (Kind::Shape { .. }, [text]) => Self::Shape(Arc::new(Shape::parse(text)?)),
            (Kind::Shape { .. }, _) => refuse!("A GEOSHAPE field takes one value"),
            (Kind::Vector(vector), [blob]) if blob.len() != vector.blob_len() => refuse!(
                "Could not add vector with blob size {} (expected size {})",
                blob.len(),
                vector.blob_len()
            ),
            _ => Self::Strings(strings),
        })
    }

    fn from_json(field: &Field, mut matches: Vec<redkite_json::Value<'a>>) -> Result<Self> {
        if matches.is_empty() {
            return Ok(Self::Missing);
        }
        matches.retain(|value| !value.is_null());
        if let Kind::Vector(vector) = field.kind {
            let blobs = matches.into_iter().map(|value| blob(vector, value).map(Cow::Owned));
            return blobs.collect::<Result<_>>().map(Self::Strings);
        }
        if let [only] = matches[..]
            && let Some(array) = only.as_array()
        {
            matches = array.iter().filter(|value| !value.is_null()).collect();
        }
        let wrong_type = || refusal!("Invalid JSON type for {} field", field.kind.name());
        if let Kind::Numeric = field.kind {
            let numbers = matches.iter().map(|value| value.as_f64().ok_or_else(wrong_type));
            return numbers.collect::<Result<_>>().map(Self::Numbers);
        }
        let strings = matches.into_iter().map(|value| match (value.view(), field.kind) {
            (View::String(text), _) => Ok(text),
            (View::Bool(is_true), Kind::Tag { .. }) => Ok(if is_true { "true" } else { "false" }),
            _ => Err(wrong_type()),
        });
        let strings: Few<_> =
            strings.map(|text| Ok(text?.as_bytes().into())).collect::<Result<_>>()?;
        if strings.is_empty() {
            Ok(Self::Strings(strings))
        } else {
            Self::from_strings(field, strings)
        }
    }
}

fn blob(vector: Vector, value: redkite_json::Value<'_>) -> Result<Vec<u8>> {
    let numbers: Option<Vec<_>> =
        value.as_array().and_then(|array| array.iter().map(|item| item.as_f64()).collect());
    match numbers {
        Some(numbers) if numbers.len() == vector.dimensions => Ok(vector.element.encode(numbers)),
        _ => refuse!("Invalid vector: expected an array of {} numbers", vector.dimensions),
    }
}
