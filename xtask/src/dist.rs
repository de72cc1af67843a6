//! `cargo xtask dist`: an archive with all that running Redkite as a service takes.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use redkite_harness::{Profile, redkite_server, workspace_root};
use tempfile::TempDir;

/// What goes beside the binary.
const CONTENTS: &[&str] = &[
    "README.md",
    "LICENSE",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "crates/server/dist/monitoring",
    "crates/server/dist/redkite.conf",
    "crates/server/dist/redkite.service",
    "docs",
];

pub fn run() -> Result<()> {
    let root = workspace_root()?;
    let name = format!("redkite-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let staging = TempDir::new()?;
    let folder = staging.path().join(&name);
    fs::create_dir(&folder)?;
    crate::run(Command::new("cp").current_dir(&root).arg("-R").args(CONTENTS).arg(&folder))?;
    let server = redkite_server(Profile::Release)?;
    fs::copy(&server, folder.join("redkite-server"))
        .with_context(|| format!("cannot copy {}", server.display()))?;

    let output = root.join("target/dist");
    fs::create_dir_all(&output)?;
    let archive = output.join(format!("{name}.tar.gz"));
    crate::run(Command::new("tar").current_dir(&staging).arg("-czf").arg(&archive).arg(name))?;
    println!("{}", archive.display());
    Ok(())
}
