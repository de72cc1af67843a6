//! `compat clients`: runs the programs in `crates/server/tests/clients` on real client libraries.
//!
//! Each language there has a folder or package of tests for each [`Deployment`] that names it.

use std::any::Any;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;
use redkite_harness::{Server, cache_dir, run as execute, workspace_root};

use super::Subject;
use super::cluster::Resharder;
use crate::Tally;

/// An arrangement of servers that client programs are written for.
struct Deployment {
    name: &'static str,
    languages: &'static [Language],
    start: fn(&Subject) -> Result<Running>,
}

/// Servers that stop when this is dropped, and the variables that tell a program where they are.
struct Running {
    servers: Vec<Server>,
    environment: Vec<(&'static str, String)>,
    /// Whatever else must run as long as they do.
    support: Box<dyn Any>,
}

/// The libraries that are built on search. They are slow to install, so they have pins of their own.
const FRAMEWORKS: Deployment = Deployment {
    name: "frameworks",
    languages: &[Language::JavaFrameworks, Language::PythonFrameworks],
    start: standalone,
};

const DEPLOYMENTS: &[Deployment] = &[
    Deployment { name: "standalone", languages: &Language::ALL, start: standalone },
    Deployment { name: "cluster", languages: &Language::ALL, start: cluster },
];

fn standalone(subject: &Subject) -> Result<Running> {
    let server = Server::start(&subject.program, &[])?;
    Ok(Running {
        environment: vec![("TEST_SERVER_PORT", server.port().to_string())],
        servers: vec![server],
        support: Box::new(()),
    })
}

fn cluster(subject: &Subject) -> Result<Running> {
    let cluster = subject.cluster(1, &[])?;
    let resharder = Resharder::start(&cluster)?;
    Ok(Running {
        environment: resharder.environment.clone(),
        servers: cluster.nodes,
        support: Box::new((cluster.etcd, resharder)),
    })
}

pub(super) fn run(subject: &Subject, args: Arguments) -> Result<()> {
    let named = crate::operands(args)?;
    let deployments: Vec<_> = DEPLOYMENTS.iter().map(|deployment| deployment.name).collect();
    let languages = Language::ALL.map(Language::name);
    for name in &named {
        let known = [&deployments[..], &languages].concat();
        ensure!(known.contains(&name.as_str()), "there is no `{name}`; choose from {known:?}");
    }
    let is_named = |name: &str| named.iter().any(|named| named == name);
    let is_chosen = |name, among: &[&str]| is_named(name) || !among.iter().copied().any(is_named);

    let mut tally = Tally::default();
    for language in Language::ALL.into_iter().filter(|one| is_chosen(one.name(), &languages)) {
        language.install()?;
        for deployment in DEPLOYMENTS {
            if deployment.languages.contains(&language) && is_chosen(deployment.name, &deployments)
            {
                let name = format!("{} {}", language.name(), deployment.name);
                tally.add(&name, test(subject, language, deployment));
            }
        }
    }
    tally.finish()
}

/// `compat frameworks`: lints and runs the programs on RedisVL, LangGraph and their like.
pub(super) fn run_frameworks(subject: &Subject, args: Arguments) -> Result<()> {
    let (named, mut tally) = (crate::operands(args)?, Tally::default());
    let is_chosen =
        |it: &&Language| named.is_empty() || named.iter().any(|name| it.name().ends_with(name));
    ensure!(FRAMEWORKS.languages.iter().any(|it| is_chosen(&it)), "choose from java and python");
    for &language in FRAMEWORKS.languages.iter().filter(is_chosen) {
        language.install()?;
        tally.add(language.name(), language.lint().and(test(subject, language, &FRAMEWORKS)));
    }
    tally.finish()
}

/// Runs each language's type check and linter.
pub fn lint() -> Result<()> {
    Language::ALL
        .into_iter()
        .try_for_each(|language| language.install().and_then(|()| language.lint()))?;
    // The benchmarks' script borrows these tools. Its own libraries are slow to install.
    let folder = workspace_root()?.join("bench-suite/libraries");
    let mypy = "mypy --ignore-missing-imports --no-warn-unused-ignores --cache-dir=/dev/null .";
    ["ruff check --no-cache", "ruff format --check --no-cache", mypy].iter().try_for_each(|line| {
        execute(Language::Python.command(&format!("python -m {line}"))?.current_dir(&folder))
    })
}

/// Runs one language's programs for a deployment that the caller has started.
pub(super) fn run_programs(
    language: &str,
    deployment: &str,
    environment: impl IntoIterator<Item = (&'static str, String)>,
) -> Result<()> {
    let language = Language::ALL.into_iter().find(|one| one.name() == language);
    let language = language.expect("the caller names a language");
    language.install()?;
    execute(language.test(deployment)?.envs(environment))
}

fn test(subject: &Subject, language: Language, deployment: &Deployment) -> Result<()> {
    let Running { mut servers, environment, support: _support } = (deployment.start)(subject)?;
    let outcome = execute(
        language.test(deployment.name)?.envs(environment).env("TEST_SERVER_NAME", subject.name),
    );
    for server in &mut servers {
        if outcome.is_err() && !server.is_running() {
            eprintln!("the server on port {} has ended:\n{}", server.port(), server.log_tail());
        }
    }
    outcome
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Go,
    Java,
    Node,
    Python,
    JavaFrameworks,
    PythonFrameworks,
}

impl Language {
    const ALL: [Self; 4] = [Self::Go, Self::Java, Self::Node, Self::Python];

    fn name(self) -> &'static str {
        match self {
            Self::Go => "go",
            Self::Java => "java",
            Self::Node => "node",
            Self::Python => "python",
            Self::JavaFrameworks => "search/java",
            Self::PythonFrameworks => "search/python",
        }
    }

    /// Installs the pinned libraries. Go and Maven fetch their own as they build.
    fn install(self) -> Result<()> {
        match self {
            Self::Go | Self::Java | Self::JavaFrameworks => Ok(()),
            Self::Node => {
                self.when_changed(
                    "package-lock.json",
                    &self.folder()?.join("node_modules"),
                    || self.execute("npm ci --ignore-scripts --silent"),
                )?;
                self.execute("npm exec --no -- tsc")
            }
            Self::Python | Self::PythonFrameworks => {
                self.when_changed("requirements.txt", &self.virtual_env()?, || {
                    execute(self.command("python3 -m venv --clear")?.arg(self.virtual_env()?))?;
                    self.execute("python -m pip install --quiet --requirement requirements.txt")
                })
            }
        }
    }

    /// `tsc` has already checked the types of the Node programs, and `javac` is Java's linter.
    fn lint(self) -> Result<()> {
        let lines: &[&str] = match self {
            Self::Go => &["go vet ./...", "gofmt -d ."],
            Self::Java | Self::JavaFrameworks => &["mvn --batch-mode --quiet test-compile"],
            Self::Node => &["npm exec --no -- eslint"],
            Self::Python | Self::PythonFrameworks => {
                &["python -m ruff check", "python -m ruff format --check", "python -m mypy ."]
            }
        };
        lines.iter().try_for_each(|line| self.execute(line))
    }

    fn test(self, deployment: &str) -> Result<Command> {
        self.command(&match self {
            Self::Go => format!("go test -count=1 ./{deployment}"),
            Self::Java | Self::JavaFrameworks => format!("mvn --batch-mode --quiet test -Dtest=redkite/{deployment}/*Test"),
            Self::Node => format!(
                "node --test --test-timeout=180000 --test-force-exit --test-reporter=spec build/{deployment}"
            ),
            Self::Python | Self::PythonFrameworks => format!("python -m pytest {deployment}"),
        })
    }

    fn folder(self) -> Result<PathBuf> {
        Ok(workspace_root()?.join("crates/server/tests/clients").join(self.name()))
    }

    /// A command in the language's folder. `python` is that of the virtual environment.
    fn command(self, line: &str) -> Result<Command> {
        let (program, args) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = match program {
            "python" => Command::new(self.virtual_env()?.join("bin/python")),
            _ => Command::new(program),
        };
        command.args(args.split_whitespace()).current_dir(self.folder()?);
        Ok(command)
    }

    fn execute(self, line: &str) -> Result<()> {
        execute(&mut self.command(line)?)
    }

    /// Calls `install`, unless `destination` was already installed from the same pins.
    fn when_changed(
        self,
        pins: &str,
        destination: &Path,
        install: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (pins, installed) = (fs::read(self.folder()?.join(pins))?, destination.join(".pins"));
        if !fs::read(&installed).is_ok_and(|installed| installed == pins) {
            eprintln!("installing the {} clients", self.name());
            install()?;
            fs::write(installed, pins)?;
        }
        Ok(())
    }

    fn virtual_env(self) -> Result<PathBuf> {
        Ok(cache_dir()?.join(self.name()))
    }
}
