//! Redis's modules, which its package leaves out, and which a developer may have built.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::{Client, Server};

impl Server {
    /// Starts a Redis that loads every `.so` file in the folder `$REDKITE_MODULES`, by order of
    /// name. Without the variable it loads none.
    pub fn start_with_modules(redis: &Path, args: &[&str]) -> Result<Self> {
        let loads = module_settings()?;
        let loads = loads.iter().map(String::as_str);
        Self::start(redis, &args.iter().copied().chain(loads).collect::<Vec<_>>())
    }
}

/// The arguments with which Redis loads the modules of `$REDKITE_MODULES`.
pub fn module_settings() -> Result<Vec<String>> {
    let Some(folder) = env::var_os("REDKITE_MODULES") else { return Ok(Vec::new()) };
    let files =
        fs::read_dir(std::path::absolute(folder)?).context("cannot list REDKITE_MODULES")?;
    let mut files = files.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "so"));
    files.sort();
    Ok(files.iter().flat_map(|file| ["--loadmodule".into(), file.display().to_string()]).collect())
}

impl Client {
    /// Whether `INFO modules` names this module, such as `bf`, `timeseries` or `ReJSON`.
    pub fn has_module(&mut self, name: &str) -> Result<bool> {
        Ok(self.ok(["INFO", "modules"])?.text()?.contains(&format!("module:name={name},")))
    }
}
