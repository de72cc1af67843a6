//! Synonyms, and the dictionaries of the spell checker.

use redkite_pages::{Arc, allocated};
use redkite_protocol::Reply;

use super::Catalog;
use crate::Result;
use crate::words::lowercase;

/// What a word takes in a tree.
fn bytes_of(word: &[u8]) -> usize {
    32 + allocated(word.len())
}

impl Catalog {
    /// FT.SYNUPDATE. It applies at once to the documents that are there already.
    pub fn add_synonyms<'a>(
        &mut self,
        name: &[u8],
        group: &[u8],
        words: impl Iterator<Item = &'a [u8]>,
    ) -> Result {
        let place = self.known(name)?;
        let index = &mut self.entries[place].index;
        for word in words {
            let groups =
                Arc::make_mut(&mut index.synonyms).entry(lowercase(word).into()).or_default();
            if groups.insert(group.into()) {
                index.synonym_bytes += 256 + bytes_of(word) + bytes_of(group);
            }
        }
        self.recount(place);
        Ok(())
    }

    /// FT.SYNDUMP.
    pub fn write_synonyms(&self, name: &[u8], out: &mut Reply) -> Result {
        let synonyms = &self.entries[self.known(name)?].index.synonyms;
        out.map(synonyms.len());
        for (word, groups) in synonyms.iter() {
            out.bulk(word);
            out.array(groups.len());
            groups.iter().for_each(|group| out.bulk(group));
        }
        Ok(())
    }

    /// FT.DICTADD. Returns how many were new.
    pub fn add_words<'a>(
        &mut self,
        dictionary: &[u8],
        words: impl Iterator<Item = &'a [u8]>,
    ) -> usize {
        let list = Arc::make_mut(
            Arc::make_mut(&mut self.dictionaries).entry(dictionary.into()).or_default(),
        );
        words
            .filter(|&word| list.insert(word.into()))
            .inspect(|word| self.bytes += bytes_of(word))
            .count()
    }

    /// FT.DICTDEL. Returns how many were there.
    pub fn remove_words<'a>(
        &mut self,
        dictionary: &[u8],
        words: impl Iterator<Item = &'a [u8]>,
    ) -> usize {
        let dictionaries = Arc::make_mut(&mut self.dictionaries);
        let Some(list) = dictionaries.get_mut(dictionary).map(Arc::make_mut) else { return 0 };
        let removed = words
            .filter(|&word| list.remove(word))
            .inspect(|word| self.bytes -= bytes_of(word))
            .count();
        if list.is_empty() {
            dictionaries.remove(dictionary);
        }
        removed
    }

    /// The words of a dictionary, in order.
    pub fn words(&self, dictionary: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.dictionaries
            .get(dictionary)
            .into_iter()
            .flat_map(|list| list.iter().map(|word| &**word))
    }
}
