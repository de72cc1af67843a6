//! A fixed number of bytes that start as zeroes, under every sketch that is one big array.
//!
//! A large array is pages that are allocated when first written, and shared with clones. A small
//! one is a plain allocation with no header, since its size is often a power of two.

use redkite_pages::{Arc, PagedVec, allocated};

use crate::FieldWriter;

/// With its reference count, a page fills 8 KiB. No cell of 1, 4 or 8 bytes lies in two pages.
const PAGE: u64 = 8192 - 8;
const MAX_SMALL: u64 = 8192;
static ZEROES: [u8; PAGE as usize] = [0; _];

/// The most that a new sketch may reserve. Its stored form holds the untouched bytes too.
pub(crate) const MAX_NEW_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    Small(Box<[u8]>),
    Paged(Box<Pages>),
}

#[derive(Clone, Debug)]
pub(crate) struct Pages {
    len: u64,
    pages: PagedVec<Arc<[u8]>>,
    page_bytes: usize,
}

impl Pages {
    fn page_len(&self, index: usize) -> usize {
        (self.len - index as u64 * PAGE).min(PAGE) as usize
    }

    #[inline]
    fn page_mut(&mut self, index: usize) -> &mut [u8] {
        if !self.pages.get_mut(index).is_some_and(|page| page.is_unique()) {
            self.make_own(index);
        }
        Arc::get_mut(&mut self.pages[index]).expect("the page was just made unique")
    }

    #[cold]
    fn make_own(&mut self, index: usize) {
        let len = self.page_len(index);
        let page = Arc::from(self.pages.get(index).map_or(&ZEROES[..len], |page| page));
        if self.pages.set(index, page).is_none() {
            self.page_bytes += allocated(size_of::<usize>() + len);
        }
    }
}

impl Cells {
    pub fn new(len: u64) -> Self {
        if len <= MAX_SMALL {
            return Self::Small(vec![0; len as usize].into());
        }
        Self::Paged(Box::new(Pages { len, pages: PagedVec::new(), page_bytes: 0 }))
    }

    pub fn copy_of(bytes: &[u8]) -> Self {
        let mut cells = Self::new(bytes.len() as u64);
        cells.write(0, bytes);
        cells
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Small(bytes) => bytes.len() as u64,
            Self::Paged(paged) => paged.len,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Small(bytes) => allocated(bytes.len()),
            Self::Paged(paged) => {
                allocated(size_of::<Pages>()) + paged.pages.heap_bytes() + paged.page_bytes
            }
        }
    }

    /// The `index`th cell of `N` bytes.
    #[inline]
    pub fn get<const N: usize>(&self, index: u64) -> [u8; N] {
        let at = index * N as u64;
        let rest = match self {
            Self::Small(bytes) => &bytes[at as usize..],
            Self::Paged(paged) => match paged.pages.get((at / PAGE) as usize) {
                Some(page) => &page[(at % PAGE) as usize..],
                None => return [0; N],
            },
        };
        *rest.first_chunk().expect("a cell lies in one page")
    }

    #[inline]
    pub fn get_mut<const N: usize>(&mut self, index: u64) -> &mut [u8; N] {
        let at = index * N as u64;
        let rest = match self {
            Self::Small(bytes) => &mut bytes[at as usize..],
            Self::Paged(paged) => &mut paged.page_mut((at / PAGE) as usize)[(at % PAGE) as usize..],
        };
        rest.first_chunk_mut().expect("a cell lies in one page")
    }

    #[inline]
    pub fn byte(&self, at: u64) -> u8 {
        self.get::<1>(at)[0]
    }

    #[inline]
    pub fn byte_mut(&mut self, at: u64) -> &mut u8 {
        &mut self.get_mut::<1>(at)[0]
    }

    /// Copies `bytes` in at `at`. Zeroes allocate no page.
    pub fn write(&mut self, mut at: u64, mut bytes: &[u8]) {
        let paged = match self {
            Self::Small(all) => return all[at as usize..][..bytes.len()].copy_from_slice(bytes),
            Self::Paged(paged) => paged,
        };
        while !bytes.is_empty() {
            let (index, within) = ((at / PAGE) as usize, (at % PAGE) as usize);
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(PAGE as usize - within));
            if paged.pages.get(index).is_some() || part != &ZEROES[..part.len()] {
                paged.page_mut(index)[within..][..part.len()].copy_from_slice(part);
            }
            at += part.len() as u64;
        }
    }

    /// The allocated pages that end after `at`, with their offsets.
    pub fn written_from(&self, at: u64) -> impl Iterator<Item = (u64, &[u8])> {
        let (small, paged) = match self {
            Self::Small(bytes) => (Some((0, &bytes[..])), None),
            Self::Paged(paged) => (None, Some(paged.pages.iter_from((at / PAGE) as usize))),
        };
        let paged = paged.into_iter().flatten().map(|(index, page)| (index as u64 * PAGE, &**page));
        small.into_iter().chain(paged).filter(move |(start, page)| start + page.len() as u64 > at)
    }

    /// Every page in order, allocated or not.
    pub fn pages(&self) -> impl Iterator<Item = &[u8]> {
        let count = if let Self::Paged(paged) = self { paged.len.div_ceil(PAGE) } else { 1 };
        (0..count as usize).map(move |index| match self {
            Self::Small(bytes) => &bytes[..],
            Self::Paged(paged) => {
                paged.pages.get(index).map_or(&ZEROES[..paged.page_len(index)], |page| page)
            }
        })
    }

    pub fn save(&self, out: &mut impl FieldWriter) {
        out.string(self.len(), self.pages());
    }
}

/// Each of `layers` with the offset at which it starts, when they are laid end to end.
fn with_offsets<C: std::ops::Deref<Target = Cells>>(
    layers: impl Iterator<Item = C>,
) -> impl Iterator<Item = (u64, C)> {
    layers.scan(0, |end, cells| Some((std::mem::replace(end, *end + cells.len()), cells)))
}

/// The allocated pages of `layers` that end after `offset`, with their offsets.
pub(crate) fn pages_from<'a>(
    layers: impl Iterator<Item = &'a Cells>,
    offset: u64,
) -> impl Iterator<Item = (u64, &'a [u8])> {
    with_offsets(layers).flat_map(move |(base, cells)| {
        cells.written_from(offset.saturating_sub(base)).map(move |(at, page)| (base + at, page))
    })
}

/// The end and the bytes of the first run of allocated pages after `offset`, within one layer.
pub(crate) fn run_from<'a>(
    layers: impl Iterator<Item = &'a Cells>,
    offset: u64,
    most: usize,
) -> Option<(u64, Vec<u8>)> {
    with_offsets(layers).find_map(|(base, cells)| {
        let from = offset.saturating_sub(base);
        let (mut end, mut run) = (None, Vec::new());
        for (start, page) in cells.written_from(from) {
            if run.len() >= most || end.is_some_and(|end| end != start) {
                break;
            }
            run.extend_from_slice(&page[from.saturating_sub(start) as usize..]);
            end = Some(start + page.len() as u64);
        }
        Some((base + end?, run))
    })
}

/// Copies in a run that lies within one layer.
pub(crate) fn write_run<'a>(
    layers: impl Iterator<Item = &'a mut Cells>,
    offset: u64,
    bytes: &[u8],
) -> Option<()> {
    let (base, cells) = with_offsets(layers).find(|(base, cells)| offset < base + cells.len())?;
    (offset - base + bytes.len() as u64 <= cells.len()).then(|| cells.write(offset - base, bytes))
}
