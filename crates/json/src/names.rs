//! The member names that all documents share, so that each spends a byte or two on a name.
//!
//! The dictionary only grows, which lets any thread read it with no lock and no reference count.
//! So it is bounded, and takes only what looks like part of a schema: a short name with few digits
//! that has been seen before. Every other name stays in its document. Ids never reach a file.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32};
use std::sync::{LazyLock, Mutex, OnceLock};

const CAPACITY: usize = 1 << 14;
const SHELF: usize = 128;
const LONGEST: usize = 48;
const MOST_DIGITS: usize = 3;

type Shelf = Box<[OnceLock<Box<str>>; SHELF]>;

static SHELVES: [OnceLock<Shelf>; CAPACITY / SHELF] = [const { OnceLock::new() }; CAPACITY / SHELF];
/// An open-addressed table of each id plus one. It is never more than half full.
static SLOTS: [AtomicU16; 2 * CAPACITY] = [const { AtomicU16::new(0) }; 2 * CAPACITY];
static COUNT: Mutex<u16> = Mutex::new(0);
/// Fingerprints of names seen once. The low bit lets one outlast a rival for its place.
static SIGHTINGS: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; 4096];

/// A hash with a secret seed, the same throughout the process.
#[inline]
pub(crate) fn hash(name: &[u8]) -> u64 {
    static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    HASHER.hash_one(name)
}

/// The name with this id. It needs no escapes.
#[inline]
pub(crate) fn get(id: u16) -> &'static str {
    let id = usize::from(id);
    let name = SHELVES[id / SHELF].get().and_then(|shelf| shelf[id % SHELF].get());
    name.expect("an id is given out only once its name is stored")
}

/// The id of `name`, if it has one or now earns one.
#[inline]
pub(crate) fn share(name: &str, hash: u64) -> Option<u16> {
    find(name, hash).ok().or_else(|| admit(name, hash))
}

/// The id, or else the free slot where it belongs.
#[inline]
fn find(name: &str, hash: u64) -> Result<u16, &'static AtomicU16> {
    let mut at = hash as usize;
    loop {
        let slot = &SLOTS[at % SLOTS.len()];
        let id = slot.load(Acquire).checked_sub(1).ok_or(slot)?;
        if get(id) == name {
            return Ok(id);
        }
        at = at.wrapping_add(1);
    }
}

fn admit(name: &str, hash: u64) -> Option<u16> {
    let is_schema = name.len() <= LONGEST
        && is_plain(name.as_bytes())
        && name.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS;
    if !is_schema || !was_seen(hash) {
        return None;
    }
    let mut count = COUNT.lock().ok().filter(|count| usize::from(**count) < CAPACITY)?;
    find(name, hash).map_or_else(
        |slot| {
            let id = *count;
            let shelf = SHELVES[usize::from(id) / SHELF]
                .get_or_init(|| Box::new([const { OnceLock::new() }; SHELF]));
            shelf[usize::from(id) % SHELF].get_or_init(|| name.into());
            *count += 1;
            slot.store(*count, Release);
            Some(id)
        },
        Some,
    )
}

fn was_seen(hash: u64) -> bool {
    let sighting = &SIGHTINGS[hash as usize % SIGHTINGS.len()];
    let (mine, held) = ((hash >> 32) as u32 | 1, sighting.load(Relaxed));
    if held | 1 == mine {
        return true;
    }
    sighting.store(if held & 1 == 1 { held & !1 } else { mine }, Relaxed);
    false
}

/// Whether `text` goes between quotes as it is.
#[inline]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    text.iter().fold(true, |plain, &byte| plain & (byte >= b' ' && byte != b'"' && byte != b'\\'))
}

#[test]
fn only_names_that_recur_and_look_like_a_schema_are_shared() {
    let offer = |name: &str| share(name, hash(name.as_bytes()));
    assert_eq!(offer("a_recurring_name"), None);
    let id = (0..100).find_map(|_| offer("a_recurring_name"));
    assert_eq!(id.map(get), Some("a_recurring_name"));
    for name in ["user:10442", "a \"quoted\" name", &"long".repeat(20)] {
        assert_eq!((0..100).find_map(|_| offer(name)), None);
    }
}
