//! What an index covers, and its fields: the arguments of FT.CREATE.

mod field;
mod location;

use foldhash::HashSet;
use redkite_protocol::{OwnedRequest, Request};

pub(crate) use self::field::{ELEMENTS, Field, Kind, METRICS, Vector, option};
pub(crate) use self::location::Location;
use crate::Result;
use crate::args::{Args, choose, unknown};
use crate::error::{refusal, refuse, shown};
use crate::expression::Expression;
use crate::words::{Language, STOP_WORDS, lowercase};

const MAX_FIELDS: usize = 1024;
const MAX_TEXT_FIELDS: u8 = FieldSet::BITS as u8;
const MAX_PREFIXES: usize = 1024;

/// A set of text fields, by their numbers.
pub(crate) type FieldSet = u128;

/// The options of an index that take no value.
pub(crate) mod flag {
    pub const NOFREQS: u8 = 1;
    pub const NOFIELDS: u8 = 2;
    pub const NOOFFSETS: u8 = 4;
    pub const NOHL: u8 = 8;
    pub const MAXTEXTFIELDS: u8 = 16;
    pub const SKIPINITIALSCAN: u8 = 32;

    pub const NAMES: &[(&str, u8)] = &[
        ("NOFREQS", NOFREQS),
        ("NOFIELDS", NOFIELDS),
        ("NOOFFSETS", NOOFFSETS | NOHL),
        ("NOHL", NOHL),
        ("MAXTEXTFIELDS", MAXTEXTFIELDS),
        ("SKIPINITIALSCAN", SKIPINITIALSCAN),
    ];
}

/// The FILTER of an index.
#[derive(Clone)]
pub(crate) struct Filter {
    pub source: Box<[u8]>,
    pub expression: Expression,
    /// What each of the expression's columns reads.
    pub names: Vec<Box<[u8]>>,
}

#[derive(Clone, Default)]
pub(crate) struct Schema {
    /// What follows the index's name in an FT.CREATE that would make it.
    pub arguments: OwnedRequest,
    pub is_json: bool,
    pub prefixes: Vec<Box<[u8]>>,
    pub filter: Option<Filter>,
    pub language: Language,
    pub language_field: Option<Location>,
    pub score: f64,
    pub score_field: Option<Location>,
    pub payload_field: Option<Location>,
    /// The seconds without use after which the index and its documents are deleted.
    pub temporary: Option<u32>,
    pub flags: u8,
    pub stop_words: HashSet<Box<[u8]>>,
    pub has_own_stop_words: bool,
    pub fields: Vec<Field>,
}

impl Schema {
    pub fn parse(arguments: Request<'_>) -> Result<Self> {
        let mut schema = Self { arguments: arguments.into(), score: 1.0, ..Self::default() };
        schema.stop_words = STOP_WORDS.split(' ').map(|word| word.as_bytes().into()).collect();
        let mut args = Args::new(arguments);
        let (mut language_field, mut score_field, mut payload_field) = (None, None, None);
        loop {
            let Some((word, keyword)) = args.keyword() else { refuse!("No schema found") };
            match &*keyword {
                "SCHEMA" => break,
                "ON" => {
                    let is_json = choose(args.bytes("ON")?, &[("HASH", false), ("JSON", true)]);
                    schema.is_json = is_json.ok_or_else(|| refusal!("Invalid rule type"))?;
                }
                "PREFIX" => schema.prefixes = args.counted("PREFIX")?.map(Box::from).collect(),
                "FILTER" => schema.filter = Some(Filter::parse(args.bytes("FILTER")?)?),
                "LANGUAGE" => schema.language = Language::named(args.bytes("LANGUAGE")?)?,
                "LANGUAGE_FIELD" => language_field = Some(args.bytes(&keyword)?),
                "SCORE_FIELD" => score_field = Some(args.bytes(&keyword)?),
                "PAYLOAD_FIELD" => payload_field = Some(args.bytes(&keyword)?),
                "SCORE" => {
                    let score = args.amount("SCORE").ok().filter(|&score| score <= 1.0);
                    schema.score = score.ok_or_else(|| refusal!("Invalid score"))?;
                }
                "TEMPORARY" => schema.temporary = Some(args.parsed("TEMPORARY")?),
                "STOPWORDS" => {
                    let words = args.counted("STOPWORDS")?;
                    schema.stop_words = words.map(|word| lowercase(word).into()).collect();
                    schema.has_own_stop_words = true;
                }
                _ => schema.flags |= choose(word, flag::NAMES).ok_or_else(|| unknown(word))?,
            }
        }
        let is_json = schema.is_json;
        let locate = |name: Option<&[u8]>| name.map(|it| Location::new(it, is_json)).transpose();
        schema.language_field = locate(language_field)?;
        schema.score_field = locate(score_field)?;
        schema.payload_field = locate(payload_field)?;
        match schema.prefixes.len() {
            0 => schema.prefixes.push(Box::default()),
            1..=MAX_PREFIXES => {}
            _ => refuse!("An index is limited to {MAX_PREFIXES} prefixes"),
        }
        schema.add_fields(args)?;
        Ok(schema)
    }

    /// This schema with more fields.
    pub fn extended(&self, fields: Args<'_>) -> Result<Self> {
        let mut schema = self.clone();
        schema.add_fields(fields)?;
        schema.arguments.extend(fields);
        Ok(schema)
    }

    fn add_fields(&mut self, mut args: Args<'_>) -> Result {
        if args.is_empty() {
            refuse!("Fields arguments are missing");
        }
        while !args.is_empty() {
            let texts = self.text_fields().count() as u8;
            let field = Field::parse(&mut args, self.is_json, texts)?;
            if self.find(&field.name).is_some() {
                refuse!("Duplicate field in schema - {}", shown(&field.name));
            }
            if self.fields.len() == MAX_FIELDS {
                refuse!("Schema is limited to {MAX_FIELDS} fields");
            }
            if texts == MAX_TEXT_FIELDS && matches!(field.kind, Kind::Text { .. }) {
                refuse!("Schema is limited to {MAX_TEXT_FIELDS} TEXT fields");
            }
            self.fields.push(field);
        }
        Ok(())
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn covers(&self, key: &[u8]) -> bool {
        self.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// The place of the field that queries call `name`.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        self.fields.iter().position(|field| *field.name == *name)
    }

    /// Each text field with its number.
    pub fn text_fields(&self) -> impl Iterator<Item = (u8, &Field)> {
        self.fields.iter().filter_map(|field| match field.kind {
            Kind::Text { number, .. } => Some((number, field)),
            _ => None,
        })
    }

    pub fn texts_where(&self, test: impl Fn(&Field) -> bool) -> FieldSet {
        let passing = self.text_fields().filter(|(_, field)| test(field));
        passing.fold(0, |set, (number, _)| set | 1 << number)
    }
}

impl Filter {
    fn parse(source: &[u8]) -> Result<Self> {
        let mut names = Vec::new();
        let expression = Expression::parse(source, &mut |name| {
            names.push(name.into());
            Ok(names.len() - 1)
        })?;
        Ok(Self { source: source.into(), expression, names })
    }
}
