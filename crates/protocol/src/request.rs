//! A command's arguments, as ranges of one buffer.

use std::ops::{Index, Range};
use std::sync::Arc;
use std::{fmt, slice};

use crate::SharedBytes;

/// A command's name and arguments, borrowed from the buffer that they arrived in.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Range<usize>],
    pub(crate) buffer: Option<&'a Arc<Vec<u8>>>,
}

impl<'a> Request<'a> {
    /// The number of arguments, the command's name included.
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    /// Whether there are no arguments. A parsed request always has one.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.spans.is_empty()
    }

    /// The argument at `index`, where 0 is the command's name.
    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        self.spans.get(index).map(|span| &self.bytes[span.clone()])
    }

    /// The argument at `index` with no copy, if it is large and its read buffer holds little else.
    /// Keeping it keeps that buffer.
    #[inline]
    pub fn shared(self, index: usize) -> Option<SharedBytes> {
        SharedBytes::within(self.buffer?, self.get(index)?)
    }

    /// Every argument, in order.
    #[inline]
    pub fn iter(self) -> Arguments<'a> {
        Arguments { bytes: self.bytes, spans: self.spans.iter() }
    }

    /// The arguments after the first `count`.
    #[inline]
    pub fn skip(self, count: usize) -> Self {
        Self { spans: &self.spans[count.min(self.len())..], ..self }
    }

    /// The first `count` arguments, or all if there are fewer.
    #[inline]
    pub fn take(self, count: usize) -> Self {
        Self { spans: &self.spans[..count.min(self.len())], ..self }
    }
}

impl Index<usize> for Request<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        &self.bytes[self.spans[index].clone()]
    }
}

impl<'a> IntoIterator for Request<'a> {
    type Item = &'a [u8];
    type IntoIter = Arguments<'a>;

    #[inline]
    fn into_iter(self) -> Arguments<'a> {
        self.iter()
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter().map(String::from_utf8_lossy)).finish()
    }
}

/// An iterator over the arguments of a [`Request`].
#[derive(Clone, Debug)]
pub struct Arguments<'a> {
    bytes: &'a [u8],
    spans: slice::Iter<'a, Range<usize>>,
}

impl<'a> Iterator for Arguments<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.spans.next().map(|span| &self.bytes[span.clone()])
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<&'a [u8]> {
        self.spans.nth(n).map(|span| &self.bytes[span.clone()])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.spans.size_hint()
    }
}

impl DoubleEndedIterator for Arguments<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.spans.next_back().map(|span| &self.bytes[span.clone()])
    }
}

impl ExactSizeIterator for Arguments<'_> {}

/// A request that outlives the read buffer, such as a queued or a blocked command.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OwnedRequest {
    pub(crate) bytes: Vec<u8>,
    pub(crate) spans: Vec<Range<usize>>,
}

impl OwnedRequest {
    /// A view of the arguments.
    #[inline]
    pub fn as_request(&self) -> Request<'_> {
        Request { bytes: &self.bytes, spans: &self.spans, buffer: None }
    }

    /// Adds an argument.
    #[inline]
    pub fn push(&mut self, argument: impl AsRef<[u8]>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(argument.as_ref());
        self.spans.push(start..self.bytes.len());
    }

    /// Removes every argument, and keeps the memory for the next request.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }

    /// The memory that the arguments occupy.
    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.spans.capacity() * size_of::<Range<usize>>()
    }
}

impl From<Request<'_>> for OwnedRequest {
    fn from(request: Request<'_>) -> Self {
        let mut owned = Self {
            bytes: Vec::with_capacity(request.iter().map(<[u8]>::len).sum()),
            spans: Vec::with_capacity(request.len()),
        };
        owned.extend(request);
        owned
    }
}

impl<T: AsRef<[u8]>> Extend<T> for OwnedRequest {
    fn extend<I: IntoIterator<Item = T>>(&mut self, arguments: I) {
        arguments.into_iter().for_each(|argument| self.push(argument));
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for OwnedRequest {
    fn from_iter<I: IntoIterator<Item = T>>(arguments: I) -> Self {
        let mut request = Self::default();
        request.extend(arguments);
        request
    }
}

impl fmt::Debug for OwnedRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_request().fmt(formatter)
    }
}

/// Appends a command as a client sends it: an array of bulk strings.
pub fn write_command<I>(out: &mut Vec<u8>, arguments: I)
where
    I: IntoIterator<Item: AsRef<[u8]>, IntoIter: ExactSizeIterator>,
{
    let arguments = arguments.into_iter();
    write_array_header(out, arguments.len());
    arguments.for_each(|argument| write_bulk(out, argument.as_ref()));
}

/// Appends the start of a command of `len` arguments, each to follow through [`write_bulk`].
#[inline]
pub fn write_array_header(out: &mut Vec<u8>, len: usize) {
    write_header(out, b'*', len);
}

/// Appends one bulk string.
#[inline(always)]
pub fn write_bulk(out: &mut Vec<u8>, bytes: &[u8]) {
    write_header(out, b'$', bytes.len());
    out.extend_from_slice(bytes);
    out.extend_from_slice(b"\r\n");
}

/// Appends a type byte, a number and a line end. Short numbers are one fixed-size store.
#[inline(always)]
pub(crate) fn write_header(out: &mut Vec<u8>, kind: u8, number: usize) {
    let digit = |value: usize| b'0' + value as u8;
    match number {
        0..10 => out.extend_from_slice(&[kind, digit(number), b'\r', b'\n']),
        10..100 => {
            out.extend_from_slice(&[kind, digit(number / 10), digit(number % 10), b'\r', b'\n']);
        }
        _ => write_long_header(out, kind, number),
    }
}

#[inline(never)]
pub(crate) fn write_long_header(out: &mut Vec<u8>, kind: u8, number: impl itoa::Integer) {
    out.push(kind);
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    out.extend_from_slice(b"\r\n");
}
