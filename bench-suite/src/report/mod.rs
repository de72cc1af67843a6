//! The stored results, and the table and charts made from them.

mod chart;
mod curves;
mod metric;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use redkite_harness::Peer;
use serde::{Deserialize, Serialize};

use crate::load::unix_time;
use crate::process;
pub use curves::{RECALL_AT, SPEED_AT};
pub use metric::{Metric, Target, median};

pub const OURS: &str = "redkite";
const JSON: &str = "results.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    machine: String,
    rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    /// `measure/case`.
    case: String,
    #[serde(flatten)]
    metric: Metric,
    servers: BTreeMap<String, Series>,
}

#[derive(Serialize, Deserialize)]
struct Series {
    /// When the case ended, in Unix milliseconds. Servers that ran side by side share it.
    measured_at: u64,
    samples: Vec<f64>,
}

impl Results {
    /// The results stored in `folder`, if any.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(JSON);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            json => serde_json::from_slice(&json?).with_context(|| path.display().to_string()),
        }
    }

    /// Replaces what is stored for `case`, for the servers that have samples.
    pub fn merge(&mut self, case: &str, samples: Vec<(Metric, String, f64)>) -> Result<()> {
        self.machine = process::describe_machine()?;
        let measured_at = unix_time().as_millis() as u64;
        for row in self.rows.iter_mut().filter(|row| row.case == case) {
            row.servers.retain(|name, _| samples.iter().all(|(_, server, _)| server != name));
        }
        for (metric, server, value) in samples {
            let is_its_row = |row: &Row| row.case == case && row.metric.name == metric.name;
            let at = self.rows.iter().position(is_its_row).unwrap_or_else(|| {
                let last = self.rows.iter().rposition(|row| row.case == case);
                let at = last.map_or(self.rows.len(), |last| last + 1);
                self.rows.insert(
                    at,
                    Row { case: case.into(), metric: metric.clone(), servers: BTreeMap::new() },
                );
                at
            });
            let row = &mut self.rows[at];
            row.metric = metric;
            row.servers
                .entry(server)
                .or_insert(Series { measured_at, samples: Vec::new() })
                .samples
                .push(value);
        }
        self.rows.retain(|row| !row.servers.is_empty());
        Ok(())
    }

    /// Writes the JSON, the table and a chart for each measure.
    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(JSON), serde_json::to_string_pretty(self)? + "\n")?;
        let mut page = format!(
            "# Benchmark results\n\nWritten by `cargo xtask bench` on {}.\n{}",
            self.machine,
            table::LEGEND
        );
        for (measure, rows) in self.by_measure(|_| true) {
            fs::write(folder.join(format!("{measure}.svg")), chart::draw(measure, &rows)?)?;
            page += &format!(
                "\n## {measure}\n\n![Chart of {measure}]({measure}.svg)\n\n{}",
                table::render(&rows)
            );
            if let Some(svg) = curves::draw(&rows)? {
                fs::write(folder.join(format!("{measure}-recall.svg")), svg)?;
                page += &format!("\n![Recall against speed]({measure}-recall.svg)\n");
            }
        }
        Ok(fs::write(folder.join("results.md"), page)?)
    }

    /// The headline rows of the cases that `is_wanted` accepts.
    pub fn table(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let measures = self.by_measure(|row| is_wanted(&row.case) && !row.metric.is_detail);
        measures.iter().map(|(name, rows)| format!("\n{name}\n{}", table::render(rows))).collect()
    }

    fn by_measure(&self, is_wanted: impl Fn(&Row) -> bool) -> BTreeMap<&str, Vec<&Row>> {
        let mut measures = BTreeMap::<_, Vec<_>>::new();
        for row in self.rows.iter().filter(|row| is_wanted(row)) {
            measures.entry(row.names().0).or_default().push(row);
        }
        measures
    }
}

impl Row {
    /// The measure and the case.
    fn names(&self) -> (&str, &str) {
        self.case.split_once('/').unwrap_or(("", &self.case))
    }

    fn median(&self, server: &str) -> Option<f64> {
        self.servers.get(server).map(|series| median(&series.samples))
    }

    /// How many times better than the better peer we are.
    fn ratio(&self) -> Option<f64> {
        let ours = self.median(OURS)?;
        let peers = Peer::ALL.into_iter().filter_map(|peer| self.median(peer.name()));
        let against = |peer| if self.metric.higher_is_better { ours / peer } else { peer / ours };
        peers.map(|peer| if peer == ours { 1.0 } else { against(peer) }).min_by(f64::total_cmp)
    }

    fn meets_target(&self) -> Option<bool> {
        Some(match self.metric.target? {
            Target::Times(times) => self.ratio()? >= times,
            Target::AtMost(limit) => self.median(OURS)? <= limit,
        })
    }

    fn ran_side_by_side(&self) -> bool {
        self.servers.values().is_sorted_by(|a, b| a.measured_at == b.measured_at)
    }
}

/// The servers that appear in `rows`, ours first.
fn servers_in<'a>(rows: &[&'a Row]) -> Vec<&'a str> {
    let mut servers: Vec<_> =
        rows.iter().flat_map(|row| row.servers.keys()).map(String::as_str).collect();
    servers.sort_by_key(|&server| (server != OURS, server));
    servers.dedup();
    servers
}

/// At least three significant digits.
fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 6.0) as usize)
}

#[test]
fn a_rerun_replaces_only_its_own_samples() {
    let sample =
        |server: &str, value| (Metric::lower("CPU", "us").times(2.0), server.into(), value);
    let mut results = Results::default();
    let first = vec![sample(OURS, 9.0), sample("redis", 6.0), sample("valkey", 8.0)];
    results.merge("speed/get", first.clone()).unwrap();
    results.merge("speed/set", first).unwrap();
    results.merge("speed/get", [1.0, 2.0, 50.0].map(|value| sample(OURS, value)).into()).unwrap();
    let verdicts: Vec<_> =
        results.rows.iter().map(|row| (row.ratio(), row.meets_target())).collect();
    assert_eq!(verdicts, [(Some(3.0), Some(true)), (Some(6.0 / 9.0), Some(false))]);
}
