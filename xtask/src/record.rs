//! `cargo xtask record`: fills transcripts with the replies of a real Redis.

use std::fs;

use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use redkite_harness::transcript::{Live, Transcript};
use redkite_harness::{Peer, Protocol, Server};

pub fn run(args: Arguments) -> Result<()> {
    let files = crate::operands(args)?;
    ensure!(!files.is_empty(), "name the transcripts to record");
    let mut unsteady = 0;
    for file in &files {
        unsteady += record(file).with_context(|| file.clone())?;
    }
    ensure!(unsteady == 0, "{unsteady} replies vary from run to run: give them a `~` mark");
    Ok(())
}

/// Returns how many replies Redis itself does not repeat, which no server could be held to.
fn record(file: &str) -> Result<usize> {
    let mut transcript: Transcript = fs::read_to_string(file)?.parse()?;
    // Modules add commands and categories, which other transcripts must not see.
    let needs_modules = transcript.modules().next().is_some();
    let redis = || Live::on(start_redis(needs_modules)?);
    for module in transcript.modules() {
        if !start_redis(true)?.connect()?.has_module(module)? {
            println!("{file}: skipped, as REDKITE_MODULES has no module {module}");
            return Ok(0);
        }
    }
    for case in &mut transcript.cases {
        case.record(redis()?, redis()?)?;
    }
    let recorded = transcript.to_string();
    fs::write(file, &recorded)?;
    println!("{file}: recorded {} cases", transcript.cases.len());

    let mut unsteady = 0;
    for case in recorded.parse::<Transcript>()?.cases {
        for mismatch in case.check(redis()?, Protocol::Resp2, true)? {
            println!("{file}:{}: again, with big encodings: {mismatch}", mismatch.line_number);
            unsteady += 1;
        }
    }
    Ok(unsteady)
}

fn start_redis(with_modules: bool) -> Result<Server> {
    let start = if with_modules { Server::start_with_modules } else { Server::start };
    // At this rate an expired key is found about as promptly as by the engine's test clock.
    start(&Peer::Redis.server()?, &["--hz", "500"])
}
