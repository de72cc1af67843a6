//! Running cases: their selection, servers, rounds, samples and cross-checks.

use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use redkite_harness::{Client, Peer, Server, module_settings};

use crate::options::{Contender, Mode, Options, selects};
use crate::process::{self, Cores};
use crate::report::{Metric, OURS, Results};

/// A group of cases, with a table and a chart of its own.
pub struct Measure {
    pub name: &'static str,
    pub cases: fn(&mut Cases),
}

type Body = Box<dyn Fn(&mut Case<'_>) -> Result<()>>;

/// The cases that a measure declares.
#[derive(Default)]
pub struct Cases(Vec<(&'static str, Body)>);

impl Cases {
    pub fn add(
        &mut self,
        name: &'static str,
        body: impl Fn(&mut Case<'_>) -> Result<()> + 'static,
    ) {
        self.0.push((name, Box::new(body)));
    }
}

pub struct Suite {
    options: Options,
    results: Results,
}

impl Suite {
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self { results: Results::load(&options.out)?, options })
    }

    /// Runs the selected cases, and returns the names of those that failed.
    pub fn run(&mut self, measures: &[Measure]) -> Result<Vec<String>> {
        let cases = self.select(measures)?;
        let mut failed = Vec::new();
        match self.options.mode {
            Mode::List => {
                cases.iter().for_each(|(name, _)| println!("{name}"));
                return Ok(failed);
            }
            Mode::Report => self.results.write(&self.options.out)?,
            Mode::Run => {
                let (contenders, start) = (self.options.contenders()?, Instant::now());
                for (number, (name, body)) in (1..).zip(&cases) {
                    eprintln!("[{number}/{}, {:.0?}] {name}", cases.len(), start.elapsed());
                    if let Err(error) = self.run_case(name, body, &contenders) {
                        eprintln!("    FAILED: {error:#}");
                        failed.push(name.clone());
                    }
                }
            }
        }
        print!("{}", self.results.table(|case| cases.iter().any(|(name, _)| name == case)));
        eprintln!("results, table and charts are in {}", self.options.out.display());
        Ok(failed)
    }

    fn select(&self, measures: &[Measure]) -> Result<Vec<(String, Body)>> {
        let mut all = Vec::new();
        for measure in measures {
            let mut cases = Cases::default();
            (measure.cases)(&mut cases);
            all.extend(
                cases.0.into_iter().map(|(name, body)| (format!("{}/{name}", measure.name), body)),
            );
        }
        let patterns = &self.options.patterns;
        for pattern in patterns {
            ensure!(
                all.iter().any(|(name, _)| selects(pattern, name)),
                "no case matches {pattern:?}: see --list"
            );
        }
        all.retain(|(name, _)| patterns.is_empty() || patterns.iter().any(|it| selects(it, name)));
        Ok(all)
    }

    /// A case that fails leaves the stored results as they were.
    fn run_case(&mut self, name: &str, body: &Body, contenders: &[Contender]) -> Result<()> {
        let mut case = Case {
            options: &self.options,
            contenders,
            samples: Vec::new(),
            answers: HashMap::new(),
        };
        body(&mut case)?;
        self.results.merge(name, case.samples)?;
        self.results.write(&self.options.out)
    }
}

/// A started contender, with a connection to it.
pub struct Running {
    pub name: String,
    pub server: Server,
    pub client: Client,
}

impl Contender {
    pub fn start(&self, cores: Cores, settings: &[&str]) -> Result<Running> {
        let server = process::on_cores(cores, || Server::start(&self.program, settings))?;
        Ok(Running { name: self.name.clone(), client: server.connect()?, server })
    }
}

/// What a case's body works with.
pub struct Case<'a> {
    options: &'a Options,
    pub contenders: &'a [Contender],
    samples: Vec<(Metric, String, f64)>,
    /// For each question, who answered first, and what.
    answers: HashMap<String, (String, String)>,
}

impl Case<'_> {
    /// `count`, or a hundredth of it in a quick run.
    pub fn scaled(&self, count: usize) -> usize {
        if self.options.is_quick { count.div_ceil(100) } else { count }
    }

    /// `time`, or a tenth of it in a quick run.
    pub fn shortened(&self, time: Duration) -> Duration {
        if self.options.is_quick { time / 10 } else { time }
    }

    /// Starts every contender.
    pub fn start_all(&self, cores: Cores, settings: &[&str]) -> Result<Vec<Running>> {
        self.contenders.iter().map(|contender| contender.start(cores, settings)).collect()
    }

    /// Starts the contenders that have `module`: ours, and Redis if `REDKITE_MODULES` holds it.
    pub fn start_with_module(
        &self,
        module: &str,
        cores: Cores,
        settings: &[&str],
    ) -> Result<Vec<Running>> {
        let (loads, mut servers) = (module_settings()?, Vec::new());
        for contender in self.contenders {
            let mut settings = settings.to_vec();
            if contender.name == Peer::Redis.name() {
                settings.extend(loads.iter().map(String::as_str));
            }
            let mut running = contender.start(cores, &settings)?;
            if contender.name == OURS || running.client.has_module(module)? {
                servers.push(running);
            }
        }
        Ok(servers)
    }

    /// Gives each of `servers` a turn in each round. Each round starts one further on, so that
    /// drift in the machine's speed falls on all alike.
    pub fn alternate(
        &mut self,
        servers: &mut [Running],
        rounds: usize,
        mut turn: impl FnMut(&mut Self, &mut Running) -> Result<()>,
    ) -> Result<()> {
        for index in self.turns(servers.len(), rounds) {
            let running = &mut servers[index];
            turn(self, running).with_context(|| running.name.clone())?;
        }
        Ok(())
    }

    /// As [`alternate`](Self::alternate), with a new process for each turn, and one at a time.
    pub fn each_fresh(
        &mut self,
        cores: Cores,
        settings: &[&str],
        rounds: usize,
        mut turn: impl FnMut(&mut Self, &mut Running) -> Result<()>,
    ) -> Result<()> {
        for index in self.turns(self.contenders.len(), rounds) {
            let mut running = self.contenders[index].start(cores, settings)?;
            turn(self, &mut running).with_context(|| running.name.clone())?;
        }
        Ok(())
    }

    /// The rounds to run: `usual`, unless the command line says otherwise.
    pub fn rounds(&self, usual: usize) -> usize {
        self.options.rounds.unwrap_or(usual)
    }

    /// Adds a sample. The report shows the median.
    pub fn record(&mut self, server: &str, metric: Metric, value: f64) {
        eprintln!("    {server:8} {}: {value:.3} {}", metric.name, metric.unit);
        self.samples.push((metric, server.into(), value));
    }

    /// Fails unless every answer to `question` in this case is the same.
    pub fn agree(&mut self, server: &str, question: &str, answer: impl Display) -> Result<()> {
        let answer = answer.to_string();
        let first = self.answers.entry(question.into()).or_insert((server.into(), answer.clone()));
        ensure!(
            first.1 == answer,
            "{question}: {} gave {:.200}, but {server} {answer:.200}",
            first.0,
            first.1
        );
        Ok(())
    }

    /// Sends `command`, and fails unless the reply equals that of the other servers.
    pub fn agree_on(&mut self, running: &mut Running, command: &[&str]) -> Result<()> {
        self.agree(&running.name, &command.join(" "), running.client.ok(command)?)
    }

    fn turns(&self, servers: usize, rounds: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.rounds(rounds))
            .flat_map(move |round| (0..servers).map(move |at| (round + at) % servers))
    }
}
