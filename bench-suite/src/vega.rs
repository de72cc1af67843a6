//! Real JSON documents.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use redkite_harness::{cache_dir, output};

const VEGA: &str = "vega-datasets-3.3.1";

/// A file of the Vega project's data sets, which npm fetches on first use.
pub fn read(name: &str) -> Result<String> {
    let folder = cache_dir()?.join(VEGA);
    let path = folder.join("package/data").join(name);
    if !path.exists() {
        fs::create_dir_all(&folder)?;
        let package = VEGA.replace("datasets-", "datasets@");
        output(Command::new("npm").args(["pack", &package]).current_dir(&folder))?;
        output(Command::new("tar").args(["xzf", &format!("{VEGA}.tgz")]).current_dir(&folder))?;
    }
    fs::read_to_string(&path).with_context(|| path.display().to_string())
}
