//! Terms, each with the documents that hold it.

use redkite_pages::{Arc, PagedVec, allocated};
use smallvec::SmallVec;

use super::names::Names;
use super::sorted::Sorted;

/// A document's number in its index.
pub(crate) type Doc = u32;
/// A term's number in its dictionary.
pub(crate) type TermId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Posting {
    pub doc: Doc,
    /// The term's occurrences, each counted at its field's weight.
    pub frequency: u16,
    /// A bit for each text field that it is in. The last bit stands for all the later fields too.
    pub fields: u16,
}

impl Posting {
    pub fn once(doc: Doc) -> Self {
        Self { doc, frequency: 1, fields: 1 }
    }
}

#[derive(Clone)]
pub(crate) struct Term {
    pub text: SmallVec<[u8; 16]>,
    pub postings: Sorted<Posting>,
    /// The languages in which it has been stemmed.
    pub languages: u32,
}

impl Term {
    fn bytes(&self) -> usize {
        let text = if self.text.spilled() { allocated(self.text.len()) } else { 0 };
        allocated(size_of::<(usize, Self)>()) + text + self.postings.heap_bytes()
    }
}

#[derive(Clone)]
pub(crate) struct Dictionary {
    ids: Names,
    terms: PagedVec<Arc<Term>>,
    /// In the order of their first eight bytes, which is enough to find a prefix.
    by_start: Sorted<(u64, TermId)>,
    postings: usize,
    term_bytes: usize,
}

fn start_of(text: &[u8], padding: u8) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(padding)))
}

impl Dictionary {
    pub fn new(seed: u64) -> Self {
        let (terms, by_start) = Default::default();
        Self { ids: Names::new(seed), terms, by_start, postings: 0, term_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn postings(&self) -> usize {
        self.postings
    }

    pub fn heap_bytes(&self) -> usize {
        self.ids.heap_bytes()
            + self.terms.heap_bytes()
            + self.by_start.heap_bytes()
            + self.term_bytes
    }

    pub fn find(&self, text: &[u8]) -> Option<TermId> {
        self.ids.get(text)
    }

    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[id as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (TermId, &Term)> {
        self.terms.iter().map(|(id, term)| (id as TermId, &**term))
    }

    /// The terms that start with `prefix`, and some others if it is longer than eight bytes.
    pub fn around(&self, prefix: &[u8]) -> impl Iterator<Item = (TermId, &Term)> {
        let (low, high) = ((start_of(prefix, 0), 0), (start_of(prefix, u8::MAX), TermId::MAX));
        self.by_start.range(low, high).flatten().map(|&(_, id)| (id, self.term(id)))
    }

    /// The id of `text`. If that is new, it must be given a posting.
    pub fn intern(&mut self, text: &[u8]) -> TermId {
        self.find(text).unwrap_or_else(|| {
            let id = self.ids.add(text);
            let term = Term { text: text.into(), postings: Sorted::default(), languages: 0 };
            self.term_bytes += term.bytes();
            self.terms.set(id as usize, Arc::new(term));
            self.by_start.insert((start_of(text, 0), id));
            id
        })
    }

    pub fn edit(&mut self, id: TermId, edit: impl FnOnce(&mut Term)) -> &Term {
        let term = Arc::make_mut(&mut self.terms[id as usize]);
        let (bytes, postings) = (term.postings.heap_bytes(), term.postings.len());
        edit(term);
        self.term_bytes = self.term_bytes + term.postings.heap_bytes() - bytes;
        self.postings = self.postings + term.postings.len() - postings;
        term
    }

    pub fn post(&mut self, id: TermId, posting: Posting) -> &Term {
        self.edit(id, |term| term.postings.insert(posting))
    }

    /// Takes `doc` from a term that has it. Returns the term if that was the end of it.
    pub fn withdraw(&mut self, id: TermId, doc: Doc) -> Option<Arc<Term>> {
        let lowest = Posting { doc, frequency: 0, fields: 0 };
        if self.edit(id, |term| term.postings.remove_from(lowest)).postings.len() > 0 {
            return None;
        }
        let term = self.terms.take(id as usize)?;
        self.term_bytes -= term.bytes();
        self.ids.remove(&term.text, id);
        self.by_start.remove_from((start_of(&term.text, 0), id));
        Some(term)
    }
}
