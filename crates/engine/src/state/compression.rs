//! How far the surveys for values to compress have come.

use std::time::Duration;

use redkite_keyspace::{Aim, Candidate, Compressor, Keyspace, SurveyCursor};

/// The plain bytes in one job, and the values. Installing them is one slice.
const JOB_BYTES: usize = 1 << 20;
const JOB_VALUES: usize = 256;

#[derive(Default)]
pub(crate) struct Compression {
    pub round: Option<Round>,
    /// In the host's nanoseconds.
    pub next_round: u64,
    /// Whether the setting was `no` at the last slice. A change of it cuts a rest short.
    pub was_off: bool,
    /// The plain copies that the last round left.
    pub opened_at_rest: usize,
    /// Absent while a job has it, and while nothing is worth compressing.
    pub compressor: Option<Compressor>,
    pub is_job_out: bool,
    pub urgent: Urgent,
    /// On all threads.
    pub time_spent: Duration,
}

#[derive(Default)]
pub(crate) struct Round {
    pub survey: Survey,
    /// Candidates from the survey's present database, or else from `found_in`.
    pub found: Vec<Candidate>,
    pub found_in: usize,
    pub found_bytes: usize,
    pub is_over: bool,
    pub has_found_any: bool,
    pub nanos: u64,
    pub saved: usize,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub database: usize,
    cursor: SurveyCursor,
}

#[derive(Default)]
pub(crate) struct Urgent {
    pub survey: Survey,
    pub compressor: Option<Compressor>,
    pub backoff: u32,
    pub to_skip: u32,
}

impl Survey {
    /// Looks at a page, or passes on to the next database. Returns `false` after the last.
    pub fn step(&mut self, keyspace: &mut Keyspace, aim: Aim, found: &mut Vec<Candidate>) -> bool {
        let databases = keyspace.databases();
        let is_filled = databases.get(self.database).is_some_and(|it| !it.is_empty());
        if is_filled && keyspace[self.database].survey(&mut self.cursor, aim, found) {
            return true;
        }
        let mut later = keyspace.databases().iter().enumerate().skip(self.database + 1);
        let next = later.find(|(_, database)| !database.is_empty());
        *self = Self { database: next.map_or(0, |(index, _)| index), ..Self::default() };
        next.is_some()
    }
}

impl Round {
    pub fn is_job_ready(&self) -> bool {
        let is_full = self.found.len() >= JOB_VALUES || self.found_bytes >= JOB_BYTES;
        self.is_over || is_full || !self.found.is_empty() && self.found_in != self.survey.database
    }
}
