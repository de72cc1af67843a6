//! Real processes and real files: `kill -9` under load, and interchange with Redis and Valkey.

mod crashes;
pub mod data;
mod interchange;
mod moving;

use anyhow::Result;
use pico_args::Arguments;

use super::Subject;

pub fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let kills = args.opt_value_from_str("--kills")?.unwrap_or(20);
    interchange::run(&subject.program)?;
    moving::from_valkey(&subject.program)?;
    moving::back_from_a_rewritten_log(&subject.program)?;
    crashes::run(&subject.program, kills)
}
