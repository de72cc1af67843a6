//! The most frequent items, by HeavyKeeper (Gong and others, 2018).
//!
//! An item has one bucket in each row. A bucket counts for one fingerprint, and every other item
//! that lands on it wears its count down with a chance of `decay ^ count`. So rare items lose their
//! buckets, and frequent ones keep them.

mod leaders;
mod tally;

use redkite_pages::Structure;

use self::leaders::Leaders;
use self::tally::Tally;
use crate::cells::{Cells, MAX_NEW_BYTES};
use crate::count_min::{MAX_DEPTH, cells_of};
use crate::{FieldReader, FieldWriter, SketchError, murmur};

const FINGERPRINT_SEED: u32 = 1919;
const MAX_K: u32 = 1 << 24;
/// A stored leader is `fingerprint: u32 | length: u32 | unused: u64 | count: u32 | unused: u32`.
const STORED_LEADER: usize = 24;

/// The shape of a [`TopK`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TopKSettings {
    /// How many leading items to keep.
    pub k: u32,
    /// The buckets in a row.
    pub width: u32,
    /// The number of rows.
    pub depth: u32,
    /// Above 0 and at most 1. The lower it is, the harder a count is to wear down.
    pub decay: f64,
}

impl TopKSettings {
    /// For the top `k`, with 7 rows of 8 buckets and a decay of 0.9.
    pub fn new(k: u32) -> Self {
        Self { k, width: 8, depth: 7, decay: 0.9 }
    }

    /// The bytes of the buckets.
    fn validate(self) -> Result<u64, SketchError> {
        if [self.k, self.width, self.depth].contains(&0) || !(self.decay > 0.0 && self.decay <= 1.0)
        {
            return Err(SketchError::OutOfRange);
        }
        if self.k > MAX_K || u64::from(self.depth) > MAX_DEPTH {
            return Err(SketchError::TooLarge);
        }
        Ok(u64::from(self.width) * u64::from(self.depth) * Tally::BYTES)
    }
}

/// Keeps the `k` items that it has seen most often.
///
/// Its chances come from a counter that is saved with it, so two copies that are given the same
/// items stay the same.
#[derive(Clone, Debug)]
pub struct TopK {
    settings: TopKSettings,
    draws: u32,
    buckets: Cells,
    leaders: Leaders,
}

impl TopK {
    /// An empty list.
    ///
    /// # Errors
    /// [`SketchError::OutOfRange`], or [`SketchError::TooLarge`] past 2^24 items, 4,096 rows or
    /// 4 GiB.
    pub fn new(settings: TopKSettings) -> Result<Self, SketchError> {
        let bytes = settings.validate()?;
        if bytes > MAX_NEW_BYTES {
            return Err(SketchError::TooLarge);
        }
        Ok(Self {
            settings,
            draws: 0,
            buckets: Cells::new(bytes),
            leaders: Leaders::new(settings.k),
        })
    }

    /// Its shape.
    pub fn settings(&self) -> TopKSettings {
        self.settings
    }

    /// Counts `item` `times` more, and returns the item that it pushed off the list, if any.
    pub fn add(&mut self, item: &[u8], times: u32) -> Option<impl AsRef<[u8]> + use<>> {
        let fingerprint = murmur::hash32(item, FINGERPRINT_SEED);
        let mut count = 0;
        for index in cells_of(item, self.settings.width, self.settings.depth) {
            let old = Tally::at(&self.buckets, index);
            let new = if old.count == 0 || old.fingerprint == fingerprint {
                Tally { fingerprint, count: old.count.saturating_add(times) }
            } else {
                self.contest(old, fingerprint, times)
            };
            if new.fingerprint == fingerprint {
                count = count.max(new.count);
            }
            if new.to_bytes() != old.to_bytes() {
                *self.buckets.get_mut(index) = new.to_bytes();
            }
        }
        let leads = count >= self.leaders.tally(0).count;
        leads.then(|| self.leaders.record(item, Tally { fingerprint, count }))?
    }

    /// Whether `item` is on the list.
    pub fn contains(&self, item: &[u8]) -> bool {
        self.leaders.find(item, murmur::hash32(item, FINGERPRINT_SEED)).is_some()
    }

    /// The estimated count of `item`, which tends to be low.
    pub fn count(&self, item: &[u8]) -> u32 {
        let fingerprint = murmur::hash32(item, FINGERPRINT_SEED);
        let buckets = cells_of(item, self.settings.width, self.settings.depth);
        let tallies = buckets.map(|index| Tally::at(&self.buckets, index));
        let count = tallies.filter(|it| it.fingerprint == fingerprint).map(|it| it.count).max();
        // A leader whose buckets have all been worn below the last leader's count has no estimate.
        count
            .filter(|&count| count >= self.leaders.tally(0).count || !self.contains(item))
            .unwrap_or(0)
    }

    /// The items on the list with their counts, the most frequent first.
    pub fn list(&self) -> Vec<(&[u8], u32)> {
        let mut list: Vec<_> = self.leaders.iter().filter(|&(_, count)| count > 0).collect();
        list.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        list
    }

    /// What a bucket holds once another item has landed on it `times` times.
    fn contest(&mut self, mut held: Tally, fingerprint: u32, mut times: u32) -> Tally {
        while times > 0 {
            let chance = power(self.settings.decay, held.count);
            let draw = self.draw(fingerprint);
            // One draw gives the number of misses before the next hit.
            let misses = match (draw < chance, times) {
                (true, _) => 0.0,
                (false, 1) => break,
                (false, _) => ((-draw).ln_1p() / (-chance).ln_1p()).floor(),
            };
            if misses >= times.into() {
                break;
            }
            times -= misses as u32;
            held.count -= 1;
            if held.count == 0 {
                return Tally { fingerprint, count: times };
            }
            times -= 1;
        }
        held
    }

    /// A number above 0 and below 1.
    fn draw(&mut self, fingerprint: u32) -> f64 {
        self.draws = self.draws.wrapping_add(1);
        let state = u64::from(fingerprint) << 32 | u64::from(self.draws);
        ((murmur::hash(&state.to_le_bytes(), 0) >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    /// Writes it as RedisBloom stores it. The counter of draws goes where that leaves padding.
    pub fn save(&self, out: &mut impl FieldWriter) {
        let TopKSettings { k, width, depth, decay } = self.settings;
        out.integers([k, width, depth].map(u64::from));
        out.float(decay);
        self.buckets.save(out);
        let item = |place| self.leaders.item(place).unwrap_or_default();
        let record = |place| {
            let (Tally { fingerprint, count }, len) =
                (self.leaders.tally(place), item(place).len());
            let padding = if place == 0 { self.draws } else { 0 };
            [fingerprint, len as u32, 0, 0, count, padding].map(u32::to_le_bytes)
        };
        let records: Vec<_> = (0..k as usize).flat_map(record).collect();
        out.string(records.len() as u64 * 4, [records.as_flattened()].into_iter());
        for item in (0..k as usize).map(item) {
            out.string(item.len() as u64 + 1, [item, &[0]].into_iter());
        }
    }

    /// Reads what [`save`](Self::save) wrote, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader) -> Option<Self> {
        let (k, width, depth) = (fields.narrow()?, fields.narrow()?, fields.narrow()?);
        let settings = TopKSettings { k, width, depth, decay: fields.float()? };
        let bytes = settings.validate().ok()?;
        let buckets = Cells::copy_of(fields.string().filter(|it| it.len() as u64 == bytes)?);
        let records = fields.string().filter(|it| it.len() == k as usize * STORED_LEADER)?;
        let word = |at: usize| u32::from_le_bytes(records.as_chunks().0[at]);
        let (draws, mut leaders) = (word(5), Leaders::new(k));
        for (place, at) in (0..k as usize).map(|place| (place, place * STORED_LEADER / 4)) {
            leaders.set_tally(place, Tally { fingerprint: word(at), count: word(at + 4) });
        }
        for place in 0..k as usize {
            let item = fields.string()?.strip_suffix(&[0])?;
            if !item.is_empty() || leaders.tally(place).fingerprint != 0 {
                leaders.put(place, item);
            }
        }
        Some(Self { settings, draws, buckets, leaders })
    }
}

/// Unlike `powi`, this gives the same bits on every processor.
fn power(mut base: f64, mut exponent: u32) -> f64 {
    let mut product = 1.0;
    while exponent > 0 {
        // No draw is as small as this, and smaller floats are slow.
        if base < 1e-30 {
            return 1e-300;
        }
        product *= if exponent & 1 == 1 { base } else { 1.0 };
        (base, exponent) = (base * base, exponent >> 1);
    }
    product
}

impl Structure for TopK {
    const NAME: &'static str = "TopK-TYPE";

    fn heap_bytes(&self) -> usize {
        self.buckets.heap_bytes() + self.leaders.heap_bytes()
    }

    fn length(&self) -> usize {
        self.leaders.places()
    }
}
