//! What replication does not carry: the settings and the users.

use anyhow::Result;
use redkite_engine::config::{Config, SetError, Setting};
use redkite_engine::config_problems;
use redkite_node::NodeHost;

use super::report::Report;
use super::source::{Source, strings};

/// Lists the settings that differ from Redkite's defaults, and returns them all.
pub(super) fn config(source: &mut Source, report: &mut Report) -> Result<Config> {
    let pairs = strings(source.call(&["CONFIG", "GET", "*"])?)?;
    let mut pairs: Vec<_> =
        pairs.chunks_exact(2).map(|pair| (&pair[0][..], &pair[1][..])).collect();
    pairs.sort();
    let (mut config, mut unknown) = (Config::default(), Vec::new());
    for (name, value) in pairs {
        let Some(setting) = Setting::find(name) else {
            unknown.push(name.escape_ascii().to_string());
            continue;
        };
        // Before version 7, no address stands for all of them.
        let is_everywhere = name == b"bind" && value.is_empty() && source.major_version() < 7;
        let value = if is_everywhere { b"* -::*" } else { value };
        let (name, before) = (setting.name(), config.get(name));
        // That is only Redis's default, and here it would turn compaction off.
        if before.as_deref() == Some(value) || (&*name, value) == ("activedefrag", b"no") {
            continue;
        }
        let shown = if setting.is_secret() {
            "(hidden)".into()
        } else {
            format!("{:?}", String::from_utf8_lossy(value))
        };
        match config.set(&name, value) {
            Ok(()) if config.get(&name) == before => {}
            Ok(()) => report.line(format_args!("{name} {shown}")),
            Err(SetError::Refused { reason, .. }) => {
                report.obstacle(format_args!("{name} {shown}: {reason}"))
            }
            Err(error) => return Err(error.into()),
        }
    }
    config.notices().for_each(|notice| report.line(format_args!("Note: {notice}")));
    if !unknown.is_empty() {
        report
            .line(format_args!("Left out, as Redkite has no such setting: {}", unknown.join(", ")));
    }
    Ok(config)
}

/// Lists the users, and returns their lines for an ACL file.
pub(super) fn users(source: &mut Source, report: &mut Report) -> Result<Vec<Vec<u8>>> {
    if source.major_version() < 6 {
        report.line("This version has none.");
        return Ok(Vec::new());
    }
    let lines = strings(source.call(&["ACL", "LIST"])?)?;
    for line in &lines {
        let line = String::from_utf8_lossy(line);
        // A password's hash is fast to guess from.
        let words =
            line.split(' ').map(|word| if word.starts_with('#') { "#(hidden)" } else { word });
        report.line(words.collect::<Vec<_>>().join(" "));
    }
    let mut config = Config::default();
    config.aclfile = "ACL LIST".into();
    let problems = config_problems::<NodeHost>(&config, &lines.join(&b'\n'));
    problems.iter().for_each(|problem| report.obstacle(problem));
    Ok(lines)
}
