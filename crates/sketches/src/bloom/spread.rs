//! RedisBloom's layout, in which an item's bits are spread over the whole of a layer.
//!
//! Each layer errs at half the rate of the one before. `docs/file-formats.md` gives the hash and
//! the stored forms.

use std::f64::consts::LN_2;

use redkite_pages::allocated;

use super::settings::{BloomError, BloomSettings, MAX_BYTES, MAX_LAYERS};
use crate::cells::{self, Cells, MAX_NEW_BYTES};
use crate::stored::take;
use crate::{FieldReader, FieldWriter, murmur};

/// To 15 digits, as in RedisBloom: at a rate that is a power of two, the last decides the probes.
const LN_2_SQUARED: f64 = 0.480453013918201;

const EXACT_SIZE: u32 = 1;
const WIDE_HASH: u32 = 4;
const NO_GROWTH: u32 = 8;
/// The smallest error rate that a float can hold takes 1,075.
const MAX_PROBES: u32 = 2048;

#[derive(Clone, Debug)]
pub(super) struct Spread {
    flags: u32,
    expansion: u32,
    /// Never empty.
    layers: Vec<Layer>,
}

#[derive(Clone, Debug)]
struct Layer {
    capacity: u64,
    items: u64,
    error_rate: f64,
    bits_per_item: f64,
    probes: u32,
    bits: u64,
    /// Not 0 in an old filter, whose bits are this power of two.
    power: u8,
    cells: Cells,
}

/// The first of an item's bits, and the step between them.
type Fingerprint = (u64, u64);

impl Layer {
    fn new(capacity: u64, error_rate: f64) -> Self {
        let bits_per_item = -error_rate.ln() / LN_2_SQUARED;
        let bits =
            ((capacity as f64 * bits_per_item) as u64).clamp(1, 1 << 62).next_multiple_of(64);
        let (probes, cells) = ((LN_2 * bits_per_item).ceil() as u32, Cells::new(bits / 8));
        Self { capacity, items: 0, error_rate, bits_per_item, probes, bits, power: 0, cells }
    }

    fn is_valid(&self) -> bool {
        self.error_rate > 0.0
            && self.error_rate < 1.0
            && (1..=MAX_PROBES).contains(&self.probes)
            && (1..=self.cells.len().saturating_mul(8)).contains(&self.bits)
            && (self.power == 0 || self.bits.checked_shr(self.power.into()) >= Some(1))
            && (1..1 << 48).contains(&self.capacity)
            && self.items < 1 << 48
    }

    fn bits_of(&self, (first, step): Fingerprint) -> impl Iterator<Item = (u64, u8)> + use<> {
        let bits = if self.power == 0 { self.bits } else { 1 << self.power };
        (0..u64::from(self.probes)).map(move |probe| {
            let bit = first.wrapping_add(probe.wrapping_mul(step)) % bits;
            (bit / 8, 1 << (bit % 8))
        })
    }

    fn contains(&self, fingerprint: Fingerprint) -> bool {
        self.bits_of(fingerprint).all(|(at, mask)| self.cells.byte(at) & mask != 0)
    }
}

impl Spread {
    pub fn new(settings: BloomSettings) -> Result<Self, BloomError> {
        let BloomSettings { error_rate, capacity, expansion } = settings.validate()?;
        let (flags, share) = if expansion == 0 { (NO_GROWTH, 1.0) } else { (0, 0.5) };
        let layer = Layer::new(capacity, error_rate.min(0.25) * share);
        if layer.cells.len() > MAX_NEW_BYTES {
            return Err(BloomError::TooLarge);
        }
        let flags = flags | EXACT_SIZE | WIDE_HASH;
        let mut filter = Self { flags, expansion, layers: Vec::new() };
        filter.push(layer).ok_or(BloomError::TooLarge)?;
        Ok(filter)
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        self.has(self.fingerprint(item))
    }

    pub fn insert(&mut self, item: &[u8]) -> Result<bool, BloomError> {
        let fingerprint = self.fingerprint(item);
        if self.has(fingerprint) {
            return Ok(false);
        }
        let Layer { items, capacity, error_rate, .. } = self.layers[self.layers.len() - 1];
        if items >= capacity {
            let expansion = self.expansion().ok_or(BloomError::Full)?;
            let layer = Layer::new(capacity.saturating_mul(expansion.into()), error_rate / 2.0);
            self.push(layer).ok_or(BloomError::TooLarge)?;
        }
        let layer = self.layers.last_mut().expect("a filter has a layer");
        for (at, mask) in layer.bits_of(fingerprint) {
            // A bit that is set already must not cost a copy of its page.
            if layer.cells.byte(at) & mask == 0 {
                *layer.cells.byte_mut(at) |= mask;
            }
        }
        layer.items += 1;
        Ok(true)
    }

    pub fn len(&self) -> u64 {
        self.layers.iter().map(|layer| layer.items).sum()
    }

    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.capacity).sum()
    }

    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    pub fn expansion(&self) -> Option<u32> {
        Some(self.expansion).filter(|&expansion| expansion > 0 && self.flags & NO_GROWTH == 0)
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.cells().map(Cells::len).sum()
    }

    pub fn heap_bytes(&self) -> usize {
        allocated(size_of_val(&*self.layers)) + self.cells().map(Cells::heap_bytes).sum::<usize>()
    }

    fn cells(&self) -> impl Iterator<Item = &Cells> {
        self.layers.iter().map(|layer| &layer.cells)
    }

    fn fingerprint(&self, item: &[u8]) -> Fingerprint {
        if self.flags & WIDE_HASH == 0 {
            let first = murmur::hash32(item, 0x9747_b28c);
            return (first.into(), murmur::hash32(item, first).into());
        }
        let first = murmur::hash(item, 0xc6a4_a793_5bd1_e995);
        (first, murmur::hash(item, first))
    }

    fn has(&self, fingerprint: Fingerprint) -> bool {
        // The newest layers hold most of the items.
        self.layers.iter().rev().any(|layer| layer.contains(fingerprint))
    }

    fn push(&mut self, layer: Layer) -> Option<()> {
        let fits = layer.cells.len() <= MAX_BYTES - self.reserved_bytes();
        (fits && layer.is_valid() && self.layers.len() < MAX_LAYERS).then(|| {
            self.layers.reserve_exact(1);
            self.layers.push(layer);
        })
    }
}

/// The stored forms.
impl Spread {
    pub fn header(&self) -> Vec<u8> {
        let mut header = self.len().to_le_bytes().to_vec();
        let counts = [self.layers.len() as u32, self.flags, self.expansion];
        header.extend(counts.map(u32::to_le_bytes).as_flattened());
        for layer in &self.layers {
            let [rate, density] = [layer.error_rate, layer.bits_per_item].map(f64::to_bits);
            let words = [layer.cells.len(), layer.bits, layer.items, rate, density];
            header.extend(words.map(u64::to_le_bytes).as_flattened());
            header.extend(layer.probes.to_le_bytes());
            header.extend(layer.capacity.to_le_bytes());
            header.push(layer.power);
        }
        header
    }

    pub fn parse_header(mut header: &[u8]) -> Option<Self> {
        let rest = &mut header;
        let items = u64::from_le_bytes(take(rest)?);
        let [layers, flags, expansion] =
            [take(rest)?, take(rest)?, take(rest)?].map(u32::from_le_bytes);
        let mut filter = Self { flags, expansion, layers: Vec::new() };
        for _ in 0..layers {
            let [bytes, bits, items] =
                [take(rest)?, take(rest)?, take(rest)?].map(u64::from_le_bytes);
            let [error_rate, bits_per_item] = [take(rest)?, take(rest)?].map(f64::from_le_bytes);
            let probes = u32::from_le_bytes(take(rest)?);
            let (capacity, [power]) = (u64::from_le_bytes(take(rest)?), take(rest)?);
            let cells = Cells::new(bytes);
            filter.push(Layer {
                capacity,
                items,
                error_rate,
                bits_per_item,
                probes,
                bits,
                power,
                cells,
            })?;
        }
        (layers > 0 && rest.is_empty() && items == filter.len()).then_some(filter)
    }

    pub fn chunks_from(&self, offset: u64) -> impl Iterator<Item = (u64, &[u8])> {
        cells::pages_from(self.cells(), offset).skip_while(move |&(start, _)| start < offset)
    }

    pub fn run_from(&self, offset: u64, most: usize) -> Option<(u64, Vec<u8>)> {
        cells::run_from(self.cells(), offset, most)
    }

    pub fn load_chunk(&mut self, offset: u64, bytes: &[u8]) -> Result<(), BloomError> {
        let cells = self.layers.iter_mut().map(|layer| &mut layer.cells);
        cells::write_run(cells, offset, bytes).ok_or(BloomError::InvalidChunk)
    }

    pub fn save(&self, out: &mut impl FieldWriter) {
        out.integers([self.len(), self.layers() as u64, self.flags.into(), self.expansion.into()]);
        for layer in &self.layers {
            out.integer(layer.capacity);
            out.float(layer.error_rate);
            out.integer(layer.probes.into());
            out.float(layer.bits_per_item);
            out.integers([layer.bits, layer.power.into()]);
            layer.cells.save(out);
            out.integer(layer.items);
        }
    }

    pub fn load(fields: &mut impl FieldReader, version: u64) -> Option<Self> {
        let (_items, layers, flags) = (fields.integer()?, fields.integer()?, fields.narrow()?);
        let expansion = if version >= 4 { fields.narrow()? } else { 2 };
        let mut filter = Self { flags, expansion, layers: Vec::new() };
        for _ in 0..layers {
            filter.push(Layer {
                capacity: fields.integer()?,
                error_rate: fields.float()?,
                probes: fields.narrow()?,
                bits_per_item: fields.float()?,
                bits: fields.integer()?,
                power: fields.narrow()?,
                cells: Cells::copy_of(fields.string()?),
                items: fields.integer()?,
            })?;
        }
        (layers > 0).then_some(filter)
    }
}
