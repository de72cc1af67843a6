//! The 32 bits kept beside each item.
//!
//! ```text
//! seconds of the last access: 24 bits, wrapping after 194 days | detail: 8 bits
//! ```
//! The detail is a logarithmic counter under LFU, the queue state under S3-FIFO, and otherwise
//! 256ths of a second. A stamp from before a change to LFU reads as a new item's. To tell those
//! apart, stamps made later in the second of the change are dated a second ahead.

use crate::{Policy, Rule};

/// The part of the detail that counts hits under S3-FIFO.
pub(crate) const HITS: u8 = 0b11;

/// A new item's LFU counter, which gives it time to gather hits.
const FIRST_FREQUENCY: u8 = 5;

/// One second more would be a stamp that is dated ahead.
const MAX_IDLE: u32 = 0xff_fffe;

/// An item's access history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u32);

impl Stamp {
    #[inline]
    fn at(now_ms: i64) -> Self {
        Self((now_ms.wrapping_mul(256) / 1000) as u32)
    }

    #[inline]
    pub(crate) fn detail(self) -> u8 {
        self.0 as u8
    }

    #[inline]
    pub(crate) fn with_detail(self, detail: u8) -> Self {
        Self(self.0 & !0xff | u32::from(detail))
    }

    /// Whole seconds since the last access.
    #[inline]
    pub fn idle_seconds(self, now_ms: i64) -> u32 {
        let seconds = (Self::at(now_ms).0 >> 8).wrapping_sub(self.0 >> 8) & 0xff_ffff;
        if seconds > MAX_IDLE { 0 } else { seconds }
    }

    /// This stamp, as if last used `seconds` ago.
    #[must_use]
    pub fn with_idle_seconds(self, seconds: u64, now_ms: i64) -> Self {
        let then = Self::at(now_ms).0.wrapping_sub((seconds.min(MAX_IDLE.into()) as u32) << 8);
        Self(then).with_detail(self.detail())
    }

    /// This stamp with another LFU counter.
    #[must_use]
    pub fn with_frequency(self, frequency: u8) -> Self {
        self.with_detail(frequency)
    }
}

/// Keeps stamps as a policy needs them. Times are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tracker {
    /// The policy.
    pub policy: Policy,
    /// `lfu-log-factor`: the higher, the more hits it takes to raise the counter.
    pub log_factor: u32,
    /// `lfu-decay-time`: idle minutes for each step down of the counter, or 0 for none.
    pub decay_minutes: u32,
    /// The first whole second, in milliseconds, whose stamps all hold LFU counters.
    counting_since: Option<i64>,
}

impl Default for Tracker {
    fn default() -> Self {
        Self::new(Policy::default())
    }
}

impl Tracker {
    /// A tracker with Redis's default tuning.
    pub const fn new(policy: Policy) -> Self {
        Self { policy, log_factor: 10, decay_minutes: 1, counting_since: None }
    }

    /// This tracker with another policy, for stamps that were kept under the old one until now.
    #[must_use]
    pub fn switched_to(self, policy: Policy, now_ms: i64) -> Self {
        let counting_since = match (self.policy.rule(), policy.rule()) {
            (Rule::Lfu, Rule::Lfu) => self.counting_since,
            (_, Rule::Lfu) => Some((now_ms / 1000 + 1) * 1000),
            _ => None,
        };
        Self { policy, counting_since, ..self }
    }

    #[inline]
    fn counted(&self, frequency: u8, now_ms: i64) -> Stamp {
        let ahead = self.counting_since.filter(|since| (now_ms..=now_ms + 1000).contains(since));
        Stamp::at(ahead.unwrap_or(now_ms)).with_detail(frequency)
    }

    #[inline]
    fn holds_count(&self, stamp: Stamp, now_ms: i64) -> bool {
        self.counting_since.is_none_or(|since| match now_ms / 1000 - since / 1000 {
            -1 => stamp.0 >> 8 == Stamp::at(since).0 >> 8,
            elapsed => elapsed < 0 || i64::from(stamp.idle_seconds(now_ms)) <= elapsed,
        })
    }

    /// The stamp of a new item.
    #[inline]
    pub fn created(&self, now_ms: i64) -> Stamp {
        match self.policy.rule() {
            Rule::Lfu => self.counted(FIRST_FREQUENCY, now_ms),
            Rule::S3Fifo => Stamp::at(now_ms).with_detail(0),
            _ => Stamp::at(now_ms),
        }
    }

    /// The stamp after a read. Only LFU calls `random`.
    #[inline]
    pub fn read(&self, stamp: Stamp, now_ms: i64, random: impl FnOnce() -> u32) -> Stamp {
        if self.policy.rule() == Rule::Lrm { stamp } else { self.written(stamp, now_ms, random) }
    }

    /// The stamp after a write. Only LFU calls `random`.
    #[inline]
    pub fn written(&self, stamp: Stamp, now_ms: i64, random: impl FnOnce() -> u32) -> Stamp {
        let now = Stamp::at(now_ms);
        match self.policy.rule() {
            Rule::Lfu => {
                let frequency = self.frequency(stamp, now_ms);
                let above_first = u64::from(frequency.saturating_sub(FIRST_FREQUENCY));
                let odds = above_first * u64::from(self.log_factor) + 1;
                let rises = u128::from(random()) * u128::from(odds) <= u128::from(u32::MAX);
                self.counted(frequency.saturating_add(rises.into()), now_ms)
            }
            Rule::S3Fifo => now.with_detail(after_hit(stamp.detail())),
            _ => now,
        }
    }

    /// The LFU counter, less its decay.
    #[inline]
    pub fn frequency(&self, stamp: Stamp, now_ms: i64) -> u8 {
        // Counting the minute marks passed, not whole idle minutes, lets a busy item decay too.
        let minutes = ((stamp.0 >> 8) % 60 + stamp.idle_seconds(now_ms)) / 60;
        let steps = minutes.checked_div(self.decay_minutes).unwrap_or(0);
        let count = if self.holds_count(stamp, now_ms) { stamp.detail() } else { FIRST_FREQUENCY };
        count.saturating_sub(steps.min(255) as u8)
    }

    /// Among sampled items, the one with the highest coldness is the one to drop.
    #[inline]
    pub fn coldness(&self, stamp: Stamp, now_ms: i64) -> u64 {
        match self.policy.rule() {
            Rule::Lfu => {
                u64::from(!self.frequency(stamp, now_ms)) << 32
                    | u64::from(stamp.idle_seconds(now_ms))
            }
            // A counter from LFU, read as a fraction of this second, may lie in the future.
            _ => match Stamp::at(now_ms).0.wrapping_sub(stamp.0) {
                age if age >> 8 >= MAX_IDLE => 0,
                age => age.into(),
            },
        }
    }
}

#[inline]
fn after_hit(detail: u8) -> u8 {
    detail + u8::from(detail & HITS != HITS)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn the_counter_grows_as_redis_documents_and_decays_by_the_minute() {
        let (tracker, mut rng) = (Tracker::new(Policy::AllKeysLfu), SmallRng::seed_from_u64(1));
        let mut after = |hits| {
            (0..hits).fold(tracker.created(0), |stamp, _| tracker.read(stamp, 0, || rng.random()))
        };
        for (hits, expected) in [(100, 10), (1000, 18), (100_000, 142)] {
            let sum: u32 = (0..10).map(|_| u32::from(tracker.frequency(after(hits), 0))).sum();
            assert!((sum / 10).abs_diff(expected) <= 1 + expected / 12, "{hits}: {sum}");
        }
        assert_eq!(tracker.frequency(after(0), 3 * 60_000), 2);
    }

    #[test]
    fn a_stamp_from_another_policy_is_not_read_as_a_count() {
        let (lru, change) = (Tracker::new(Policy::AllKeysLru), 9_900);
        let lfu = lru.switched_to(Policy::AllKeysLfu, change);
        let counted = lfu.created(change).with_frequency(100);
        for now in [change, 9_999, 10_000, 30_000] {
            assert_eq!([800, change].map(|at| lfu.frequency(lru.created(at), now)), [5, 5]);
            assert_eq!(lfu.frequency(lfu.read(lru.created(change), now, || 0), now), 6);
            assert_eq!(lfu.frequency(counted, now), 100);
        }
        assert_eq!((counted.idle_seconds(change), lru.coldness(counted, change)), (0, 0));
    }

    #[test]
    fn only_writes_warm_an_item_under_lrm() {
        let tracker = Tracker::new(Policy::AllKeysLrm);
        let stamp = tracker.created(0);
        assert_eq!(tracker.read(stamp, 9_000, || 0).idle_seconds(9_000), 9);
        assert_eq!(tracker.written(stamp, 9_000, || 0).idle_seconds(9_000), 0);
    }

    #[test]
    fn idle_time_survives_the_clock_wrapping() {
        let wrap_ms = 1000 << 24;
        let stamp = Tracker::default().created(wrap_ms - 2_000);
        assert_eq!(stamp.idle_seconds(wrap_ms + 3_000), 5);
        assert_eq!(stamp.with_idle_seconds(1000, wrap_ms).idle_seconds(wrap_ms), 1000);
    }
}
