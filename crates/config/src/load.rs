//! Builds a [`Config`] from files and the command line.

use std::path::{Path, PathBuf};
use std::{fmt, io, mem};

use redkite_protocol::{OwnedRequest, Request, split_words};

use super::lines::{lines, words};
use super::{Config, Setting};

/// How deeply files may include each other.
const MAX_DEPTH: usize = 16;
/// How many files may be included in all, since a few that include each other multiply.
const MAX_INCLUDES: usize = 1000;
/// The directives that are not settings.
const DIRECTIVES: [&str; 3] = ["include", "rename-command", "user"];

/// Where the text of included files comes from.
pub trait Files {
    /// The path and contents of each file that `pattern` names, in order.
    ///
    /// # Errors
    /// If one cannot be read.
    fn read(&mut self, pattern: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>>;
}

impl<F: FnMut(&Path) -> io::Result<Vec<u8>>> Files for F {
    fn read(&mut self, path: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
        Ok(vec![(path.to_owned(), self(path)?)])
    }
}

/// A directive that stops the server from starting. It never quotes a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {reason}")]
#[non_exhaustive]
pub struct LoadError {
    /// The file and line, or the command line.
    pub origin: String,
    /// What is wrong there.
    pub reason: String,
}

/// A `user` directive, which the ACL checks and applies.
#[derive(Clone, PartialEq, Eq)]
pub struct UserLine {
    /// The user's name.
    pub name: Vec<u8>,
    /// The rules, as for `ACL SETUSER`.
    pub rules: Vec<Vec<u8>>,
    /// The file and line, for an error message.
    pub origin: String,
}

impl fmt::Debug for UserLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "user {} ({})", self.name.escape_ascii(), self.origin)
    }
}

/// A `rename-command` directive, which the command table checks and applies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenamedCommand {
    /// The command's usual name.
    pub from: Vec<u8>,
    /// Its new name, or empty to remove it.
    pub to: Vec<u8>,
    /// The file and line, for an error message.
    pub origin: String,
}

/// Applies directives in order, on top of the defaults.
#[derive(Debug)]
pub struct Loader<F> {
    config: Config,
    files: F,
    /// Whether `save` now adds to the rules, rather than replacing them.
    has_saved: bool,
    depth: usize,
    includes: usize,
    /// The errors so far, while they are collected and not returned.
    problems: Option<Vec<LoadError>>,
}

impl<F: Files> Loader<F> {
    /// A loader that gets included files from `files`.
    pub fn new(files: F) -> Self {
        let config = Config::default();
        Self { config, files, has_saved: false, depth: 0, includes: 0, problems: None }
    }

    /// Applies the text of a file, which errors call `name`.
    ///
    /// # Errors
    /// At the first directive that is unknown, invalid or refused.
    pub fn text(&mut self, name: &str, text: &[u8]) -> Result<(), LoadError> {
        for (line, number) in lines(text).zip(1..) {
            let origin = format!("{name}, line {number}");
            let words = match words(line) {
                _ if line.contains(&0) => Err("the file is not UTF-8 text".to_owned()),
                words => words.map_err(|error| error.to_string()),
            };
            let outcome = match words {
                Ok(words) => self.directive(words.as_request(), origin),
                Err(reason) => Err(LoadError { origin, reason }),
            };
            match &mut self.problems {
                Some(problems) => problems.extend(outcome.err()),
                None => outcome?,
            }
        }
        Ok(())
    }

    /// As [`text`](Self::text), but skips each bad directive, and returns the errors of all.
    pub fn review(&mut self, name: &str, text: &[u8]) -> Vec<LoadError> {
        self.problems = Some(Vec::new());
        let last = self.text(name, text).err();
        self.problems.take().into_iter().flatten().chain(last).collect()
    }

    /// Applies options of the form `--name value...` or `--name=value`.
    ///
    /// # Errors
    /// At the first option that is unknown, invalid or refused.
    pub fn arguments(&mut self, arguments: &[impl AsRef<[u8]>]) -> Result<(), LoadError> {
        let origin = || "the command line".to_owned();
        let error = |reason| LoadError { origin: origin(), reason };
        self.has_saved = false;
        let mut arguments = arguments.iter().map(AsRef::as_ref).peekable();
        while let Some(argument) = arguments.next() {
            let option = argument.strip_prefix(b"--").ok_or_else(|| {
                error(format!("expected an option such as --port, not '{}'", quoted(argument)))
            })?;
            let mut words: OwnedRequest = match option.iter().find(|byte| b"= ".contains(byte)) {
                Some(b' ') => split_words(option).map_err(|cause| error(cause.to_string()))?,
                _ => option.splitn(2, |byte| *byte == b'=').collect(),
            };
            if words.as_request().len() == 1 {
                // A value may itself start with dashes, but a bare `--save` turns saving off.
                let is_save = option.eq_ignore_ascii_case(b"save");
                let value = arguments.next_if(|value| !is_save || !value.starts_with(b"--"));
                words.extend(value.or(is_save.then_some(b"")));
            }
            while let Some(value) = arguments.next_if(|value| !value.starts_with(b"--")) {
                words.push(value);
            }
            self.directive(words.as_request(), origin())?;
        }
        Ok(())
    }

    /// The settings so far.
    pub fn finish(self) -> Config {
        self.config
    }

    fn directive(&mut self, words: Request<'_>, origin: String) -> Result<(), LoadError> {
        let Some(name) = words.get(0) else { return Ok(()) };
        let values: Vec<_> = words.skip(1).iter().collect();
        let outcome = match (&name.to_ascii_lowercase()[..], &values[..]) {
            (b"include", [pattern]) => return self.include(pattern, origin),
            (b"rename-command", [from, to]) => {
                let (from, to) = (from.to_vec(), to.to_vec());
                self.config.renamed_commands.push(RenamedCommand { from, to, origin });
                return Ok(());
            }
            (b"user", [name, rules @ ..]) => {
                let rules = rules.iter().map(|rule| rule.to_vec()).collect();
                self.config.users.push(UserLine { name: name.to_vec(), rules, origin });
                return Ok(());
            }
            (b"include" | b"rename-command" | b"user", _) => Err(wrong_count(&values)),
            (b"loadmodule", [path]) if is_built_in(path) => Ok(()),
            (b"loadmodule", [path, ..]) if is_built_in(path) => {
                Err("not supported: this module is built in, and takes no arguments".to_owned())
            }
            (b"loadmodule", _) => Err("not supported: modules cannot be loaded".to_owned()),
            (b"sentinel", _) => Err("not supported: run Redis's own redis-sentinel".to_owned()),
            _ => match Setting::find(name) {
                Some(setting) => self.set(setting, &values),
                None => return Err(LoadError { origin, reason: unknown(name) }),
            },
        };
        outcome.map_err(|cause| LoadError { origin, reason: format!("{}: {cause}", quoted(name)) })
    }

    fn set(&mut self, setting: &'static Setting, values: &[&[u8]]) -> Result<(), String> {
        let has_comment = values.iter().skip(1).any(|value| value.starts_with(b"#"));
        if values.is_empty() || (values.len() > 1 && !setting.is_list) || has_comment {
            return Err(wrong_count(values));
        }
        let mut value = values.join(&b' ');
        if setting.key == "save" && mem::replace(&mut self.has_saved, true) && !value.is_empty() {
            value = [setting.get(&self.config), value].join(&b' ');
        }
        if self.depth > 0 {
            self.config.included.insert(setting.key);
        }
        setting.set(&mut self.config, &value).map_err(|reason| {
            if setting.is_secret { reason } else { format!("{reason} (got '{}')", quoted(&value)) }
        })
    }

    fn include(&mut self, pattern: &[u8], origin: String) -> Result<(), LoadError> {
        let pattern = String::from_utf8_lossy(pattern);
        let error = |cause: &dyn fmt::Display| LoadError {
            origin: origin.clone(),
            reason: format!("cannot include '{}': {cause}", pattern.escape_debug()),
        };
        for (path, text) in self.files.read(Path::new(&*pattern)).map_err(|cause| error(&cause))? {
            if self.depth == MAX_DEPTH || self.includes == MAX_INCLUDES {
                return Err(error(&"too many includes; does a file include itself?"));
            }
            self.depth += 1;
            self.includes += 1;
            let outcome = self.text(&path.display().to_string(), &text);
            self.depth -= 1;
            outcome?;
        }
        Ok(())
    }
}

/// The start of some bytes, safe to print.
fn quoted(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(80)]).escape_debug().to_string()
}

/// Whether this is the file of a module whose commands Redkite has.
fn is_built_in(path: &[u8]) -> bool {
    const FILES: [&[u8]; 4] =
        [b"redisbloom.so", b"redisearch.so", b"redistimeseries.so", b"rejson.so"];
    path.rsplit(|&byte| byte == b'/').next().is_some_and(|file| FILES.contains(&file))
}

fn wrong_count(values: &[&[u8]]) -> String {
    let has_comment = values.iter().any(|value| value.starts_with(b"#"));
    let hint = if has_comment { "; a comment needs a line of its own" } else { "" };
    format!("wrong number of arguments{hint}")
}

fn unknown(name: &[u8]) -> String {
    // In `requirepass=secret` the name runs on into a value that must not be shown.
    let end = name.iter().position(|byte| b"=:".contains(byte)).map_or(name.len(), |at| at + 1);
    let name = &name[..end.min(80)];
    let lowercase = name.to_ascii_lowercase();
    let known = Setting::all().flat_map(Setting::names).chain(DIRECTIVES.map(String::from));
    let nearest = known.min_by_key(|known| edit_distance(&lowercase, known.as_bytes()));
    format!("unknown directive '{}'; did you mean '{}'?", quoted(name), nearest.unwrap_or_default())
}

/// The fewest insertions, deletions and replacements that turn `from` into `to`.
fn edit_distance(from: &[u8], to: &[u8]) -> usize {
    let mut row: Vec<_> = (0..=to.len()).collect();
    for (index, old) in from.iter().enumerate() {
        let mut diagonal = mem::replace(&mut row[0], index + 1);
        for (column, new) in to.iter().enumerate() {
            let cost =
                (diagonal + usize::from(old != new)).min(row[column].min(row[column + 1]) + 1);
            diagonal = mem::replace(&mut row[column + 1], cost);
        }
    }
    row[to.len()]
}
