//! T-digest commands.

mod estimate;
mod write;

use crate::{Command, CommandError};

pub(crate) const COMMANDS: &[Command] = &[
    write::CREATE,
    write::RESET,
    write::ADD,
    write::MERGE,
    estimate::MIN,
    estimate::MAX,
    estimate::QUANTILE,
    estimate::CDF,
    estimate::RANK,
    estimate::REVRANK,
    estimate::BYRANK,
    estimate::BYREVRANK,
    estimate::TRIMMED_MEAN,
    estimate::INFO,
];

const NO_KEY: CommandError = CommandError::new("ERR T-Digest: key does not exist");

fn error(text: &str) -> CommandError {
    CommandError::formatted(format_args!("ERR T-Digest: {text}"))
}
