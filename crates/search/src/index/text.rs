//! The inverted index that all the text fields share.
//!
//! A posting has no positions. Each document keeps its words in order instead, as term ids, which
//! also tells which postings to take back when it changes. So there is never garbage to collect.
//!
//! ```text
//! tokens = (MARK | APART? | field number, then a term id for each word that is no stop word)*
//! ```
//!
//! Only whole words are posted. `stems` leads from a stem to the words that have it, so a word is
//! stemmed once, and not at each occurrence.

use redkite_pages::{Arc, PagedVec, allocated};

use super::dictionary::{Dictionary, Doc, Posting, TermId};
use crate::schema::{FieldSet, Kind, Schema, flag, option};
use crate::words::{Language, MIN_STEMMED_LEN, term, words};

const MARK: u32 = 1 << 31;
/// In a mark, that a gap comes first. The fields of a hash run on, as they do in Redis.
const APART: u32 = 1 << 8;
/// The distance between two values in JSON, which keeps a phrase from spanning them.
const GAP: u32 = 100;
/// The first of the fields that share a bit of [`Posting::fields`].
pub(crate) const SHARED_BIT: u8 = 15;

#[derive(Clone)]
pub(crate) struct Texts {
    pub terms: Dictionary,
    /// Its "documents" are ids of `terms`.
    stems: Dictionary,
    tokens: PagedVec<Arc<[u32]>>,
    token_bytes: usize,
}

/// One word of a document.
#[derive(Clone, Copy)]
pub(crate) struct Token {
    pub term: TermId,
    pub field: u8,
    pub position: u32,
}

/// What scoring needs to know of a document's text, with each word at its field's weight.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lengths {
    pub words: u32,
    pub top_frequency: u16,
}

impl Texts {
    pub fn new(seed: u64) -> Self {
        let (terms, stems) = (Dictionary::new(seed), Dictionary::new(seed));
        Self { terms, stems, tokens: PagedVec::new(), token_bytes: 0 }
    }

    pub fn inverted_bytes(&self) -> usize {
        self.terms.heap_bytes() + self.stems.heap_bytes()
    }

    pub fn position_bytes(&self) -> usize {
        self.tokens.heap_bytes() + self.token_bytes
    }

    /// The words that have `stem`, other than the stem itself.
    pub fn forms(&self, stem: &[u8]) -> impl Iterator<Item = TermId> {
        let forms = self.stems.find(stem).map(|id| self.stems.term(id).postings.iter());
        forms.into_iter().flatten().map(|form| form.doc)
    }

    fn raw_tokens(&self, doc: Doc) -> &[u32] {
        self.tokens.get(doc as usize).map_or(&[], |tokens| tokens)
    }

    pub fn token_count(&self, doc: Doc) -> usize {
        self.raw_tokens(doc).len()
    }

    pub fn tokens(&self, doc: Doc) -> impl Iterator<Item = Token> {
        decode(self.raw_tokens(doc))
    }

    pub fn is_in_fields(&self, doc: Doc, term: TermId, fields: FieldSet) -> bool {
        self.tokens(doc).any(|token| token.term == term && fields >> token.field & 1 == 1)
    }

    /// Makes `values`, each with its place in the schema, the text of `doc`. Returns its lengths, if
    /// it has changed.
    pub fn set<'a>(
        &mut self,
        doc: Doc,
        values: impl Iterator<Item = (usize, &'a [u8])>,
        language: Language,
        schema: &Schema,
    ) -> Option<Lengths> {
        let tokens = self.tokenize(values, schema);
        if tokens == self.raw_tokens(doc) {
            return None;
        }
        let (before, after) =
            (postings(doc, self.raw_tokens(doc), schema), postings(doc, &tokens, schema));
        let mut before = before.into_iter().peekable();
        for &(id, posting) in &after {
            while let Some((gone, _)) = before.next_if(|old| old.0 < id) {
                self.withdraw(gone, doc);
            }
            match before.next_if(|old| old.0 == id) {
                Some((_, old)) if old == posting => {}
                Some((_, old)) => {
                    self.terms.edit(id, |term| {
                        term.postings.remove_from(old);
                        term.postings.insert(posting);
                    });
                }
                None => self.post(id, posting, language),
            }
        }
        before.for_each(|(gone, _)| self.withdraw(gone, doc));

        let bytes = |len: usize| if len == 0 { 0 } else { allocated(8 + 4 * len) };
        self.token_bytes = self.token_bytes + bytes(tokens.len()) - bytes(self.token_count(doc));
        match tokens.is_empty() {
            true => self.tokens.take(doc as usize),
            false => self.tokens.set(doc as usize, tokens.into()),
        };
        let frequencies = after.iter().map(|(_, posting)| posting.frequency);
        Some(Lengths {
            words: frequencies.clone().map(u32::from).fold(0, u32::saturating_add),
            top_frequency: frequencies.max().unwrap_or(0),
        })
    }

    fn tokenize<'a>(
        &mut self,
        values: impl Iterator<Item = (usize, &'a [u8])>,
        schema: &Schema,
    ) -> Vec<u32> {
        let mut tokens = Vec::new();
        for (place, text) in values {
            let field = &schema.fields[place];
            let Kind::Text { number, .. } = field.kind else { continue };
            tokens.reserve(text.len() / 6 + 1);
            tokens.push(MARK | if schema.is_json { APART } else { 0 } | u32::from(number));
            if text.is_empty() && field.has(option::INDEXEMPTY) {
                tokens.push(self.terms.intern(b""));
            }
            for word in words(text).map(|word| term(&text[word])) {
                if !schema.stop_words.contains(&*word) {
                    tokens.push(self.terms.intern(&word));
                }
            }
        }
        tokens
    }

    fn post(&mut self, id: TermId, posting: Posting, language: Language) {
        if self.terms.post(id, posting).languages & language.bit() != 0 {
            return;
        }
        let term = self.terms.edit(id, |term| term.languages |= language.bit());
        let stems = |languages| stems_of(&term.text, languages);
        let known = stems(term.languages & !language.bit());
        for stem in stems(language.bit()).iter().filter(|stem| !known.contains(stem)) {
            let stem = self.stems.intern(stem);
            self.stems.post(stem, Posting::once(id));
        }
    }

    fn withdraw(&mut self, id: TermId, doc: Doc) {
        let Some(term) = self.terms.withdraw(id, doc) else { return };
        for stem in stems_of(&term.text, term.languages) {
            if let Some(stem) = self.stems.find(&stem) {
                self.stems.withdraw(stem, id);
            }
        }
    }
}

/// The distinct stems of `word` in some languages, other than the word itself.
fn stems_of(word: &[u8], languages: u32) -> Vec<Vec<u8>> {
    let applies = |it: &Language| languages & it.bit() != 0 && word.len() >= MIN_STEMMED_LEN;
    let stems = Language::all().filter(applies).map(|language| language.stem(word));
    let mut stems: Vec<_> = stems.filter(|stem| stem != word).collect();
    stems.sort_unstable();
    stems.dedup();
    stems
}

fn decode(tokens: &[u32]) -> impl Iterator<Item = Token> {
    let (mut field, mut position) = (u8::MAX, 0u32);
    tokens.iter().filter_map(move |&token| {
        if token & MARK == 0 {
            position = position.saturating_add(1);
            return Some(Token { term: token, field, position });
        }
        field = token as u8;
        if token & APART != 0 {
            position = position.saturating_add(GAP - 1);
        }
        None
    })
}

/// A document's postings, in the order of their terms.
fn postings(doc: Doc, tokens: &[u32], schema: &Schema) -> Vec<(TermId, Posting)> {
    let mut weights = [1; FieldSet::BITS as usize];
    for field in &schema.fields {
        if let Kind::Text { number, weight } = field.kind {
            weights[usize::from(number)] = (weight as u16).max(1);
        }
    }
    let mut found = Vec::with_capacity(tokens.len());
    found.extend(decode(tokens).map(|Token { term, field, .. }| {
        let (frequency, fields) = (weights[usize::from(field)], 1 << field.min(SHARED_BIT));
        (term, Posting { doc, frequency, fields })
    }));
    found.sort_unstable_by_key(|&(term, _)| term);
    found.dedup_by(|(term, again), (kept_term, kept)| {
        if term == kept_term {
            kept.frequency = kept.frequency.saturating_add(again.frequency);
            kept.fields |= again.fields;
        }
        term == kept_term
    });
    if schema.has(flag::NOFREQS) {
        found.iter_mut().for_each(|(_, posting)| posting.frequency = 1);
    }
    found
}
