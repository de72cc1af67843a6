//! The random picks that SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashSet, HashSetExt};
use rand::{Rng, rngs::SmallRng, seq::IndexedRandom};
use redkite_protocol::Reply;

use crate::{Args, CommandError, Outcome};

/// A random draw misses the cache, and so costs about this many steps of a walk.
const STEPS_PER_DRAW: usize = 8;

/// A member or field that can be picked.
pub(crate) trait Pick {
    /// What tells it from the others.
    fn name(&self) -> &[u8];

    /// Writes its value or score, if it has one.
    fn write_value(&self, _out: &mut Reply) {}
}

/// The arguments `count [WITHVALUES]`. A negative count allows repeats.
#[derive(Clone, Copy)]
pub(crate) struct Picks {
    count: i64,
    with_values: bool,
}

impl Picks {
    /// Reads all that follows the key, if anything does. `with_values` is the keyword for values.
    pub(crate) fn parse(
        mut args: Args<'_>,
        with_values: &str,
    ) -> Result<Option<Self>, CommandError> {
        if args.is_empty() {
            return Ok(None);
        }
        let count = args.integer_in(-i64::MAX..=i64::MAX)?;
        let with_values = args.eat(with_values);
        args.finish()?;
        if with_values && count.abs() > i64::MAX / 2 {
            return Err(CommandError::OUT_OF_RANGE);
        }
        Ok(Some(Self { count, with_values }))
    }

    /// Replies with picks from a collection of `len` items: `all` of them, or one at `random`.
    pub(crate) fn reply<T: Pick>(
        self,
        out: &mut Reply,
        mut rng: SmallRng,
        len: usize,
        all: impl Iterator<Item = T>,
        mut random: impl FnMut(&mut SmallRng) -> Option<T>,
    ) -> Outcome {
        let (repeats, count) = (self.count < 0, self.count.unsigned_abs() as usize);
        let count = if repeats && len > 0 { count } else { count.min(len) };
        if count > out.room() / b"$0\r\n\r\n".len() {
            return Err(CommandError::REPLY_TOO_LARGE);
        }
        if repeats && count > len / 2 {
            let all: Vec<_> = all.collect();
            self.write(out, count, std::iter::from_fn(|| all.choose(&mut rng)))
        } else if repeats {
            self.write(out, count, std::iter::from_fn(|| random(&mut rng)))
        } else if count > len / STEPS_PER_DRAW {
            // Each item has its chance in one pass.
            let (mut wanted, mut left) = (count, len);
            let is_chosen = |_: &T| {
                let chosen = rng.random_range(0..left) < wanted;
                (wanted, left) = (wanted - usize::from(chosen), left - 1);
                chosen
            };
            self.write(out, count, all.filter(is_chosen))
        } else {
            // Two names with one hash are never both picked, at odds too small to matter.
            let (hashes, mut seen) =
                (FixedState::with_seed(rng.random()), HashSet::with_capacity(count));
            let draws = std::iter::from_fn(|| random(&mut rng));
            self.write(out, count, draws.filter(|item| seen.insert(hashes.hash_one(item.name()))))
        }
    }

    fn write(self, out: &mut Reply, count: usize, items: impl Iterator<Item: Pick>) -> Outcome {
        let nested = self.with_values && out.is_resp3();
        out.array(if self.with_values && !nested { 2 * count } else { count });
        for item in items.take(count) {
            if nested {
                out.array(2);
            }
            out.bulk(item.name());
            if self.with_values {
                item.write_value(out);
            }
            if out.is_over_limit() {
                return Err(CommandError::REPLY_TOO_LARGE);
            }
        }
        Ok(())
    }
}

impl<T: Pick> Pick for &T {
    fn name(&self) -> &[u8] {
        T::name(self)
    }

    fn write_value(&self, out: &mut Reply) {
        T::write_value(self, out);
    }
}
