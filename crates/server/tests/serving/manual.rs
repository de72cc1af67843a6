//! The manual tells the truth: its transcripts run, its links lead somewhere, and its generated
//! pages are current.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use redkite_harness::transcript::{Live, Transcript, headings, prose_and_code};
use redkite_harness::{Protocol, Server};

use crate::startup::run;
use crate::support::{check, program};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Result<Vec<(PathBuf, String)>> {
    let mut pages = Vec::new();
    for folder in [".", "docs", "bench-suite"] {
        for entry in fs::read_dir(root().join(folder))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "md") {
                pages.push((path.clone(), fs::read_to_string(path)?));
            }
        }
    }
    Ok(pages)
}

#[test]
fn every_transcript_gives_the_replies_shown() -> Result<()> {
    let (mut played, mut faults) = (0, Vec::new());
    for (path, page) in pages()? {
        for case in Transcript::of_manual(&page).with_context(|| path.display().to_string())?.cases
        {
            let stage = Live::on(Server::start(&program(), &["--io-threads", "1"])?)?;
            let mismatches = case.check(stage, Protocol::Resp2, false)?;
            faults.extend(mismatches.iter().map(|mismatch| format!("{}: {mismatch}", case.name)));
            played += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(played >= 14, "the recipes were not found");
    Ok(())
}

/// `cargo xtask compat clients` runs those files.
#[test]
fn the_recipes_programs_are_those_that_the_client_tests_run() -> Result<()> {
    let (page, mut found) = (fs::read_to_string(root().join("docs/recipes.md"))?, 0);
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for code in page.split("```").skip(1).step_by(2) {
        let (file, code) = match code.split_once('\n') {
            Some(("python", code)) => ("python/standalone/recipes.py", code),
            Some(("java", code)) => ("java/src/test/java/redkite/standalone/Recipes.java", code),
            _ => continue,
        };
        let program = fs::read_to_string(root().join("crates/server/tests/clients").join(file))?;
        assert!(unindented(&program).contains(&unindented(code)), "{file} lacks\n{code}");
        found += 1;
    }
    assert!(found >= 4, "the programs were not found");
    Ok(())
}

fn anchor_of(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) };
    if anchor.is_empty() {
        return target.exists();
    }
    let page = fs::read_to_string(target).unwrap_or_default();
    prose_and_code(&page)
        .flat_map(|(prose, _)| headings(prose))
        .any(|heading| anchor_of(heading) == anchor)
}

#[test]
fn every_link_leads_somewhere() -> Result<()> {
    let mut broken = Vec::new();
    for (path, page) in pages()? {
        let tails = prose_and_code(&page).flat_map(|(prose, _)| prose.split("](").skip(1));
        let links = tails.filter_map(|tail| Some(tail.split_once(')')?.0));
        let dead = links.filter(|link| !link.contains("://") && !leads_somewhere(&path, link));
        broken.extend(dead.map(|link| format!("{}: {link}", path.display())));
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    Ok(())
}

#[test]
fn the_generated_pages_are_current() -> Result<()> {
    for topic in ["commands", "settings"] {
        let page = fs::read_to_string(root().join(format!("docs/{topic}.md")))?;
        assert!(run(&root(), &[topic]) == Ok(page), "{topic}.md is stale: run `cargo xtask docs`");
    }
    Ok(())
}

#[test]
fn the_example_configuration_starts_the_server_with_its_suggestions_taken() -> Result<()> {
    let example = fs::read_to_string(root().join("crates/server/dist/redkite.conf"))?;
    let needs_no_files = |line: &&str| !line.contains("tls-") && !line.contains("aclfile");
    let uncommented = example.lines().filter(needs_no_files).map(|line| {
        let setting = line.strip_prefix('#').filter(|rest| rest.starts_with(char::is_lowercase));
        setting.unwrap_or(line)
    });
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("redkite.conf"), uncommented.collect::<Vec<_>>().join("\n"))?;
    let args = ["redkite.conf", "--metrics-port", "0", "--requirepass", ""];
    let server = Server::start_in(folder, &program(), &args)?;
    let policy = r#"["maxmemory-policy", "allkeys-s3fifo"]"#;
    check(&mut server.connect()?, &[("CONFIG GET maxmemory-policy", policy)])
}
