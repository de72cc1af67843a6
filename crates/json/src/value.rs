//! Reading the values in a document.

use std::fmt;

use crate::cbor;
use crate::error::Error;
use crate::node::{Large, NodeRef};
use crate::packed::{Shape, Token};
use crate::print::{Printer, Style};

/// A value in a document. Equality ignores the order of members, and tells `1` from `1.0`.
#[derive(Clone, Copy)]
pub struct Value<'a>(pub(crate) NodeRef<'a>);

/// What a [`Value`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View<'a> {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    /// A finite number that was written with a fraction or an exponent, or is too large otherwise.
    Float(f64),
    /// A string.
    String(&'a str),
    /// An array.
    Array(Array<'a>),
    /// An object.
    Object(Object<'a>),
}

/// An array in a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Array<'a>(Value<'a>);

/// An object in a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Object<'a>(Value<'a>);

fn utf8(text: &[u8]) -> &str {
    str::from_utf8(text).expect("a document's strings are UTF-8")
}

impl<'a> Value<'a> {
    /// Its type and content.
    #[inline]
    pub fn view(self) -> View<'a> {
        if let NodeRef::Large(large) = self.0
            && let Large::String(text) = &**large
        {
            return View::String(text);
        }
        match self.0.token() {
            Token::Null => View::Null,
            Token::Bool(value) => View::Bool(value),
            Token::Int(number) => View::Int(number),
            Token::UInt(number) => View::UInt(number),
            Token::String { text, .. } => View::String(utf8(text)),
            Token::Container(Shape::Array, _) => View::Array(Array(self)),
            Token::Container(Shape::Object, _) => View::Object(Object(self)),
            float => View::Float(float.float().unwrap_or_default()),
        }
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        matches!(self.0.token(), Token::Null)
    }

    /// The boolean, if it is one.
    pub fn as_bool(self) -> Option<bool> {
        if let Token::Bool(value) = self.0.token() { Some(value) } else { None }
    }

    /// The nearest float, if it is any number.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match self.0.token() {
            Token::Int(number) => Some(number as f64),
            Token::UInt(number) => Some(number as f64),
            other => other.float(),
        }
    }

    /// The string, if it is one.
    pub fn as_str(self) -> Option<&'a str> {
        if let View::String(text) = self.view() { Some(text) } else { None }
    }

    /// The array, if it is one.
    pub fn as_array(self) -> Option<Array<'a>> {
        (self.0.shape() == Some(Shape::Array)).then_some(Array(self))
    }

    /// The object, if it is one.
    pub fn as_object(self) -> Option<Object<'a>> {
        (self.0.shape() == Some(Shape::Object)).then_some(Object(self))
    }

    /// The bytes that it takes in its document.
    pub fn stored_bytes(self) -> usize {
        self.0.weight()
    }

    /// Appends it as JSON with no white space.
    pub fn write(self, out: &mut Vec<u8>) {
        let outcome = self.print(&mut Printer::new(out, Style::default(), usize::MAX));
        outcome.expect("there is no limit to pass");
    }

    /// Prints it.
    ///
    /// # Errors
    /// If the printer's limit is passed.
    pub fn print(self, printer: &mut Printer<'_>) -> Result<(), Error> {
        printer.node(self.0)
    }

    /// Appends it as CBOR, which unlike text keeps the precision of a rounded array.
    pub fn write_cbor(self, out: &mut Vec<u8>) {
        cbor::encode(self.0, out);
    }

    /// Whether it is or holds an array that was rounded to a narrow precision.
    pub fn has_rounded_array(self) -> bool {
        let is_rounded = self.as_array().is_some() && self.0.precision().is_some();
        is_rounded || self.0.entries().any(|(_, value)| Self(value).has_rounded_array())
    }
}

impl<'a> Array<'a> {
    /// The number of elements.
    pub fn len(self) -> usize {
        self.0.0.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(self) -> bool {
        self.iter().next().is_none()
    }

    /// The element at `index`.
    pub fn get(self, index: usize) -> Option<Value<'a>> {
        self.iter_from(index).next()
    }

    /// The elements.
    pub fn iter(self) -> impl Iterator<Item = Value<'a>> + Clone {
        self.0.0.entries().map(|(_, value)| Value(value))
    }

    /// The elements from `index` on.
    pub fn iter_from(self, index: usize) -> impl Iterator<Item = Value<'a>> + Clone {
        self.0.0.entries_from(index).map(|(_, value)| Value(value))
    }
}

impl<'a> Object<'a> {
    /// The number of members.
    pub fn len(self) -> usize {
        self.0.0.len()
    }

    /// Whether it has no members.
    pub fn is_empty(self) -> bool {
        self.0.0.entries().next().is_none()
    }

    /// The value of the member called `name`.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        Some(Value(self.0.0.member(name.as_bytes())?.1))
    }

    /// The names and values, in order.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
        self.0.0.entries().map(|(name, value)| (utf8(name.text()), Value(value)))
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.view(), other.view()) {
            (View::Array(left), View::Array(right)) => left.iter().eq(right.iter()),
            (View::Object(left), View::Object(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(name, value)| right.get(name) == Some(value))
            }
            (left, right) => left == right,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        formatter.write_str(utf8(&text))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
