//! Bitwise operations over many bitmaps.
//!
//! The work goes page by page. All the sources are folded into a scratch page that stays in the
//! first-level cache, and is counted there. So each source is read from memory once, the result
//! is written once, and an absent page costs nothing.

use redkite_pages::prefetch;

use crate::page::{PAGE_BYTES, Page};
use crate::{Bitmap, Bits, Fold, Kernels};

/// A way to combine bitmaps. The result is as long as the longest, and the others are padded
/// with zeroes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// The bits set in every source.
    And,
    /// The bits set in any source.
    Or,
    /// The bits set in an odd number of sources.
    Xor,
    /// The bits set in no source.
    Not,
    /// The bits set in the first source and in none of the others.
    Diff,
    /// The bits set in any of the others but not in the first.
    Diff1,
    /// The bits set in the first source and in any of the others.
    AndOr,
    /// The bits set in exactly one source.
    One,
}

impl Operation {
    /// The combination of `sources`.
    pub fn apply(self, sources: &[Bits<'_>]) -> Bitmap {
        let mut result = Bitmap::zeroed(longest(sources));
        self.for_each_page(sources, |index, page| match page {
            Combined::Same(page) => result.replace(index, Some(page.clone())),
            Combined::New(bytes) => result.replace(index, Page::copy_of(bytes)),
        });
        result
    }

    /// The number of set bits in the combination of `sources`, which is never stored.
    pub fn count(self, sources: &[Bits<'_>]) -> u64 {
        let mut ones = 0;
        self.for_each_page(sources, |_, page| match page {
            Combined::Same(page) => ones += u64::from(page.ones),
            Combined::New(bytes) => ones += Kernels::best().count_ones(bytes),
        });
        ones
    }

    /// Visits each page of the result that may have a set bit.
    fn for_each_page(self, sources: &[Bits<'_>], mut visit: impl FnMut(usize, Combined<'_>)) {
        let len = longest(sources);
        let mut scratch = Scratch::new(self, len.min(PAGE_BYTES));
        let (mut row, mut next_row) = (Row::default(), Row::default());
        next_row.gather(sources, 0);
        for (index, offset) in (0..len).step_by(PAGE_BYTES).enumerate() {
            std::mem::swap(&mut row, &mut next_row);
            next_row.gather(sources, index + 1);
            let others = row.present.len() - usize::from(row.has_first);
            let is_zero = match self {
                Self::And => row.present.len() < sources.len(),
                Self::Or | Self::Xor | Self::One => row.present.is_empty(),
                Self::Not => false,
                Self::Diff => !row.has_first,
                Self::Diff1 => others == 0,
                Self::AndOr => !row.has_first || others == 0,
            };
            match row.last_page {
                _ if is_zero => {}
                Some(page) if row.present.len() == 1 && self != Self::Not => {
                    visit(index, Combined::Same(page));
                }
                _ => {
                    let bytes = scratch.combine(self, &row.present, row.has_first);
                    visit(index, Combined::New(&bytes[..bytes.len().min(len - offset)]));
                }
            }
        }
    }
}

fn longest(sources: &[Bits<'_>]) -> usize {
    sources.iter().map(|source| source.len()).max().unwrap_or(0)
}

enum Combined<'a> {
    /// A source's page, unchanged.
    Same(&'a Page),
    New(&'a [u8]),
}

/// What the sources hold at one page index.
#[derive(Default)]
struct Row<'a> {
    present: Vec<&'a [u8]>,
    /// Whether `present` starts with the first source.
    has_first: bool,
    last_page: Option<&'a Page>,
}

impl<'a> Row<'a> {
    fn gather(&mut self, sources: &[Bits<'a>], index: usize) {
        self.present.clear();
        (self.has_first, self.last_page) = (false, None);
        for (position, source) in sources.iter().enumerate() {
            let bytes = match source {
                Bits::Flat(bytes) => bytes.chunks(PAGE_BYTES).nth(index),
                Bits::Paged(bitmap) => bitmap.pages.get(index).map(|page| {
                    // The hardware cannot guess where a source's next page lies.
                    if let Some(upcoming) = bitmap.pages.get(index + 1) {
                        upcoming.block.prefetch_header();
                    }
                    self.last_page = Some(page);
                    page.block.bytes()
                }),
            };
            if let Some(bytes) = bytes {
                prefetch(bytes.as_ptr().wrapping_add(64));
                self.present.push(bytes);
                self.has_first |= position == 0;
            }
        }
    }
}

struct Scratch {
    kernels: Kernels,
    result: Vec<u8>,
    /// For [`Operation::One`], the bits seen in any source so far, and a source less those.
    seen: Vec<u8>,
    fresh: Vec<u8>,
}

impl Scratch {
    fn new(operation: Operation, len: usize) -> Self {
        let extra = vec![0; if operation == Operation::One { len } else { 0 }];
        Self { kernels: Kernels::best(), result: vec![0; len], seen: extra.clone(), fresh: extra }
    }

    fn combine(&mut self, operation: Operation, present: &[&[u8]], has_first: bool) -> &[u8] {
        let (first, others) = present.split_at(usize::from(has_first));
        let (start, steps): (u8, &[_]) = match operation {
            Operation::And => (0xff, &[(Fold::And, present)]),
            Operation::Or => (0, &[(Fold::Or, present)]),
            Operation::Xor => (0, &[(Fold::Xor, present)]),
            Operation::Not => (0xff, &[(Fold::AndNot, present)]),
            Operation::Diff => (0, &[(Fold::Or, first), (Fold::AndNot, others)]),
            Operation::Diff1 => (0, &[(Fold::Or, others), (Fold::AndNot, first)]),
            Operation::AndOr => (0, &[(Fold::Or, others), (Fold::And, first)]),
            Operation::One => return self.exactly_one(present),
        };
        self.result.fill(start);
        for &(fold, sources) in steps {
            self.kernels.fold(fold, &mut self.result, sources);
        }
        &self.result
    }

    fn exactly_one(&mut self, present: &[&[u8]]) -> &[u8] {
        let Self { kernels, result, seen, fresh } = self;
        result.fill(0);
        seen.fill(0);
        for source in present {
            let len = source.len().min(result.len());
            fresh[..len].copy_from_slice(&source[..len]);
            kernels.fold(Fold::AndNot, &mut fresh[..len], &[seen]);
            kernels.fold(Fold::AndNot, result, &[source]);
            kernels.fold(Fold::Or, result, &[&fresh[..len]]);
            kernels.fold(Fold::Or, seen, &[source]);
        }
        result
    }
}

impl PartialEq for Bitmap {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && Operation::Xor.count(&[self.bits(), other.bits()]) == 0
    }
}

impl Eq for Bitmap {}
