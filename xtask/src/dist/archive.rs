//! The archive: the binary, the manual, and all that running it as a service takes.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::{Build, LICENSES, VERSION, tar_in};

const CONTENTS: [&str; 5] = [
    "README.md",
    "crates/server/dist/monitoring",
    "crates/server/dist/redkite.conf",
    "crates/server/dist/redkite.service",
    "docs",
];

pub fn pack(build: &Build) -> Result<PathBuf> {
    let name = format!("redkite-{VERSION}-{}-linux", build.processor.name());
    let (staging, archive) = (TempDir::new()?, build.output.join(format!("{name}.tar.gz")));
    let folder = staging.path().join(&name);
    build.install(&build.server, &folder.join("redkite-server"), "755")?;
    let mut copy = Command::new("cp");
    crate::run(copy.current_dir(&build.root).arg("-R").args(CONTENTS).args(LICENSES).arg(&folder))?;
    crate::run(tar_in(staging.path()).arg("-czf").arg(&archive).arg(name))?;
    Ok(archive)
}

pub fn unpack(archive: &Path, into: &Path) -> Result<PathBuf> {
    let mut tar = Command::new("tar");
    crate::run(tar.args(["--strip-components=1", "-xf"]).arg(archive).arg("-C").arg(into))?;
    Ok(into.join("redkite-server"))
}
