//! The lines of a configuration file, however an editor saved it.

use redkite_protocol::{OwnedRequest, UnbalancedQuotes, split_words};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The lines without their ends, which may be LF, CRLF or CR.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    text.split_inclusive(|byte| *byte == b'\n').flat_map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line).split(|byte| *byte == b'\r')
    })
}

/// A line's directive and arguments. A blank line or a comment has none.
pub(crate) fn words(line: &[u8]) -> Result<OwnedRequest, UnbalancedQuotes> {
    let is_comment = line.trim_ascii_start().starts_with(b"#");
    split_words(if is_comment { b"" } else { line })
}
