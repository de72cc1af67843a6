//! A page of consecutive entries.
//!
//! ```text
//! page   = size, names | entry ...
//! entry  = ms after the base id, seq, size x 2 + (1 if it has the page's names), body
//! body   = value ... | name, value ...
//! ```
//! Numbers are LEB128, and a name or value is its length and its bytes. The page's names are those
//! of its first entry, since the entries of a stream tend to have the same fields.

use redkite_pages::{Block, ShouldMove, allocated};

use super::Id;

/// A field's name and its value.
pub type Field<'a> = (&'a [u8], &'a [u8]);

/// An entry of a stream.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// Its id.
    pub id: Id,
    /// Its fields, in the order that they were given.
    pub fields: Fields<'a>,
}

/// The fields of an [`Entry`].
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    names: Option<&'a [u8]>,
    body: &'a [u8],
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        let name = take_string(self.names.as_mut().unwrap_or(&mut self.body))?;
        Some((name, take_string(&mut self.body)?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.clone().count();
        (len, Some(len))
    }
}

impl ExactSizeIterator for Fields<'_> {}

/// The entries of one run, in order.
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    base_ms: u64,
    names: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        let id = Id::new(self.base_ms + take_number(&mut self.rest)?, take_number(&mut self.rest)?);
        let size = take_number(&mut self.rest)?;
        let body = self.rest.split_off(..size as usize / 2)?;
        Some(Entry { id, fields: Fields { names: (size % 2 == 1).then_some(self.names), body } })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Run {
    block: Block,
    used: u32,
    len: u32,
    /// Counts deleted entries too, so that deleting does not move where a run ends.
    appended: u32,
    base_ms: u64,
    /// The last id appended.
    pub last: Id,
}

impl Run {
    /// An empty run for entries from `base` on that mostly have these names.
    pub fn new<'a>(base: Id, names: impl Iterator<Item = &'a [u8]> + Clone, room: usize) -> Self {
        let size = names.clone().map(string_size).sum::<usize>();
        let used = number_size(size as u64) + size;
        let mut block = block(&[], room.max(used));
        let mut out = block.make_mut().1;
        put_number(&mut out, size as u64);
        names.for_each(|name| put_string(&mut out, name));
        Self { block, used: used as u32, len: 0, appended: 0, base_ms: base.ms, last: base }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn appended(&self) -> usize {
        self.appended as usize
    }

    pub fn used(&self) -> usize {
        self.used as usize
    }

    pub fn heap_bytes(&self) -> usize {
        self.block.heap_bytes()
    }

    pub fn entries(&self) -> Entries<'_> {
        let mut rest = &self.block.bytes()[..self.used()];
        let names = take_string(&mut rest).unwrap_or_default();
        Entries { base_ms: self.base_ms, names, rest }
    }

    pub fn push<'a>(&mut self, id: Id, fields: impl Iterator<Item = Field<'a>> + Clone) {
        let mut names = self.entries().names;
        let (mut same, mut name_bytes, mut value_bytes) = (true, 0, 0);
        for (name, value) in fields.clone() {
            same &= take_string(&mut names) == Some(name);
            name_bytes += string_size(name);
            value_bytes += string_size(value);
        }
        same &= names.is_empty();
        let body = value_bytes + if same { 0 } else { name_bytes };
        let head = [id.ms - self.base_ms, id.seq, body as u64 * 2 + u64::from(same)];
        let (start, size) = (self.used(), head.map(number_size).iter().sum::<usize>() + body);
        if start + size > self.block.bytes().len() {
            self.resize((start + size).max(start * 3 / 2));
        }
        let mut out = &mut self.block.make_mut().1[start..];
        head.iter().for_each(|&number| put_number(&mut out, number));
        for (name, value) in fields {
            if !same {
                put_string(&mut out, name);
            }
            put_string(&mut out, value);
        }
        self.used += size as u32;
        self.len += 1;
        self.appended += 1;
        self.last = id;
    }

    /// Removes the entries for which `doomed` is true, until it gives `None`.
    pub fn remove_while(&mut self, mut doomed: impl FnMut(Id) -> Option<bool>) {
        let mut unread = self.entries().rest.len();
        let mut kept_end = self.used() - unread;
        loop {
            let start = self.used() - unread;
            let rest = &self.block.bytes()[start..self.used()];
            let mut entries = Entries { base_ms: self.base_ms, names: &[], rest };
            let verdict = entries.next().and_then(|entry| doomed(entry.id));
            let size = if verdict.is_some() { unread - entries.rest.len() } else { unread };
            if verdict == Some(true) {
                self.len -= 1;
            } else {
                if kept_end != start {
                    self.block.make_mut().1.copy_within(start..start + size, kept_end);
                }
                kept_end += size;
            }
            unread -= size;
            if verdict.is_none() {
                break;
            }
        }
        self.used = kept_end as u32;
        if self.len > 0 && self.used() * 4 < self.block.bytes().len() {
            self.shrink();
        }
    }

    pub fn address(&self) -> *const u8 {
        self.block.address()
    }

    pub fn relocate(&mut self, should_move: ShouldMove<'_>) {
        self.block.relocate(should_move);
    }

    /// Gives back the spare room.
    pub fn shrink(&mut self) {
        if allocated(Block::<()>::OVERHEAD + self.used()) < self.heap_bytes() {
            self.resize(self.used());
        }
    }

    fn resize(&mut self, size: usize) {
        self.block = block(&self.block.bytes()[..self.used()], size);
    }
}

/// A block of at least `size` bytes that fills its size class.
fn block(start: &[u8], size: usize) -> Block {
    let overhead = Block::<()>::OVERHEAD;
    Block::with_bytes((), start, allocated(overhead + size) - overhead, 0)
}

#[inline]
fn number_size(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

#[inline]
fn string_size(bytes: &[u8]) -> usize {
    number_size(bytes.len() as u64) + bytes.len()
}

#[inline]
fn put(out: &mut &mut [u8], bytes: &[u8]) {
    out.split_off_mut(..bytes.len()).expect("room was made").copy_from_slice(bytes);
}

#[inline]
fn put_number(out: &mut &mut [u8], mut number: u64) {
    while number >= 0x80 {
        put(out, &[number as u8 | 0x80]);
        number >>= 7;
    }
    put(out, &[number as u8]);
}

#[inline]
fn put_string(out: &mut &mut [u8], bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    put(out, bytes);
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

#[inline]
fn take_string<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_number(bytes)?;
    bytes.split_off(..len as usize)
}
