//! One field of a schema.

use redkite_vectors::{Element, Metric, Space};

use super::Location;
use crate::Result;
use crate::args::{Args, choose};
use crate::error::{refusal, refuse, shown};

const MAX_DIMENSIONS: usize = 32_768;
const MAX_LINKS: usize = 512;
const MAX_EF_CONSTRUCTION: usize = 4096;

/// These and the metrics are in the order of their numbers in Redis's files.
pub(crate) const ELEMENTS: &[(&str, Element)] = &[
    ("FLOAT32", Element::F32),
    ("FLOAT64", Element::F64),
    ("BFLOAT16", Element::BF16),
    ("FLOAT16", Element::F16),
    ("INT8", Element::I8),
    ("UINT8", Element::U8),
];
pub(crate) const METRICS: &[(&str, Metric)] =
    &[("L2", Metric::L2), ("IP", Metric::InnerProduct), ("COSINE", Metric::Cosine)];

/// A field's options, each with its bit in Redis's files.
pub(crate) mod option {
    pub const SORTABLE: u16 = 1;
    pub const NOSTEM: u16 = 2;
    pub const NOINDEX: u16 = 4;
    pub const UNF: u16 = 32;
    pub const WITHSUFFIXTRIE: u16 = 64;
    pub const INDEXEMPTY: u16 = 256;
    pub const INDEXMISSING: u16 = 512;

    /// In the order that FT.INFO lists them.
    pub const NAMES: &[(&str, u16)] = &[
        ("SORTABLE", SORTABLE),
        ("UNF", UNF),
        ("NOSTEM", NOSTEM),
        ("NOINDEX", NOINDEX),
        ("WITHSUFFIXTRIE", WITHSUFFIXTRIE),
        ("INDEXEMPTY", INDEXEMPTY),
        ("INDEXMISSING", INDEXMISSING),
    ];
}

#[derive(Clone)]
pub(crate) struct Field {
    /// What queries call it.
    pub name: Box<[u8]>,
    pub location: Location,
    pub kind: Kind,
    pub options: u16,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// `number` is its place among the schema's text fields.
    Text {
        number: u8,
        weight: f64,
    },
    Tag {
        separator: Option<u8>,
        is_case_sensitive: bool,
    },
    Numeric,
    Geo,
    Shape {
        is_flat: bool,
    },
    Vector(Vector),
}

#[derive(Clone, Copy)]
pub(crate) struct Vector {
    pub element: Element,
    pub dimensions: usize,
    pub metric: Metric,
    pub is_graph: bool,
    pub links: usize,
    pub ef_construction: usize,
    pub ef_runtime: usize,
    pub epsilon: f64,
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Text { .. } => "TEXT",
            Self::Tag { .. } => "TAG",
            Self::Numeric => "NUMERIC",
            Self::Geo => "GEO",
            Self::Shape { .. } => "GEOSHAPE",
            Self::Vector(_) => "VECTOR",
        }
    }
}

impl Field {
    pub fn has(&self, option: u16) -> bool {
        self.options & option != 0
    }

    pub fn option_names(&self) -> impl Iterator<Item = &'static str> {
        option::NAMES.iter().filter(|&&(_, bit)| self.has(bit)).map(|&(name, _)| name)
    }

    /// `texts` is how many text fields come before it.
    pub(super) fn parse(args: &mut Args<'_>, is_json: bool, texts: u8) -> Result<Self> {
        let identifier = args.bytes("SCHEMA")?;
        let name = if args.eat("AS") { args.bytes("AS")? } else { identifier };
        let Some((_, kind)) = args.keyword() else {
            refuse!("Field `{}` does not have a type", shown(name));
        };
        let kind = match &*kind {
            "TEXT" => Kind::Text { number: texts, weight: 1.0 },
            "TAG" => Kind::Tag { separator: (!is_json).then_some(b','), is_case_sensitive: false },
            "NUMERIC" => Kind::Numeric,
            "GEO" => Kind::Geo,
            "GEOSHAPE" => Kind::Shape { is_flat: !args.eat("SPHERICAL") && args.eat("FLAT") },
            "VECTOR" => Kind::Vector(Vector::parse(args)?),
            _ => refuse!("Invalid field type for field `{}`", shown(name)),
        };
        let location = Location::new(identifier, is_json)?;
        let mut field = Self { name: name.into(), location, kind, options: 0 };
        while field.take_option(args)? {}

        if field.has(option::NOINDEX) && field.has(option::INDEXMISSING) {
            refuse!(
                "'Field cannot be defined with both `NOINDEX` and `INDEXMISSING` `{}` '",
                shown(name)
            );
        }
        // Redis marks the sort keys that it keeps as they are.
        let is_kept_whole = match field.kind {
            Kind::Tag { is_case_sensitive, .. } => is_case_sensitive || is_json,
            Kind::Text { .. } => is_json,
            _ => true,
        };
        if field.has(option::SORTABLE) && is_kept_whole {
            field.options |= option::UNF;
        }
        Ok(field)
    }

    fn take_option(&mut self, args: &mut Args<'_>) -> Result<bool> {
        let mut ahead = *args;
        let Some((word, keyword)) = ahead.keyword() else { return Ok(false) };
        match (&*keyword, &mut self.kind) {
            ("WEIGHT", Kind::Text { weight, .. }) => *weight = ahead.amount("WEIGHT")?,
            ("PHONETIC", Kind::Text { .. }) => refuse!("PHONETIC matching is not supported"),
            ("CASESENSITIVE", Kind::Tag { is_case_sensitive, .. }) => *is_case_sensitive = true,
            ("SEPARATOR", Kind::Tag { separator, .. }) => match ahead.bytes("SEPARATOR")? {
                &[byte] => *separator = Some(byte),
                other => {
                    refuse!("Tag separator must be a single character. Got `{}`", shown(other))
                }
            },
            _ => match choose(word, option::NAMES) {
                Some(bit) => self.options |= bit,
                None => return Ok(false),
            },
        }
        *args = ahead;
        Ok(true)
    }
}

impl Vector {
    pub fn space(&self) -> Space {
        Space::new(self.element, self.dimensions, self.metric)
    }

    pub fn blob_len(&self) -> usize {
        self.element.size() * self.dimensions
    }

    pub fn algorithm(&self) -> &'static str {
        if self.is_graph { "HNSW" } else { "FLAT" }
    }

    fn parse(args: &mut Args<'_>) -> Result<Self> {
        let (_, algorithm) = args.keyword().unwrap_or_default();
        let is_graph = match &*algorithm {
            "HNSW" => true,
            "FLAT" => false,
            _ => refuse!("Bad arguments for vector similarity algorithm: expected FLAT or HNSW"),
        };
        let (mut element, mut dimensions, mut metric) = (None, None, None);
        let (mut links, mut ef_construction, mut ef_runtime, mut epsilon) = (16, 200, 10, 0.01);
        let mut args = args.counted("vector similarity number of parameters")?;
        while let Some((word, keyword)) = args.keyword() {
            let what = &format!("vector similarity {algorithm} index `{keyword}`");
            let unknown = || refusal!("Bad arguments for {what}: Unknown argument");
            let mut count = |most: usize| match args.parsed(what)? {
                count if (1..=most).contains(&count) => Ok(count),
                _ => refuse!("Bad arguments for {what}: Value is not between 1 and {most}"),
            };
            match &*keyword {
                "DIM" => dimensions = Some(count(MAX_DIMENSIONS)?),
                "M" if is_graph => links = count(MAX_LINKS)?.max(2),
                "EF_CONSTRUCTION" if is_graph => ef_construction = count(MAX_EF_CONSTRUCTION)?,
                "EF_RUNTIME" if is_graph => ef_runtime = count(u32::MAX as usize)?,
                "EPSILON" if is_graph => epsilon = args.amount(what)?,
                "TYPE" => element = Some(choose(args.bytes(what)?, ELEMENTS).ok_or_else(unknown)?),
                "DISTANCE_METRIC" => {
                    metric = Some(choose(args.bytes(what)?, METRICS).ok_or_else(unknown)?);
                }
                // Pages are added as they are needed.
                "INITIAL_CAP" | "BLOCK_SIZE" => _ = args.parsed::<u64>(what)?,
                _ => refuse!("Bad arguments for algorithm {algorithm}: {}", shown(word)),
            }
        }
        let lacking = |name| {
            refusal!(
                "Missing mandatory parameter: cannot create {algorithm} index without specifying \
                 {name} argument"
            )
        };
        Ok(Self {
            element: element.ok_or_else(|| lacking("TYPE"))?,
            dimensions: dimensions.ok_or_else(|| lacking("DIM"))?,
            metric: metric.ok_or_else(|| lacking("DISTANCE_METRIC"))?,
            is_graph,
            links,
            ef_construction,
            ef_runtime,
            epsilon,
        })
    }
}
