//! Text into words, and words into stems.

use std::borrow::Cow;
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};

use crate::Result;
use crate::args::is;
use crate::error::{refusal, shown};

/// Shorter words are not stemmed in a document.
pub(crate) const MIN_STEMMED_LEN: usize = 4;

pub(crate) const STOP_WORDS: &str = "a an and are as at be but by for if in into is it no not of \
    on or such that the their then there these they this to was will with";

/// Whether `byte` may be in a word with no backslash before it.
pub(crate) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The end of the word that starts at `at`.
pub(crate) fn word_end(text: &[u8], mut at: usize) -> usize {
    loop {
        match text[at..] {
            [b'\\', _, ..] => at += 2,
            [byte, ..] if is_in_word(byte) => at += 1,
            _ => return at,
        }
    }
}

/// Where the words of `text` are.
pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() {
            let word = at..word_end(text, at);
            at = word.end.max(at + 1);
            if !word.is_empty() {
                return Some(word);
            }
        }
        None
    })
}

pub(crate) fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut bytes = text.iter().copied();
    let next = || bytes.next().map(|it| if it == b'\\' { bytes.next().unwrap_or(it) } else { it });
    std::iter::from_fn(next).collect()
}

pub(crate) fn lowercase(text: &[u8]) -> Cow<'_, [u8]> {
    if text.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return text.into();
    }
    let mut lower = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        lower.extend(chunk.valid().to_lowercase().bytes());
        lower.extend(chunk.invalid());
    }
    lower.into()
}

/// A word as it is indexed and looked up.
pub(crate) fn term(word: &[u8]) -> Cow<'_, [u8]> {
    match unescape(word) {
        Cow::Borrowed(word) => lowercase(word),
        Cow::Owned(word) => lowercase(&word).into_owned().into(),
    }
}

/// Each language with its number in Redis's files.
const LANGUAGES: [(&str, u64, Algorithm); 18] = [
    ("english", 0, Algorithm::English),
    ("arabic", 1, Algorithm::Arabic),
    ("danish", 5, Algorithm::Danish),
    ("dutch", 6, Algorithm::Dutch),
    ("finnish", 7, Algorithm::Finnish),
    ("french", 8, Algorithm::French),
    ("german", 9, Algorithm::German),
    ("greek", 10, Algorithm::Greek),
    ("hungarian", 12, Algorithm::Hungarian),
    ("italian", 13, Algorithm::Italian),
    ("norwegian", 18, Algorithm::Norwegian),
    ("portuguese", 19, Algorithm::Portuguese),
    ("romanian", 20, Algorithm::Romanian),
    ("russian", 21, Algorithm::Russian),
    ("spanish", 22, Algorithm::Spanish),
    ("swedish", 23, Algorithm::Swedish),
    ("tamil", 24, Algorithm::Tamil),
    ("turkish", 25, Algorithm::Turkish),
];

/// A place in [`LANGUAGES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Language(u8);

impl Language {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..LANGUAGES.len() as u8).map(Self)
    }

    pub fn named(name: &[u8]) -> Result<Self> {
        let found = Self::all().find(|language| is(name, language.name()));
        found.ok_or_else(|| refusal!("Invalid language: there is no stemmer for `{}`", shown(name)))
    }

    pub fn name(self) -> &'static str {
        LANGUAGES[usize::from(self.0)].0
    }

    pub fn number(self) -> u64 {
        LANGUAGES[usize::from(self.0)].1
    }

    pub fn bit(self) -> u32 {
        1 << self.0
    }

    pub fn stem(self, term: &[u8]) -> Vec<u8> {
        // No real word is longer, and some stemmers take quadratic time.
        const LONGEST: usize = 128;
        match str::from_utf8(term) {
            Ok(word) if word.len() <= LONGEST => {
                Stemmer::create(LANGUAGES[usize::from(self.0)].2).stem(word).as_bytes().to_vec()
            }
            _ => term.to_vec(),
        }
    }
}

/// Whether at most `most` characters must be added, dropped or changed to turn one into the other.
pub(crate) fn is_near(left: &str, right: &[u8], most: usize) -> bool {
    let Ok(right) = str::from_utf8(right) else { return false };
    // A character that the other word lacks costs an edit, which rules most words out cheaply.
    let letters = |word: &str| word.chars().fold(0u64, |set, it| set | 1 << (it as u32 % 64));
    let (ours, theirs) = (letters(left), letters(right));
    (ours & !theirs).count_ones().max((theirs & !ours).count_ones()) as usize <= most
        && left.chars().count().abs_diff(right.chars().count()) <= most
        && strsim::levenshtein(left, right) <= most
}
