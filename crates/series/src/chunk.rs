//! A run of samples, compressed as in Gorilla (Pelkonen and others, 2015).
//!
//! The first sample is in the header. Each later one is two codes, shown in the order of their bits:
//!
//! ```text
//! time    0                                   the same step as before
//!         10, 110, 1110, 11110 or 111110      and its change in 5, 8, 11, 15 or 32 bits
//!         111111                              and its change in 64 bits
//! value   0                                   the same value as before
//!         10 | bits                           its XOR with that, within the last window
//!         11 | leading: 5 | size - 1: 6 | bits    the same, within a new window
//! ```
//! These are the codes of RedisTimeSeries, so saving a chunk is a copy.
//!
//! Invariant: times rise, and the bytes are zero after the last code.

use redkite_pages::Block;

use crate::Sample;
use crate::bits::{Reader, SLACK, Writer};

const STEP_WIDTHS: [u32; 6] = [5, 8, 11, 15, 32, 64];
const MOST_BITS_A_SAMPLE: usize = 6 + 64 + 13 + 64;
/// What a new window costs beyond its bits.
const WINDOW_BITS: u32 = 11;

/// What the next code is relative to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor {
    pub last: Sample,
    pub step: u64,
    /// The zero bits on each side of the window.
    pub leading: u8,
    pub trailing: u8,
}

impl Cursor {
    /// With a window of no bits, so that the first change makes one.
    pub fn at(first: Sample) -> Self {
        Self { last: first, step: 0, leading: 32, trailing: 32 }
    }

    #[inline]
    fn write(&mut self, sample: Sample, out: &mut Writer<'_>) {
        let step = sample.time - self.last.time;
        let change = step.wrapping_sub(self.step) as i64;
        if change == 0 {
            out.at += 1;
        } else {
            let needed = 65 - (change ^ (change >> 63)).leading_zeros();
            let class = STEP_WIDTHS.iter().filter(|&&width| width < needed).count();
            out.put((2 << class) - 1, (class as u32 + 2).min(6));
            out.put(change as u64, STEP_WIDTHS[class]);
        }

        let flips = sample.value.to_bits() ^ self.last.value.to_bits();
        (self.last, self.step) = (sample, step);
        if flips == 0 {
            out.at += 1;
            return;
        }
        let (leading, trailing) = (flips.leading_zeros().min(31), flips.trailing_zeros());
        let (old_leading, old_trailing) = (u32::from(self.leading), u32::from(self.trailing));
        if leading >= old_leading
            && trailing >= old_trailing
            && leading + trailing < old_leading + old_trailing + WINDOW_BITS
        {
            out.put(0b01, 2);
        } else {
            out.put((0b11 | leading << 2 | (63 - leading - trailing) << 7).into(), 2 + WINDOW_BITS);
            (self.leading, self.trailing) = (leading as u8, trailing as u8);
        }
        out.put(flips >> self.trailing, u32::from(64 - self.leading - self.trailing));
    }
}

/// The samples that `bytes` hold after `first`, without end. Damaged bytes give wrong samples.
#[inline(always)]
pub(crate) fn decode(first: Sample, bytes: &[u8]) -> impl Iterator<Item = Sample> {
    let (mut time, mut bits, mut step) = (first.time, first.value.to_bits(), 0_u64);
    let (mut input, mut size, mut trailing) = (Reader { bytes, at: 0 }, 1, 0);
    std::iter::repeat_with(
        #[inline(always)]
        move || {
            let mut code = input.peek();
            if code & 1 == 0 {
                input.at += 1;
                code >>= 1;
            } else {
                let class = code.trailing_ones().min(6);
                let width = STEP_WIDTHS[class as usize - 1];
                input.at += (class as usize + 1).min(6);
                let change = (input.take(width) << (64 - width)) as i64 >> (64 - width);
                step = step.wrapping_add(change as u64);
                code = input.peek();
            }
            time = time.wrapping_add(step);
            input.at += 1;
            if code & 1 == 1 {
                input.at += 1;
                if code & 2 != 0 {
                    size = (code >> 7 & 63) as u32 + 1;
                    trailing = (64 - size).saturating_sub((code >> 2 & 31) as u32);
                    input.at += WINDOW_BITS as usize;
                }
                bits ^= input.take(size) << trailing;
            }
            Sample { time, value: f64::from_bits(bits) }
        },
    )
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub first: Sample,
    pub cursor: Cursor,
    pub count: u32,
    pub bits: u32,
}

/// One sample or more. A clone shares them until either side writes.
#[derive(Clone, Debug)]
pub(crate) struct Chunk(Block<Header>);

impl Chunk {
    const OVERHEAD: usize = Block::<Header>::OVERHEAD;

    pub fn new(first: Sample) -> Self {
        let header = Header { first, cursor: Cursor::at(first), count: 1, bits: 0 };
        Self(Block::with_bytes(header, &[], 0, 0))
    }

    /// `samples`, in as few chunks of about equal counts as hold them.
    pub fn all_of(samples: &[Sample], limit: usize, chunks: &mut Vec<Self>) {
        let Some((&first, rest)) = samples.split_first() else { return };
        let mut chunk = Self::new(first);
        if rest.iter().all(|&sample| chunk.push(sample, limit)) {
            return chunks.push(chunk);
        }
        let (left, right) = samples.split_at(samples.len() / 2);
        Self::all_of(left, limit, chunks);
        Self::all_of(right, limit, chunks);
    }

    #[inline]
    pub fn header(&self) -> &Header {
        self.0.header()
    }

    #[inline]
    pub fn last(&self) -> Sample {
        self.header().cursor.last
    }

    pub fn len(&self) -> usize {
        self.header().count as usize
    }

    pub fn codes(&self) -> &[u8] {
        &self.0.bytes()[..self.header().bits.div_ceil(8) as usize]
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    /// Appends a later sample, unless the allocation would pass `limit` bytes.
    #[inline]
    pub fn push(&mut self, sample: Sample, limit: usize) -> bool {
        let needed = (self.header().bits as usize + MOST_BITS_A_SAMPLE) / 8 + 1 + SLACK;
        if needed > self.0.bytes().len() && !self.grow(needed, limit) {
            return false;
        }
        let (header, bytes) = self.0.make_mut();
        let mut out = Writer { bytes, at: header.bits as usize };
        header.cursor.write(sample, &mut out);
        (header.bits, header.count) = (out.at as u32, header.count + 1);
        true
    }

    /// To the next of two sizes a doubling.
    #[cold]
    fn grow(&mut self, needed: usize, limit: usize) -> bool {
        let total = Self::OVERHEAD + needed;
        if total > limit {
            return false;
        }
        let size = total.next_multiple_of(1 << (total.ilog2() - 1)).min(limit);
        self.0 = Block::with_bytes(*self.header(), self.codes(), size - Self::OVERHEAD, 0);
        true
    }

    /// Replaces the contents of `samples` with the chunk's.
    pub fn read_into(&self, samples: &mut Vec<Sample>) {
        let first = self.header().first;
        samples.clear();
        samples.resize(self.len(), first);
        let decoded = decode(first, self.0.bytes());
        samples[1..].iter_mut().zip(decoded).for_each(|(place, sample)| *place = sample);
    }

    pub fn to_vec(&self) -> Vec<Sample> {
        let mut samples = Vec::with_capacity(self.len() + 1);
        self.read_into(&mut samples);
        samples
    }
}
