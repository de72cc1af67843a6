//! The options that every kind of query takes.

use crate::args::{Args, is};
use crate::budget::Budget;
use crate::error::{refuse, shown};
use crate::index::Index;
use crate::matching::{Matcher, Scorer};
use crate::query::{Grammar, Node, Parameters, Query, Spacing};
use crate::schema::FieldSet;
use crate::words::Language;
use crate::{Result, Settings, Surroundings};

pub(super) struct Options<'a> {
    pub index: &'a Index,
    pub parameters: Parameters<'a>,
    pub dialect: u8,
    pub timeout: u64,
    pub scorer: Scorer,
    pub language: Language,
    tanh_factor: f64,
    fields: FieldSet,
    spacing: Spacing,
    is_verbatim: bool,
    keeps_stop_words: bool,
}

impl<'a> Options<'a> {
    pub fn new(index: &'a Index, settings: &Settings) -> Self {
        Self {
            index,
            parameters: Parameters::default(),
            dialect: settings.dialect,
            timeout: settings.timeout,
            scorer: Scorer::default(),
            language: index.schema.language,
            tanh_factor: 4.0,
            fields: FieldSet::MAX,
            spacing: Spacing::default(),
            is_verbatim: false,
            keeps_stop_words: false,
        }
    }

    /// Takes the option `keyword`, which was spelt `word`.
    pub fn take(&mut self, word: &[u8], keyword: &str, args: &mut Args<'a>) -> Result {
        match keyword {
            "VERBATIM" => self.is_verbatim = true,
            "NOSTOPWORDS" => self.keeps_stop_words = true,
            "INORDER" => self.spacing.is_ordered = true,
            "SLOP" => self.spacing.slop = args.parsed::<i32>(keyword)?.try_into().ok(),
            "TIMEOUT" => self.timeout = args.parsed(keyword)?,
            "SCORER" => self.scorer = Scorer::named(args.bytes(keyword)?)?,
            "LANGUAGE" => self.language = Language::named(args.bytes(keyword)?)?,
            "BM25STD_TANH_FACTOR" => self.tanh_factor = args.amount(keyword)?.max(1.0),
            "DIALECT" => match args.parsed(keyword) {
                Ok(dialect @ 1..=4) => self.dialect = dialect,
                _ => refuse!("DIALECT requires a non negative integer >=1 and <= 4"),
            },
            "INFIELDS" => {
                let names = args.counted(keyword)?;
                if !names.is_empty() {
                    self.fields =
                        self.index.schema.texts_where(|it| { names }.any(|name| *name == *it.name));
                }
            }
            "PARAMS" => {
                let mut pairs = args.counted(keyword)?;
                while let Some(name) = pairs.next() {
                    let Some(value) = pairs.next() else {
                        refuse!("Parameters must be specified in PARAM VALUE pairs");
                    };
                    if self.parameters.insert(name, value).is_some() {
                        refuse!("Duplicate parameter `{}`", shown(name));
                    }
                }
            }
            "FORMAT" if is(args.bytes(keyword)?, "STRING") => {}
            "FORMAT" => refuse!("Only FORMAT STRING is supported"),
            // The count is always exact.
            "WITHCOUNT" | "WITHOUTCOUNT" => {}
            _ => return Err(crate::args::unknown(word)),
        }
        Ok(())
    }

    pub fn grammar(&self) -> Grammar<'a, '_> {
        let Self { dialect, fields, is_verbatim, keeps_stop_words, .. } = *self;
        let (schema, parameters) = (&*self.index.schema, &self.parameters);
        Grammar { schema, parameters, dialect, fields, is_verbatim, keeps_stop_words }
    }

    pub fn parse(&self, text: &'a [u8], budget: &Budget<'_>) -> Result<Query<'a>> {
        budget.spend(text.len())?;
        let mut query = self.grammar().parse(text)?;
        query.root.impose(self.spacing);
        Ok(query)
    }

    pub fn matcher<'m>(
        &self,
        around: &'m Surroundings<'m>,
        budget: &'m Budget<'m>,
        needs_scores: bool,
    ) -> Matcher<'m>
    where
        'a: 'm,
    {
        let Self { index, language, tanh_factor, .. } = *self;
        let scorer = needs_scores.then_some(self.scorer);
        Matcher { index, around, budget, language, scorer, tanh_factor, only: None }
    }
}

impl Node<'_> {
    /// Gives `spacing` to each intersection that has none of its own.
    fn impose(&mut self, spacing: Spacing) {
        match self {
            _ if spacing == Spacing::default() => {}
            Self::All(children, own) => {
                *own = Spacing {
                    slop: own.slop.or(spacing.slop),
                    is_ordered: own.is_ordered || spacing.is_ordered,
                };
                children.iter_mut().for_each(|child| child.impose(spacing));
            }
            Self::Any(children) => children.iter_mut().for_each(|child| child.impose(spacing)),
            Self::Not(child) | Self::Optional(child) | Self::Weighted(child, _) => {
                child.impose(spacing)
            }
            _ => {}
        }
    }
}

/// The offset and the count of a LIMIT, which may reach as far as `most`.
pub(super) fn limit(args: &mut Args<'_>, most: usize) -> Result<(usize, usize)> {
    let (Ok(offset), Ok(count)) = (args.parsed::<usize>("LIMIT"), args.parsed::<usize>("LIMIT"))
    else {
        refuse!("LIMIT needs two numeric arguments");
    };
    match (offset > most, count > most) {
        (true, _) => refuse!("OFFSET exceeds maximum of {most}"),
        (_, true) => refuse!("LIMIT exceeds maximum of {most}"),
        _ => Ok((offset, count)),
    }
}

/// The names of a RETURN or a LOAD, each with what the reply calls it.
pub(super) fn aliased<'a>(mut names: Args<'a>, option: &str) -> Result<Vec<(&'a [u8], &'a [u8])>> {
    const MAX_NAMES: usize = 4096;
    if names.len() > MAX_NAMES {
        refuse!("{option} is limited to {MAX_NAMES} arguments");
    }
    let mut found = Vec::new();
    while let Some(name) = names.next().map(property) {
        found.push((name, if names.eat("AS") { names.bytes(option)? } else { name }));
    }
    Ok(found)
}

pub(super) fn property(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"@").unwrap_or(name)
}
