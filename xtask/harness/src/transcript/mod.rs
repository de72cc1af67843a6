//! Command tests as text: commands that a person wrote, and the replies that Redis gave.
//!
//! ```text
//! == a push wakes the waiter        a case, which starts from an empty server
//! # Any remark.
//! b> BLPOP jobs 0                   a command from client b; it blocks, so no reply follows
//! > RPUSH jobs "wash up"            a command from the default client
//! 1                                 its reply
//! b< ["jobs", "wash up"]            what client b received meanwhile
//! > ZSCORE board kite
//! "2.5"
//! resp3 double(2.5)                 the RESP3 replies, where more than a null differs
//! @sleep 200                        time passes, in milliseconds
//! @close b                          client b disconnects
//! ```
//!
//! `docs/contributing.md` describes quoting and the `~` marks.

mod live;
mod manual;
mod parse;
mod play;
mod words;

use std::fmt;

pub use live::Live;
pub use manual::{headings, prose_and_code};
pub use play::{Mismatch, Stage};
pub use words::split_words;

/// A parsed transcript file. It displays as that file.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    preamble: Vec<String>,
    /// Its cases, in order.
    pub cases: Vec<Case>,
}

/// Steps that start from an empty server.
#[derive(Clone, Debug)]
pub struct Case {
    /// What follows `==`.
    pub name: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
struct Step {
    line_number: usize,
    source: String,
    action: Action,
    resp2: Vec<String>,
    /// `None` if it follows from `resp2`.
    resp3: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Remark,
    Send { client: String, command: Vec<Vec<u8>>, marks: Vec<Mark> },
    Sleep(u64),
    Close(String),
}

/// How a step's replies are loosened before they are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Unordered,
    Pairs,
    Round,
    Shape,
    Compact,
}

const RESP3_PREFIX: &str = "resp3 ";
/// Stands for no reply at all in RESP3, where RESP2 has one.
const NOTHING: &str = "(nothing)";

impl Transcript {
    /// The modules that Redis needs to record it, from a line `# modules: NAME ...` at its top.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        let lines = self.preamble.iter().filter_map(|line| line.strip_prefix("# modules:"));
        lines.flat_map(str::split_whitespace)
    }
}

impl Step {
    fn implied_resp3(&self) -> Vec<String> {
        let upgrade =
            |line: &String| line.replace("(nil array)", "(null)").replace("(nil)", "(null)");
        self.resp2.iter().map(upgrade).collect()
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.preamble.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        for case in &self.cases {
            writeln!(f, "== {}", case.name)?;
            for step in &case.steps {
                writeln!(f, "{}", step.source)?;
                step.resp2.iter().try_for_each(|line| writeln!(f, "{line}"))?;
                match step.resp3.as_deref() {
                    None => {}
                    Some([]) => writeln!(f, "{RESP3_PREFIX}{NOTHING}")?,
                    Some(lines) => {
                        lines.iter().try_for_each(|line| writeln!(f, "{RESP3_PREFIX}{line}"))?;
                    }
                }
            }
        }
        Ok(())
    }
}
