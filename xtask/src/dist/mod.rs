//! `cargo xtask dist`: an archive, a Debian package and an OCI image for each processor.
//!
//! All three hold one statically linked binary, so they need no C library and no base image.

mod archive;
mod debian;
mod image;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use pico_args::Arguments;
use redkite_harness::{Processor, workspace_root};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENSES: [&str; 3] = ["LICENSE", "LICENSE-APACHE", "LICENSE-MIT"];

/// What every package is made from.
struct Build {
    processor: Processor,
    server: PathBuf,
    root: PathBuf,
    output: PathBuf,
}

pub fn run(args: Arguments) -> Result<()> {
    let (names, root) = (crate::operands(args)?, workspace_root()?);
    let output = root.join("target/dist");
    fs::create_dir_all(&output)?;
    let is_chosen = |it: &Processor| names.is_empty() || names.iter().any(|name| name == it.name());
    let processors: Vec<_> = Processor::ALL.into_iter().filter(is_chosen).collect();
    ensure!(processors.len() >= names.len(), "the processors are x86_64 and aarch64");

    for processor in processors {
        let server = processor.shipped_server()?;
        let build = Build { processor, server, root: root.clone(), output: output.clone() };
        type Package = (fn(&Build) -> Result<PathBuf>, fn(&Path, &Path) -> Result<PathBuf>);
        let packages: [Package; 3] = [
            (archive::pack, archive::unpack),
            (debian::pack, debian::unpack),
            (image::pack, image::unpack),
        ];
        for (pack, unpack) in packages {
            let (package, elsewhere) = (pack(&build)?, TempDir::new()?);
            let server = unpack(&package, elsewhere.path())?;
            let recipes = trial::serve_recipes(&build, &server)
                .with_context(|| format!("{} does not work", package.display()))?;
            println!("{}: served {recipes} recipes", package.display());
        }
    }
    Ok(())
}

impl Build {
    /// Copies a file of the checkout, or the server, to `to`, with its folders.
    fn install(&self, from: impl AsRef<Path>, to: &Path, mode: &str) -> Result<()> {
        let mut install = Command::new("install");
        crate::run(install.args(["-D", "--mode", mode]).arg(self.root.join(from)).arg(to))
    }
}

/// A `tar` whose entries belong to root, in a fixed order.
fn tar_in(folder: &Path) -> Command {
    let mut tar = Command::new("tar");
    tar.current_dir(folder).args(["--sort=name", "--numeric-owner", "--owner=0", "--group=0"]);
    tar
}

fn untar(archive: &Path, into: &Path) -> Result<()> {
    crate::run(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(into))
}
