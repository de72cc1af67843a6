//! A cuckoo filter in RedisBloom's two stored forms: fields, and a header with chunks.

use super::layer::Layer;
use super::{CuckooFilter, MAX_BYTES, MAX_LAYERS};
use crate::cells::{self, Cells};
use crate::stored::take;
use crate::{FieldReader, FieldWriter, SketchError};

impl CuckooFilter {
    /// Writes it as RedisBloom stores it, in version 4.
    pub fn save(&self, out: &mut impl FieldWriter) {
        let first = &self.layers[0];
        out.integers([self.layers.len() as u64, first.buckets, self.items, self.removals]);
        out.integers([first.bucket_size.into(), self.max_moves, self.expansion].map(u64::from));
        for layer in &self.layers {
            out.integer(layer.buckets);
            layer.cells.save(out);
        }
    }

    /// Reads what [`save`](Self::save) wrote, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader) -> Option<Self> {
        let (layers, buckets) = (fields.integer()?, fields.integer()?);
        let counts = [fields.integer()?, fields.integer()?];
        let shape = [fields.narrow()?, fields.narrow()?, fields.narrow()?];
        Self::assemble(layers, buckets, counts, shape, |buckets, bytes| {
            let (stated, string) = (fields.integer()?, fields.string()?);
            (stated == buckets && string.len() as u64 == bytes).then(|| Cells::copy_of(string))
        })
    }

    /// Everything about the filter but its marks, as `CF.SCANDUMP` gives it.
    pub fn header(&self) -> Vec<u8> {
        let first = &self.layers[0];
        let counts = [self.items, first.buckets, self.removals, self.layers.len() as u64];
        let shape = [first.bucket_size.into(), self.max_moves, self.expansion];
        [counts.map(u64::to_le_bytes).as_flattened(), shape.map(u16::to_le_bytes).as_flattened()]
            .concat()
    }

    /// The filter that `header` describes, with no marks until its chunks are loaded.
    ///
    /// # Errors
    /// [`SketchError::Malformed`].
    pub fn from_header(mut header: &[u8]) -> Result<Self, SketchError> {
        let rest = &mut header;
        let mut parse = || {
            let [items, buckets, removals, layers] =
                [take(rest)?, take(rest)?, take(rest)?, take(rest)?].map(u64::from_le_bytes);
            let shape = [take(rest)?, take(rest)?, take(rest)?].map(u16::from_le_bytes);
            // Small layers are allocated at once, so a few bytes must not ask for very many.
            (rest.is_empty() && layers <= 4096).then_some(())?;
            Self::assemble(layers, buckets, [items, removals], shape, |_, bytes| {
                Some(Cells::new(bytes))
            })
        };
        parse().ok_or(SketchError::Malformed)
    }

    /// The end of a run of about `most` bytes at or after `offset`, and those bytes. The offsets
    /// count through the layers in order, and pass over pages that were never written.
    pub fn run_from(&self, offset: u64, most: usize) -> Option<(u64, Vec<u8>)> {
        cells::run_from(self.layers.iter().map(|layer| &layer.cells), offset, most)
    }

    /// Restores a run of bytes that starts at `offset`.
    ///
    /// # Errors
    /// [`SketchError::Malformed`], unless it lies within one layer.
    pub fn load_chunk(&mut self, offset: u64, bytes: &[u8]) -> Result<(), SketchError> {
        let cells = self.layers.iter_mut().map(|layer| &mut layer.cells);
        cells::write_run(cells, offset, bytes).ok_or(SketchError::Malformed)
    }

    /// Checks the shape, and asks `cells` for each layer by its buckets and bytes.
    fn assemble(
        count: u64,
        mut buckets: u64,
        [items, removals]: [u64; 2],
        [bucket_size, max_moves, expansion]: [u16; 3],
        mut cells: impl FnMut(u64, u64) -> Option<Cells>,
    ) -> Option<Self> {
        let bucket_size = u8::try_from(bucket_size).ok().filter(|&size| size > 0)?;
        let is_valid = (1..=MAX_LAYERS as u64).contains(&count)
            && (expansion == 0 || expansion.is_power_of_two())
            && items.max(removals) < 1 << 62;
        is_valid.then_some(())?;
        let (mut layers, mut room) = (Vec::new(), MAX_BYTES);
        for _ in 0..count {
            let bytes = buckets.checked_mul(bucket_size.into())?;
            room = room.checked_sub(bytes).filter(|_| buckets.is_power_of_two())?;
            layers.push(Layer { buckets, bucket_size, cells: cells(buckets, bytes)? });
            buckets *= u64::from(expansion);
        }
        layers.shrink_to_fit();
        Some(Self { max_moves, expansion, items, removals, layers })
    }
}
