//! Where the work that time brings left off.

use crate::own_deadlines::OwnDeadlines;

const HTTP_WARNING_INTERVAL_MS: i64 = 60_000;

pub(crate) struct Upkeep {
    pub started: i64,
    /// Off only by DEBUG SET-ACTIVE-EXPIRE.
    pub expires_actively: bool,
    pub own_deadlines: OwnDeadlines,
    pub last_round: i64,
    pub dirty_at_last_tick: u64,
    /// Where the review of clients goes on.
    pub next_slot: usize,
    next_http_warning: i64,
}

impl Upkeep {
    pub fn new(now: i64) -> Self {
        Self {
            started: now,
            expires_actively: true,
            own_deadlines: OwnDeadlines::default(),
            last_round: now,
            dirty_at_last_tick: 0,
            next_slot: 0,
            next_http_warning: now,
        }
    }

    pub fn may_warn_of_http(&mut self, now: i64) -> bool {
        let may_warn = now >= self.next_http_warning;
        if may_warn {
            self.next_http_warning = now + HTTP_WARNING_INTERVAL_MS;
        }
        may_warn
    }
}
