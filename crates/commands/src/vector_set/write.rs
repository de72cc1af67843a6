//! Adding, changing and removing members.

use redkite_protocol::Reply;
use redkite_vectors::set::{Projection, Quantization, VectorSet};

use super::vector::{INVALID, ef, input_mismatch, size_mismatch, vector, writes};
use crate::{Args, Command, CommandError, Db, Flag, Outcome, Spec};

pub(super) const ADD: Command = Command {
    spec: writes(Spec::new(
        "vadd",
        -5,
        "key [REDUCE dim] <FP32 vector | VALUES num value [value ...]> element [CAS] [NOQUANT | Q8 | BIN] [EF build-exploration-factor] [SETATTR attributes] [M numlinks]",
        "Adds an element to a vector set, or changes its vector.",
    ))
    .flags(&[Flag::DenyOom]),
    run: add,
};

struct Addition<'a> {
    reduce: Option<usize>,
    vector: Vec<f32>,
    name: &'a [u8],
    quantization: Quantization,
    m: usize,
    ef: usize,
    attributes: Option<&'a [u8]>,
}

impl<'a> Addition<'a> {
    fn parse(mut args: Args<'a>) -> Result<Self, CommandError> {
        let reduce = args.eat("REDUCE").then(|| args.integer_in_or(1..=i64::MAX, INVALID));
        let (reduce, vector) = (reduce.transpose()?.map(|to| to as usize), vector(&mut args)?);
        if reduce.is_some_and(|to| to > vector.len()) {
            return Err(INVALID);
        }
        let name = args.optional_bytes().ok_or_else(|| CommandError::arity("VADD"))?;
        let quantization = Quantization::Q8;
        let mut it = Self { reduce, vector, name, quantization, m: 16, ef: 200, attributes: None };
        while let Some(word) = args.keyword() {
            match (&*word, args.is_empty()) {
                (b"CAS", _) => {}
                (b"NOQUANT", _) => it.quantization = Quantization::None,
                (b"Q8", _) => it.quantization = Quantization::Q8,
                (b"BIN", _) => it.quantization = Quantization::Binary,
                (b"EF", false) => it.ef = ef(&mut args)?,
                (b"SETATTR", false) => it.attributes = args.optional_bytes(),
                (b"M", false) => {
                    it.m =
                        args.integer_in_or(4..=4096, CommandError::new("ERR invalid M"))? as usize;
                }
                _ => return Err(CommandError::new("ERR invalid option after element")),
            }
        }
        Ok(it)
    }

    fn new_set(&self) -> Result<VectorSet, CommandError> {
        let Some(outputs) = self.reduce else {
            return Ok(VectorSet::new(self.vector.len(), self.quantization, self.m));
        };
        let projection = Projection::hadamard(self.vector.len(), outputs)
            .ok_or(CommandError::new("ERR the projection matrix would be too large"))?;
        Ok(VectorSet::projected(projection, self.quantization, self.m))
    }

    /// Every addition must repeat the options that made the set.
    fn check(&self, set: &VectorSet) -> Outcome {
        let (len, kept) = (self.vector.len(), set.dimensions());
        Err(match (self.reduce, set.projection()) {
            _ if self.quantization != set.quantization() => {
                CommandError::new("ERR asked quantization mismatch with existing vector set")
            }
            _ if self.m != set.m() => {
                CommandError::new("ERR asked M value mismatch with existing vector set")
            }
            (Some(_), None) => {
                CommandError::new("ERR cannot add projection to existing set without projection")
            }
            (Some(to), Some(_)) if to != kept => size_mismatch(len, kept),
            (Some(_), Some(matrix)) if len != matrix.inputs() => {
                input_mismatch(len, matrix.inputs())
            }
            (None, matrix) if matrix.is_some() || len != kept => size_mismatch(len, kept),
            _ => return Ok(()),
        })
    }
}

fn add(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let addition = Addition::parse(args)?;
    let mut set = if db.check::<VectorSet>(key)? {
        db.write::<VectorSet>(key)?.ok_or(CommandError::NO_SUCH_KEY)?
    } else {
        let set = addition.new_set()?;
        db.write_or_insert_with(key, || set)?
    };
    addition.check(&set)?;
    let is_new = set.add(addition.name, &addition.vector, addition.ef);
    let is_new = is_new.map_err(|error| CommandError::formatted(format_args!("ERR {error}")))?;
    if let Some(attributes) = addition.attributes {
        set.set_attributes(addition.name, attributes);
    }
    set.commit_silently(1);
    out.boolean(is_new);
    Ok(())
}

/// Replies with whether `change` found its member.
fn edit(
    db: &mut Db<'_>,
    key: &[u8],
    out: &mut Reply,
    change: impl FnOnce(&mut VectorSet) -> bool,
) -> Outcome {
    out.boolean(db.write::<VectorSet>(key)?.is_some_and(|mut set| {
        let is_changed = change(&mut set);
        set.commit_silently(is_changed.into());
        is_changed
    }));
    Ok(())
}

pub(super) const REM: Command = Command {
    spec: writes(Spec::new("vrem", 3, "key element", "Removes an element from a vector set.")),
    run: |db, mut args, out| {
        let (key, name) = (args.key()?, args.bytes()?);
        edit(db, key, out, |set| set.remove(name))
    },
};

pub(super) const SETATTR: Command = Command {
    spec: writes(Spec::new(
        "vsetattr",
        4,
        "key element json",
        "Sets or removes the attributes of an element of a vector set.",
    ))
    .flags(&[Flag::Fast]),
    run: |db, mut args, out| {
        let (key, name, attributes) = (args.key()?, args.bytes()?, args.bytes()?);
        edit(db, key, out, |set| set.set_attributes(name, attributes))
    },
};
