//! The manual's page of settings, made from their declarations.

use super::Setting;
use super::declare::Storage;
use super::inert::INERT;
use super::settings::SETTINGS;

/// Every setting as Markdown: its names, default, meaning, and whether it can change at run time.
pub fn reference() -> String {
    let mut page = String::from(
        "# Settings\n\n\
         This page is generated from the settings' declarations by `redkite-server settings`.\n\
         [Configuration](configuration.md) explains how to give them. `CONFIG SET` can change\n\
         those marked live; a protected one also needs `enable-protected-configs`.\n",
    );
    for section in SETTINGS.chunk_by(|a, b| a.section == b.section) {
        page += &format!("\n## {}\n\n", section[0].section);
        page += "| Setting | Default | Live | Meaning |\n|---|---|---|---|\n";
        page.extend(section.iter().map(row));
    }
    let is_refused = |group: &&&[Setting]| matches!(group[0].storage, Storage::Refused);
    let (refused, inert): (Vec<&[Setting]>, _) = INERT.iter().partition(is_refused);
    for (title, intro, groups) in [
        ("Settings with no effect", "These are accepted, and shown by `CONFIG GET`.", inert),
        ("Settings that are refused", "Only Redis's default is accepted for these.", refused),
    ] {
        page += &format!("\n## {title}\n\n{intro}\n\n| Settings | Why |\n|---|---|\n");
        for group in groups {
            let names = code_list(group.iter().flat_map(Setting::names));
            page += &format!("| {names} | {} |\n", group[0].doc);
        }
    }
    page
}

fn row(setting: &Setting) -> String {
    let live = match (setting.is_fixed, setting.is_protected) {
        (true, _) => "no",
        (_, true) => "protected",
        _ => "yes",
    };
    let choices = match setting.storage {
        Storage::Field { choices: choices @ [_, ..], .. } => {
            format!(" Values: {}.", code_list(choices.iter().map(ToString::to_string)))
        }
        _ => String::new(),
    };
    let default = if setting.default.is_empty() { "\"\"" } else { setting.default };
    let (names, doc) = (code_list(setting.names()), setting.doc.trim());
    format!("| {names} | `{default}` | {live} | {doc}{choices} |\n")
}

fn code_list(words: impl Iterator<Item = String>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
