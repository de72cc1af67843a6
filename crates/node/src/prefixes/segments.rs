//! Cutting a key into segments, and telling the ids among them from the names.

/// A longer segment is taken for an id.
const LONGEST_NAME: usize = 64;

/// A word, with the delimiters on either side of it that no earlier segment has taken.
pub(super) struct Segment<'a> {
    before: &'a [u8],
    word: &'a [u8],
    after: &'a [u8],
}

impl<'a> Segment<'a> {
    /// Takes the first segment off `key`.
    pub fn take(key: &mut &'a [u8], delimiters: &[u8]) -> Self {
        let mut take = |is_delimiter: bool| {
            let len =
                key.iter().take_while(|byte| delimiters.contains(byte) == is_delimiter).count();
            key.split_off(..len).unwrap_or_default()
        };
        Self { before: take(true), word: take(false), after: take(true) }
    }

    /// Writes it with `*` in place of an id.
    pub fn write_folded(&self, out: &mut Vec<u8>) {
        let short = |run: &'a [u8]| &run[..run.len().min(LONGEST_NAME)];
        out.extend(short(self.before));
        match stem_of_id(self.word) {
            Some(stem) => out.extend(stem.iter().chain(b"*")),
            None => out.extend(self.word),
        }
        out.extend(short(self.after));
    }
}

/// If `word` is an id, the name that it starts with, as in `user17` and `job_9f3a`.
fn stem_of_id(word: &[u8]) -> Option<&[u8]> {
    let is_hex = |text: &[u8]| text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let is_text = |byte: &u8| !byte.is_ascii_control();
    if word.len() > LONGEST_NAME || !word.iter().all(is_text) || word.len() >= 8 && is_hex(word) {
        return Some(b"");
    }
    let (stem, rest) = word.split_at(word.iter().position(u8::is_ascii_digit)?);
    let is_number = rest.iter().all(u8::is_ascii_digit);
    let is_version = stem == b"v" && is_number && rest.len() <= 2;
    // Such as `i18n` and `k8s`.
    let is_numeronym = stem.len() == 1 && !is_number && word.len() <= 4 && !is_hex(word);
    if is_version || is_numeronym {
        None
    } else if is_number && !(stem.len() > 1 && is_hex(stem)) {
        Some(stem)
    } else {
        let end = stem.iter().rposition(|byte| b"_-".contains(byte));
        Some(&stem[..end.map_or(0, |end| end + 1)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_fold_and_names_stay() {
        for (key, expected) in [
            ("cart:17", "cart:*"),
            ("user17:cart", "user*:cart"),
            ("api:v2:i18n:de", "api:v2:i18n:de"),
            ("{tenant:4}::job_9f3a", "{tenant:*}::job_*"),
            ("s:deadbeef-cafe-4abc-8def-0123456789ab", "s:*"),
            ("etag:abc123", "etag:*"),
            (":1:page", ":*:page"),
            ("raw:\x01\x02", "raw:*"),
        ] {
            let (mut rest, mut folded) = (key.as_bytes(), Vec::new());
            while !rest.is_empty() {
                Segment::take(&mut rest, b":{}").write_folded(&mut folded);
            }
            assert_eq!(String::from_utf8(folded).unwrap(), expected);
        }
    }
}
