//! A Bloom filter as bytes: a header, and chunks of its bits.

use super::layer::{Layer, Shape};
use super::{Blocked, BloomError, BloomSettings};
use crate::stored::take;

const MAGIC_AND_VERSION: &[u8] = b"RKBF\x01";

impl Blocked {
    pub fn header(&self) -> Vec<u8> {
        let mut header = MAGIC_AND_VERSION.to_vec();
        header.extend(self.error_rate.to_le_bytes());
        header.extend(self.expansion.to_le_bytes());
        for Layer { shape, capacity, items, .. } in &self.layers {
            header.extend([*capacity, *items].map(u64::to_le_bytes).as_flattened());
            header.extend(
                [shape.pages, shape.page_bytes, shape.probes].map(u32::to_le_bytes).as_flattened(),
            );
        }
        header
    }

    pub fn chunks_from(&self, offset: u64) -> impl Iterator<Item = (u64, &[u8])> {
        self.layers.iter().zip(self.layer_offsets()).flat_map(move |(layer, start)| {
            let size = u64::from(layer.shape.page_bytes);
            let first = offset.saturating_sub(start).div_ceil(size).min(layer.shape.pages.into());
            let pages = layer.pages.iter_from(first as usize);
            pages.map(move |(index, page)| (start + index as u64 * size, page.bytes()))
        })
    }

    pub fn drain<E>(self, mut visit: impl FnMut(u64, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let offsets: Vec<_> = self.layer_offsets().collect();
        // Only the last layer takes writes, so it is the one to release first.
        self.layers.into_iter().zip(offsets).rev().try_for_each(|(layer, start)| {
            layer.pages.into_pages().try_for_each(|(index, page)| {
                visit(start + index as u64 * u64::from(layer.shape.page_bytes), page.bytes())
            })
        })
    }

    pub fn load_chunk(&mut self, mut offset: u64, mut bytes: &[u8]) -> Result<(), BloomError> {
        let mut pages = Vec::new();
        while !bytes.is_empty() {
            let (layer, index) = self.page_at(offset).ok_or(BloomError::InvalidChunk)?;
            let size = self.layers[layer].shape.page_bytes;
            let page = bytes.split_off(..size as usize).ok_or(BloomError::InvalidChunk)?;
            pages.push((layer, index, page));
            offset += u64::from(size);
        }
        for (layer, index, page) in pages {
            self.layers[layer].page_mut(index).copy_from_slice(page);
        }
        Ok(())
    }

    pub fn parse_header(header: &[u8]) -> Option<Self> {
        let rest = &mut header.strip_prefix(MAGIC_AND_VERSION)?;
        let error_rate = f64::from_le_bytes(take(rest)?);
        let expansion = u32::from_le_bytes(take(rest)?);
        let mut filter = Self::new(BloomSettings { error_rate, capacity: 1, expansion }).ok()?;
        filter.layers.clear();
        while filter.layers.is_empty() || !rest.is_empty() {
            let [capacity, items] = [take(rest)?, take(rest)?].map(u64::from_le_bytes);
            let [pages, page_bytes, probes] =
                [take(rest)?, take(rest)?, take(rest)?].map(u32::from_le_bytes);
            let shape = Shape { pages, page_bytes, probes };
            if !shape.is_valid() || !(1..=shape.bytes() * 8).contains(&capacity) || items > capacity
            {
                return None;
            }
            filter.push(Layer::new(shape, capacity, items)).ok()?;
        }
        Some(filter)
    }

    fn layer_offsets(&self) -> impl Iterator<Item = u64> {
        self.layers.iter().scan(0, |end, layer| {
            *end += layer.shape.bytes();
            Some(*end - layer.shape.bytes())
        })
    }

    /// The layer and index of the page that starts at `offset`.
    fn page_at(&self, offset: u64) -> Option<(usize, usize)> {
        let starts = self.layer_offsets().take_while(|&start| start <= offset);
        let (layer, start) = starts.enumerate().last()?;
        let (shape, within) = (self.layers[layer].shape, offset - start);
        let size = u64::from(shape.page_bytes);
        (within < shape.bytes() && within.is_multiple_of(size))
            .then_some((layer, (within / size) as usize))
    }
}
