//! Finding all that is wrong with users and renamed commands, with no engine running.

use std::collections::BTreeSet;

use crate::Host;
use crate::config::{Config, UserLine};
use crate::families::table_for;
use crate::users::file::{declarations, has_file};
use crate::users::user::{User, Vocabulary, check_name};

/// Everything in `config`, and in the text of its `aclfile`, for which an engine with host `H`
/// would refuse to start. Each problem names its file and line, and quotes no password.
pub fn config_problems<H: Host>(config: &Config, acl_file: &[u8]) -> Vec<String> {
    let (mut problems, mut renames) = (Vec::new(), Vec::new());
    for rename in &config.renamed_commands {
        renames.push(rename.clone());
        if let Err(error) = table_for::<H>(&renames) {
            problems.push(format!("{}: rename-command: {error}", rename.origin));
            renames.pop();
        }
    }
    let table = match table_for::<H>(&renames) {
        Ok(table) => table,
        Err(error) => return vec![error.to_string()],
    };
    if let Some(line) = config.users.first().filter(|_| has_file(config)) {
        problems.push(format!("{}: 'user' lines cannot be combined with 'aclfile'", line.origin));
    }
    let vocabulary = Vocabulary::new(config, &table);
    problems.extend(review_users(config.users.iter().cloned().map(Ok), vocabulary));
    problems.extend(review_users(declarations(acl_file, config), vocabulary));
    problems
}

fn review_users(
    lines: impl Iterator<Item = Result<UserLine, String>>,
    vocabulary: Vocabulary<'_>,
) -> Vec<String> {
    let mut names = BTreeSet::new();
    let mut review = |UserLine { name, rules, origin }| {
        let mut found = Vec::from_iter(check_name(&name).err().map(String::from));
        if !names.insert(name.clone()) {
            found.push(format!("Duplicate user '{}' found", name.escape_ascii()));
        }
        let words = rules.iter().map(Vec::as_slice);
        let bad_rules = User::new(&name, vocabulary).bad_rules(words, vocabulary);
        found.extend(bad_rules.iter().map(|bad| bad.report()));
        found.iter().map(|problem| format!("{origin}: {problem}")).collect()
    };
    lines.flat_map(|line| line.map_or_else(|problem| vec![problem], &mut review)).collect()
}
