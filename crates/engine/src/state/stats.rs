//! The counters behind INFO.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::histogram::Histogram;

/// Scripts can invent error codes, so only this many, this long, are told apart.
const MOST_ERROR_CODES: usize = 128;
const LONGEST_ERROR_CODE: usize = 32;
/// Rates are averaged over this many rounds of upkeep.
const RATE_SAMPLES: usize = 16;
/// The longest recent turn is that of this window of time and the one before.
const RECENT_WINDOW_MS: i64 = 30_000;

#[derive(Clone, Default)]
pub(crate) struct CommandStats {
    pub calls: u64,
    pub nanos: u64,
    pub rejected: u64,
    pub failed: u64,
    pub histogram: Option<Box<Histogram>>,
}

/// The turns of the program's loop, as far as the engine sees them: each runs from its first
/// request to the end of its tick.
#[derive(Default)]
pub(crate) struct Cycles {
    pub count: u64,
    pub nanos: u64,
    pub tick_nanos: u64,
    pub log_nanos: u64,
    pub most_nanos: u64,
    pub most_requests: usize,
    pub histogram: Box<Histogram>,
    /// The longest turn in the present window, and in the one before.
    recent_nanos: [u64; 2],
    window: i64,
    /// When the present one began, and its requests so far.
    present: Option<(u64, usize)>,
}

impl Cycles {
    #[inline]
    pub fn note_requests(&mut self, started: u64, count: usize) {
        self.present.get_or_insert((started, 0)).1 += count;
    }

    pub fn finish(&mut self, tick_started: u64, ended: u64) {
        let (started, requests) = self.present.take().unwrap_or((tick_started, 0));
        let nanos = ended.saturating_sub(started);
        self.count += 1;
        self.nanos += nanos;
        self.tick_nanos += ended.saturating_sub(tick_started);
        self.most_nanos = self.most_nanos.max(nanos);
        self.most_requests = self.most_requests.max(requests);
        self.recent_nanos[0] = self.recent_nanos[0].max(nanos);
        self.histogram.record(nanos);
    }

    pub fn most_recent_nanos(&self) -> u64 {
        self.recent_nanos[0].max(self.recent_nanos[1])
    }

    pub fn move_window(&mut self, now: i64) {
        if mem::replace(&mut self.window, now / RECENT_WINDOW_MS) != self.window {
            self.recent_nanos = [0, self.recent_nanos[0]];
        }
    }
}

/// How long some condition has held, as seen in the rounds of upkeep.
#[derive(Default)]
pub(crate) struct Spells {
    pub total_ms: u64,
    /// Zero while it does not hold.
    pub current_ms: u64,
}

impl Spells {
    pub fn note(&mut self, holds: bool, elapsed_ms: u64) {
        self.current_ms = if holds { self.current_ms + elapsed_ms } else { 0 };
        self.total_ms += if holds { elapsed_ms } else { 0 };
    }
}

#[derive(Default)]
pub(crate) struct Stats {
    /// By [`Entry::id`].
    pub commands: Vec<CommandStats>,
    pub errors_by_code: BTreeMap<String, u64>,
    pub errors: u64,
    pub connections: u64,
    pub rejected_connections: u64,
    pub query_buffer_disconnections: u64,
    pub evicted_clients: u64,
    pub reads: u64,
    pub writes: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub cycles: Cycles,
    pub expiry_nanos: u64,
    pub expiry_slices_cut: u64,
    /// The durations of each latency event, and their sum.
    pub events: BTreeMap<&'static str, (Box<Histogram>, u64)>,
    pub over_limit: Spells,
    pub compacting: Spells,
    /// The time, and the totals that [`rates`](Self::rates) follow.
    pub samples: VecDeque<(i64, [u64; 5])>,
}

impl Stats {
    pub fn new(commands: usize) -> Self {
        Self { commands: vec![CommandStats::default(); commands], ..Self::default() }
    }

    pub fn calls(&self) -> u64 {
        self.commands.iter().map(|command| command.calls).sum()
    }

    /// Counts an error reply, whose text starts with its code.
    pub fn count_error(&mut self, text: &[u8]) {
        self.errors += 1;
        let code =
            text.iter().position(|&byte| byte == b' ').filter(|&end| end <= LONGEST_ERROR_CODE);
        let safe = |&byte: &u8| {
            if byte.is_ascii_graphic() && !b"#:,=".contains(&byte) { byte as char } else { '_' }
        };
        let code: String = code.map_or(&b"ERR"[..], |end| &text[..end]).iter().map(safe).collect();
        if self.errors_by_code.len() < MOST_ERROR_CODES || self.errors_by_code.contains_key(&code) {
            *self.errors_by_code.entry(code).or_default() += 1;
        }
    }

    pub fn sample_rates(&mut self, now: i64) {
        if self.samples.len() > RATE_SAMPLES {
            self.samples.pop_front();
        }
        let totals =
            [self.calls(), self.bytes_in, self.bytes_out, self.cycles.count, self.cycles.nanos];
        self.samples.push_back((now, totals));
    }

    /// Commands, bytes in, bytes out, cycles and their nanoseconds in a second, lately.
    pub fn rates(&self) -> [f64; 5] {
        match (self.samples.front(), self.samples.back()) {
            (Some((start, before)), Some((end, after))) if end > start => {
                std::array::from_fn(|it| {
                    (after[it] - before[it]) as f64 * 1000.0 / (end - start) as f64
                })
            }
            _ => [0.0; 5],
        }
    }
}
