//! Lua 5.1 reads an unknown escape, such as `\.`, as its character. LuaJIT refuses it.

/// The positions in a quoted string of the backslashes that LuaJIT would not read as nothing,
/// although Lua 5.1 does. Well-formed `\x41` and `\u{41}`, and `\z` before white space, keep the
/// meaning of later versions.
pub(super) fn needless_backslashes(string: &[u8]) -> Vec<usize> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < string.len() {
        if string[at] == b'\\' {
            found.extend((!is_understood(&string[at + 1..])).then_some(at));
            at += 1;
        }
        at += 1;
    }
    found
}

fn is_understood(escape: &[u8]) -> bool {
    match escape {
        [] | [b'0'..=b'9', ..] => true,
        [b'x', high, low, ..] => high.is_ascii_hexdigit() && low.is_ascii_hexdigit(),
        [b'u', b'{', rest @ ..] => {
            let digits = rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            digits > 0 && rest.get(digits) == Some(&b'}')
        }
        [b'z', next, ..] => next.is_ascii_whitespace(),
        [letter, ..] => b"abfnrtv\\\"'\r\n".contains(letter),
    }
}
