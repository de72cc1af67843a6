//! The transcripts in a page of the manual.

use anyhow::Result;

use super::Transcript;
use crate::quote;

/// A Markdown page as prose and code in turn. Code starts with the name of its language.
pub fn prose_and_code(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut parts = page.split("```");
    std::iter::from_fn(move || Some((parts.next()?, parts.next().unwrap_or_default())))
}

/// The headings in Markdown prose.
pub fn headings(prose: &str) -> impl Iterator<Item = &str> {
    prose.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_matches(['#', ' ']))
}

impl Transcript {
    /// A case for each section that has `redis` blocks, in which its Lua libraries are loaded.
    pub fn of_manual(page: &str) -> Result<Self> {
        let (mut text, mut section) = (String::new(), None);
        for (prose, code) in prose_and_code(page) {
            section = headings(prose).last().or(section);
            let steps = match code.split_once('\n') {
                Some(("redis", steps)) => loosened(steps),
                Some(("lua", library)) if library.starts_with("#!lua name=") => {
                    let name = library.split(['=', '\n']).nth(1).unwrap_or_default();
                    format!("> FUNCTION LOAD {}\n\"{name}\"\n", quote(library.as_bytes()))
                }
                _ => continue,
            };
            text.extend(section.take().map(|name| format!("== {name}\n")));
            text += &steps;
        }
        text.parse()
    }
}

/// Compares by shape alone the replies that are shown with `<any>` or `<integer>`.
fn loosened(steps: &str) -> String {
    let next_lines = steps.lines().skip(1).chain([""]);
    let mark = |(line, next): (&str, &str)| {
        let varies = next.contains("<any>") || next.contains("<integer>");
        format!("{line}{}\n", if varies { " ~shape" } else { "" })
    };
    steps.lines().zip(next_lines).map(mark).collect()
}
