//! Vector sets, as Redis stores them: each member with its links, so that no search is needed.
//!
//! ```text
//! dimensions | members | m << 8 + quantization | flags | [inputs | weights] | member*
//! member: name | [attributes] | vector | words | id | 1 << 24 + level | layer* | range << 32 + norm
//! layer:  count | room | id* | distance of the farthest << 32 + its position
//! ```
//! `words` counts the numbers that follow it. Floats inside numbers are given by their bits.

use redkite_keyspace::{Extension, Limits, Structure, Value};
use redkite_vectors::set::{Loader, Projection, Quantization, Quantized, VectorSet};

use super::codecs::{Codec, Frame, Holders};
use crate::error::Result;
use crate::wire::{Input, Output};

const MALFORMED: &str = "a vector set is malformed";

const QUANTIZATIONS: [Quantization; 3] =
    [Quantization::None, Quantization::Q8, Quantization::Binary];
const HAS_PROJECTION: u64 = 1;
const HAS_ATTRIBUTES: u64 = 2;
/// Marks a member whose layers each end with their farthest link.
const HAS_FARTHEST: u64 = 1 << 24;

pub(super) const CODEC: Codec = Codec {
    type_name: VectorSet::NAME,
    noun: "vector set",
    frame: Frame::Module { name: VectorSet::NAME, oldest: 0, version: 0 },
    holders: Holders::WithModule("vectorset"),
    commands: &["VADD", "VREM", "VSETATTR"],
    takes: |value| value.get::<VectorSet>().is_some(),
    write,
    read,
};

fn write(out: &mut Output<'_>, value: Extension) {
    let set = value.get::<VectorSet>().expect("the codec takes only this type");
    let quantization = QUANTIZATIONS.iter().position(|&known| known == set.quantization());
    let config = set.m() << 8 | quantization.expect("every quantization has a number");
    let has_attributes = set.with_attributes() > 0;
    let flags = u64::from(set.projection().is_some()) * HAS_PROJECTION
        + u64::from(has_attributes) * HAS_ATTRIBUTES;
    for number in [set.dimensions() as u64, set.len() as u64, config as u64, flags] {
        out.module_unsigned(number);
    }
    if let Some(projection) = set.projection() {
        out.module_unsigned(projection.inputs() as u64);
        out.module_string_of(size_of_val(projection.weights()));
        projection.weights().iter().for_each(|weight| out.bytes(&weight.to_le_bytes()));
    }
    let pair = |high: f32, low: u32| u64::from(high.to_bits()) << 32 | u64::from(low);
    for (member, id, layers) in set.unpack() {
        let vector = member.quantized();
        out.module_string(member.name());
        if has_attributes {
            out.module_string(member.attributes().unwrap_or_default());
        }
        out.module_noise(&vector.bytes);
        let mut words = vec![id, HAS_FARTHEST | member.level() as u64];
        for (number, layer) in layers.iter().enumerate() {
            let room = layer.links.len().max(if number == 0 { 2 * set.m() } else { set.m() });
            words.extend([layer.links.len() as u64, room as u64]);
            words.extend(&layer.links);
            words.push(pair(layer.farthest.1, layer.farthest.0 as u32));
        }
        words.push(pair(vector.range, vector.norm.to_bits()));
        out.module_unsigned(words.len() as u64);
        words.into_iter().for_each(|word| out.module_unsigned(word));
    }
}

fn read(input: &mut Input<'_>, _version: u64, _: &Limits) -> Result<Value> {
    let (dimensions, members) = (input.module_unsigned()?, input.module_unsigned()?);
    let (config, flags) = (input.module_unsigned()?, input.module_unsigned()?);
    let (quantization, m) = (QUANTIZATIONS.get(config as usize & 0xff), config as usize >> 8);
    let is_sound = (1..=1 << 16).contains(&dimensions)
        && members > 0
        && (2..=4096).contains(&m)
        && flags <= HAS_PROJECTION | HAS_ATTRIBUTES;
    let &quantization =
        quantization.filter(|_| is_sound).ok_or_else(|| input.damaged(MALFORMED))?;
    let set = match flags & HAS_PROJECTION {
        0 => VectorSet::new(dimensions as usize, quantization, m),
        _ => VectorSet::projected(read_projection(input, dimensions as usize)?, quantization, m),
    };

    let (mut loader, mut scratch) = (Loader::new(set), Vec::new());
    let mut strings: [Vec<u8>; 3] = Default::default();
    let mut words = Vec::new();
    for _ in 0..members {
        for (string, is_there) in strings.iter_mut().zip([true, flags & HAS_ATTRIBUTES != 0, true])
        {
            if is_there {
                input.module_string(&mut scratch)?.clone_into(string);
            }
        }
        words.clear();
        for _ in 0..input.module_unsigned()? {
            words.push(input.module_unsigned()?);
        }
        input.require(load_member(&mut loader, &strings, &words).is_some(), MALFORMED)?;
    }
    let set = loader.finish().map_err(|_| input.damaged(MALFORMED))?;
    input.module_end()?;
    Ok(set.into())
}

fn read_projection(input: &mut Input<'_>, outputs: usize) -> Result<Projection> {
    let (inputs, mut scratch) = (input.module_unsigned()? as usize, Vec::new());
    let weights = input.module_string(&mut scratch)?.as_chunks().0;
    let weights: Vec<_> = weights.iter().copied().map(f32::from_le_bytes).collect();
    let projection = Projection::new(inputs, &weights).filter(|it| it.outputs() == outputs);
    projection.ok_or_else(|| input.damaged(MALFORMED))
}

fn load_member(loader: &mut Loader, strings: &[Vec<u8>; 3], words: &[u64]) -> Option<()> {
    let ([name, attributes, bytes], &[id, level, ref rest @ .., floats]) = (strings, words) else {
        return None;
    };
    let (mut rest, mut layers) = (rest, Vec::new());
    for _ in 0..=level & 0xff {
        let count = rest.split_off(..2)?[0];
        layers.push(rest.split_off(..count as usize)?.to_vec());
        rest.split_off(..usize::from(level & HAS_FARTHEST != 0))?;
    }
    let [norm, range] = [floats as u32, (floats >> 32) as u32].map(f32::from_bits);
    let vector = Quantized { bytes: &bytes[..], norm, range };
    loader.push((name, attributes), vector, id, &layers).ok().filter(|()| rest.is_empty())
}
