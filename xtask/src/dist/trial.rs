//! Trying a package as its user would.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};
use redkite_harness::transcript::{Live, Transcript};
use redkite_harness::{Protocol, Server};
use tempfile::TempDir;

use super::Build;

/// Plays the manual's recipes on `server`, under an emulator if need be, and counts them.
pub fn serve_recipes(build: &Build, server: &Path) -> Result<usize> {
    let folder = TempDir::new()?;
    let launcher = folder.path().join("redkite-server");
    let emulator = build.processor.emulator().unwrap_or_default();
    fs::write(&launcher, format!("#!/bin/sh\nexec {emulator} '{}' \"$@\"\n", server.display()))?;
    fs::set_permissions(&launcher, PermissionsExt::from_mode(0o755))?;

    let recipes = Transcript::of_manual(&fs::read_to_string(build.root.join("docs/recipes.md"))?)?;
    for case in &recipes.cases {
        let stage = Live::on(Server::start(&launcher, &[])?)?;
        let mismatches = case.check(stage, Protocol::Resp2, false)?;
        ensure!(mismatches.is_empty(), "{}: {}", case.name, mismatches[0]);
    }
    ensure!(!recipes.cases.is_empty(), "the recipes were not found");
    Ok(recipes.cases.len())
}
