//! The member names and short strings that all documents share, at a byte or two for each use.
//!
//! A dictionary only grows, which lets any thread read it with no lock and no reference count. So
//! it is bounded, and takes only what looks like part of a schema or of an enumeration: a short
//! word with few digits that keeps recurring. Every other word stays in its document. Ids never
//! reach a file.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32};
use std::sync::{LazyLock, Mutex, OnceLock};

const CAPACITY: usize = 1 << 14;
const SHELF: usize = 128;
const MOST_DIGITS: usize = 3;
/// The longest word that may be shared.
pub(crate) const LONGEST: usize = 48;

/// Members' names, shared from their second use.
pub(crate) static NAMES: Dictionary<2> = Dictionary::new();
/// String values. They are kept apart, so that they cannot crowd the names out.
pub(crate) static VALUES: Dictionary<8> = Dictionary::new();

type Shelf = Box<[OnceLock<Box<str>>; SHELF]>;

/// Words that have been seen about `USES` times in close succession.
pub(crate) struct Dictionary<const USES: u32> {
    shelves: [OnceLock<Shelf>; CAPACITY / SHELF],
    /// An open-addressed table of each id plus one. It is never more than half full.
    slots: [AtomicU16; 2 * CAPACITY],
    len: Mutex<u16>,
    /// Candidates: a fingerprint, and in the low byte a score. A use adds two to the score, and a
    /// rival for the place takes one off.
    candidates: [AtomicU32; 4096],
}

/// A hash with a secret seed, the same throughout the process.
#[inline]
pub(crate) fn hash(word: &[u8]) -> u64 {
    static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    HASHER.hash_one(word)
}

impl<const USES: u32> Dictionary<USES> {
    const fn new() -> Self {
        Self {
            shelves: [const { OnceLock::new() }; _],
            slots: [const { AtomicU16::new(0) }; _],
            len: Mutex::new(0),
            candidates: [const { AtomicU32::new(0) }; _],
        }
    }

    /// The word with this id. It needs no escapes.
    #[inline]
    pub fn get(&self, id: u16) -> &str {
        let id = usize::from(id);
        let word = self.shelves[id / SHELF].get().and_then(|shelf| shelf[id % SHELF].get());
        word.expect("an id is given out only once its word is stored")
    }

    /// The id of `word`, if it has one or now earns one.
    #[inline]
    pub fn share(&self, word: &str, hash: u64) -> Option<u16> {
        self.find(word, hash).ok().or_else(|| self.admit(word, hash))
    }

    /// The id, or else the free slot where it belongs.
    #[inline]
    fn find(&self, word: &str, hash: u64) -> Result<u16, &AtomicU16> {
        let mut at = hash as usize;
        loop {
            let slot = &self.slots[at % self.slots.len()];
            let id = slot.load(Acquire).checked_sub(1).ok_or(slot)?;
            if self.get(id) == word {
                return Ok(id);
            }
            at = at.wrapping_add(1);
        }
    }

    fn admit(&self, word: &str, hash: u64) -> Option<u16> {
        let is_suitable = word.len() <= LONGEST
            && word.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS
            && is_plain(word.as_bytes());
        if !is_suitable || !self.recurs(hash) {
            return None;
        }
        let mut len = self.len.lock().ok().filter(|len| usize::from(**len) < CAPACITY)?;
        let slot = match self.find(word, hash) {
            Ok(id) => return Some(id),
            Err(slot) => slot,
        };
        let id = usize::from(*len);
        let shelf =
            self.shelves[id / SHELF].get_or_init(|| Box::new([const { OnceLock::new() }; _]));
        shelf[id % SHELF].get_or_init(|| word.into());
        *len += 1;
        slot.store(*len, Release);
        Some(*len - 1)
    }

    /// Notes a use, and says whether there have been enough.
    fn recurs(&self, hash: u64) -> bool {
        let place = &self.candidates[hash as usize % self.candidates.len()];
        let (mine, held) = ((hash >> 32) as u32 & !0xff, place.load(Relaxed));
        let (is_mine, score) = (held & !0xff == mine, held & 0xff);
        let is_enough = is_mine && score + 2 >= 2 * USES - 1;
        let next = match (is_mine, score) {
            _ if is_enough => 0,
            (true, _) => held + 2,
            (false, 0) => mine + 2,
            (false, _) => held - 1,
        };
        place.store(next, Relaxed);
        is_enough
    }
}

/// Whether `text` goes between quotes as it is.
#[inline]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    text.iter().fold(true, |plain, &byte| plain & (byte >= b' ' && byte != b'"' && byte != b'\\'))
}

#[test]
fn only_short_words_that_recur_are_shared_and_only_so_many() {
    static WORDS: Dictionary<3> = Dictionary::new();
    let offer = |word: &str| WORDS.share(word, hash(word.as_bytes()));
    assert_eq!([(); 4].map(|()| offer("status")), [None, None, Some(0), Some(0)]);
    assert_eq!(WORDS.get(0), "status");
    for word in ["user:10442", "a \"quoted\" word", &"long".repeat(20)] {
        assert_eq!((0..9).find_map(|_| offer(word)), None);
    }
    let words = ('\u{4e00}'..).take(CAPACITY + 9).map(String::from);
    assert_eq!(words.filter_map(|word| (0..9).find_map(|_| offer(&word))).count(), CAPACITY - 1);
}
