//! CBOR (RFC 8949), with the little-endian typed arrays of RFC 8746.

use ciborium_ll::{Decoder, Encoder, Header, simple};

use crate::build::Builder;
use crate::error::{Error, MAX_DEPTH};
use crate::node::{Node, NodeRef};
use crate::packed::{self, FALSE, NULL, Shape, TRUE, Token};
use crate::precision::Precision;
use crate::words;

/// The tag of each array of floats. bfloat16 has no standard one, so it has Redis's.
const FLOAT_TAGS: [(u64, Precision); 4] =
    [(84, Precision::F16), (0x10000, Precision::BF16), (85, Precision::F32), (86, Precision::F64)];

pub(crate) fn decode(bytes: &[u8]) -> Result<Node, Error> {
    let mut reader = Reader { rest: bytes, builder: Builder::new(bytes.len()) };
    let whole = reader.value(0).filter(|()| reader.rest.is_empty());
    whole.map(|()| reader.builder.finish()).ok_or(Error::Cbor)
}

struct Reader<'a> {
    rest: &'a [u8],
    builder: Builder,
}

impl<'a> Reader<'a> {
    fn header(&mut self) -> Option<Header> {
        Decoder::from(&mut self.rest).pull().ok()
    }

    fn text(&mut self, len: usize) -> Option<&'a str> {
        str::from_utf8(self.rest.split_off(..len)?).ok()
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        let (header, out) = (self.header()?, &mut self.builder.out);
        match header {
            Header::Simple(simple::NULL) => out.push(NULL),
            Header::Simple(simple::FALSE) => out.push(FALSE),
            Header::Simple(simple::TRUE) => out.push(TRUE),
            Header::Positive(number) => packed::put_uint(out, number),
            Header::Negative(number) => packed::put_int(out, !i64::try_from(number).ok()?),
            Header::Float(number) if number.is_finite() => packed::put_float(out, number),
            Header::Text(Some(len)) => {
                let text = self.text(len)?;
                self.builder.string(text, words::is_plain(text.as_bytes()));
            }
            _ if depth == MAX_DEPTH => return None,
            Header::Array(Some(len)) => {
                let mut array = self.builder.begin_array();
                for _ in 0..len {
                    self.value(depth + 1)?;
                    self.builder.end_element(&mut array);
                }
                self.builder.end_array(array);
            }
            Header::Map(Some(len)) => {
                let mut object = self.builder.begin_object();
                for _ in 0..len {
                    let Header::Text(Some(len)) = self.header()? else { return None };
                    let name = self.text(len)?;
                    self.builder.begin_member(&mut object, name);
                    self.value(depth + 1)?;
                    self.builder.end_member(&mut object);
                }
                self.builder.end_object(object);
            }
            Header::Tag(tag) => self.typed_array(tag)?,
            _ => return None,
        }
        Some(())
    }

    fn typed_array(&mut self, tag: u64) -> Option<()> {
        let precision = FLOAT_TAGS.iter().find(|known| known.0 == tag).map(|known| known.1);
        let size = match (tag, precision) {
            (_, Some(precision)) => precision.size(),
            (64 | 69..=72 | 77..=79, _) => 1 << (tag & 3),
            _ => return None,
        };
        let Header::Bytes(Some(len)) = self.header()? else { return None };
        let bytes = self.rest.split_off(..len).filter(|_| len % size == 0)?;
        let (mut array, unused) = (self.builder.begin_array(), 64 - 8 * size);
        for element in bytes.chunks_exact(size) {
            let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match precision {
                Some(precision) => self.builder.rounded(precision.decode(bits), precision)?,
                None if tag < 72 => packed::put_uint(&mut self.builder.out, bits),
                None => packed::put_int(&mut self.builder.out, (bits << unused) as i64 >> unused),
            }
            self.builder.end_element(&mut array);
        }
        self.builder.end_array(array);
        Some(())
    }
}

pub(crate) fn encode(node: NodeRef<'_>, out: &mut Vec<u8>) {
    let push = |out: &mut Vec<u8>, header| {
        Encoder::from(out).push(header).expect("a vector takes any write");
    };
    let text = |out: &mut Vec<u8>, text: &[u8]| {
        push(out, Header::Text(Some(text.len())));
        out.extend_from_slice(text);
    };
    match node.token() {
        Token::Null => push(out, Header::Simple(simple::NULL)),
        Token::Bool(false) => push(out, Header::Simple(simple::FALSE)),
        Token::Bool(true) => push(out, Header::Simple(simple::TRUE)),
        Token::Int(number @ ..0) => push(out, Header::Negative(!number as u64)),
        Token::Int(number) => push(out, Header::Positive(number as u64)),
        Token::UInt(number) => push(out, Header::Positive(number)),
        Token::String { text: string, .. } => text(out, string),
        Token::Container(Shape::Object, _) => {
            push(out, Header::Map(Some(node.len())));
            for (name, value) in node.entries() {
                text(out, name.text());
                encode(value, out);
            }
        }
        Token::Container(Shape::Array, _) => {
            let precision = node.precision();
            let typed = FLOAT_TAGS.into_iter().find(|known| Some(known.1) == precision);
            let Some((tag, precision)) = typed else {
                push(out, Header::Array(Some(node.len())));
                return node.entries().for_each(|(_, value)| encode(value, out));
            };
            push(out, Header::Tag(tag));
            push(out, Header::Bytes(Some(node.len() * precision.size())));
            for number in node.entries().filter_map(|(_, value)| value.token().float()) {
                out.extend_from_slice(&precision.encode(number).to_le_bytes()[..precision.size()]);
            }
        }
        float => push(out, Header::Float(float.float().unwrap_or_default())),
    }
}
