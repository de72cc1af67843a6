//! Which reads could show a write that the replicas never confirmed.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use redkite_commands::{CommandError, Flag, Outcome, Spec};
use redkite_protocol::{Batch, Parser, ParserLimits, Request};

pub(super) const REFUSAL: CommandError =
    CommandError::new("NOREPLICAS The reply depends on a write that too few replicas have.");

/// Effects that change keys which they do not name, by the start of their names.
const FAR_REACHING: &[&[u8]] = &[b"FLUSH", b"SWAPDB", b"TS.", b"FT."];

pub(super) enum Unconfirmed {
    /// The hash of every argument of those writes, which covers their keys.
    Words(HashSet<u64>, RandomState),
    Everything,
}

impl Unconfirmed {
    /// `stream` holds the writes, if the backlog still has them all.
    pub fn in_stream(stream: Option<Vec<u8>>) -> Self {
        let Some(stream) = stream else { return Self::Everything };
        let (mut words, hasher) = (HashSet::new(), RandomState::new());
        let (mut parser, mut batch, mut rest) = (Parser::default(), Batch::default(), &stream[..]);
        while parser.parse(rest, ParserLimits::NONE, &mut batch).is_ok() && batch.consumed() > 0 {
            for request in batch.requests(rest) {
                let name = request[0].to_ascii_uppercase();
                if FAR_REACHING.iter().any(|start| name.starts_with(start)) {
                    return Self::Everything;
                }
                words.extend(request.iter().skip(1).map(|word| hasher.hash_one(word)));
            }
            rest = &rest[batch.consumed()..];
        }
        if rest.is_empty() { Self::Words(words, hasher) } else { Self::Everything }
    }

    /// Refuses a read unless it names all that it reads, and none of that is in doubt.
    pub fn check(&self, spec: &Spec, request: Request<'_>) -> Outcome {
        if !spec.has(Flag::ReadOnly) {
            return Ok(());
        }
        let Self::Words(words, hasher) = self else { return Err(REFUSAL) };
        let (mut has_keys, mut is_in_doubt) = (false, spec.name == "sort_ro");
        spec.for_each_key(request, |at, _| {
            has_keys = true;
            is_in_doubt |= words.contains(&hasher.hash_one(&request[at]));
        });
        if has_keys && !is_in_doubt { Ok(()) } else { Err(REFUSAL) }
    }
}
