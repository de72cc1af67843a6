//! Finding the writes that a Redis replica could not apply.

use redkite_persistence::{Error, Recipient};
use redkite_protocol::{Batch, Parser, ParserLimits, Request};
use redkite_replication::History;

/// Why Redis cannot take the stream from `offset` on, if it cannot.
pub(super) fn objection(history: &History, offset: u64) -> Option<String> {
    let stream = history.backlog()?.copy_from(offset);
    let (mut parser, mut batch, mut rest) = (Parser::default(), Batch::default(), &stream[..]);
    while parser.parse(rest, ParserLimits::NONE, &mut batch).is_ok() && batch.consumed() > 0 {
        for request in batch.requests(rest) {
            if let Some(kind) = lacked_type(&Recipient::default(), request) {
                let key = request.get(1).unwrap_or_default().to_vec();
                return Some(Error::NotPortable { key, kind }.to_string());
            }
        }
        rest = &rest[batch.consumed()..];
    }
    None
}

fn lacked_type(recipient: &Recipient, request: Request<'_>) -> Option<&'static str> {
    match &request[0] {
        b"RESTORE" => recipient.lacks_payload(request.get(3)?),
        name => recipient.lacks_command(name),
    }
}
