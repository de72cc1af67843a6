//! The Debian package, with the service unit.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::{Build, LICENSES, VERSION};

pub fn pack(build: &Build) -> Result<PathBuf> {
    let (staging, architecture) = (TempDir::new()?, build.processor.package_name());
    let (tree, sources) = (staging.path(), build.root.join("crates/server/dist"));
    fs::set_permissions(tree, PermissionsExt::from_mode(0o755))?;
    build.install(&build.server, &tree.join("usr/bin/redkite-server"), "755")?;
    build.install(sources.join("redkite.conf"), &tree.join("etc/redkite/redkite.conf"), "640")?;
    for file in LICENSES.into_iter().chain(["README.md"]) {
        build.install(file, &tree.join("usr/share/doc/redkite").join(file), "644")?;
    }
    for script in ["postinst", "prerm", "postrm"] {
        build.install(
            sources.join("debian").join(script),
            &tree.join("DEBIAN").join(script),
            "755",
        )?;
    }
    let unit = tree.join("lib/systemd/system/redkite.service");
    build.install(sources.join("redkite.service"), &unit, "644")?;
    fs::write(&unit, fs::read_to_string(&unit)?.replace("/usr/local/bin/", "/usr/bin/"))?;

    fs::write(tree.join("DEBIAN/conffiles"), "/etc/redkite/redkite.conf\n")?;
    let kilobytes = fs::metadata(&build.server)?.len() / 1024;
    let control = format!(
        "Package: redkite\nVersion: {VERSION}\nArchitecture: {architecture}\n\
         Maintainer: The Redkite project\nInstalled-Size: {kilobytes}\nDepends: passwd\n\
         Section: database\nPriority: optional\nDescription: Redis-compatible data server\n"
    );
    fs::write(tree.join("DEBIAN/control"), control)?;

    let package = build.output.join(format!("redkite_{VERSION}_{architecture}.deb"));
    let mut dpkg = Command::new("dpkg-deb");
    // Old releases of dpkg cannot read zstd.
    crate::run(dpkg.args(["--root-owner-group", "-Zgzip", "--build"]).arg(tree).arg(&package))?;
    Ok(package)
}

pub fn unpack(package: &Path, into: &Path) -> Result<PathBuf> {
    crate::run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(into))?;
    Ok(into.join("usr/bin/redkite-server"))
}
