//! Measures Redkite side by side with Redis and Valkey, on Linux and over loopback.
//!
//! A measure is a file in [`measures`]. It runs cases, and a case does the same work on each
//! server, checks that they agree, and records samples. The report is rewritten after each case.

#![forbid(unsafe_code)]

mod case;
mod corpus;
mod fashion;
mod floor;
mod footprint;
mod load;
mod measures;
mod options;
mod process;
mod report;
mod traces;
mod vega;
mod workload;

use anyhow::{Result, ensure};

use case::Suite;
use options::Options;

fn main() -> Result<()> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(floor::ARGUMENT) {
        let backend: String = args.value_from_str("--io-backend")?;
        return floor::serve(args.value_from_str("--port")?, &backend);
    }
    if args.contains(["-h", "--help"]) {
        print!("{}", options::USAGE);
        return Ok(());
    }
    let options = Options::parse(args)?;
    process::raise_file_limit()?;
    let mut suite = Suite::new(options)?;
    let failed = suite.run(measures::ALL)?;
    ensure!(failed.is_empty(), "these cases failed: {}", failed.join(", "));
    Ok(())
}
