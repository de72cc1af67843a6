//! Feeds the builder from `serde_json`.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::build::{Builder, OpenObject};
use crate::error::Error;
use crate::node::Node;
use crate::packed::{self, FALSE, NULL, TRUE};
use crate::precision::Precision;
use crate::words;

pub(crate) fn parse(text: &[u8], precision: Option<Precision>) -> Result<Node, Error> {
    // One check of the whole text is faster than one for each string.
    let text = str::from_utf8(text).map_err(|error| Error::Syntax(error.to_string()))?;
    let mut builder = Builder::new(text.len());
    let mut parser = serde_json::Deserializer::from_str(text);
    let seed = ValueSeed { builder: &mut builder, precision, rounds: false };
    let outcome = seed.deserialize(&mut parser).and_then(|_| parser.end());
    outcome.map_err(|error| Error::Syntax(error.to_string()))?;
    Ok(builder.finish())
}

/// Packs a value, and says whether it was a number that got rounded.
struct ValueSeed<'b> {
    builder: &'b mut Builder,
    precision: Option<Precision>,
    /// Whether this is an element of an array that has held only numbers.
    rounds: bool,
}

impl ValueSeed<'_> {
    #[inline]
    fn number<E: de::Error>(self, number: f64, put: impl FnOnce(&mut Vec<u8>)) -> Result<bool, E> {
        match self.precision.filter(|_| self.rounds) {
            Some(precision) => (self.builder.rounded(number, precision))
                .ok_or_else(|| E::custom(format_args!("value out of range for {precision}")))?,
            None => put(&mut self.builder.out),
        }
        Ok(self.rounds)
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = bool;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<bool, E> {
        self.builder.out.push(NULL);
        Ok(false)
    }

    fn visit_bool<E>(self, value: bool) -> Result<bool, E> {
        self.builder.out.push(if value { TRUE } else { FALSE });
        Ok(false)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<bool, E> {
        self.number(number as f64, |out| packed::put_int(out, number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<bool, E> {
        self.number(number as f64, |out| packed::put_uint(out, number))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<bool, E> {
        self.number(number, |out| packed::put_float(out, number))
    }

    /// The parser lends a string only if it has no escapes.
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<bool, E> {
        self.builder.string(text, true);
        Ok(false)
    }

    fn visit_str<E>(self, text: &str) -> Result<bool, E> {
        self.builder.string(text, words::is_plain(text.as_bytes()));
        Ok(false)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<bool, A::Error> {
        let Self { builder, precision, .. } = self;
        let (mut array, mut rounds) = (builder.begin_array(), precision.is_some());
        while let Some(was_rounded) =
            elements.next_element_seed(ValueSeed { builder, precision, rounds })?
        {
            builder.end_element(&mut array);
            rounds = was_rounded;
        }
        builder.end_array(array);
        Ok(false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<bool, A::Error> {
        let Self { builder, precision, .. } = self;
        let mut object = builder.begin_object();
        while members.next_key_seed(NameSeed(builder, &mut object))?.is_some() {
            members.next_value_seed(ValueSeed { builder, precision, rounds: false })?;
            builder.end_member(&mut object);
        }
        builder.end_object(object);
        Ok(false)
    }
}

struct NameSeed<'b>(&'b mut Builder, &'b mut OpenObject);

impl<'de> DeserializeSeed<'de> for NameSeed<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for NameSeed<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a member's name")
    }

    #[inline]
    fn visit_str<E>(self, name: &str) -> Result<(), E> {
        self.0.begin_member(self.1, name);
        Ok(())
    }
}
