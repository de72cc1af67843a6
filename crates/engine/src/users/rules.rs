//! The words of the rule language, and what can be wrong with them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RuleError {
    #[error("Syntax error")]
    Syntax,
    #[error("Unknown command or category name in ACL")]
    UnknownCommand,
    #[error("Allowing first-arg of a subcommand is not supported")]
    SubcommandArgument,
    #[error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not \
         have any effect. Try 'resetkeys' to start with an empty list of patterns"
    )]
    AfterAllKeys,
    #[error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does \
         not have any effect. Try 'resetchannels' to start with an empty list of channels"
    )]
    AfterAllChannels,
    #[error("The password you are trying to remove from the user does not exist")]
    NoSuchPassword,
    #[error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal \
         characters"
    )]
    BadHash,
    #[error("Unmatched parenthesis in acl selector")]
    Unmatched,
    #[error("The provided database ID is out of range")]
    DatabaseOutOfRange,
}

/// A rule that could not be applied.
#[derive(Debug)]
pub(crate) struct BadRule {
    pub rule: Vec<u8>,
    /// Counted from 1.
    pub number: usize,
    pub error: RuleError,
}

impl BadRule {
    /// For the client that sent the rule.
    pub fn reply(&self) -> String {
        let (rule, error) = (String::from_utf8_lossy(&self.rule), self.error);
        match error {
            RuleError::Unmatched => format!("ERR {error} starting at '{rule}'."),
            _ => format!("ERR Error in ACL SETUSER modifier '{rule}': {error}"),
        }
    }

    /// For the log. It quotes only the kinds of rule that cannot be a mistyped password.
    pub fn report(&self) -> String {
        let Self { rule, number, error } = self;
        match rule.first() {
            Some(b'+' | b'-' | b'~' | b'%' | b'&') => {
                format!("Error in rule {number}, '{}': {error}", rule.escape_ascii())
            }
            _ => format!("Error in rule {number}: {error}"),
        }
    }
}

fn is_separator(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, 0 | 0x0b)
}

/// Whether `text` would survive being written to an ACL file and read back.
pub(super) fn is_one_word(text: &[u8]) -> bool {
    !text.iter().any(is_separator)
}

/// ACL files and selectors know no quoting.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Joins the words of each `( ... )` into one rule.
pub(super) fn join_selectors<'a>(
    words: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Vec<Vec<u8>>, BadRule> {
    let (mut words, mut rules) = (words.into_iter(), Vec::new());
    while let Some(first) = words.next() {
        let mut rule = first.to_vec();
        while first.starts_with(b"(") && !rule.ends_with(b")") {
            let Some(word) = words.next() else {
                let number = rules.len() + 1;
                return Err(BadRule { rule: first.into(), number, error: RuleError::Unmatched });
            };
            rule.push(b' ');
            rule.extend(word);
        }
        rules.push(rule);
    }
    Ok(rules)
}
