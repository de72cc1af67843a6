//! The `#` lines between a log's commands, which Redis passes over.
//!
//! ```text
//! batch = [#OPEN] [#TS:seconds] [#MS:milliseconds] transaction* [[#REPLID:id] #REPLAT:offset:db] #SUM:crc
//! ```
//! A batch is one append. Its sum is the CRC-32 of all the bytes since the last `#SUM` or `#OPEN`
//! line. It comes last, so a server that knows nothing of it can cut a torn batch and append more.
//! `#OPEN` then disowns whatever came since the last sum, and ends the last timestamp.

use std::ops::Range;

use redkite_protocol::parse_i64;

use crate::StreamPlace;

const OPEN: &[u8] = b"#OPEN";
const SECONDS: &[u8] = b"#TS:";
const MILLIS: &[u8] = b"#MS:";
const STREAM_ID: &[u8] = b"#REPLID:";
const STREAM_OFFSET: &[u8] = b"#REPLAT:";
const SUM: &[u8] = b"#SUM:";
const LINE_END: &[u8] = b"\r\n";
const SUM_LINE_BYTES: usize = SUM.len() + 8 + LINE_END.len();

/// What is recorded with a batch of commands.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Annotations {
    /// The time in Unix milliseconds, if timestamps are wanted.
    pub time: Option<i64>,
    /// Where the data stands once the batch has been applied.
    pub place: Option<StreamPlace>,
}

/// Writes only the lines that say something new.
#[derive(Debug, Default)]
pub(super) struct Annotator {
    /// Whether the file ends with what another process wrote.
    is_reopened: bool,
    last: Annotations,
}

impl Annotator {
    pub fn reopening() -> Self {
        Self { is_reopened: true, ..Self::default() }
    }

    /// Makes the next batch repeat all that a new file must be told.
    pub fn begin_file(&mut self) {
        self.is_reopened |= self.last.time.is_some();
        self.last = Annotations::default();
    }

    pub fn is_news(&self, place: Option<StreamPlace>) -> bool {
        place.is_some() && place != self.last.place
    }

    /// Fills `head` and `tail` with what goes before and after `commands`.
    pub fn annotate(&mut self, commands: &[u8], new: Annotations, [head, tail]: &mut [Vec<u8>; 2]) {
        let old = std::mem::replace(&mut self.last, new);
        head.clear();
        if std::mem::take(&mut self.is_reopened) || old.time.is_some() && new.time.is_none() {
            line(head, &[OPEN]);
        }
        let unsummed = head.len();
        if let Some(time) = new.time.filter(|_| new.time != old.time) {
            if old.time.is_none_or(|old| old / 1000 != time / 1000) {
                line(head, &[SECONDS, itoa::Buffer::new().format(time / 1000).as_bytes()]);
            }
            line(head, &[MILLIS, itoa::Buffer::new().format(time % 1000).as_bytes()]);
        }
        tail.clear();
        if let Some(StreamPlace { id, offset, database }) = new.place {
            if old.place.is_none_or(|old| old.id != id) {
                line(tail, &[STREAM_ID, &id]);
            }
            let [first, second] = &mut [itoa::Buffer::new(); 2];
            let (offset, database) = (first.format(offset), second.format(database));
            line(tail, &[STREAM_OFFSET, offset.as_bytes(), b":", database.as_bytes()]);
        }
        let mut sum = crc32fast::Hasher::new();
        [&head[unsummed..], commands, tail].into_iter().for_each(|part| sum.update(part));
        line(tail, &[SUM, &hex(sum.finalize())]);
    }
}

fn line(out: &mut Vec<u8>, parts: &[&[u8]]) {
    parts.iter().chain([&LINE_END]).for_each(|part| out.extend_from_slice(part));
}

fn hex(sum: u32) -> [u8; 8] {
    std::array::from_fn(|digit| b"0123456789abcdef"[(sum >> (28 - 4 * digit)) as usize & 15])
}

/// Whether the last line of `bytes` has the shape of a sum.
#[inline]
pub(super) fn ends_with_a_sum(bytes: &[u8]) -> bool {
    bytes.last_chunk::<{ SUM_LINE_BYTES + 1 }>().is_some_and(|[before, line @ ..]| {
        *before == b'\n' && line.starts_with(SUM) && line.ends_with(LINE_END)
    })
}

/// What a line means for the running sum.
pub(super) enum Boundary {
    Sum,
    Open,
}

impl Boundary {
    pub fn of(line: &[u8]) -> Option<Self> {
        match line.trim_ascii_end() {
            OPEN => Some(Self::Open),
            line => line.starts_with(SUM).then_some(Self::Sum),
        }
    }
}

pub(super) fn is_line_for(line: &[u8], sum: u32) -> bool {
    line.trim_ascii_end().strip_prefix(SUM) == Some(&hex(sum))
}

/// What the lines so far have said.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    /// When the commands that follow were written, in Unix milliseconds.
    pub time: Option<Range<i64>>,
    /// The last place that a sum has vouched for.
    pub place: Option<StreamPlace>,
    /// Whether no command has come since that place.
    pub is_at_place: bool,
    /// Whether the first line to end a stretch of commands was a sum, once there has been one.
    pub began_summed: Option<bool>,
    stream_id: Vec<u8>,
    unsummed_place: Option<StreamPlace>,
}

impl Facts {
    #[inline]
    pub fn note_command(&mut self) {
        (self.is_at_place, self.unsummed_place) = (false, None);
    }

    /// Takes a line, which if it is a sum has been found right.
    pub fn note_line(&mut self, line: &[u8]) {
        let line = line.trim_ascii_end();
        let number = |tag| line.strip_prefix(tag).and_then(parse_i64);
        if let Some(boundary) = Boundary::of(line) {
            self.began_summed.get_or_insert(matches!(boundary, Boundary::Sum));
        }
        if line.starts_with(SUM) {
            if let Some(place) = self.unsummed_place.take() {
                (self.place, self.is_at_place) = (Some(place), true);
            }
        } else if line == OPEN {
            (self.time, self.unsummed_place) = (None, None);
        } else if let Some(id) = line.strip_prefix(STREAM_ID) {
            self.stream_id = id.to_vec();
        } else if let Some(rest) = line.strip_prefix(STREAM_OFFSET) {
            self.unsummed_place = memchr::memchr(b':', rest)
                .and_then(|at| StreamPlace::parse(&self.stream_id, &rest[..at], &rest[at + 1..]));
        } else if let Some(seconds) = number(SECONDS) {
            self.time = seconds.checked_mul(1000).and_then(|at| Some(at..at.checked_add(1000)?));
        } else if let (Some(millis @ 0..1000), Some(time)) = (number(MILLIS), &mut self.time) {
            let at = time.start - time.start % 1000 + millis;
            *time = at..at + 1;
        }
    }
}
