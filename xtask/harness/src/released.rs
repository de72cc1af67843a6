//! The last release of Redkite, to test upgrades from.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cache_dir, cargo, run, workspace_root};

/// The commit of the last release.
pub const RELEASE: &str = "0b97a83";

/// The path of that release's server: `$REDKITE_RELEASED` if set, or else a debug build from this
/// checkout's history, which is kept in [`cache_dir`].
pub fn released_server() -> Result<PathBuf> {
    if let Some(path) = env::var_os("REDKITE_RELEASED") {
        return Ok(std::path::absolute(path)?);
    }
    let folder = cache_dir()?.join("releases").join(RELEASE);
    let program = folder.join("redkite-server");
    if !program.exists() {
        eprintln!("building release {RELEASE} in {}", folder.display());
        std::fs::create_dir_all(&folder)?;
        let source = tempfile::tempdir_in(&folder)?;
        let archive = source.path().join("source.tar");
        run(Command::new("git")
            .args(["archive", RELEASE, "--output"])
            .arg(&archive)
            .current_dir(workspace_root()?))
        .context("this needs the repository's history, or REDKITE_RELEASED")?;
        run(Command::new("tar").arg("-xf").arg(&archive).current_dir(&source))?;
        run(cargo()?
            .args(["build", "--locked", "--package", "redkite-server", "--target-dir", "target"])
            .current_dir(&source))?;
        std::fs::rename(source.path().join("target/debug/redkite-server"), &program)?;
    }
    Ok(program)
}
