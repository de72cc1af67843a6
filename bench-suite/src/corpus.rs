//! Real values for the compression measure, from what a developer's machine has or can list.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use redkite_harness::{cache_dir, output};
use serde_json::{Map, Value};

/// Keys with their values.
pub type Corpus = Vec<(String, String)>;

/// A JSON record for each package of conda-forge, and of the system's APT sources.
pub fn records() -> Result<Corpus> {
    let mut records = named("build", conda_records()?);
    records.extend(named("package", apt_records()?));
    Ok(records)
}

/// The same records in JSON arrays of about 17 KB, as a paged API would give them.
pub fn pages() -> Result<Corpus> {
    let (mut pages, mut page) = (Vec::new(), String::new());
    for (_, record) in records()? {
        page += if page.is_empty() { "[" } else { "," };
        page += &record;
        if page.len() > 16_500 {
            pages.push(std::mem::take(&mut page) + "]");
        }
    }
    Ok(named("page", pages))
}

/// The pages of the Rust toolchain's manuals that are from 2 KB to 256 KB long, up to 150 MB.
pub fn html() -> Result<Corpus> {
    let sysroot = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let mut paths = Vec::new();
    find_files(&Path::new(sysroot.trim()).join("share/doc"), "html", &mut paths)
        .context("the toolchain has no manuals: run `rustup component add rust-docs`")?;
    // The order mixes the books and the libraries.
    paths.sort_by_key(|path| (path.file_name().map(ToOwned::to_owned), path.clone()));
    let (mut pages, mut bytes) = (Vec::new(), 0);
    for path in paths.iter().step_by(3) {
        let page = fs::read_to_string(path)?;
        if (2 << 10..256 << 10).contains(&page.len()) && bytes < 150 << 20 {
            bytes += page.len();
            pages.push(page);
        }
    }
    Ok(named("html", pages))
}

fn named(prefix: &str, values: Vec<String>) -> Corpus {
    values.into_iter().enumerate().map(|(n, value)| (format!("{prefix}:{n}"), value)).collect()
}

fn conda_records() -> Result<Vec<String>> {
    let root = cache_dir()?.join("conda-index");
    if !root.exists() {
        let mut search = Command::new("micromamba");
        output(
            search.args(["search", "--channel", "conda-forge", "zlib", "--root-prefix"]).arg(&root),
        )?;
    }
    let (mut paths, mut records) = (Vec::new(), Vec::new());
    find_files(&root, "json", &mut paths)?;
    paths.sort();
    for path in paths {
        let index: Value = serde_json::from_slice(&fs::read(path)?)?;
        let lists =
            ["packages", "packages.conda"].into_iter().filter_map(|it| index[it].as_object());
        records.extend(lists.flat_map(Map::values).map(Value::to_string));
    }
    ensure!(!records.is_empty(), "micromamba left no index in {}", root.display());
    records.truncate(130_000);
    Ok(records)
}

fn apt_records() -> Result<Vec<String>> {
    let record = |stanza: &str| {
        let fields = stanza.lines().filter_map(|line| line.split_once(": "));
        Value::Object(fields.map(|(name, value)| (name.into(), value.into())).collect()).to_string()
    };
    let stanzas = output(Command::new("apt-cache").arg("dumpavail"))?;
    Ok(stanzas.split_terminator("\n\n").map(record).collect())
}

fn find_files(folder: &Path, extension: &str, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_files(&path, extension, found)?;
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    Ok(())
}
