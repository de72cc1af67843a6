//! The parts of a query that name a field, and attributes.

use std::borrow::Cow;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::str::FromStr;

use super::parse::{Parser, Part};
use super::{Bytes, Node, Probe, Spacing, Word};
use crate::args::{self, choose, is};
use crate::error::{refusal, refuse, shown};
use crate::geometry::{Circle, Point, RELATIONS, Shape, UNITS};
use crate::scanner::Scanner;
use crate::schema::{Field, FieldSet, Kind, Schema, option};
use crate::words::{is_in_word, lowercase, unescape};
use crate::{Error, Result};

/// A number, which is left out of its range if `(` comes first.
pub(crate) fn bound(text: &[u8]) -> Option<Bound<f64>> {
    match text.strip_prefix(b"(") {
        Some(number) => args::number(number).map(Excluded),
        None => args::number(text).map(Included),
    }
}

pub(crate) fn circle<'a>(field: usize, [x, y, radius]: [f64; 3], unit: &[u8]) -> Result<Node<'a>> {
    let Some(&unit) = UNITS.iter().find(|(name, _)| is(unit, name)) else {
        refuse!("Invalid GeoFilter unit");
    };
    let centre = Point::new(x, y).ok_or_else(|| refusal!("Invalid GeoFilter lat/lon"))?;
    if radius <= 0.0 {
        refuse!("Invalid GeoFilter radius");
    }
    Ok(Node::Circle { field, circle: Circle { centre, metres: radius * unit.1 }, unit })
}

impl<'a> Probe<'a> {
    pub fn new(schema: &Schema, field: usize, parameter: &'a [u8], blob: &'a [u8]) -> Result<Self> {
        let Field { kind: Kind::Vector(vector), .. } = &schema.fields[field] else {
            refuse!("Expected a VECTOR field, and not `{}`", shown(&schema.fields[field].name));
        };
        if blob.len() != vector.blob_len() {
            refuse!(
                "Error parsing vector similarity query: query vector blob size ({}) does not match \
                 index's expected size ({}).",
                blob.len(),
                vector.blob_len()
            );
        }
        Ok(Self {
            field,
            blob,
            parameter,
            alias: None,
            ef: None,
            epsilon: None,
            is_exhaustive: None,
        })
    }

    pub fn set(&mut self, name: &[u8], value: Bytes<'a>) -> Result {
        match &*name.to_ascii_uppercase() {
            b"AS" | b"YIELD_DISTANCE_AS" => self.alias = Some(value),
            b"EF_RUNTIME" => self.ef = Some(attribute(name, &value, |&ef: &usize| ef > 0)?),
            b"EPSILON" => self.epsilon = Some(attribute(name, &value, |&it: &f64| it > 0.0)?),
            b"HYBRID_POLICY" | b"POLICY" => {
                let policies = [("ADHOC_BF", true), ("ADHOC", true), ("BATCHES", false)];
                self.is_exhaustive =
                    Some(choose(&value, &policies).ok_or_else(|| invalid(name, &value))?);
            }
            // The graph is searched once with the filter, and not in batches or shards.
            b"BATCH_SIZE" | b"SHARD_K_RATIO" => _ = attribute(name, &value, |&it: &f64| it > 0.0)?,
            _ => refuse!(
                "Error parsing vector similarity parameters: Invalid option `{}`",
                shown(name)
            ),
        }
        Ok(())
    }
}

fn invalid(name: &[u8], value: &[u8]) -> Error {
    refusal!("Invalid value ({}) for `{}`", shown(value), shown(name))
}

fn attribute<T: FromStr>(name: &[u8], value: &[u8], is_valid: fn(&T) -> bool) -> Result<T> {
    args::parse(value).filter(is_valid).ok_or_else(|| invalid(name, value))
}

impl<'a, 'g> Parser<'a, 'g> {
    /// The place of the field whose name comes next. Dialect 1 lets it be unknown.
    fn field_name(&mut self, mention: Scanner<'_>) -> Result<Option<usize>> {
        let name = unescape(self.input.word()?);
        match self.grammar.schema.find(&name) {
            None if self.grammar.dialect > 1 => {
                refuse!("Unknown field at offset {} near {}", mention.at, shown(&name))
            }
            found => Ok(found),
        }
    }

    fn known_field(&mut self) -> Result<usize> {
        self.input.peek();
        let mention = self.input;
        self.input.expect("@")?;
        self.field_name(mention)?.ok_or_else(|| mention.error())
    }

    fn field(&self, place: usize) -> &'g Field {
        &self.grammar.schema.fields[place]
    }

    /// Passes `place` if its field is of that type, and can be searched.
    fn require(&self, place: Option<usize>, kind: &str, at: Scanner<'_>) -> Result<Option<usize>> {
        let Some(field) = place.map(|place| self.field(place)) else { return Ok(None) };
        let is_of_kind = field.kind.name() == kind;
        if !is_of_kind && self.grammar.dialect > 1 {
            refuse!("Expected a {kind} field at offset {} near {}", at.at, shown(&field.name));
        }
        Ok(place.filter(|_| is_of_kind && !field.has(option::NOINDEX)))
    }

    pub(super) fn field_clause(&mut self, outer: FieldSet) -> Part<'a> {
        let mention = self.input;
        self.input.expect("@")?;
        let mut places = vec![self.field_name(mention)?];
        while self.input.eat_adjacent("|") {
            self.input.eat("@");
            places.push(self.field_name(mention)?);
        }
        let has_colon = self.input.eat(":");
        let clause = match (&places[..], self.input.peek()) {
            (&[place], _) if !has_colon => {
                self.comparison(self.require(place, "NUMERIC", mention)?)
            }
            (_, _) if !has_colon => Err(self.input.error()),
            (&[place], Some(b'{')) => self.tags(self.require(place, "TAG", mention)?),
            (&[place], Some(b'[')) => self.bracket(place, mention),
            _ => {
                let mut fields = 0;
                for place in places {
                    let kind = self.require(place, "TEXT", mention)?.map(|it| self.field(it).kind);
                    if let Some(Kind::Text { number, .. }) = kind {
                        fields |= 1 << number;
                    }
                }
                return self.scoped(outer & fields);
            }
        };
        Ok(Some(clause?.unwrap_or(Node::Nothing)))
    }

    pub(super) fn missing(&mut self) -> Result<Node<'a>> {
        let field = self.known_field()?;
        if !self.field(field).has(option::INDEXMISSING) {
            let name = shown(&self.field(field).name);
            refuse!("'ismissing' requires field '{name}' to be defined with 'INDEXMISSING'");
        }
        self.input.expect(")").map(|()| Node::Missing { field })
    }

    fn tags(&mut self, place: Option<usize>) -> Part<'a> {
        self.input.expect("{")?;
        let mut words = vec![self.tag(place)?];
        while self.input.eat("|") {
            words.push(self.tag(place)?);
        }
        self.input.expect("}")?;
        Ok(place.map(|field| Node::Tags { field, words }))
    }

    fn tag(&mut self, place: Option<usize>) -> Result<Word<'a>> {
        self.input.count_part()?;
        let field = place.map(|place| self.field(place));
        let keeps_case =
            matches!(field, Some(Field { kind: Kind::Tag { is_case_sensitive: true, .. }, .. }));
        let folded = |text: Bytes<'a>| match text {
            text if keeps_case => text,
            Cow::Borrowed(text) => lowercase(text),
            Cow::Owned(text) => lowercase(&text).into_owned().into(),
        };
        if let Some(pattern) = self.wildcard()? {
            return Ok(Word::Wildcard(folded(pattern.into())));
        }
        let is_suffix = self.input.eat("*");
        let text = match self.parameter()? {
            Some(value) => value.into(),
            None => self.tag_text()?,
        };
        let text = folded(text);
        Ok(match (is_suffix, self.input.eat("*")) {
            (true, true) => Word::Infix(text),
            (true, false) => Word::Suffix(text),
            (false, true) => Word::Prefix(text),
            (false, false) => {
                self.require_empty(
                    !text.is_empty() || field.is_none_or(|it| it.has(option::INDEXEMPTY)),
                )?;
                Word::Exact(text)
            }
        })
    }

    fn tag_text(&mut self) -> Result<Bytes<'a>> {
        if let Some(text) = self.input.quoted()? {
            return Ok(unescape(text));
        }
        let start = self.input;
        let text = self.input.until(b"|}*{").ok_or_else(|| start.error())?;
        let kept = text.trim_ascii_end().len();
        let backslashes = text[..kept].iter().rev().take_while(|&&byte| byte == b'\\').count();
        // An odd backslash keeps the space that follows it.
        match &text[..kept + backslashes % 2] {
            [] => Err(start.error()),
            text => Ok(unescape(text)),
        }
    }

    fn number(&mut self) -> Result<f64> {
        let mut ahead = self.input;
        let sign = if !ahead.eat("+") && ahead.eat("-") { -1.0 } else { 1.0 };
        if !ahead.sees("$") {
            return self.input.number().ok_or_else(|| self.input.error());
        }
        self.input = ahead;
        let value = self.parameter()?.ok_or_else(|| ahead.error())?;
        let number = args::number(value).map(|number| sign * number);
        number.ok_or_else(|| refusal!("Invalid numeric value ({}) for a parameter", shown(value)))
    }

    fn range_end(&mut self) -> Result<Bound<f64>> {
        let before = self.input;
        if let Some(found) = self.parameter()?.and_then(bound) {
            return Ok(found);
        }
        self.input = before;
        if self.input.eat("(") { self.number().map(Excluded) } else { self.number().map(Included) }
    }

    fn comparison(&mut self, place: Option<usize>) -> Part<'a> {
        let symbols = ["==", "!=", "<=", ">=", "<", ">"];
        let symbol = symbols.into_iter().find(|it| self.grammar.dialect > 1 && self.input.eat(it));
        let (symbol, number) = (symbol.ok_or_else(|| self.input.error())?, self.number()?);
        let range = |low, high| place.map(|field| Node::Numbers { field, low, high });
        Ok(match symbol {
            "==" => range(Included(number), Included(number)),
            "!=" => range(Included(number), Included(number)).map(|it| Node::Not(it.into())),
            "<=" => range(Unbounded, Included(number)),
            ">=" => range(Included(number), Unbounded),
            "<" => range(Unbounded, Excluded(number)),
            _ => range(Excluded(number), Unbounded),
        })
    }

    fn bracket(&mut self, place: Option<usize>, mention: Scanner<'_>) -> Part<'a> {
        self.input.expect("[")?;
        let node = if self.grammar.dialect > 1 && self.input.eat_keyword("VECTOR_RANGE") {
            let (radius, field) = (self.number()?, self.require(place, "VECTOR", mention)?);
            if radius < 0.0 {
                refuse!(
                    "Error parsing vector similarity query: negative radius ({radius}) given in a range query"
                );
            }
            Some(Node::Ball(self.probe(field.ok_or_else(|| mention.error())?)?.into(), radius))
        } else if let Some(&(_, relation)) =
            RELATIONS.iter().find(|it| self.input.eat_keyword(it.0))
        {
            let text = self.parameter()?.ok_or_else(|| self.input.error())?;
            let shape = Shape::parse(text)?.into();
            self.require(place, "GEOSHAPE", mention)?.map(|field| Node::Shape {
                field,
                relation,
                shape,
            })
        } else {
            self.range_or_circle(place, mention)?
        };
        self.input.expect("]").map(|()| node)
    }

    fn range_or_circle(&mut self, place: Option<usize>, mention: Scanner<'_>) -> Part<'a> {
        let low = self.range_end()?;
        self.input.eat(",");
        let high = if self.input.sees("]") { low } else { self.range_end()? };
        self.input.eat(",");
        let (Included(x), Included(y), false) = (low, high, self.input.sees("]")) else {
            let place = self.require(place, "NUMERIC", mention)?;
            return Ok(place.map(|field| Node::Numbers { field, low, high }));
        };
        let (radius, unit) = (self.number()?, self.value()?);
        let place = self.require(place, "GEO", mention)?;
        place.map(|field| circle(field, [x, y, radius], &unit)).transpose()
    }

    fn probe(&mut self, field: usize) -> Result<Probe<'a>> {
        self.input.expect("$")?;
        let parameter = self.input.word()?;
        Probe::new(self.grammar.schema, field, parameter, self.grammar.parameter(parameter)?)
    }

    /// A parameter, a number or a name.
    fn value(&mut self) -> Result<Bytes<'a>> {
        if let Some(value) = self.parameter()? {
            return Ok(value.into());
        }
        self.input.peek();
        let start = self.input;
        self.input.skip_while(|byte| is_in_word(byte) || b".-+\\".contains(&byte));
        match self.input.at - start.at {
            0 => Err(start.error()),
            len => Ok(unescape(&start.rest()[..len])),
        }
    }

    /// What follows the `=>` of a query for the nearest vectors.
    pub(super) fn nearest(&mut self) -> Result<(Probe<'a>, usize)> {
        if !self.input.eat("[") || !self.input.eat_keyword("KNN") {
            return Err(self.input.error());
        }
        let count = attribute(b"KNN", &self.value()?, |_: &usize| true)?;
        let field = self.known_field()?;
        let mut probe = self.probe(field)?;
        while !self.input.eat("]") {
            probe.set(self.input.word()?, self.value()?)?;
        }
        if self.input.eat("=>") {
            self.input.expect("{")?;
            self.for_each_attribute(|name, value| probe.set(name, value))?;
        }
        let usual = || [b"__", &*self.field(field).name, b"_score"].concat().into();
        probe.alias.get_or_insert_with(usual);
        Ok((probe, count))
    }

    /// Reads `$name: value; ...}`.
    fn for_each_attribute(&mut self, mut set: impl FnMut(&[u8], Bytes<'a>) -> Result) -> Result {
        while !self.input.eat("}") {
            self.input.expect("$")?;
            let name = self.input.word()?;
            self.input.expect(":")?;
            set(name, self.value()?)?;
            self.input.eat(";");
        }
        Ok(())
    }

    pub(super) fn attributes(&mut self, mut part: Option<Node<'a>>) -> Part<'a> {
        let mut weight = None;
        self.for_each_attribute(|name, value| {
            let flag =
                || choose(&value, &[("true", true), ("1", true), ("false", false), ("0", false)]);
            let mut unused = Spacing::default();
            let spacing =
                if let Some(Node::All(_, spacing)) = &mut part { spacing } else { &mut unused };
            match &*name.to_ascii_lowercase() {
                b"weight" => {
                    weight = Some(attribute(name, &value, |it| (0.0..=f64::MAX).contains(it))?)
                }
                b"slop" => {
                    spacing.slop = attribute(name, &value, |&it: &i32| it >= -1)?.try_into().ok()
                }
                b"inorder" => spacing.is_ordered = flag().ok_or_else(|| invalid(name, &value))?,
                b"phonetic" if flag() == Some(false) => {}
                b"phonetic" => refuse!("PHONETIC matching is not supported"),
                _ => match &mut part {
                    Some(Node::Ball(probe, _)) => probe.set(name, value)?,
                    _ => refuse!("Invalid attribute {}", shown(name)),
                },
            }
            Ok(())
        })?;
        Ok(match weight {
            Some(weight) => part.map(|part| Node::Weighted(part.into(), weight)),
            None => part,
        })
    }
}
