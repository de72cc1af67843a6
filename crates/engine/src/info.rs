//! The text of an INFO reply.

use std::fmt::{Display, Write};

/// The text of an INFO reply, while it is written.
#[derive(Debug, Default)]
pub struct Info(pub String);

impl Info {
    /// Adds a line. Line breaks in `value` become spaces.
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        _ = write!(self.0, "{name}:{}\r\n", value.to_string().replace(['\r', '\n'], " "));
    }

    /// Adds a number of bytes, and the same for people as `name_human`.
    pub fn bytes(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        self.field(format_args!("{name}_human"), human_bytes(bytes));
    }
}

pub(crate) fn human_bytes(bytes: usize) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes}B"),
        power => {
            let unit = ["K", "M", "G", "T", "P", "E"][power as usize - 1];
            format!("{:.2}{unit}", bytes as f64 / 1024_f64.powi(power as i32))
        }
    }
}

pub(crate) fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
