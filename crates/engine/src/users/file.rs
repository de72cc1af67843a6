//! Users as declared in an ACL file, or by the `user` lines of the configuration.

use std::collections::BTreeMap;

use super::rules::words;
use super::user::{DEFAULT, User, Vocabulary, check_name};
use crate::config::{Config, UserLine, lines};
use crate::table::Table;

/// Users by name, the default user among them.
pub(super) type Declared = BTreeMap<Vec<u8>, User>;

/// Reads an ACL file. An error names each bad line, and quotes no password.
pub(crate) fn parse(text: &[u8], config: &Config, table: &Table) -> Result<Declared, String> {
    declare(declarations(text, config), config, table)
}

pub(crate) fn declarations(
    text: &[u8],
    config: &Config,
) -> impl Iterator<Item = Result<UserLine, String>> {
    (1..).zip(lines(text)).filter_map(|(number, line)| {
        let mut words = words(line);
        let keyword = words.next().filter(|word| !word.starts_with(b"#"))?;
        let origin = format!("{}:{number}", config.aclfile.display());
        Some(match words.next() {
            Some(name) if keyword.eq_ignore_ascii_case(b"user") => {
                Ok(UserLine { name: name.into(), rules: words.map(Vec::from).collect(), origin })
            }
            _ => Err(format!("{origin} should start with user keyword followed by the username")),
        })
    })
}

pub(super) fn declare(
    lines: impl Iterator<Item = Result<UserLine, String>>,
    config: &Config,
    table: &Table,
) -> Result<Declared, String> {
    const MAX_REPORTED: usize = 20;

    let (vocabulary, mut users) = (Vocabulary::new(config, table), Declared::new());
    let mut add = |UserLine { name, rules, origin }| {
        check_name(&name).map_err(|problem| format!("{origin}: {problem}"))?;
        if users.contains_key(&name) {
            return Err(format!("{origin}: Duplicate user '{}' found", name.escape_ascii()));
        }
        let user = User::new(&name, vocabulary).with(rules.iter().map(Vec::as_slice), vocabulary);
        users.insert(name, user.map_err(|bad| format!("{origin}: {}", bad.report()))?);
        Ok(())
    };
    let problems: Vec<_> =
        lines.filter_map(|line| line.and_then(&mut add).err()).take(MAX_REPORTED).collect();
    if !problems.is_empty() {
        return Err(problems.join(". ") + ".");
    }
    users.entry(DEFAULT.into()).or_insert_with(|| User::stock_default(config, table));
    Ok(users)
}

pub(crate) fn has_file(config: &Config) -> bool {
    !config.aclfile.as_os_str().is_empty()
}
