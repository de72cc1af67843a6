//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a-z]` and `\` to escape.
//!
//! Only the latest `*` is ever retried, so a match takes at most pattern length times text length
//! steps, and no stack.

/// Whether `pattern` matches all of `text`.
pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte)
}

/// As [`matches()`], ignoring the case of ASCII letters.
pub fn matches_ignoring_case(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte.to_ascii_lowercase())
}

/// Whether `pattern` matches only itself.
pub fn is_literal(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| b"*?[\\".contains(byte))
}

fn matches_folded(mut pattern: &[u8], mut text: &[u8], fold: impl Fn(u8) -> u8 + Copy) -> bool {
    // The pattern after the latest star, and the text from which it was last tried.
    let mut retry = None;
    while let [byte, later_text @ ..] = text {
        if let [b'*', after_star @ ..] = pattern {
            if after_star.is_empty() {
                return true;
            }
            pattern = after_star;
            retry = Some((after_star, later_text));
        } else if let Some(later_pattern) = match_one(pattern, fold(*byte), fold) {
            (pattern, text) = (later_pattern, later_text);
        } else if let Some((after_star, next_start)) = retry {
            (pattern, text) = (after_star, next_start);
            retry = next_start.get(1..).map(|later| (after_star, later));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The pattern after its first element, if that element matches `byte`.
fn match_one(pattern: &[u8], byte: u8, fold: impl Fn(u8) -> u8) -> Option<&[u8]> {
    match pattern {
        [] => None,
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte, fold);
            (!found).then_some(rest)
        }
        [b'[', class @ ..] => {
            let (found, rest) = search_class(class, byte, fold);
            found.then_some(rest)
        }
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
            (fold(*literal) == byte).then_some(rest)
        }
    }
}

/// Whether the class holds `byte`, and what follows the class. The pattern's end closes it too.
fn search_class(mut class: &[u8], byte: u8, fold: impl Fn(u8) -> u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        let (one_end, other_end, rest) = match class {
            [] => return (found, class),
            [b']', rest @ ..] => return (found, rest),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [from, b'-', to, rest @ ..] => (from, to, rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        let (one_end, other_end) = (fold(*one_end), fold(*other_end));
        found |= (one_end.min(other_end)..=one_end.max(other_end)).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_element_matches_what_it_should() {
        for (pattern, hit, miss) in [
            ("h?llo", "hallo", "hllo"),
            ("h*llo", "hllo", "hell"),
            ("*ab*ab", "aababab", "abba"),
            ("h[ae]llo", "hello", "hillo"),
            ("h[^e]llo", "hallo", "hello"),
            ("[c-a]", "b", "d"),
            ("[\\]]", "]", "\\"),
            ("[ab", "b", "["),
            ("a\\*", "a*", "ab"),
            ("a\\", "a\\", "a"),
            ("a**", "a", ""),
        ] {
            assert!(matches(pattern.as_bytes(), hit.as_bytes()), "{pattern} on {hit}");
            assert!(!matches(pattern.as_bytes(), miss.as_bytes()), "{pattern} on {miss}");
        }
        assert!(matches_ignoring_case(b"MAX[A-N]*", b"maxmemory"));
    }

    #[test]
    fn many_stars_do_not_multiply_the_work() {
        let pattern = "a*".repeat(500) + "b";
        assert!(!matches(pattern.as_bytes(), "a".repeat(5000).as_bytes()));
    }
}
