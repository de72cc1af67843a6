//! A count-min sketch (Cormode and Muthukrishnan, 2005): rows of 32-bit counters. An item has one
//! counter in each row, and its count is the least of them.

use redkite_pages::Structure;

use crate::cells::{Cells, MAX_NEW_BYTES};
use crate::{FieldReader, FieldWriter, SketchError, murmur};

/// Every request hashes its item once for each row. The least probability that a float can hold
/// takes 1,074.
pub(crate) const MAX_DEPTH: u64 = 4096;

/// Estimates how often each item was seen, and never too low.
#[derive(Clone, Debug)]
pub struct CountMin {
    width: u32,
    depth: u32,
    total: u64,
    cells: Cells,
}

impl CountMin {
    /// A sketch of `depth` rows of `width` counters.
    ///
    /// # Errors
    /// [`SketchError::OutOfRange`] for a 0, or [`SketchError::TooLarge`] past 4,096 rows or 4 GiB.
    pub fn new(width: u64, depth: u64) -> Result<Self, SketchError> {
        if width == 0 || depth == 0 {
            return Err(SketchError::OutOfRange);
        }
        if depth > MAX_DEPTH || width > MAX_NEW_BYTES / 4 / depth {
            return Err(SketchError::TooLarge);
        }
        let cells = Cells::new(width * depth * 4);
        Ok(Self { width: width as u32, depth: depth as u32, total: 0, cells })
    }

    /// A sketch in which a count is too high by more than `error` times the total with at most
    /// this `probability`.
    ///
    /// # Errors
    /// As [`new`](Self::new). Both numbers must be between 0 and 1.
    pub fn with_error(error: f64, probability: f64) -> Result<Self, SketchError> {
        if ![error, probability].iter().all(|&share| share > 0.0 && share < 1.0) {
            return Err(SketchError::OutOfRange);
        }
        Self::new((2.0 / error).ceil() as u64, (-probability.log2()).ceil() as u64)
    }

    /// The counters in a row.
    pub fn width(&self) -> u64 {
        self.width.into()
    }

    /// The number of rows.
    pub fn depth(&self) -> u64 {
        self.depth.into()
    }

    /// The sum of all that was added.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Counts `item` `times` more, and returns its count. A counter stops at `u32::MAX`.
    pub fn add(&mut self, item: &[u8], times: u64) -> u32 {
        self.total = self.total.wrapping_add(times);
        let times = u32::try_from(times).unwrap_or(u32::MAX);
        let counts = self.counters_of(item).map(|index| {
            let cell = self.cells.get_mut(index);
            let count = u32::from_le_bytes(*cell).saturating_add(times);
            *cell = count.to_le_bytes();
            count
        });
        counts.min().unwrap_or(0)
    }

    /// The estimated count of `item`.
    pub fn count(&self, item: &[u8]) -> u32 {
        let counts = self.counters_of(item).map(|index| u32::from_le_bytes(self.cells.get(index)));
        counts.min().unwrap_or(0)
    }

    /// The sum of `sketches`, each times its weight.
    ///
    /// # Errors
    /// [`SketchError::Mismatch`] unless there are some and all have one shape, or
    /// [`SketchError::Overflow`] if a sum is negative or too large.
    pub fn weighted_sum(sketches: &[(&Self, i64)]) -> Result<Self, SketchError> {
        let &(&Self { width, depth, ref cells, .. }, _) =
            sketches.first().ok_or(SketchError::Mismatch)?;
        if sketches.iter().any(|(other, _)| (other.width, other.depth) != (width, depth)) {
            return Err(SketchError::Mismatch);
        }
        let total = sketches.iter().try_fold(0_i128, |total, &(sketch, weight)| {
            total.checked_add(i128::from(sketch.total) * i128::from(weight))
        });
        let total = total.filter(|total| (0..=i64::MAX.into()).contains(total));
        let total = total.ok_or(SketchError::Overflow)? as u64;
        let mut merged = Self { width, depth, total, cells: Cells::new(cells.len()) };

        // A page at a time, passing over what no sketch has written.
        let mut sources: Vec<_> = sketches
            .iter()
            .map(|(it, weight)| (it.cells.written_from(0).peekable(), weight))
            .collect();
        let mut sums = Vec::new();
        while let Some(start) = sources.iter_mut().filter_map(|(it, _)| Some(it.peek()?.0)).min() {
            for (pages, weight) in &mut sources {
                let Some((_, page)) = pages.next_if(|&(at, _)| at == start) else { continue };
                sums.resize(page.len() / 4, 0);
                for (sum, &cell) in sums.iter_mut().zip(page.as_chunks().0) {
                    *sum += i128::from(u32::from_le_bytes(cell)) * i128::from(**weight);
                }
            }
            let page = sums.drain(..).map(|sum| u32::try_from(sum).map(u32::to_le_bytes));
            let page: Vec<_> = page.collect::<Result<_, _>>().map_err(|_| SketchError::Overflow)?;
            merged.cells.write(start, page.as_flattened());
        }
        Ok(merged)
    }

    /// Writes it as RedisBloom stores it.
    pub fn save(&self, out: &mut impl FieldWriter) {
        out.integers([self.width(), self.depth(), self.total]);
        self.cells.save(out);
    }

    /// Reads what [`save`](Self::save) wrote, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader) -> Option<Self> {
        let (width, depth): (u32, u32) = (fields.narrow()?, fields.narrow()?);
        let (total, bytes) = (fields.integer()?, fields.string()?);
        let is_valid = width > 0
            && (1..=MAX_DEPTH).contains(&depth.into())
            && bytes.len() as u64 == u64::from(width) * u64::from(depth) * 4;
        is_valid.then(|| Self { width, depth, total, cells: Cells::copy_of(bytes) })
    }

    fn counters_of<'a>(&self, item: &'a [u8]) -> impl Iterator<Item = u64> + use<'a> {
        cells_of(item, self.width, self.depth)
    }
}

/// The cell of `item` in each of `depth` rows that lie end to end.
pub(crate) fn cells_of(item: &[u8], width: u32, depth: u32) -> impl Iterator<Item = u64> {
    (0..depth).map(move |row| {
        u64::from(row) * u64::from(width) + u64::from(murmur::hash32(item, row) % width)
    })
}

impl Structure for CountMin {
    const NAME: &'static str = "CMSk-TYPE";

    fn heap_bytes(&self) -> usize {
        self.cells.heap_bytes()
    }

    fn length(&self) -> usize {
        self.total as usize
    }
}
