//! A document, and the edits that it offers.

use std::fmt;
use std::ops::Range;

use redkite_pages::Structure;

use crate::error::{Error, MAX_DEPTH};
use crate::location::Location;
use crate::node::{Node, NodeRef};
use crate::packed::{self, FALSE, Shape, TRUE};
use crate::precision::Precision;
use crate::run::Linked;
use crate::value::Value;
use crate::{cbor, parse};

/// A JSON value that owns its memory. A clone copies at most 4 KB, and shares the rest.
///
/// An edit that fails changes nothing. It fails with [`Error::NoSuchPlace`] if its location does
/// not hold what it needs, and with [`Error::TooDeep`] if it would pass [`MAX_DEPTH`].
#[derive(Clone)]
pub struct Document(Node);

impl Document {
    /// Reads JSON text. Of members with one name, the first gives the place and the last the value.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        parse::parse(text, None).map(Self)
    }

    /// Reads JSON text, and rounds its arrays of numbers to floats of `precision`.
    pub fn parse_rounding(text: &[u8], precision: Precision) -> Result<Self, Error> {
        parse::parse(text, Some(precision)).map(Self)
    }

    /// Reads CBOR of definite lengths, whose keys are text.
    pub fn from_cbor(bytes: &[u8]) -> Result<Self, Error> {
        cbor::decode(bytes).map(Self)
    }

    /// A float, if it is finite.
    pub fn from_f64(number: f64) -> Option<Self> {
        number.is_finite().then(|| Self(Node::packing(|out| packed::put_float(out, number))))
    }

    /// The whole value.
    #[inline]
    pub fn root(&self) -> Value<'_> {
        Value(self.0.as_ref())
    }

    /// The value at `location`.
    pub fn get(&self, location: &Location) -> Option<Value<'_>> {
        self.0.as_ref().descendant(&location.0).map(Value)
    }

    /// Puts `value` in place of the one at `location`.
    pub fn replace(&mut self, location: &Location, value: Self) -> Result<(), Error> {
        self.get(location).ok_or(Error::NoSuchPlace)?;
        check_depth(location.depth(), value.0.as_ref())?;
        self.0.edit(&location.0, |node| *node = value.0);
        Ok(())
    }

    /// Sets a member of the object at `location`. A new one goes last.
    pub fn set_member(&mut self, object: &Location, name: &str, value: Self) -> Result<(), Error> {
        self.get(object).and_then(Value::as_object).ok_or(Error::NoSuchPlace)?;
        check_depth(object.depth() + 1, value.0.as_ref())?;
        self.0.edit(&object.0, |node| node.edit_member(name, |member| *member = value.0));
        Ok(())
    }

    /// Applies a merge patch (RFC 7396) to the value at `location`.
    pub fn merge(&mut self, location: &Location, patch: Value<'_>) -> Result<(), Error> {
        self.get(location).ok_or(Error::NoSuchPlace)?;
        check_depth(location.depth(), patch.0)?;
        self.0.edit(&location.0, |node| node.merge(patch.0));
        Ok(())
    }

    /// Puts `values` in place of a range of an array's elements. Either may be empty.
    pub fn splice(
        &mut self,
        array: &Location,
        range: Range<usize>,
        values: &[Self],
    ) -> Result<(), Error> {
        let elements = self.get(array).and_then(Value::as_array);
        let is_inside = elements.is_some_and(|all| range.start.max(range.end) <= all.len());
        is_inside.then_some(()).ok_or(Error::NoSuchPlace)?;
        values.iter().try_for_each(|value| check_depth(array.depth() + 1, value.0.as_ref()))?;
        self.0.edit(&array.0, |node| {
            node.remove(range.clone());
            (range.start..).zip(values).for_each(|(at, value)| node.insert(at, value.0.clone()));
        });
        Ok(())
    }

    /// Appends to the string at `location`.
    pub fn push_str(&mut self, location: &Location, tail: &str) -> Result<(), Error> {
        self.get(location).and_then(Value::as_str).ok_or(Error::NoSuchPlace)?;
        self.0.edit(&location.0, |node| node.push_str(tail));
        Ok(())
    }

    /// Empties the array or object at `location`.
    pub fn clear(&mut self, location: &Location) -> Result<(), Error> {
        let shape = self.get(location).and_then(|value| value.0.shape());
        self.replace(location, Self(Node::container(shape.ok_or(Error::NoSuchPlace)?, &[])))
    }

    /// Removes values from their containers, and counts those that were not inside another of them.
    ///
    /// An object's last member takes the place of one that is removed, as in Redis.
    pub fn remove(&mut self, mut locations: Vec<Location>) -> usize {
        locations.retain(|location| location.depth() > 0 && self.get(location).is_some());
        locations.sort_unstable();
        locations.dedup_by(|inner, outer| outer.contains(inner));
        // The deepest go first, since a removal moves only what is in the same container.
        locations.sort_by_key(|location| std::cmp::Reverse(location.depth()));
        fn parent(location: &Location) -> &[usize] {
            &location.0[..location.depth() - 1]
        }
        for siblings in locations.chunk_by(|left, right| parent(left) == parent(right)) {
            let positions = siblings.iter().filter_map(|location| location.0.last().copied());
            self.0.edit(parent(&siblings[0]), |node| remove_entries(node, positions));
        }
        locations.len()
    }
}

/// `positions` ascend.
fn remove_entries(node: &mut Node, positions: impl DoubleEndedIterator<Item = usize>) {
    if node.as_ref().shape() == Some(Shape::Array) {
        return positions.rev().for_each(|at| node.remove(at..at + 1));
    }
    let name = |at| Some(node.as_ref().entry(at)?.0.text().to_vec());
    let mut names: Vec<_> = positions.filter_map(name).collect();
    // The order of removal decides the order of what is left, and this is Redis's.
    names.sort_unstable();
    names.iter().for_each(|name| node.remove_member(name));
}

fn check_depth(around: usize, value: NodeRef<'_>) -> Result<(), Error> {
    if around == 0 || around + value.depth() <= MAX_DEPTH { Ok(()) } else { Err(Error::TooDeep) }
}

impl Structure for Document {
    const NAME: &'static str = "ReJSON-RL";

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    fn length(&self) -> usize {
        self.0.as_ref().len()
    }

    fn compact(&mut self, should_move: &mut dyn FnMut(*const u8) -> bool) {
        if self.0.as_packed().is_some_and(|bytes| should_move(bytes.as_ptr())) {
            *self = self.clone();
        }
    }
}

/// `null`
impl Default for Document {
    fn default() -> Self {
        Self(Node::null())
    }
}

impl From<Value<'_>> for Document {
    fn from(value: Value<'_>) -> Self {
        Self(value.0.to_node())
    }
}

impl From<bool> for Document {
    fn from(value: bool) -> Self {
        Self(Node::from_packed(&[if value { TRUE } else { FALSE }]))
    }
}

impl From<i64> for Document {
    fn from(number: i64) -> Self {
        Self(Node::packing(|out| packed::put_int(out, number)))
    }
}

impl From<u64> for Document {
    fn from(number: u64) -> Self {
        Self(Node::packing(|out| packed::put_uint(out, number)))
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.root() == other.root()
    }
}

impl fmt::Display for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root().fmt(formatter)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<&str> for Document {
    fn from(text: &str) -> Self {
        Self(Node::string(text))
    }
}
