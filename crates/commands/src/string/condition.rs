//! Acting on a string only if it has, or has not, a given value or digest.

use redkite_keyspace::StrRef;
use redkite_protocol::Reply;
use xxhash_rust::xxh3::Xxh3Default;

use super::{FAST_READ, FAST_WRITE, string};
use crate::{Access, Args, Command, CommandError, Db, Event, Keys, Outcome, Spec};

/// IFEQ, IFNE, IFDEQ or IFDNE.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Comparison {
    by_digest: bool,
    wants_equal: bool,
}

impl Comparison {
    #[inline]
    pub(super) fn named(word: &[u8]) -> Option<Self> {
        let (by_digest, wants_equal) = match word {
            b"IFEQ" => (false, true),
            b"IFNE" => (false, false),
            b"IFDEQ" => (true, true),
            b"IFDNE" => (true, false),
            _ => return None,
        };
        Some(Self { by_digest, wants_equal })
    }

    /// An absent key equals nothing.
    pub(super) fn holds(
        self,
        string: Option<StrRef<'_>>,
        operand: &[u8],
    ) -> Result<bool, CommandError> {
        let is_equal = match string {
            None => false,
            Some(_) if self.by_digest && operand.len() != 16 => {
                return Err(CommandError::new("ERR must be exactly 16 hexadecimal characters"));
            }
            Some(string) if self.by_digest => {
                digest_of(string).as_bytes().eq_ignore_ascii_case(operand)
            }
            Some(string) => string.len() == operand.len() && string.to_bytes() == operand,
        };
        Ok(is_equal == self.wants_equal)
    }
}

fn digest_of(string: StrRef<'_>) -> String {
    let mut hasher = Xxh3Default::new();
    match string {
        StrRef::Paged(bitmap) => {
            bitmap.pieces(0..bitmap.len()).for_each(|piece| hasher.update(piece.bytes()));
        }
        _ => hasher.update(&string.to_bytes()),
    }
    format!("{:016x}", hasher.digest())
}

pub(super) const DIGEST: Command = Command {
    spec: string(
        Spec::new("digest", 2, "key", "Returns the XXH3 hash of a string, for IFDEQ and IFDNE."),
        FAST_READ,
        &[Keys::at(1, Access::RO_ACCESS)],
    ),
    run: digest,
};

fn digest(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let digest = db.read_string(args.key()?)?.map(digest_of);
    out.optional_bulk(digest.as_ref().map(String::as_bytes));
    Ok(())
}

pub(super) const DELEX: Command = Command {
    spec: string(
        Spec::new(
            "delex",
            -2,
            "key [IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest]",
            "Deletes a key if its value or digest passes a comparison.",
        ),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_DELETE.union(Access::VARIABLE_FLAGS))],
    )
    .find_keys(|request, visit| {
        visit(1, if request.len() > 2 { Access::RW_DELETE } else { Access::RM_DELETE });
    }),
    run: delex,
};

fn delex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    if !matches!(args.len(), 0 | 2) {
        return Err(CommandError::arity("delex"));
    }
    let slot = db.slot(key);
    let passes = match (slot.item(), args.keyword()) {
        (Some(item), Some(word)) => {
            let not_string = "ERR Key should be of string type if conditions are specified";
            let string = item.string().map_err(|_| CommandError::new(not_string))?;
            let unknown =
                CommandError::new("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
            Comparison::named(&word).ok_or(unknown)?.holds(Some(string), args.bytes()?)?
        }
        _ => true,
    };
    let is_deleted = passes && slot.delete(Event::DEL);
    if is_deleted {
        db.log_del(key);
    }
    out.integer(is_deleted.into());
    Ok(())
}

/// Valkey's form of DELEX IFEQ, which its logs and its replication stream may hold.
pub(super) const DELIFEQ: Command = Command {
    spec: string(
        Spec::new("delifeq", 3, "key value", "Deletes a string if it has this value."),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_ACCESS_DELETE)],
    ),
    run: delifeq,
};

fn delifeq(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, value) = (args.key()?, args.bytes()?);
    let (slot, equal) = (db.slot(key), Comparison { by_digest: false, wants_equal: true });
    let string = slot.item().map(|item| item.string()).transpose()?;
    let is_deleted = equal.holds(string, value)? && slot.delete(Event::DEL);
    if is_deleted {
        db.log_del(key);
    }
    out.integer(is_deleted.into());
    Ok(())
}
