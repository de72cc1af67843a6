//! A reading of the server as Prometheus metrics.
//!
//! Every numeric field of `INFO` becomes a metric, so a new field needs no code here. A line of several
//! values, such as `db0:keys=1,expires=0`, becomes one metric for each, with a label.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};
use redkite_engine::Timing;

use super::reading::Reading;

/// The text fields that label `redkite_info`.
const IDENTITY: [&str; 5] =
    ["redkite_version", "redis_version", "redis_mode", "role", "maxmemory_policy"];

/// For each kind of line with several values: its prefix, its metrics' prefix, and its label.
const FAMILIES: [(&str, &str, &str); 5] = [
    ("cmdstat_", "command", "command"),
    ("errorstat_", "error", "code"),
    ("latency_percentiles_usec_", "latency_usec", "command"),
    ("db", "db", "db"),
    ("slave", "replica", "replica"),
];

/// How the names of the fields that only grow start or end. Their metrics end in `_total`.
const TOTAL_STARTS: [&str; 5] = ["total_", "used_cpu_", "command_", "error_", "acl_access_"];
const TOTAL_ENDS: [&str; 6] =
    ["_hits", "_misses", "expired_keys", "evicted_keys", "rejected_connections", "_disconnections"];

/// The totals that also fall.
const GAUGE_STARTS: [&str; 3] =
    ["total_system_memory", "total_blocking_keys", "total_watched_keys"];

/// The other fields that only grow. Their metrics keep their names, which dashboards use.
const COUNTERS: &str = "aof_delayed_fsync aof_rewrites eventloop_cycles \
    eventloop_duration_cmd_sum eventloop_duration_sum evicted_clients evicted_scripts \
    expire_cycle_cpu_milliseconds expired_subkeys expired_time_cap_reached_count \
    io_threaded_reads_processed io_threaded_writes_processed lazyfreed_objects \
    master_total_sync_attempts rdb_saves sync_full sync_partial_err sync_partial_ok";

/// Texts that may happen to read as numbers.
const IDENTIFIERS: [&str; 3] = ["replid", "sha1", "_version"];

type Labels<'a> = [(&'a str, &'a str)];

/// The metrics by name.
#[derive(Default)]
struct Families(BTreeMap<String, MetricFamily>);

impl Families {
    fn add(&mut self, name: String, kind: MetricType, labels: &Labels<'_>, mut metric: Metric) {
        let label = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        };
        metric.set_label(labels.iter().map(label).collect());
        let family = self.0.entry(name.clone()).or_default();
        family.set_name(name);
        family.set_field_type(kind);
        family.mut_metric().push(metric);
    }

    fn add_number(&mut self, field: &str, labels: &Labels<'_>, value: f64) {
        let (name, kind) = name_and_type(&field.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let mut metric = Metric::default();
        if kind == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.add(name, kind, labels, metric);
    }

    fn add_field(&mut self, field: &str, labels: &Labels<'_>, text: &str) {
        let value = match text {
            "ok" | "up" | "online" => Some(1.0),
            "err" | "down" => Some(0.0),
            number => number.parse().ok(),
        };
        let is_identifier =
            field.ends_with("_id") || IDENTIFIERS.iter().any(|it| field.contains(it));
        if let Some(value) = value.filter(|_| !is_identifier) {
            self.add_number(field, labels, value);
        }
    }

    /// `offset` is where this server's replication stream ends.
    fn add_line(&mut self, field: &str, values: &str, offset: f64) {
        let family = FAMILIES.iter().find_map(|&(prefix, metric, label)| {
            Some((metric, (label, field.strip_prefix(prefix)?)))
        });
        let Some((metric, label)) = family else { return };
        for (key, value) in values.split(',').filter_map(|pair| pair.split_once('=')) {
            match key.strip_prefix('p').filter(|_| metric == "latency_usec") {
                Some(rank) => self.add_field(metric, &[label, ("percentile", rank)], value),
                None if key == "usec_per_call" => {}
                None => self.add_field(&format!("{metric}_{key}"), &[label], value),
            }
            if let ("replica", "offset", Ok(applied)) = (metric, key, value.parse::<f64>()) {
                self.add_number("replica_lag_bytes", &[label], (offset - applied).max(0.0));
            }
        }
    }

    fn add_timing(&mut self, label: &str, timing: &Timing) {
        let buckets = timing.buckets.iter().map(|&(bound, count)| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound.as_secs_f64());
            bucket.set_cumulative_count(count);
            bucket
        });
        let (mut histogram, mut metric) = (Histogram::default(), Metric::default());
        histogram.set_bucket(buckets.collect());
        histogram.set_sample_count(timing.count);
        histogram.set_sample_sum(timing.total.as_secs_f64());
        metric.set_histogram(histogram);
        let name = format!("redkite_{label}_duration_seconds");
        self.add(name, MetricType::HISTOGRAM, &[(label, timing.name)], metric);
    }
}

fn name_and_type(field: &str) -> (String, MetricType) {
    let is_total = !GAUGE_STARTS.iter().any(|start| field.starts_with(start))
        && (TOTAL_STARTS.iter().any(|start| field.starts_with(start))
            || TOTAL_ENDS.iter().any(|end| field.ends_with(end)));
    if is_total {
        (format!("redkite_{}_total", field.trim_start_matches("total_")), MetricType::COUNTER)
    } else if COUNTERS.split(' ').any(|counter| counter == field) {
        (format!("redkite_{field}"), MetricType::COUNTER)
    } else {
        (format!("redkite_{field}"), MetricType::GAUGE)
    }
}

pub(super) fn render(reading: &Reading) -> prometheus::Result<String> {
    let (mut families, mut identity) = (Families::default(), Vec::new());
    let offset = reading.field("master_repl_offset").and_then(|it| it.parse().ok()).unwrap_or(0.0);
    for (field, value) in reading.fields() {
        if IDENTITY.contains(&field) {
            identity.push((field, value));
        } else if value.contains('=') {
            families.add_line(field, value, offset);
        } else {
            families.add_field(field, &[], value);
        }
    }
    families.add_number("info", &identity, 1.0);
    reading.commands.iter().for_each(|timing| families.add_timing("command", timing));
    reading.events.iter().for_each(|timing| families.add_timing("event", timing));
    TextEncoder::new().encode_to_string(&Vec::from_iter(families.0.into_values()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_become_typed_and_labelled_metrics() {
        let info = "# Server\r\nrole:master\r\nrun_id:123\r\nused_memory:5\r\nused_memory_human:5B\r\n\
            total_commands_processed:7\r\ntotal_watched_keys:1\r\ndb0:keys=2\r\ndb9:keys=3\r\n\
            errorstat_A\"\\:count=1\r\nlatency_percentiles_usec_get:p99.9=1.5\r\nsync_full:2\r\n\
            slave0:offset=60\r\nmaster_repl_offset:100\r\n";
        let expected = r#"# TYPE redkite_commands_processed_total counter
redkite_commands_processed_total 7
# TYPE redkite_db_keys gauge
redkite_db_keys{db="0"} 2
redkite_db_keys{db="9"} 3
# TYPE redkite_error_count_total counter
redkite_error_count_total{code="A\"\\"} 1
# TYPE redkite_info gauge
redkite_info{role="master"} 1
# TYPE redkite_latency_usec gauge
redkite_latency_usec{command="get",percentile="99.9"} 1.5
# TYPE redkite_master_repl_offset gauge
redkite_master_repl_offset 100
# TYPE redkite_replica_lag_bytes gauge
redkite_replica_lag_bytes{replica="0"} 40
# TYPE redkite_replica_offset gauge
redkite_replica_offset{replica="0"} 60
# TYPE redkite_sync_full counter
redkite_sync_full 2
# TYPE redkite_total_watched_keys gauge
redkite_total_watched_keys 1
# TYPE redkite_used_memory gauge
redkite_used_memory 5
"#;
        assert_eq!(render(&Reading { info: info.into(), ..Reading::default() }).unwrap(), expected);
    }
}
