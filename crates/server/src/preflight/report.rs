//! What `preflight` prints: sections of findings, and a verdict.

use std::fmt::{self, Display};

use anyhow::Result;

use crate::process::log::on_one_line;

#[derive(Default)]
pub(super) struct Report {
    text: String,
    obstacles: usize,
}

impl Report {
    /// What could not be looked at is an obstacle, since it may hide one.
    pub fn section<T>(
        &mut self,
        title: &str,
        look: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        self.text += &format!("{title}\n");
        let found = look(self);
        if let Err(error) = &found {
            self.obstacle(format_args!("could not be checked: {error:#}"));
        }
        self.text += "\n";
        found.ok()
    }

    pub fn line(&mut self, text: impl Display) {
        self.text += &format!("  {}\n", on_one_line(&text.to_string()));
    }

    pub fn obstacle(&mut self, text: impl Display) {
        self.obstacles += 1;
        self.line(format_args!("UNSAFE: {text}"));
    }

    pub fn is_safe(&self) -> bool {
        self.obstacles == 0
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)?;
        match self.obstacles {
            0 => {
                writeln!(out, "The move is safe. Replication copies no settings, users or scripts.")
            }
            count => writeln!(out, "The move is not safe. Lines marked UNSAFE: {count}."),
        }
    }
}

pub(super) fn human_bytes(bytes: f64) -> String {
    let power = ((bytes.max(1.0).log2() / 10.0) as usize).min(4);
    let (amount, unit) =
        (bytes / 1024_f64.powi(power as i32), ["B", "KB", "MB", "GB", "TB"][power]);
    format!("{amount:.digits$} {unit}", digits = power.min(1))
}
