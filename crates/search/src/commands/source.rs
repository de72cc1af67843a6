//! Where the values of a result come from.

use crate::index::{Doc, Index};
use crate::schema::{Field, Kind, Location, option};
use crate::value::Value;
use crate::{Content, Documents};

pub(super) enum Source {
    Key,
    /// The sort key of the field at that place, which the index has.
    Indexed(usize),
    Field(usize),
    Other(Location),
    Nowhere,
}

impl Source {
    /// What the document holds under `name`.
    pub fn stored(index: &Index, name: &[u8]) -> Self {
        let schema = &index.schema;
        match schema.find(name) {
            Some(place) => Self::Field(place),
            None if name == b"__key" => Self::Key,
            None if schema.is_json && !name.starts_with(b"$") => Self::Nowhere,
            None => Location::new(name, schema.is_json).map_or(Self::Nowhere, Self::Other),
        }
    }

    /// What the field at `place` sorts by.
    pub fn sorting(index: &Index, place: usize) -> Self {
        match &index.schema.fields[place] {
            Field { kind: Kind::Numeric, .. } => Self::Indexed(place),
            field @ Field { kind: Kind::Text { .. } | Kind::Tag { .. }, .. }
                if field.has(option::SORTABLE) =>
            {
                Self::Indexed(place)
            }
            _ => Self::Field(place),
        }
    }

    pub fn needs_content(&self) -> bool {
        matches!(self, Self::Field(_) | Self::Other(_))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub index: &'a Index,
    pub documents: &'a dyn Documents,
    /// From dialect 3, a JSON path gives an array of all its matches.
    pub lists_matches: bool,
}

impl<'a> Reader<'a> {
    pub fn new(index: &'a Index, documents: &'a dyn Documents, dialect: u8) -> Self {
        Self { index, documents, lists_matches: dialect >= 3 }
    }

    /// Calls `visit` once, with the content of `doc` if that `is_needed`.
    pub fn open(&self, doc: Doc, is_needed: bool, mut visit: impl FnMut(Option<Content<'_>>)) {
        let mut is_done = false;
        if is_needed {
            self.documents.visit(self.index.key(doc), &mut |content, _| {
                visit(Some(content));
                is_done = true;
            });
        }
        if !is_done {
            visit(None);
        }
    }

    #[inline]
    pub fn read_one(&self, source: &Source, doc: Doc) -> Value {
        let mut value = Value::Absent;
        self.open(doc, source.needs_content(), |content| value = self.read(source, doc, content));
        value
    }

    #[inline]
    pub fn read(&self, source: &Source, doc: Doc, content: Option<Content<'_>>) -> Value {
        match (source, content) {
            (Source::Key, _) => Value::text(self.index.key(doc)),
            (Source::Indexed(place), _) => self.index.columns[*place].sort_key(doc),
            (Source::Other(location), Some(content)) => location.read(content, self.lists_matches),
            (Source::Field(place), Some(content)) => {
                let field = &self.index.schema.fields[*place];
                let is_numeric = matches!(field.kind, Kind::Numeric);
                let is_single = || self.index.columns[*place].has_one_number(doc);
                if is_numeric
                    && (!self.index.schema.is_json
                        || field.has(option::SORTABLE) && (!self.lists_matches || is_single()))
                {
                    return self.index.columns[*place].sort_key(doc);
                }
                field.location.read(content, self.lists_matches)
            }
            _ => Value::Absent,
        }
    }

    /// Visits every field of a hash, or the whole of a JSON document under the name `$`.
    pub fn read_all(&self, content: Content<'_>, visit: &mut dyn FnMut(&[u8], &[u8])) {
        let schema = &self.index.schema;
        match content {
            Content::Hash(hash) => {
                let hidden = [&schema.language_field, &schema.score_field, &schema.payload_field];
                hash.for_each(&mut |name, value| {
                    if !hidden.into_iter().flatten().any(|it| *it.identifier == *name) {
                        visit(name, value);
                    }
                });
            }
            Content::Json(root) => {
                let mut text = Vec::from_iter(self.lists_matches.then_some(b'['));
                root.write(&mut text);
                text.extend(self.lists_matches.then_some(b']'));
                visit(b"$", &text);
            }
        }
    }
}
