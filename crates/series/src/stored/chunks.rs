//! The stored chunks of a series. There is always one, though it may be empty.

use redkite_pages::{FieldReader, FieldWriter};

use crate::chunk::{Cursor, Header, decode};
use crate::{Sample, Series};

/// The least size of a stored chunk, which also leaves an empty one room for a sample.
const LEAST_BYTES: usize = 48;
const PLAIN_SAMPLE_BYTES: usize = 16;

pub(super) fn save(series: &Series, out: &mut impl FieldWriter) {
    let is_compressed = series.settings.stores_compressed;
    out.integer(series.samples.chunks().len().max(1) as u64);
    if series.last().is_none() {
        let first = Sample::default();
        match is_compressed {
            true => save_compressed(
                &Header { first, cursor: Cursor::at(first), count: 0, bits: 0 },
                &[],
                out,
            ),
            false => save_plain(&[], out),
        }
    }
    for chunk in series.samples.chunks() {
        match is_compressed {
            true => save_compressed(chunk.header(), chunk.codes(), out),
            false => save_plain(&chunk.to_vec(), out),
        }
    }
}

fn padded_len(len: usize) -> u64 {
    len.max(LEAST_BYTES).next_multiple_of(8) as u64
}

fn write_padded(bytes: &[u8], out: &mut impl FieldWriter) {
    let len = padded_len(bytes.len());
    out.string(len, [bytes, &[0; LEAST_BYTES][..len as usize - bytes.len()]].into_iter());
}

fn save_compressed(header: &Header, codes: &[u8], out: &mut impl FieldWriter) {
    let Header { first, cursor: Cursor { last, step, leading, trailing }, count, bits } = *header;
    out.integers([
        padded_len(codes.len()),
        count.into(),
        bits.into(),
        first.value.to_bits(),
        first.time,
    ]);
    out.integers([last.time, step, last.value.to_bits(), leading.into(), trailing.into()]);
    write_padded(codes, out);
}

fn save_plain(samples: &[Sample], out: &mut impl FieldWriter) {
    let words = samples.iter().flat_map(|it| [it.time, it.value.to_bits()]);
    let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
    let start = samples.first().map_or(0, |first| first.time);
    out.integers([start, samples.len() as u64, padded_len(bytes.len())]);
    write_padded(&bytes, out);
}

/// Every sample is decoded and appended afresh, so nothing is taken on trust.
pub(super) fn load(series: &mut Series, fields: &mut impl FieldReader) -> Option<()> {
    let limit = series.chunk_limit();
    let mut append = |sample: Sample| {
        let follows = series.samples.last().is_none_or(|last| last.time < sample.time);
        follows.then(|| _ = series.samples.push(sample, limit))
    };
    for _ in 0..fields.integer()? {
        let (_size_or_start, count) = (fields.integer()?, fields.narrow::<usize>()?);
        let _bits_or_size = fields.integer()?;
        if series.settings.stores_compressed {
            let first =
                Sample { value: f64::from_bits(fields.integer()?), time: fields.integer()? };
            (0..5).try_for_each(|_| fields.integer().map(drop))?;
            // A sample takes two bits at the least.
            let codes = fields.string().filter(|codes| count <= codes.len() * 4 + 1)?;
            [first]
                .into_iter()
                .chain(decode(first, codes))
                .take(count)
                .try_for_each(&mut append)?;
        } else {
            for bytes in fields.string()?.as_chunks::<PLAIN_SAMPLE_BYTES>().0.get(..count)? {
                let pair = u128::from_le_bytes(*bytes);
                append(Sample { time: pair as u64, value: f64::from_bits((pair >> 64) as u64) })?;
            }
        }
    }
    Some(())
}
