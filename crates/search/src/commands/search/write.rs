//! Writing one result of a search.

use redkite_protocol::Reply;

use super::{Column, Search};
use crate::commands::envelope::label;
use crate::commands::excerpt::Words;
use crate::commands::source::{Reader, Source};
use crate::error::shown;
use crate::index::Doc;
use crate::matching::{Hit, Matcher, Matches};
use crate::value::{Value, significant};
use crate::{Content, Result};

impl Search<'_> {
    pub(super) fn write_head(
        &self,
        hit: Hit,
        sort_key: &Value,
        matcher: &Matcher<'_>,
        matches: &Matches<'_>,
        out: &mut Reply,
    ) -> Result {
        let index = self.options.index;
        label(out, "id");
        out.bulk(index.key(hit.doc));
        if self.has_scores {
            label(out, "score");
            self.explains_scores.then(|| out.array(2));
            out.double(hit.score);
        }
        if self.explains_scores {
            let (terms, scorer) =
                (matcher.contributions(matches, hit.doc)?, self.options.scorer.name());
            let standing = index.standing(hit.doc);
            let (score, words) = (standing.score, standing.lengths.words);
            out.array(2);
            out.simple(&format!(
                "Final {scorer} : {:.2}, with document score {score:.2} and length {words}",
                hit.score
            ));
            out.array(terms.len());
            terms.iter().for_each(|(term, score)| {
                out.bulk(format!("{}: {score:.2}", shown(term)).as_bytes())
            });
        }
        if self.has_payloads {
            let source = index.schema.payload_field.clone().map_or(Source::Nowhere, Source::Other);
            label(out, "payload");
            Reader::new(index, matcher.around.documents, 1).read_one(&source, hit.doc).write(out);
        }
        if self.has_sort_keys {
            label(out, "sortkey");
            match sort_key {
                Value::Number(number) => {
                    out.bulk(format!("#{}", significant(*number, 17)).as_bytes())
                }
                Value::Text(text) => out.bulk(&[b"$", &**text].concat()),
                _ => out.null(),
            }
        }
        Ok(())
    }

    pub(super) fn write_content(
        &self,
        doc: Doc,
        content: Option<Content<'_>>,
        columns: &[(&[u8], Column<'_>)],
        reader: &Reader<'_>,
        words: &Words,
        out: &mut Reply,
    ) {
        let (start, mut len) = (out.defer(), 0);
        let mut write = |name: &[u8], field: &[u8], text: Option<&[u8]>| {
            out.bulk(name);
            let excerpt = text.and_then(|text| self.excerpts.of(reader.index, words, field, text));
            out.optional_bulk(excerpt.as_deref().or(text));
            len += 1;
        };
        for (name, column) in columns {
            let (field, value) = match (column, content) {
                (Column::Distance(_), _) => (*name, column.value(reader, doc)),
                (Column::Read(Source::Field(place)), Some(content @ Content::Hash(_)))
                    if self.returns.is_none() =>
                {
                    (*name, reader.index.schema.fields[*place].location.read(content, false))
                }
                (Column::Read(source @ Source::Field(place)), _) => {
                    (&*reader.index.schema.fields[*place].name, reader.read(source, doc, content))
                }
                (Column::Read(source), _) => (*name, reader.read(source, doc, content)),
            };
            if !value.is_absent() {
                write(name, field, value.to_text().as_deref());
            }
        }
        if let (None, Some(content)) = (&self.returns, content) {
            reader.read_all(content, &mut |name, text| {
                if !columns.iter().any(|column| column.0 == name) {
                    write(name, name, Some(text));
                }
            });
        }
        out.finish_map(start, len);
    }
}
