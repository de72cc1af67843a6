//! Configuration and ACL files on disk, and `check` of one: all that would stop a start.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redkite_engine::config::{Config, Files, Loader, Setting, lines};
use redkite_engine::config_problems;
use redkite_node::NodeHost;

use crate::process::log::on_one_line;
use crate::tools::print;

/// How much of a file with some other name is read to tell what it is.
const SNIFFED_BYTES: u64 = 1 << 20;

pub enum SettingsFile {
    Config(PathBuf),
    Acl(PathBuf),
}

impl SettingsFile {
    /// `None` for a data file. It goes by the extension, or else by how the lines start.
    pub fn recognise(path: &Path) -> Option<Self> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("conf") => return Some(Self::Config(path.into())),
            Some("acl") => return Some(Self::Acl(path.into())),
            Some("aof" | "manifest" | "rdb" | "snap") => return None,
            _ => {}
        }
        let mut start = Vec::new();
        File::open(path).ok()?.take(SNIFFED_BYTES).read_to_end(&mut start).ok()?;
        let first_words = lines(&start)
            .filter_map(|line| line.split(u8::is_ascii_whitespace).find(|word| !word.is_empty()))
            .filter(|word| !word.starts_with(b"#"));
        let first_words: Vec<_> = first_words.collect();
        if first_words.first()?.starts_with(b"*") || start.contains(&0) {
            None
        } else if first_words.iter().any(|word| Setting::find(word).is_some()) {
            Some(Self::Config(path.into()))
        } else {
            let has_user = first_words.iter().any(|word| word.eq_ignore_ascii_case(b"user"));
            has_user.then(|| Self::Acl(path.into()))
        }
    }

    pub fn check(&self) -> Result<()> {
        let (Self::Config(path) | Self::Acl(path)) = self;
        let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let (config, problems) = match self {
            Self::Config(_) => review_config(path, &text),
            Self::Acl(_) => {
                let mut config = Config::default();
                config.aclfile = path.clone();
                let problems = config_problems::<NodeHost>(&config, &text);
                (config, problems)
            }
        };
        let notes = config.notices().map(|notice| format!("note: {notice}"));
        for line in notes.chain(problems.iter().cloned()) {
            print(&(on_one_line(&line) + "\n"))?;
        }
        let (count, plural) = (problems.len(), if problems.len() == 1 { "" } else { "s" });
        ensure!(count == 0, "{} has {count} problem{plural}", path.display());
        print(&format!("{} has no problems\n", path.display()))
    }
}

fn review_config(path: &Path, text: &[u8]) -> (Config, Vec<String>) {
    let mut loader = Loader::new(Includes);
    let errors = loader.review(&path.display().to_string(), text);
    let mut problems: Vec<_> = errors.iter().map(ToString::to_string).collect();
    let config = loader.finish();
    let mut complain = |problem: String| problems.push(format!("{}: {problem}", path.display()));

    // The paths that follow are relative to it.
    if let Err(error) = env::set_current_dir(&config.dir) {
        complain(format!("cannot use the folder {}: {error}", config.dir.display()));
    }
    if config.port == 0 && config.tls_port == 0 && config.unixsocket.as_os_str().is_empty() {
        complain("there is nowhere to listen: set port, tls-port or unixsocket".into());
    }
    for (name, file) in [("logfile", &config.logfile), ("unixsocket", &config.unixsocket)] {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
            complain(format!("{name}: there is no folder {}", folder.display()));
        }
    }
    if let Err(error) = redkite_net::check_tls(&config) {
        complain(format!("{error:#}"));
    }
    let users = Some(&config.aclfile).filter(|file| !file.as_os_str().is_empty()).map(|file| {
        fs::read(file)
            .inspect_err(|error| complain(format!("cannot read {}: {error}", file.display())))
            .unwrap_or_default()
    });
    problems.extend(config_problems::<NodeHost>(&config, &users.unwrap_or_default()));
    (config, problems)
}

/// Reads included files. A pattern with wildcards may match none.
pub struct Includes;

impl Files for Includes {
    fn read(&mut self, pattern: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
        let paths = match pattern.to_str().filter(|text| text.contains(['*', '?', '['])) {
            Some(wildcard) => {
                let matches = glob::glob(wildcard).map_err(io::Error::other)?;
                matches.collect::<Result<_, _>>().map_err(io::Error::other)?
            }
            None => vec![pattern.to_owned()],
        };
        paths.into_iter().map(|path| fs::read(&path).map(|text| (path, text))).collect()
    }
}
