//! An index: its documents, and a structure for each field.
//!
//! A document keeps its number for as long as it is in the index, and a write changes only the
//! postings that differ. Everything is in shared pages, so a clone is a cheap snapshot.

mod column;
mod dictionary;
mod extract;
mod names;
mod sorted;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use redkite_pages::{Arc, PagedVec, allocated};

pub(crate) use self::column::{Column, Ranked, Store};
pub(crate) use self::dictionary::{Dictionary, Doc, Posting, Term, TermId};
pub(crate) use self::extract::Values;
use self::names::Names;
pub(crate) use self::sorted::{Sorted, gallop};
pub(crate) use self::text::{Lengths, SHARED_BIT, Texts};
use crate::budget::Budget;
use crate::schema::{Kind, Location, Schema, option};
use crate::value::Value;
use crate::words::Language;
use crate::{Content, Documents, Error, Surroundings};

/// Each word, with the groups that it is in.
pub(crate) type Synonyms = BTreeMap<Box<[u8]>, BTreeSet<Box<[u8]>>>;

/// What ranking reads of a document.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// Rises with each write. It breaks ties, so that results come in the order they were written.
    pub sequence: u64,
    pub score: f32,
    pub lengths: Lengths,
}

/// The documents that were left out for a bad value.
#[derive(Clone, Default)]
pub(crate) struct Failures {
    pub count: u64,
    /// The latest reason, and its key.
    pub last: Option<Arc<(String, Box<[u8]>)>>,
}

/// One index. A clone shares its pages, and can answer queries on another thread.
#[derive(Clone)]
pub struct Index {
    pub(crate) schema: Arc<Schema>,
    pub(crate) synonyms: Arc<Synonyms>,
    pub(crate) synonym_bytes: usize,
    pub(crate) texts: Texts,
    pub(crate) columns: Vec<Column>,
    pub(crate) standings: PagedVec<Standing>,
    pub(crate) total_words: u64,
    pub(crate) writes: u64,
    /// Those of the whole index, then each field's.
    pub(crate) failures: Vec<Failures>,
    /// Whether documents that were there before it have yet to be added.
    pub(crate) is_filling: bool,
    docs: Names,
    keys: PagedVec<Arc<[u8]>>,
    key_bytes: usize,
    deadlines: PagedVec<i64>,
    by_deadline: Sorted<(i64, Doc)>,
    seed: u64,
}

impl Index {
    pub(crate) fn new(schema: Arc<Schema>, seed: u64) -> Self {
        let mut index = Self {
            schema: schema.clone(),
            synonyms: Arc::default(),
            synonym_bytes: 0,
            texts: Texts::new(seed),
            columns: Vec::new(),
            standings: PagedVec::new(),
            total_words: 0,
            writes: 0,
            failures: Vec::new(),
            is_filling: false,
            docs: Names::new(seed),
            keys: PagedVec::new(),
            key_bytes: 0,
            deadlines: PagedVec::new(),
            by_deadline: Sorted::default(),
            seed,
        };
        index.extend_schema(schema);
        index
    }

    /// One with the same definition, and no documents.
    pub(crate) fn emptied(&self) -> Self {
        Self {
            synonyms: self.synonyms.clone(),
            synonym_bytes: self.synonym_bytes,
            ..Self::new(self.schema.clone(), self.seed)
        }
    }

    pub(crate) fn extend_schema(&mut self, schema: Arc<Schema>) {
        let added = &schema.fields[self.columns.len()..];
        self.columns.extend(added.iter().map(|field| Column::new(field, self.seed)));
        self.failures.resize(1 + schema.fields.len(), Failures::default());
        self.schema = schema;
    }

    /// The number of documents.
    pub fn len(&self) -> usize {
        self.docs.len()
    }

    /// Whether it has no documents.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys of its documents.
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.keys.iter().map(|(_, key)| &**key)
    }

    /// The memory that it takes.
    pub fn heap_bytes(&self) -> usize {
        let columns: usize = self.columns.iter().map(Column::heap_bytes).sum();
        let definition = 4 * self.schema.arguments.heap_bytes() + size_of_val(&self.columns[..]);
        let texts = self.texts.inverted_bytes() + self.texts.position_bytes();
        columns
            + definition
            + self.synonym_bytes
            + texts
            + self.document_bytes()
            + self.key_table_bytes()
    }

    pub(crate) fn document_bytes(&self) -> usize {
        let deadlines = self.deadlines.heap_bytes() + self.by_deadline.heap_bytes();
        self.standings.heap_bytes() + self.keys.heap_bytes() + self.key_bytes + deadlines
    }

    pub(crate) fn key_table_bytes(&self) -> usize {
        self.docs.heap_bytes()
    }

    pub(crate) fn doc(&self, key: &[u8]) -> Option<Doc> {
        self.docs.get(key)
    }

    pub(crate) fn key(&self, doc: Doc) -> &[u8] {
        &self.keys[doc as usize]
    }

    #[inline]
    pub(crate) fn standing(&self, doc: Doc) -> &Standing {
        &self.standings[doc as usize]
    }

    /// Whether some document's deadline has passed, and the index has yet to hear of its removal.
    pub(crate) fn has_expired_docs(&self, now: i64) -> bool {
        self.by_deadline.iter().next().is_some_and(|(deadline, _)| deadline < now)
    }

    /// Whether `doc` has not expired, and the user may read it.
    pub(crate) fn shows(&self, doc: Doc, around: &Surroundings<'_>) -> bool {
        self.deadlines.get(doc as usize).is_none_or(|&deadline| deadline >= around.now)
            && around.may_read.is_none_or(|may_read| may_read(self.key(doc)))
    }

    /// Brings the index up to date with whatever is at `key` now.
    pub(crate) fn refresh(&mut self, key: &[u8], documents: &dyn Documents) {
        let mut is_indexed = false;
        documents.visit(key, &mut |content, deadline| {
            is_indexed = self.admits(key, content)
                && self
                    .put(key, content, deadline)
                    .map_err(|(place, error)| self.note_failure(place, key, &error))
                    .is_ok();
        });
        if !is_indexed {
            self.remove(key);
        }
    }

    fn admits(&self, key: &[u8], content: Content<'_>) -> bool {
        let schema = &self.schema;
        let read = |name: &[u8]| match schema.find(name) {
            _ if name == b"__key" => Value::text(key),
            Some(place) => schema.fields[place].location.read(content, false),
            None => Location::new(name, schema.is_json)
                .map_or(Value::Absent, |location| location.read(content, false)),
        };
        schema.is_json == matches!(content, Content::Json(_))
            && schema.filter.as_ref().is_none_or(|filter| {
                let row: Vec<_> = filter.names.iter().map(|name| read(name)).collect();
                filter
                    .expression
                    .evaluate(&row, &Budget::unlimited())
                    .is_ok_and(|value| value.is_true())
            })
    }

    /// The number of `key`, which is given one if it is new.
    pub(crate) fn enrol(&mut self, key: &[u8]) -> Doc {
        self.doc(key).unwrap_or_else(|| {
            let doc = self.docs.add(key);
            self.keys.set(doc as usize, key.into());
            self.key_bytes += allocated(8 + key.len());
            self.writes += 1;
            let (sequence, lengths) = (self.writes, Lengths::default());
            self.standings.set(doc as usize, Standing { sequence, score: 1.0, lengths });
            doc
        })
    }

    /// An error comes with the place of its field.
    fn put(
        &mut self,
        key: &[u8],
        content: Content<'_>,
        deadline: Option<i64>,
    ) -> Result<(), (usize, Error)> {
        let schema = self.schema.clone();
        let fields = || schema.fields.iter().enumerate();
        let values = fields().map(|(at, field)| Values::of(field, content).map_err(|it| (at, it)));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let read = |location: &Option<Location>| Some(location.as_ref()?.read(content, false));
        let language = read(&schema.language_field)
            .and_then(|name| Language::named(&name.to_text()?).ok())
            .unwrap_or(schema.language);
        let score = read(&schema.score_field).and_then(|score| score.to_number());

        let writes = self.writes;
        let doc = self.enrol(key);
        for (at, field) in fields() {
            self.columns[at].set(doc, field, Some(&values[at])).map_err(|error| (at, error))?;
        }
        let texts = fields()
            .filter(|(_, it)| matches!(it.kind, Kind::Text { .. }) && !it.has(option::NOINDEX))
            .flat_map(|(at, _)| values[at].strings().iter().map(move |text| (at, &**text)));
        let lengths = self.texts.set(doc, texts, language, &schema);
        // A new deadline is no new version, and nor is being found by a scan.
        let is_rewritten = !self.set_deadline(doc, deadline) && !self.is_filling;

        let standing = &mut self.standings[doc as usize];
        standing.score = score.unwrap_or(schema.score).clamp(0.0, f32::MAX.into()) as f32;
        if is_rewritten {
            self.writes = writes + 1;
            standing.sequence = self.writes;
        }
        if let Some(lengths) = lengths {
            self.total_words += u64::from(lengths.words);
            self.total_words -= u64::from(std::mem::replace(&mut standing.lengths, lengths).words);
        }
        Ok(())
    }

    /// Returns whether it has changed.
    fn set_deadline(&mut self, doc: Doc, deadline: Option<i64>) -> bool {
        if self.deadlines.get(doc as usize).copied() == deadline {
            return false;
        }
        if let Some(old) = self.deadlines.take(doc as usize) {
            self.by_deadline.remove_from((old, doc));
        }
        if let Some(new) = deadline {
            self.deadlines.set(doc as usize, new);
            self.by_deadline.insert((new, doc));
        }
        true
    }

    pub(crate) fn remove(&mut self, key: &[u8]) {
        let Some(doc) = self.doc(key) else { return };
        for (column, field) in self.columns.iter_mut().zip(&self.schema.fields) {
            column.set(doc, field, None).expect("only adding a value can fail");
        }
        self.texts.set(doc, std::iter::empty(), self.schema.language, &self.schema);
        self.set_deadline(doc, None);
        self.total_words -= u64::from(self.standing(doc).lengths.words);
        self.standings.take(doc as usize);
        self.keys.take(doc as usize);
        self.key_bytes -= allocated(8 + key.len());
        self.docs.remove(key, doc);
    }

    fn note_failure(&mut self, place: usize, key: &[u8], error: &Error) {
        let last = Some(Arc::new((error.to_string(), key.into())));
        for at in [0, 1 + place] {
            self.failures[at] = Failures { count: self.failures[at].count + 1, last: last.clone() };
        }
    }
}
