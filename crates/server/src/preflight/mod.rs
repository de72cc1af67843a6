//! `preflight`: whether a running Redis or Valkey can move here, and what it takes. It only reads.

mod code;
mod data;
mod options;
mod report;
mod settings;
mod source;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path};
use std::{error, fmt};

use anyhow::{Context, Result};
use redkite_engine::config::{Config, UserLine};

pub use self::options::{HELP, Preflight};
use self::report::Report;
use self::source::Source;
use crate::tools::print;

/// The verdict, as an error of its own so that it has its own exit status.
#[derive(Debug)]
pub struct Unsafe;

impl fmt::Display for Unsafe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the move is not safe")
    }
}

impl error::Error for Unsafe {}

impl Preflight {
    pub fn run(&self) -> Result<()> {
        let address = format!("{}:{}", self.host, self.port);
        let mut source = Source::open(self).with_context(|| format!("cannot read {address}"))?;
        let mut report = Report::default();
        report.section("Server", |report| {
            report.line(format_args!("{} at {address}", source.product()));
            if source.field("cluster_enabled") == Some("1") {
                report.line(
                    "It is one node of a cluster: check each primary, then use move-cluster.",
                );
            }
            Ok(())
        });
        report.section("Commands", |report| code::commands(&source, report));
        let is_whole = report.section("Data", |report| data::survey(&mut source, self, report));
        report.section("Modules", |report| code::modules(&source, is_whole == Some(true), report));
        report.section("Scripts and functions", |report| code::scripts(&mut source, report));
        let config = report.section("Settings", |report| settings::config(&mut source, report));
        let users = report.section("Users", |report| settings::users(&mut source, report));
        print(&report.to_string())?;

        self.write_files(config, users)?;
        if report.is_safe() { Ok(()) } else { Err(Unsafe.into()) }
    }

    fn write_files(&self, config: Option<Config>, users: Option<Vec<Vec<u8>>>) -> Result<()> {
        let users = || users.as_ref().context("the users could not be read, so no file is written");
        if let Some(path) = &self.config_file {
            let mut config =
                config.context("the settings could not be read, so no file is written")?;
            config.aclfile =
                self.acl_file.as_ref().map(path::absolute).transpose()?.unwrap_or_default();
            if self.acl_file.is_none() {
                config.users = users()?.iter().map(|line| user_line(line)).collect();
            }
            write_new(path, &config.rewrite(b""))?;
        }
        if let Some(path) = &self.acl_file {
            write_new(path, &[users()?.join(&b'\n'), b"\n".into()].concat())?;
        }
        Ok(())
    }
}

fn user_line(line: &[u8]) -> UserLine {
    let mut words = line.split(|&byte| byte == b' ').skip(1).map(Vec::from);
    UserLine {
        name: words.next().unwrap_or_default(),
        rules: words.collect(),
        origin: String::new(),
    }
}

/// The file holds passwords, so only its owner may read it.
fn write_new(path: &Path, text: &[u8]) -> Result<()> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(text))
        .with_context(|| format!("cannot write {}", path.display()))?;
    print(&format!("Wrote {}\n", path.display()))
}
