//! The processors that Redkite ships for, and building for each.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::programs::{built_server, cargo};

/// A processor that Redkite ships for, under Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// Intel's and AMD's.
    X86_64,
    /// 64-bit ARM.
    Aarch64,
}

impl Processor {
    /// Both.
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];

    /// This machine's.
    pub fn native() -> Self {
        if ARCH == "aarch64" { Self::Aarch64 } else { Self::X86_64 }
    }

    /// What Rust, GCC and QEMU call it.
    pub fn name(self) -> &'static str {
        if self == Self::X86_64 { "x86_64" } else { "aarch64" }
    }

    /// What Debian and container images call it.
    pub fn package_name(self) -> &'static str {
        if self == Self::X86_64 { "amd64" } else { "arm64" }
    }

    /// The program that runs its binaries here, unless they run as they are.
    pub fn emulator(self) -> Option<String> {
        (self != Self::native()).then(|| format!("qemu-{}", self.name()))
    }

    /// `cargo SUBCOMMAND` for it, linking statically. Another machine's needs Debian's cross
    /// compiler and `qemu-user`.
    pub fn cargo(self, subcommand: &str) -> Result<Command> {
        let (name, mut cargo) = (self.name(), cargo()?);
        let variable =
            |end| format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_{end}", name.to_uppercase());
        cargo.args([subcommand, "--target", &format!("{name}-unknown-linux-gnu")]);
        cargo.env(variable("RUSTFLAGS"), "-C target-feature=+crt-static");
        if let Some(emulator) = self.emulator() {
            cargo.env(variable("LINKER"), format!("{name}-linux-gnu-gcc"));
            cargo.env(variable("RUNNER"), emulator);
        }
        Ok(cargo)
    }

    /// Builds the `redkite-server` that is shipped for it.
    pub fn shipped_server(self) -> Result<PathBuf> {
        built_server(self.cargo("build")?.args(["--profile", "dist"]))
    }
}
