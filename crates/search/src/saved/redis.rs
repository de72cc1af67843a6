//! Definitions as Redis keeps them in an RDB: data of its module that belongs to no key.
//! `docs/file-formats.md` gives the order of the items.

use redkite_protocol::OwnedRequest;

use super::FrozenCatalog;
use crate::catalog::Aliases;
use crate::error::{refusal, refuse, shown};
use crate::index::Index;
use crate::schema::{ELEMENTS, Field, Kind, METRICS, Vector, flag, option};
use crate::words::Language;
use crate::{Catalog, Result};

const INDEXES: &str = "ft_index0";
const DICTIONARIES: &str = "scdtype00";
/// The version that is written, which is Redis Stack 7.4's. Redis 8 reads it.
const VERSION: u64 = 23;
const WITH_INDEX_ALL: u64 = 24;
const WITHOUT_CAPACITIES: u64 = 25;
const NEWEST: u64 = 26;
const BEFORE_KEYS: u64 = 1;
const AFTER_KEYS: u64 = 2;

/// Each of our flags that takes something away, with Redis's bit for having it.
const STORED: [(&str, u8, u64); 4] = [
    ("NOOFFSETS", flag::NOOFFSETS, 0x1),
    ("NOFIELDS", flag::NOFIELDS, 0x2),
    ("NOFREQS", flag::NOFREQS, 0x10),
    ("NOHL", flag::NOHL, 0x40),
];
const HAS_STOP_WORDS: u64 = 0x8;
const IS_WIDE: u64 = 0x80;
const HAS_SYNONYMS: u64 = 0x100;
const IS_TEMPORARY: u64 = 0x200;
const HAS_PATHS: u64 = 0x4000;
const HAS_VECTORS: u64 = 0x8000;
const HAS_SUFFIXES: u64 = 0x1_0000;
const HAS_SHAPES: u64 = 0x4_0000;
const HAS_NO_EMPTY_VALUES: u64 = 0x8_0000;

const TYPES: [(&str, u64); 6] =
    [("TEXT", 1), ("NUMERIC", 2), ("GEO", 4), ("TAG", 8), ("VECTOR", 16), ("GEOSHAPE", 32)];
const PHONETIC: u64 = 8;
const USUAL_TAG_FLAGS: u64 = 6;
const FLAT: u64 = 0;
const HNSW: u64 = 1;
const TIERED: u64 = 2;
const CAPACITY: u64 = 1024;

/// One item of a [`ModuleData`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Item {
    /// A number, which may be a signed one.
    Unsigned(u64),
    /// A double.
    Double(f64),
    /// A string.
    String(Vec<u8>),
}

/// What one of a module's types keeps in an RDB, apart from keys: its name, its version and items.
pub type ModuleData = (String, u64, Vec<Item>);

struct Writer(Vec<Item>);

impl Writer {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) {
        self.0.extend(numbers.into_iter().map(Item::Unsigned));
    }

    fn name(&mut self, name: &[u8]) {
        self.0.push(Item::String([name, b"\0"].concat()));
    }

    /// A count and that many names. One that may be absent is a list of none or one.
    fn names<'a>(&mut self, names: impl IntoIterator<Item = &'a Box<[u8]>>) {
        let names = Vec::from_iter(names);
        self.numbers([names.len() as u64]);
        names.iter().for_each(|name| self.name(name));
    }

    fn index(&mut self, name: &[u8], index: &Index, aliases: &Aliases) {
        let schema = &*index.schema;
        self.name(name);
        self.numbers([flags(index), schema.fields.len() as u64]);
        let mut sortables = 0..;
        for field in &schema.fields {
            let slot = field.has(option::SORTABLE).then(|| sortables.next()).flatten();
            self.field(field, slot.unwrap_or(u64::MAX));
        }
        self.name(if schema.is_json { b"JSON" } else { b"HASH" });
        self.names(&schema.prefixes);
        self.names(schema.filter.as_ref().map(|filter| &filter.source));
        for location in [&schema.language_field, &schema.score_field, &schema.payload_field] {
            self.names(location.as_ref().map(|location| &location.identifier));
        }
        self.0.push(Item::Double(schema.score));
        self.numbers([schema.language.number()]);
        if schema.has_own_stop_words {
            self.numbers([schema.stop_words.len() as u64]);
            self.0.extend(schema.stop_words.iter().map(|word| Item::String(word.to_vec())));
        }
        if !index.synonyms.is_empty() {
            self.numbers([index.synonyms.len() as u64]);
            for (word, groups) in index.synonyms.iter() {
                self.name(word);
                self.names(groups);
            }
        }
        self.numbers([(schema.temporary.map_or(-1, i64::from) * 1000) as u64]);
        self.names(aliases.iter().filter(|(_, of)| ***of == *name).map(|(alias, _)| alias));
    }

    fn field(&mut self, field: &Field, sort_slot: u64) {
        self.name(&field.name);
        self.names(Some(&field.location.identifier).filter(|&path| *path != field.name));
        let kind = TYPES.iter().find(|(name, _)| *name == field.kind.name()).map_or(0, |it| it.1);
        self.numbers([kind, field.options.into(), sort_slot]);
        match field.kind {
            Kind::Text { number, weight } => {
                self.numbers([if field.has(option::NOINDEX) { 0xffff } else { number.into() }]);
                self.0.push(Item::Double(weight));
            }
            Kind::Tag { separator, is_case_sensitive } => {
                self.numbers([USUAL_TAG_FLAGS | u64::from(is_case_sensitive)]);
                self.0.push(Item::String(vec![separator.unwrap_or(0)]));
            }
            Kind::Shape { is_flat } => self.numbers([(!is_flat).into()]),
            Kind::Vector(vector) => {
                self.vector(vector, field.location.path.as_ref().is_some_and(|it| !it.is_single()));
            }
            Kind::Numeric | Kind::Geo => {}
        }
    }

    fn vector(&mut self, it: Vector, is_multiple: bool) {
        let element = ELEMENTS.iter().position(|(_, element)| *element == it.element).unwrap_or(0);
        let metric = METRICS.iter().position(|(_, metric)| *metric == it.metric).unwrap_or(0);
        self.numbers([it.blob_len() as u64]);
        self.numbers(if it.is_graph { vec![TIERED, HNSW, 0] } else { vec![FLAT] });
        self.numbers([element, it.dimensions, metric, is_multiple.into()].map(|it| it as u64));
        self.numbers([CAPACITY]);
        match it.is_graph {
            true => self.numbers([it.links, it.ef_construction, it.ef_runtime].map(|it| it as u64)),
            false => self.numbers([CAPACITY]),
        }
    }
}

fn flags(index: &Index) -> u64 {
    let schema = &*index.schema;
    let any = |test: fn(&Field) -> bool| schema.fields.iter().any(test);
    let stored = STORED.map(|(_, ours, bit)| (!schema.has(ours), bit));
    let others = [
        (schema.has_own_stop_words, HAS_STOP_WORDS),
        (schema.has(flag::MAXTEXTFIELDS) || schema.text_fields().count() > 32, IS_WIDE),
        (!index.synonyms.is_empty(), HAS_SYNONYMS),
        (schema.temporary.is_some(), IS_TEMPORARY),
        (any(|it| it.name != it.location.identifier), HAS_PATHS),
        (any(|it| matches!(it.kind, Kind::Vector(_))), HAS_VECTORS),
        (any(|it| it.has(option::WITHSUFFIXTRIE)), HAS_SUFFIXES),
        (any(|it| matches!(it.kind, Kind::Shape { .. })), HAS_SHAPES),
        (
            any(|it| matches!(it.kind, Kind::Text { .. }) && !it.has(option::INDEXEMPTY)),
            HAS_NO_EMPTY_VALUES,
        ),
    ];
    stored.into_iter().chain(others).filter(|it| it.0).map(|it| it.1).sum()
}

impl FrozenCatalog {
    /// The definitions and dictionaries, for an RDB that Redis may load.
    pub fn to_redis(&self) -> [ModuleData; 2] {
        let (mut indexes, mut dictionaries) = (Writer(Vec::new()), Writer(Vec::new()));
        indexes.numbers([BEFORE_KEYS, self.indexes.len() as u64]);
        self.indexes.iter().for_each(|(name, index)| indexes.index(name, index, &self.aliases));
        dictionaries.numbers([AFTER_KEYS, self.dictionaries.len() as u64]);
        for (name, words) in self.dictionaries.iter() {
            dictionaries.name(name);
            dictionaries.numbers([words.len() as u64]);
            for word in words.iter() {
                dictionaries.name(word);
                dictionaries.0.push(Item::Double(1.0));
            }
        }
        [(INDEXES.into(), VERSION, indexes.0), (DICTIONARIES.into(), 1, dictionaries.0)]
    }
}

struct Reader<'a> {
    items: std::slice::Iter<'a, Item>,
    version: u64,
}

/// An index that has been read.
#[derive(Default)]
struct Definition<'a> {
    arguments: OwnedRequest,
    synonyms: Vec<(&'a [u8], Vec<&'a [u8]>)>,
    aliases: Vec<&'a [u8]>,
}

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<u64> {
        if let Item::Unsigned(number) = self.items.next()? { Some(*number) } else { None }
    }

    fn double(&mut self) -> Option<f64> {
        if let Item::Double(number) = self.items.next()? { Some(*number) } else { None }
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let Item::String(text) = self.items.next()? else { return None };
        Some(text.strip_suffix(b"\0").unwrap_or(text))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn index(&mut self) -> Option<(&'a [u8], Definition<'a>)> {
        let (name, flags, fields) = (self.name()?, self.number()?, self.list(Self::field)?);
        let mut found = Definition::default();
        let arguments = &mut found.arguments;
        let counted = |arguments: &mut OwnedRequest, option, names: Vec<&[u8]>| {
            arguments.extend([option, &*names.len().to_string()]);
            arguments.extend(names);
        };
        arguments.extend([b"ON", self.name()?]);
        counted(arguments, "PREFIX", self.list(Self::name)?);
        for option in ["FILTER", "LANGUAGE_FIELD", "SCORE_FIELD", "PAYLOAD_FIELD"] {
            arguments
                .extend(self.list(Self::name)?.into_iter().flat_map(|it| [option.as_bytes(), it]));
        }
        arguments.extend(["SCORE", &self.double()?.to_string()]);
        let number = self.number()?;
        let language = Language::all().find(|language| language.number() == number);
        arguments.extend(["LANGUAGE", language.map_or(&*number.to_string(), |it| it.name())]);
        if self.version >= WITH_INDEX_ALL {
            self.number()?;
        }
        if flags & HAS_STOP_WORDS != 0 {
            counted(arguments, "STOPWORDS", self.list(Self::name)?);
        }
        if flags & HAS_SYNONYMS != 0 {
            found.synonyms = self.list(|it| Some((it.name()?, it.list(Self::name)?)))?;
        }
        let seconds = (self.number()? / 1000).to_string();
        arguments.extend(
            (flags & IS_TEMPORARY != 0).then_some(["TEMPORARY", &seconds]).into_iter().flatten(),
        );
        found.aliases = self.list(Self::name)?;
        arguments.extend(STORED.iter().filter(|it| flags & it.2 == 0).map(|it| it.0));
        arguments.extend((flags & IS_WIDE != 0).then_some("MAXTEXTFIELDS"));
        arguments.push("SCHEMA");
        fields.iter().for_each(|field| arguments.extend(field.as_request().iter()));
        Some((name, found))
    }

    fn field(&mut self) -> Option<OwnedRequest> {
        let (name, paths) = (self.name()?, self.list(Self::name)?);
        let (kind, options, _sort_slot) = (self.number()?, self.number()?, self.number()?);
        let kind = TYPES.iter().find(|it| it.1 == kind)?.0;
        let mut field = OwnedRequest::from_iter([
            paths.first().unwrap_or(&name),
            &b"AS"[..],
            name,
            kind.as_bytes(),
        ]);
        match kind {
            "TEXT" => {
                field.extend(["WEIGHT", &self.number().and_then(|_| self.double())?.to_string()])
            }
            "TAG" => {
                field.extend((self.number()? & 1 == 1).then_some("CASESENSITIVE"));
                field
                    .extend(self.name()?.chunks(1).flat_map(|separator| [b"SEPARATOR", separator]));
            }
            "GEOSHAPE" => field.push(if self.number()? == 0 { "FLAT" } else { "SPHERICAL" }),
            "VECTOR" => self.vector(&mut field)?,
            _ => {}
        }
        field.extend(
            option::NAMES.iter().filter(|it| options & u64::from(it.1) != 0).map(|it| it.0),
        );
        field.extend(
            (options & PHONETIC != 0).then_some(["PHONETIC", "dm:en"]).into_iter().flatten(),
        );
        Some(field)
    }

    fn vector(&mut self, field: &mut OwnedRequest) -> Option<()> {
        let (_blob_len, is_graph) = (self.number()?, self.number()? != FLAT);
        if is_graph {
            self.number()
                .filter(|&inner| inner == HNSW)
                .and_then(|_swap_threshold| self.number())?;
        }
        let mut options = vec![
            ("TYPE", ELEMENTS.get(self.number()? as usize)?.0.to_owned()),
            ("DIM", self.number()?.to_string()),
            ("DISTANCE_METRIC", METRICS.get(self.number()? as usize)?.0.to_owned()),
        ];
        let capacities =
            if self.version >= WITHOUT_CAPACITIES { 0 } else { 2 - usize::from(is_graph) };
        // The first says whether a document may have several vectors.
        (0..=capacities).try_for_each(|_| self.number().map(drop))?;
        if is_graph {
            for name in ["M", "EF_CONSTRUCTION", "EF_RUNTIME"] {
                options.push((name, self.number()?.to_string()));
            }
            if let Some(Item::Double(_)) = self.items.as_slice().first() {
                options.push(("EPSILON", self.double()?.to_string()));
            }
        }
        field.extend([if is_graph { "HNSW" } else { "FLAT" }, &(2 * options.len()).to_string()]);
        field.extend(options.iter().flat_map(|(name, value)| [*name, value]));
        Some(())
    }
}

impl Catalog {
    /// Adds the indexes or dictionaries that Redis saved. An error names those that were left out.
    pub fn restore_from_redis(&mut self, (name, version, items): &ModuleData, now: i64) -> Result {
        let mut reader =
            Reader { items: items.get(1..).unwrap_or_default().iter(), version: *version };
        let unreadable = || refusal!("{name} in version {version} is not laid out as expected");
        if name == DICTIONARIES {
            let word = |it: &mut Reader<'_>| {
                it.name().map(<[u8]>::to_vec).filter(|_| it.double().is_some())
            };
            let lists =
                reader.list(|it| Some((it.name()?, it.list(word)?))).ok_or_else(unreadable)?;
            for (name, words) in lists.iter().filter(|(_, words)| !words.is_empty()) {
                self.add_words(name, words.iter().map(Vec::as_slice));
            }
            return Ok(());
        }
        if name != INDEXES || !(VERSION..=NEWEST).contains(version) {
            refuse!("version {version} of {name} is not supported");
        }
        let indexes = reader.list(Reader::index).filter(|_| reader.items.len() == 0);
        let mut refused = Vec::new();
        for (name, found) in indexes.ok_or_else(unreadable)? {
            let added = self.adopt(name, &found, now);
            refused.extend(added.err().map(|error| format!("index {}: {error}", shown(name))));
        }
        if refused.is_empty() { Ok(()) } else { Err(refusal!("{}", refused.join("; "))) }
    }

    fn adopt(&mut self, name: &[u8], found: &Definition<'_>, now: i64) -> Result {
        self.create(name, found.arguments.as_request(), now)?;
        self.start_fill(self.known(name)?, i64::MAX);
        for (word, groups) in &found.synonyms {
            groups
                .iter()
                .try_for_each(|group| self.add_synonyms(name, group, [*word].into_iter()))?;
        }
        found.aliases.iter().try_for_each(|alias| self.set_alias(alias, name, true))
    }
}
