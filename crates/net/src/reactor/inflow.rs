//! A connection's input, from its arrival until it has run.

use std::mem;

use redkite_protocol::{Batch, Parser, ParserLimits};

use crate::input::Input;
use crate::pool::Pool;
use crate::requests::Requests;

/// The most batches in one offer, and so that one connection runs before the others have a turn.
const DEPTH: usize = 8;
/// Reading stops once this much has come that the owner has not heard of.
const READ_AHEAD: usize = 256 << 10;
/// A shorter input is cheap to move, so it grows without a look at what it holds.
const WORTH_A_LOOK: usize = 16 << 10;

#[derive(Default)]
pub struct Inflow {
    /// While the owner has the earlier input, only what has come since.
    pub input: Input,
    parser: Parser,
    limits: ParserLimits,
    /// The bytes that the next offer will announce.
    unannounced: usize,
    /// Whether the owner has an offer.
    is_offered: bool,
    /// Whether that offer holds the start of the input.
    is_lent: bool,
    /// Whether the parser has yet to see some of the input.
    has_unparsed: bool,
    /// Whether whole requests are waiting, so that there is no need to read.
    is_behind: bool,
    /// Whether the last offer did not all run, in which case parsing far ahead is likely wasted.
    was_cut_short: bool,
}

impl Inflow {
    pub fn new(limits: ParserLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// The length of [`input`](Self::input) at which its first request may be whole, or 0.
    #[inline]
    pub fn needed(&self) -> usize {
        if self.is_lent { 0 } else { self.parser.needed() }
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8], pool: &mut Pool) {
        let mut needed = self.needed();
        if self.input.len() >= WORTH_A_LOOK && self.input.room() < bytes.len() && !self.is_lent {
            needed = needed.max(self.look_ahead());
        }
        self.input.append(bytes, needed, pool);
        self.note_appended(bytes.len());
    }

    /// As [`needed`](Self::needed), counting what the parser has not seen. The ring and TLS deliver
    /// many pieces between two offers, and a large value should move straight to a buffer that fits.
    #[cold]
    fn look_ahead(&self) -> usize {
        let mut parser = self.parser.clone();
        let parsed = parser.parse(self.input.bytes(), self.limits, &mut Batch::default());
        parsed.map_or(0, |()| parser.needed())
    }

    #[inline]
    pub fn note_appended(&mut self, len: usize) {
        self.unannounced += len;
        self.has_unparsed |= len > 0;
    }

    /// A client that may not run is still read, to see whether it has gone.
    #[inline]
    pub fn wants_more(&self, may_run: bool) -> bool {
        self.unannounced < READ_AHEAD && !(self.is_behind && may_run)
    }

    #[inline]
    pub fn has_offer(&self, may_run: bool) -> bool {
        !self.is_offered && (self.unannounced > 0 || (self.has_unparsed && may_run))
    }

    /// Whether every whole request has run.
    #[inline]
    pub fn is_settled(&self) -> bool {
        !self.is_offered && !self.has_unparsed
    }

    #[inline]
    pub fn offer(&mut self, requests: &mut Requests, may_run: bool, pool: &mut Pool) {
        let depth = match (may_run, self.was_cut_short) {
            (false, _) => 0,
            (true, true) => 1,
            (true, false) => DEPTH,
        };
        self.has_unparsed = requests.fill(&mut self.input, &mut self.parser, self.limits, depth);
        requests.received = mem::take(&mut self.unannounced);
        (self.is_offered, self.is_lent) = (true, requests.has_batches());
        self.is_behind = self.has_unparsed;
        self.input.release(pool);
    }

    /// Ends an offer, and puts what did not run before what has come since.
    #[inline]
    pub fn take_back(&mut self, requests: &mut Requests, pool: &mut Pool) {
        self.is_offered = false;
        if mem::take(&mut self.is_lent) {
            let mut earlier = requests.take_input();
            self.was_cut_short = !requests.has_run_whole();
            if self.was_cut_short {
                (self.parser, self.has_unparsed, self.is_behind) = (Parser::default(), true, true);
            }
            if earlier.len() > 0 {
                earlier.append(self.input.bytes(), self.parser.needed(), pool);
                mem::swap(&mut earlier, &mut self.input);
                self.input.release(pool);
            }
            pool.keep(earlier.buffer);
        }
    }

    /// Has the input parsed again, if the limits have changed.
    #[inline]
    pub fn set_limits(&mut self, limits: ParserLimits) {
        if mem::replace(&mut self.limits, limits) != limits {
            (self.parser, self.has_unparsed) = (Parser::default(), true);
        }
    }

    /// Drops the input of a client that will run nothing more.
    pub fn discard(&mut self, pool: &mut Pool) {
        pool.keep(mem::take(&mut self.input).buffer);
        (self.parser, self.unannounced) = (Parser::default(), 0);
        (self.has_unparsed, self.is_behind) = (false, false);
    }
}

#[test]
fn a_large_value_that_comes_in_small_pieces_can_be_adopted() {
    let (mut bytes, value) = (Vec::new(), vec![b'v'; 700_000]);
    redkite_protocol::write_command(&mut bytes, [&b"SET"[..], b"k", &value, b"EX", b"100"]);
    bytes.extend_from_slice(b"PING\r\n*1");
    let (mut inflow, mut pool) = (Inflow::default(), Pool::default());
    bytes.chunks(4160).for_each(|piece| inflow.append(piece, &mut pool));

    let mut requests = Requests::default();
    inflow.offer(&mut requests, true, &mut pool);
    let (batch, input) = requests.next_batch().unwrap();
    let adopted = batch.request(0, input).shared(2).unwrap();
    requests.advance(batch.len());
    inflow.take_back(&mut requests, &mut pool);
    assert!(*adopted == value);
    assert_eq!(inflow.input.bytes(), b"PING\r\n*1");
}
