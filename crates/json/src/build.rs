//! Packs values in the order that a decoder meets them, with no tree in between.
//!
//! Everything goes into one buffer. A container that outgrows the packed form moves its entries
//! out to pages, so the buffer stays small however large the document is.

use std::mem;

use crate::node::{Large, Node};
use crate::packed::{self, Cursor, HEADER, MAX_BODY, Shape};
use crate::precision::Precision;
use crate::run::{Linked, Run};
use crate::words;

/// An object with more members is paged, which bounds the search for a repeated name. It is also
/// taken for a map whose names are data, so its later names are not shared.
const MAX_PACKED_MEMBERS: usize = 160;

pub(crate) struct Builder {
    /// Where small values are written.
    pub out: Vec<u8>,
    /// The last value, if it was too large for `out`.
    large: Option<Node>,
}

/// A container that is being built.
pub(crate) struct Open {
    shape: Shape,
    /// Where its body starts in the buffer.
    body: usize,
    /// The entries that have moved out of the buffer.
    paged: Option<Node>,
}

/// An object that is being built.
pub(crate) struct OpenObject {
    open: Open,
    len: usize,
    /// Where the last member starts, and where its value does.
    member: (usize, usize),
    /// A bit for each name's hash, so that few names need a search for an earlier use.
    seen: [u64; 16],
    may_repeat: bool,
}

impl Builder {
    /// A builder for a document whose encoded form has `size` bytes.
    pub fn new(size: usize) -> Self {
        Self { out: Vec::with_capacity(size.min(2 * MAX_BODY) + 16), large: None }
    }

    pub fn finish(self) -> Node {
        self.large.unwrap_or_else(|| Node::from_packed(&self.out))
    }

    #[inline]
    pub fn string(&mut self, text: &str, is_plain: bool) {
        match text.len() {
            ..=MAX_BODY => packed::put_string(&mut self.out, text, is_plain),
            _ => self.large = Some(Node::string(text)),
        }
    }

    /// Writes a number of an array that has a precision, unless it is out of that range.
    pub fn rounded(&mut self, number: f64, precision: Precision) -> Option<()> {
        let rounded = Some(precision.round(number)).filter(|rounded| rounded.is_finite())?;
        packed::put_rounded(&mut self.out, rounded, precision);
        Some(())
    }

    #[inline]
    fn begin(&mut self, shape: Shape) -> Open {
        self.out.extend_from_slice(&[0; HEADER]);
        Open { shape, body: self.out.len(), paged: None }
    }

    #[inline]
    fn end(&mut self, open: Open) {
        let start = open.body - HEADER;
        if let Some(node) = open.paged {
            self.out.truncate(start);
            match node.as_packed() {
                Some(bytes) => self.out.extend_from_slice(bytes),
                None => self.large = Some(node),
            }
        } else {
            let header = packed::header(open.shape, self.out.len() - open.body);
            self.out[start..open.body].copy_from_slice(&header);
        }
    }

    #[inline]
    fn fits(&self, open: &Open) -> bool {
        self.large.is_none() && self.out.len() - open.body <= MAX_BODY
    }

    #[inline]
    pub fn begin_array(&mut self) -> Open {
        self.begin(Shape::Array)
    }

    /// Takes the last value as the next element of `array`.
    #[inline]
    pub fn end_element(&mut self, array: &mut Open) {
        if !self.fits(array) {
            self.page_elements(array);
        }
    }

    #[inline]
    pub fn end_array(&mut self, mut array: Open) {
        if array.paged.is_some() {
            self.page_elements(&mut array);
        }
        self.end(array);
    }

    fn page_elements(&mut self, array: &mut Open) {
        let elements = &self.out[array.body..];
        if let Some(Large::Paged(paged)) = array.paged.as_mut().and_then(Node::large_mut) {
            paged.runs.edit(paged.runs.len(), |run, _| run.extend(elements));
        } else {
            array.paged = Some(paged(Shape::Array, elements));
        }
        self.out.truncate(array.body);
        if let (Some(array), Some(large)) = (&mut array.paged, self.large.take()) {
            array.insert(array.as_ref().len(), large);
        }
    }

    #[inline]
    pub fn begin_object(&mut self) -> OpenObject {
        let open = self.begin(Shape::Object);
        OpenObject { open, len: 0, member: (0, 0), seen: [0; 16], may_repeat: false }
    }

    /// Starts a member of `object`. Its value comes next.
    #[inline]
    pub fn begin_member(&mut self, object: &mut OpenObject, name: &str) {
        let hash = words::hash(name.as_bytes());
        let (word, bit) = (&mut object.seen[(hash >> 60) as usize], 1 << (hash >> 54 & 63));
        object.may_repeat = mem::replace(word, *word | bit) & bit != 0;
        let id =
            if object.len < MAX_PACKED_MEMBERS { words::NAMES.share(name, hash) } else { None };
        let start = self.out.len();
        packed::put_name(&mut self.out, name, id);
        object.member = (start, self.out.len());
        object.len += 1;
    }

    /// Takes the last value as the member's. A repeated name keeps its place and gets this value.
    #[inline]
    pub fn end_member(&mut self, object: &mut OpenObject) {
        let OpenObject { open, len, .. } = &*object;
        if open.paged.is_some() || *len > MAX_PACKED_MEMBERS || !self.fits(open) {
            self.page_member(object);
        } else if object.may_repeat {
            self.replace_namesake(object);
        }
    }

    #[inline]
    pub fn end_object(&mut self, object: OpenObject) {
        self.end(object.open);
    }

    fn page_member(&mut self, object: &mut OpenObject) {
        let (OpenObject { open, member: (start, value), .. }, out) = (object, &mut self.out);
        let paged = open.paged.get_or_insert_with(|| paged(Shape::Object, &out[open.body..*start]));
        let name = packed::Name(&out[*start..*value]);
        let value = self.large.take().unwrap_or_else(|| Node::from_packed(&out[*value..]));
        match paged.as_ref().member(name.text()) {
            Some((position, _)) => paged.edit(&[position], |old| *old = value),
            None => paged.push_member(name, value),
        }
        out.truncate(open.body);
    }

    fn replace_namesake(&mut self, object: &OpenObject) {
        let (start, value) = object.member;
        let name = packed::Name(&self.out[start..value]).text();
        let mut earlier = Cursor { shape: Shape::Object, rest: &self.out[object.open.body..start] };
        if let Some((_, old)) = earlier.find(|entry| entry.0.text() == name) {
            let end = start - earlier.rest.len();
            let (old, new) = (end - old.len()..end, self.out.split_off(value));
            self.out.truncate(start);
            self.out.splice(old, new);
        }
    }
}

fn paged(shape: Shape, body: &[u8]) -> Node {
    Node::paged(Run::new(shape, body))
}
