//! Choosing a dictionary for a value, and whether to compress it at all.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use zstd_safe::CCtx;

use crate::class::{Class, ClassName, Method};
use crate::{Compressed, Tally};

/// The values that are worth offering. A shorter one cannot repay its header, and a longer one
/// would stall its first reader.
pub const LENGTHS: RangeInclusive<usize> = 128..=1 << 20;
/// Each may hold a megabyte of samples, and half of one for its dictionary.
const MAX_CLASSES: usize = 16;
const LEVEL: i32 = 3;

/// Learns from the values that it is offered, and compresses those that gain enough.
pub struct Compressor {
    classes: HashMap<ClassName, Class>,
    method: Method,
    is_forced: bool,
    context: CCtx<'static>,
    frame: Vec<u8>,
}

impl Compressor {
    /// One that compresses nothing of a class until it has trained a dictionary for it, so a call
    /// now and then takes some tenths of a second.
    pub fn new(tally: Tally) -> Self {
        Self {
            classes: HashMap::new(),
            method: Method { level: LEVEL, improvises: false, trains: true, tally },
            is_forced: false,
            context: CCtx::create(),
            frame: Vec::new(),
        }
    }

    /// Makes it start early, with its first samples as the dictionary.
    #[must_use]
    pub fn improvising(mut self) -> Self {
        self.method.improvises = true;
        self
    }

    /// Makes every call quick: it improvises, and never trains.
    #[must_use]
    pub fn without_training(mut self) -> Self {
        self.method.trains = false;
        self.improvising()
    }

    /// Makes it spend more time for a few percent more gain.
    #[must_use]
    pub fn thorough(mut self) -> Self {
        self.method.level = LEVEL + 2;
        self
    }

    /// Makes it compress every value of a suitable length, whatever the gain. This is for tests.
    #[must_use]
    pub fn forced(mut self) -> Self {
        self.is_forced = true;
        self.without_training()
    }

    /// `value` compressed, if that saves at least an eighth. `label` is kept with it, and like
    /// `key` helps to guess what it resembles.
    pub fn compress(&mut self, key: &[u8], label: u8, value: &[u8]) -> Option<Compressed> {
        if !LENGTHS.contains(&value.len()) || !self.is_forced && looks_random(value) {
            return None;
        }
        let mut name = ClassName::of(key, label, value);
        if self.classes.len() >= MAX_CLASSES && !self.classes.contains_key(&name) {
            name = ClassName::rest();
        }
        let class = self.classes.entry(name).or_default();
        class.learn_from(value, &self.method);
        if self.is_forced && class.encoder.is_none() {
            class.improvise(&self.method);
        }
        let encoder = class.encoder.as_ref()?;

        let room = 1 + zstd_safe::compress_bound(value.len());
        self.frame.resize(self.frame.len().max(room), 0);
        self.frame[0] = label;
        let len = 1 + encoder.encode(&mut self.context, value, &mut self.frame[1..])?;
        let stored = Compressed::bytes_for(len);
        let is_worthwhile = self.is_forced || stored <= value.len() - value.len() / 8;
        let compressed = is_worthwhile
            .then(|| Compressed::new(encoder.decoder.clone(), &self.frame[..len], value.len()));
        class.note_result(value.len(), stored.min(value.len()));
        compressed
    }

    /// Says that every value has been offered once, so that a class which has no dictionary yet
    /// makes do with its samples, or forgets them if they are few. Returns whether any class has
    /// just got its first, so that offering its values again would pay.
    pub fn end_round(&mut self) -> bool {
        let before = self.ready_classes();
        self.classes.retain(|_, class| class.end_round(&self.method));
        self.frame = Vec::new();
        self.ready_classes() > before
    }

    fn ready_classes(&self) -> usize {
        self.classes.values().filter(|class| class.encoder.is_some()).count()
    }

    /// Takes over the dictionaries of `other`, in place of any of its own for those classes.
    pub fn adopt(&mut self, other: &Self) {
        for (name, class) in &other.classes {
            if let Some(encoder) = &class.encoder {
                self.classes.insert(name.clone(), Class::using(encoder.clone()));
            }
        }
    }
}

/// Whether `value` seems random, encrypted or compressed already, judging by 128 of its bytes.
pub fn looks_random(value: &[u8]) -> bool {
    /// Of 128 random bytes about 101 differ, give or take 4. Text has under 70.
    const DISTINCT: usize = 84;
    let (Some(middle), Some(last)) =
        (value[value.len() / 3..].first_chunk::<64>(), value.last_chunk::<64>())
    else {
        return false;
    };
    let mut is_seen = [false; 256];
    middle.iter().chain(last).for_each(|&byte| is_seen[usize::from(byte)] = true);
    is_seen.iter().filter(|&&is_seen| is_seen).count() > DISTINCT
}
