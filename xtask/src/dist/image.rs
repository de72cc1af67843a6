//! The container image, as a tar file that is both an OCI layout and what `docker load` reads.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use redkite_harness::output;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Build, LICENSES, VERSION, tar_in, untar};

const SERVER: &str = "usr/local/bin/redkite-server";
/// The id that Redis's image runs as, so that its volumes can be taken over.
const USER: &str = "999";
const SECOND: u64 = 1_000_000_000;

pub fn pack(build: &Build) -> Result<PathBuf> {
    let (layout, architecture) = (TempDir::new()?, build.processor.package_name());
    let (layout, name) = (layout.path(), format!("redkite:{VERSION}"));
    let layer = add_blob(layout, "layer.v1.tar", &layer(build)?)?;
    let config = json!({
        "architecture": architecture,
        "os": "linux",
        "config": {
            "User": format!("{USER}:{USER}"),
            "Entrypoint": [format!("/{SERVER}"), "entrypoint"],
            "Env": ["PATH=/usr/local/bin"],
            "WorkingDir": "/data",
            "Volumes": { "/data": {} },
            "ExposedPorts": { "6379/tcp": {} },
            "Healthcheck": {
                "Test": ["CMD", format!("/{SERVER}"), "ping"],
                "Interval": 10 * SECOND,
                "Timeout": 5 * SECOND,
                "StartPeriod": 600 * SECOND,
            },
        },
        "rootfs": { "type": "layers", "diff_ids": [layer["digest"]] },
    });
    let config = add_blob(layout, "config.v1+json", config.to_string().as_bytes())?;
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": media_type("manifest.v1+json"),
        "config": config,
        "layers": [layer],
    });
    let mut manifest = add_blob(layout, "manifest.v1+json", manifest.to_string().as_bytes())?;
    manifest["annotations"] = json!({ "org.opencontainers.image.ref.name": name });
    manifest["platform"] = json!({ "architecture": architecture, "os": "linux" });

    let for_docker = json!([{ "Config": blob_path(&config), "RepoTags": [name], "Layers": [blob_path(&layer)] }]);
    for (file, contents) in [
        ("oci-layout", json!({ "imageLayoutVersion": "1.0.0" })),
        ("index.json", json!({ "schemaVersion": 2, "manifests": [manifest] })),
        ("manifest.json", for_docker),
    ] {
        fs::write(layout.join(file), contents.to_string())?;
    }
    let image = build.output.join(format!("redkite-{VERSION}-{architecture}.oci.tar"));
    let entries = ["blobs", "index.json", "manifest.json", "oci-layout"];
    crate::run(tar_in(layout).arg("-cf").arg(&image).args(entries))?;
    Ok(image)
}

fn layer(build: &Build) -> Result<Vec<u8>> {
    let staging = TempDir::new()?;
    let (tree, layer) = (staging.path().join("tree"), staging.path().join("layer.tar"));
    build.install(&build.server, &tree.join(SERVER), "755")?;
    // For manifests that name Redis's program, in place of the entry point.
    symlink("redkite-server", tree.join("usr/local/bin/redis-server"))?;
    for file in LICENSES {
        build.install(file, &tree.join("usr/share/doc/redkite").join(file), "644")?;
    }
    fs::create_dir(tree.join("data"))?;
    crate::run(tar_in(&tree).arg("-cf").arg(&layer).arg("usr"))?;
    let owned = [format!("--owner={USER}"), format!("--group={USER}")];
    crate::run(tar_in(&tree).args(owned).arg("-rf").arg(&layer).arg("data"))?;
    Ok(fs::read(layer)?)
}

fn media_type(ending: &str) -> String {
    format!("application/vnd.oci.image.{ending}")
}

/// Returns the blob's descriptor.
fn add_blob(layout: &Path, kind: &str, contents: &[u8]) -> Result<Value> {
    let (blobs, unnamed) = (layout.join("blobs/sha256"), layout.join("unnamed"));
    fs::create_dir_all(&blobs)?;
    fs::write(&unnamed, contents)?;
    let sum = output(Command::new("sha256sum").arg(&unnamed))?;
    let sum = sum.split(' ').next().unwrap_or_default();
    fs::rename(unnamed, blobs.join(sum))?;
    Ok(
        json!({ "mediaType": media_type(kind), "digest": format!("sha256:{sum}"), "size": contents.len() }),
    )
}

fn blob_path(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"))
}

pub fn unpack(image: &Path, into: &Path) -> Result<PathBuf> {
    untar(image, into)?;
    let manifest: Value = serde_json::from_slice(&fs::read(into.join("manifest.json"))?)?;
    let layer = manifest[0]["Layers"][0].as_str().context("the image has no layer")?;
    untar(&into.join(layer), into)?;
    Ok(into.join(SERVER))
}
