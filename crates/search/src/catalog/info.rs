//! FT.INFO.

use redkite_protocol::{Deferred, Reply};

use super::Catalog;
use super::cursors::CURSORS_PER_INDEX;
use crate::args::name_of;
use crate::index::{Failures, Index, Store};
use crate::schema::{ELEMENTS, Field, Kind, METRICS, Schema, flag};
use crate::words::Language;
use crate::{KeyTest, Result};

/// Writes a map, and counts its entries.
struct Map<'a> {
    out: &'a mut Reply,
    start: Deferred,
    len: usize,
}

impl<'a> Map<'a> {
    fn new(out: &'a mut Reply) -> Self {
        Self { start: out.defer(), out, len: 0 }
    }

    fn key(&mut self, name: &str) -> &mut Reply {
        self.len += 1;
        self.out.simple(name);
        self.out
    }

    fn text(&mut self, name: &str, text: impl AsRef<[u8]>) {
        write_text(self.key(name), text.as_ref());
    }

    fn megabytes(&mut self, name: &str, bytes: usize) {
        self.key(name).double(bytes as f64 / f64::from(1 << 20));
    }

    fn finish(self) {
        self.out.finish_map(self.start, self.len);
    }
}

/// As a status, like Redis, if it can be one.
pub(super) fn write_text(out: &mut Reply, text: &[u8]) {
    match str::from_utf8(text) {
        Ok(text) if !text.contains(['\r', '\n']) => out.simple(text),
        _ => out.bulk(text),
    }
}

fn write_texts(out: &mut Reply, texts: &[impl AsRef<[u8]>]) {
    out.array(texts.len());
    texts.iter().for_each(|text| write_text(out, text.as_ref()));
}

impl Catalog {
    /// FT.INFO. `key_count` is the size of the database, which says how far a fill has come.
    pub fn write_info(
        &self,
        name: &[u8],
        key_count: usize,
        may_read: Option<KeyTest<'_>>,
        out: &mut Reply,
    ) -> Result {
        let entry = &self.entries[self.known(name)?];
        let (index, schema, mut map) = (&entry.index, &entry.index.schema, Map::new(out));
        map.text("index_name", &entry.name);
        let options = flag::NAMES
            .iter()
            .filter(|&&(_, bits)| schema.flags & bits == bits && bits != flag::SKIPINITIALSCAN);
        write_texts(map.key("index_options"), &Vec::from_iter(options.map(|it| it.0)));
        write_definition(schema, map.key("index_definition"));
        map.key("attributes").array(schema.fields.len());
        schema.fields.iter().for_each(|field| write_field(field, map.out));
        write_sizes(index, &mut map);

        map.key("hash_indexing_failures").count(index.failures[0].count as usize);
        map.key("indexing").count(entry.fill.is_some().into());
        let share = |scanned: usize| (scanned as f64 / key_count.max(1) as f64).min(0.999);
        map.key("percent_indexed").double(entry.fill.as_ref().map_or(1.0, |it| share(it.scanned)));
        map.key("number_of_uses").count(entry.uses as usize);
        let mut cursors = Map::new(map.key("cursor_stats"));
        cursors.key("global_idle").count(self.cursors.len());
        cursors.key("global_total").count(self.cursors.len());
        cursors.key("index_capacity").count(CURSORS_PER_INDEX);
        cursors.key("index_total").count(self.cursors_of(&entry.name));
        cursors.finish();
        if schema.has_own_stop_words {
            let mut words = Vec::from_iter(&schema.stop_words);
            words.sort_unstable();
            map.key("stopwords_list").array(words.len());
            words.iter().for_each(|word| map.out.bulk(word));
        }
        write_failures(&index.failures[0], may_read, map.key("Index Errors"));
        map.key("field statistics").array(schema.fields.len());
        for (field, failures) in schema.fields.iter().zip(&index.failures[1..]) {
            let mut statistics = Map::new(map.out);
            statistics.text("identifier", &field.location.identifier);
            statistics.text("attribute", &field.name);
            write_failures(failures, may_read, statistics.key("Index Errors"));
            statistics.finish();
        }
        map.finish();
        Ok(())
    }
}

fn write_definition(schema: &Schema, out: &mut Reply) {
    let mut map = Map::new(out);
    map.text("key_type", if schema.is_json { "JSON" } else { "HASH" });
    write_texts(map.key("prefixes"), &schema.prefixes);
    schema.filter.iter().for_each(|filter| map.text("filter", &filter.source));
    if schema.language != Language::default() {
        map.text("default_language", schema.language.name());
    }
    schema.language_field.iter().for_each(|it| map.text("language_field", &it.identifier));
    map.key("default_score").double(schema.score);
    schema.score_field.iter().for_each(|it| map.text("score_field", &it.identifier));
    schema.payload_field.iter().for_each(|it| map.text("payload_field", &it.identifier));
    map.finish();
}

fn write_field(field: &Field, out: &mut Reply) {
    let mut map = Map::new(out);
    let mut flags = Vec::from_iter(field.option_names());
    map.text("identifier", &field.location.identifier);
    map.text("attribute", &field.name);
    map.text("type", field.kind.name());
    match field.kind {
        Kind::Text { weight, .. } => map.key("WEIGHT").double(weight),
        Kind::Tag { separator, is_case_sensitive } => {
            map.text("SEPARATOR", separator.as_slice());
            flags.splice(..0, is_case_sensitive.then_some("CASESENSITIVE"));
        }
        Kind::Shape { is_flat } => {
            map.text("coord_system", if is_flat { "FLAT" } else { "SPHERICAL" })
        }
        Kind::Vector(vector) => {
            map.text("algorithm", vector.algorithm());
            map.text("data_type", name_of(vector.element, ELEMENTS));
            map.key("dim").count(vector.dimensions);
            map.text("distance_metric", name_of(vector.metric, METRICS));
            if vector.is_graph {
                map.key("M").count(vector.links);
                map.key("ef_construction").count(vector.ef_construction);
            }
        }
        Kind::Numeric | Kind::Geo => {}
    }
    if map.out.is_resp3() {
        write_texts(map.key("flags"), &flags);
        return map.finish();
    }
    flags.iter().for_each(|flag| map.out.simple(flag));
    map.out.finish_array(map.start, 2 * map.len + flags.len());
}

fn write_sizes(index: &Index, map: &mut Map<'_>) {
    let bytes_where = |test: fn(&Store) -> bool| -> usize {
        index.columns.iter().filter(|it| test(&it.store)).map(|it| it.heap_bytes()).sum()
    };
    let records = index.columns.iter().map(|column| match &column.store {
        Store::Tags(tags) => tags.dictionary.postings(),
        Store::Numbers(numbers) => numbers.by_rank.len(),
        Store::Points(points) => points.by_rank.len(),
        Store::Vectors(vectors) => vectors.len(),
        Store::Text | Store::Shapes(_) => 0,
    });
    let records = index.texts.terms.postings() + records.sum::<usize>();
    let inverted = index.texts.inverted_bytes()
        + bytes_where(|it| matches!(it, Store::Tags(_) | Store::Numbers(_) | Store::Points(_)));
    map.key("num_docs").count(index.len());
    map.key("max_doc_id").count(index.writes as usize);
    map.key("num_terms").count(index.texts.terms.len());
    map.key("num_records").count(records);
    map.megabytes("inverted_sz_mb", inverted);
    map.megabytes("vector_index_sz_mb", bytes_where(|it| matches!(it, Store::Vectors(_))));
    map.megabytes("offset_vectors_sz_mb", index.texts.position_bytes());
    map.megabytes("doc_table_size_mb", index.document_bytes());
    map.megabytes("sortable_values_size_mb", bytes_where(|it| matches!(it, Store::Text)));
    map.megabytes("key_table_size_mb", index.key_table_bytes());
    map.megabytes("total_index_memory_sz_mb", index.heap_bytes());
    map.megabytes("geoshapes_sz_mb", bytes_where(|it| matches!(it, Store::Shapes(_))));
    map.key("records_per_doc_avg").double(records as f64 / index.len() as f64);
    map.key("bytes_per_record_avg").double(inverted as f64 / records.max(1) as f64);
}

fn write_failures(failures: &Failures, may_read: Option<KeyTest<'_>>, out: &mut Reply) {
    let last =
        failures.last.as_ref().filter(|last| may_read.is_none_or(|may_read| may_read(&last.1)));
    let mut map = Map::new(out);
    map.key("indexing failures").count(failures.count as usize);
    map.text("last indexing error", last.map_or("N/A", |last| &last.0));
    map.key("last indexing error key").bulk(last.map_or(b"N/A", |last| &last.1));
    map.finish();
}
