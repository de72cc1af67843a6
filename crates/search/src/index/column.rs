//! What an index keeps for one field. Each kind can go from a value to its documents, and back.

use std::borrow::Cow;

use redkite_pages::{Arc, PagedVec, allocated};
use smallvec::SmallVec;

use super::dictionary::{Dictionary, Doc, Posting, TermId};
use super::extract::{Few, Values};
use super::sorted::Sorted;
use crate::Result;
use crate::error::refusal;
use crate::geometry::{Point, Shape};
use crate::schema::{Field, Kind, option};
use crate::value::{Value, ordered};
use crate::words::lowercase;

#[derive(Clone)]
pub(crate) struct Column {
    pub store: Store,
    /// The documents without the field, if it is INDEXMISSING.
    pub missing: Sorted<Doc>,
    /// For a SORTABLE field of strings.
    sort_keys: PagedVec<Value>,
    /// What the items of the paged vectors point to.
    outside_bytes: usize,
}

#[derive(Clone)]
pub(crate) enum Store {
    /// The words are in [`Texts`](super::Texts).
    Text,
    Tags(Tags),
    Numbers(Ranked<f64>),
    Points(Ranked<Point>),
    Shapes(PagedVec<Arc<Shape>>),
    Vectors(redkite_vectors::Index),
}

#[derive(Clone)]
pub(crate) struct Tags {
    pub dictionary: Dictionary,
    /// Sorted.
    of_doc: PagedVec<SmallVec<[TermId; 4]>>,
}

/// Values in the order of one number that each has.
#[derive(Clone)]
pub(crate) struct Ranked<T> {
    /// That number, [`ordered`], and the document.
    pub by_rank: Sorted<(u64, Doc)>,
    of_doc: PagedVec<Few<T>>,
}

impl Column {
    pub fn new(field: &Field, seed: u64) -> Self {
        let store = match field.kind {
            Kind::Text { .. } => Store::Text,
            Kind::Tag { .. } => {
                Store::Tags(Tags { dictionary: Dictionary::new(seed), of_doc: PagedVec::new() })
            }
            Kind::Numeric => Store::Numbers(Ranked::new()),
            Kind::Geo => Store::Points(Ranked::new()),
            Kind::Shape { .. } => Store::Shapes(PagedVec::new()),
            Kind::Vector(it) if it.is_graph => Store::Vectors(redkite_vectors::Index::hnsw(
                it.space(),
                it.links,
                it.ef_construction,
            )),
            Kind::Vector(it) => Store::Vectors(redkite_vectors::Index::flat(it.space())),
        };
        Self { store, missing: Sorted::default(), sort_keys: PagedVec::new(), outside_bytes: 0 }
    }

    pub fn heap_bytes(&self) -> usize {
        let store = match &self.store {
            Store::Text => 0,
            Store::Tags(tags) => tags.dictionary.heap_bytes() + tags.of_doc.heap_bytes(),
            Store::Numbers(numbers) => numbers.heap_bytes(),
            Store::Points(points) => points.heap_bytes(),
            Store::Shapes(shapes) => shapes.heap_bytes(),
            Store::Vectors(vectors) => vectors.heap_bytes(),
        };
        store + self.missing.heap_bytes() + self.sort_keys.heap_bytes() + self.outside_bytes
    }

    /// The value of a numeric or SORTABLE field, with no need of the document.
    pub fn sort_key(&self, doc: Doc) -> Value {
        match &self.store {
            Store::Numbers(numbers) => numbers.of(doc).first().map(|&it| Value::Number(it)),
            _ => self.sort_keys.get(doc as usize).cloned(),
        }
        .unwrap_or_default()
    }

    pub fn has_one_number(&self, doc: Doc) -> bool {
        matches!(&self.store, Store::Numbers(numbers) if numbers.of(doc).len() == 1)
    }

    /// `None` stands for a document that has gone.
    pub fn set(&mut self, doc: Doc, field: &Field, values: Option<&Values<'_>>) -> Result {
        if field.has(option::INDEXMISSING) {
            let was_missing = self.missing.range(doc, doc).any(|found| !found.is_empty());
            match (was_missing, matches!(values, Some(Values::Missing))) {
                (false, true) => self.missing.insert(doc),
                (true, false) => self.missing.remove_from(doc),
                _ => {}
            }
        }
        let bytes_before = self.outside_bytes_of(doc);
        let outcome = self.store_values(doc, field, values.unwrap_or(&Values::Missing));
        self.outside_bytes = self.outside_bytes + self.outside_bytes_of(doc) - bytes_before;
        outcome
    }

    fn store_values(&mut self, doc: Doc, field: &Field, values: &Values<'_>) -> Result {
        if field.has(option::SORTABLE) && !matches!(field.kind, Kind::Vector(_)) {
            let key = values.strings().first().map(|text| match field.has(option::UNF) {
                true => Value::text(text),
                false => Value::text(lowercase(text)),
            });
            put(&mut self.sort_keys, doc, key);
        }
        match (&mut self.store, values) {
            (Store::Text, _) => {}
            (Store::Tags(_), _) if field.has(option::NOINDEX) => {}
            (Store::Tags(tags), _) => tags.set(doc, field, values.strings()),
            (Store::Numbers(numbers), Values::Numbers(new)) => numbers.set(doc, new, |it| it),
            (Store::Numbers(numbers), _) => numbers.set(doc, &[], |it| it),
            (Store::Points(points), Values::Points(new)) => points.set(doc, new, |it| it.latitude),
            (Store::Points(points), _) => points.set(doc, &[], |it| it.latitude),
            (Store::Shapes(shapes), Values::Shape(new)) => put(shapes, doc, Some(new.clone())),
            (Store::Shapes(shapes), _) => put(shapes, doc, None),
            (Store::Vectors(vectors), _) => {
                let blobs: Few<&[u8]> = values.strings().iter().map(|blob| &**blob).collect();
                if blobs.is_empty() || !vectors.holds(doc, &blobs) {
                    vectors.remove(doc);
                    let added = blobs.iter().try_for_each(|blob| vectors.insert(doc, blob));
                    added.map_err(|error| refusal!("Could not add vector: {error}"))?;
                }
            }
        }
        Ok(())
    }

    fn outside_bytes_of(&self, doc: Doc) -> usize {
        fn spilled<A: smallvec::Array>(column: &PagedVec<SmallVec<A>>, at: usize) -> usize {
            let items = column.get(at).filter(|items| items.len() > A::size());
            items.map_or(0, |items| allocated(size_of_val(&items[..])))
        }
        let at = doc as usize;
        let store = match &self.store {
            Store::Text | Store::Vectors(_) => 0,
            Store::Tags(tags) => spilled(&tags.of_doc, at),
            Store::Numbers(numbers) => spilled(&numbers.of_doc, at),
            Store::Points(points) => spilled(&points.of_doc, at),
            Store::Shapes(shapes) => {
                shapes.get(at).map_or(0, |it| size_of::<Shape>() + 16 * it.vertices())
            }
        };
        store + self.sort_keys.get(at).map_or(0, |key| allocated(key.bytes() - size_of::<Value>()))
    }
}

fn put<T: Clone>(column: &mut PagedVec<T>, doc: Doc, item: Option<T>) {
    match item {
        Some(item) => column.set(doc as usize, item),
        None => column.take(doc as usize),
    };
}

impl Tags {
    fn set(&mut self, doc: Doc, field: &Field, strings: &[Cow<'_, [u8]>]) {
        let Kind::Tag { separator, is_case_sensitive } = field.kind else { return };
        let tags = strings.iter().flat_map(|text| text.split(|&byte| Some(byte) == separator));
        let tags = tags.map(|tag| if separator.is_some() { tag.trim_ascii() } else { tag });
        let mut new: SmallVec<[TermId; 4]> = tags
            .filter(|tag| !tag.is_empty() || field.has(option::INDEXEMPTY))
            .map(|tag| if is_case_sensitive { tag.into() } else { lowercase(tag) })
            .map(|tag| self.dictionary.intern(&tag))
            .collect();
        new.sort_unstable();
        new.dedup();
        let old = self.of_doc.get(doc as usize).map_or(&[][..], |old| old);
        if *old == *new {
            return;
        }
        for &id in new.iter().filter(|id| old.binary_search(id).is_err()) {
            self.dictionary.post(id, Posting::once(doc));
        }
        for &id in old.iter().filter(|id| new.binary_search(id).is_err()) {
            self.dictionary.withdraw(id, doc);
        }
        new.shrink_to_fit();
        put(&mut self.of_doc, doc, (!new.is_empty()).then_some(new));
    }
}

impl<T: Copy + PartialEq> Ranked<T> {
    fn new() -> Self {
        Self { by_rank: Sorted::default(), of_doc: PagedVec::new() }
    }

    fn heap_bytes(&self) -> usize {
        self.by_rank.heap_bytes() + self.of_doc.heap_bytes()
    }

    #[inline]
    pub fn of(&self, doc: Doc) -> &[T] {
        self.of_doc.get(doc as usize).map_or(&[], |values| values)
    }

    fn set(&mut self, doc: Doc, new: &[T], rank: impl Fn(T) -> f64) {
        if self.of(doc) == new {
            return;
        }
        let distinct_ranks = |values: &[T]| {
            let mut ranks: Few<_> = values.iter().map(|&value| ordered(rank(value))).collect();
            ranks.sort_unstable();
            ranks.dedup();
            ranks
        };
        for rank in distinct_ranks(self.of(doc)) {
            self.by_rank.remove_from((rank, doc));
        }
        for rank in distinct_ranks(new) {
            self.by_rank.insert((rank, doc));
        }
        put(&mut self.of_doc, doc, (!new.is_empty()).then(|| Few::from_slice(new)));
    }
}
