//! Reading a file of commands, and telling a torn tail from damage.
//!
//! A crash can leave a prefix of what was being appended, perhaps followed by zeros. Anything else
//! that does not parse, or does not match its checksum, is damage.

use std::io::{self, Read};
use std::ops::Range;

use redkite_protocol::{OwnedRequest, Request, parse_i64};

use super::annotations::{self, Boundary, Facts};
use crate::error::{Error, Result};

const OVERRUN: &str = "a length runs over later commands";
const READ_BYTES: usize = 256 << 10;
/// A type byte, twenty digits and a line end.
const LONGEST_HEADER: usize = 23;

/// Commands that take effect together: one command, or everything from MULTI to EXEC.
#[derive(Clone, Copy, Debug)]
pub struct Transaction<'a> {
    offset: u64,
    time: Option<&'a Range<i64>>,
    requests: &'a [OwnedRequest],
}

impl<'a> Transaction<'a> {
    /// Where it starts in its file.
    pub fn offset(self) -> u64 {
        self.offset
    }

    /// When it was written, in Unix milliseconds, if the log has timestamps there. Ours name one
    /// millisecond, and Redis's a second.
    pub fn time(self) -> Option<Range<i64>> {
        self.time.cloned()
    }

    /// The commands, with MULTI and EXEC if they are there.
    pub fn requests(self) -> impl Iterator<Item = Request<'a>> {
        self.requests.iter().map(OwnedRequest::as_request)
    }
}

/// Reads whole transactions from a file of RESP commands.
///
/// A checksum follows the commands that it covers: keep nothing if the read fails.
#[derive(Debug)]
pub struct CommandReader<R> {
    source: R,
    window: Vec<u8>,
    position: usize,
    /// The offset of the window's start.
    start: u64,
    /// The current transaction is the first `count` of these. The rest are kept for their memory.
    requests: Vec<OwnedRequest>,
    count: usize,
    current_offset: u64,
    whole_len: u64,
    is_torn: bool,
    /// The sum of the file from the offset `sum_start` up to the index `summed` in the window.
    sum: crc32fast::Hasher,
    sum_start: u64,
    summed: usize,
    /// The offset of the last command, if it seems to have swallowed the file's last sum.
    suspect: Option<u64>,
    pub(super) facts: Facts,
}

/// Why [`parse`] found no command.
enum Stop {
    Incomplete,
    /// The byte at this index cannot be there.
    Invalid(usize),
}

impl<R: Read> CommandReader<R> {
    /// Reads `source`, whose next byte is at `offset` in its file.
    pub fn new(source: R, offset: u64) -> Self {
        Self {
            source,
            window: Vec::new(),
            position: 0,
            start: offset,
            requests: Vec::new(),
            count: 0,
            current_offset: offset,
            whole_len: offset,
            is_torn: false,
            sum: crc32fast::Hasher::new(),
            sum_start: offset,
            summed: 0,
            suspect: None,
            facts: Facts::default(),
        }
    }

    /// Moves to the next transaction. Returns false at the end, torn or not.
    pub fn advance(&mut self) -> Result<bool> {
        (self.count, self.current_offset) = (0, self.whole_len);
        while !self.is_torn && self.read_command()? {
            let is = |index: usize, name: &[u8]| {
                self.requests[index].as_request()[0].eq_ignore_ascii_case(name)
            };
            let last = self.count - 1;
            if last > 0 && is(last, b"multi") {
                let reason = "a MULTI has no EXEC, and more commands follow";
                return Err(Error::Damaged { offset: self.current_offset, reason });
            }
            if !is(0, b"multi") || is(last, b"exec") {
                self.whole_len = self.offset();
                self.facts.note_command();
                return Ok(true);
            }
        }
        if let Some(offset) = self.suspect {
            return Err(Error::Damaged { offset, reason: OVERRUN });
        }
        if self.current().requests().any(is_damaged_exec) {
            let reason = "the EXEC of the transaction that starts here is garbled";
            return Err(Error::Damaged { offset: self.current_offset, reason });
        }
        self.is_torn |= self.count > 0;
        self.count = 0;
        Ok(false)
    }

    /// The transaction that [`advance`](Self::advance) moved to.
    pub fn current(&self) -> Transaction<'_> {
        let (offset, time) = (self.current_offset, self.facts.time.as_ref());
        Transaction { offset, time, requests: &self.requests[..self.count] }
    }

    /// The length of the file up to the end of the last whole transaction or annotation so far.
    pub fn whole_len(&self) -> u64 {
        self.whole_len
    }

    /// Whether the file ended with something unfinished, past [`whole_len`](Self::whole_len).
    pub fn is_torn(&self) -> bool {
        self.is_torn
    }

    fn read_command(&mut self) -> Result<bool> {
        if self.requests.len() == self.count {
            self.requests.push(OwnedRequest::default());
        }
        loop {
            match parse(&self.window[self.position..], &mut self.requests[self.count]) {
                Ok(len) if self.window[self.position] == b'#' => self.read_annotation(len)?,
                Ok(len) => {
                    let command = &self.window[self.position..][..len];
                    self.suspect = annotations::ends_with_a_sum(command).then(|| self.offset());
                    (self.position, self.count) = (self.position + len, self.count + 1);
                    return Ok(true);
                }
                Err(Stop::Incomplete) if self.read_more()? => {}
                Err(Stop::Incomplete) if self.window.is_empty() => return Ok(false),
                Err(Stop::Incomplete) => return self.end_at(self.window.len()),
                Err(Stop::Invalid(index)) => return self.end_at(self.position + index),
            }
        }
    }

    fn offset(&self) -> u64 {
        self.start + self.position as u64
    }

    fn read_annotation(&mut self, len: usize) -> Result<()> {
        let (end, line) = (self.position + len, &self.window[self.position..][..len]);
        if let Some(boundary) = Boundary::of(line) {
            self.sum.update(&self.window[self.summed..self.position]);
            let sum = std::mem::take(&mut self.sum).finalize();
            if matches!(boundary, Boundary::Sum) && !annotations::is_line_for(line, sum) {
                let reason = "the commands from here on do not match their checksum";
                return Err(Error::Damaged { offset: self.sum_start, reason });
            }
            (self.summed, self.sum_start, self.suspect) = (end, self.start + end as u64, None);
        }
        self.facts.note_line(line);
        self.position = end;
        if self.count == 0 {
            (self.whole_len, self.current_offset) = (self.offset(), self.offset());
        }
        Ok(())
    }

    /// At least doubles what is unparsed, so that a huge command is not parsed over and over.
    fn read_more(&mut self) -> io::Result<bool> {
        self.sum.update(&self.window[std::mem::take(&mut self.summed)..self.position]);
        self.window.drain(..self.position);
        self.start += std::mem::take(&mut self.position) as u64;
        let wanted = self.window.len().max(READ_BYTES) as u64;
        Ok(self.source.by_ref().take(wanted).read_to_end(&mut self.window)? > 0)
    }

    /// Decides what it means that parsing stopped at `stop` in the window.
    fn end_at(&mut self, stop: usize) -> Result<bool> {
        let (offset, unparsed) = (self.offset(), &self.window[self.position..stop]);
        // A damaged length swallows the commands after it, and would pass for a tear.
        if annotations::ends_with_a_sum(unparsed) || ends_with_a_command(unparsed) {
            return Err(Error::Damaged { offset, reason: OVERRUN });
        }
        self.position = stop;
        while self.window[self.position..].iter().all(|&byte| byte == 0) {
            self.position = self.window.len();
            if !self.read_more()? {
                self.is_torn = true;
                return Ok(false);
            }
        }
        Err(Error::Damaged { offset, reason: "not a well-formed command" })
    }
}

/// Without its EXEC, all the rest of a file would pass for one unfinished transaction. No write is
/// a lone word of four letters.
fn is_damaged_exec(request: Request<'_>) -> bool {
    request.len() == 1 && request[0].len() == 4 && !request[0].eq_ignore_ascii_case(b"PING")
}

fn ends_with_a_command(bytes: &[u8]) -> bool {
    let starts = memchr::memmem::rfind_iter(bytes, b"\r\n*").map(|index| &bytes[index + 2..]);
    let mut request = OwnedRequest::default();
    // An argument may start with `*` too, so the last few are tried.
    starts.take(8).any(|tail| parse(tail, &mut request).is_ok_and(|len| len == tail.len()))
}

/// Parses one command and returns its length. An annotation leaves `request` empty.
fn parse(bytes: &[u8], request: &mut OwnedRequest) -> Result<usize, Stop> {
    request.clear();
    if bytes.first() == Some(&b'#') {
        let end = memchr::memchr2(b'\n', 0, bytes).ok_or(Stop::Incomplete)?;
        return expect(bytes, end, b"\n");
    }
    let (count, mut at) = header(bytes, 0, b'*')?;
    if count == 0 {
        return Err(Stop::Invalid(0));
    }
    for _ in 0..count {
        let (len, start) = header(bytes, at, b'$')?;
        let end = start.saturating_add(len);
        at = expect(bytes, end, b"\r\n")?;
        request.push(&bytes[start..end]);
    }
    Ok(at)
}

/// Parses `kind`, a number and a line end. Returns the number and the index after it.
fn header(bytes: &[u8], at: usize, kind: u8) -> Result<(usize, usize), Stop> {
    let start = expect(bytes, at, &[kind])?;
    let digits = bytes[start..].iter().take(LONGEST_HEADER).take_while(|b| b.is_ascii_digit());
    let end = start + digits.count();
    let next = expect(bytes, end, b"\r\n")?;
    let number = parse_i64(&bytes[start..end]).and_then(|number| number.try_into().ok());
    Ok((number.ok_or(Stop::Invalid(start))?, next))
}

#[inline]
fn expect(bytes: &[u8], mut at: usize, expected: &[u8]) -> Result<usize, Stop> {
    for byte in expected {
        if bytes.get(at).ok_or(Stop::Incomplete)? != byte {
            return Err(Stop::Invalid(at));
        }
        at += 1;
    }
    Ok(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SET: &str = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$10\r\n0123456789\r\n";
    const MULTI: &str = "*1\r\n$5\r\nmulti\r\n";
    const EXEC: &str = "*1\r\n$4\r\nEXEC\r\n";

    /// The number of commands, the length that they take, and whether more followed.
    fn read(bytes: &[u8]) -> Result<(usize, usize, bool)> {
        let (mut reader, mut commands) = (CommandReader::new(bytes, 0), 0);
        while reader.advance()? {
            commands += reader.current().requests().count();
        }
        Ok((commands, reader.whole_len() as usize, reader.is_torn()))
    }

    #[test]
    fn a_tear_anywhere_falls_back_to_the_last_whole_transaction() {
        let log = [SET, MULTI, "#TS:1\r\n", SET, SET, EXEC].concat();
        for (cut, zeros) in (SET.len() + 1..log.len()).flat_map(|n| [(n, 0), (n, 1), (n, 99)]) {
            let torn = [&log.as_bytes()[..cut], &vec![0; zeros]].concat();
            assert_eq!(read(&torn).unwrap(), (1, SET.len(), true), "cut at {cut}");
        }
        assert_eq!(read(log.as_bytes()).unwrap(), (5, log.len(), false));
        let padded = [log.as_bytes(), &vec![0; 3 * READ_BYTES]].concat();
        assert_eq!(read(&padded).unwrap(), (5, log.len(), true));
    }

    #[test]
    fn a_garbled_exec_is_not_a_transaction_that_never_ended() {
        let log = [SET, MULTI, SET, SET, &EXEC.replace('C', "B"), &SET.repeat(1000)].concat();
        let outcome = read(log.as_bytes());
        assert!(
            matches!(outcome, Err(Error::Damaged { offset, .. }) if offset == SET.len() as u64)
        );
    }

    #[test]
    fn damage_before_the_tail_is_never_taken_for_a_tear() {
        let zeros = "\0".repeat(2 * READ_BYTES);
        let unfinished = [MULTI, SET, MULTI, EXEC].concat();
        let (long, huge) = (SET.replace("$10", "$90"), SET.replace("$10", "$99999999999999999999"));
        for damage in [&zeros, "PING\r\n", "*0\r\n", &SET[..10], &long, &huge, &unfinished] {
            let outcome = read([SET, damage, SET].concat().as_bytes());
            let at = SET.len() as u64;
            assert!(matches!(outcome, Err(Error::Damaged { offset, .. }) if offset == at));
        }
    }
}
