//! The tallies of a HOTKEYS session.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::Rng;
use rand::rngs::SmallRng;
use redkite_commands::{Access, Spec};
use redkite_protocol::{Reply, Request};

use crate::Usage;
use crate::registry::Name;

/// A [`Tally`] forgets its lighter half at this many keys, or at this many bytes of keys.
pub(crate) const MOST_KEYS: usize = 8192;
const MOST_BYTES: usize = 4 << 20;

/// The heaviest keys, in bounded memory. A key that is forgotten and returns counts from zero, so
/// a figure is never too high, and is exact for a key that stayed in the heavier half.
#[derive(Default)]
pub(crate) struct Tally {
    pub weights: BTreeMap<Name, u64>,
    bytes: usize,
}

impl Tally {
    pub fn add(&mut self, key: &[u8], weight: u64) {
        if let Some(total) = self.weights.get_mut(key) {
            *total += weight;
            return;
        }
        if self.weights.len() >= MOST_KEYS || self.bytes > MOST_BYTES {
            let mut keys: Vec<_> = std::mem::take(&mut self.weights).into_iter().collect();
            keys.sort_by_key(|&(_, weight)| Reverse(weight));
            keys.truncate(keys.len() / 2);
            self.bytes = keys.iter().map(|(key, _)| key.len()).sum();
            self.weights = keys.into_iter().collect();
        }
        self.bytes += key.len();
        self.weights.insert(key.into(), weight);
    }

    pub fn write_top(&self, count: usize, unit: u64, out: &mut Reply) {
        let mut keys: Vec<_> = self.weights.iter().collect();
        keys.sort_by_key(|&(_, weight)| Reverse(weight));
        keys.truncate(count);
        out.array(2 * keys.len());
        for (key, weight) in keys {
            out.bulk(key);
            out.integer(weight.div_ceil(unit) as i64);
        }
    }
}

pub(crate) struct Hotkeys {
    pub by_nanos: Option<Tally>,
    pub by_bytes: Option<Tally>,
    pub count: usize,
    pub sample_ratio: u32,
    pub rng: SmallRng,
    pub total_nanos: u64,
    pub total_bytes: u64,
    pub deadline: Option<i64>,
    pub started: (i64, Usage),
    pub stopped: Option<(i64, Usage)>,
}

impl Hotkeys {
    pub fn is_active(&self) -> bool {
        self.stopped.is_none()
    }

    pub fn record(&mut self, spec: &Spec, request: Request<'_>, nanos: u64, reply_bytes: usize) {
        if !self.is_active() {
            return;
        }
        let framed = |len: usize| len.max(1).ilog10() as usize + 4;
        let request_bytes: usize = request.iter().map(|it| framed(it.len()) + it.len() + 2).sum();
        let bytes = (framed(request.len()) + request_bytes + reply_bytes) as u64;
        self.total_nanos += nanos;
        self.total_bytes += bytes;
        if !self.rng.random_ratio(1, self.sample_ratio) {
            return;
        }
        let mut keys = Vec::new();
        spec.for_each_key(request, |position, access| {
            keys.extend((!access.contains(Access::NOT_KEY)).then(|| &request[position]));
        });
        for (tally, weight) in [(&mut self.by_nanos, nanos), (&mut self.by_bytes, bytes)] {
            if let Some(tally) = tally {
                keys.iter().for_each(|key| tally.add(key, weight / keys.len() as u64));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_key_outlasts_any_number_of_cold_ones() {
        let mut tally = Tally::default();
        for cold in 0..3 * MOST_KEYS {
            tally.add(&cold.to_le_bytes(), 5);
            tally.add(b"hot", 1);
        }
        assert!(tally.weights.len() <= MOST_KEYS);
        assert_eq!(tally.weights[&b"hot"[..]], 3 * MOST_KEYS as u64);
    }
}
