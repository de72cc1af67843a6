//! A connection's input on its way to the owner and back.

use std::mem;
use std::sync::Arc;

use redkite_pages::{prefetch, prefetch_whole};
use redkite_protocol::{Batch, Parser, ParserLimits, ProtocolError, SharedBytes};

use crate::input::{Input, kept_capacity};

/// What a connection has sent: parsed requests, or only the news that an unfinished one has grown.
///
/// The owner runs what it can, and gives this back in an [`Answer`](crate::Answer). What did not
/// run is offered again.
#[derive(Default)]
pub struct Requests {
    /// Absent while the input is lent as `shared`, and when nothing was parsed.
    input: Input,
    shared: Option<Arc<Vec<u8>>>,
    first: Batch,
    /// The later batches of a long pipeline. Those beyond `parsed` are spare.
    others: Vec<Batch>,
    parsed: usize,
    /// The batches that have run whole.
    finished: usize,
    is_cut_short: bool,
    error: Option<ProtocolError>,
    limits: ParserLimits,
    pub(crate) received: usize,
    /// The length and capacity of input that has stayed with the connection.
    withheld: (usize, usize),
    pub(crate) spare: Vec<u8>,
}

impl Requests {
    /// Starts loading this into the cache, since another core may have written it.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_whole(self);
    }

    /// The second step, once the first has had time: the input, and the room for the reply.
    #[inline]
    pub fn prefetch_buffers(&self) {
        let input = self.input.buffer.as_ptr().wrapping_add(self.input.start);
        [input, input.wrapping_add(64), self.spare.as_ptr()].into_iter().for_each(prefetch);
    }

    /// The batch to run next, and the input that its offsets refer to.
    #[inline]
    pub fn next_batch(&self) -> Option<(&Batch, &[u8])> {
        let batch = match self.finished {
            index if index == self.parsed || self.is_cut_short => return None,
            0 => &self.first,
            index => &self.others[index - 1],
        };
        Some((batch, &self.buffer()[self.input.start..]))
    }

    /// Records that `count` requests of the [next batch](Self::next_batch) have run. If that is not
    /// all of them, no further batch is offered.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        let Some((batch, _)) = self.next_batch() else { return };
        let (bytes, is_whole) = (batch.consumed_by(count), count >= batch.len());
        self.input.start += bytes;
        self.finished += usize::from(is_whole);
        self.is_cut_short = !is_whole;
    }

    /// Why the input is no request. There is then no batch.
    #[inline]
    pub fn error(&self) -> Option<ProtocolError> {
        self.error
    }

    /// The limits that the input was held to. If they are out of date, run nothing: the input is
    /// parsed again under those of the answer.
    #[inline]
    pub fn limits(&self) -> ParserLimits {
        self.limits
    }

    /// The bytes that have come since the connection's last offer.
    #[inline]
    pub fn received(&self) -> usize {
        self.received
    }

    /// The bytes that have not run.
    #[inline]
    pub fn buffered(&self) -> usize {
        self.buffer().len() - self.input.start + self.withheld.0
    }

    /// The memory in which the connection would keep those bytes.
    #[inline]
    pub fn capacity(&self) -> usize {
        kept_capacity(self.buffer(), self.input.start) + self.withheld.1
    }

    /// An empty buffer to write the replies in, which has carried earlier ones.
    #[inline]
    pub fn take_spare_buffer(&mut self) -> Vec<u8> {
        mem::take(&mut self.spare)
    }

    #[inline]
    fn buffer(&self) -> &Vec<u8> {
        self.shared.as_deref().unwrap_or(&self.input.buffer)
    }

    /// Parses up to `depth` batches, and takes the input if there are any. Returns whether whole
    /// requests may be left over.
    #[inline]
    pub(crate) fn fill(
        &mut self,
        input: &mut Input,
        parser: &mut Parser,
        limits: ParserLimits,
        depth: usize,
    ) -> bool {
        (self.parsed, self.finished, self.is_cut_short) = (0, 0, false);
        (self.error, self.limits, self.withheld) = (None, limits, (0, 0));
        let (mut rest, mut is_stuck) = (input.bytes(), false);
        while self.parsed < depth && !rest.is_empty() && !is_stuck {
            if self.parsed > self.others.len() {
                self.others.push(Batch::default());
            }
            let batch =
                self.parsed.checked_sub(1).map_or(&mut self.first, |at| &mut self.others[at]);
            if let Err(error) = parser.parse(rest, limits, batch) {
                // The requests before it run first, and may change the limits.
                self.error = (self.parsed == 0).then_some(error);
                break;
            }
            rest = &rest[batch.consumed()..];
            is_stuck = batch.consumed() == 0;
            self.parsed += usize::from(!is_stuck);
        }
        let has_more = !rest.is_empty() && !is_stuck;
        if self.parsed == 0 {
            self.withheld = (input.len(), kept_capacity(&input.buffer, input.start));
        } else {
            self.input = mem::take(input);
            if self.first.consumed() >= SharedBytes::MIN_LEN {
                let buffer = Arc::new(mem::take(&mut self.input.buffer));
                self.first.share_input(buffer.clone());
                self.shared = Some(buffer);
            }
        }
        has_more
    }

    #[inline]
    pub(crate) fn has_batches(&self) -> bool {
        self.parsed > 0
    }

    #[inline]
    pub(crate) fn has_run_whole(&self) -> bool {
        self.finished == self.parsed
    }

    /// Takes back the input, of which what has run is skipped.
    #[inline]
    pub(crate) fn take_input(&mut self) -> Input {
        self.first.clear();
        self.others.iter_mut().for_each(Batch::clear);
        let Input { buffer, start } = mem::take(&mut self.input);
        match self.shared.take().map(Arc::try_unwrap) {
            None => Input { buffer, start },
            Some(Ok(buffer)) => Input { buffer, start },
            Some(Err(adopted)) => Input { buffer: adopted[start..].to_vec(), start: 0 },
        }
    }
}
