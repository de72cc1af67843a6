//! `cargo xtask <task>`: the development tasks that need more than cargo.

#![forbid(unsafe_code)]

mod cluster;
mod compat;
mod dist;
mod docs;
mod fuzz;
mod record;
mod tally;

use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};
use pico_args::Arguments;
use redkite_harness::{Peer, Processor, cargo, run};

use self::tally::Tally;

const USAGE: &str = include_str!("usage.txt");

fn main() -> ExitCode {
    match dispatch(Arguments::from_env()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(mut args: Arguments) -> Result<()> {
    match args.subcommand()?.as_deref() {
        Some("arm") => test_on_arm(args),
        Some("bench") => bench(args),
        Some("cluster") => cluster::run(args),
        Some("compat") => compat::run(args),
        Some("dist") => dist::run(args),
        Some("docs") => docs::run(),
        Some("fuzz") => fuzz::run(args),
        None | Some("help") => {
            print!("{USAGE}");
            Ok(())
        }
        Some("lint-clients") => compat::lint_clients(),
        Some("peers") => peers(),
        Some("record") => record::run(args),
        Some(task) => bail!("there is no task `{task}`\n\n{USAGE}"),
    }
}

fn peers() -> Result<()> {
    for peer in Peer::ALL {
        let server = peer.server()?;
        println!("{}", server.display());
        run(Command::new(server).arg("--version"))?;
    }
    Ok(())
}

/// QEMU cannot start another program, and ignores `madvise`. Tests that need either are left out.
fn test_on_arm(args: Arguments) -> Result<()> {
    let (mut test, args) = (Processor::Aarch64.cargo("test")?, args.finish());
    if args.is_empty() {
        test.args(["--workspace", "--lib", "--tests", "--exclude", "redkite-server"]);
        test.args(["--", "--skip", "a_panic_ends_the_process", "--skip", "fs::mapped"]);
    }
    run(test.args(args))
}

fn bench(args: Arguments) -> Result<()> {
    run(cargo()?
        .args(["run", "--release", "--manifest-path", "bench-suite/Cargo.toml", "--"])
        .args(args.finish()))
}

/// The arguments left once a task has taken its options.
fn operands(args: Arguments) -> Result<Vec<String>> {
    let check = |arg: std::ffi::OsString| {
        let arg = arg.to_string_lossy().into_owned();
        ensure!(!arg.starts_with('-'), "unknown option {arg}\n\n{USAGE}");
        Ok(arg)
    };
    args.finish().into_iter().map(check).collect()
}
