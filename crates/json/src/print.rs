//! Printing values as JSON text.

use crate::error::Error;
use crate::node::NodeRef;
use crate::packed::{Shape, Token};
use crate::precision::Precision;
use crate::words;

/// The white space in printed JSON. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Style<'a> {
    /// What starts an entry, once for each level of nesting.
    pub indent: &'a [u8],
    /// What ends a line.
    pub newline: &'a [u8],
    /// What follows a colon.
    pub space: &'a [u8],
}

/// Prints values, alone or gathered into arrays and objects that no document holds.
pub struct Printer<'a> {
    out: &'a mut Vec<u8>,
    style: Option<Style<'a>>,
    limit: usize,
    depth: usize,
}

impl<'a> Printer<'a> {
    /// A printer that appends to `out`, and fails soon after that is longer than `limit`.
    pub fn new(out: &'a mut Vec<u8>, style: Style<'a>, limit: usize) -> Self {
        Self { out, style: Some(style).filter(|style| *style != Style::default()), limit, depth: 0 }
    }

    /// Prints an array, with `print` called for each element.
    #[inline]
    pub fn array<T>(
        &mut self,
        elements: impl IntoIterator<Item = T>,
        print: impl FnMut(&mut Self, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.container(*b"[]", elements, print)
    }

    /// Prints an object, with `print` called for each member's value.
    pub fn object<'n, T>(
        &mut self,
        members: impl IntoIterator<Item = (&'n str, T)>,
        mut print: impl FnMut(&mut Self, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.container(*b"{}", members, |printer, (name, value)| {
            printer.name(name.as_bytes(), false);
            print(printer, value)
        })
    }

    #[inline(always)]
    pub(crate) fn node(&mut self, node: NodeRef<'_>) -> Result<(), Error> {
        let out = &mut *self.out;
        match node.token() {
            Token::Null => out.extend_from_slice(b"null"),
            Token::Bool(true) => out.extend_from_slice(b"true"),
            Token::Bool(false) => out.extend_from_slice(b"false"),
            Token::Int(n) => out.extend_from_slice(itoa::Buffer::new().format(n).as_bytes()),
            Token::UInt(n) => out.extend_from_slice(itoa::Buffer::new().format(n).as_bytes()),
            Token::Float(number) | Token::Rounded(number, _) => Precision::F64.print(number, out),
            Token::Decimal { digits, places } => decimal(digits, places, out),
            Token::String { text, is_plain } => self.string(text, is_plain),
            Token::Container(shape, _) => return self.entries(shape, node),
        }
        Ok(())
    }

    fn entries(&mut self, shape: Shape, node: NodeRef<'_>) -> Result<(), Error> {
        if shape == Shape::Object {
            self.container(*b"{}", node.entries(), |printer, (name, value)| {
                printer.name(name.text(), name.is_plain());
                printer.node(value)
            })
        } else if let Some(precision) = node.precision() {
            self.array(node.entries().filter_map(|entry| entry.1.token().float()), |printer, x| {
                precision.print(x, printer.out);
                Ok(())
            })
        } else {
            self.array(node.entries(), |printer, (_, value)| printer.node(value))
        }
    }

    #[inline(always)]
    fn container<T>(
        &mut self,
        [open, close]: [u8; 2],
        entries: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut separator = open;
        self.depth += 1;
        for entry in entries {
            self.out.push(std::mem::replace(&mut separator, b','));
            self.break_line()?;
            print(self, entry)?;
        }
        self.depth -= 1;
        if separator == open {
            self.out.push(open);
        } else {
            self.break_line()?;
        }
        self.out.push(close);
        Ok(())
    }

    #[inline(always)]
    fn break_line(&mut self) -> Result<(), Error> {
        let style = self.style.as_ref();
        let blank = style.map_or(0, |style| style.newline.len() + style.indent.len() * self.depth);
        if self.out.len() + blank > self.limit {
            return Err(Error::TooLong);
        }
        if let Some(style) = style {
            self.out.extend_from_slice(style.newline);
            (0..self.depth).for_each(|_| self.out.extend_from_slice(style.indent));
        }
        Ok(())
    }

    #[inline(always)]
    fn name(&mut self, name: &[u8], is_plain: bool) {
        self.string(name, is_plain);
        self.out.push(b':');
        if let Some(style) = &self.style {
            self.out.extend_from_slice(style.space);
        }
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8], is_plain: bool) {
        if is_plain || words::is_plain(text) {
            self.out.push(b'"');
            self.out.extend_from_slice(text);
            self.out.push(b'"');
        } else {
            escape(text, self.out);
        }
    }
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    let text = str::from_utf8(text).expect("a document's strings are UTF-8");
    serde_json::to_writer(out, text).expect("a vector takes any write");
}

fn decimal(digits: i32, places: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let (text, places) = (buffer.format(digits.unsigned_abs()).as_bytes(), usize::from(places));
    let (whole, fraction) = text.split_at(text.len().saturating_sub(places));
    if digits < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + places.max(1) - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}
