//! A catalog in a snapshot: the definitions, and the links of each vector graph. The rest of an
//! index is quicker to build again than to read.
//!
//! ```text
//! saved  = version: u8 | record*
//! record = count: u32 LE | (length: u32 LE | bytes)*
//! ```
//! `docs/file-formats.md` lists the records.

mod redis;

use redkite_pages::Arc;
use redkite_protocol::{OwnedRequest, Request};

pub use self::redis::{Item, ModuleData};
use crate::catalog::Aliases;
use crate::commands::Dictionaries;
use crate::error::{refusal, refuse, shown};
use crate::index::{Doc, Index, Store, Values};
use crate::schema::Kind;
use crate::{Catalog, Documents, Result};

const VERSION: u8 = 1;

/// A catalog at one moment, to be written on any thread.
#[derive(Clone)]
pub struct FrozenCatalog {
    indexes: Vec<(Box<[u8]>, Index)>,
    aliases: Aliases,
    dictionaries: Arc<Dictionaries>,
}

impl Catalog {
    /// Shares its pages, unless there is nothing to save.
    pub fn freeze(&self) -> Option<FrozenCatalog> {
        (self.has_indexes() || !self.dictionaries.is_empty()).then(|| FrozenCatalog {
            indexes: self.indexes().map(|(name, index)| (name.into(), index.clone())).collect(),
            aliases: self.aliases.clone().into_iter().collect(),
            dictionaries: self.dictionaries.clone(),
        })
    }

    /// Adds what [`FrozenCatalog::to_bytes`] gave. Queries on its indexes wait until they have
    /// filled.
    pub fn restore(&mut self, saved: &[u8], documents: &dyn Documents, now: i64) -> Result {
        let Some((&VERSION, mut rest)) = saved.split_first() else {
            refuse!("they were saved in a format that this version does not know");
        };
        while !rest.is_empty() {
            let record = read_record(&mut rest).ok_or_else(|| refusal!("a record is cut short"))?;
            self.apply(record.as_request(), documents, now)?;
        }
        Ok(())
    }

    fn apply(&mut self, record: Request<'_>, documents: &dyn Documents, now: i64) -> Result {
        let part = |at| record.get(at).ok_or_else(|| refusal!("a record is cut short"));
        let (kind, name, rest) = (part(0)?, part(1)?, record.skip(2));
        match kind {
            b"index" => {
                self.create(name, rest, now)
                    .map_err(|error| refusal!("index {}: {error}", shown(name)))?;
                self.start_fill(self.known(name)?, i64::MAX);
            }
            b"alias" => self.set_alias(part(2)?, name, true)?,
            b"synonyms" => self.add_synonyms(name, part(2)?, rest.skip(1).iter())?,
            b"dictionary" => _ = self.add_words(name, rest.iter()),
            b"graphs" => {
                let place = self.known(name)?;
                load_graphs(&mut self.entries[place].index, rest, documents);
                self.recount(place);
            }
            _ => refuse!("a record is of the unknown kind `{}`", shown(kind)),
        }
        Ok(())
    }
}

impl FrozenCatalog {
    /// Our own form, for [`Catalog::restore`].
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut saved = vec![VERSION];
        for (name, index) in &self.indexes {
            write_record(&mut saved, "index", name, index.schema.arguments.as_request().iter());
            for (word, groups) in index.synonyms.iter() {
                groups
                    .iter()
                    .for_each(|group| write_record(&mut saved, "synonyms", name, [group, word]));
            }
            save_graphs(&mut saved, name, index);
        }
        self.aliases
            .iter()
            .for_each(|(alias, name)| write_record(&mut saved, "alias", name, [alias]));
        for (name, words) in self.dictionaries.iter() {
            write_record(&mut saved, "dictionary", name, words.iter());
        }
        saved
    }
}

fn write_record(
    saved: &mut Vec<u8>,
    kind: &str,
    name: &[u8],
    rest: impl IntoIterator<Item: AsRef<[u8]>>,
) {
    let (start, mut count) = (saved.len(), 0u32);
    saved.extend(count.to_le_bytes());
    let mut write = |part: &[u8]| {
        saved.extend((part.len() as u32).to_le_bytes());
        saved.extend(part);
        count += 1;
    };
    [kind.as_bytes(), name].into_iter().for_each(&mut write);
    rest.into_iter().for_each(|part| write(part.as_ref()));
    saved[start..start + 4].copy_from_slice(&count.to_le_bytes());
}

fn read_record(saved: &mut &[u8]) -> Option<OwnedRequest> {
    let number = |saved: &mut &[u8]| {
        Some(u32::from_le_bytes(saved.split_off(..4)?.try_into().ok()?) as usize)
    };
    (0..number(saved)?).map(|_| number(saved).and_then(|len| saved.split_off(..len))).collect()
}

/// The places of the HNSW fields.
fn graph_fields(index: &Index) -> Vec<usize> {
    let is_graph =
        |place: &usize| matches!(index.schema.fields[*place].kind, Kind::Vector(it) if it.is_graph);
    (0..index.columns.len()).filter(is_graph).collect()
}

/// Writes each graph, then the keys, oldest first. A key's place among them is its label.
fn save_graphs(saved: &mut Vec<u8>, name: &[u8], index: &Index) {
    let fields = graph_fields(index);
    if fields.is_empty() {
        return;
    }
    let mut docs =
        Vec::from_iter(index.standings.iter().map(|(doc, it)| (it.sequence, doc as Doc)));
    docs.sort_unstable();
    let mut labels = vec![0; index.standings.len()];
    (0..).zip(&docs).for_each(|(label, &(_, doc))| labels[doc as usize] = label);
    let graphs = Vec::from_iter(fields.into_iter().map(|place| {
        let mut graph = Vec::new();
        if let Store::Vectors(vectors) = &index.columns[place].store {
            vectors.save_graph(&mut graph, |doc| labels[doc as usize]);
        }
        graph
    }));
    if graphs.iter().all(|graph| u32::try_from(graph.len()).is_ok()) {
        let keys = docs.iter().map(|&(_, doc)| index.key(doc));
        write_record(saved, "graphs", name, graphs.iter().map(Vec::as_slice).chain(keys));
    }
}

/// A graph that cannot be read is left for the fill to build again. The fill also checks each
/// vector against its document, and adds the other fields.
fn load_graphs(index: &mut Index, record: Request<'_>, documents: &dyn Documents) {
    let (fields, schema) = (graph_fields(index), index.schema.clone());
    let keys = record.skip(fields.len().min(record.len()));
    keys.iter().for_each(|key| _ = index.enrol(key));
    for (place, graph) in fields.into_iter().zip(record.iter()) {
        let field = &schema.fields[place];
        let Kind::Vector(it) = field.kind else { continue };
        let blob = |label: u32, nth: usize| {
            let (key, mut blob) = (keys.get(label as usize)?, None);
            index.doc(key).filter(|&doc| doc == label)?;
            documents.visit(key, &mut |content, _| {
                blob = Values::of(field, content)
                    .ok()
                    .and_then(|it| Some(it.strings().get(nth)?.to_vec()));
            });
            // A stand-in for one that has gone, so that the rest of the graph is kept.
            blob.or_else(|| Some(it.element.encode(vec![1.0; it.dimensions])))
        };
        if let Ok(vectors) = redkite_vectors::Index::load_graph(
            it.space(),
            it.links,
            it.ef_construction,
            graph,
            blob,
        ) {
            index.columns[place].store = Store::Vectors(vectors);
        }
    }
    // The fill will not meet the keys that expired while the server was down.
    for key in keys.iter() {
        let mut exists = false;
        documents.visit(key, &mut |_, _| exists = true);
        if !exists || !schema.covers(key) {
            index.remove(key);
        }
    }
}
